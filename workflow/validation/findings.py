"""What a case is given, and what it returns: rows to compare, and the data of its figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict

from outcouple.solver import Execution

# Arrays are welcome, and are kept as lists.
Numbers = Annotated[Any, BeforeValidator(lambda values: np.asarray(values, dtype=float).tolist())]


@dataclass(frozen=True)
class Setting:
    quick: bool
    execution: Execution
    folder: Path  # for meshes, voxels and other files that the case makes


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")


class Row(_Record):
    """A number that must lie within `tolerance` of `reference`. An infinite tolerance only reports it."""

    quantity: str
    value: float
    reference: float
    tolerance: float

    @property
    def is_check(self) -> bool:
        return self.tolerance != np.inf

    @property
    def passed(self) -> bool:
        return abs(self.value - self.reference) <= self.tolerance


class Curve(_Record):
    label: str = ""
    x: Numbers
    y: Numbers
    style: Literal["line", "points", "both", "guide"] = "line"
    colour: int | None = None  # curves with one number share a colour


class Plot(_Record):
    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    log: bool = False  # both axes


class Map(_Record):
    title: str
    x_label: str
    y_label: str
    label: str
    x: Numbers
    y: Numbers
    values: Numbers  # [x, y]
    limits: tuple[float, float]
    mark: tuple[float, float] | None = None  # makes it a table of x and y, with this entry framed


class Bars(_Record):
    title: str
    label: str
    names: Sequence[str]
    groups: dict[str, Numbers]


class Findings(_Record):
    format: Literal[1] = 1
    rows: Sequence[Row]
    panels: Sequence[Plot | Map | Bars] = ()  # if there are none, the figure shows the rows
    files: dict[str, str] = {}  # text to publish beside the figure, by suffix


def within(quantity: str, value: float, reference: float, tolerance: float) -> Row:
    return Row(quantity=quantity, value=value, reference=reference, tolerance=tolerance)


def within_share(quantity: str, value: float, reference: float, share: float) -> Row:
    return within(quantity, value, reference, share * abs(reference))


def under_db(quantity: str, amplitude: float, limit_db: float) -> Row:
    """An amplitude ratio that should be zero."""
    return within(f"{quantity} (amplitude, under {limit_db:g} dB)", amplitude, 0.0, 10 ** (limit_db / 20))


def decibels(amplitudes: Any) -> Any:
    return 20 * np.log10(np.maximum(np.abs(amplitudes), 1e-10))
