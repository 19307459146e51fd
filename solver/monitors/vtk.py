"""Fields as VTK XML files, which ParaView opens."""

import base64
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from outcouple.solver.arrays import Array, Floats


def write_series(
    path: Path, coordinates: Sequence[Floats], names: Sequence[str], frames: Array, labels: Floats
) -> Path:
    """A collection of rectilinear grids, from `frames[frame, name, x, y, z]`. Returns the collection."""
    path = path.with_suffix(".pvd")
    path.parent.mkdir(parents=True, exist_ok=True)
    root = ElementTree.Element("VTKFile", type="Collection", version="1.0")
    collection = ElementTree.SubElement(root, "Collection")
    for number, (frame, label) in enumerate(zip(frames, labels, strict=True)):
        file = path.with_name(f"{path.stem}_{number:04}.vtr")
        _write_frame(file, coordinates, dict(zip(names, frame, strict=True)))
        ElementTree.SubElement(collection, "DataSet", timestep=repr(float(label)), file=file.name)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
    return path


def _write_frame(path: Path, coordinates: Sequence[Floats], arrays: dict[str, Array]) -> None:
    extent = " ".join(f"0 {axis.size - 1}" for axis in coordinates)
    root = ElementTree.Element(
        "VTKFile", type="RectilinearGrid", version="1.0", byte_order="LittleEndian", header_type="UInt64"
    )
    grid = ElementTree.SubElement(root, "RectilinearGrid", WholeExtent=extent)
    piece = ElementTree.SubElement(grid, "Piece", Extent=extent)
    points = ElementTree.SubElement(piece, "PointData")
    for name, values in arrays.items():
        if np.iscomplexobj(values):
            _add_array(points, f"{name}_real", values.real)
            _add_array(points, f"{name}_imag", values.imag)
        else:
            _add_array(points, name, values)
    axes = ElementTree.SubElement(piece, "Coordinates")
    for name, values in zip("xyz", coordinates, strict=True):
        _add_array(axes, name, values)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _add_array(parent: ElementTree.Element, name: str, values: Array) -> None:
    data = values.astype("<f4").tobytes(order="F")  # VTK runs through x fastest
    element = ElementTree.SubElement(parent, "DataArray", type="Float32", Name=name, format="binary")
    element.text = base64.b64encode(len(data).to_bytes(8, "little") + data).decode()
