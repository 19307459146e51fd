"""The outline of a crystal's site, as polygons in the plane. Lengths are in nm.

Nothing here takes it for convex, connected or centred. Shapely is loaded by the methods that need it.
"""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, TypeAlias

import numpy as np

from outcouple.solver.arrays import Bools, Floats

Loop: TypeAlias = tuple[tuple[float, float], ...]

TOUCHING_NM = 1e-3  # edges that are nearer than this are one
_ROUNDING_NM = 1.0  # as of corners that were snapped to a mask's grid


def reflection(azimuth: float) -> Floats:
    """In the line at this angle from x, in radians."""
    cos, sin = math.cos(2 * azimuth), math.sin(2 * azimuth)
    return np.array([[cos, sin], [sin, -cos]])


@dataclass(frozen=True)
class Outline:
    """Each loop has the inside on its left. `seams` are the edges that lie on a neighbour, and are no walls.

    The `vectors` that some methods take are the lattice's two, as rows.
    """

    loops: tuple[Loop, ...]
    seams: tuple[int, ...] = ()

    @classmethod
    def of(cls, region: Any) -> "Outline":
        """From Shapely's polygons, without any corner that lies on a straight edge."""
        import shapely

        parts = shapely.get_parts(shapely.orient_polygons(shapely.normalize(shapely.simplify(region, 1e-9))))
        rings = [ring for part in parts if part.area for ring in (part.exterior, *part.interiors)]
        return cls(tuple(tuple((x + 0.0, y + 0.0) for x, y in ring.coords[:-1]) for ring in rings))

    @cached_property
    def edges(self) -> Floats:
        """[edge, start or end, axis], loop by loop."""
        pairs = [pair for loop in self.loops for pair in zip(loop, (*loop[1:], loop[0]), strict=True)]
        return np.array(pairs, float).reshape(-1, 2, 2)

    @property
    def corners(self) -> Floats:
        return self.edges[:, 0]

    @property
    def walls(self) -> Floats:
        return np.delete(self.edges, self.seams, axis=0)

    @property
    def area(self) -> float:
        return float(np.linalg.det(self.edges).sum() / 2)

    @property
    def centroid(self) -> Floats:
        return np.asarray(np.linalg.det(self.edges) @ self.edges.sum(axis=1) / (6 * self.area))

    @cached_property
    def region(self) -> Any:
        """For Shapely."""
        import shapely

        parts = (shapely.Polygon(loop).buffer(0) for loop in self.loops)
        return reduce(shapely.symmetric_difference, parts, shapely.Polygon())

    @property
    def is_simple(self) -> bool:
        """Whether no two of its edges meet, but at the corners that they share."""
        import shapely

        return bool(shapely.MultiLineString([(*own, own[0]) for own in self.loops]).is_simple)

    @cached_property
    def mitres(self) -> Floats:
        """[corner, axis]: how far each goes when the walls move outwards by 1, and the seams stay."""
        along = self.edges[:, 1] - self.edges[:, 0]
        normals = along[:, ::-1] * (1, -1) / np.linalg.norm(along, axis=1, keepdims=True)
        speeds, numbers = np.ones(len(along)), self._by_loop(np.arange(len(along)))
        speeds[list(self.seams)] = 0
        meeting = np.concatenate([np.column_stack([np.roll(own, 1), own]) for own in numbers])
        return np.asarray(np.linalg.solve(normals[meeting], speeds[meeting, None])[..., 0])

    def grown(self, growth: float) -> "Outline":
        """With its walls moved outwards, and sharp corners."""
        if not growth:
            return self
        loops = self._by_loop((self.corners + growth * self.mitres).round(9) + 0.0)
        return Outline(tuple(tuple(map(tuple, loop.tolist())) for loop in loops), self.seams)

    def can_grow(self, growth: float) -> bool:
        """Whether no edge is lost, and no two walls meet, before they have moved that far."""
        nearly = self.grown(growth - math.copysign(min(TOUCHING_NM, abs(growth)), growth))
        turns = np.sum(np.diff(nearly.edges, axis=1) * np.diff(self.edges, axis=1), axis=(1, 2))
        return bool(turns.min() > 0 and nearly.is_simple)

    def neighbours(self, vectors: Floats, margin: float = 0.0) -> Floats:
        """[copy, axis]: the other sites whose copies may come within `margin` of this one."""
        sides = np.ptp(self.corners, axis=0) + margin + TOUCHING_NM
        first, second = np.ceil(sides @ abs(np.linalg.inv(vectors))).astype(int)
        sites = np.mgrid[-first : first + 1, -second : second + 1].reshape(2, -1).T @ vectors
        return np.asarray(sites[np.all(abs(sites) <= sides, axis=1) & sites.any(axis=1)])

    def copies(self, sites: Floats) -> Any:
        """For Shapely: all that they cover."""
        import shapely

        moved = [shapely.transform(self.region, lambda points, site=site: points + site) for site in sites]
        return shapely.union_all(moved, grid_size=1e-6)

    def overlaps(self, vectors: Floats) -> bool:
        return bool(self.region.buffer(-TOUCHING_NM).intersects(self.copies(self.neighbours(vectors))))

    def with_seams(self, vectors: Floats) -> "Outline":
        import shapely

        around = self.copies(self.neighbours(vectors)).buffer(TOUCHING_NM)
        return Outline(
            self.loops,
            tuple(np.flatnonzero(shapely.covers(around, shapely.linestrings(self.edges))).tolist()),
        )

    def has_part_seams(self, vectors: Floats) -> bool:
        """Whether a neighbour lies on a part of one of its walls."""
        import shapely

        around = self.copies(self.neighbours(vectors)).buffer(TOUCHING_NM)
        shared = shapely.intersection(around, shapely.linestrings(self.walls))
        return bool(np.any(shapely.length(shared) > _ROUNDING_NM))

    def tiled(self, vectors: Floats, margin: float) -> tuple[Any, Any]:
        """For Shapely: the whole lattice's copies as far as `margin` round one cell, and that cell."""
        import shapely

        cell = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2 @ vectors + self.corners.mean(axis=0)
        sites = self.neighbours(vectors, margin + float(np.ptp(cell, axis=0).max()))
        return self.copies(np.vstack([(0, 0), sites])), shapely.Polygon(cell)

    def widened(self, vectors: Floats, width: float) -> "Outline":
        """One cell's part of all that is within `width` of a copy; if negative, that far inside them."""
        whole, cell = self.tiled(vectors, abs(width))
        return Outline.of(whole.buffer(width, quad_segs=32).intersection(cell))

    def has_room(self, vectors: Floats, inside: bool, width: float) -> bool:
        """Whether the copies, or what is between them, are nowhere narrower than this but in a corner."""
        whole, cell = self.tiled(vectors, 2 * width)
        part = whole if inside else cell.buffer(2 * width, join_style="mitre").difference(whole)
        half, sharp = width / 2 - _ROUNDING_NM / 10, {"join_style": "mitre", "mitre_limit": 1e3}
        restored = part.buffer(-half, **sharp).buffer(half + _ROUNDING_NM, **sharp)
        return bool(
            (own := part.intersection(cell)).area > 0 and own.difference(restored).area < _ROUNDING_NM
        )

    def covers(self, vectors: Floats, points: Floats) -> Bools:
        """Whether a copy holds each of the points [point, axis], on a wall or within it."""
        import shapely

        if not self.loops:
            return np.zeros(len(points), bool)
        near = points - np.round((points - self.corners.mean(axis=0)) @ np.linalg.inv(vectors)) @ vectors
        return np.asarray(shapely.dwithin(self.tiled(vectors, 0.0)[0], shapely.points(near), 1e-6))

    def is_kept_by(self, matrix: Floats, centre: Floats, vectors: Floats | None = None) -> bool:
        """Whether a rotation or a reflection about the centre leaves it as it is.

        With `vectors`, that is asked of the whole crystal, in which a wall may go to a neighbour's.
        """
        ours = (self.edges if vectors is None else self.walls) - centre
        images = (ours @ matrix.T)[:, :: round(np.linalg.det(matrix))]
        gaps = images[:, None] - ours
        if vectors is not None:
            gaps -= (np.round(gaps[:, :, :1] @ np.linalg.inv(vectors))) @ vectors
        return bool(np.all(abs(gaps).max(axis=(2, 3)).min(axis=1, initial=np.inf) < TOUCHING_NM))

    def _by_loop(self, values: Any) -> list[Any]:
        return np.split(values, np.cumsum([len(loop) for loop in self.loops])[:-1])
