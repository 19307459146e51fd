"""Crossing etched slices by matrix products alone, since eigenvectors do not batch on a GPU.

In a slice dv/dz = i X i and di/dz = i B v, so that its transfer matrix is a power series in XB. Evanescent
waves grow under it, and would drown the others in rounding: the growth is divided out before it can.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from outcouple.solver.arrays import DeviceArray
from outcouple.solver.errors import DivergedError
from outcouple.solver.rcwa.fourier import Basis, as_waves
from outcouple.solver.rcwa.segments import Slice
from outcouple.solver.rcwa.waves import Waves

# The logarithm of the growth that is let pass. Rounding times this is 1e-6, and 1e-4 in single precision.
GROWTH = {np.complex128: 23.0, np.complex64: 7.5}
_SERIES_REACH = 2.0  # of √(XB) d. The first term that is left out is then under 2e-7
_MOST_STEPS = 4  # a thicker slice is built by doubling
_LARGEST_BATCHED_INVERSE = 600  # on a GPU, larger matrices go faster one by one


@dataclass(frozen=True)
class State:
    """Every field that sends nothing back in from the far end, as the columns of [sample, wave, column].

    `i` counts towards that end. At first v and i are diagonal, and held as [sample, wave]. `back` are the
    matrices that turn the amplitudes of these columns into those of the state before, last first.
    """

    v: DeviceArray
    i: DeviceArray
    growth: float = 0.0
    back: tuple[DeviceArray, ...] = field(default=())


def normalised(xp: Any, state: State) -> State:
    """With (v + i) / 2 = 1, so that v − 1 is the reflection matrix."""
    if state.v.ndim == 2:
        return replace(state, v=_dense(xp, state.v), i=_dense(xp, state.i))
    if not state.growth:
        return state
    undo = inverse(xp, (state.v + state.i) / 2)
    v = state.v @ undo
    return State(v, shifted(-v, 2), 0.0, (*state.back, undo))


def inverse(xp: Any, matrices: DeviceArray) -> DeviceArray:
    if xp is np or matrices.shape[1] <= _LARGEST_BATCHED_INVERSE:
        return xp.linalg.inv(matrices)
    return xp.linalg.solve(matrices, _dense(xp, xp.ones(matrices.shape[:2], matrices.dtype)))


def shifted(matrices: DeviceArray, diagonal: Any) -> DeviceArray:
    """Adds to the diagonals of matrices that are contiguous, in place."""
    size = matrices.shape[-1]
    matrices.reshape(*matrices.shape[:-2], size * size)[..., :: size + 1] += diagonal
    return matrices


class Crossing:
    """Takes states across one slice, in either direction."""

    def __init__(self, basis: Basis, waves: Waves, part: Slice) -> None:
        self._xp, self._limit = basis.xp, GROWTH[basis.dtype]
        along, across = basis.mixtures(part, waves.damped(part.material), waves.damped(part.fill))
        u, depth = waves.u.astype(basis.real), (waves.k0 * part.thickness).astype(basis.real)
        # X is 1 for s waves. Here B has the square of the thickness, and X none.
        self._depth = depth[:, :, None]
        self._x = shifted(basis.matrix(part, -1 / along) * (u[:, :, None] * u[:, None]), 1)
        axes = waves.axes.astype(basis.real) * depth[:, :, None, None]
        self._b = as_waves(basis.lateral(part, along, across), axes)
        shifted(self._b, waves.both(-((u * depth) ** 2), u.dtype.type(0)))
        self._functions(self._times_x(self._b))
        self._whole: tuple[DeviceArray, DeviceArray] | None = None

    def __call__(self, state: State) -> State:
        xp = self._xp
        if self._steps > _MOST_STEPS:
            state = normalised(xp, state)
            reflection, through = _joined(xp, *self._scattering(), shifted(state.v.copy(), -1))
            v = shifted(reflection, 1)
            return State(v, shifted(-v, 2), 0.0, (*state.back, through))
        for _ in range(self._steps):
            state = self._step(normalised(xp, state) if state.growth + self._growth > self._limit else state)
        return state

    def _functions(self, a: DeviceArray) -> None:
        """cos x, sin x / x and (1 − cos x) / x², where x² = a for one step, by a series and double angles."""
        xp = self._xp
        powers = xp.empty((3, *a.shape), a.dtype)
        powers[0] = a
        xp.matmul(a, a, out=powers[1])
        xp.matmul(powers[1], a, out=powers[2])
        flat = powers.view(a.real.dtype)
        size = float(abs(flat[2]).sum(axis=2).max()) ** (1 / 6)  # no eigenvalue of x is larger
        if not math.isfinite(size):
            raise DivergedError(
                "The Fourier series of an etched layer is singular, as a metal without loss is."
            )
        self._steps = max(1, math.ceil(size / self._limit))
        if self._steps > _MOST_STEPS:
            self._steps = 2 ** math.ceil(math.log2(self._steps))
        self._growth = max(size / self._steps, 1e-9)
        halvings = max(1, math.ceil(math.log2(self._growth / _SERIES_REACH)))
        scale = -1 / (self._steps * 2**halvings) ** 2
        # Twice the cosine, and the sine. Each is low + a³ high, where low and high are cubics in a.
        terms = np.array(
            [[(2 - odd) * scale**n / math.factorial(2 * n + odd) for n in range(7)] for odd in (0, 1)]
        )
        cubics = xp.asarray(np.concatenate([terms[:, 1:4], terms[:, 4:] / scale**3]), flat.dtype)
        parts = (cubics @ flat.reshape(3, -1)).view(a.dtype).reshape(4, *a.shape)
        cube = powers[2] * scale**3
        cos, sin = (shifted(parts[odd] + cube @ parts[2 + odd], 2 - odd) for odd in (0, 1))
        for _ in range(halvings):
            half, sin, cos = sin, sin @ cos, shifted(cos @ cos, -2)
        step = 1 / (self._steps * 2**halvings)
        self._cos, self._sin, self._rest = cos * 0.5, sin * (-1j * step), (half @ half) * (-2 * step**2)

    def _times_x(self, i: DeviceArray) -> DeviceArray:
        count, result = self._x.shape[1], i.copy()
        result[:, count:] = self._x @ i[:, count:]
        return result

    def _step(self, state: State) -> State:
        v, i = state.v, _dense(self._xp, state.i) if state.i.ndim == 2 else state.i
        slope = self._times_x(i)
        slope *= self._depth
        moved, mean = (own * v[:, None] if v.ndim == 2 else own @ v for own in (self._cos, self._sin))
        moved += self._sin @ slope
        mean += self._rest @ slope
        mean = self._b @ mean
        mean /= self._depth
        mean += i
        return State(moved, mean, state.growth + self._growth, state.back)

    def _scattering(self) -> tuple[DeviceArray, DeviceArray]:
        """The whole slice's reflection and transmission, which are the same from both sides."""
        if self._whole is None:
            xp = self._xp
            ones = xp.ones(self._b.shape[:2], self._b.dtype)
            first = normalised(xp, self._step(State(ones, ones)))
            r, t = shifted(first.v, -1), first.back[0]
            for _ in range(int(math.log2(self._steps))):
                r, through = _joined(xp, r, t, r)
                t = t @ through
            self._whole = r, t
        return self._whole


def _joined(xp: Any, r: DeviceArray, t: DeviceArray, behind: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    """The reflection of a slab with another behind it, and what arrives at that one."""
    through = inverse(xp, shifted(-(r @ behind), 1)) @ t
    return r + t @ (behind @ through), through


def _dense(xp: Any, diagonal: DeviceArray) -> DeviceArray:
    return shifted(xp.zeros((*diagonal.shape, diagonal.shape[1]), diagonal.dtype), diagonal)
