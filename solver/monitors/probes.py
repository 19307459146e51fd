"""Fields at points, in frequency and in time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Complexes, Floats
from outcouple.solver.errors import SetupError, require_count
from outcouple.solver.monitors.recording import Monitor, Recording, checked_wavelengths, with_floor
from outcouple.solver.sources.currents import Dipole, Source
from outcouple.solver.sources.dipoles import Dipoles
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import COMPONENTS
from outcouple.solver.yee.taps import Taps, interpolation, points_of
from outcouple.solver.yee.walls import field_along

_BUNDLE = 32  # dipoles in one slot, at most: a GPU gives each slot one warp


def chosen_components(domain: Domain, names: Sequence[str] | None) -> list[int]:
    """By default, the E components that the problem has."""
    if names is None:
        names = [COMPONENTS[c] for c in domain.components if c < 3]
    if not len(names):
        raise SetupError("`components` is empty: name some, or leave it out.")
    return [domain.component(name) for name in ([names] if isinstance(names, str) else names)]


def point_taps(domain: Domain, points: Floats, components: list[int], order: int) -> Taps:
    """Slots in the order [point, component]."""
    slots = np.arange(len(points)) * len(components)
    return Taps.joined([interpolation(domain, c, points, order, slots + n) for n, c in enumerate(components)])


def sample_times(count: int, stride: int, dt: float, components: list[int]) -> Floats:
    """[sample, component]: H is half a step behind E."""
    steps = stride * np.arange(1, count + 1)[:, None] - 0.5 * (np.array(components) >= 3)
    return np.asarray(steps * dt)


@dataclass(frozen=True, eq=False)
class DipolePower(Monitor):
    """The work that a dipole does on the field."""

    dipole: Dipole | Dipoles
    wavelengths: ArrayLike
    holds_the_run: bool = True

    def recording(self, domain: Domain, sources: Sequence[Source]) -> Recording:
        dipole, wavelengths = self.dipole, checked_wavelengths(domain, self.wavelengths)
        if not any(s is dipole or (isinstance(s, Dipole) and repr(s) == repr(dipole)) for s in sources):
            name = dipole if isinstance(dipole, Dipole) else "The Dipoles"
            raise SetupError(f"{name} does no work: it is not among the sources.")
        if isinstance(dipole, Dipole):
            return _Work(domain, dipole.moments(domain), 1, wavelengths, np.zeros(1), self.holds_the_run)
        taps, delays = dipole.taps(domain), dipole.delay_of_each()
        bundles = np.column_stack([delays, np.arange(delays.size) // _BUNDLE])
        bundles, number = np.unique(bundles, axis=0, return_inverse=True)
        taps = replace(taps, slot=number.ravel()[taps.slot].astype(np.int32))
        return _Work(domain, taps, len(bundles), wavelengths, bundles[:, 0], self.holds_the_run)


@dataclass(eq=False)
class _Work(Recording):
    delays: Floats  # of each slot
    holds_the_run: bool = True
    beside_a_source = True

    def _power(self, total: Array) -> Array:
        assert self.wavelengths is not None
        phases = np.exp(-2j * np.pi * self.delays / self.wavelengths[:, None])
        return np.asarray(-0.5 * np.sum(total * phases, axis=-1).real)

    def finish(self, total: Array, xp: Any) -> Array:
        return self.for_user(self._power(total))

    def watch(self, total: Array) -> tuple[Array, Array]:
        return self._power(total), with_floor(self._power(total))


@dataclass(frozen=True, eq=False)
class Probe(Monitor):
    """Complex field components at points."""

    positions: ArrayLike
    wavelengths: ArrayLike
    components: Sequence[str] | None = None
    order: int = 4

    def recording(self, domain: Domain, sources: Sequence[Source]) -> Recording:
        points, components = points_of(domain, self.positions), chosen_components(domain, self.components)
        taps = point_taps(domain, points, components, self.order)
        wavelengths = checked_wavelengths(domain, self.wavelengths)
        return _Points(domain, taps, len(points) * len(components), wavelengths, len(components))


@dataclass(eq=False)
class _Points(Recording):
    components: int

    def finish(self, total: Array, xp: Any) -> Array:
        return self.for_user(total.reshape(*total.shape[:2], -1, self.components))


@dataclass(frozen=True, eq=False)
class TimeSeries:
    times: Floats  # [sample, component]
    values: Array  # [sample, position, component]

    def harmonic(self, wavelength: float, periods: float = 4) -> Complexes:
        """The phasor A [position, component] of Re(A exp(-iωt)) that best fits the last periods."""
        late = self.times[:, 0] > self.times[-1, 0] - periods * wavelength
        if late.all() or late.sum() < 3 or np.iscomplexobj(self.values):
            raise SetupError(f"A harmonic fit needs real fields, and more than {periods:g} periods of them.")
        phasors = []
        for times, values in zip(self.times[late].T, np.moveaxis(self.values[late], -1, 0), strict=True):
            angle = 2 * np.pi * times / wavelength
            fit = np.linalg.lstsq(np.column_stack([np.cos(angle), np.sin(angle)]), values, rcond=None)[0]
            phasors.append(fit[0] + 1j * fit[1])
        return np.stack(phasors, axis=-1)


@dataclass(frozen=True, eq=False)
class TimeProbe(Monitor):
    """Field components at points, against time."""

    positions: ArrayLike
    components: Sequence[str] | None = None
    order: int = 4
    every: int | None = None
    host: ArrayLike | None = None

    def recording(self, domain: Domain, sources: Sequence[Source]) -> Recording:
        require_count("every", 1 if self.every is None else self.every)
        points, components = points_of(domain, self.positions), chosen_components(domain, self.components)
        if self.host is None:
            taps = point_taps(domain, points, components, self.order)
        elif max(components) >= 3 or np.shape(self.host) not in ((), (len(points),)):
            raise SetupError("`host` is for E components, and is one permittivity or one for each position.")
        else:
            each = np.repeat(np.arange(len(points)), len(components))
            directions, hosts = np.eye(3)[components * len(points)], np.full(len(points), self.host, float)
            taps = field_along(domain, points[each], directions, self.order, hosts[each])
        return _Series(domain, taps, len(points) * len(components), None, components, self.every)


@dataclass(eq=False)
class _Series(Recording):
    components: list[int]
    every: int | None
    _stride: int = 1

    def stride(self, resolving: int) -> int:
        # A divisor keeps the pattern of launches the same in every round, so that it can be replayed.
        self._stride = max(
            n for n in range(1, min(self.every or resolving, resolving) + 1) if resolving % n == 0
        )
        return self._stride

    def finish(self, total: Array, xp: Any) -> TimeSeries:
        members, samples, _ = total.shape
        series = TimeSeries(
            sample_times(samples, self._stride, self.domain.dt, self.components),
            total.reshape(members, samples, self.slot_count // len(self.components), len(self.components)),
        )
        return replace(series, values=self.for_user(series.values))

    def watch(self, total: Array) -> tuple[Array, Array]:
        energy = np.sum(np.abs(total) ** 2, axis=1)
        return energy, energy.max(axis=1, keepdims=True)
