"""How finely a design is sampled in space, and how its second grid relates to the first."""

import math

import numpy as np

from outcouple.workflow.engines.fdtd.media import FittedDevice
from outcouple.workflow.engines.fdtd.problem import GridSpec
from outcouple.workflow.led.device import refractive_index
from outcouple.workflow.study import Spec, SpecError

_LEAST_CELLS_A_WAVELENGTH = 4
_ASYMPTOTIC_CELLS_A_WAVELENGTH = 7.5


def check_resolution(spec: Spec, device: FittedDevice, wavelengths: tuple[float, ...]) -> float:
    """The fewest cells per wavelength in any material."""
    shortest, name = min(
        (1 / float(np.max(np.sqrt(material.permittivity(wavelengths)).real / wavelengths)), name)
        for material, name in zip(device.materials, device.names, strict=True)
        if not material.is_metal(spec.emitter.wavelength)
    )
    steps = {"simulation.cell": spec.simulation.cell, "simulation.cell_z": spec.simulation.cell_z or 0.0}
    for key, step in steps.items():
        if step * _LEAST_CELLS_A_WAVELENGTH > shortest:
            remedy = (
                f"too coarse: the wavelength in {name} is as short as {shortest:.0f} nm. Use "
                f"{math.floor(shortest / _LEAST_CELLS_A_WAVELENGTH * 10) / 10:g} nm at most, and "
                f"{shortest / 17:.2g} nm or less for results to about 1%"
            )
            raise SpecError(key, f"{step:g} nm", remedy)
    if spec.crystal and (period := min(spec.crystal.periods)) < 4 * spec.simulation.cell:
        remedy = f"too coarse for the crystal's period. Use {period / 4:g} nm at most"
        raise SpecError("simulation.cell", f"{spec.simulation.cell:g} nm", remedy)
    return shortest / max(steps.values())


def second_coarsening(cells_a_wavelength: float) -> float:
    """The steps of the second grid over those of the first: finer, if a coarser one would show only noise."""
    if cells_a_wavelength >= 16:
        return 2.0
    return 1.5 if cells_a_wavelength >= 1.5 * _LEAST_CELLS_A_WAVELENGTH else 1 / 1.5


def effective_step_ratio(device: FittedDevice, first: GridSpec, second: GridSpec, wavelength: float) -> float:
    """Whole numbers of cells make the ratio differ among layers; each counts by its phase error, n³ h² t."""
    cubes = np.array([refractive_index(m, wavelength).real ** 3 for m in device.materials])

    def phase_error(domain: GridSpec) -> float:
        z = np.array(domain.z)
        centres = (z[1:] + z[:-1]) / 2
        inside = (device.stack.interfaces[0] < centres) & (centres < 0)
        squares = 2 * np.diff(z) ** 2 + (domain.dx**2 + domain.dy**2) / 2
        return float(np.sum(cubes[device.stack.region_at(centres)] * np.diff(z) * squares * inside))

    return math.sqrt(phase_error(second) / phase_error(first))


def reliable_order(device: FittedDevice, wavelength: float, fewest_cells_a_wavelength: float) -> int:
    """Second order holds on fine enough grids for dielectric walls, but not for metal ones."""
    if fewest_cells_a_wavelength < _ASYMPTOTIC_CELLS_A_WAVELENGTH:
        return 1
    for solid in device.scene.solids:
        low, high = solid.bounds()[:, 2]
        heights = np.linspace(low, high, 18)[1:-1]
        beside = {
            *solid.filling.region_at(heights).tolist(),
            *device.scene.layers.region_at(heights).tolist(),
        }
        if any(device.materials[region].is_metal(wavelength) for region in beside):
            return 1
    return 2
