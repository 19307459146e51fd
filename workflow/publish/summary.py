"""A study's answer in a few lines, for the terminal and the top of the report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import isfinite, isnan, nan

from outcouple.workflow.enhancement.columns import error_column
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.enhancement.sides import on_side
from outcouple.workflow.led.emission import Side, is_dark
from outcouple.workflow.publish.quantities import quantity
from outcouple.workflow.publish.ranking import flat_leds_differ, ranked, study_objective, study_side
from outcouple.workflow.publish.search_answer import search_lines
from outcouple.workflow.publish.study_results import StudyResults

Naming = Callable[[str], str]
"""From a design's name to what the reader is to see."""


def short_answer(study: StudyResults, most_lines: int = 4) -> list[str]:
    """The best design with its error bar, then every warning. The first line stands alone."""
    solved, objective = ranked(study.results), study_objective(study.results)
    lines = [f"{study.name}: {no_answer(study)}."]
    if solved:
        best = solved[0]
        which = f"the best of {len(solved)} designs is {best.design.name}: " if len(study.designs) > 1 else ""
        if study.skipped and len(study.designs) == 1:
            which = f"the only design that can be built is {best.design.name}: "
        mark = "" if best.summary["converged"] else " (not converged)"
        lines = [f"{study.name}: {which}{verdict(best, objective)}{mark}.", *comparisons(study)]
        lines += [f"Note: {note}" for note in best.notes]
    for title, own in faults(study).items():
        more = len(own) - most_lines
        lines += own[:most_lines] + [f"{title}: {more} more in enhancement.csv."] * (more > 0)
    return lines


def no_answer(study: StudyResults) -> str:
    return (
        f"no design {f'has a value of {study_objective(study.results)}' if study.results else 'was solved'}"
    )


def comparisons(study: StudyResults, named: Naming = str) -> Iterator[str]:
    """Of the best design, with the flat LED and with the other designs."""
    solved = ranked(study.results)
    yield from _against_flat(solved, study_side(study.results), named)
    if "crosstalk" in solved[0].summary:
        own = quantity("crosstalk")
        yield f"{own.title}: {own.text(solved[0].summary)} {own.meaning}."
    yield from _how_sure(solved, study_objective(study.results), named)
    yield from search_lines(study.findings, solved) if study.findings else ()


def faults(study: StudyResults, named: Naming = str) -> dict[str, list[str]]:
    """The lines of each kind. The best design's come first."""
    warnings = {result.design.name: result.warnings for result in (*ranked(study.results), *study.results)}
    return {
        "Warning": grouped_lines("Warning", warnings, named, len(study.designs)),
        "Skipped": grouped_lines("Skipped", {design.name: [design.cause] for design in study.skipped}, named),
        "Failed": grouped_lines("Failed", {name: [cause] for name, cause in study.failed.items()}, named),
    }


def headline_columns(result: DesignResult, objective: str) -> list[str]:
    """The objective, and then the enhancement; or else the extraction and the Purcell factor."""
    side = result.side
    others = (
        [on_side("enhancement", side)]
        if _has_a_ratio(result, side)
        else [on_side("extraction", side), "purcell"]
    )
    return [own for own in dict.fromkeys([objective, *others]) if isfinite(result.summary.get(own, nan))]


def verdict(result: DesignResult, objective: str) -> str:
    row, columns = result.summary, headline_columns(result, objective)
    values = ", ".join(f"{quantity(column).name} {quantity(column).text(row)}" for column in columns)
    if result.crystal is None:
        return f"a flat LED, with {' and '.join(values.rsplit(', ', 1))}"
    return values + " (no error estimate)" * isnan(row.get(error_column(objective), nan))


def _has_a_ratio(result: DesignResult, side: Side) -> bool:
    """A flat design's enhancement is 1, and one over a dark flat LED is no news either."""
    return result.crystal is not None and not is_dark(result.flat.means, side)


def _against_flat(solved: Sequence[DesignResult], side: Side, named: Naming) -> Iterator[str]:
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
    if flat_leds_differ(solved, side):
        flat_powers = [result.summary[f"{power}_flat"] for result in solved]
        yield (
            f"The designs' flat LEDs differ, with {power}_flat from {min(flat_powers):.3g} to "
            f"{max(flat_powers):.3g}. Each enhancement is over the design's own, so the highest "
            f"({most[enhancement]:.3g}, of {named(most['design'])}) need not mean the most light."
        )


def _how_sure(solved: Sequence[DesignResult], objective: str, named: Naming) -> Iterator[str]:
    row, bar = solved[0].summary, error_column(objective)
    if row["flat_error"] > 0 and not is_dark(solved[0].flat.means, solved[0].side):
        yield f"The flat run is {row['flat_error']:.1%} from the exact planar solution."
    if not row["converged"] and (sound := [result for result in solved if result.summary["converged"]]):
        yield f"The best converged design is {named(sound[0].design.name)}: {verdict(sound[0], objective)}."
    others = (result.summary for result in solved[1:])
    rivals = [
        other["design"] for other in others if row[objective] - other[objective] < row[bar] + other[bar]
    ]
    if rivals:
        who = f"1 other, that of {named(rivals[0])}" if len(rivals) == 1 else f"{len(rivals)} others"
        yield f"The best design's error bar overlaps {who}."


def grouped_lines(
    title: str, messages: Mapping[str, Iterable[str]], named: Naming, everyone: int = 0
) -> list[str]:
    """Each message once, with its designs, unless `everyone` of them has it."""
    designs = defaultdict(list)
    for name, own in messages.items():
        for message in own:
            designs[message].append(named(name))
    lines = []
    for message, names in designs.items():
        who = ("; " if any("," in name for name in names) else ", ").join(names[:3])
        who += f" and {len(names) - 3} more" * (len(names) > 3)
        lines.append(f"{title}: {message}" if len(names) == everyone else f"{title} ({who}): {message}")
    return lines
