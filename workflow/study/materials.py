"""A design's spectrum, and its materials as the solver needs them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Complexes, Floats
from outcouple.solver.materials import PERFECT_CONDUCTOR, Material, Pole
from outcouple.workflow.optical_data.columns import HC_EV_NM
from outcouple.workflow.optical_data.dispersion import Dispersion, read_dispersion
from outcouple.workflow.optical_data.fitting import (
    TRANSPARENT_K,
    Band,
    MaterialFit,
    as_given,
    fit_constant,
    fit_dispersion,
)
from outcouple.workflow.optical_data.library import LIBRARY, PERFECT_CONDUCTOR_NAME
from outcouple.workflow.optical_data.spectrum import Spectrum
from outcouple.workflow.readers.text import DataError
from outcouple.workflow.study.errors import Mistake, SpecError
from outcouple.workflow.study.material_spec import MaterialSpec
from outcouple.workflow.study.spec import Spec

_RAD_PER_NM_IN_EV = 2 * np.pi / HC_EV_NM
_PER_NM_IN_S_PER_M = 376.730313e-9  # σ / (ε0 c): the impedance of vacuum
_OWN_SOURCE = "the study file"


def emission_spectrum(spec: Spec) -> Spectrum:
    return spec.emitter.emission


def sample_wavelengths(spec: Spec) -> Floats:
    """Where spectra.csv is sampled, in ascending order."""
    listed = spec.simulation.wavelengths
    return np.array(listed) if listed else spec.emitter.emission.wavelengths()


def spectral_weights(spec: Spec, wavelengths_nm: ArrayLike) -> Floats:
    """Weights, with a sum of 1, that average samples at these wavelengths over the emission spectrum."""
    return spec.emitter.emission.weights(wavelengths_nm)


def resolve_materials(spec: Spec) -> dict[str, MaterialFit]:
    """Every material in use, fitted over the spectrum and the sampled wavelengths."""
    check_data(spec)
    band = band_of(spec)
    return {name: _fit(material, band) for name, material in spec.materials.items()}


@dataclass(frozen=True)
class GivenMaterial:
    """A material exactly as the study gives it, with no fit."""

    spec: MaterialSpec
    band: Band
    is_half_space: bool = False
    """There a trace of loss, such as any measured glass has, would leave no far field at all."""

    @property
    def perfect_conductor(self) -> bool:
        return self.spec.perfect_conductor or self.spec.library == PERFECT_CONDUCTOR_NAME

    @property
    def is_lossy(self) -> bool:
        return _largest_k(self.spec, self.band) > TRANSPARENT_K * self.is_half_space

    @property
    def signature(self) -> str:
        """Its values over the band, for a key. Rounded, so that a machine's last bits do not change it."""
        return _signature(self.spec, self.band)

    def permittivity(self, wavelengths: ArrayLike) -> Complexes:
        eps = _permittivity(self.spec, np.asarray(wavelengths, dtype=float))
        return eps.real + 0j if self.is_half_space and not self.is_lossy else eps

    def is_metal(self, wavelength: float) -> bool:
        return _central(self.spec, wavelength).real <= 0


def given_materials(spec: Spec) -> dict[str, GivenMaterial]:
    """Every material in use."""
    band = band_of(spec)
    return {name: GivenMaterial(material, band) for name, material in spec.materials.items()}


def central_permittivity(spec: Spec, name: str) -> complex:
    """At the emitter's wavelength, from the data and without a fit; −∞ for a perfect conductor."""
    return _central(spec.materials[name], spec.emitter.wavelength)


def is_transparent(spec: Spec, name: str) -> bool:
    """Whether a half-space of it has a far field, at the emitter's wavelength."""
    eps = central_permittivity(spec, name)
    return eps.real > 0 and eps.imag <= 2 * TRANSPARENT_K * eps.real**0.5


def check_data(spec: Spec) -> None:
    """Raises a SpecError if a material's data cannot be read, or do not cover the design's wavelengths."""
    band = band_of(spec)
    for name, material in spec.materials.items():
        try:
            gap = _gap(material, band)
        except DataError as error:
            raise Mistake(f"materials.{name}.file", None, str(error)) from None
        if (data := _data(material)) and (fault := data.fault_within(band.low_nm, band.high_nm)):
            raise SpecError(f"materials.{name}.file", None, str(fault))
        change = "crop the spectrum" if spec.emitter.emission.warnings else "change the wavelengths"
        why = "".join(f". Note that {warning}" for warning in spec.emitter.emission.warnings[-1:])
        if gap and material.file:
            remedy = f"Give data that cover them, or {change}{why}"
            raise SpecError(f"materials.{name}.file", None, f"the file {gap}. {remedy}")
        if gap:
            key = "emitter.spectrum" if spec.emitter.spectrum else "emitter.wavelength"
            low, high = spec.emitter.emission.band_nm
            if not _gap(material, Band(low, band.centre_nm, high)):
                key = "simulation.wavelengths"
            remedy = f"Give your own data under 'materials: {{{name}: ...}}', or {change}{why}"
            raise SpecError(key, None, f"the library's {material.library} {gap}. {remedy}")


def band_of(spec: Spec) -> Band:
    """The emission spectrum, and any listed wavelengths outside it."""
    ends = (*spec.emitter.emission.band_nm, *(spec.simulation.wavelengths or ()))
    return Band(min(ends), spec.emitter.wavelength, max(ends))


@lru_cache(maxsize=256)
def _data(material: MaterialSpec) -> Dispersion | None:
    if material.file:
        return read_dispersion(material.file.unchanged(), material.unit, material.column)
    return LIBRARY.get(material.library or "")


@lru_cache(maxsize=4096)
def _gap(material: MaterialSpec, band: Band) -> str:
    """What the data lack, as the end of a sentence."""
    data = _data(material)
    if data is None:
        return ""
    needed = (
        f"{band.low_nm:g} to {band.high_nm:g} nm" if band.low_nm < band.high_nm else f"{band.low_nm:g} nm"
    )
    # The slack is for wavelengths that were converted from rounded energies.
    low, high = data.range_nm
    if band.low_nm < low * (1 - 1e-5) or band.high_nm > high * (1 + 1e-5):
        return f"covers {low:g} to {high:g} nm, but the spectrum and the sampled wavelengths need {needed}"
    index = data.index(band.wavelengths())
    return (
        "" if np.all(np.isfinite(index) & (abs(index) > 1e-3)) else f"gives no usable index within {needed}"
    )


def _permittivity(material: MaterialSpec, wavelengths_nm: Floats) -> Complexes:
    if data := _data(material):
        return np.asarray((data.index(wavelengths_nm.ravel()) + 0j) ** 2).reshape(wavelengths_nm.shape)
    if material.n and material.conductivity is None:
        return np.full(wavelengths_nm.shape, complex(material.n, material.k or 0) ** 2)
    return _stated(material).permittivity(wavelengths_nm)


@lru_cache(maxsize=4096)
def _central(material: MaterialSpec, wavelength_nm: float) -> complex:
    if material.perfect_conductor or material.library == PERFECT_CONDUCTOR_NAME:
        return complex(-np.inf)
    return complex(_permittivity(material, np.array(wavelength_nm)))


@lru_cache(maxsize=4096)
def _largest_k(material: MaterialSpec, band: Band) -> float:
    """Of those wavelengths at which it absorbs: a metal without loss has a k too."""
    eps = _permittivity(material, band.wavelengths())
    return float(np.max(np.sqrt(eps).imag * (eps.imag > 0)))


@lru_cache(maxsize=4096)
def _signature(material: MaterialSpec, band: Band) -> str:
    return " ".join(f"{eps:.7g}" for eps in _permittivity(material, band.wavelengths()[::10]).tolist())


@lru_cache(maxsize=4096)
def _fit(material: MaterialSpec, band: Band) -> MaterialFit:
    if data := _data(material):
        return fit_dispersion(data, band)
    if material.n and material.conductivity is None:
        return fit_constant(complex(material.n, material.k or 0), band, _OWN_SOURCE)
    return as_given(_stated(material), band, _OWN_SOURCE)


def _stated(material: MaterialSpec) -> Material:
    """A material that the study gives as a model."""
    if material.perfect_conductor or material.library == PERFECT_CONDUCTOR_NAME:
        return PERFECT_CONDUCTOR
    unit, drude = _RAD_PER_NM_IN_EV, material.drude
    poles = [Pole((drude.plasma * unit) ** 2, 0.0, drude.damping * unit)] if drude else []
    for pole in material.lorentz:
        resonance = pole.resonance * unit
        poles.append(Pole(pole.strength * resonance**2, resonance, pole.damping * unit))
    eps_inf = material.eps_inf or (drude.eps_inf if drude else None) or (material.n or 1.0) ** 2
    return Material(eps_inf, (material.conductivity or 0.0) * _PER_NM_IN_S_PER_M, tuple(poles))
