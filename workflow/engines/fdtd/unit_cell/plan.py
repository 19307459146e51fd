"""The plane waves that cover the light cone of an infinite crystal."""

import math
from typing import Literal

import numpy as np

from outcouple.geometry import clearance
from outcouple.workflow.engines.fdtd.dipoles.plan import place_in_cell, stencil_order, stencil_reach
from outcouple.workflow.engines.fdtd.media import FittedDevice
from outcouple.workflow.engines.fdtd.problem import Problem
from outcouple.workflow.engines.fdtd.unit_cell.probes import FOLDS
from outcouple.workflow.engines.fdtd.unit_cell.run import Wave, WaveRun
from outcouple.workflow.led.device import refractive_index
from outcouple.workflow.led.well import Well
from outcouple.workflow.study import Spec

PURCELL_COUNT = 5  # holes a side of the finite crystal that gives an infinite one its Purcell factor
LARGER_COUNT = 9  # and of the one that shows how far that has converged
_SPARSE = 2 / 3  # of the rings that air would get, for a side that is of less interest
_AZIMUTH_SPACING = 1.8  # along a ring, over the spacing of the rings
_BUNCHING = 0.9  # ring j of n is at sin(_BUNCHING j / n) / sin(_BUNCHING) of the way to the horizon
_BINS = 80  # across the spectrum
_MAX_BINS = 400
_BATCH_CELLS = 30_000_000  # enough to fill a GPU


def spectral_bins(spec: Spec, wavelengths: tuple[float, ...]) -> tuple[float, ...]:
    """Even bins over the spectrum and the wavelengths; a single line keeps the wavelengths as points."""
    low, high = spec.emitter.emission.band_nm
    if low == high:
        return wavelengths
    first, last = min(low, *wavelengths), max(high, *wavelengths)
    count = min(math.ceil(_BINS * (last - first) / (high - low) - 1e-9), _MAX_BINS)
    return tuple(np.linspace(first, last, count + 1).round(9).tolist())


def wave_runs(
    spec: Spec,
    device: FittedDevice,
    problem: Problem,
    well: Well,
    side: Literal["top", "bottom"],
    sparse: bool,
) -> tuple[WaveRun, ...]:
    medium = device.top_medium if side == "top" else device.materials[0]
    rings = _rings(spec, refractive_index(medium, spec.emitter.wavelength).real, sparse)
    patterned = spec.crystal if device.scene.solids else None
    lattice: Literal["square", "hexagonal", "none"] = patterned.lattice if patterned else "none"
    wedge_deg = 180 / FOLDS[lattice]
    waves = []
    for ring, wave_number in enumerate(rings):
        intervals = max(1, round(math.radians(wedge_deg) * ring / _AZIMUTH_SPACING)) if patterned else 0
        for azimuth in np.linspace(0, wedge_deg, intervals + 1 if ring else 1).round(9).tolist():
            waves.append(Wave(wave_number=wave_number, azimuth_deg=azimuth, polarization="s"))
            waves.append(Wave(wave_number=wave_number, azimuth_deg=azimuth, polarization="p"))
    # Sites beside a wall are few, and what they read counts for little in an average.
    gap = float(
        np.quantile(
            clearance(device.scene, well.sites, stencil_reach(problem.domain, well)),
            0.25 if well.outline else 0.0,
        )
    )
    steps, _ = place_in_cell(problem.domain, tuple(well.sites[0]))
    spectrum = spec.emitter.emission
    batches = min(math.ceil(len(waves) * math.prod(problem.domain.shape) / _BATCH_CELLS), len(waves))
    return tuple(
        WaveRun(
            problem=problem,
            waves=tuple(waves[first::batches]),
            lattice=lattice,
            sites=well.sites.tolist(),
            hosts=well.hosts.tolist(),
            shares=spec.emitter.shares,
            order=stencil_order(steps, gap),
            weights=spectrum.weights(problem.wavelengths).round(12).tolist(),
            binned=spectrum.fwhm_nm > 0,
            side=side,
        )
        for first in range(batches)
    )


def _rings(spec: Spec, index: float, sparse: bool) -> list[float]:
    """Lateral wave numbers, from the normal to the horizon of the shorter wavelengths."""
    spectrum, centre = spec.emitter.emission, spec.emitter.wavelength
    # A guided resonance crosses the spectrum while k moves by its group index times the relative width,
    # so a narrower spectrum needs closer rings.
    spacing = min(max(1.3 * spectrum.fwhm_nm / centre, 0.025), 0.07)
    count = spec.simulation.angles or math.ceil((1 if sparse else index) / spacing - 0.5)
    count = math.ceil(_SPARSE * count) if sparse else count
    shortest = min(centre - spectrum.fwhm_nm, *(spec.simulation.wavelengths or (centre,)))
    # The outer rings carry the most power, and cover the most angle, so they lie a little closer.
    sines = np.sin(_BUNCHING * np.arange(count + 1) / count) / math.sin(_BUNCHING)
    last_gap = sines[-1] - sines[-2]
    sines = np.r_[sines, np.arange(1 + last_gap, centre / shortest, last_gap)]
    sines = sines[sines < centre / shortest - last_gap / 4]
    return [round(2 * math.pi * index / centre * sine, 14) for sine in sines.tolist()]
