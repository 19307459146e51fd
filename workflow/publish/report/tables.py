"""The report's sortable tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from outcouple.workflow.engines.interface import FLAT_LIMIT
from outcouple.workflow.enhancement.checks import BALANCE_LIMIT, ERROR_LIMIT, OFF_BALANCE, checked_columns
from outcouple.workflow.enhancement.columns import error_column
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.enhancement.sides import on_side
from outcouple.workflow.publish.labels import axis_label, is_missing, value_text
from outcouple.workflow.publish.quantities import quantity
from outcouple.workflow.publish.ranking import study_objective, study_side
from outcouple.workflow.publish.study_results import StudyResults

_RESULTS = {
    "top": ("cone_enhancement", "normal_enhancement", "extraction", "extraction_flat", "purcell", "eqe"),
    "bottom": ("bottom_extraction", "bottom_extraction_flat", "purcell", "bottom_eqe"),
}
_ERROR_PARTS = {
    "grid_error": ("Error: grid", ".2g"),
    "positions_error": ("positions", ".2g"),
    "sampling_error": ("sampling", ".2g"),
    "stop_error": ("stop", ".2g"),
    "orders_error": ("orders", ".2g"),
    "enhancement_extrapolated": ("Extrapolated enhancement", ".3f"),
}
_CHECKS = {
    "Flat check": f"The flat LED must be within {FLAT_LIMIT:.0%} of the exact planar solution.",
    "Energy balance": f"The budget's parts must add up to the emitted power within {BALANCE_LIMIT:.0%}. "
    "A sampled total is judged by its own noise, in the stop rule.",
    "Stop rule": "Every run must settle before its step cap.",
    "Error bar": f"The bars of the enhancement and the objective must be under {ERROR_LIMIT:.0%} of them.",
}


@dataclass(frozen=True)
class Cell:
    text: str
    number: float | None = None
    """What it sorts by, if not by its text."""
    is_bad: bool = False


@dataclass(frozen=True)
class Table:
    heads: list[str]
    rows: list[list[Cell]]
    """Each starts with its design's name."""


def results_table(study: StudyResults, order: Sequence[DesignResult]) -> Table:
    """The best first, and those without the objective last."""
    summaries = {result.design.name: result.summary for result in (*order, *study.results)}
    skipped = {design.name: design.parameters for design in study.skipped}
    settings = {design.name: design.parameters for design in study.designs} | skipped
    side = study_side(study.results)
    columns = [on_side("enhancement", side), *_present(_RESULTS[side], study.results)]
    if not any(result.crystal for result in study.results):
        columns = [own for own in columns if not own.endswith(("enhancement", "_flat"))]
    shown = [quantity(column) for column in dict.fromkeys([study_objective(study.results), *columns])]
    has_sizes = "crystal.count" not in study.columns and any(own.spec.crystal for own in study.designs)
    words = {"crystal_size": "Crystal", "engine": "Engine"} if has_sizes else {"engine": "Engine"}
    rows = []
    for name in dict.fromkeys([*summaries, *settings]):
        row = summaries.get(name, {})
        cells = [Cell(name), *(_setting(value) for value in settings[name].values())]
        cells += [
            Cell("") if is_missing(row.get(own.column)) else Cell(own.text(row), row[own.column])
            for own in shown
        ]
        unsolved = "skipped" if name in skipped else "failed"
        status = unsolved if not row else "converged" if row["converged"] else "not converged"
        cells += [Cell(row.get(column, "")) for column in words]
        rows.append([*cells, Cell(status, is_bad=status != "converged")])
    heads = ["Design", *map(axis_label, study.columns), *(own.title for own in shown)]
    return Table([*heads, *words.values(), "Status"], rows)


def checks_table(results: Sequence[DesignResult]) -> Table:
    # The parts are those of the upward enhancement's bar.
    has_parts = study_side(results) == "top" and any(result.crystal for result in results)
    columns = _present(_ERROR_PARTS, results) if has_parts else []
    shown = {column: _ERROR_PARTS[column] for column in columns}
    rows = [
        [
            Cell(result.design.name),
            *_checks(result),
            *(_number(result.summary.get(column), form) for column, (_, form) in shown.items()),
        ]
        for result in results
    ]
    return Table(["Design", *_CHECKS, *(head for head, _ in shown.values())], rows)


def check_summary(results: Sequence[DesignResult]) -> list[tuple[str, str, Cell]]:
    """The name of each check, what it asks, and its verdict on the whole study."""
    summary = []
    for (name, meaning), cells in zip(
        _CHECKS.items(), zip(*map(_checks, results), strict=True), strict=False
    ):
        made, failed = sum(bool(cell.text) for cell in cells), sum(cell.is_bad for cell in cells)
        verdict = (
            f"fails in {failed} of {made}"
            if failed
            else f"passes in {made} of {made}"
            if made
            else "not made"
        )
        summary.append((name, meaning, Cell(verdict, is_bad=failed > 0)))
    return summary


def _checks(result: DesignResult) -> list[Cell]:
    row = result.summary
    capped = sum(run["stop_reason"] != "settled" for run in result.runs)
    columns = checked_columns(result.design.spec, result.side)
    bars = [row[error_column(column)] / row[column] for column in columns if row.get(column)]
    relative = max((bar for bar in bars if not is_missing(bar)), default=None)
    return [
        _number(row["flat_error"], ".1%", FLAT_LIMIT),
        _number(
            row["balance_error"], ".1%", BALANCE_LIMIT if OFF_BALANCE in row["warnings"] else float("inf")
        ),
        Cell(f"{capped} of {len(result.runs)} capped" if capped else "settled", capped, capped > 0),
        _number(relative, ".1%", ERROR_LIMIT),
    ]


def _present(columns: Iterable[str], results: Sequence[DesignResult]) -> list[str]:
    return [column for column in columns if any(not is_missing(own.summary.get(column)) for own in results)]


def _number(value: Any, form: str, limit: float = float("inf")) -> Cell:
    return Cell("") if is_missing(value) else Cell(format(value, form), value, value > limit)


def _setting(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Cell(value_text(value), value)
    return Cell("" if value is None else value_text(value))
