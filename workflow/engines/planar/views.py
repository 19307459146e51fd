"""A flat LED's light by direction and by wave vector, and its stack from the side."""

from typing import NamedTuple

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.planar import power_density
from outcouple.solver.planar.radiation import HalfSpace, polarised_intensity
from outcouple.workflow.engines.planar.run import PlanarRun
from outcouple.workflow.led.device import refractive_index
from outcouple.workflow.led.emission import Bands, Pattern, Polarised, Section, WaveVectors
from outcouple.workflow.study import Spec

_THETA_DEG = np.linspace(0, 90, 91)
_PHI_DEG = np.arange(0, 360, 5.0)
_AZIMUTHS_DEG = (0.0, 45.0)
_SECTION_SAMPLES = 400


class FarField(NamedTuple):
    pattern: Pattern
    bands: Bands
    polarised: Polarised


def far_field(run: PlanarRun, wavelengths: Floats, weights: Floats, side: HalfSpace) -> FarField | None:
    """None in a half-space that absorbs or reflects."""
    medium, emitter = run.materials[-1 if side == "top" else 0], run.emitter
    eps = medium.permittivity(wavelengths)
    if medium.perfect_conductor or not np.any((eps.imag == 0) & (eps.real > 0)):
        return None
    wells = (
        polarised_intensity(run.stack, depth, wavelengths, _THETA_DEG, emitter.shares, (0, 90), side)
        for depth in emitter.depth
    )
    s, p = np.mean(list(wells), axis=0)
    along_x, along_y = (s + p).transpose(2, 0, 1)
    # In a flat stack the intensity is a sum of cos² φ and sin² φ.
    share = np.cos(np.radians(_PHI_DEG)) ** 2
    pattern = np.outer(weights @ along_x, share) + np.outer(weights @ along_y, 1 - share)
    diagram = np.concatenate([(along_x + along_y)[:, :0:-1] / 2, along_x], axis=1)
    return FarField(
        Pattern(_THETA_DEG, _PHI_DEG, pattern.astype(np.float32)),
        Bands(wavelengths, np.r_[-_THETA_DEG[:0:-1], _THETA_DEG], _AZIMUTHS_DEG, diagram),
        Polarised(wavelengths, _THETA_DEG, s.mean(axis=2), p.mean(axis=2)),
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
    incoherent = (slab.layer for slab in run.slabs if not slab.coherent)
    layers = dict.fromkeys([len(spec.stack) - 1, 0, *incoherent, *map(spec.layer_at, depths)])
    light_lines = {
        spec.layer_names[layer]: refractive_index(run.materials[layer], centre).real
        for layer in layers
        if not run.materials[layer].is_metal(centre)
    }
    return WaveVectors(centre, u, s, p, max(well.broadening for well in wells), light_lines)


def stack_section(run: PlanarRun, spec: Spec) -> Section:
    """The coherent layers round the first well, and half a wavelength beyond. It has no field."""
    centre, well, stack = spec.emitter.wavelength, -spec.emitter.depth[0], run.stack
    faces = -np.cumsum([0.0, *stack.thicknesses[::-1]])[::-1]
    ends = faces[[0, -1, *(face for layer in stack.incoherent for face in (layer - 1, layer))]]
    z = np.linspace(
        ends[ends < well].max() - centre / 2, ends[ends > well].min() + centre / 2, _SECTION_SAMPLES
    )
    indices = np.array(
        [np.nan if m.is_metal(centre) else refractive_index(m, centre).real for m in run.materials]
    )
    x = np.linspace(-1, 1, 3) * np.ptp(z) / 2
    index = np.tile(indices[np.searchsorted(spec.interfaces, z)], (x.size, 1))
    return Section("xz", x, z, index, None, (0.0, well))
