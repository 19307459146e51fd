"""The fluxes through the interfaces. They are not analytic in u, and so are taken on the real axis."""

from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Array, Complexes, Floats, Ints
from outcouple.solver.planar.bounces import Bounces
from outcouple.solver.planar.emitter import Emitter, Spectrum
from outcouple.solver.planar.paths import Legs, evanescent_tail, polylines
from outcouple.solver.planar.quadrature import integrate

_FINEST_LINE = 1e-10  # Im u over u; at this width the rounding of u is a millionth of it
_MOST_PIECES = 200
_FEW_FRINGES = 30


@dataclass(frozen=True)
class Fluxes:
    """For each wave. The gaps, which hold lines too sharp to resolve, are left out of the integrals."""

    work: Floats  # with that of the direct field up to `Emitter.near_field`
    upwards: Floats  # [wave, interface]
    downwards: Floats
    ends: Floats  # [wave, each layer and then `TRAPPED`]: where the light that leaves the block is in the end
    gap_waves: Ints
    gaps: Floats  # [(start, end), gap]


def interface_fluxes(
    emitter: Emitter, limit: Floats, tolerance: Floats, above: list[int], below: list[int], ends: list[int]
) -> Fluxes:
    """From u = 0 to each wave's limit, through the listed interfaces of each side and to the listed ends.

    The others read 0.
    """
    bounces = emitter.bounces

    def integrand(u: Array, wave: Ints) -> tuple[Complexes, list[Floats]]:
        spectrum = emitter.spectrum(u, wave, with_fluxes=True)
        # With the direct field, the work has no branch point at the light line of a host of finite thickness.
        work = spectrum.reflected + spectrum.direct * (u < emitter.near_field[wave])
        fluxes = [spectrum.upwards[i] for i in above] + [spectrum.downwards[i] for i in below]
        return work, fluxes + spent(bounces, u, wave, spectrum, ends)

    light_lines = np.array([side.light_line for side in emitter.sides])
    if bounces.incoherent:
        outer = bounces.indices[[0, *bounces.incoherent, bounces.top]]
        light_lines = np.concatenate([light_lines, np.minimum(outer, bounces.reach)])
    tail = evanescent_tail(2 * emitter.highest_index, emitter.clearance)
    corners = np.sort(
        [np.zeros(len(limit)), *light_lines, 1.1 * emitter.highest_index, emitter.near_field, *tail], axis=0
    )
    legs = polylines(np.minimum(corners, limit), emitter.is_excited, light_lines)
    *starts, functions = np.cumsum([1, len(above), len(below), len(ends)]).tolist()
    fringes = _fringes(emitter, legs)
    pieces = 1 + np.clip(1.3 * fringes + 0.5, 0, _MOST_PIECES).astype(int)
    # The tolerance holds for each panel, and a thick coherent layer has thousands of faint lines.
    crowding = np.maximum(np.bincount(legs.owner, fringes, len(limit)) / _FEW_FRINGES, 1)
    integrals = integrate(integrand, legs, tolerance / crowding, functions, _FINEST_LINE, pieces)
    upwards, downwards = (np.zeros(side.phase_depths.T.shape) for side in emitter.sides)
    taken = np.zeros((len(limit), len(bounces.eps) + 1))
    work, upwards[:, above], downwards[:, below], taken[:, ends] = np.split(integrals.totals, starts, axis=1)
    return Fluxes(work[:, 0], upwards, downwards, taken, integrals.gap_owners, integrals.gaps)


def spent(bounces: Bounces, u: Floats, wave: Ints, spectrum: Spectrum, ends: list[int]) -> list[Floats]:
    """For each of these ends, what reaches it of the light that leaves the block at u[row, point]."""
    upwards, downwards = spectrum.upwards[-1], spectrum.downwards[-1]
    at_once = {bounces.above: upwards, bounces.below: downwards}
    taken = [at_once[end].copy() if end in at_once else np.zeros(u.shape) for end in ends]
    rows = u.min(axis=1) < bounces.reach[wave[:, 0]]
    if rows.any():
        in_the_end = bounces.spend(u[rows], wave[rows], upwards[rows], downwards[rows])
        for end, power in zip(ends, taken, strict=True):
            power[rows] = in_the_end[bounces.ends.index(end)]
    return taken


def _fringes(emitter: Emitter, legs: Legs) -> Floats:
    """The interference fringes along each leg."""
    bounces = emitter.bounces
    films = [(side.eps[:-1], side.phase_depths) for side in emitter.sides]
    phase = np.zeros(len(legs.owner))
    for eps, phase_depths in (
        *films,
        (bounces.eps[bounces.far_films], bounces.phase_depths[bounces.far_films]),
    ):
        start, end = (np.sqrt(eps[:, legs.owner] - u**2).real for u in (legs.start, legs.end))
        phase += np.sum(phase_depths[:, legs.owner] * (start - end), axis=0)
    return phase / np.pi
