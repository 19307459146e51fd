"""The wavelengths at which a design is solved."""

import math

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.materials import Optical
from outcouple.solver.planar import FlatStack
from outcouple.workflow.led.coherence import flat_stack, slabs
from outcouple.workflow.led.device import Device, refractive_index
from outcouple.workflow.optical_data.spectrum import Spectrum
from outcouple.workflow.study import Spec
from outcouple.workflow.study.emitter import Emitter

_MAX_WAVELENGTHS = 201


def sample_count(spec: Spec, device: Device[Optical]) -> int:
    return fringe_samples(spec.emitter, flat_stack(slabs(spec), device.materials))


def fringe_samples(emitter: Emitter, stack: FlatStack) -> int:
    """An odd number, with five samples to each interference fringe of the coherent layers."""
    (low, high), centre = emitter.emission.band_nm, emitter.wavelength
    optical_path = sum(
        thickness * refractive_index(stack.materials[layer], centre).real
        for layer, thickness in enumerate(stack.thicknesses, 1)
        if layer not in stack.incoherent
    )
    fringes = (high - low) * 2 * optical_path / centre**2
    return min(max(21, 2 * math.ceil(2.5 * fringes) + 1), _MAX_WAVELENGTHS)


def sample_spectrum(
    spectrum: Spectrum, count: int, listed: tuple[float, ...] | None
) -> tuple[Floats, Floats]:
    """The wavelengths that integrate the spectrum and their weights, with those `listed` at no weight."""
    own = spectrum.wavelengths(count)
    weights = dict.fromkeys(listed or (), 0.0)
    # The floor keeps a dark part of a measured spectrum among the samples, which must stay evenly spaced.
    weights.update(zip(own.tolist(), np.maximum(spectrum.weights(own), 1e-12).tolist(), strict=True))
    wavelengths = sorted(weights)
    return np.array(wavelengths), np.array([weights[wavelength] for wavelength in wavelengths])
