"""The plane waves that cover the light cone of an infinite crystal."""

import math
from typing import Literal

import numpy as np

from outcouple.workflow.engines.fdtd.dipoles.plan import stencil_orders
from outcouple.workflow.engines.fdtd.media import FittedDevice
from outcouple.workflow.engines.fdtd.problem import Problem
from outcouple.workflow.engines.fdtd.unit_cell.run import FOLDS, LatticeKind, Wave, WaveRun
from outcouple.workflow.led.device import refractive_index
from outcouple.workflow.led.symmetry import crystal_group, wedge_of
from outcouple.workflow.led.well import Well
from outcouple.workflow.study import Spec

PURCELL_COUNT = 5  # holes per side of the finite crystal that gives an infinite one its Purcell factor
LARGER_COUNT = 9  # and of the one that shows how far that has converged
_SPARSE = 2 / 3  # of the rings that air would get, for a side that is of less interest
_AZIMUTH_SPACING = 1.8  # along a ring, over the spacing of the rings
_BUNCHING = 0.9  # ring j of n is at sin(_BUNCHING j / n) / sin(_BUNCHING) of the way to the horizon
_WIDTHS_A_RING = 1.3  # the rings' spacing in sin θ, over the relative FWHM that they resolve
_CLOSEST_RINGS, _WIDEST_RINGS = 0.025, 0.07
_FWHM = 2.355  # of a Gaussian, in standard deviations
_BLUR_REACH = 5
_BINS = 80  # across the spectrum
_MAX_BINS = 400
_BATCH_CELLS = 30_000_000  # enough to fill a GPU


def blur_nm(spec: Spec) -> float:
    """The standard deviation by which a narrow spectrum is widened, so that no resonance falls between rings.

    A resonance moves in angle as the wavelength changes, so the power over all angles is smooth in it.
    """
    spacing = min(_CLOSEST_RINGS, 1 / (spec.simulation.angles or 1))
    needed = spacing / _WIDTHS_A_RING * spec.emitter.wavelength
    return round(math.sqrt(max(needed**2 - spec.emitter.emission.fwhm_nm**2, 0)) / _FWHM, 6)


def spectral_bins(spec: Spec, wavelengths: tuple[float, ...]) -> tuple[float, ...]:
    """Even bins over the spectrum and the wavelengths, with room for the blur."""
    (low, high), reach = spec.emitter.emission.band_nm, _BLUR_REACH * blur_nm(spec)
    first, last = min(low, *wavelengths) - reach, max(high, *wavelengths) + reach
    count = min(math.ceil(_BINS * (last - first) / max(high - low, reach) - 1e-9), _MAX_BINS)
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
    lattice: LatticeKind = "none"
    group = None
    if patterned:
        lattice, group = (
            "rectangular" if patterned.lattice == "lines" else patterned.lattice,
            crystal_group(spec),
        )
    waves = []
    for ring, wave_number in enumerate(rings):
        for azimuth in _azimuths(ring, *wedge_of(group)) if group else [0.0]:
            waves.append(Wave(wave_number=wave_number, azimuth_deg=azimuth, polarization="s"))
            waves.append(Wave(wave_number=wave_number, azimuth_deg=azimuth, polarization="p"))
    # Sites beside a metal are few, and what they read counts for little in an average.
    order = np.quantile(
        stencil_orders(device, problem, well.sites), 0.25 * bool(well.outline), method="lower"
    )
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
            order=int(order),
            weights=spectrum.weights(problem.wavelengths).round(12).tolist(),
            blur=blur_nm(spec),
            side=side,
            lesser_group=group if group and len(group) < 2 * FOLDS[lattice] else None,
        )
        for first in range(batches)
    )


def _azimuths(ring: int, first_deg: float, wedge_deg: float) -> list[float]:
    """Every other ring has midpoints, so that no azimuth is on all rings, and none is missed by all."""
    count = 1 + bool(ring) * max(1, round(math.radians(wedge_deg) * ring / _AZIMUTH_SPACING))
    shares = (np.arange(count) + 0.5) / count if ring % 2 else np.linspace(0, 1, count)
    return [round(first_deg + wedge_deg * share, 9) for share in shares.tolist()]


def _rings(spec: Spec, index: float, sparse: bool) -> list[float]:
    """Lateral wave numbers, from the normal to the horizon of the shorter wavelengths."""
    spectrum, centre = spec.emitter.emission, spec.emitter.wavelength
    # A guided resonance crosses the spectrum while k moves by its group index times the relative width,
    # so a narrower spectrum needs closer rings.
    spacing = min(max(_WIDTHS_A_RING * spectrum.fwhm_nm / centre, _CLOSEST_RINGS), _WIDEST_RINGS)
    count = spec.simulation.angles or math.ceil((1 if sparse else index) / spacing - 0.5)
    count = math.ceil(_SPARSE * count) if sparse else count
    shortest = min(centre - spectrum.fwhm_nm, *(spec.simulation.wavelengths or (centre,)))
    shortest -= _FWHM * blur_nm(spec)
    # The outer rings carry the most power, and cover the most angle, so they lie a little closer.
    sines = np.sin(_BUNCHING * np.arange(count + 1) / count) / math.sin(_BUNCHING)
    last_gap = sines[-1] - sines[-2]
    sines = np.r_[sines, np.arange(1 + last_gap, centre / shortest, last_gap)]
    sines = sines[sines < centre / shortest - last_gap / 4]
    return [round(2 * math.pi * index / centre * sine, 14) for sine in sines.tolist()]
