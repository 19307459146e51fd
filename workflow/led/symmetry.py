"""Rotations and reflections about the z axis."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.study import Spec
from outcouple.workflow.study.relief import reliefs


class Operation(NamedTuple):
    """Takes an azimuth φ to `angle_deg` + φ, or to `angle_deg` - φ if it is a reflection."""

    angle_deg: int = 0
    reflects: bool = False

    def apply(self, x: float, y: float) -> tuple[float, float]:
        """The image of a point, rounded so that equal points compare equal."""
        cos, sin = _cos_sin(self.angle_deg)
        y = -y if self.reflects else y
        return round(cos * x - sin * y, 6) + 0.0, round(sin * x + cos * y, 6) + 0.0

    @property
    def matrix(self) -> Floats:
        cos, sin = _cos_sin(self.angle_deg)
        return np.array([[cos, -self.sign * sin], [sin, self.sign * cos]])

    @property
    def sign(self) -> int:
        return -1 if self.reflects else 1

    @property
    def inverse(self) -> "Operation":
        return self if self.reflects else Operation(-self.angle_deg % 360)

    def after(self, first: "Operation") -> "Operation":
        return Operation(
            (self.angle_deg + self.sign * first.angle_deg) % 360, self.reflects != first.reflects
        )

    def turn_axis(self, axis: str) -> str:
        """Where a dipole along a grid axis points afterwards, but for its sign. For multiples of 90° only."""
        return {"x": "y", "y": "x", "z": "z"}[axis] if self.angle_deg % 180 else axis


@cache
def _cos_sin(angle_deg: int) -> tuple[float, float]:
    return math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))


def dihedral_group(folds: int) -> tuple[Operation, ...]:
    """The symmetries of a regular polygon with a corner on the x axis."""
    return tuple(Operation(360 * n // folds, reflects) for reflects in (False, True) for n in range(folds))


def wedge_of(group: tuple[Operation, ...]) -> tuple[float, float]:
    """The first azimuth and the width in degrees of a wedge whose images cover all directions once."""
    return min((own.angle_deg / 2 for own in group if own.reflects), default=0.0), 360 / len(group)


def crystal_group(spec: Spec) -> tuple[Operation, ...]:
    """Those of its lattice that leave an infinite crystal as it is."""
    assert spec.crystal
    outlines, vectors = [own.outline for own in reliefs(spec) if own.outline], spec.crystal.vectors
    return tuple(
        operation
        for operation in dihedral_group(spec.crystal.folds)
        if all(own.is_kept_by(operation.matrix, np.zeros(2), vectors) for own in outlines)
    )


@cache
def mirror_group(mirrors: frozenset[str]) -> tuple[Operation, ...]:
    """The group that mirrors generate, named as in `Scene.symmetries`."""
    generators = [Operation({"x": 180, "y": 0, "xy": 90}[name], True) for name in mirrors]
    group = {Operation()}
    while new := {mirror.after(known) for mirror in generators for known in group} - group:
        group |= new
    return tuple(sorted(group))
