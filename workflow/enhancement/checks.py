"""The checks that a design must pass on any engine to be converged."""

import math
from collections.abc import Iterator, Mapping

from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.interface import FLAT_LIMIT, Remedies, Solution
from outcouple.workflow.enhancement.columns import Estimate
from outcouple.workflow.enhancement.sides import objective_of, on_side, side_of
from outcouple.workflow.led.emission import Emission, Side, is_dark
from outcouple.workflow.led.record import Record
from outcouple.workflow.study import Spec
from outcouple.workflow.study.objective import power_of

BALANCE_LIMIT = 0.03
OFF_BALANCE = "the energy balance is off"
ERROR_LIMIT = 0.20


def balance_error(solution: Solution, with_sampled: bool = True) -> float:
    """An engine that samples judges its sampled total itself, by that total's own error."""
    errors = [_imbalance(own, solution.weights) for own in (solution.flat, solution.crystal) if own]
    if with_sampled and solution.sampled_balance is not None:
        return solution.sampled_balance
    return max((error for error in errors if not math.isnan(error)), default=math.nan)


def checked_columns(spec: Spec, side: Side) -> tuple[str, ...]:
    """Those whose error bar must be under `ERROR_LIMIT`. An objective on the dark side is not among them."""
    enhancement, objective = on_side("enhancement", side), objective_of(spec, side)
    is_lit = side == "top" or power_of(objective) == "bottom" or objective.startswith("purcell")
    return (enhancement, objective) if is_lit and objective != enhancement else (enhancement,)


def failed_checks(
    spec: Spec,
    solution: Solution,
    found: Mapping[str, Estimate],
    records: Mapping[str, Record],
    remedies: Remedies,
) -> Iterator[str]:
    flat, ours = solution.flat, solution.crystal or solution.flat
    side = side_of(spec, ours)
    columns = checked_columns(spec, side)
    has_dark_reference = is_dark(flat.means, side)
    if has_dark_reference and (solution.crystal or not flat.means[side] > 0):
        yield _dark_flat_led(flat, side)
    elif not solution.flat_error <= FLAT_LIMIT:
        yield f"the flat LED is {solution.flat_error:.0%} from the exact solution: {remedies.flat}"
    if has_dark_reference:
        # No setting would narrow the bar of next to nothing, or of a ratio to it.
        columns = tuple(
            name for name in columns if "enhancement" not in name and not is_dark(ours.means, side)
        )
    if columns and math.isnan(found[columns[-1]].value):
        yield f"this design has no {columns[-1]}: use another objective, or an engine that measures it"
    if not (off := balance_error(solution, with_sampled=False)) <= BALANCE_LIMIT:
        yield f"{OFF_BALANCE} by {off:.0%}: {remedies.balance}"
    if any(found[on_side("extraction", own)].value > 1 + BALANCE_LIMIT for own in ("top", side)):
        yield f"more light leaves than is emitted: {remedies.extraction}"
    if capped := sum(record.effort.stop_reason != "settled" for record in records.values()):
        yield f"{capped} of {len(records)} runs {remedies.unsettled}"
    for column in columns:
        if (own := found[column]).parts and own.error > ERROR_LIMIT * own.value:
            _, largest = max((own.parts.get(part, 0.0), part) for part in remedies.error_parts)
            name = "the enhancement" if column == "enhancement" else f"the column {column}"
            yield f"the error bar is over {ERROR_LIMIT:.0%} of {name}: {remedies.error_parts[largest]}"
            break


def _imbalance(emission: Emission, weights: Floats) -> float:
    spent = sum(emission.powers[name] for name in ("top", "bottom", "absorbed", "guided"))
    return float(weights @ abs(spent - emission.powers["purcell"])) / emission.means["purcell"]


def _dark_flat_led(flat: Emission, side: Side) -> str:
    way = "upwards" if side == "top" else "downwards"
    if flat.means[side] > 0:
        return f"almost no light leaves the flat LED {way}, so the enhancement means little: read {side}"
    return f"no light leaves the flat LED {way}, so there is no enhancement"
