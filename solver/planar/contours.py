"""The powers that are analytic in u, and so are taken below the real axis, away from the modes' poles."""

import numpy as np

from outcouple.solver.arrays import Array, Bools, Complexes, Floats, Ints
from outcouple.solver.planar.emitter import Emitter, both_polarisations
from outcouple.solver.planar.paths import Legs, evanescent_tail, polylines
from outcouple.solver.planar.quadrature import integrate

_DIVE = 0.5  # the slope at which a contour leaves the real axis
_LEAST_LOSS_ANGLE = 1e-7
_TOLERANCE = 1e-8


def purcell_factor(emitter: Emitter, tolerance: float = _TOLERANCE) -> Floats:
    """For each wavelength. The reflected field's part is integrated; the direct one gives 1."""
    is_undamped = _loss_angle(emitter) < _LEAST_LOSS_ANGLE
    if not is_undamped.any():
        return 1 + both_polarisations(_reflected_work(emitter, tolerance))
    # Only loss tells on which side of the path a plasmon's pole lies: no loss is taken as a limit.
    once, twice = (
        _reflected_work(emitter.with_metal_loss(n * _LEAST_LOSS_ANGLE * is_undamped), tolerance)
        for n in (1, 2)
    )
    return 1 + both_polarisations(2 * once - twice)


def bound_power(emitter: Emitter, light_line: Floats, is_lossless: Bools) -> Floats:
    """For each wave without loss or plasmons: all its work beyond the half-spaces' last light line."""
    span = 2 * emitter.highest_index - light_line
    corners = light_line + np.outer([0, (1 - 1j * _DIVE) / 2, 1], span)
    legs = polylines(corners, is_lossless & (emitter.highest_index > light_line), corners[:1])
    return _work(emitter, legs, np.arange(len(span)), is_lossless, pieces=2)


def line_power(emitter: Emitter, waves: Ints, gaps: Floats) -> Floats:
    """For each wave: the work in those gaps of the real axis which hold a line too sharp to resolve."""
    with_direct = gaps.mean(axis=0) < emitter.near_field[waves]

    def detours(side: int, is_wanted: Bools) -> Floats:
        corners = np.array([gaps[0], gaps.mean(axis=0) + side * 0.5j * (gaps[1] - gaps[0]), gaps[1]])
        return _work(emitter, polylines(corners, is_wanted, gaps), waves, with_direct)

    below = detours(-1, np.ones(len(waves), bool))
    # A backward wave has its pole just below the axis, and gives negative power unless it is passed above.
    power = np.where(below < 0, detours(1, below < 0), below)
    return np.bincount(waves, power, len(emitter.eps)).astype(float)


def _loss_angle(emitter: Emitter) -> Floats:
    """The least atan(Im ε / −Re ε) of the metals, for waves that have plasmons."""
    angles = np.arctan2(emitter.media.imag, -emitter.media.real).min(axis=0)
    return np.where(emitter.has_plasmons, angles, np.pi / 2)


def _reflected_work(emitter: Emitter, tolerance: float) -> Floats:
    """Backward plasmons have poles below the axis, but none with |arg u²| under the metals' loss angle.

    That follows from the imaginary part of ∫ (|H′|² + u² |H|²) / ε = ∫ |H|², which holds for every p mode.
    """
    ray = 1 - 1j * np.minimum(np.tan(0.4 * _loss_angle(emitter)), _DIVE)
    # Without plasmons the path returns to the axis, where the large near field has next to no real part.
    tail = evanescent_tail(2 * emitter.highest_index, emitter.clearance) * np.where(
        emitter.has_plasmons, ray, 1
    )
    corners = np.concatenate([np.outer([0, 0.1, 0.4, 1.1], ray * emitter.highest_index), tail])
    legs = polylines(corners, emitter.is_excited & (emitter.clearance < np.inf))
    return _work(emitter, legs, np.arange(len(ray)), np.zeros(len(ray), bool), tolerance=tolerance)


def _work(
    emitter: Emitter,
    legs: Legs,
    waves: Ints,
    with_direct: Bools,
    pieces: int = 1,
    tolerance: float = _TOLERANCE,
) -> Floats:
    def integrand(u: Array, owner: Ints) -> tuple[Complexes, list[Floats]]:
        spectrum = emitter.spectrum(u, waves[owner])
        return spectrum.reflected + spectrum.direct * with_direct[owner], []

    return integrate(integrand, legs, np.full(len(waves), tolerance), 1, 1e-15, pieces).totals[:, 0]
