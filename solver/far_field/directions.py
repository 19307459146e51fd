"""Which waves to project on: a quadrature over the light cones, and the bound modes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.far_field.modes import Mode, bound_modes
from outcouple.solver.far_field.stack import Stack, Waves

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_GRADING = np.array([-30, -6, -1.2, 1.2, 6, 30])  # of panels round a line, in its half-widths
TOLERANCE, MOST_HALVINGS = 2e-4, 12


@dataclass(frozen=True, eq=False)
class Directions:
    """Waves by wavelength. The first of each is the normal, with no weight; K increases from there."""

    owner: Ints  # the number of each wave's wavelength
    wave_number: Floats
    weight: Floats  # of ∫ K dK
    waves: Waves
    modes: list[list[Mode]]  # of each wavelength

    @property
    def nbytes(self) -> int:
        return self.waves.voltage.nbytes + self.waves.current.nbytes

    def of(self, f: int) -> slice:
        return slice(*np.searchsorted(self.owner, [f, f + 1]))


def directions(stack: Stack, radius: float, reach: float, largest: float, aperture: float) -> Directions:
    """For currents within `radius` of their centre. `reach` and `largest` are as for `bound_modes`.

    No panel straddles the `aperture`, an n sin θ, so a sum may stop there.
    """
    cones = stack.light_line(0), stack.light_line(1)
    lines = np.sort([0 * stack.omega, np.minimum(aperture * stack.omega, np.maximum(*cones)), *cones], axis=0)
    # A panel is (wavelength, K at the two ends of its interval, its own two ends as shares of that).
    panels = []
    for f, ends in enumerate(lines.T):
        for low, high in pairwise(ends):
            if high - low > 1e-9 * high:
                cuts = np.linspace(0, 1, 4 + int(radius * (high - low) / 6))
                panels += [(f, low, high, a, b) for a, b in pairwise(cuts)]
    accepted = _refined(stack, np.array(panels).reshape(-1, 5))
    wave_number, weight = _points(accepted)
    owner = np.concatenate([np.arange(stack.omega.size), np.repeat(accepted[:, 0].astype(int), _NODES.size)])
    wave_number, weight = (
        np.concatenate([np.zeros(stack.omega.size), a.ravel()]) for a in (wave_number, weight)
    )
    order = np.lexsort((wave_number, owner))
    owner, wave_number = owner[order], wave_number[order]
    modes = [bound_modes(stack, f, largest, reach) for f in range(stack.omega.size)]
    return Directions(owner, wave_number, weight[order], stack.waves(owner, wave_number), modes)


def bound_directions(stack: Stack, f: int, modes: list[Mode], radius: float, largest: float) -> Directions:
    """A quadrature from the light cones out to `largest`, graded round the lines of lossy modes."""
    low = max(stack.light_line(0)[f], stack.light_line(1)[f])
    lines = np.array([mode.wave_number + mode.decay * _GRADING for mode in modes]).ravel()
    shares = np.arcsin(np.sqrt(np.clip((lines - low) / (largest - low), 0, 1))) * 2 / np.pi
    cuts = np.unique(np.r_[np.linspace(0, 1, 8 + int(radius * (largest - low) / 6)), shares])
    wave_number, weight = (
        own.ravel() for own in _points(np.array([(f, low, largest, *ends) for ends in pairwise(cuts)]))
    )
    owner = np.full(weight.size, f)
    return Directions(owner, wave_number, weight, stack.waves(owner, wave_number), [])


def _points(panels: Floats) -> tuple[Floats, Floats]:
    """K and its weight, as [panel, node]. The map is flat at light lines, where the integrand has a root."""
    _, low, high, start, stop = panels.T[:, :, None]
    angle = np.pi / 2 * (start + (stop - start) * (_NODES + 1) / 2)
    share, slope = np.where(low > 0, [np.sin(angle) ** 2, np.sin(2 * angle)], [np.sin(angle), np.cos(angle)])
    wave_number = low + (high - low) * share
    return wave_number, wave_number * (high - low) * slope * np.pi / 4 * (stop - start) * _WEIGHTS


def _refined(stack: Stack, panels: Floats) -> Floats:
    """Halve panels until they resolve the stack's own resonances, such as its leaky modes."""

    def emission(panels: Floats) -> Floats:
        """What currents spread over all heights would radiate into each panel."""
        wave_number, weight = _points(panels)
        waves = stack.waves(np.repeat(panels[:, 0].astype(int), _NODES.size), wave_number.ravel())
        fields = np.abs(waves.voltage[::-1] * waves.test_scale()[..., None]) ** 2
        return np.asarray(
            np.sum((fields @ stack.duals).sum(axis=(0, 1)).reshape(weight.shape) * weight, axis=1)
        )

    if not len(panels):
        return panels
    accepted, whole = [], emission(panels)
    total = np.bincount(panels[:, 0].astype(int), whole)
    for _ in range(MOST_HALVINGS):
        halves = np.stack([panels, panels], axis=1)
        halves[:, 0, 4] = halves[:, 1, 3] = panels[:, 3:].mean(axis=1)
        parts = emission(halves.reshape(-1, 5)).reshape(-1, 2)
        rough = np.abs(parts.sum(axis=1) - whole) > TOLERANCE * total[panels[:, 0].astype(int)]
        accepted.append(panels[~rough])
        panels, whole = halves[rough].reshape(-1, 5), parts[rough].ravel()
        if not len(panels):
            break
    return np.concatenate([*accepted, panels])
