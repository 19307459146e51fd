"""A study's answer in a few lines, for the terminal and the top of the report."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import isfinite
from typing import TYPE_CHECKING

from outcouple.workflow.publish.ranking import ranked

if TYPE_CHECKING:
    from outcouple.workflow.enhancement.result import DesignResult
    from outcouple.workflow.publish.study_results import StudyResults


def short_answer(study: "StudyResults", most_lines: int = 4) -> list[str]:
    """The best design with its error bar, then every warning. The first line stands alone."""
    results = study.results
    solved = ranked(results)
    lines = [f"{study.name}: no design {'has an enhancement' if results else 'was solved'}."]
    if solved:
        best = solved[0]
        row = best.summary
        which = f"the best of {len(solved)} designs is {best.design.name}: " if len(study.designs) > 1 else ""
        mark = "" if row["converged"] else " (not converged)"
        lines = [f"{study.name}: {which}{_value(best)}{mark}."]
        if row["enhancement"] <= 1 and any(result.crystal for result in solved):
            lines.append("No design gives more light than the flat LED.")
        if best.crystal is not None and isfinite(row["extraction"]):
            lines.append(
                f"Extraction is {row['extraction']:.1%}, against {row['extraction_flat']:.1%} when flat."
            )
        if row["flat_error"] > 0:
            lines.append(f"The flat run is {abs(row['flat_error']):.1%} from the exact planar solution.")
        if not row["converged"] and (sound := [result for result in solved if result.summary["converged"]]):
            lines.append(f"The best converged design is {sound[0].design.name}: {_value(sound[0])}.")
        if rivals := sum(_overlap(best, other) for other in solved[1:]):
            lines.append(f"The best design's error bar overlaps {rivals} other{'s' * (rivals > 1)}.")
        lines += [f"Note: {note}" for note in best.notes]
    lines += _grouped(
        "Warning",
        {result.design.name: result.warnings for result in (*solved, *results)},
        len(study.designs),
        most_lines,
    )
    lines += _grouped("Skipped", {design.name: [design.cause] for design in study.skipped}, 0, most_lines)
    return lines + _grouped("Failed", {name: [cause] for name, cause in study.failed.items()}, 0, most_lines)


def with_error(value: float, error: float, otherwise: str = " (no error estimate)") -> str:
    """The value to the second digit of its error."""
    if not isfinite(error) or error <= 0:
        return f"{value:.3f}{otherwise}"
    decimals = error_decimals(error)
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def error_decimals(error: float) -> int:
    return min(4, max(0, 1 - int(f"{error:.1e}".partition("e")[2])))


def _value(result: "DesignResult") -> str:
    row = result.summary
    if result.crystal is None:
        return f"a flat LED, with extraction {row['extraction']:.1%} and Purcell factor {row['purcell']:.3f}"
    return f"enhancement {with_error(row['enhancement'], row['enhancement_error'])}"


def _overlap(best: "DesignResult", other: "DesignResult") -> bool:
    high, low = best.summary, other.summary
    gap = high["enhancement"] - low["enhancement"]
    return bool(other.crystal and gap < high["enhancement_error"] + low["enhancement_error"])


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
