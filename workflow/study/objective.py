"""The key `objective`: the column of enhancement.csv by which designs are ranked."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BeforeValidator

from outcouple.workflow.study.field_types import ANY_CASE

Power: TypeAlias = Literal["top", "cone", "bottom"]
Objective = Annotated[
    Literal[
        "top",
        "cone",
        "bottom",
        "purcell",
        "extraction",
        "cone_extraction",
        "bottom_extraction",
        "eqe",
        "bottom_eqe",
        "enhancement",
        "cone_enhancement",
        "normal_enhancement",
        "bottom_enhancement",
        "enhancement_extrapolated",
        "top_flat",
        "cone_flat",
        "bottom_flat",
        "purcell_flat",
        "extraction_flat",
        "cone_extraction_flat",
        "bottom_extraction_flat",
        "eqe_flat",
        "bottom_eqe_flat",
    ],
    # Validators run last to first, and ANY_CASE joins words with hyphens.
    BeforeValidator(lambda value: value.replace("-", "_") if isinstance(value, str) else value),
    ANY_CASE,
]


def power_of(column: str) -> Power:
    """The light that a column is about. The normal lies in the cone, and `purcell` counts as `top`."""
    if column.startswith("bottom"):
        return "bottom"
    return "cone" if column.startswith(("cone", "normal")) else "top"
