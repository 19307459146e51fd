"""An infinite crystal from the side and from above. Its dipoles are a sheet, so there is no one field."""

import numpy as np

from outcouple.geometry import cross_section
from outcouple.solver.materials import Optical
from outcouple.workflow.led.device import Device, refractive_index
from outcouple.workflow.led.emission import Section
from outcouple.workflow.study import Spec
from outcouple.workflow.study.relief import reliefs

_SAMPLES = 200
_PERIODS = 1.4  # each way
_MOST_DEPTH = 2.0  # in wavelengths, beyond the etch and the first well


def cross_sections(spec: Spec, device: Device[Optical]) -> list[Section]:
    assert spec.crystal
    centre, well, etches = spec.emitter.wavelength, -spec.emitter.depth[0], reliefs(spec)
    low, high = min(well, *(own.span[0] for own in etches)), max(well, *(own.span[1] for own in etches))
    low = min(low, max(spec.interfaces[0], low - _MOST_DEPTH * centre)) - centre / 4
    high = max(high, min(0, high + _MOST_DEPTH * centre)) + centre / 4
    x, z = (
        max(spec.crystal.periods) * np.linspace(-_PERIODS, _PERIODS, _SAMPLES),
        np.linspace(low, high, _SAMPLES),
    )
    indices = np.array(
        [np.nan if own.is_metal(centre) else refractive_index(own, centre).real for own in device.materials],
        np.float32,
    )
    row, height = float(etches[0].shape.centre[1]), (etches[0].top + etches[0].bottom) / 2
    side, above = cross_section(device.scene, x, row, z), cross_section(device.scene, x, x, height)
    across, along = (spec.emitter.positions or [(0.0, 0.0)])[0]
    is_shown = bool(spec.emitter.positions) and max(abs(across), abs(along)) < x[-1]
    dipole, sheet = ((across, well), None) if is_shown else (None, well)
    return [
        Section("xz", x, z, indices[side], None, dipole, sheet, row, along if is_shown else None),
        Section("xy", x, x, indices[above], None, (across, along) if is_shown else None, None, height, well),
    ]
