"""The shapes that a scene is painted with. Lengths are in nm.

Of these, only a `SolidFile` needs more than NumPy to describe itself.
"""

import math
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from outcouple.geometry.errors import GeometryError
from outcouple.geometry.scene.base import SAME_NM, BaseShape
from outcouple.geometry.scene.swept import Prism, Turned
from outcouple.geometry.solid_files.mirrors import drawn_centre, is_mirrored
from outcouple.solver.arrays import Bools, Floats

Outline: TypeAlias = Literal["round", "square", "hexagonal"]


def radius_through(outline: Outline, x: Floats | float, y: Floats | float) -> Floats:
    """Of the outline that passes through each point."""
    if outline == "round":
        return np.asarray(np.hypot(x, y))
    x, y = np.abs(x), np.abs(y)
    return np.asarray(np.maximum(y, x if outline == "square" else (math.sqrt(3) * x + y) / 2))


def reach_of(outline: Outline) -> float:
    """Along x, over its radius."""
    return 2 / math.sqrt(3) if outline == "hexagonal" else 1.0


def hexagon(radius: float) -> list[tuple[float, float]]:
    """Its corners, anticlockwise from the x axis."""
    half_side = radius / math.sqrt(3)
    return [(i * half_side, j * radius) for i, j in ((2, 0), (1, 1), (-1, 1), (-2, 0), (-1, -1), (1, -1))]


class Frustum(BaseShape):
    """A hole, pillar or mesa on the z axis. A polygon's radius is to its sides. A hexagon points along x."""

    kind: Literal["frustum"] = "frustum"
    outline: Outline = "round"
    z_bottom: float
    z_top: float
    radius_bottom: float
    radius_top: float

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if self.z_top <= self.z_bottom:
            raise GeometryError(f"A solid from z = {self.z_bottom:g} to {self.z_top:g} nm has no height.")
        radii = (self.radius_bottom, self.radius_top)
        if min(radii) < 0 or max(radii) == 0:
            raise GeometryError(
                f"A solid's radius runs from {radii[0]:g} nm at its bottom to {radii[1]:g} nm at its top. "
                "Make it wider, or its walls steeper."
            )
        return self

    def bounds(self) -> Floats:
        radius = max(self.radius_bottom, self.radius_top)
        along_x = radius * reach_of(self.outline)
        return np.array([[-along_x, -radius, self.z_bottom], [along_x, radius, self.z_top]])

    def signed_distance(self, points: Floats) -> Floats:
        x, y, z = points.T
        lateral = radius_through(self.outline, x, y)
        slope = (self.radius_top - self.radius_bottom) / (self.z_top - self.z_bottom)
        wall = (lateral - self.radius_bottom - slope * (z - self.z_bottom)) / math.hypot(1, slope)
        return np.asarray(np.maximum(wall, np.maximum(self.z_bottom - z, z - self.z_top)))

    @property
    def centre(self) -> Floats:
        return np.array([0.0, 0.0, (self.z_bottom + self.z_top) / 2])

    def has_mirror(self, azimuth_deg: float) -> bool:
        return self.outline == "round" or azimuth_deg % (45 if self.outline == "square" else 30) == 0

    def radius_at(self, z: Floats) -> Floats:
        return np.interp(z, (self.z_bottom, self.z_top), (self.radius_bottom, self.radius_top))


class Block(BaseShape):
    """A cuboid with its faces along the axes, such as the etched patch round a field of pillars."""

    kind: Literal["block"] = "block"
    low: tuple[float, float, float]
    high: tuple[float, float, float]

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if any(high <= low for low, high in zip(self.low, self.high, strict=True)):
            raise GeometryError(f"A block from {self.low} to {self.high} nm has no volume.")
        return self

    def bounds(self) -> Floats:
        return np.array([self.low, self.high])

    def signed_distance(self, points: Floats) -> Floats:
        return np.asarray(np.maximum(np.subtract(self.low, points), points - self.high).max(axis=1))

    @property
    def centre(self) -> Floats:
        return np.asarray(np.add(self.low, self.high) / 2)

    def has_mirror(self, azimuth_deg: float) -> bool:
        width, depth, _ = np.subtract(self.high, self.low)
        return azimuth_deg % (45 if abs(width - depth) <= SAME_NM else 90) == 0


class Sphere(BaseShape):
    """A ball round the origin."""

    kind: Literal["sphere"] = "sphere"
    radius: float

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if self.radius <= 0:
            raise GeometryError(f"A sphere's radius must be positive, not {self.radius:g} nm.")
        return self

    def bounds(self) -> Floats:
        return np.outer([-1.0, 1.0], [self.radius] * 3)

    def signed_distance(self, points: Floats) -> Floats:
        return np.asarray(np.linalg.norm(points, axis=1) - self.radius)

    @property
    def centre(self) -> Floats:
        return np.zeros(3)

    def has_mirror(self, azimuth_deg: float) -> bool:
        return True


class Cap(BaseShape):
    """The part of a ball above z = 0, as a lens is. `width` is that of its foot: with none, it is whole."""

    kind: Literal["cap"] = "cap"
    width: float
    height: float

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if self.height <= 0 or self.width < 0:
            raise GeometryError(f"A cap {self.width:g} nm wide and {self.height:g} nm high has no volume.")
        return self

    @property
    def radius(self) -> float:
        """Of its curvature."""
        return self.width**2 / (8 * self.height) + self.height / 2

    def bounds(self) -> Floats:
        reach = self.radius if self.height > self.radius else self.width / 2
        return np.array([[-reach, -reach, 0], [reach, reach, self.height]])

    def signed_distance(self, points: Floats) -> Floats:
        from_the_ball = np.linalg.norm(points - (0, 0, self.height - self.radius), axis=1) - self.radius
        return np.asarray(np.maximum(from_the_ball, -points[:, 2]))

    @property
    def centre(self) -> Floats:
        return np.array([0.0, 0.0, self.height / 2])

    def has_mirror(self, azimuth_deg: float) -> bool:
        return True


class SolidFile(BaseShape):
    """The solid in a STEP, STL, .geo or .msh file. Make one with `SolidFile.open`."""

    kind: Literal["file"] = "file"
    path: str
    digest: str  # of the triangles: it follows a script's included files, and ignores comments
    unit_nm: float  # the length that 1 in the file stands for
    group: str | None = None  # the physical volume to take, by name or number

    @classmethod
    def open(cls, path: str | Path, unit_nm: float, group: str | None = None) -> "SolidFile":
        """Read and check the file. A `GeometryError` names it, and says what is wrong with it."""
        from outcouple.geometry.solid_files.read import read_bodies

        path = Path(path).absolute()
        if not 0 < unit_nm < math.inf:
            raise GeometryError(f"{path}: its unit must be a positive length, not {unit_nm:g} nm.")
        _, digest = read_bodies(path, float(unit_nm), group)
        return cls(path=str(path), digest=digest, unit_nm=unit_nm, group=group)

    def bodies(self) -> tuple[Floats, ...]:
        """The outward triangles [triangle, corner, axis] of each separate piece, in nm."""
        from outcouple.geometry.solid_files.read import read_bodies

        bodies, digest = read_bodies(Path(self.path), self.unit_nm, self.group)
        if digest != self.digest:
            raise GeometryError(f"{self.path} has changed since it was checked. Run again.")
        return bodies

    def bounds(self) -> Floats:
        corners = np.concatenate(self.bodies())
        return np.array([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])

    def contains(self, points: Floats) -> Bools:
        from outcouple.geometry.solid_files.containment import is_inside

        return np.asarray(np.any([is_inside(body, points) for body in self.bodies()], axis=0))

    def signed_distance(self, points: Floats) -> Floats:
        from outcouple.geometry.solid_files.containment import distance_bound

        distance = distance_bound(np.concatenate(self.bodies()), points)
        return np.where(self.contains(points), -distance, distance)

    @property
    def centre(self) -> Floats:
        return drawn_centre(self.bounds())

    def has_mirror(self, azimuth_deg: float) -> bool:
        return _file_has_mirror(self, azimuth_deg)


@lru_cache(maxsize=64)
def _file_has_mirror(shape: SolidFile, azimuth_deg: float) -> bool:
    return is_mirrored(np.concatenate(shape.bodies()), shape.contains, azimuth_deg)


Shape: TypeAlias = Annotated[
    Frustum | Block | Sphere | Cap | Turned | Prism | SolidFile, Field(discriminator="kind")
]
