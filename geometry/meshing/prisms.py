"""The flat faces of a `Prism`, for gmsh."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from outcouple.geometry.scene.swept import Prism
from outcouple.solver.arrays import Floats
from outcouple.solver.outline import Outline

Point = tuple[float, ...]

_NO_AREA = 1e-4  # nm²
_COARSE_NM = 1e12  # so that a flat face gets no nodes but its corners


def prism_faces(geo: Any, prism: Prism) -> dict[int, Floats]:
    """Each with its outward normal. At a tip or a ridge, corners coincide."""
    drawing, faces = _Drawing(geo), {}
    sections = [(prism.outline.grown(own), z) for own, z in zip(prism.growths, prism.heights, strict=True)]
    for (lower, low), (upper, high) in pairwise(sections):
        for (a, b), (d, c) in zip(lower.edges.tolist(), upper.edges.tolist(), strict=True):
            corners = np.array([(*a, low), (*b, low), (*c, high), (*d, high)])
            normal = np.cross(corners[2] - corners[0], corners[3] - corners[1])
            faces[drawing.face([corners.tolist()])] = normal
    for (section, z), sign in ((sections[0], -1.0), (sections[-1], 1.0)):
        for piece in _pieces(section):
            faces[drawing.face([[(*own, z) for own in loop] for loop in piece])] = np.array([0, 0, sign])
    return faces


def _pieces(section: Outline) -> list[list[Sequence[Point]]]:
    """Each rim is followed by its holes."""
    pieces: list[list[Sequence[Point]]] = []
    for loop in section.loops:
        if (area := Outline((loop,)).area) > _NO_AREA:
            pieces.append([loop])
        elif area < -_NO_AREA:
            pieces[-1].append(loop)
    return pieces


class _Drawing:
    """Faces that share their corners and their edges."""

    def __init__(self, geo: Any) -> None:
        self._geo = geo
        self._points: dict[Point, int] = {}
        self._lines: dict[tuple[int, int], int] = {}

    def face(self, loops: Sequence[Sequence[Point]]) -> int:
        rims = []
        for loop in loops:
            points = [self._point(corner) for corner in loop]
            lines = [self._line(*ends) for ends in pairwise([*points, points[0]]) if ends[0] != ends[1]]
            rims.append(self._geo.addCurveLoop(lines))
        face = int(self._geo.addPlaneSurface(rims))
        self._geo.mesh.setSizeFromBoundary(2, face, 0)
        return face

    def _point(self, corner: Point) -> int:
        key = tuple(round(own, 6) + 0.0 for own in corner)
        if key not in self._points:
            self._points[key] = self._geo.addPoint(*corner, _COARSE_NM)
        return self._points[key]

    def _line(self, start: int, end: int) -> int:
        if (start, end) not in self._lines:
            line = self._geo.addLine(start, end)
            self._geo.mesh.setTransfiniteCurve(line, 2)
            self._lines |= {(start, end): line, (end, start): -line}
        return self._lines[start, end]
