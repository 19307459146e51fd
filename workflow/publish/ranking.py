"""A study's designs in order of merit."""

import math
from collections.abc import Sequence

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.enhancement.sides import on_side
from outcouple.workflow.led.emission import Side

_SAME_FLAT_LED = 0.01  # how far apart one flat LED's values may come out on the designs' own grids


def flat_level(results: Sequence[DesignResult], column: str) -> float | None:
    """The flat LED's value of a power or a share, if the designs have one in common.

    Where only a grid's error parts them, it is that of the designs whose flat LED is exact.
    """
    values = [result.summary.get(f"{column}_flat", math.nan) for result in results]
    if values and _alike(values):
        return float(values[0])
    is_exact = [result.summary["flat_error"] == 0 for result in results]
    exact, others = (
        [own for own, its in zip(values, is_exact, strict=True) if its == kind] for kind in (True, False)
    )
    if exact and _alike(exact) and _alike(others) and _exactly_alike(results, study_side(results)):
        return float(exact[0])
    return None


def flat_leds_differ(results: Sequence[DesignResult], side: Side) -> bool:
    """In their light, and not only in what each engine or grid makes of it."""
    return flat_level(results, side) is None and not _exactly_alike(results, side)


def _exactly_alike(results: Sequence[DesignResult], side: Side) -> bool:
    return _alike([float(result.weights @ result.exact[side]) for result in results])


def _alike(values: Sequence[float]) -> bool:
    return all(abs(value - values[0]) <= _SAME_FLAT_LED * values[0] for value in values)


def study_side(results: Sequence[DesignResult]) -> Side:
    return "bottom" if results and all(result.side == "bottom" for result in results) else "top"


def study_objective(results: Sequence[DesignResult]) -> str:
    """The designs' defaults can differ, and then it is one that all of them have."""
    if len(own := {result.objective for result in results}) == 1:
        return own.pop()
    has_eqe = results and all(result.design.spec.emitter.iqe for result in results)
    return on_side("eqe" if has_eqe else "top", study_side(results))


def ranked(results: Sequence[DesignResult]) -> list[DesignResult]:
    """Those that have the objective, the best first. Equals go by their extraction, as flat designs may."""
    columns = study_objective(results), on_side("extraction", study_side(results))
    return sorted(
        (result for result in results if math.isfinite(result.summary.get(columns[0], math.nan))),
        key=lambda result: [not result.is_winner, *(-result.summary[column] for column in columns)],
    )
