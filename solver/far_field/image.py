"""The image that ideal optics make of the light that leaves by the top.

They gather every wave that travels there, and magnify so much that each polarisation's field is a plain sum
of those waves. So the image is nowhere negative, as a flux near a structure can be, and its total is `top`.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from outcouple.solver.arrays import Complexes, DeviceArray, Floats
from outcouple.solver.far_field.currents import Lateral
from outcouple.solver.yee.grid import is_staggered

_SPARE_POINTS = 8  # of a quadrature, beyond those that the highest wave number needs


@dataclass(frozen=True, eq=False)
class Pupil:
    """The waves of one wavelength."""

    xp: Any
    laterals: tuple[Lateral, Lateral]
    light_line: float
    rings: Floats  # of K, within the light line
    phi: Floats
    fields: Complexes  # [TE or TM, ring, azimuth]: each wave's amplitude, times its d²K
    height: float  # at which their phases are given

    def power_within(self, width: float, focus: float) -> float:
        """Of a square round the box's middle, with the optics focused on that height."""
        xp, (cos, sin) = self.xp, (np.cos(self.phi), np.sin(self.phi))
        count = int(self.light_line * width / 2) + _SPARE_POINTS
        points, weights = (own * width / 2 for own in np.polynomial.legendre.leggauss(count))
        defocus = np.sqrt(self.light_line**2 - self.rings**2) * (focus - self.height)
        te, tm = self.fields * np.exp(1j * defocus)[:, None] / (2 * np.pi)
        # These phases project onto the waves. With conjugate amplitudes they give the image's conjugate.
        phases = [
            lateral.phases(xp, _single(xp, np.outer(self.rings, own).ravel()), _single(xp, points))
            for lateral, own in zip(self.laterals, (cos, sin), strict=True)
        ]
        power, areas = 0.0, xp.asarray(np.outer(weights, weights))
        for component, field in enumerate((tm * cos - te * sin, tm * sin + te * cos)):
            x, y = (phases[axis][is_staggered(component, axis)] for axis in (0, 1))
            scale = float(abs(field).max()) or 1.0
            image = (x.T * xp.asarray(field.conj().ravel() / scale, np.complex64)) @ y
            power += float((abs(image) ** 2 * areas).sum()) * scale**2
        return math.ldexp(power, -sum(lateral.mirrored for lateral in self.laterals))


def _single(xp: Any, values: Floats) -> DeviceArray:
    return xp.asarray(values, np.float32)
