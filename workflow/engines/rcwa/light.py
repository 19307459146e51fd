"""From a run's record to the crystal's light, with its errors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.interface import Deviation
from outcouple.workflow.engines.rcwa.views import BAND_THETA_DEG, PHI_DEG, SIDES, THETA_DEG
from outcouple.workflow.led.emission import Bands, Emission, Pattern, Polarised
from outcouple.workflow.led.record import Record

_CHANNELS = ("top", "bottom", "guided")
_BALANCING_PASSES = 30


class Reader:
    def __init__(self, regions: Sequence[Sequence[str]], cone_deg: float) -> None:
        """`regions` names the material and the fill of each layer of the cell."""
        self._regions, self._cone_deg = np.array(regions), cone_deg

    def emission(
        self, record: Record, wavelengths: Floats, weights: Floats, lines: Mapping[float, Record]
    ) -> Emission:
        """`lines` are the records of single wavelengths that were solved on their own."""
        means = {name: float(value) for name, value in self._powers(record, "mean").items()}
        means["normal"] = float(record["normal_mean"][0])
        own: dict[str, Floats] = {
            name: np.interp(wavelengths, record["wavelengths"], row)
            for name, row in self._powers(record, "spectrum").items()
        }
        own["normal"] = _near(
            wavelengths, record["normal_wavelengths"], record["normal"], record["wavelengths"]
        )
        spectra = _balanced(own, means, weights)
        for wavelength, line in lines.items():
            found = self._powers(line, "mean") | {"normal": line["normal_mean"][0]}
            for name, row in spectra.items():
                row[np.searchsorted(wavelengths, wavelength)] = found[name]
        absorbed = {
            name.removeprefix("absorbed:"): spectra.pop(name) for name in list(spectra) if ":" in name
        }
        means = {name: value for name, value in means.items() if ":" not in name} | {
            "absorbed": sum(value for name, value in means.items() if ":" in name),
            "window": np.nan,
        }
        spectra |= {
            "absorbed": np.sum(list(absorbed.values()), axis=0),
            "window": np.full(weights.size, np.nan),
        }
        views = {side: _views(record, side, means[side], wavelengths, weights) for side in SIDES}
        return Emission(
            powers=spectra,
            means=means,
            absorbed={name: row for name, row in absorbed.items() if row.any()},
            pattern=views["top"][0],
            bands=views["top"][1],
            bottom_pattern=views["bottom"][0],
            bottom_bands=views["bottom"][1],
            polarised={side: own for side, (_, _, own) in views.items() if own},
        )

    def deviations(self, record: Record) -> Iterator[Deviation]:
        parts: tuple[Literal["sampling", "orders"], ...] = ("sampling", "orders")
        for part, normal in zip(parts, record["normal_mean"][1:].tolist(), strict=True):
            shifts = self._powers(record, part)
            for row in zip(*shifts.values(), strict=True):
                yield Deviation(part, dict(zip(shifts, map(float, row), strict=True)))
            yield Deviation(part, {"normal": normal})

    def _powers(self, record: Record, part: str) -> dict[str, Floats]:
        powers = {name: record[f"{part}_{name}"] for name in ("purcell", *_CHANNELS)}
        # Between whole degrees, the power in a cone is nearly linear in sin² θ.
        places = np.sin(np.radians(np.arange(91))) ** 2
        shares = [np.interp(np.sin(np.radians(self._cone_deg)) ** 2, places, unit) for unit in np.eye(91)[1:]]
        powers["cone"] = record[f"{part}_cone"] @ shares
        for name in dict.fromkeys(self._regions.ravel().tolist()):
            powers[f"absorbed:{name}"] = record[f"{part}_absorbed"][..., self._regions == name].sum(axis=-1)
        return powers


def _near(wavelengths: Floats, known: Floats, values: Floats, grid: Floats) -> Floats:
    """Means over the spacing of the grid, as the other spectra are."""
    spacing = np.ptp(grid) / max(len(grid) - 1, 1) + 1e-9
    nearness = np.maximum(1 - abs(wavelengths[:, None] - known) / spacing, 0)
    seen = nearness.sum(axis=1)
    return np.where(
        seen > 0, nearness @ values / np.maximum(seen, 1e-300), np.interp(wavelengths, known, values)
    )


def _balanced(
    spectra: Mapping[str, Floats], means: Mapping[str, float], weights: Floats
) -> dict[str, Floats]:
    """The noisy spectra, scaled to the better means, and to add up at each wavelength."""

    def scaled(name: str, row: Floats) -> Floats:
        row = np.maximum(row, 1e-9 * means[name])
        return row * (means[name] / max(float(weights @ row), 1e-300))

    rows = {name: scaled(name, row) for name, row in spectra.items()}
    channels = [name for name in rows if name in _CHANNELS or ":" in name]
    for _ in range(_BALANCING_PASSES):
        factor = rows["purcell"] / np.maximum(np.sum([rows[name] for name in channels], axis=0), 1e-300)
        rows |= {name: scaled(name, rows[name] * factor) for name in channels}
    within = spectra["cone"] / np.maximum(spectra["top"], 1e-300)
    return rows | {"cone": np.minimum(scaled("cone", within * rows["top"]), rows["top"])}


def _views(
    record: Record, side: str, power: float, wavelengths: Floats, weights: Floats
) -> tuple[Pattern | None, Bands | None, Polarised | None]:
    """Each is scaled to the side's power, which is known better."""
    if f"{side}_pattern" not in record.arrays:
        return None, None, None

    def scale(by_angle: Floats, theta_deg: Floats) -> float:
        theta = np.radians(theta_deg)
        return power / max(2 * np.pi * float(np.trapezoid(by_angle * np.sin(theta), theta)), 1e-300)

    def weighted(rows: Floats, grid: Floats) -> Floats:
        return np.array([weights @ np.interp(wavelengths, grid, column) for column in rows.T])

    pattern, polarised, bands = record[f"{side}_pattern"], record[f"{side}_polarised"], None
    s, p = polarised * scale(weighted(polarised.sum(axis=0), record["wavelengths"]), THETA_DEG)
    if f"{side}_bands" in record.arrays:
        rows, diagram, middle = record["band_wavelengths"], record[f"{side}_bands"], len(BAND_THETA_DEG) - 1
        if loss := float(record["band_loss"]):
            diagram = diagram * scale(
                weighted(diagram[:, middle:] + diagram[:, middle::-1], rows) / 2, BAND_THETA_DEG
            )
        first, second = record["band_azimuths"].tolist()
        bands = Bands(rows, np.r_[-BAND_THETA_DEG[:0:-1], BAND_THETA_DEG], (first, second), diagram, loss)
    return (
        Pattern(
            THETA_DEG,
            PHI_DEG,
            pattern * scale(pattern.mean(axis=1), THETA_DEG),
            float(record[f"{side}_blur"]),
        ),
        bands,
        Polarised(record["wavelengths"], THETA_DEG, s, p),
    )
