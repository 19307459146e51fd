"""What a scene asks of any shape."""

from abc import abstractmethod

import numpy as np
from pydantic import BaseModel, ConfigDict

from outcouple.solver.arrays import Bools, Floats

SAME_NM = 1e-6  # lengths that differ by less are equal, for symmetry


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class BaseShape(Frozen):
    """What every shape must state. No symmetry has a default, since a wrong one gives a wrong result."""

    @abstractmethod
    def bounds(self) -> Floats:
        """The corners [low or high, axis] of a box round it."""

    @abstractmethod
    def signed_distance(self, points: Floats) -> Floats:
        """Negative inside, and never larger in size than the true distance to the surface."""

    @property
    @abstractmethod
    def centre(self) -> Floats:
        """A point on all of its mirror planes."""

    @abstractmethod
    def has_mirror(self, azimuth_deg: float) -> bool:
        """Whether the upright plane through `centre`, at this angle from the x axis, is a mirror plane."""

    def contains(self, points: Floats) -> Bools:
        return np.asarray(self.signed_distance(points) < -1e-9)
