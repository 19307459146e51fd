"""Emission spectra, and the weights that average a power over one."""

import re
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Floats
from outcouple.workflow.optical_data.columns import merge, read_file
from outcouple.workflow.optical_data.detector import doubts, lit_points
from outcouple.workflow.optical_data.headers import plain_words
from outcouple.workflow.readers.text import DataError

_GAUSSIAN_REACH = 1.5  # in FWHM each way, which leaves out 0.04% of the power
_TAIL_SHARE = 1e-3  # of a measured spectrum's power, left out at each end
_NOISE_FLOOR = 2e-3  # of the peak
_CLEAR_OF_NOISE = 8  # median spikes; about five standard deviations of white noise
_NOISY = 0.05  # a floor this high takes about 1% of a peak's power
_SAME_BAND = 0.15  # of its width
_PHOTONS = re.compile(r"\b(?:photons?|ph|photonen|quanta|[uμnm]?mol|p?pfd)\b")
_PER_EV = re.compile(r"(?:/|per[ _])\s*(?:\([^)]*)?m?ev\b|ev\^?[-⁻−][1¹]", re.IGNORECASE)
_WATTS = re.compile(r"\b[uµμnm]?(?:W|[Ww]atts?)\b")


class Spectrum(ABC):
    """Emitted power for each unit of wavelength. It is zero outside `band_nm`, or negligible."""

    centre_nm: float
    fwhm_nm: float
    band_nm: tuple[float, float]
    source: str = ""
    """The file and the column that it was read from."""
    warnings: tuple[str, ...] = ()
    is_corrected: bool = False
    """Whether photons were turned into power, or noise beyond the light was cut off."""

    @abstractmethod
    def __call__(self, wavelengths_nm: ArrayLike) -> Floats:
        """The spectral density, with a peak of 1."""

    @abstractmethod
    def _shares(self, ascending_nm: Floats) -> Floats:
        """Unnormalised weights for two or more distinct wavelengths."""

    def wavelengths(self, count: int = 21) -> Floats:
        """Even samples across the band; one, if the band has no width."""
        low, high = self.band_nm
        if low == high or count == 1:
            return np.array([self.centre_nm])
        return np.linspace(low, high, count).round(9)

    def weights(self, wavelengths_nm: ArrayLike) -> Floats:
        """Quadrature weights, with a sum of 1, for samples at any wavelengths in any order."""
        samples = np.atleast_1d(np.asarray(wavelengths_nm, dtype=float))
        distinct, index, repeats = np.unique(samples, return_inverse=True, return_counts=True)
        shares = self._shares(distinct) if len(distinct) > 1 else np.ones(1)
        return np.asarray((shares / repeats)[index] / shares.sum())


class GaussianSpectrum(Spectrum):
    """A Gaussian in wavelength; with no width, a single line."""

    def __init__(self, centre_nm: float, fwhm_nm: float = 0.0) -> None:
        self.centre_nm, self.fwhm_nm = centre_nm, fwhm_nm
        reach = _GAUSSIAN_REACH * fwhm_nm
        self.band_nm = (round(centre_nm - reach, 9), round(centre_nm + reach, 9))

    def __call__(self, wavelengths_nm: ArrayLike) -> Floats:
        offset = np.asarray(wavelengths_nm, dtype=float) - self.centre_nm
        if not self.fwhm_nm:
            return np.asarray(offset == 0, dtype=float)
        return np.asarray(np.exp2(-4 * (offset / self.fwhm_nm) ** 2))

    def _shares(self, ascending_nm: Floats) -> Floats:
        steps = np.diff(ascending_nm)
        if self.fwhm_nm and np.ptp(steps) < 1e-6 and steps[0] <= self.fwhm_nm:
            # On even samples that resolve a Gaussian, the plain sum converges faster than any power.
            shares = self(ascending_nm)
            if shares.max() >= 0.5:
                return shares
        fine = self.wavelengths(2001)
        return _spread(fine, self(fine), ascending_nm)


class MeasuredSpectrum(Spectrum):
    """Linear between its points. The faint tails and the noise beyond them are left out."""

    def __init__(self, ascending_nm: Floats, intensity: Floats) -> None:
        self._wavelengths, self._intensity = ascending_nm, np.maximum(intensity, 0) / intensity.max()
        self.floor = _noise_floor(intensity / intensity.max())
        self.band_nm = self._find_band()
        fine = np.linspace(*self.band_nm, 4001)
        density = self(fine)
        self.centre_nm = round(float(np.average(fine, weights=density)), 3)
        self.fwhm_nm = float(np.ptp(fine[density >= density.max() / 2]))

    def _find_band(self) -> tuple[float, float]:
        lit = np.flatnonzero(self._intensity >= self.floor)
        kept = slice(max(lit[0] - 1, 0), lit[-1] + 2)
        fine = np.linspace(self._wavelengths[kept][0], self._wavelengths[kept][-1], 4001)
        power = np.cumsum(np.interp(fine, self._wavelengths, self._intensity))
        first, last = np.searchsorted(power / power[-1], [_TAIL_SHARE, 1 - _TAIL_SHARE])
        return round(float(fine[max(first - 1, 0)]), 3), round(float(fine[min(last + 1, 4000)]), 3)

    def __call__(self, wavelengths_nm: ArrayLike) -> Floats:
        samples = np.asarray(wavelengths_nm, dtype=float)
        inside = (samples >= self.band_nm[0]) & (samples <= self.band_nm[1])
        return np.asarray(np.interp(samples, self._wavelengths, self._intensity) * inside)

    def _shares(self, ascending_nm: Floats) -> Floats:
        fine = np.linspace(*self.band_nm, 20001)
        return _spread(fine, self(fine), ascending_nm)


def _noise_floor(signed: Floats) -> float:
    """Noise shows as many single-point spikes on the baseline. Only what stands clear of them is light."""
    spikes = signed[1:-1] - np.maximum(signed[:-2], signed[2:])
    spikes = spikes[(spikes > 0) & (signed[1:-1] < 0.2)]
    noise = float(np.median(spikes)) if len(spikes) >= 10 else 0.0
    return min(max(_NOISE_FLOOR, _CLEAR_OF_NOISE * noise), 0.2)


def _spread(fine_nm: Floats, power: Floats, ascending_nm: Floats) -> Floats:
    """Integrates the spectrum against the linear interpolant of the samples, held level beyond them."""
    count = len(ascending_nm)
    place = np.interp(fine_nm, ascending_nm, np.arange(count))
    below = np.minimum(place.astype(int), count - 2)
    upper = power * (place - below)
    return np.asarray(np.bincount(below, power - upper, count) + np.bincount(below + 1, upper, count), float)


def read_spectrum(
    path: Path, unit: str | None = None, column: str | None = None, crop_nm: tuple[float, float] | None = None
) -> Spectrum:
    """A table of wavelength and intensity. `unit` is that of the wavelengths, if the header has none."""
    series = read_file(path, unit, ("intensity",), column)
    label = series[0].column.label
    if re.search(r"\bdb[mw]?\b", plain_words(label)):
        raise DataError(path, None, "the intensities are in dB. Give linear ones")
    nm, power = merge(series)
    if crop_nm:
        if (kept := (nm >= crop_nm[0]) & (nm <= crop_nm[1])).sum() < 2:
            remedy = f"'crop' leaves no spectrum: the file spans {nm[0]:g} to {nm[-1]:g} nm. Widen it"
            raise DataError(path, None, remedy)
        nm, power = nm[kept], power[kept]
    if _PER_EV.search(label):
        power = power / np.maximum(nm, 1e-9) ** 2
    counts_photons = bool(_PHOTONS.search(plain_words(label)) and not _WATTS.search(label))
    if counts_photons:
        power = power / np.maximum(nm, 1e-9)
    if power.max() <= 0 or -np.quantile(power, 0.1, method="lower") > power.max():
        raise DataError(path, None, "the intensities are not positive. Give linear intensities, not dB")
    spectrum = _light_of(nm, power, bool(crop_nm)) if len(nm) > 1 else GaussianSpectrum(float(nm[0]))
    spectrum.source = path.name + f", {label!r}" * bool(label) + ", from photons to power" * counts_photons
    spectrum.warnings = tuple(f"the spectrum in {path.name} {doubt}" for doubt in spectrum.warnings)
    spectrum.is_corrected |= counts_photons
    return spectrum


def _light_of(nm: Floats, power: Floats, is_cropped: bool) -> MeasuredSpectrum:
    """The whole of it, unless what lies beyond its light would move the band."""
    spectrum, lit, found = MeasuredSpectrum(nm, power), lit_points(power), []
    (low, high), light = spectrum.band_nm, MeasuredSpectrum(nm[lit], power[lit])
    slack = _SAME_BAND * (light.band_nm[1] - light.band_nm[0])
    if low < nm[lit][0] - slack or high > nm[lit][-1] + slack:
        spectrum, light.is_corrected = light, True
        found.append(
            f"has only noise or lone spikes outside {light.band_nm[0]:.4g} to {light.band_nm[1]:.4g} nm, "
            "which were left out: say where the light is with 'crop'"
        )
    if spectrum.floor > _NOISY:
        found.append(
            f"is so noisy that its ends under {spectrum.floor:.0%} of its peak were left out: "
            "average more scans, or keep only the light with 'crop'"
        )
    spectrum.warnings = (*found, *doubts(nm, power, spectrum.band_nm, is_cropped))
    return spectrum
