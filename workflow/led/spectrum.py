"""The wavelengths at which a design is solved."""

import math

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.materials import Optical
from outcouple.workflow.led.device import Device, refractive_index
from outcouple.workflow.optical_data.spectrum import Spectrum
from outcouple.workflow.study import Spec

_MAX_WAVELENGTHS = 201


def sample_count(spec: Spec, device: Device[Optical]) -> int:
    """An odd number, with five samples to each interference fringe of the stack."""
    (low, high), centre = spec.emitter.emission.band_nm, spec.emitter.wavelength
    optical_path = sum(
        thickness * refractive_index(material, centre).real
        for thickness, material in zip(spec.thicknesses, device.materials[1:], strict=False)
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
