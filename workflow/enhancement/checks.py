"""The checks that a design must pass on any engine to be converged."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.interface import FLAT_LIMIT, Remedies
from outcouple.workflow.led.emission import Emission
from outcouple.workflow.led.record import Record

BALANCE_LIMIT = 0.03
ERROR_LIMIT = 0.20


def imbalance(emission: Emission, weights: Floats) -> float:
    spent = sum(emission.powers[name] for name in ("top", "bottom", "absorbed", "guided"))
    return float(weights @ abs(spent - emission.powers["purcell"])) / emission.means["purcell"]


def failed_checks(
    summary: Mapping[str, Any], records: Mapping[str, Record], remedies: Remedies
) -> Iterator[str]:
    if not math.isfinite(summary["enhancement"]):
        yield "no light leaves the flat LED upwards, so there is no enhancement"
    elif not summary["flat_error"] <= FLAT_LIMIT:
        yield f"the flat LED is {summary['flat_error']:.0%} from the exact solution: {remedies.flat}"
    if not summary["balance_error"] <= BALANCE_LIMIT:
        yield f"the energy balance is off by {summary['balance_error']:.0%}: {remedies.balance}"
    if summary["extraction"] > 1 + BALANCE_LIMIT:
        yield f"more light leaves than is emitted: {remedies.extraction}"
    if capped := sum(record.effort.stop_reason != "settled" for record in records.values()):
        yield f"{capped} of {len(records)} runs {remedies.unsettled}"
    if summary["enhancement_error"] > ERROR_LIMIT * summary["enhancement"]:
        largest = max(remedies.error_parts, key=lambda part: summary[f"{part}_error"])
        yield f"the error bar is over {ERROR_LIMIT:.0%} of the enhancement: {remedies.error_parts[largest]}"
