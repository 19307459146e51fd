"""The emission of an infinite crystal, from the records of its plane waves.

The waves lie on rings of equal lateral wave number, so each wavelength sees the rings at its own angles.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.fdtd.unit_cell.mean_stack import mean_stack_intensity
from outcouple.workflow.engines.fdtd.unit_cell.probes import GRAZING_COSINE
from outcouple.workflow.engines.fdtd.unit_cell.run import FOLDS, Wave, WaveRun
from outcouple.workflow.led.emission import Bands, Emission, Pattern, Polarised
from outcouple.workflow.led.record import Record
from outcouple.workflow.led.symmetry import wedge_of

_THETA_DEG = np.linspace(0, 90, 46)
_PHI_DEG = np.arange(0, 360, 3.0)
_COSINE_NODES = 400


@dataclass(frozen=True)
class _Ring:
    wave_number: float
    cosine: Floats  # [bin], of the angle to the normal; zero past the horizon
    mean: Floats  # [bin]: the intensity, averaged round the ring
    polarised: Floats  # [s or p, bin]: its two parts
    alternating: Floats  # [bin]: the fastest wave along it that its azimuths can show
    around: Floats  # [bin, φ]
    sites: Floats  # [site]: the power for a unit area of wave vectors, weighted by the spectrum
    drifts: Floats  # each wave's share of the change in the weighted `mean` as its run ended


def sum_waves(
    batches: Sequence[tuple[WaveRun, Record]], wavelengths: Floats, cone_deg: float
) -> tuple[Emission, dict[str, float]]:
    """`top`, `cone` and `normal`, with the waves' side as the top; and their sampling errors.

    Their spectra are as sharp as `wavelengths` can show, and no sharper.
    """
    run = batches[0][0]
    bins, weights = np.array(run.problem.wavelengths), run.blurred_weights
    rings = _rings(batches)
    binned, errors = {"normal": rings[0].mean}, {"normal": 0.0}
    for name, half_angle_deg in (("top", 90.0), ("cone", cone_deg)):
        binned[name], errors[name] = _cone(run, rings, half_angle_deg)
    means = {name: float(run.weights @ values) for name, values in binned.items()}
    spacing = bins[1] - bins[0] if run.blur else np.ptp(bins) / 20
    blur = np.maximum(1 - abs(wavelengths[:, None] - bins) / spacing, 0)
    blur /= blur.sum(axis=1, keepdims=True)

    shares = _interpolation(rings, np.cos(np.radians(_THETA_DEG)))
    around = np.array([ring.around for ring in rings])
    pattern = np.einsum("btr,rbp->tp", shares * weights[:, None, None], around, optimize=True)
    wedge_deg = 180 / FOLDS[run.lattice]
    first, second = (
        np.einsum("btr,rb->bt", shares, around[..., _PHI_DEG.searchsorted(phi)]) for phi in (0, wedge_deg)
    )
    s, p = np.einsum("btr,rkb->kbt", shares, np.array([ring.polarised for ring in rings]))
    signed = np.r_[-_THETA_DEG[:0:-1], _THETA_DEG]
    radii = np.array([ring.wave_number for ring in rings])
    areas = np.diff(np.r_[0, (radii[1:] + radii[:-1]) / 2, radii[-1]] ** 2) if len(rings) > 1 else np.ones(1)
    sites = areas @ np.array([ring.sites for ring in rings])
    # The waves' drifts have a common part, which adds up, and a part that is each one's own.
    drifts = np.concatenate([area * ring.drifts for area, ring in zip(areas, rings, strict=True)])
    whole = float(areas @ [weights @ ring.mean for ring in rings])
    drift = np.hypot(drifts.sum(), np.linalg.norm(drifts)) / max(whole, 1e-30)
    emission = Emission(
        powers={name: blur @ values for name, values in binned.items()},
        means=means,
        site_top=sites * means["top"] / max(sites.mean(), 1e-30),
        pattern=Pattern(_THETA_DEG, _PHI_DEG, pattern),
        bands=Bands(bins, signed, (0.0, wedge_deg), np.concatenate([second[:, :0:-1], first], axis=1)),
        sampling_error=errors["top"],
        stop_error=float(drift * means["top"]),
        polarised={"top": Polarised(bins, _THETA_DEG, s, p)},
    )
    return emission, errors


def _cone(run: WaveRun, rings: Sequence[_Ring], half_angle_deg: float) -> tuple[Floats, float]:
    """The power [bin] within a cone, and the error bar of its mean."""
    weights, shares = run.blurred_weights, _ring_shares(rings, half_angle_deg)
    missed = _missed_of_mean_stack(run, rings, shares, half_angle_deg)
    blurred = run.blurring @ (_integral(rings, half_angle_deg) + missed)
    # A second blur does what the first did, so the difference undoes that to leading order.
    sharpening = blurred - run.blurring @ blurred
    scatter = _ring_scatter(rings, shares, weights)
    if half_angle_deg == 90 and len(rings) > 3:
        even, odd = (weights @ _integral(rings[first::2], 90.0) for first in (0, 1))
        scatter = max(scatter, float(abs(even - odd)) / 2)
    unlike = weights @ missed / 2 if run.problem.mesh else 0.0
    return np.maximum(blurred + sharpening, 0), math.hypot(scatter, unlike, run.weights @ sharpening)


def _missed_of_mean_stack(
    run: WaveRun, rings: Sequence[_Ring], shares: Floats, half_angle_deg: float
) -> Floats:
    """[bin]: what these rings would miss of the crystal's mean stack."""
    known, (cosines, solid_angle) = _cosine_nodes(90.0)[0], _cosine_nodes(half_angle_deg)
    rows = zip(
        mean_stack_intensity(run, known), np.array([ring.cosine for ring in rings]).T, shares, strict=True
    )
    return np.array(
        [
            solid_angle * np.interp(-cosines, -known, exact).mean() - share @ np.interp(-own, -known, exact)
            for exact, own, share in rows
        ]
    )


def _ring_scatter(rings: Sequence[_Ring], shares: Floats, weights: Floats) -> float:
    """Two standard deviations of the mean power in a cone, if what is not smooth from wave to wave is chance.

    That is how resonances act that are narrower than the waves' spacing. One that crosses the rings may fall
    between the azimuths of several in turn, which shows only along them.
    """
    along = weights @ (shares * np.array([ring.alternating for ring in rings]).T)
    return math.hypot(_scatter_across(rings, shares, weights), 2 * float(np.linalg.norm(along)))


def _scatter_across(rings: Sequence[_Ring], shares: Floats, weights: Floats) -> float:
    powers = weights @ (shares * np.array([ring.mean for ring in rings]).T)
    areas = weights @ (shares * _horizon_shape(np.array([ring.cosine for ring in rings]).T))
    powers, areas = powers[areas > 0], areas[areas > 0]
    if areas.size < 3:
        return float(powers.sum()) / 2
    half = 2 if areas.size > 6 else 1
    roughness = np.diff(powers / areas, 2 * half) / math.sqrt(math.comb(4 * half, 2 * half))
    return 2 * math.sqrt(np.average(roughness**2, weights=areas[half:-half] ** 2) * (areas @ areas))


def _rings(batches: Sequence[tuple[WaveRun, Record]]) -> list[_Ring]:
    group = batches[0][0].group
    first_deg, _ = wedge_of(group)
    members: dict[float, list[tuple[Wave, Record, int]]] = defaultdict(list)
    for run, record in batches:
        for index, wave in enumerate(run.waves):
            members[wave.wave_number].append((wave, record, index))
    rings = []
    for wave_number, own in sorted(members.items()):
        azimuths, place = np.unique([wave.azimuth_deg for wave, _, _ in own], return_inverse=True)
        # The two polarisations add, and the ends of the wedge are shared with its images.
        adding = np.eye(azimuths.size)[place].T
        share = np.ones(azimuths.size)
        share[[0, -1]] = 1 if azimuths[0] > first_deg else 0.5
        share /= share.sum()
        fastest = np.cos(np.radians(azimuths - first_deg) * len(group) / 2 * (azimuths.size - 1))
        share, fastest = share @ adding, (share * fastest / (share @ fastest**2)) @ adding
        intensity, cosine, sites, drift = (
            np.array([record[name][index] for _, record, index in own])
            for name in ("intensity", "cosine", "sites", "drift")
        )
        images = np.array(
            [[op.angle_deg + op.sign * azimuth for op in group] for azimuth in azimuths]
        ).ravel()
        spread = np.array([np.interp(_PHI_DEG, images, unit, period=360) for unit in np.eye(images.size)])
        around = np.tensordot(adding, intensity, 1).reshape(images.size, -1).T @ spread
        mean = share @ intensity.mean(axis=1)
        kinds = np.array([[wave.polarization == kind for wave, _, _ in own] for kind in "sp"])
        polarised = share * kinds @ intensity.mean(axis=1)
        # Along the normal, what is s at one azimuth is p at another.
        polarised = polarised if wave_number else np.array([mean, mean]) / 2
        alternating = fastest @ intensity.mean(axis=1) * (azimuths.size > 1)
        parts = polarised, alternating, around, share @ sites, share * drift
        rings.append(_Ring(wave_number, cosine.mean(axis=0), mean, *parts))
    return rings


def _horizon_shape(cosine: Floats) -> Floats:
    """How any surface's emission falls off: as cos θ, and as cos² θ once it reflects nearly all."""
    return np.asarray(cosine**2 / (cosine + 0.4))


def _interpolation(rings: Sequence[_Ring], cosines: Floats) -> Floats:
    """The share [bin, angle, ring] of each ring in the intensity at each angle."""
    known = np.array([ring.cosine for ring in rings]).T
    shares = np.zeros((len(known), cosines.size, len(rings)))
    rows = np.arange(cosines.size)
    for own, share in zip(known, shares, strict=True):
        count = max(1, int(np.sum(own > GRAZING_COSINE)))
        place = np.interp(-cosines, -own[:count], np.arange(count))
        below = place.astype(int)
        share[rows, np.minimum(below + 1, count - 1)] = place - below
        share[rows, below] += 1 - (place - below)
    return np.asarray(
        shares * _horizon_shape(cosines)[:, None] / _horizon_shape(np.maximum(known, 1e-3))[:, None]
    )


def _integral(rings: Sequence[_Ring], half_angle_deg: float) -> Floats:
    """The power [bin] within a cone."""
    means = np.array([ring.mean for ring in rings]).T
    return np.asarray(np.sum(_ring_shares(rings, half_angle_deg) * means, axis=1))


def _ring_shares(rings: Sequence[_Ring], half_angle_deg: float) -> Floats:
    """The solid angle [bin, ring] by which each ring's intensity counts within a cone."""
    cosines, solid_angle = _cosine_nodes(half_angle_deg)
    return np.asarray(solid_angle * _interpolation(rings, cosines).mean(axis=1))


def _cosine_nodes(half_angle_deg: float) -> tuple[Floats, float]:
    """Falling midpoints over a cone, and its solid angle."""
    height = 1 - math.cos(math.radians(half_angle_deg))
    return 1 - height * (np.arange(_COSINE_NODES) + 0.5) / _COSINE_NODES, 2 * math.pi * height
