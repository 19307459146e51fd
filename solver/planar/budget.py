"""Where all of the dipole's power goes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.planar.bounces import TRAPPED
from outcouple.solver.planar.contours import bound_power, line_power, purcell_factor
from outcouple.solver.planar.emitter import Emitter, both_polarisations, emitters
from outcouple.solver.planar.real_axis import Fluxes, interface_fluxes
from outcouple.solver.planar.side import Side
from outcouple.solver.planar.stack import FlatStack, Orientation, shares_of


@dataclass(frozen=True)
class PlanarBudget:
    """For each wavelength. `purcell` is found on its own, so that it checks the sum of the others.

    `guided` is in modes that nothing absorbs, or that are too sharp to resolve (Im u under about 1e-9), or is
    trapped for ever in an incoherent layer.
    `absorbed[wavelength, layer]` has a column for each material of the stack, half-spaces included. Like
    `purcell`, the column of an absorbing host is without the dipole's own near field.
    """

    purcell: Floats
    top: Floats
    bottom: Floats
    guided: Floats
    absorbed: Floats


def power_budget(
    stack: FlatStack,
    depth: float,
    wavelengths: ArrayLike,
    orientation: Orientation = "in-plane",
    tolerance: float = 1e-6,
) -> PlanarBudget:
    """The power that leaves a stack of infinite extent, stays in its modes, or is lost in each layer.

    A line that holds less than `tolerance` of the power may be missed. Smooth parts are far more exact.
    """
    if not 1e-10 <= tolerance <= 1e-2:
        raise SetupError(f"The tolerance {tolerance:g} must be from 1e-10 to 0.01.")
    batches = emitters(stack, depth, wavelengths, shares_of(orientation))
    parts = [_budget(emitter, tolerance) for emitter in batches]
    return PlanarBudget(*(np.concatenate(channel) for channel in zip(*parts, strict=True)))


def _budget(emitter: Emitter, tolerance: float) -> tuple[Floats, ...]:
    bounces, purcell = emitter.bounces, purcell_factor(emitter, tolerance)
    is_lossless = emitter.is_excited & ~emitter.has_plasmons & ~emitter.media.imag.any(axis=0)
    light_line = np.maximum(emitter.above.light_line, emitter.below.light_line)
    limit = np.where(is_lossless, light_line, np.inf)
    tolerances = tolerance * np.tile(np.clip(abs(purcell), 1e-4, 1), 2)
    ends = bounces.ends if bounces.incoherent else [0, bounces.top]
    above, below = map(_telling, emitter.sides)
    fluxes = interface_fluxes(emitter, limit, tolerances, above, below, ends)
    guided = bound_power(emitter, light_line, is_lossless) + line_power(
        emitter, fluxes.gap_waves, fluxes.gaps
    )
    top, bottom = (fluxes.ends[:, layer] * bounces.is_open[layer] for layer in (bounces.top, 0))
    leaving = (top, bottom, guided + fluxes.ends[:, TRAPPED])
    return purcell, *(both_polarisations(np.maximum(own, 0)) for own in leaving), _absorbed(emitter, fluxes)


def _telling(side: Side) -> list[int]:
    """The interfaces whose flux is needed: those of the block's absorbing layers."""
    is_telling = side.eps.imag.max(axis=1) > 0
    is_telling[-1] = False
    return [i for i in range(len(side.phase_depths)) if is_telling[i] or is_telling[i + 1]]


def _absorbed(emitter: Emitter, fluxes: Fluxes) -> Floats:
    """Each layer of the block keeps what enters it and does not leave. The dipole's work enters the host."""
    host, kept = emitter.above.layers[0], fluxes.ends[:, :TRAPPED].copy()
    # The direct field's work is replaced by the 1 of a host without loss: a half for each polarisation.
    kept[:, host] += fluxes.work - emitter.direct_work(emitter.near_field) + 1 / 2
    for side, outwards in zip(emitter.sides, (fluxes.upwards, fluxes.downwards), strict=True):
        kept[:, side.layers[:-1]] -= outwards
        kept[:, side.layers[1:-1]] += outwards[:, :-1]
    absorbed = both_polarisations(np.where(emitter.bounces.eps.imag.T > 0, kept, 0.0))
    # A difference of fluxes can round to below zero. The host's loss, less its near field, may truly be so.
    is_host = np.zeros(absorbed.shape, bool)
    is_host[:, host] = True
    for side in emitter.sides:
        is_host[:, side.layers[1:]] |= side.continues_host.T[: len(absorbed)]
    return np.where(is_host, absorbed, np.maximum(absorbed, 0))
