"""The wave that each cell along z is matched to: that which leaves at 45° in air, at the band's centre."""

import math
from collections.abc import Sequence

import numpy as np

from outcouple.geometry import Scene, region_at
from outcouple.solver.arrays import Floats
from outcouple.solver.materials import Material
from outcouple.workflow.led.area import even_points

_SINE_SQUARED = 0.5  # half of the light in the escape cone lies on either side of this
_POINTS = 500  # at each height


def matched_kz_squared(
    scene: Scene, materials: Sequence[Material], wavelength: float, heights: Floats, cell: Floats | None
) -> Floats:
    """At each height, in a unit cell with these sides, or else round a finite structure.

    Dielectrics that share a height count by their area and by n³, as diffuse light does. No wave stands for
    both a metal and a dielectric, so where they share one the grid stays plain.
    """
    eps = np.array([0.0 if m.perfect_conductor else m.permittivity(wavelength).real for m in materials])
    is_metal = np.array([material.is_metal(wavelength) for material in materials])
    areas = np.eye(len(materials))[scene.layers.region_at(heights)]
    if (bounds := scene.bounds()) is not None:
        middle = bounds[:, :2].mean(axis=0) * (cell is None)
        sides = np.maximum(np.ptp(bounds[:, :2], axis=0), wavelength) if cell is None else cell
        points = middle + (even_points(_POINTS) - 0.5) * sides
        for k in np.flatnonzero((bounds[0, 2] < heights) & (heights < bounds[1, 2])):
            regions = region_at(scene, np.column_stack([points, np.full(_POINTS, heights[k])]))
            areas[k] = np.bincount(regions, minlength=len(materials))
    weights = areas * np.where(is_metal, 1, abs(eps) ** 1.5)
    is_mixed = (areas @ is_metal > 0) & (areas @ ~is_metal > 0)
    is_wall = areas @ [material.perfect_conductor for material in materials] > 0
    mean = weights @ eps / weights.sum(axis=1)
    return np.where(is_mixed | is_wall, 0, mean - _SINE_SQUARED) * (2 * math.pi / wavelength) ** 2
