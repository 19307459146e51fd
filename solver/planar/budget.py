"""Where all of the dipole's power goes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Floats
from outcouple.solver.planar.contours import bound_power, line_power, purcell_factor
from outcouple.solver.planar.emitter import Emitter, both_polarisations, emitters
from outcouple.solver.planar.real_axis import Fluxes, interface_fluxes
from outcouple.solver.planar.side import Side
from outcouple.solver.planar.stack import FlatStack, Orientation, shares_of

_TOLERANCE = 1e-6


@dataclass(frozen=True)
class PlanarBudget:
    """For each wavelength. `purcell` is found on its own, so that it checks the sum of the others.

    `guided` is in modes that nothing absorbs, or that are too sharp to resolve (Im u under about 1e-9).
    `absorbed[wavelength, layer]` has a column for each material of the stack, half-spaces included. Like
    `purcell`, the column of an absorbing host is without the dipole's own near field.
    """

    purcell: Floats
    top: Floats
    bottom: Floats
    guided: Floats
    absorbed: Floats


def power_budget(
    stack: FlatStack, depth: float, wavelengths: ArrayLike, orientation: Orientation = "in-plane"
) -> PlanarBudget:
    """The power that leaves a stack of infinite extent, stays in its modes, or is lost in each layer."""
    batches = emitters(stack, depth, wavelengths, shares_of(orientation))
    parts = [_budget(emitter, len(stack.materials)) for emitter in batches]
    return PlanarBudget(*(np.concatenate(channel) for channel in zip(*parts, strict=True)))


def _budget(emitter: Emitter, layers: int) -> tuple[Floats, ...]:
    purcell = purcell_factor(emitter)
    is_lossless = emitter.is_excited & ~emitter.has_plasmons & ~emitter.media.imag.any(axis=0)
    light_line = np.maximum(emitter.above.light_line, emitter.below.light_line)
    limit = np.where(is_lossless, light_line, np.inf)
    tolerance = _TOLERANCE * np.tile(np.clip(abs(purcell), 1e-4, 1), 2)
    fluxes = interface_fluxes(emitter, limit, tolerance, _telling(emitter.above), _telling(emitter.below))
    guided = bound_power(emitter, light_line, is_lossless) + line_power(
        emitter, fluxes.gap_waves, fluxes.gaps
    )
    top, bottom = (
        fluxes.upwards[:, -1] * emitter.above.is_open,
        fluxes.downwards[:, -1] * emitter.below.is_open,
    )
    leaving = (both_polarisations(np.maximum(channel, 0)) for channel in (top, bottom, guided))
    return purcell, *leaving, _absorbed(emitter, fluxes, layers)


def _telling(side: Side) -> list[int]:
    """The interfaces whose flux is needed: those of absorbing layers, and the last."""
    is_telling = side.eps.imag.max(axis=1) > 0
    is_telling[-1] = True
    return [i for i in range(len(side.phase_depths)) if is_telling[i] or is_telling[i + 1]]


def _absorbed(emitter: Emitter, fluxes: Fluxes, layers: int) -> Floats:
    """Each layer keeps what enters it and does not leave. The dipole's work enters the host."""
    host = emitter.above.layers[0]
    kept, is_lossy = np.zeros((len(emitter.eps), layers)), np.zeros((len(emitter.eps), layers), bool)
    # The direct field's work is replaced by the 1 of a host without loss: a half for each polarisation.
    kept[:, host] = fluxes.work - emitter.direct_work(emitter.near_field) + 1 / 2
    for side, outwards in zip(emitter.sides, (fluxes.upwards, fluxes.downwards), strict=True):
        kept[:, side.layers[:-1]] -= outwards
        kept[:, side.layers[1:]] += outwards
        is_lossy[:, side.layers] = side.eps.imag.T > 0
    absorbed = both_polarisations(np.where(is_lossy, kept, 0.0))
    # A difference of fluxes can round to below zero. The host's loss, less its near field, may truly be so.
    is_host = np.zeros(absorbed.shape, bool)
    is_host[:, host] = True
    for side in emitter.sides:
        is_host[:, side.layers[1:]] |= side.continues_host.T[: len(absorbed)]
    return np.where(is_host, absorbed, np.maximum(absorbed, 0))
