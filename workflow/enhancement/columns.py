"""The powers, shares and ratios of enhancement.csv, each with its error bar."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.interface import Deviation, Solution
from outcouple.workflow.enhancement.recycling import reabsorbing_layers
from outcouple.workflow.led.emission import DARK, PIXEL_POWERS, Emission
from outcouple.workflow.study import Spec

ERROR_PARTS = ("grid", "positions", "sampling", "stop", "orders")
# How the columns of each power begin.
_PREFIXES = {"top": "", "cone": "cone_", "bottom": "bottom_"}


@dataclass(frozen=True)
class Estimate:
    value: float
    parts: Mapping[str, float] | None
    """Of its error bar, by cause. None if there is no estimate of the error."""

    @property
    def error(self) -> float:
        return math.nan if self.parts is None else math.hypot(*self.parts.values())


def error_column(column: str) -> str:
    return f"{column.removesuffix('_extrapolated')}_error"


def estimates(spec: Spec, solution: Solution) -> dict[str, Estimate]:
    """By column.

    A quantity is an array here: its value, and then its shift under each deviation. Sums act on the whole
    array, and `_ratio` carries the shifts through a quotient, in which those that are common cancel.
    """
    deviations = solution.deviations or ()
    flat = _powers(spec, solution, solution.flat, [deviation.flat for deviation in deviations])
    ours = flat
    if solution.crystal:
        ours = _powers(spec, solution, solution.crystal, [deviation.crystal for deviation in deviations])
    ratios = {
        f"{prefix}enhancement": _ratio(ours[power], flat[power])
        for power, prefix in (_PREFIXES | {"normal": "normal_"}).items()
    }
    # No light leaves along the normal from a vertical dipole in a flat stack.
    if spec.emitter.shares[2] == 1:
        ratios["normal_enhancement"][:] = math.nan

    # A flat design's ratios are 1 by definition, with or without an estimate of the errors.
    known = solution.deviations if solution.crystal else deviations
    found = {column: _estimate(quantity, known) for column, quantity in ratios.items()}
    of_flat = _of_one_structure(flat, spec.emitter.iqe)
    for column, quantity in _of_one_structure(ours, spec.emitter.iqe).items():
        found[column] = _estimate(quantity, solution.deviations)
        found[f"{column}_flat"] = _estimate(of_flat[column], solution.deviations)

    if "pixel" in ours:
        crosstalk = _ratio(ours["neighbours"], ours["pixel"] + ours["neighbours"])
        found["crosstalk"] = _estimate(crosstalk, solution.deviations)

    enhancement = found["enhancement"]
    extrapolated = math.nan if enhancement.parts is None else enhancement.value
    if solution.crystal and solution.error_bar:
        parts = asdict(solution.error_bar)
        extrapolated = parts.pop("extrapolated")
        found["enhancement"] = Estimate(enhancement.value, parts)
    return found | {"enhancement_extrapolated": Estimate(extrapolated, found["enhancement"].parts)}


def as_columns(found: Mapping[str, Estimate]) -> dict[str, float]:
    """The enhancement with the parts of its error bar, and then every other value with its bar."""
    parts = found["enhancement"].parts
    row = {"enhancement_extrapolated": found["enhancement_extrapolated"].value}
    row |= {f"{part}_error": math.nan if parts is None else parts.get(part, 0.0) for part in ERROR_PARTS}
    for column, estimate in found.items():
        row |= {column: estimate.value, error_column(column): estimate.error}
    return row


def _powers(
    spec: Spec, solution: Solution, emission: Emission, shifts: Sequence[Mapping[str, float]]
) -> dict[str, Floats]:
    def quantity(key: str, mean: float) -> Floats:
        return np.array([mean, *(shift.get(key, 0.0) for shift in shifts)])

    powers = {name: quantity(name, emission.means[name]) for name in (*_PREFIXES, "normal", "purcell")}
    if sum(emission.means.get(name, 0) for name in PIXEL_POWERS) > DARK * min(emission.means["purcell"], 1):
        powers |= {name: quantity(name, emission.means[name]) for name in PIXEL_POWERS}
    powers["recycled"] = np.zeros(1 + len(shifts))
    for layer in reabsorbing_layers(spec, solution):
        if layer in emission.absorbed:
            mean = float(solution.weights @ emission.absorbed[layer])
            powers["recycled"] += quantity(f"absorbed:{layer}", mean)
        elif math.isnan(emission.means["absorbed"]):
            powers["recycled"][0] = math.nan
    return powers


def _of_one_structure(powers: Mapping[str, Floats], iqe: float | None) -> dict[str, Floats]:
    columns = {name: powers[name] for name in (*_PREFIXES, "purcell")}
    for power, prefix in _PREFIXES.items():
        columns[f"{prefix}extraction"] = _ratio(powers[power], powers["purcell"])
    if iqe:
        # Pairs decay at the rate ηF + 1 − η, and the well's layer makes them again at the rate ηA. The
        # geometric series over the passes leaves the difference of the two.
        decay = iqe * (powers["purcell"] - powers["recycled"])
        decay[0] += 1 - iqe
        columns["eqe"] = _ratio(iqe * powers["top"], decay)
        columns["bottom_eqe"] = _ratio(iqe * powers["bottom"], decay)
    return columns


def _ratio(above: Floats, below: Floats) -> Floats:
    if not below[0] > 0:
        return np.full(above.size, math.nan)
    value = above[0] / below[0]
    quotient: Floats = (above - value * below) / below[0]
    quotient[0] = value
    return quotient


def _estimate(quantity: Floats, deviations: Sequence[Deviation] | None) -> Estimate:
    value, *shifts = quantity.tolist()
    if deviations is None or math.isnan(value):
        return Estimate(value, None)
    parts: dict[str, float] = {}
    for deviation, shift in zip(deviations, shifts, strict=True):
        parts[deviation.part] = math.hypot(parts.get(deviation.part, 0.0), shift)
    return Estimate(value, parts)
