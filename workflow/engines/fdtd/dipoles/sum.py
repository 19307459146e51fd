"""The incoherent sum of dipole runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.fdtd.crosstalk import in_focus
from outcouple.workflow.engines.fdtd.dipoles.powers import within_cone
from outcouple.workflow.engines.fdtd.recipe import Ensemble
from outcouple.workflow.led.emission import POWERS, Bands, Emission, Pattern, Polarised, Spectra
from outcouple.workflow.led.record import Record
from outcouple.workflow.led.symmetry import Operation

_STANDARD_ERRORS = 2.5  # for 95%, from the five or so independent draws that a band of 21 samples holds


def run_shares(ensemble: Ensemble) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    for term in ensemble.terms:
        shares[term.run] += ensemble.weights[term.site] * term.share
    return shares


def sum_dipoles(
    ensemble: Ensemble,
    records: Mapping[str, Record],
    weights: Floats,
    regions: Sequence[str],
    cone_deg: float,
    second_azimuth_deg: float = 45.0,
) -> Emission:
    """The records hold relative powers. `weights` are those of their wavelengths in the spectrum."""
    factors = run_shares(ensemble)
    images: dict[tuple[str, Operation], float] = defaultdict(float)
    by_site = {name: np.zeros(len(ensemble.sites)) for name in ("top", "bottom", "purcell")}
    for term in ensemble.terms:
        images[term.run, term.operation] += ensemble.weights[term.site] * term.share
        for name, values in by_site.items():
            values[term.site] += term.share * np.sum(weights * records[term.run].arrays.get(name, np.nan))
    first = records[ensemble.terms[0].run]

    def total(name: str) -> Floats:
        if any(name not in records[key].arrays for key in factors):
            return np.full(weights.size, np.nan)
        return np.asarray(sum(records[key][name] * factor for key, factor in factors.items()))

    powers = {name: total(name) for name in POWERS}
    if "pixel" in first.arrays:
        powers |= in_focus(total("pixel"), total("neighbours"), weights)
    if "cumulative" in first.arrays:
        cones = [
            f * within_cone(records[key]["theta_deg"], records[key]["cumulative"], cone_deg)
            for key, f in factors.items()
        ]
        powers["cone"] = np.sum(cones, axis=0)
    absorbed: dict[str, Floats] = {}
    if all("absorbed" in records[key].arrays for key in factors):
        absorbed = {name: row for name, row in zip(regions, powers["absorbed"].T, strict=False) if row.any()}
        powers["absorbed"] = powers["absorbed"].sum(axis=1)
    emission = Emission(
        powers=powers,
        means={name: float(weights @ values) for name, values in powers.items()},
        absorbed=absorbed,
        site_top=by_site["top"],
        site_bottom=by_site["bottom"],
        site_purcell=by_site["purcell"],
    )
    azimuths_deg = (0.0, second_azimuth_deg)
    if "intensity" in first.arrays:
        pattern, bands = _directions("intensity", images, records, weights, azimuths_deg)
        emission = replace(emission, pattern=pattern, bands=bands)
    if "bottom_intensity" in first.arrays and powers["bottom"].any():
        pattern, bands = _directions("bottom_intensity", images, records, weights, azimuths_deg)
        emission = replace(emission, bottom_pattern=pattern, bottom_bands=bands)
    if "round_the_rings" in first.arrays:
        sides = zip(("top", "bottom"), total("round_the_rings").transpose(1, 2, 0, 3), strict=True)
        axes = first["wavelengths"], first["theta_deg"]
        polarised = {side: Polarised(*axes, s, p) for side, (s, p) in sides if powers[side].any()}
        emission = replace(emission, polarised=polarised)
    elif "intensity" in first.arrays:
        around = _azimuths(first).size
        mean = np.sum(
            [own * records[key]["intensity"][..., :around].mean(axis=-1) for key, own in factors.items()],
            axis=0,
        )
        emission = replace(emission, unpolarised=Spectra(first["wavelengths"], first["theta_deg"], mean))
    return emission


def spectral_error(power: Floats, weights: Floats) -> float:
    """A sum over even samples errs by the ripple whose period is their spacing, which they cannot show.

    It is taken as the fastest ripples that they do show; and as less, if those are clearly under slower ones.
    """
    power, weights = power[weights > 0], weights[weights > 0]
    if weights.size < 3:
        return 0.0
    rates = np.linspace(0.375, 0.5, weights.size) * [[0.5], [1]]
    ripples = np.exp(2j * np.pi * rates[..., None] * np.arange(weights.size)) @ (
        weights * (power - weights @ power)
    )
    slow, fast = np.sqrt(np.mean(abs(ripples) ** 2, axis=1))
    return float(_STANDARD_ERRORS * fast * (2 * fast / slow if 2 * fast < slow else 1))


def _azimuths(record: Record) -> Floats:
    """Without the one that closes the circle."""
    phi = record["phi_deg"]
    return np.asarray(phi[phi < phi[0] + 360 - 1e-9])


def _directions(
    name: str,
    images: Mapping[tuple[str, Operation], float],
    records: Mapping[str, Record],
    weights: Floats,
    azimuths_deg: tuple[float, float],
) -> tuple[Pattern, Bands]:
    first = records[next(iter(images))[0]]
    theta, phi = first["theta_deg"], _azimuths(first)
    pattern, cuts = np.zeros((theta.size, phi.size)), np.zeros((weights.size, theta.size, 2))
    for (key, operation), factor in images.items():
        intensity = records[key][name][..., : phi.size]
        pattern += _seen_at(np.tensordot(weights * factor, intensity, 1), phi, operation, phi)
        cuts += factor * _seen_at(intensity, phi, operation, np.array(azimuths_deg))
    signed = np.r_[-theta[:0:-1], theta]
    diagram = np.concatenate([cuts[:, :0:-1, 1], cuts[:, :, 0]], axis=1)
    return Pattern(theta, phi, pattern), Bands(first["wavelengths"], signed, azimuths_deg, diagram)


def _seen_at(intensity: Floats, phi_deg: Floats, operation: Operation, azimuths_deg: Floats) -> Floats:
    """The pattern [..., φ] of a dipole's image, from its own at evenly spaced azimuths."""
    place = (operation.sign * (azimuths_deg - operation.angle_deg) - phi_deg[0]) % 360 * phi_deg.size / 360
    below = np.floor(place).astype(int)
    lower, upper = (intensity.take(below + n, axis=-1, mode="wrap") for n in (0, 1))
    return np.asarray(lower + (place - below) * (upper - lower))
