"""What a far-field monitor returns."""

from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.errors import SetupError


@dataclass(frozen=True, eq=False)
class Radiation:
    """Where the power that leaves a box goes. Every array has the wavelength first."""

    top: Floats
    bottom: Floats
    guided: Floats
    absorbed: Floats  # [wavelength, material], outside the box
    flux: Floats
    theta_deg: Floats
    phi_deg: Floats
    cumulative: Floats  # [wavelength, θ]
    intensity: Floats  # [wavelength, θ, φ]
    # Only from a monitor with `both_sides`. θ counts from each half-space's own normal.
    polarised: Floats | None = None  # the intensity [wavelength, top or bottom, s or p, θ, φ]
    zones: Floats | None = None  # the power [wavelength, top or bottom, s or p, zone] in equal steps of θ
    imaged: Floats | None = None  # the power [wavelength, width, height], from a monitor with `imaging`

    def cone(self, half_angle_deg: float) -> Floats:
        """The part of `top` within this angle of the normal, in the top medium."""
        if not 0 <= half_angle_deg <= 90:
            raise SetupError(f"A cone's half-angle is 0 to 90 degrees, not {half_angle_deg:g}.")
        # Near the normal the power grows as the solid angle, so that is what is interpolated in.
        solid, wanted = (1 - np.cos(np.radians(angle)) for angle in (self.theta_deg, half_angle_deg))
        return np.array([np.interp(wanted, solid, powers) for powers in self.cumulative])
