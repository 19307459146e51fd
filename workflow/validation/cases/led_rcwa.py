"""Infinite crystals by RCWA at its default settings, against other codes and against FDTD.

A quick case solves fewer designs, to a looser accuracy, which is added to its tolerances.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from outcouple.workflow.validation.cases import crystal_values as known
from outcouple.workflow.validation.cases.led_studies import Row, Solve, relative

_QUICK_ACCURACY = 0.05
_COMPARED = ("purcell", "top", "cone", "bottom", "extraction", "enhancement")


def _summary(solve: Solve, study: Mapping[str, Any], quick: bool, **simulation: object) -> dict[str, Any]:
    looser = {"accuracy": _QUICK_ACCURACY} if quick else {}
    return solve({**study, "simulation": {"engine": "rcwa"} | looser | simulation}).summary


def _converged(name: str, summary: Mapping[str, Any]) -> Row:
    return Row(f"{name}: converged", summary["converged"], 1, 0)


def real_leds(solve: Solve, quick: bool) -> Iterator[Row]:
    """Thin and thick films, mirrors, an encapsulant, the deep UV, wafers, and wells in rods."""
    for name in ("on_silver", "wafer") if quick else known.REAL_LEDS:
        study, answers, share = known.REAL_LEDS[name]
        summary = _summary(solve, study, quick)
        for column, answer in answers.items():
            yield relative(f"{name}: {column}", summary[column], answer, share + quick * _QUICK_ACCURACY)
        yield _converged(name, summary)


def limits(solve: Solve, quick: bool) -> Iterator[Row]:
    """Lines that nothing damps, an order at grazing, and a film that hardly guides."""
    loose = quick * _QUICK_ACCURACY
    for name in ["deep"] if quick else known.LOSSLESS:
        summary = _summary(solve, known.LOSSLESS[name], quick)
        yield Row(f"lossless, {name}: extraction", summary["extraction"], 1.0, 0.01)
        label = f"lossless, {name}: the sampled total, off the independent one"
        yield Row(label, summary["balance_error"], 0.0, 0.02 + 2 * loose)
        yield _converged(f"lossless, {name}", summary)

    equal = _summary(solve, known.near_grazing(1000), quick)
    if not quick:
        under, over = (_summary(solve, known.near_grazing(period), quick) for period in (995, 1005))
        for column in ("purcell", "top", "enhancement"):
            label = f"period equals wavelength: {column}, between its neighbours"
            yield relative(label, equal[column], (under[column] + over[column]) / 2, 0.02)
    yield _converged("period equals wavelength", equal)

    for orientation, guided in list(known.MATCHED_GUIDED.items())[: 1 if quick else None]:
        equal = _summary(solve, known.matched(orientation, 1.46), quick)
        yield Row(f"index-matched, {orientation}: extraction_flat", equal["extraction_flat"], 0.5, 1e-3)
        yield _converged(f"index-matched, {orientation}", equal)
        if quick:
            return
        denser = _summary(solve, known.matched(orientation, 1.5), quick)
        kept = denser["purcell_flat"] - denser["top_flat"] - denser["bottom_flat"]
        yield Row(f"nearly matched, {orientation}: what the flat LED keeps", kept, guided, 1e-3)
        yield _converged(f"nearly matched, {orientation}", denser)


def against_fdtd(solve: Solve, quick: bool) -> Iterator[Row]:
    """The two engines share the study file and the geometry, and no numerics."""
    for name in list(known.VARIED)[:1] if quick else known.VARIED:
        study, on_grid = known.VARIED[name], {"cell": "25 nm", "angles": 5} if quick else {}
        if quick:
            study = study | {"emitter": study["emitter"] | {"positions": [["0 nm", "0 nm"]]}}
        ours, theirs = _summary(solve, study, quick), _summary(solve, study, False, engine="fdtd", **on_grid)
        for column in (column for column in _COMPARED if ours[column] > 0):
            bars = math.hypot(ours[f"{column}_error"], theirs[f"{column}_error"])
            yield Row(f"{name}: {column}", ours[column], theirs[column], bars)
