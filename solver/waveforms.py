"""The time dependence of the sources. Frequencies here are 1 / wavelength."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Complexes, Floats
from outcouple.solver.errors import SetupError

# A Gaussian is cut this many standard deviations out in time, at 4e-6 of its peak. Its band is taken wider,
# since the reactive field at a dipole is up to thousands of times the part that does work, and aliases too.
TAIL, BAND = 5.0, 6.0


class Waveform(ABC):
    def __post_init__(self) -> None:
        if not all(0 < value < np.inf for value in vars(self).values()):
            raise SetupError(f"{self}: every number must be positive.")

    @abstractmethod
    def __call__(self, times: Floats) -> Floats: ...

    @property
    @abstractmethod
    def duration(self) -> float:
        """The time after which it is zero."""

    @property
    @abstractmethod
    def centre(self) -> float:
        """The frequency that matters most."""

    @property
    @abstractmethod
    def highest(self) -> float:
        """The highest frequency in it."""

    def analytic(self, times: Floats) -> Complexes:
        """What drives complex fields."""
        return self(times) + 0j

    @property
    def lowest_analytic(self) -> float:
        """The lowest frequency in `analytic`, which may be negative."""
        return -self.highest


def _envelope(times: Floats, width: float) -> tuple[Floats, Floats]:
    """The time from the peak, and a Gaussian that starts at time zero."""
    shifted = times - TAIL * width
    return shifted, np.maximum(np.exp(-0.5 * (shifted / width) ** 2) - np.exp(-0.5 * TAIL**2), 0)


@dataclass(frozen=True)
class Pulse(Waveform):
    """A modulated Gaussian. It is odd about its peak, so it leaves no charge behind."""

    wavelength: float
    bandwidth: float = 0.1

    @classmethod
    def covering(cls, wavelengths: ArrayLike) -> "Pulse":
        """A short pulse with these wavelengths within two standard deviations of its centre."""
        if not np.size(wavelengths):
            raise SetupError("A pulse needs at least one wavelength to cover.")
        frequencies = 1 / np.asarray(wavelengths, dtype=float)
        centre = float(frequencies.max() + frequencies.min()) / 2
        return cls(1 / centre, max(0.1, float(np.ptp(frequencies)) / (4 * centre)))

    @property
    def _width(self) -> float:
        return self.wavelength / (2 * np.pi * self.bandwidth)

    def __call__(self, times: Floats) -> Floats:
        return self.analytic(times).real

    def analytic(self, times: Floats) -> Complexes:
        shifted, envelope = _envelope(times, self._width)
        return np.asarray(1j * envelope * np.exp(-2j * np.pi * shifted / self.wavelength))

    @property
    def duration(self) -> float:
        return 2 * TAIL * self._width

    @property
    def centre(self) -> float:
        return 1 / self.wavelength

    @property
    def highest(self) -> float:
        return self.centre * (1 + BAND * self.bandwidth)

    @property
    def lowest_analytic(self) -> float:
        return self.centre * (1 - BAND * self.bandwidth)


@dataclass(frozen=True)
class Gaussian(Waveform):
    """exp(-t² / 2 width²). It has a DC part, so a current with this shape leaves a static field."""

    width: float

    def __call__(self, times: Floats) -> Floats:
        return _envelope(times, self.width)[1]

    @property
    def duration(self) -> float:
        return 2 * TAIL * self.width

    @property
    def centre(self) -> float:
        return 1 / (2 * np.pi * self.width)

    @property
    def highest(self) -> float:
        return BAND * self.centre


@dataclass(frozen=True)
class DifferentiatedGaussian(Gaussian):
    """The derivative of a Gaussian, scaled to a peak of 1."""

    def __call__(self, times: Floats) -> Floats:
        shifted, envelope = _envelope(times, self.width)
        return np.asarray(-shifted / self.width * envelope * np.exp(0.5))


@dataclass(frozen=True)
class Continuous(Waveform):
    """cos(ωt), switched on by a raised cosine."""

    wavelength: float
    ramp_periods: float = 5.0

    def __call__(self, times: Floats) -> Floats:
        # The derivative of ramp · sin(ωt) / ω, so that switching on leaves no charge.
        omega, ramp = 2 * np.pi / self.wavelength, self.ramp_periods * self.wavelength
        angle = np.pi * np.clip(times / ramp, 0, 1)
        level, slope = (1 - np.cos(angle)) / 2, np.pi / (2 * ramp) * np.sin(angle)
        return np.asarray(level * np.cos(omega * times) + slope * np.sin(omega * times) / omega)

    @property
    def duration(self) -> float:
        return np.inf

    @property
    def centre(self) -> float:
        return 1 / self.wavelength

    @property
    def highest(self) -> float:
        return self.centre * (1.5 + 2 / self.ramp_periods)
