"""Currents that drive the fields."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Complexes, Floats
from outcouple.solver.errors import SetupError, require_kind
from outcouple.solver.yee.box_surface import enclosed
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import AXES, COMPONENTS, Box, is_staggered
from outcouple.solver.yee.taps import Taps, interpolation, points_of, turn_phases

# The signals that every problem has. With real fields they are the waveform half a step and a whole step
# ahead; with complex ones, the real and the imaginary part of the former.
SHARED_SIGNALS = 2


@dataclass(frozen=True, eq=False)
class IncidentLine:
    """A 1-D Yee grid, driven at its first node and ended by Mur's condition.

    Its signals are E at each of its nodes and then H at each of its cells.
    """

    electric_gain: Floats
    magnetic_gain: Floats
    mur: float


@dataclass(frozen=True, eq=False)
class Drive:
    """Electric and magnetic current densities: weight × factor[member] × the signal in `slot`."""

    taps: Taps
    factors: Complexes | None = None
    line: IncidentLine | None = None  # if given, the slots number this line's signals
    delays: Floats | None = None  # if given, the slots number these delays of the waveform


class Source(ABC):
    @abstractmethod
    def drive(self, domain: Domain) -> Drive: ...


def unit_vector(direction: str | Sequence[float]) -> Floats:
    if isinstance(direction, str):
        if direction not in tuple(AXES):
            raise SetupError(f"The direction {direction!r} is not 'x', 'y', 'z' or a vector.")
        return np.asarray(np.eye(3)[AXES.index(direction)])
    vector = np.asarray(direction, dtype=float)
    if vector.shape != (3,) or not 0 < np.linalg.norm(vector) < np.inf:
        raise SetupError(f"The direction {direction!r} needs three finite numbers, not all zero.")
    return np.asarray(vector / np.linalg.norm(vector))


def require_outside_absorbers(domain: Domain, points: Floats) -> None:
    for name, axis, values in zip(AXES, domain.axes, points.T, strict=True):
        low, high = axis.nodes[list(axis.interior)]
        inside = (low - 1e-9 * axis.length <= values) & (values <= high + 1e-9 * axis.length)
        if not (axis.periodic or inside.all()):
            raise SetupError(
                f"The dipole at {name} = {values[~inside][0]:g} is in the absorber: enlarge the grid."
            )


@dataclass(frozen=True)
class Dipole(Source):
    """A point current moment; in two dimensions, a line current."""

    position: Sequence[float]
    direction: str | Sequence[float]
    amplitude: float = 1.0
    order: int = 4

    def __post_init__(self) -> None:
        require_kind("amplitude", self.amplitude, Real)

    def moments(self, domain: Domain) -> Taps:
        """The share of the moment on each sample. The work is measured with the same weights."""
        point = points_of(domain, self.position)
        require_outside_absorbers(domain, point)
        return Taps.joined(
            [
                interpolation(domain, domain.component(COMPONENTS[c]), point, self.order, 0).scaled(moment)
                for c, moment in enumerate(self.amplitude * unit_vector(self.direction))
                if moment != 0
            ]
        )

    def drive(self, domain: Domain) -> Drive:
        taps = self.moments(domain)
        factors = None if domain.bloch is None else turn_phases(domain)[:, taps.turn].conj()
        return Drive(taps.scaled(1 / taps.volumes(domain)), factors)


@dataclass(frozen=True)
class Current(Source):
    """A uniform current density on the samples of an E component in a box."""

    box: Box
    component: str
    amplitude: float = 1.0

    def __post_init__(self) -> None:
        require_kind("amplitude", self.amplitude, Real)

    def drive(self, domain: Domain) -> Drive:
        component = domain.component(self.component)
        taps = Taps.of(component, np.ix_(*enclosed(domain, self.box, component)), self.amplitude, 0)
        if component >= 3 or not len(taps):
            raise SetupError(f"{self} drives nothing: name an E component, and give the box length along it.")
        return Drive(off_the_walls(domain, component, taps))


@dataclass(frozen=True, eq=False)
class CurrentSheet(Source):
    """A surface current (Jx, Jy) on a plane of constant z, with the Bloch phase of each member."""

    z: float
    amplitude: ArrayLike

    def drive(self, domain: Domain) -> Drive:
        amplitude = np.asarray(self.amplitude)
        if amplitude.shape not in ((2,), (domain.members, 2)):
            raise SetupError("A sheet's amplitude is (Jx, Jy), or one such pair for each member.")
        amplitude = np.broadcast_to(amplitude, (domain.members, 2))
        bloch = np.zeros((1, 3)) if domain.bloch is None else domain.bloch
        parts, factors = [], []
        for c in (0, 1):
            index = enclosed(domain, Box(z=self.z), c)
            if domain.grid.dimensions == 2 or not np.all(index[2] > 0) or not index[2].size:
                raise SetupError(f"The sheet at z = {self.z:g} is not inside a 3-D grid.")
            density = 1 / domain.axes[2].widths(False)[index[2]]
            taps = off_the_walls(domain, c, Taps.of(c, np.ix_(*index), density, 0))
            x, y = (domain.axes[a].positions(at, c == a) for a, at in enumerate((taps.i, taps.j)))
            parts.append(taps)
            factors.append(amplitude[:, c, None] * np.exp(1j * (bloch[:, :1] * x + bloch[:, 1:2] * y)))
        return Drive(Taps.joined(parts), np.concatenate(factors, axis=1))


def off_the_walls(domain: Domain, component: int, taps: Taps) -> Taps:
    """Drop the samples that an electric wall holds at zero."""
    live = np.ones(len(taps), bool)
    for a, index in enumerate((taps.i, taps.j, taps.k)):
        live &= domain.axes[a].fold(index, is_staggered(component, a))[1] != 0
    return taps[live]
