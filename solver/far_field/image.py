"""The image that ideal optics make of the light that enters a half-space.

They magnify so much that each polarisation's field is a plain sum of the waves that they gather. So the image
is nowhere negative, as a flux near a structure can be, and its total is the power of those waves.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from outcouple.solver.arrays import Complexes, DeviceArray, Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.far_field.currents import Lateral
from outcouple.solver.yee.grid import is_staggered

_SPARE_POINTS = 8  # of a quadrature, beyond those that the highest wave number needs
_VALUES_AT_ONCE = 1 << 23  # waves × points × heights


@dataclass(frozen=True)
class Imaging:
    widths: Sequence[float]  # of squares round the box's middle
    heights: Sequence[float]  # each z on which the optics are focused
    side: Literal["top", "bottom"] = "top"
    aperture: float | None = None  # the largest n sin θ that they gather; by default, every wave

    def __post_init__(self) -> None:
        if not (len(self.widths) and all(width > 0 for width in self.widths)):
            raise SetupError("An image needs one or more squares, each of a positive width.")
        if not (len(self.heights) and np.isfinite(self.heights).all()):
            raise SetupError("An image needs one or more finite heights to focus on.")
        if self.side not in ("top", "bottom") or not (self.aperture is None or self.aperture > 0):
            raise SetupError("An image's side is top or bottom, and its aperture is positive.")


@dataclass(frozen=True, eq=False)
class Pupil:
    """The waves of one wavelength."""

    xp: Any
    laterals: tuple[Lateral, Lateral]
    light_line: float
    rings: Floats  # of K, within the light line
    phi: Floats
    fields: Complexes  # [TE or TM, ring, azimuth]: each wave's amplitude, times its d²K

    def powers_within(self, width: float, ahead: Floats) -> Floats:
        """Of a square, for each distance of the focus from where the waves have their phases."""
        xp, (cos, sin) = self.xp, (np.cos(self.phi), np.sin(self.phi))
        count = int(self.light_line * width / 2) + _SPARE_POINTS
        points, weights = (own * width / 2 for own in np.polynomial.legendre.leggauss(count))
        scale = float(abs(self.fields).max(initial=0)) or 1.0
        te, tm = self.fields / scale
        # The phases project onto the waves. With conjugate amplitudes they give the image's conjugate.
        fields = xp.asarray(np.conj([tm * cos - te * sin, tm * sin + te * cos]), np.complex64)
        defocus = np.exp(-1j * np.outer(ahead, np.sqrt(self.light_line**2 - self.rings**2)))
        defocus, places = xp.asarray(defocus, np.complex64), _single(xp, points)
        images = xp.zeros((2, ahead.size * count, count), np.complex64)
        step = max(1, _VALUES_AT_ONCE // (self.phi.size * count * ahead.size))
        for some in (slice(first, first + step) for first in range(0, self.rings.size, step)):
            phases = [
                lateral.phases(xp, _single(xp, np.outer(self.rings[some], own).ravel()), places)
                for lateral, own in zip(self.laterals, (cos, sin), strict=True)
            ]
            for component in (0, 1):
                x, y = (phases[axis][is_staggered(component, axis)] for axis in (0, 1))
                waves = (defocus[:, some, None] * fields[component, some]).reshape(ahead.size, 1, -1)
                images[component] += (waves * x.T).reshape(-1, len(y)) @ y
        areas = xp.asarray(np.outer(weights, weights).ravel())
        powers = (abs(images) ** 2).sum(axis=0).reshape(ahead.size, -1).astype(float) @ areas
        halves = sum(lateral.mirrored for lateral in self.laterals)
        return np.asarray(math.ldexp((scale / (2 * np.pi)) ** 2, -halves) * np.array(powers.tolist()))


def _single(xp: Any, values: Floats) -> DeviceArray:
    return xp.asarray(values, np.float32)
