"""The light of a structure, as any engine gives it.

Powers are relative to the same dipole in the unbounded emitter medium.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from outcouple.solver.arrays import Floats

Side: TypeAlias = Literal["top", "bottom"]
SIDES: tuple[Side, Side] = ("top", "bottom")
POWERS = ("purcell", "top", "cone", "normal", "bottom", "absorbed", "guided", "window")
PIXEL_POWERS = ("pixel", "neighbours")  # in the image of an array: its lit cell, and the eight round that
# A side that gets less counts as getting no light. It is of the emitted power, or of the bulk dipole's if
# that is smaller: a metal that quenches the well raises the first, and takes no light from either side.
DARK = 1e-4


def is_dark(means: Mapping[str, float], side: str) -> bool:
    """`means` are an `Emission`'s, and `side` is "top" or "bottom". What was not measured is not dark."""
    return means[side] < DARK * min(means["purcell"], 1)


def emits_downwards(means: Mapping[str, float]) -> bool:
    """Whether light leaves through the bottom alone."""
    return is_dark(means, "top") and not is_dark(means, "bottom")


@dataclass(frozen=True)
class Pattern:
    """Power per steradian of a half-space, weighted by the spectrum."""

    theta_deg: Floats
    phi_deg: Floats  # from 0, up to but without 360
    intensity: Floats  # [θ, φ]
    blur_deg: float = 0.0  # the standard deviation of the window over which it was averaged


@dataclass(frozen=True)
class Bands:
    """Power per steradian along two azimuths, not weighted by the spectrum."""

    wavelength_nm: Floats
    theta_deg: Floats  # positive along the first azimuth, negative along the second
    azimuths_deg: tuple[float, float]
    intensity: Floats  # [wavelength, θ]
    broadening: float = 0.0  # the relative width in wavelength that was added to the lines

    @property
    def cuts(self) -> tuple[Floats, Floats]:
        """The angles from the normal, and the intensity [wavelength, θ, azimuth]."""
        middle = self.theta_deg.size // 2
        halves = self.intensity[:, middle:], self.intensity[:, middle::-1]
        return self.theta_deg[middle:], np.stack(halves, axis=-1)


@dataclass(frozen=True)
class Spectra:
    """Power per steradian as a mean over the azimuth, not weighted by the spectrum."""

    wavelength_nm: Floats
    theta_deg: Floats
    intensity: Floats  # [wavelength, θ]


@dataclass(frozen=True)
class Polarised:
    """The two parts of `Spectra`."""

    wavelength_nm: Floats
    theta_deg: Floats
    s: Floats  # [wavelength, θ]
    p: Floats


@dataclass(frozen=True)
class WaveVectors:
    """The emitted power by the wave vector along the layers, over that of vacuum, at one wavelength."""

    wavelength_nm: float
    u: Floats
    s: Floats  # power per unit of u
    p: Floats
    broadening: float  # the half-width that was given to lines too sharp to show
    light_lines: dict[str, float]  # the index of the half-spaces, incoherent layers and wells' layers


@dataclass(frozen=True)
class Emission:
    """The light of one structure. What was not measured is NaN, or None."""

    powers: dict[str, Floats]  # each of `POWERS` at the design's wavelengths; `normal` is per steradian
    means: dict[str, float]  # the same, weighted by the spectrum
    absorbed: dict[str, Floats] = field(default_factory=dict)  # in each region that has loss
    site_top: Floats | None = None  # weighted by the spectrum, for each site of the well
    site_purcell: Floats | None = None
    pattern: Pattern | None = None
    bands: Bands | None = None
    sampling_error: float = 0.0  # of the mean `top`, from the finite number of wavelengths or angles
    stop_error: float = 0.0  # of the mean `top`, from the finite time
    wave_vectors: WaveVectors | None = None
    # In the bottom medium, with θ from the downward normal. None if it has no far field.
    bottom_pattern: Pattern | None = None
    bottom_bands: Bands | None = None
    site_bottom: Floats | None = None
    polarised: dict[str, Polarised] = field(default_factory=dict)  # in "top" and "bottom"
    unpolarised: Spectra | None = None  # of the top, where its parts were not recorded

    @property
    def lit_sides(self) -> list[Side]:
        return [side for side in SIDES if not is_dark(self.means, side)]

    def pattern_of(self, side: str) -> Pattern | None:
        return self.pattern if side == "top" else self.bottom_pattern

    def bands_of(self, side: str) -> Bands | None:
        return self.bands if side == "top" else self.bottom_bands

    def spectra_of(self, side: str) -> Spectra | None:
        if parts := self.polarised.get(side):
            return Spectra(parts.wavelength_nm, parts.theta_deg, parts.s + parts.p)
        return self.unpolarised if side == "top" else None


@dataclass(frozen=True)
class WellMap:
    """The enhancement of each site: its `top` over the flat LED's mean, or `bottom` if that matters more."""

    x: Floats
    y: Floats
    depth: Floats
    weight: Floats
    enhancement: Floats
    purcell: Floats
    outline: Floats  # [corner, axis] of the area that is averaged over; empty for listed positions


@dataclass(frozen=True)
class Section:
    """A plane without the absorbers. u and v are its two axes, in nm."""

    plane: Literal["xz", "xy"]
    u: Floats
    v: Floats
    index: Floats  # [u, v]: the real refractive index; NaN in a metal
    field: Floats | None  # [u, v]: |E|² at the central wavelength
    dipole: tuple[float, float] | None  # projected onto the plane
    sheet: float | None = None  # the v of a whole sheet of dipoles
    cut: float | None = None  # the plane's y or z
    source: float | None = None  # that of the dipole or the sheet
    axis: str = ""  # of the dipoles whose field this is; a letter for each
