"""The light that reaches the far field."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.planar.contours import purcell_factor
from outcouple.solver.planar.emitter import Emitter, both_polarisations, emitters
from outcouple.solver.planar.real_axis import interface_fluxes, spent
from outcouple.solver.planar.side import normal_wave_number
from outcouple.solver.planar.stack import FlatStack, Orientation, Shares, shares_of

HalfSpace: TypeAlias = Literal["top", "bottom"]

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
            _radiated(emitter, "top", 90),
            _radiated(emitter, "top", cone_deg),
            _radiated(emitter, "bottom", 90),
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
    return np.concatenate([_radiated(emitter, "top", cone_deg) for emitter in batches])


def radiant_intensity(
    stack: FlatStack,
    depth: float,
    wavelengths: ArrayLike,
    theta_deg: ArrayLike,
    orientation: Orientation = "in-plane",
    phi_deg: ArrayLike | None = None,
    side: HalfSpace = "top",
) -> Floats:
    """Power for each steradian in a half-space: [wavelength, θ] as a mean over φ, or [wavelength, θ, φ]."""
    s, p = polarised_intensity(stack, depth, wavelengths, theta_deg, orientation, phi_deg, side)
    return np.asarray(s + p)


def polarised_intensity(
    stack: FlatStack,
    depth: float,
    wavelengths: ArrayLike,
    theta_deg: ArrayLike,
    orientation: Orientation = "in-plane",
    phi_deg: ArrayLike | None = None,
    side: HalfSpace = "top",
) -> Floats:
    """`radiant_intensity`, with a first axis for s and p."""
    x, y, z = shares_of(orientation)
    theta = np.minimum(abs(np.radians(np.atleast_1d(theta_deg))), _GRAZING)

    def mean(shares: Shares) -> Floats:
        batches = emitters(stack, depth, wavelengths, shares)
        return np.concatenate([_pattern(emitter, side, theta) for emitter in batches], axis=1)

    whole = mean((x, y, z))
    if phi_deg is None:
        return whole
    # The dipoles along the layers send p along their axis, and s across it.
    lateral = mean((x, y, 0.0)) if z and x != y else whole
    swing = np.cos(2 * np.radians(np.atleast_1d(phi_deg))) * ((x - y) / (x + y) if x != y else 0)
    return np.asarray(whole[..., None] + np.multiply.outer([-lateral[0], lateral[1]], swing))


def _half_space(emitter: Emitter, side: HalfSpace) -> tuple[int, Floats]:
    """Its place in the stack, and its index for each wave: 0 where it has no far field."""
    if side not in ("top", "bottom"):
        raise SetupError(f"The side {side!r} is neither 'top' nor 'bottom'.")
    bounces = emitter.bounces
    layer = bounces.top if side == "top" else 0
    return layer, bounces.indices[layer] * bounces.is_open[layer]


def _radiated(emitter: Emitter, side: HalfSpace, cone_deg: float) -> Floats:
    layer, index = _half_space(emitter, side)
    limit = index * np.sin(np.radians(np.clip(cone_deg, 0, 90)))
    fluxes = interface_fluxes(emitter, limit, np.full(len(limit), _TOLERANCE), [], [], [layer])
    return both_polarisations(fluxes.ends[:, layer])


def _pattern(emitter: Emitter, side: HalfSpace, theta: Floats) -> Floats:
    """[(s, p), wavelength, θ], as a mean over φ. It uses d(u²) = n kz dΩ / π."""
    (layer, index), wave = _half_space(emitter, side), np.arange(len(emitter.eps))[:, None]
    u = index[wave] * np.sin(theta)
    (flux,) = spent(emitter.bounces, u, wave, emitter.spectrum(u, wave, with_fluxes=True), [layer])
    kz = normal_wave_number(emitter.bounces.eps[layer][wave], u * u).real
    return np.array(np.split(flux * index[wave] * kz / np.pi, 2))
