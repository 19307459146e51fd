"""The report's sortable tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from outcouple.workflow.engines.interface import FLAT_LIMIT
from outcouple.workflow.enhancement.checks import BALANCE_LIMIT, ERROR_LIMIT
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.publish.labels import axis_label, is_missing, value_text
from outcouple.workflow.publish.study_results import StudyResults
from outcouple.workflow.publish.summary import with_error

_RESULTS = {
    "cone_enhancement": ("In the cone", ".2f"),
    "normal_enhancement": ("Along the normal", ".2f"),
    "extraction": ("Extraction", ".1%"),
    "extraction_flat": ("Extraction, flat", ".1%"),
    "purcell": ("Purcell factor", ".3f"),
    "eqe": ("EQE", ".1%"),
}
_ERROR_PARTS = {
    "grid_error": ("Error: grid", ".2g"),
    "positions_error": ("positions", ".2g"),
    "sampling_error": ("sampling", ".2g"),
    "stop_error": ("stop", ".2g"),
    "enhancement_extrapolated": ("Extrapolated enhancement", ".3f"),
}
_CHECKS = {
    "Flat check": f"The flat LED must be within {FLAT_LIMIT:.0%} of the exact planar solution.",
    "Energy balance": f"The budget's parts must add up to the emitted power within {BALANCE_LIMIT:.0%}.",
    "Stop rule": "Every run must settle before its step cap.",
    "Error bar": f"The estimated error must be under {ERROR_LIMIT:.0%} of the enhancement.",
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
    """The best first, and those without an enhancement last."""
    summaries = {result.design.name: result.summary for result in (*order, *study.results)}
    designs = {design.name: design for design in study.designs}
    shown = _present(_RESULTS, study.results)
    rows = []
    for name in dict.fromkeys([*summaries, *designs]):
        row = summaries.get(name, {})
        cells = [Cell(name), *(_setting(value) for value in designs[name].parameters.values())]
        if is_missing(value := row.get("enhancement")):
            cells.append(Cell(""))
        else:
            cells.append(Cell(with_error(row["enhancement"], row["enhancement_error"], ""), value))
        cells += [_number(row.get(column), form) for column, (_, form) in shown.items()]
        status = "failed" if not row else "converged" if row["converged"] else "not converged"
        cells += [Cell(row.get(column, "")) for column in ("crystal_size", "engine")]
        rows.append([*cells, Cell(status, is_bad=status != "converged")])
    heads = [
        "Design",
        *map(axis_label, study.columns),
        "Enhancement",
        *(head for head, _ in shown.values()),
    ]
    return Table([*heads, "Crystal", "Engine", "Status"], rows)


def checks_table(results: Sequence[DesignResult]) -> Table:
    shown = _present(_ERROR_PARTS, results)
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
    relative = row["enhancement_error"] / row["enhancement"] if row["enhancement"] else None
    return [
        _number(row["flat_error"], ".1%", FLAT_LIMIT),
        _number(row["balance_error"], ".1%", BALANCE_LIMIT),
        Cell(f"{capped} of {len(result.runs)} capped" if capped else "settled", capped, capped > 0),
        _number(relative, ".1%", ERROR_LIMIT),
    ]


def _present(
    columns: dict[str, tuple[str, str]], results: Sequence[DesignResult]
) -> dict[str, tuple[str, str]]:
    return {
        column: form
        for column, form in columns.items()
        if any(not is_missing(result.summary.get(column)) for result in results)
    }


def _number(value: Any, form: str, limit: float = float("inf")) -> Cell:
    return Cell("") if is_missing(value) else Cell(format(value, form), value, value > limit)


def _setting(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Cell(value_text(value), value)
    return Cell("" if value is None else value_text(value))
