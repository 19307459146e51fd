"""The light that reaches the far field."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Floats
from outcouple.solver.planar.contours import purcell_factor
from outcouple.solver.planar.emitter import Emitter, both_polarisations, emitters
from outcouple.solver.planar.real_axis import interface_fluxes
from outcouple.solver.planar.side import normal_wave_number
from outcouple.solver.planar.stack import FlatStack, Orientation, shares_of

_GRAZING = np.radians(89.999)  # at 90° the intensity is 0 / 0
_TOLERANCE = 1e-8


@dataclass(frozen=True)
class PlanarPowers:
    """For each wavelength. What enters an absorbing half-space is in neither `top` nor `bottom`."""

    purcell: Floats
    top: Floats
    cone: Floats
    bottom: Floats


def dipole_powers(
    stack: FlatStack,
    depth: float,
    wavelengths: ArrayLike,
    orientation: Orientation = "in-plane",
    cone_deg: float = 30.0,
) -> PlanarPowers:
    """The dipole's work, and what it radiates into the half-spaces and into a cone about the top normal."""
    parts = [
        (
            purcell_factor(emitter),
            _upwards(emitter, 90),
            _upwards(emitter, cone_deg),
            _upwards(_flipped(emitter), 90),
        )
        for emitter in emitters(stack, depth, wavelengths, shares_of(orientation))
    ]
    return PlanarPowers(*np.concatenate(parts, axis=1))


def cone_power(
    stack: FlatStack,
    depth: float,
    wavelengths: ArrayLike,
    orientation: Orientation = "in-plane",
    cone_deg: float = 30.0,
) -> Floats:
    """For each wavelength, the power radiated into the top medium within `cone_deg` of the normal."""
    batches = emitters(stack, depth, wavelengths, shares_of(orientation))
    return np.concatenate([_upwards(emitter, cone_deg) for emitter in batches])


def radiant_intensity(
    stack: FlatStack,
    depth: float,
    wavelengths: ArrayLike,
    theta_deg: ArrayLike,
    orientation: Orientation = "in-plane",
    phi_deg: ArrayLike | None = None,
) -> Floats:
    """Power for each steradian in the top medium: [wavelength, θ] as a mean over φ, or [wavelength, θ, φ]."""
    x, y, z = shares_of(orientation)
    theta = np.minimum(abs(np.radians(np.atleast_1d(theta_deg))), _GRAZING)
    (s, p), (_, vertical) = (
        np.concatenate(
            [_pattern(emitter, theta) for emitter in emitters(stack, depth, wavelengths, shares)], axis=1
        )
        for shares in (shares_of("in-plane"), shares_of("z"))
    )
    if phi_deg is None:
        return np.asarray((x + y) * (s + p) + z * vertical)
    phi = np.radians(np.atleast_1d(phi_deg))
    along = x * np.cos(phi) ** 2 + y * np.sin(phi) ** 2
    return np.asarray(2 * (x + y - along) * s[..., None] + 2 * along * p[..., None] + z * vertical[..., None])


def _flipped(emitter: Emitter) -> Emitter:
    return Emitter(emitter.below, emitter.above, emitter.shares, emitter.bounces)


def _upwards(emitter: Emitter, cone_deg: float) -> Floats:
    top = emitter.above
    limit = top.is_open * top.light_line * np.sin(np.radians(np.clip(cone_deg, 0, 90)))
    fluxes = interface_fluxes(emitter, limit, np.full(len(limit), _TOLERANCE), [-1], [])
    return both_polarisations(fluxes.upwards[:, -1])


def _pattern(emitter: Emitter, theta: Floats) -> Floats:
    """[(s, p), wavelength, θ], as a mean over φ. It uses d(u²) = n kz dΩ / π."""
    top, wave = emitter.above, np.arange(len(emitter.eps))[:, None]
    index = (top.is_open * top.light_line)[wave]
    u = index * np.sin(theta)
    flux = emitter.spectrum(u, wave, with_fluxes=True).upwards[-1]
    kz = normal_wave_number(top.eps[-1][wave], u * u).real
    return np.array(np.split(flux * index * kz / np.pi, 2))
