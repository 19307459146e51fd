"""A crystal's motifs in space: where each lies in the stack, and its section at every height."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outcouple.geometry import Frustum, Sphere
from outcouple.geometry.scene.shapes import Shape
from outcouple.geometry.scene.swept import Prism, Turned
from outcouple.solver.arrays import Floats
from outcouple.solver.outline import Outline
from outcouple.workflow.study.crystal import Motif
from outcouple.workflow.study.outlines import outline_of
from outcouple.workflow.study.spec import Spec

_FACETS = 40  # along a curved profile. A dome then lacks 0.04% of its volume


@dataclass(frozen=True)
class Relief:
    """Its *growth* at a height is its radius there, or how far its walls lie outside the `outline`."""

    key: str
    motif: Motif
    top: float  # z
    depth: float
    fill: str
    outline: Outline | None

    @property
    def bottom(self) -> float:
        return round(self.top - self.depth, 9)

    @property
    def span(self) -> tuple[float, float]:
        """The z between which the stack is not flat."""
        return self.bottom, 0.0 if self.motif.conformal else self.top

    @property
    def is_pillars(self) -> bool:
        return self.motif.shape == "pillars"

    def is_followed_at(self, z: float) -> bool:
        """Whether the plane at this height of the flat stack sinks into it."""
        return self.motif.conformal and z > self.top

    @cached_property
    def profile(self) -> tuple[Floats, Floats]:
        """Rising heights, and the growth at each."""
        motif, steps = self.motif, np.linspace(0, 1, _FACETS + 1)
        if motif.shape == "spheres":
            heights = np.linspace(self.bottom, self.top, 2 * _FACETS + 1)
            return heights, self.growth_at(heights)
        if motif.profile == "straight":
            flare = self.depth * math.tan(math.radians(motif.sidewall_angle))
            foot = motif.radius + (flare if self.is_pillars else -flare)
            return np.array([self.bottom, self.top]), np.array([foot, motif.radius])
        # From the tip to the widest part, as shares of the depth and of the width.
        along, across = {
            "cone": (steps[[0, -1]], steps[[0, -1]]),
            "dome": (1 - np.cos(steps * np.pi / 2), np.sin(steps * np.pi / 2)),
            "sine": ((1 - np.cos(steps * np.pi)) / 2, steps),
        }[motif.profile]
        growths = motif.radius * across if motif.width is None else motif.width / 2 * (across - 1)
        if self.is_pillars:
            along, growths = 1 - along[::-1], growths[::-1]
        return (self.bottom + along * self.depth).round(9) + 0.0, growths.round(9) + 0.0

    def growth_at(self, z: Floats) -> Floats:
        if self.motif.shape == "spheres":
            return np.asarray(np.sqrt(np.maximum(self.motif.radius**2 - (z - self.lift) ** 2, 0)))
        return np.interp(z, *self.profile)

    @property
    def widest(self) -> float:
        """The largest growth."""
        return self.motif.radius if self.motif.shape == "spheres" else float(self.profile[1].max())

    @property
    def lift(self) -> float:
        """The z of its shape's origin."""
        return (self.top + self.bottom) / 2 if self.motif.shape == "spheres" else 0.0

    @cached_property
    def shape(self) -> Shape:
        if self.motif.shape == "spheres":
            return Sphere(radius=self.motif.radius)
        heights, growths = (own.tolist() for own in self.profile)
        if self.outline:
            return Prism(outline=self.outline, heights=heights, growths=growths)
        if len(heights) > 2:
            return Turned(heights=heights, growths=growths)
        return Frustum(z_bottom=self.bottom, z_top=self.top, radius_bottom=growths[0], radius_top=growths[1])

    @property
    def reach(self) -> Floats:
        """[x or y]: how far it extends from its site."""
        return np.asarray(abs(self.shape.bounds()[:, :2]).max(axis=0))


def reliefs(spec: Spec) -> list[Relief]:
    """Those that have a size. An outline that cannot be read or does not fit raises a SpecError."""
    if not (crystal := spec.crystal):
        return []
    return [
        Relief(
            key,
            own,
            0.0 - spec.top_of(own),
            spec.depth_of(own),
            spec.fill_of(own),
            outline_of(crystal, own, key),
        )
        for key, own in crystal.motifs.items()
        if not own.is_empty
    ]
