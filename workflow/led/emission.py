"""What is known of a design once its runs are solved. Tables and figures are drawn from this alone.

Powers are relative to the same dipole in the unbounded emitter medium.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from outcouple.solver.arrays import Floats
from outcouple.workflow.study import Design

# Where the file is that a run or a voxel job wrote, by its key.
Files: TypeAlias = Callable[[str], Path]

POWERS = ("purcell", "top", "cone", "normal", "bottom", "absorbed", "guided", "window")


@dataclass(frozen=True)
class Pattern:
    """Power for each steradian of the top medium, weighted by the spectrum."""

    theta_deg: Floats
    phi_deg: Floats  # from 0, up to but without 360
    intensity: Floats  # [θ, φ]


@dataclass(frozen=True)
class Bands:
    """Power for each steradian along two azimuths, not weighted by the spectrum."""

    wavelength_nm: Floats
    theta_deg: Floats  # positive along the first azimuth, negative along the second
    azimuths_deg: tuple[float, float]
    intensity: Floats  # [wavelength, θ]


@dataclass(frozen=True)
class Emission:
    """The light of one structure. What was not measured is NaN, or None."""

    powers: dict[str, Floats]  # each of `POWERS` at the design's wavelengths; `normal` is for a steradian
    means: dict[str, float]  # the same, weighted by the spectrum
    absorbed: dict[str, Floats] = field(default_factory=dict)  # in each region that has loss
    site_top: Floats | None = None  # weighted by the spectrum, for each site of the well
    site_purcell: Floats | None = None
    pattern: Pattern | None = None
    bands: Bands | None = None
    sampling_error: float = 0.0  # of the mean `top`, from the finite number of wavelengths or angles
    stop_error: float = 0.0  # of the mean `top`, from the finite time


@dataclass(frozen=True)
class WellMap:
    """The enhancement of each site: its `top` over the mean `top` of the flat LED."""

    x: Floats
    y: Floats
    depth: Floats
    weight: Floats
    enhancement: Floats
    purcell: Floats
    outline: Floats  # [corner, axis] of the area that is averaged over; empty for listed positions


@dataclass(frozen=True)
class DesignResult:
    design: Design
    summary: dict[str, Any]  # its row of enhancement.csv
    warnings: tuple[str, ...]  # why it is not converged
    notes: tuple[str, ...]
    wavelengths: Floats
    weights: Floats  # in the spectrum, with a sum of 1
    flat: Emission
    crystal: Emission | None
    exact: dict[str, Floats]  # `purcell`, `top`, `cone` and `bottom` of the flat LED, by the planar solver
    well: WellMap | None
    runs: tuple[dict[str, Any], ...]  # its rows of runs.csv
