"""The words and the digits for the powers, shares and ratios of enhancement.csv."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

from outcouple.workflow.enhancement.columns import error_column
from outcouple.workflow.publish.labels import BULK_POWER

_MOST_DECIMALS = 6
_AXES = {
    "top": "Extracted power P / P₀",
    "cone": "Collected power P / P₀",
    "bottom": "Bottom-emitted power P / P₀",
    "extraction": "Light extraction efficiency",
    "cone_extraction": "Collection efficiency",
    "bottom_extraction": "Bottom extraction efficiency",
    "eqe": "External quantum efficiency",
    "enhancement": "Enhancement factor",
}
_DEFINITIONS = {
    "top": "P is the power that leaves through the top.",
    "cone": "P is the power within the collection cone.",
    "bottom": "P is the power that leaves through the bottom.",
    "purcell": "The Purcell factor is all the emitted power over P₀.",
    "extraction": "The efficiency is the share of the emitted power that leaves through the top.",
    "cone_extraction": "The efficiency is the share of the emitted power within the collection cone.",
    "bottom_extraction": "The efficiency is the share of the emitted power that leaves through the bottom.",
    "enhancement": "The enhancement is the power that leaves through the top, over the flat LED's.",
    "cone_enhancement": "The enhancement is the power within the collection cone, over the flat LED's.",
    "normal_enhancement": "The enhancement is the intensity along the normal, over the flat LED's.",
    "bottom_enhancement": "The enhancement is the power that leaves through the bottom, over the flat LED's.",
}


@dataclass(frozen=True)
class Quantity:
    column: str
    name: str
    """As it stands in a sentence."""
    kind: Literal["power", "share", "ratio"]
    meaning: str
    """What follows its value in a headline."""

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]

    @property
    def axis_label(self) -> str:
        return _AXES.get(self.column, self.title)

    @property
    def definition(self) -> str:
        """For a caption."""
        return _DEFINITIONS.get(self.column, "") + f" {BULK_POWER}" * (self.kind == "power")

    def digits(self, row: Mapping[str, Any]) -> tuple[str, str]:
        """The value and its error, shares in percent. An error too small to matter to the value is empty."""
        scale, decimals = (100, 1) if self.kind == "share" else (1, 3)
        value, error = scale * row[self.column], scale * row.get(error_column(self.column), math.nan)
        if value > 0:
            decimals = min(max(decimals, _decimals(value) + (self.kind == "share")), _MOST_DECIMALS)
        if not error >= 10.0 ** -(decimals + 1):
            return f"{value:.{decimals}f}", ""
        decimals = min(_decimals(error), decimals + 1)
        return f"{value:.{decimals}f}", f"{error:.{decimals}f}"

    def text(self, row: Mapping[str, Any]) -> str:
        unit = "%" * (self.kind == "share")
        return " ± ".join(number + unit for number in self.digits(row) if number)


_QUANTITIES = (
    Quantity("top", "extracted power", "power", "of the power in the unbounded host leaves through the top"),
    Quantity(
        "cone", "power in the cone", "power", "of the power in the unbounded host leaves within the cone"
    ),
    Quantity(
        "bottom",
        "bottom-emitted power",
        "power",
        "of the power in the unbounded host leaves through the bottom",
    ),
    Quantity("purcell", "Purcell factor", "power", "times the power in the unbounded host is emitted"),
    Quantity("extraction", "extraction", "share", "of the light leaves through the top"),
    Quantity("cone_extraction", "cone extraction", "share", "of the light leaves within the cone"),
    Quantity("bottom_extraction", "bottom extraction", "share", "of the light leaves through the bottom"),
    Quantity("crosstalk", "crosstalk", "share", "of the light from the array seems to come from dark pixels"),
    Quantity("eqe", "EQE", "share", "external quantum efficiency through the top"),
    Quantity("bottom_eqe", "bottom EQE", "share", "external quantum efficiency through the bottom"),
    Quantity("enhancement", "enhancement", "ratio", "times the light of the flat LED"),
    Quantity("cone_enhancement", "cone enhancement", "ratio", "times the flat LED's light within the cone"),
    Quantity(
        "normal_enhancement", "normal enhancement", "ratio", "times the flat LED's light along the normal"
    ),
    Quantity(
        "bottom_enhancement", "bottom enhancement", "ratio", "times the flat LED's light through the bottom"
    ),
    Quantity(
        "enhancement_extrapolated", "extrapolated enhancement", "ratio", "times the light of the flat LED"
    ),
)


@cache
def quantity(column: str) -> Quantity:
    own = next(known for known in _QUANTITIES if known.column == column.removesuffix("_flat"))
    if own.column == column:
        return own
    return replace(own, column=column, name=f"flat {own.name}", meaning=f"{own.meaning} of the flat LED")


def _decimals(number: float) -> int:
    """Down to its second digit."""
    return max(0, 1 - int(f"{number:.1e}".partition("e")[2]))
