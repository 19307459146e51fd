"""The dipole's work against the in-plane wave number, sampled for a figure."""

from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Complexes, Floats
from outcouple.solver.planar.emitter import Emitter, emitters
from outcouple.solver.planar.paths import evanescent_tail
from outcouple.solver.planar.stack import FlatStack, Orientation, shares_of

_BROADENINGS = (0.0, 0.002, 0.006, 0.02)
_MOST_POINTS = 1500
_PASSES = 4  # each quarters the intervals that need it
# Shares of the whole area: an interval is split above the first, and counts as unresolved above the second.
_SMOOTH, _UNRESOLVED = 1e-5, 2e-4
_NEGLIGIBLE_TAIL = 1e-3


@dataclass(frozen=True)
class PowerDensity:
    """dP/du in each polarisation, so that the area under `s` + `p` is about the Purcell factor.

    It is evaluated `broadening` below the real axis, which gives a sharp line about that half-width.
    In an absorbing host the near field is left out, and the area can be off by about twice its k.
    """

    u: Floats
    s: Floats
    p: Floats
    broadening: float


def power_density(
    stack: FlatStack, depth: float, wavelength: float, orientation: Orientation = "in-plane"
) -> PowerDensity:
    """At one wavelength, with the least broadening that lets all the lines be drawn."""
    emitter = next(emitters(stack, depth, float(wavelength), shares_of(orientation)))
    edge = 1.15 * emitter.highest_index[0]
    start = np.linspace(0, edge, 240)
    if emitter.has_plasmons.any() or emitter.media.imag.any():
        end = evanescent_tail(np.array([edge]), emitter.clearance[:1])[-1, 0]
        start = np.union1d(start, np.geomspace(edge, end, 120) if end > edge else [])
    for broadening in _BROADENINGS:
        u, values, is_resolved = _sampled(emitter, start, broadening)
        if is_resolved:
            break
    # Broadening turns the line of a backward plasmon over. In an absorbing host either sign is real.
    s, p = values.real if emitter.eps[0].imag else abs(values.real)
    areas = abs(s + p) * np.gradient(u)
    is_kept = (u <= edge) | (np.cumsum(areas[::-1])[::-1] > _NEGLIGIBLE_TAIL * areas.sum())
    count = int(np.searchsorted(u, max(edge, 1.1 * u[is_kept][-1]))) + 1
    return PowerDensity(u[:count], s[:count], p[:count], broadening)


def _sampled(emitter: Emitter, u: Floats, broadening: float) -> tuple[Floats, Complexes, bool]:
    """The imaginary part shows a line that lies between two samples."""
    values = _density(emitter, u, broadening)
    for _ in range(_PASSES):
        roughness = _roughness(u, values)
        worst = np.argsort(-roughness)[: (_MOST_POINTS - len(u)) // 3]
        worst = worst[roughness[worst] > _SMOOTH]
        if not len(worst):
            break
        added = (u[worst] + np.outer([0.25, 0.5, 0.75], np.diff(u)[worst])).ravel()
        u, values = np.append(u, added), np.append(values, _density(emitter, added, broadening), axis=1)
        order = np.argsort(u)
        u, values = u[order], values[:, order]
    roughness = _roughness(u, values)
    return u, values, bool(roughness.max() < _UNRESOLVED and roughness.sum() < 0.05)


def _roughness(u: Floats, values: Complexes) -> Floats:
    """For each interval, the area between the curve and its chord, as a share of the whole."""
    steps = np.diff(u)
    curvature = np.pad(abs(np.diff(np.diff(values) / steps)).sum(axis=0) / (steps[1:] + steps[:-1]), 1)
    area = max(float(np.trapezoid(abs(values.real).sum(axis=0), u)), 1e-3)
    return np.asarray(np.maximum(curvature[1:], curvature[:-1]) * steps**3 / (6 * area))


def _density(emitter: Emitter, u: Floats, broadening: float) -> Complexes:
    """[(s, p), u]. A second evaluation, twice as far below the axis, cancels the wings of the broadening.

    They would turn the reactive near field into a background. Lines stay positive and keep their areas.
    """
    steps, weights = ([1, 2], [2, -1]) if broadening else ([0], [1])
    shifted = u - 1j * np.outer(steps, np.minimum(broadening, u / 4))
    spectrum = emitter.spectrum(np.array([shifted, shifted]), np.arange(2)[:, None, None])
    # The direct field fades out past the host's light line, where all that it holds is its near field.
    fade = np.clip((1.6 - u / emitter.index[0]) / 0.5, 0, 1)
    work = spectrum.reflected + spectrum.direct * fade**2 * (3 - 2 * fade)
    return np.asarray(np.array(weights) @ (2 * shifted * work))
