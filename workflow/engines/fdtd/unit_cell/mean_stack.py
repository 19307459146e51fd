"""The flat stack that a crystal is on average. Its exact pattern says how emission ends at the horizon.

That is as cos² θ over a dense film, and not at all over one that is matched to the medium above it.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from outcouple.geometry import Scene, region_at
from outcouple.solver.arrays import Complexes, Floats
from outcouple.solver.materials import Material, Optical
from outcouple.solver.planar import FlatStack, radiant_intensity
from outcouple.workflow.engines.fdtd.unit_cell.probes import spread_points
from outcouple.workflow.engines.fdtd.unit_cell.run import WaveRun

_POINTS = 1000  # in each layer of the cell


@dataclass(frozen=True)
class _Blend:
    parts: tuple[tuple[float, Material], ...]
    perfect_conductor = False

    @property
    def is_lossy(self) -> bool:
        return any(material.is_lossy for _, material in self.parts)

    def permittivity(self, wavelengths: ArrayLike, /) -> Complexes:
        return np.asarray(sum(share * material.permittivity(wavelengths) for share, material in self.parts))

    def is_metal(self, wavelength: float, /) -> bool:
        return False


def mean_stack_intensity(run: WaveRun, cosines: Floats) -> Floats:
    """[bin, angle] on the waves' side. A metal that shares a layer with a dielectric is left out of it."""
    problem, domain = run.problem, run.problem.domain
    scene = problem.mesh.scene if problem.mesh else Scene(layers=problem.layers)
    faces = [*scene.layers.interfaces, *(z for solid in scene.solids for z in solid.bounds()[:, 2])]
    heights = np.unique(np.round(faces, 6))
    is_clear = np.array([not material.is_metal(problem.centre) for material in problem.materials])
    media: list[Optical] = [problem.materials[scene.layers.regions[0]]]
    for low, high in pairwise(heights):
        sides = domain.nx * domain.dx, domain.ny * domain.dy, high - low
        regions = region_at(scene, (spread_points(_POINTS) - (0.5, 0.5, 0)) * sides + (0, 0, low))
        counts = np.bincount(regions, minlength=is_clear.size) * is_clear
        parts = tuple(
            (float(n / counts.sum()), own) for n, own in zip(counts, problem.materials, strict=True) if n
        )
        media.append(_Blend(parts) if parts else problem.materials[regions[0]])
    stack = FlatStack([*media, problem.materials[scene.layers.regions[-1]]], np.diff(heights).tolist())
    levels, counts = np.unique(np.array(run.sites)[:, 2], return_counts=True)
    theta_deg = np.degrees(np.arccos(cosines))
    wells = (
        count
        * radiant_intensity(stack, heights[-1] - z, problem.wavelengths, theta_deg, run.shares, side=run.side)
        for z, count in zip(levels, counts, strict=True)
    )
    return np.asarray(sum(wells) / counts.sum())
