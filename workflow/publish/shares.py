"""Where a structure's emitted power goes, for budget.csv and its figure."""

import math

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Emission
from outcouple.workflow.study import Spec


def budget_shares(result: DesignResult, emission: Emission) -> dict[tuple[str, str], float]:
    """Of the emitted power, by channel and layer, as far as they were measured."""
    powers = {(channel, ""): emission.means[channel] for channel in ("top", "bottom", "guided")}
    powers |= {("absorbed", layer): float(result.weights @ row) for layer, row in emission.absorbed.items()}
    return {key: power / emission.means["purcell"] for key, power in powers.items() if math.isfinite(power)}


def layer_materials(spec: Spec) -> dict[str, str]:
    return {name: layer.material for name, layer in zip(spec.layer_names, spec.stack, strict=True)}
