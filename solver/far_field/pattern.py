"""The far field on a fixed grid of angles."""

from collections.abc import Sequence

import numpy as np

from outcouple.solver.arrays import Floats

THETA_DEG = np.linspace(0, 90, 91)
PHI_DEG = np.arange(0, 360, 5.0)
ZONE_EDGES_DEG = np.linspace(0, 90, 361)


def round_the_rings(phi: Floats, mirrors: Sequence[bool]) -> Floats:
    """[azimuth, φ]: the spline from these azimuths and their mirror images to `PHI_DEG`."""
    from scipy.interpolate import CubicSpline

    values = np.eye(phi.size)
    for mirrored, image in zip(mirrors, (np.pi, 0), strict=True):
        if mirrored:
            phi, values = np.append(phi, image - phi), np.tile(values, 2) / 2
    order = np.argsort(phi % (2 * np.pi))
    phi = phi[order] % (2 * np.pi)
    closed = np.append(phi, phi[0] + 2 * np.pi), values[:, np.append(order, order[0])]
    return np.asarray(CubicSpline(*closed, axis=1, bc_type="periodic")(np.radians(PHI_DEG)))


def pattern(density: Floats, sines: Floats, to_phi: Floats) -> tuple[Floats, Floats]:
    """The share of the power within each θ, and the intensity [θ, φ] over K² of the light line.

    `density[ring, azimuth]` is the power for each d²K, on rings at these sin θ; the first ring is the normal.
    `to_phi` is from `round_the_rings`.
    """
    from scipy.interpolate import CubicSpline

    inside = sines < 1
    theta = np.arcsin(sines[inside])
    intensity = density[inside] * np.cos(theta)[:, None]
    within = CubicSpline(theta, intensity.mean(axis=1) * np.sin(theta)).antiderivative()(
        np.radians(THETA_DEG)
    )
    fine = CubicSpline(theta, intensity)(np.radians(THETA_DEG)) @ to_phi
    return within / (within[-1] or 1.0), np.maximum(fine, 0)


def zone_powers(density: Floats, weight: Floats, light_line: float) -> Floats:
    """The power between neighbours of `ZONE_EDGES_DEG`, from that for each K dK at the nodes of a quadrature.

    Each node stands for a ring with the area of its weight, so the zones add up to the quadrature's sum.
    """
    from scipy.interpolate import PchipInterpolator

    areas, powers = np.cumsum(weight), np.cumsum(density * weight)
    inside = np.flatnonzero(2 * areas < light_line**2 * (1 - 1e-9))
    solid_angles = 1 - np.sqrt(1 - 2 * areas[inside] / light_line**2)
    solid_angles, first = np.unique(solid_angles, return_index=True)
    within = PchipInterpolator(np.r_[solid_angles, 1], np.r_[powers[inside[first]], powers[-1]])
    return np.asarray(np.diff(within(1 - np.cos(np.radians(ZONE_EDGES_DEG)))))
