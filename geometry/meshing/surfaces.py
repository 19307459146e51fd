"""The triangles of a scene, read back from its mesh by meshio."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from outcouple.geometry.errors import GeometryError
from outcouple.solver.arrays import Floats


@dataclass(frozen=True, eq=False)
class Surfaces:
    """The layers' interfaces, and each solid's bodies as outward triangles [triangle, corner, axis]."""

    interfaces: tuple[float, ...]
    solids: tuple[tuple[Floats, ...], ...]


def read_surfaces(path: str | Path) -> Surfaces:
    """Read a mesh that `build_mesh` wrote."""
    import meshio

    try:
        if not _is_complete(Path(path)):
            raise EOFError("it ends early")
        # meshio.read would end the process on a damaged file; the format's own reader raises.
        mesh = meshio.gmsh.read(path)
        blocks: dict[int, list[Floats]] = defaultdict(list)
        for block, tags in zip(mesh.cells, mesh.cell_data["gmsh:physical"], strict=True):
            blocks[tags[0]].append(mesh.points[block.data])
        named = {name: np.concatenate(blocks[tag]) for name, (tag, _) in mesh.field_data.items()}
        floors = [float(named[name][..., 2].min()) for name in _series(named, "layer {}")]
        if not floors:
            raise KeyError("it has no layers")
    except Exception as error:  # meshio has no one type for a damaged file
        raise GeometryError(
            f"{path} is not a whole mesh ({str(error) or 'unreadable'}). Delete it, and run again."
        ) from None
    solids = [
        tuple(named[name] for name in _series(named, f"solid {n} body {{}}"))
        for n in range(len(_series(named, "solid {} body 0")))
    ]
    return Surfaces(tuple(floors[1:]), tuple(solids))


def _is_complete(path: Path) -> bool:
    """meshio only warns of a missing end."""
    with path.open("rb") as file:
        file.seek(-20, 2)
        return file.read().rstrip().endswith(b"$EndElements")


def _series(named: dict[str, Floats], pattern: str) -> list[str]:
    names: list[str] = []
    while pattern.format(len(names)) in named:
        names.append(pattern.format(len(names)))
    return names
