"""What a figure says at its foot about how far to trust it."""

import re
from collections.abc import Sequence

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.publish.labels import periods_text, settings_text, shortened
from outcouple.workflow.study import Design

_MOST_REASONS = 4


def design_remarks(result: DesignResult) -> tuple[str, ...]:
    design = result.design
    settings = settings_text(design.parameters)
    notes = (
        [f"Design: {settings if len(settings) < 100 else shortened(design.name, 100)}."] if settings else []
    )
    if result.warnings:
        notes.append(f"Not converged: {'; '.join(map(_finding, result.warnings))}.")
    return (*notes, finite_note([design]))


def finite_note(designs: Sequence[Design]) -> str:
    counts = {design.spec.crystal.count for design in designs if design.spec.crystal and not design.spec.mesa}
    finite = sorted(count for count in counts if isinstance(count, int))
    if not finite:
        return ""
    sizes = f"{finite[0]} to {finite[-1]}" if len(finite) > 1 else str(finite[0])
    return f"With {periods_text(sizes)}, the crystal misses guided light that a large one reaches."


def sampling_remarks(result: DesignResult, remark: str) -> tuple[str, ...]:
    """The remark, if the crystal's views are local means of random samples."""
    patterns = (result.crystal.pattern, result.crystal.bottom_pattern) if result.crystal else ()
    return (remark,) * any(own and own.blur_deg for own in patterns)


def unconverged_note(results: Sequence[DesignResult], mark: str) -> str:
    """Each kind of failed check once, with the numbers of its worst case."""
    unconverged = [result for result in results if result.warnings]
    if not unconverged:
        return ""
    kinds: dict[str, set[str]] = {}
    for result in unconverged:
        for finding in map(_finding, result.warnings):
            kinds.setdefault(re.sub(r"[\d.]+", "", finding), set()).add(finding)
    worst = [max(findings, key=_first_number) for findings in kinds.values()][:_MOST_REASONS]
    lead = "at worst, " * any(len(findings) > 1 for findings in kinds.values())
    return f"{mark}: {len(unconverged)} of {len(results)} not converged ({lead}{'; '.join(worst)})."


def _finding(warning: str) -> str:
    """Without its remedy."""
    return warning.partition(": ")[0]


def _first_number(text: str) -> float:
    return float(found[0]) if (found := re.search(r"\d+(\.\d+)?", text)) else 0.0
