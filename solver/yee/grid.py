"""The Yee grid.

Cell (i, j, k) spans nodes i to i + 1 along x, and so on. An electric component sits half a cell along its
own axis, so Ex[i, j, k] is at (i + ½, j, k); a magnetic one sits half a cell along the other two, so
Hx[i, j, k] is at (i, j + ½, k + ½). Components are numbered 0 to 5 in the order of `COMPONENTS`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Floats
from outcouple.solver.errors import SetupError

AXES = "xyz"
COMPONENTS = ("Ex", "Ey", "Ez", "Hx", "Hy", "Hz")


def component_number(name: str) -> int:
    if name not in COMPONENTS:
        raise SetupError(f"{name!r} is not a field component; use one of {', '.join(COMPONENTS)}.")
    return COMPONENTS.index(name)


def is_staggered(component: int, axis: int) -> bool:
    """Whether the component sits at cell centres along the axis, rather than on nodes."""
    return (component % 3 == axis) == (component < 3)


class Grid:
    """Node coordinates along each axis, absorbers included. Leave out `z` for two dimensions."""

    def __init__(self, x: ArrayLike, y: ArrayLike, z: ArrayLike | None = None) -> None:
        self.dimensions = 2 if z is None else 3
        # A 2-D grid is one cell of unit height, so that its powers are for a unit length.
        self.nodes: tuple[Floats, ...] = tuple(
            np.array(nodes, dtype=float) for nodes in (x, y, (0.0, 1.0) if z is None else z)
        )
        for name, nodes in zip(AXES, self.nodes, strict=True):
            if nodes.ndim != 1 or nodes.size < 2 or not np.all(np.diff(nodes) > 0):
                raise SetupError(f"The {name} nodes must be two or more coordinates that increase.")
        nx, ny, nz = (nodes.size - 1 for nodes in self.nodes)
        self.shape = (nx, ny, nz)
        self.cells = nx * ny * nz

    @classmethod
    def uniform(cls, shape: Sequence[int], step: float | Sequence[float]) -> "Grid":
        """Equal steps, with the origin on node `n // 2` of each axis."""
        if len(shape) not in (2, 3) or np.shape(step) not in ((), (len(shape),)):
            raise SetupError("A grid has two or three sizes, and one step or one for each.")
        steps = np.broadcast_to(step, len(shape))
        return cls(*((np.arange(n + 1) - n // 2) * d for n, d in zip(shape, steps, strict=True)))

    def steps(self, axis: int) -> Floats:
        return np.diff(self.nodes[axis])

    def centres(self, axis: int) -> Floats:
        return self.nodes[axis][:-1] + self.steps(axis) / 2

    def coordinates(self, component: int, axis: int) -> Floats:
        """Where the component is sampled along the axis, one value for each cell."""
        return self.centres(axis) if is_staggered(component, axis) else self.nodes[axis][:-1]

    def nearest_node(self, axis: int, position: float) -> int:
        nodes = self.nodes[axis]
        # The nudge makes a position midway between nodes round the same way on any grid.
        nudged = np.clip(position, nodes[0], nodes[-1]) + 1e-6 * self.steps(axis).min()
        return int(np.abs(nodes - nudged).argmin())


@dataclass(frozen=True)
class Box:
    """An axis-aligned region. A single number makes it a plane; an axis left out is spanned whole."""

    x: float | tuple[float, float] = (-np.inf, np.inf)
    y: float | tuple[float, float] = (-np.inf, np.inf)
    z: float | tuple[float, float] = (-np.inf, np.inf)

    def __post_init__(self) -> None:
        if any(np.shape(extent) not in ((), (2,)) for extent in (self.x, self.y, self.z)):
            raise SetupError(f"{self}: each axis takes one number, or (low, high).")

    def bounds(self, axis: int) -> tuple[float, float]:
        extent = np.broadcast_to((self.x, self.y, self.z)[axis], 2)
        if not extent[0] <= extent[1]:
            raise SetupError(f"The box runs backwards along {AXES[axis]}: give (low, high).")
        return float(extent[0]), float(extent[1])

    def node_range(self, grid: Grid, axis: int) -> tuple[int, int]:
        """The nodes nearest to the two ends."""
        low, high = self.bounds(axis)
        return grid.nearest_node(axis, low), grid.nearest_node(axis, high)
