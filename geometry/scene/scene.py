"""A device as flat layers with solids painted over them. Lengths are in nm.

A scene holds region numbers, not materials, so its mesh and voxels outlive a change of refractive index.
"""

import hashlib
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import NonNegativeInt, model_validator

from outcouple.geometry.errors import GeometryError
from outcouple.geometry.limits import check_instances
from outcouple.geometry.scene.base import SAME_NM, Frozen
from outcouple.geometry.scene.shapes import Shape
from outcouple.solver.arrays import Floats, Ints

# Raise this whenever the same scene and grid would give other voxels.
GEOMETRY_VERSION = 3

# The azimuth of each plane, and the order and signs of the coordinates of a point's image in it.
_MIRRORS = {
    "x": (90, [0, 1, 2], (-1, 1, 1)),
    "y": (0, [0, 1, 2], (1, -1, 1)),
    "xy": (45, [1, 0, 2], (1, 1, 1)),
}


class Layers(Frozen):
    """Flat layers from bottom to top. The first and the last are half-spaces."""

    interfaces: tuple[float, ...] = ()
    regions: tuple[NonNegativeInt, ...] = (0,)

    @model_validator(mode="after")
    def _is_a_stack(self) -> Self:
        if len(self.regions) != len(self.interfaces) + 1:
            raise GeometryError(f"{len(self.interfaces)} interfaces need {len(self.interfaces) + 1} regions.")
        if any(upper <= lower for lower, upper in pairwise(self.interfaces)):
            raise GeometryError(f"The interfaces {self.interfaces} must rise from bottom to top.")
        return self

    def region_at(self, z: ArrayLike) -> Ints:
        """A height on an interface belongs to the layer above it."""
        return np.asarray(
            np.array(self.regions)[np.searchsorted(self.interfaces, np.asarray(z), side="right")]
        )


class Solid(Frozen):
    """Copies of a shape, one at each offset.

    It is filled with one region, or with layers of its own, as a pillar or a mesa etched from a stack is.
    The offsets do not move those layers.
    """

    shape: Shape
    region: NonNegativeInt | Layers
    offsets: tuple[tuple[float, float, float], ...] = ((0.0, 0.0, 0.0),)

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if not self.offsets:
            raise GeometryError("A solid needs at least one offset.")
        return self

    @property
    def filling(self) -> Layers:
        return self.region if isinstance(self.region, Layers) else Layers(regions=(self.region,))

    def bounds(self) -> Floats:
        """The corners [low or high, axis] of a box round all the copies."""
        offsets = np.array(self.offsets)
        return np.asarray(self.shape.bounds() + np.array([offsets.min(axis=0), offsets.max(axis=0)]))


class Scene(Frozen):
    """Later solids cover earlier ones, and all cover the layers."""

    layers: Layers = Layers()
    solids: tuple[Solid, ...] = ()

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        check_instances(sum(len(solid.offsets) for solid in self.solids))
        return self

    @property
    def region_count(self) -> int:
        return 1 + max(max(layers.regions) for layers in (self.layers, *(s.filling for s in self.solids)))

    def bounds(self) -> Floats | None:
        """The corners [low or high, axis] of a box round all the solids; None if the scene is flat."""
        if not self.solids:
            return None
        corners = np.concatenate([solid.bounds() for solid in self.solids])
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    def fingerprint(self) -> str:
        """A hash of all that the mesh depends on: a file counts by its contents, and not by its path."""
        text = self.model_dump_json(exclude={"solids": {"__all__": {"shape": {"path"}}}})
        return hashlib.sha256(f"{GEOMETRY_VERSION} {text}".encode()).hexdigest()

    def symmetries(self) -> frozenset[str]:
        """Which of "x" (x to -x), "y" (y to -y) and "xy" (x and y swapped) leave every solid as it is."""
        return frozenset(name for name in _MIRRORS if all(_is_mirrored(s, name) for s in self.solids))


def _is_mirrored(solid: Solid, name: str) -> bool:
    """Each copy must be its own image about its centre, and the centres each other's."""
    azimuth_deg, order, signs = _MIRRORS[name]
    if not solid.shape.has_mirror(azimuth_deg):
        return False
    centres = np.array(solid.offsets) + solid.shape.centre
    return bool(abs(_in_order(centres[:, order] * signs) - _in_order(centres)).max() < SAME_NM)


def _in_order(points: Floats) -> Floats:
    return points[np.lexsort(np.round(points, 5).T)]
