"""What becomes of the light that leaves a coherent block, whatever made it there."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.errors import SetupError
from outcouple.solver.planar.bounces import Bounces
from outcouple.solver.planar.emitter import bounces_of, checked_wavelengths
from outcouple.solver.planar.stack import FlatStack

_POINTS = 50_000  # that are solved together, which bounds the memory


@dataclass(frozen=True)
class Fates:
    """Shares that add up to 1, each as [(up, down), (s, p), wavelength, u].

    `guided` is trapped for ever where nothing absorbs. `absorbed` has one more axis at its end, with a place
    for each material of the stack, half-spaces included.
    """

    top: Floats
    bottom: Floats
    guided: Floats
    absorbed: Floats


def fates(stack: FlatStack, depth: float, wavelengths: ArrayLike, u: ArrayLike) -> Fates:
    """Where a unit of power ends that leaves the coherent block round `depth`, upwards or downwards.

    It starts just inside the next incoherent layer or half-space, and keeps its polarisation and its real
    in-plane wave number `u`, which is over that of vacuum and is given as [u] or [wavelength, u].
    """
    samples, points = checked_wavelengths(wavelengths), np.atleast_2d(np.asarray(u, dtype=float))
    if (
        points.ndim > 2
        or len(points) not in (1, len(samples))
        or not np.all((points >= 0) & (points < np.inf))
    ):
        raise SetupError("u must be finite and not negative, and laid out as [u] or [wavelength, u].")
    bounces = bounces_of(stack, depth, samples)
    points = np.broadcast_to(points, (2, len(samples), points.shape[1]))
    wave = np.repeat(np.arange(2 * len(samples)), points.shape[2])
    shares = np.zeros((len(stack.materials) + 3, 2, wave.size))
    flat = points.ravel()
    for first in range(0, wave.size, _POINTS):
        chunk = slice(first, first + _POINTS)
        _add_shares(shares[..., chunk], bounces, flat[chunk], wave[chunk])
    shares = shares.reshape(len(shares), 2, *points.shape)
    return Fates(shares[-3], shares[-2], shares[-1], np.moveaxis(shares[:-3], 0, -1))


def _add_shares(shares: Floats, bounces: Bounces, u: Floats, wave: Ints) -> None:
    """To [each layer and then top, bottom and guided, (up, down), point]."""
    upwards, downwards = np.eye(2)[..., None] * np.ones(len(u))
    *taken, shares[-1] = bounces.spend(u, wave, upwards, downwards)
    for layer, share in zip(bounces.ends, taken, strict=False):
        absorbs, leaves = bounces.eps[layer][wave].imag > 0, bounces.is_open[layer][wave]
        leaves = leaves & (u <= bounces.indices[layer][wave] * (1 + 1e-9))
        shares[layer] = share * absorbs
        shares[-3 if layer else -2] += share * leaves
        shares[-1] += share * ~(absorbs | leaves)  # no wave enters there: it stays in the block
