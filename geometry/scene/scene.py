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
from outcouple.geometry.scene.shapes import Frozen, Shape, SolidFile
from outcouple.solver.arrays import Floats, Ints

# Raise this whenever the same scene and grid would give other voxels.
GEOMETRY_VERSION = 1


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
        """Which of "x" (x to -x), "y" (y to -y) and "xy" (x and y swapped) leave every solid as it is.

        A solid from a file is taken to have none.
        """
        found = {"x", "y", "xy"}
        for solid in self.solids:
            if isinstance(solid.shape, SolidFile):
                return frozenset()
            # Every other shape has the symmetries of its bounding box.
            low, high = solid.shape.bounds()
            centres, size = np.array(solid.offsets) + (low + high) / 2, high - low
            images = {"x": centres * (-1, 1, 1), "y": centres * (1, -1, 1), "xy": centres[:, [1, 0, 2]]}
            own = _in_order(centres)
            found = {name for name in found if abs(_in_order(images[name]) - own).max() < 1e-6}
            if abs(size[0] - size[1]) > 1e-6:
                found.discard("xy")
        return frozenset(found)


def _in_order(points: Floats) -> Floats:
    return points[np.lexsort(np.round(points, 5).T)]
