"""Fields as VTK XML files, which ParaView opens."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from outcouple.solver.arrays import Array, Floats


def write_series(
    path: Path, coordinates: Sequence[Floats], names: Sequence[str], frames: Array, labels: Floats
) -> Path:
    """A collection of rectilinear grids, from `frames[frame, name, x, y, z]`. Returns the collection."""
    from pyevtk.hl import gridToVTK  # a node that only solves need not have it
    from pyevtk.vtk import VtkGroup

    stem = path.with_suffix("")
    stem.parent.mkdir(parents=True, exist_ok=True)
    axes = [np.ascontiguousarray(axis, float) for axis in coordinates]
    parts = {"_real": frames.real, "_imag": frames.imag} if np.iscomplexobj(frames) else {"": frames}
    collection = VtkGroup(str(stem))
    for number, label in enumerate(labels):
        arrays = {
            name + ending: np.asfortranarray(values, np.float32)
            for ending, part in parts.items()
            for name, values in zip(names, part[number], strict=True)
        }
        collection.addFile(gridToVTK(f"{stem}_{number:04}", *axes, pointData=arrays), float(label))
    collection.save()
    return path.with_suffix(".pvd")
