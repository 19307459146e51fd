"""What a search and the tolerances add to a study's answer and to its tables."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from outcouple.workflow.enhancement.columns import error_column
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.publish.labels import name_and_unit, settings_text
from outcouple.workflow.publish.quantities import quantity
from outcouple.workflow.search.findings import Findings

if TYPE_CHECKING:
    import pandas as pd

_TOLERANCE_COLUMNS = (
    "design",
    "objective",
    "nominal",
    "mean",
    "spread",
    "percentile_5",
    "key",
    "sigma",
    "share",
)


def search_lines(findings: Findings, order: Sequence[DesignResult]) -> Iterator[str]:
    best = order[0]
    if not findings.is_finished:
        yield "Warning: this is only a round of the study. Run the same command again to go on."
        return
    objective = quantity(findings.objective)

    def text(value: float, error: float = math.nan) -> str:
        return objective.text({objective.column: value, error_column(objective.column): error})

    if best.is_winner:
        searched = sum(not own.is_repeat for own in findings.tried)
        by = f"the mean {objective.name} under the tolerances" if findings.is_robust else objective.name
        tried = f"The search tried {searched} designs for {by}"
        if any(own.design == findings.winner and own.stage == "again" for own in findings.tried):
            yield f"{tried}, and solved its winner again with fresh samples."
        else:
            yield f"Warning: t{tried[1:]}. Solving its winner again failed, so that value may be luck."
        if higher := sum(
            own.summary.get(objective.column, 0) > best.summary[objective.column] for own in order
        ):
            why = "sharper peaks, or to luck" if findings.is_robust else "the luck of their samples"
            yield f"{higher} of the others show more, which the search puts down to {why}."
    if findings.edges:
        ends = settings_text(best.design.parameters, findings.edges)
        yield f"The best design is on the edge of the search, at {ends}. A wider range may hold a better."
    if (check := findings.check) and check.cause:
        yield f"The best design was not checked: {check.cause}."
    elif check:
        row = best.summary
        bars = math.hypot(check.error, row[error_column(objective.column)])
        found = f"The {check.engine} engine gives it {text(check.value, check.error)}"
        is_apart = abs(check.value - row[objective.column]) > bars
        yield f"Warning: {found}, beyond the two error bars." if is_apart else f"{found}, which agrees."
    if findings.no_tolerances:
        yield f"Warning: the tolerances were not applied to {findings.no_tolerances}"
    if own := findings.tolerances:
        key = max(own.shares, key=own.shares.__getitem__)
        cause = f" {own.shares[key]:.0%} of the variance is from {name_and_unit(key)[0]}." * (
            len(own.shares) > 1
        )
        yield (
            f"Under the tolerances, its {objective.name} has a mean of {text(own.mean)}, a standard "
            f"deviation of {text(own.spread)} and a 5th percentile of {text(own.percentiles[4])}.{cause}"
        )
        if own.lost:
            yield (
                f"Warning: {own.lost} of {own.lost + own.solved} designs within the tolerances cannot be "
                "built or solved. Those figures extrapolate over them."
            )


def search_tables(findings: Findings | None) -> dict[str, "pd.DataFrame"]:
    """They are empty in a study without those sections, so that none is left from before."""
    import pandas as pd

    found = findings or Findings()
    tried = [
        {"design": own.design, "round": own.round, "stage": own.stage, **own.parameters}
        | {"value": own.value, "value_error": own.error}
        for own in found.tried
    ]
    rows = []
    if own := found.tolerances:
        whole = own.design, found.objective, own.nominal, own.mean, own.spread, own.percentiles[4]
        rows = [(*whole, key, sigma, own.shares[key]) for key, sigma in own.sigmas.items()]
    return {
        "search": pd.DataFrame(
            tried, columns=None if tried else ["design", "round", "stage", "value", "value_error"]
        ),
        "tolerances": pd.DataFrame(rows, columns=list(_TOLERANCE_COLUMNS)),
    }
