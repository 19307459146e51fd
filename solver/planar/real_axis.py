"""The fluxes through the interfaces. They are not analytic in u, and so are taken on the real axis."""

from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Array, Complexes, Floats, Ints
from outcouple.solver.planar.emitter import Emitter
from outcouple.solver.planar.paths import Legs, evanescent_tail, polylines
from outcouple.solver.planar.quadrature import integrate

_FINEST_LINE = 1e-10  # Im u over u; at this width the rounding of u is a millionth of it
_MOST_PIECES = 200


@dataclass(frozen=True)
class Fluxes:
    """For each wave. The gaps, which hold lines too sharp to resolve, are left out of the integrals."""

    work: Floats  # with that of the direct field up to `Emitter.near_field`
    upwards: Floats  # [wave, interface]
    downwards: Floats
    gap_waves: Ints
    gaps: Floats  # [(start, end), gap]


def interface_fluxes(
    emitter: Emitter, limit: Floats, tolerance: Floats, above: list[int], below: list[int]
) -> Fluxes:
    """From u = 0 to each wave's limit, through the listed interfaces of each side; the others read 0."""

    def integrand(u: Array, wave: Ints) -> tuple[Complexes, list[Floats]]:
        spectrum = emitter.spectrum(u, wave, with_fluxes=True)
        # With the direct field, the work has no branch point at the light line of a host of finite thickness.
        work = spectrum.reflected + spectrum.direct * (u < emitter.near_field[wave])
        return work, [spectrum.upwards[i] for i in above] + [spectrum.downwards[i] for i in below]

    light_lines = np.array([side.light_line for side in emitter.sides])
    tail = evanescent_tail(2 * emitter.highest_index, emitter.clearance)
    corners = np.sort(
        [np.zeros(len(limit)), *light_lines, 1.1 * emitter.highest_index, emitter.near_field, *tail], axis=0
    )
    legs = polylines(np.minimum(corners, limit), emitter.is_excited, light_lines)
    functions = 1 + len(above) + len(below)
    integrals = integrate(integrand, legs, tolerance, functions, _FINEST_LINE, _pieces(emitter, legs))
    upwards, downwards = (np.zeros(side.phase_depths.T.shape) for side in emitter.sides)
    work, upwards[:, above], downwards[:, below] = np.split(integrals.totals, [1, 1 + len(above)], axis=1)
    return Fluxes(work[:, 0], upwards, downwards, integrals.gap_owners, integrals.gaps)


def _pieces(emitter: Emitter, legs: Legs) -> Ints:
    """About one for each interference fringe."""
    phase = np.zeros(len(legs.owner))
    for side in emitter.sides:
        start, end = (np.sqrt(side.eps[:-1, legs.owner] - u**2).real for u in (legs.start, legs.end))
        phase += np.sum(side.phase_depths[:, legs.owner] * (start - end), axis=0)
    return np.asarray(1 + np.clip(1.3 * phase / np.pi + 0.5, 0, _MOST_PIECES).astype(int))
