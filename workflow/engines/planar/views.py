"""A flat LED's light by direction and by wave vector, and its stack from the side."""

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.planar import cone_power, power_density, radiant_intensity
from outcouple.workflow.engines.planar.run import PlanarRun
from outcouple.workflow.led.device import refractive_index
from outcouple.workflow.led.emission import Bands, Pattern, Section, WaveVectors
from outcouple.workflow.study import Spec

_THETA_DEG = np.linspace(0, 90, 91)
_PHI_DEG = np.arange(0, 360, 5.0)
_AZIMUTHS_DEG = (0.0, 45.0)
_SECTION_SAMPLES = 400


def far_field(
    run: PlanarRun, wavelengths: Floats, weights: Floats, cone_deg: float
) -> tuple[Pattern, Bands, Floats]:
    """The pattern, the band diagram, and the power in the cone."""
    stack, depths, orientation = run.stack, run.emitter.depth, run.emitter.shares
    along_x, along_y = np.mean(
        [radiant_intensity(stack, depth, wavelengths, _THETA_DEG, orientation, (0, 90)) for depth in depths],
        axis=0,
    ).transpose(2, 0, 1)
    cone = np.mean([cone_power(stack, depth, wavelengths, orientation, cone_deg) for depth in depths], axis=0)
    # In a flat stack the intensity is a sum of cos² φ and sin² φ.
    share = np.cos(np.radians(_PHI_DEG)) ** 2
    pattern = np.outer(weights @ along_x, share) + np.outer(weights @ along_y, 1 - share)
    diagram = np.concatenate([(along_x + along_y)[:, :0:-1] / 2, along_x], axis=1)
    return (
        Pattern(_THETA_DEG, _PHI_DEG, pattern.astype(np.float32)),
        Bands(wavelengths, np.r_[-_THETA_DEG[:0:-1], _THETA_DEG], _AZIMUTHS_DEG, diagram),
        cone,
    )


def wave_vectors(run: PlanarRun, spec: Spec) -> WaveVectors:
    """At the central wavelength."""
    centre, depths = spec.emitter.wavelength, spec.emitter.depth
    wells = [power_density(run.stack, depth, centre, spec.emitter.shares) for depth in depths]
    u = np.unique(np.concatenate([well.u for well in wells]))
    s, p = (
        np.mean([np.interp(u, well.u, getattr(well, name), right=0) for well in wells], axis=0)
        for name in "sp"
    )
    layers = dict.fromkeys([len(spec.stack) - 1, 0, *map(spec.layer_at, depths)])
    light_lines = {
        spec.layer_names[layer]: refractive_index(run.materials[layer], centre).real
        for layer in layers
        if not run.materials[layer].is_metal(centre)
    }
    return WaveVectors(centre, u, s, p, max(well.broadening for well in wells), light_lines)


def stack_section(run: PlanarRun, spec: Spec) -> Section:
    """With half a wavelength of each half-space. It has no field."""
    centre = spec.emitter.wavelength
    z = np.linspace(spec.interfaces[0] - centre / 2, centre / 2, _SECTION_SAMPLES)
    indices = np.array(
        [np.nan if m.is_metal(centre) else refractive_index(m, centre).real for m in run.materials]
    )
    x = np.linspace(-1, 1, 3) * np.ptp(z) / 2
    index = np.tile(indices[np.searchsorted(spec.interfaces, z)], (x.size, 1))
    return Section("xz", x, z, index, None, (0.0, -spec.emitter.depth[0]))
