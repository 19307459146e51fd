"""The polygons of one cell of a GDSII file."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from outcouple.solver.arrays import Floats
from outcouple.workflow.readers.text import DataError

MAX_GDS_BYTES = 64 << 20
_HEADER = b"\0\6\0\2"
_MOST_POLYGONS = 10_000  # on all layers, with the references written out
_MOST_NESTING = 50
_NAMES_SHOWN = 8


class NotInFileError(ValueError):
    """The file has no such `key`: cell, layer or datatype."""

    def __init__(self, key: str, remedy: str) -> None:
        super().__init__(remedy)
        self.key = key


def read_polygons(path: Path, name: str | None, layer: int | None, datatype: int | None) -> list[Floats]:
    """Each is [corner, axis] in nm. Paths and the cells that it refers to are part of a cell."""
    import gdstk

    if path.stat().st_size > MAX_GDS_BYTES:
        raise DataError(path, None, f"it is over {MAX_GDS_BYTES >> 20} MiB. Save the one cell on its own")
    with path.open("rb") as file:  # gdstk would print a line for each piece of another kind of file
        if file.read(len(_HEADER)) != _HEADER:
            raise DataError(path, None, "it is not a GDSII file. Save it as a GDSII stream")
    try:
        with warnings.catch_warnings(action="ignore"):
            library = gdstk.read_gds(path, unit=1e-9, tolerance=0.05)
    except (OSError, RuntimeError, MemoryError):
        raise DataError(path, None, "it is not a whole GDSII file. Save it as a GDSII stream") from None
    cells = {cell.name: cell for cell in (library.top_level() if name is None else library.cells)}
    if name is None and len(cells) != 1:
        raise NotInFileError("cell", f"{path.name} has {len(cells)} top cells. Name one: {_listed(cells)}")
    if name is not None and name not in cells:
        raise NotInFileError("cell", f"{path.name} has no such cell. It has {_listed(cells)}")
    cell: Any = cells[name or next(iter(cells))]
    if _count(path, cell, {}, 0) > _MOST_POLYGONS:
        remedy = (
            f"{cell.name} has over {_MOST_POLYGONS:,} polygons. Name the cell of one site, and not the array"
        )
        raise NotInFileError("cell", remedy)
    polygons = cell.get_polygons()
    if not polygons:
        raise NotInFileError("cell", f"{cell.name} draws nothing. Name another")
    for key, wanted in (("layer", layer), ("datatype", datatype)):
        found = sorted({getattr(own, key) for own in polygons})
        if key == "layer" and wanted is None and len(found) > 1:
            raise NotInFileError(key, f"{cell.name} draws on several layers. Name one: {_listed(found)}")
        if wanted is not None and wanted not in found:
            raise NotInFileError(key, f"{cell.name} has nothing on this {key}. It has {_listed(found)}")
        polygons = [own for own in polygons if wanted in (None, getattr(own, key))]
    return [own.points.round(6) for own in polygons]


def _count(path: Path, cell: Any, known: dict[str, int], depth: int) -> int:
    if isinstance(cell, str):
        raise DataError(path, None, f"it refers to the cell {cell}, and does not hold it. Save that too")
    if depth > _MOST_NESTING:
        raise DataError(path, None, f"its cells are nested over {_MOST_NESTING} deep, or hold themselves")
    if cell.name not in known:
        inner = (
            max(own.repetition.size, 1) * _count(path, own.cell, known, depth + 1) for own in cell.references
        )
        known[cell.name] = max(len(cell.polygons) + len(cell.paths) + sum(inner), 1)
    return known[cell.name]


def _listed(names: Iterable[object]) -> str:
    words = [str(name) for name in names]
    return ", ".join(words[:_NAMES_SHOWN]) + " and more" * (len(words) > _NAMES_SHOWN) or "none"
