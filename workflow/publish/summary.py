"""A study's answer in a few lines, for the terminal and the top of the report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import isfinite, isnan, nan

from outcouple.workflow.enhancement.columns import error_column
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.enhancement.sides import on_side
from outcouple.workflow.led.emission import Side, is_dark
from outcouple.workflow.publish.quantities import quantity
from outcouple.workflow.publish.ranking import flat_level, ranked, study_objective, study_side
from outcouple.workflow.publish.search_answer import search_lines
from outcouple.workflow.publish.study_results import StudyResults


def short_answer(study: StudyResults, most_lines: int = 4) -> list[str]:
    """The best design with its error bar, then every warning. The first line stands alone."""
    results = study.results
    solved, objective = ranked(results), study_objective(results)
    lines = [f"{study.name}: no design {f'has a value of {objective}' if results else 'was solved'}."]
    if solved:
        best = solved[0]
        which = f"the best of {len(solved)} designs is {best.design.name}: " if len(study.designs) > 1 else ""
        if study.skipped and len(study.designs) == 1:
            which = f"the only design that can be built is {best.design.name}: "
        mark = "" if best.summary["converged"] else " (not converged)"
        lines = [f"{study.name}: {which}{verdict(best, objective)}{mark}."]
        lines += _against_flat(solved, study_side(results))
        if "crosstalk" in best.summary:
            own = quantity("crosstalk")
            lines.append(f"{own.title}: {own.text(best.summary)} {own.meaning}.")
        lines += _how_sure(solved, objective)
        lines += search_lines(study.findings, solved) if study.findings else []
        lines += [f"Note: {note}" for note in best.notes]
    lines += _grouped(
        "Warning",
        {result.design.name: result.warnings for result in (*solved, *results)},
        len(study.designs),
        most_lines,
    )
    lines += _grouped("Skipped", {design.name: [design.cause] for design in study.skipped}, 0, most_lines)
    return lines + _grouped("Failed", {name: [cause] for name, cause in study.failed.items()}, 0, most_lines)


def verdict(result: DesignResult, objective: str) -> str:
    """The objective, and then the enhancement; or else the extraction and the Purcell factor."""
    row, side = result.summary, result.side
    others = (
        [on_side("enhancement", side)]
        if _has_a_ratio(result, side)
        else [on_side("extraction", side), "purcell"]
    )
    columns = [column for column in dict.fromkeys([objective, *others]) if isfinite(row.get(column, nan))]
    values = ", ".join(f"{quantity(column).name} {quantity(column).text(row)}" for column in columns)
    if result.crystal is None:
        return f"a flat LED, with {' and '.join(values.rsplit(', ', 1))}"
    return values + " (no error estimate)" * isnan(row.get(error_column(objective), nan))


def _has_a_ratio(result: DesignResult, side: Side) -> bool:
    """A flat design's enhancement is 1, and one over a dark flat LED is no news either."""
    return result.crystal is not None and not is_dark(result.flat.means, side)


def _against_flat(solved: Sequence[DesignResult], side: Side) -> Iterator[str]:
    power, extraction, enhancement = (on_side(name, side) for name in ("top", "extraction", "enhancement"))
    rows = [
        result.summary
        for result in solved
        if _has_a_ratio(result, side) and isfinite(result.summary[enhancement])
    ]
    if not rows:
        return
    row, most = solved[0].summary, max(rows, key=lambda own: own[enhancement])
    if most[enhancement] <= 1:
        yield "No design gives more light than the flat LED."
    elif solved[0].crystal and 0 < row[enhancement] - 1 <= row.get(error_column(enhancement), nan):
        yield "The gain over the flat LED is within its error bar of none."
    if solved[0].crystal and isfinite(row[extraction]):
        ours, flat = quantity(extraction), quantity(f"{extraction}_flat")
        yield f"{ours.title} is {ours.text(row)}, against {flat.text(row)} when flat."
    if flat_level(solved, power) is None:
        flat_powers = [result.summary[f"{power}_flat"] for result in solved]
        yield (
            f"The designs' flat LEDs differ, with {power}_flat from {min(flat_powers):.3g} to "
            f"{max(flat_powers):.3g}. Each enhancement is over the design's own, so the highest "
            f"({most[enhancement]:.3g}, of {most['design']}) need not mean the most light."
        )


def _how_sure(solved: Sequence[DesignResult], objective: str) -> Iterator[str]:
    row, bar = solved[0].summary, error_column(objective)
    if row["flat_error"] > 0 and not is_dark(solved[0].flat.means, solved[0].side):
        yield f"The flat run is {row['flat_error']:.1%} from the exact planar solution."
    if not row["converged"] and (sound := [result for result in solved if result.summary["converged"]]):
        yield f"The best converged design is {sound[0].design.name}: {verdict(sound[0], objective)}."
    others = (result.summary for result in solved[1:])
    if rivals := sum(row[objective] - other[objective] < row[bar] + other[bar] for other in others):
        yield f"The best design's error bar overlaps {rivals} other{'s' * (rivals > 1)}."


def _grouped(title: str, messages: Mapping[str, Iterable[str]], everyone: int, most: int) -> list[str]:
    designs = defaultdict(list)
    for name, own in messages.items():
        for message in own:
            designs[message].append(name)
    lines = []
    for message, names in designs.items():
        who = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        lines.append(f"{title}: {message}" if len(names) == everyone else f"{title} ({who}): {message}")
    more = len(lines) - most
    return lines[:most] + [f"{title}: {more} more in enhancement.csv."] * (more > 0)
