"""A study's answer in a few lines, for the terminal and the top of the report."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import isfinite
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from outcouple.workflow.outcome import Outcome

_MOST_LINES = 4


def short_answer(outcome: "Outcome") -> list[str]:
    """The best design with its error bar, then every warning. The first line stands alone."""
    results = outcome.results
    solved = [result for result in results if isfinite(result.summary["enhancement"])]
    lines = [f"{outcome.name}: no design was solved."]
    if solved:
        best = max(solved, key=lambda result: (result.crystal is not None, result.summary["enhancement"]))
        row = best.summary
        which = (
            f"the best of {len(solved)} designs is {best.design.name}: " if len(outcome.designs) > 1 else ""
        )
        mark = "" if row["converged"] else " (not converged)"
        if best.crystal is None:
            answer = (
                f"a flat LED, with extraction {row['extraction']:.1%} and Purcell factor {row['purcell']:.3f}"
            )
        else:
            answer = f"enhancement {with_error(row['enhancement'], row['enhancement_error'])}"
        lines = [f"{outcome.name}: {which}{answer}{mark}."]
        if best.crystal is not None and isfinite(row["extraction"]):
            lines.append(
                f"Extraction is {row['extraction']:.1%}, against {row['extraction_flat']:.1%} when flat."
            )
        if isfinite(row["flat_error"]):
            lines.append(f"The flat run is {abs(row['flat_error']):.1%} from the exact planar solution.")
        lines += [f"Note: {note}" for note in best.notes]
    lines += _grouped(
        "Warning", {result.design.name: result.warnings for result in results}, len(outcome.designs)
    )
    return lines + _grouped("Failed", {name: [cause] for name, cause in outcome.failed.items()}, 0)


def with_error(value: float, error: float) -> str:
    """The value to the second digit of its error."""
    if not isfinite(error) or error <= 0:
        return f"{value:.3f} (no error estimate)"
    decimals = min(4, max(0, 1 - int(f"{error:.1e}".partition("e")[2])))
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def _grouped(title: str, messages: Mapping[str, Iterable[str]], everyone: int) -> list[str]:
    designs = defaultdict(list)
    for name, own in messages.items():
        for message in own:
            designs[message].append(name)
    lines = []
    for message, names in designs.items():
        who = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
        lines.append(f"{title}: {message}" if len(names) == everyone else f"{title} ({who}): {message}")
    more = len(lines) - _MOST_LINES
    return lines[:_MOST_LINES] + [f"{title}: {more} more in enhancement.csv."] * (more > 0)
