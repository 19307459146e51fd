"""Shapes whose section widens or narrows with the height: domes, gratings and outlines."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from outcouple.geometry.errors import GeometryError
from outcouple.geometry.scene.base import SAME_NM, BaseShape
from outcouple.solver.arrays import Bools, Complexes, Floats
from outcouple.solver.outline import Outline, reflection

_ON_A_FACE_NM = 1e-9


class Swept(BaseShape):
    """At each of the rising `heights` its wall lies the growth outside a section. It is straight between."""

    heights: tuple[float, ...]
    growths: tuple[float, ...]

    @model_validator(mode="after")
    def _has_height(self) -> Self:
        if not 2 <= len(self.heights) == len(self.growths) or min(np.diff(self.heights)) <= 0:
            raise GeometryError("A swept solid needs two or more rising heights, and a growth at each.")
        return self

    @abstractmethod
    def _holds(self, points: Floats, growths: Floats) -> Bools:
        """For points [point, x or y], each in the section with its own growth."""

    @abstractmethod
    def _to_the_wall(self, points: Floats, growths: Floats) -> Floats:
        """Along that section."""

    @property
    @abstractmethod
    def _fastest(self) -> float:
        """The most that a point of the wall moves, over the growth."""

    def contains(self, points: Floats) -> Bools:
        z = points[:, 2]
        inside = (self.heights[0] + _ON_A_FACE_NM < z) & (z < self.heights[-1] - _ON_A_FACE_NM)
        inside[inside] = self._holds(points[inside, :2], self._growth_at(z[inside]))
        return np.asarray(inside)

    def signed_distance(self, points: Floats) -> Floats:
        lateral, z = points[:, :2], points[:, 2]
        distance = np.full(len(points), np.inf)
        for (low, high), change in zip(pairwise(self.heights), np.diff(self.growths), strict=True):
            level, slope = z.clip(low, high), self._fastest * change / (high - low)
            across = self._to_the_wall(lateral, self._growth_at(level)) / math.hypot(1, slope)
            distance = np.minimum(distance, np.hypot(across, z - level))
        for height, growth in ((self.heights[end], self.growths[end]) for end in (0, -1)):
            is_facing = self._holds(lateral, np.full(len(z), growth))
            distance = np.where(is_facing, np.minimum(distance, abs(z - height)), distance)
        return np.where(self.contains(points), -distance, distance)

    def _growth_at(self, z: Floats) -> Floats:
        return np.interp(z, self.heights, self.growths)


class Turned(Swept):
    """Round the z axis. Its growths are its radii."""

    kind: Literal["turned"] = "turned"

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if min(self.growths) < 0 or not all(self.growths[1:-1]) or not any(self.growths):
            raise GeometryError("A turned solid's radii must be positive, but for a tip at one of its ends.")
        return self

    def bounds(self) -> Floats:
        radius = max(self.growths)
        return np.array([[-radius, -radius, self.heights[0]], [radius, radius, self.heights[-1]]])

    @property
    def centre(self) -> Floats:
        return np.array([0.0, 0.0, (self.heights[0] + self.heights[-1]) / 2])

    def has_mirror(self, azimuth_deg: float) -> bool:
        return True

    def _holds(self, points: Floats, growths: Floats) -> Bools:
        return np.asarray(np.hypot(*points.T) < growths - _ON_A_FACE_NM)

    def _to_the_wall(self, points: Floats, growths: Floats) -> Floats:
        return np.asarray(abs(np.hypot(*points.T) - growths))

    @property
    def _fastest(self) -> float:
        return 1.0


class Prism(Swept):
    """Of any outline. A point on its side is inside it, so that no gap opens where two copies meet."""

    kind: Literal["prism"] = "prism"
    outline: Outline

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if self.outline.area <= 0 or not all(
            map(self.outline.can_grow, {min(self.growths), max(self.growths)})
        ):
            raise GeometryError("An outline's walls cross, or meet within its height.")
        return self

    def bounds(self) -> Floats:
        corners = np.vstack([self.outline.grown(own(self.growths)).corners for own in (min, max)])
        return np.array([[*corners.min(axis=0), self.heights[0]], [*corners.max(axis=0), self.heights[-1]]])

    @property
    def centre(self) -> Floats:
        return np.array([*self.outline.centroid.round(4) + 0.0, (self.heights[0] + self.heights[-1]) / 2])

    def has_mirror(self, azimuth_deg: float) -> bool:
        outlines = (self.outline.grown(own) for own in {min(self.growths), max(self.growths)})
        return all(own.is_kept_by(reflection(math.radians(azimuth_deg)), self.centre[:2]) for own in outlines)

    def _holds(self, points: Floats, growths: Floats) -> Bools:
        """By the walls that a ray along x crosses."""
        inside, is_on_a_wall = np.zeros((2, len(points)), bool)
        y, ends = np.ascontiguousarray(points[:, 1]), (min(self.growths), max(self.growths))
        for edge, moves in self._moving_edges:
            swept = edge[:, 1] + np.outer(ends, moves[:, 1])
            own = np.flatnonzero((swept.min() - SAME_NM <= y) & (y <= swept.max() + SAME_NM))
            start, end = _from_points(points[own], growths[own], edge, moves)
            is_ahead = ((start.conj() * end).imag > 0) == (end.imag > 0)
            inside[own] ^= ((start.imag > 0) != (end.imag > 0)) & is_ahead
            is_on_a_wall[own] |= _distance(start, end) < SAME_NM
        return np.asarray(inside | is_on_a_wall)

    def _to_the_wall(self, points: Floats, growths: Floats) -> Floats:
        distances = (_distance(*_from_points(points, growths, *own)) for own in self._moving_edges)
        return reduce(np.minimum, distances)

    @property
    def _moving_edges(self) -> Iterator[tuple[Floats, Floats]]:
        """Each [start or end, axis], and how far its ends go with a growth of 1."""
        return zip(self.outline.edges, self.outline.grown(1.0).edges - self.outline.edges, strict=True)

    @property
    def _fastest(self) -> float:
        return float(np.hypot(*self.outline.mitres.T).max())


def _from_points(points: Floats, growths: Floats, edge: Floats, moves: Floats) -> Complexes:
    """[start or end, point]: an edge's ends as each point sees them, as x + iy."""
    return np.asarray((edge @ (1, 1j))[:, None] + np.outer(moves @ (1, 1j), growths) - points @ (1, 1j))


def _distance(start: Complexes, end: Complexes) -> Floats:
    """From the origin to each edge."""
    along = end - start
    share = -(start * along.conj()).real / np.maximum(abs(along) ** 2, 1e-300)
    return np.asarray(abs(start + share.clip(0, 1) * along))
