"""The sub-cells in which solids are painted, and how they add up to the boxes round the E components.

A component's box is a cell wide and centred on it, so half cells tile all three. Half cells are cut again at
every face that is normal to an axis. Such faces then lie between sub-cells, never inside one, and faces that
coincide are exact.
"""

from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Floats, Ints

# Positions closer than this (nm) are the same.
SAME_NM = 1e-6
# A sub-cell this thin (nm) on each side of a face shows which regions meet there.
SKIN_NM = 1e-3


@dataclass(frozen=True)
class SubAxis:
    """One axis of a run of cells.

    `marks` are the centre before the first cell, then each node and centre in turn, and the last node. The
    box on node n spans marks 2n to 2n + 2, and that on centre n spans marks 2n + 1 to 2n + 3.
    """

    marks: Floats
    edges: Floats  # of the sub-cells: the marks, the faces and their skins
    faces: Ints  # the inner edges on which a flat face may lie

    @classmethod
    def cut(cls, marks: Floats, faces: Floats) -> "SubAxis":
        faces = faces[(faces > marks[0] + SAME_NM) & (faces < marks[-1] - SAME_NM)]
        edges = marks
        for extra in (faces, np.concatenate([faces - SKIN_NM, faces + SKIN_NM])):
            extra = distinct(extra[(extra > marks[0]) & (extra < marks[-1])])
            known = edges[np.searchsorted(edges, extra - SAME_NM)] <= extra + SAME_NM
            edges = np.sort(np.concatenate([edges, extra[~known]]))
        return cls(marks, edges, np.unique(np.searchsorted(edges, faces - SAME_NM)))

    @property
    def cells(self) -> int:
        return self.marks.size // 2 - 1

    @property
    def centres(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    def boxes(self, positions: Floats, staggered: bool) -> tuple[Ints, Floats]:
        """The box that holds each position, and a tent that is 1 on its component and 0 on its walls.

        Where there is no box, the tent is 0.
        """
        place = np.interp(positions, self.marks, np.arange(self.marks.size)) - staggered
        box = np.clip(place // 2, 0, self.cells - 1).astype(np.int64)
        return box, np.maximum(1 - abs(place - 2 * box - 1), 0)

    def shares(self, staggered: bool) -> tuple[Ints, Floats]:
        """The box that holds each sub-cell, and the share of that box's width that it takes."""
        box, tent = self.boxes(self.centres, staggered)
        widths = self.marks[2 * box + 2 + staggered] - self.marks[2 * box + staggered]
        return box, np.where(tent > 0, np.diff(self.edges) / widths, 0)


def half_step_marks(nodes: Floats) -> Floats:
    """The box on the first node reaches half a step outside the grid, where the geometry goes on."""
    marks = np.empty(2 * nodes.size)
    marks[1::2] = nodes
    marks[2::2] = (nodes[1:] + nodes[:-1]) / 2
    marks[0] = 2 * marks[1] - marks[2]
    return marks


def distinct(values: Floats) -> Floats:
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-np.inf) > SAME_NM]
