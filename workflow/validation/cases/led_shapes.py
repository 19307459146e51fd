"""Crystals that are not round holes: against the same ones stated in another way, and on both engines."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.validation.cases import shape_values as known
from outcouple.workflow.validation.cases.led_studies import Row, Solve

_COLUMNS = ("purcell", "top", "cone", "bottom")
# A cell without symmetry takes eight times the waves. These settings keep that within a CPU's reach.
_FDTD = {"engine": "fdtd", "cell": "20 nm", "angles": 8}
_FOR_A_CONE = 0.03  # its series converges slowly, and 1% takes a core about an hour


def _within_their_bars(label: str, ours: DesignResult, theirs: DesignResult) -> Iterator[Row]:
    for column in _COLUMNS:
        bars = math.hypot(*(own.summary[f"{column}_error"] for own in (ours, theirs)))
        yield Row(f"{label}: {column}", ours.summary[column], theirs.summary[column], bars)


def shapes(solve: Solve, quick: bool) -> Iterator[Row]:
    def by_rcwa(study: Mapping[str, Any]) -> DesignResult:
        accuracy = 0.1 if quick else _FOR_A_CONE if "profile" in study["crystal"] else 0.01
        return solve({**study, "simulation": {"engine": "rcwa", "accuracy": accuracy}})

    yield from _within_their_bars("48 sides, off centre", by_rcwa(known.OFF_CENTRE), by_rcwa(known.CIRCLE))
    if quick:
        return
    found = {name: by_rcwa(study) for name, study in known.ON_BOTH_ENGINES.items()}
    yield from _within_their_bars("a stripe as an outline", by_rcwa(known.STRIPE), found["grating"])
    yield from _within_their_bars("L, turned", by_rcwa(known.TURNED), found["L"])
    yield from _within_their_bars("L, mirrored", by_rcwa(known.MIRRORED), found["L"])
    for name, study in known.ON_BOTH_ENGINES.items():
        on_a_grid = solve(study | {"simulation": _FDTD, "emitter": study["emitter"] | {"samples": 2}})
        yield from _within_their_bars(f"{name}, by FDTD", on_a_grid, found[name])
