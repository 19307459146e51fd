"""Light that bounces across incoherent layers, as a chain of chances at each u and in each polarisation.

The layers between two incoherent ones, or between one and a half-space, are a coherent *block*. A *flight* is
one pass across an incoherent layer, up to and with the meeting of the block at its end. It leads to other
flights, or to an *end*: the layer or the half-space that takes the light, or `TRAPPED`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from outcouple.solver.arrays import Bools, Complexes, Floats, Ints
from outcouple.solver.planar.side import normal_wave_number

TRAPPED = -1
_LEAK = 1e-40  # the chance of `TRAPPED` in each flight: it wins only where nothing else takes the light

Flight: TypeAlias = tuple[int, int]  # the layer, and +1 for upwards or −1 for downwards
Chances: TypeAlias = dict[Flight | int, Floats]


@dataclass(frozen=True)
class _Medium:
    """A layer at each u. Amplitudes and admittances are those of `side.py`."""

    admittance: Complexes
    phase: Complexes  # of one pass
    fading: Floats  # 1 − |phase|², to full precision


@dataclass(frozen=True)
class Bounces:
    """The whole stack, for light that leaves one block."""

    eps: Complexes  # [layer, wave]
    phase_depths: Floats  # [layer, wave]: k0 times the thickness, and 0 for a half-space
    is_p: Bools
    conductors: frozenset[int]
    incoherent: tuple[int, ...]  # in ascending order
    above: int  # the block's neighbours
    below: int

    @cached_property
    def top(self) -> int:
        return len(self.eps) - 1

    @cached_property
    def indices(self) -> Floats:
        """[layer, wave]: the u beyond which no light crosses it."""
        is_clear = [[layer not in self.conductors] for layer in range(len(self.eps))]
        return np.asarray(np.sqrt(self.eps).real * is_clear)

    @cached_property
    def is_open(self) -> Bools:
        """[layer, wave]: whether it is a half-space in which light reaches the far field."""
        is_open: Bools = (self.eps.imag == 0) & (self.indices > 0)
        is_open[1:-1] = False
        return is_open

    @cached_property
    def reach(self) -> Floats:
        """For each wave, the u beyond which no light crosses either of the block's neighbours."""
        crossed = [self.indices[layer] for layer in (self.above, self.below) if layer in self.incoherent]
        return np.asarray(np.max([np.zeros(len(self.is_p)), *crossed], axis=0))

    @cached_property
    def far_films(self) -> list[int]:
        """The coherent layers of the other blocks."""
        beyond = {*range(1, self.below), *range(self.above + 1, self.top)}
        return sorted(beyond - {*self.incoherent, *self.conductors})

    @cached_property
    def ends(self) -> list[int]:
        return [*sorted({0, self.top, *self.incoherent, *self._lossy}), TRAPPED]

    @cached_property
    def _lossy(self) -> frozenset[int]:
        return frozenset(np.flatnonzero(self.eps.imag.any(axis=1)).tolist())

    def spend(self, u: Floats, wave: Ints, upwards: Floats, downwards: Floats) -> Floats:
        """[end, ...]: where the powers that leave the block, up and down at each real u, are in the end."""
        start: Chances = {self._entry(self.above, 1): upwards, self._entry(self.below, -1): downwards}
        flights = self._flights(u, wave)
        # The flights are taken out one by one (Grassmann, Taksar and Heyman). That needs no subtraction, so
        # the faintest losses share the light of a wafer rightly.
        while flights:
            flight, chances = flights.popitem()
            chances.pop(flight, None)
            chances[TRAPPED] = chances.get(TRAPPED, np.zeros(u.shape)) + _LEAK
            total = sum(chances.values())
            for other in (start, *flights.values()):
                if flight in other:
                    weight = other.pop(flight) / total
                    for target, chance in chances.items():
                        other[target] = other.get(target, 0.0) + weight * chance
        if TRAPPED in start:
            start[TRAPPED] *= start[TRAPPED] > np.sqrt(_LEAK)
        return np.array([start.get(end, np.zeros(upwards.shape)) for end in self.ends])

    def _entry(self, layer: int, direction: int) -> Flight | int:
        return (layer, direction) if layer in self.incoherent else layer

    def _flights(self, u: Floats, wave: Ints) -> dict[Flight, Chances]:
        u_squared, media = u * u, []
        for eps, depth in zip(self.eps[:, wave], self.phase_depths[:, wave], strict=True):
            kz = normal_wave_number(eps, u_squared)
            admittance = kz * np.where(self.is_p[wave], 1 / eps, 1)
            media.append(_Medium(admittance, np.exp(kz * (1j * depth)), -np.expm1(-2 * depth * kz.imag)))
        return {
            (layer, direction): self._flight(layer, direction, media, u <= self.indices[layer][wave], wave)
            for layer in self.incoherent
            for direction in (1, -1)
        }

    def _flight(
        self, layer: int, direction: int, media: list[_Medium], crosses: Bools, wave: Ints
    ) -> Chances:
        own = media[layer]
        reflection, taken = self._meeting(layer, direction, media, wave)
        crosses = crosses & (own.admittance.real > 0)
        incident = np.where(crosses, own.admittance.real, np.inf)
        # In an absorbing layer the incident and the reflected wave beat, and carry this much more together.
        surplus = 2 * own.admittance.imag * reflection.imag / incident
        passing = abs(own.phase) ** 2 * crosses
        lost = np.where(crosses, own.fading - passing * surplus, 1.0)
        # A layer that is thin beside its waves' length along z would otherwise give light.
        passing /= 1 - np.minimum(lost, 0)
        chances: Chances = {target: power * (passing / incident) for target, power in taken.items()}
        return chances | {layer: np.maximum(lost, 0), (layer, -direction): passing * abs(reflection) ** 2}

    def _meeting(
        self, layer: int, direction: int, media: list[_Medium], wave: Ints
    ) -> tuple[Complexes, Chances]:
        """The reflection of a unit amplitude by the next block, and the powers that it absorbs and passes."""
        stops = {0, self.top, *self.incoherent, *self.conductors}
        beyond = layer + direction
        while beyond not in stops:
            beyond += direction
        reflection = np.zeros(media[layer].phase.shape, complex)  # just inside the outer layer
        steps: list[tuple[Flight | int | None, Floats, Floats]] = []
        for outer in range(beyond, layer, -direction):
            near, far = media[outer - direction].admittance, media[outer]
            if outer in self.conductors:
                reflection = reflection + np.where(self.is_p[wave], 1, -1)
                continue
            target, power = None, far.admittance.real
            if outer == beyond:
                target = self._entry(outer, direction)
            else:
                returning = reflection * far.phase
                reflection = returning * far.phase
                if outer in self._lossy:
                    beat = 4 * far.admittance.imag * far.phase.imag * returning.real
                    target, power = (
                        outer,
                        np.maximum(power * far.fading * (1 + abs(returning) ** 2) + beat, 0),
                    )
            matched, dual = near * (1 + reflection), far.admittance * (1 - reflection)
            passage = 1 / (matched + dual)
            reflection = (matched - dual) * passage
            inner = 1 if outer - direction == layer else media[outer - direction].phase
            steps.append((target, power, 4 * abs(near * passage * inner) ** 2))
        taken: Chances = {}
        intensity = np.ones(reflection.shape)
        for target, power, gain in reversed(steps):
            intensity = intensity * gain
            if target is not None:
                taken[target] = intensity * power
        return reflection, taken
