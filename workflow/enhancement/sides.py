"""Which way a design's light leaves, and so which columns speak for it."""

from outcouple.workflow.led.emission import Emission, Side, emits_downwards
from outcouple.workflow.study import Spec


def side_of(spec: Spec, emission: Emission) -> Side:
    return "bottom" if spec.objective_power == "bottom" or emits_downwards(emission.means) else "top"


def on_side(column: str, side: Side) -> str:
    """`top`, `extraction`, `enhancement` or `eqe`, or its like for the bottom."""
    return column if side == "top" else "bottom" if column == "top" else f"bottom_{column}"


def objective_of(spec: Spec, side: Side) -> str:
    """The default follows the light."""
    return spec.objective or on_side(spec.objective_column, side)
