"""One axis of the grid with its two faces: what is stored, and what lies beyond the ends.

Walls need no code in the kernels, which read zero beyond the ends. An electric wall has a zero derivative
on its node, so the tangential E there stays zero. A magnetic wall has half a dual cell, which doubles the
derivative just as the odd image of H would; at the high end its node is stored as one more cell.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.yee.boundaries import Absorber, Face


@dataclass(frozen=True, eq=False)
class Axis:
    nodes: Floats
    faces: tuple[Face, Face]
    stretch: Floats | None = None  # of the cells' widths, as matching.py gives it

    @property
    def cells(self) -> int:
        return self.nodes.size - 1

    @property
    def size(self) -> int:
        """The number of stored samples."""
        return self.cells + (self.faces[1] == "pmc")

    @property
    def length(self) -> float:
        return float(self.nodes[-1] - self.nodes[0])

    @property
    def periodic(self) -> bool:
        return self.faces[0] == "periodic"

    @property
    def interior(self) -> tuple[int, int]:
        """The first and the last node outside the absorbers."""
        low, high = (face.cells if isinstance(face, Absorber) else 0 for face in self.faces)
        return low, self.cells - high

    @cached_property
    def cell_widths(self) -> Floats:
        """[staggered, cell]: what a cell adds to the widths of its two nodes together, and its own."""
        return np.asarray(np.diff(self.nodes) * (np.ones((2, 1)) if self.stretch is None else self.stretch))

    @cached_property
    def _widths(self) -> tuple[Floats, Floats]:
        shared, own = self.cell_widths
        before, after = (shared[-1], shared[0]) if self.periodic else (0.0, 0.0)
        return (np.append(before, shared) + np.append(shared, after)) / 2, np.append(own, 0.0)

    def widths(self, staggered: bool) -> Floats:
        """The length that each sample stands for, for indices 0 to `cells`."""
        return self._widths[staggered]

    def positions(self, index: Ints, staggered: bool) -> Floats:
        """The coordinates of samples, which may lie beyond the ends."""
        if staggered:
            return (self.positions(index, False) + self.positions(index + 1, False)) / 2
        period = self.cells if self.periodic else 2 * self.cells
        turns, index = np.divmod(index, period)
        unfolded = np.append(self.nodes, 2 * self.nodes[-1] - self.nodes[-2::-1])
        return np.asarray(unfolded[index] + turns * self.length * (period // self.cells))

    def parity(self, end: int, staggered: bool) -> float:
        """The sign of a component's image in a wall. A perfect conductor backs an absorber."""
        return 1.0 if staggered != (self.faces[end] == "pmc") else -1.0

    def fold(self, index: Ints, staggered: bool) -> tuple[Ints, Floats, Ints]:
        """For any sample: the stored one that it copies, its sign, and how many periods away it is."""
        sign = np.ones(index.shape)
        if self.periodic:
            turns, index = np.divmod(index, self.cells)
            return index, sign, turns
        while np.any(index < 0) or np.any(index > self.cells - staggered):
            for end, outside in enumerate((index < 0, index > self.cells - staggered)):
                index = np.where(outside, 2 * end * self.cells - staggered - index, index)
                sign = np.where(outside, sign * self.parity(end, staggered), sign)
        for end in (0, 1):
            if not staggered and self.parity(end, staggered) < 0:
                sign = np.where(index == end * self.cells, 0.0, sign)
        return np.minimum(index, self.size - 1), sign, np.zeros_like(index)

    def inverse_widths(self, staggered: bool) -> Floats:
        """What multiplies a difference centred on each stored sample."""
        widths = self.widths(staggered)[: self.size]
        inverse = np.divide(1, widths, out=np.zeros(self.size), where=widths > 0)
        if not staggered and self.faces[0] not in ("pmc", "periodic"):
            inverse[0] = 0
        return inverse
