"""A study's designs as points to plot, whatever was swept."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from outcouple.workflow.enhancement.columns import error_column
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.publish.figures.canvas import letters_in, wrapped
from outcouple.workflow.publish.figures.remarks import finite_note, unconverged_note
from outcouple.workflow.publish.labels import axis_label, name_and_unit, shortened, value_text
from outcouple.workflow.publish.quantities import Quantity, quantity
from outcouple.workflow.publish.ranking import flat_level, ranked, study_objective
from outcouple.workflow.study import Design
from outcouple.workflow.study.naming import Value

SIZE_COLUMN = "crystal.count"


@dataclass(frozen=True, eq=False)
class Point:
    design: Design
    result: DesignResult | None
    """None if the design failed."""
    value: float
    error: float
    """NaN without an estimate."""

    @property
    def converged(self) -> bool:
        return self.result is not None and not self.result.warnings

    @property
    def is_flat(self) -> bool:
        spec = self.design.spec
        return not (spec.crystal or spec.mesa or spec.solids)

    def __getitem__(self, column: str) -> Value:
        return self.design.parameters[column]


@dataclass(frozen=True)
class Sweep:
    points: tuple[Point, ...]
    quantity: Quantity
    objective: Quantity
    ranked: tuple[Point, ...]
    """Those with a value, the best by the objective first."""
    baseline: float | None
    """The flat LED's value, if there is one to compare with."""

    @classmethod
    def of(cls, designs: Sequence[Design], results: Sequence[DesignResult], column: str) -> "Sweep":
        solved = {result.design.name: result for result in results}
        points = {}
        for design in designs:
            row = result.summary if (result := solved.get(design.name)) else {}
            value, error = (row.get(name, math.nan) for name in (column, error_column(column)))
            points[design.name] = Point(design, result, value, error)
        order = (points[result.design.name] for result in ranked(results))
        best_first = tuple(point for point in order if math.isfinite(point.value))
        shown, objective = quantity(column), quantity(study_objective(results))
        level = flat_level(results, column) if any(result.crystal for result in results) else None
        return cls(
            tuple(points.values()), shown, objective, best_first, 1.0 if shown.kind == "ratio" else level
        )

    @cached_property
    def patterned(self) -> list[Point]:
        """Without the flat designs of a mixed study: the baseline stands for those."""
        return [point for point in self.points if not point.is_flat] or list(self.points)

    @cached_property
    def best(self) -> Point:
        patterned = set(self.patterned)
        return next((point for point in self.ranked if point in patterned), self.ranked[0])

    @cached_property
    def columns(self) -> list[str]:
        """Those that vary."""
        return [c for c in self.points[0].design.parameters if len({p[c] for p in self.patterned}) > 1]

    def notes(self, points: Sequence[Point], unconverged: str, failed: str) -> tuple[str, ...]:
        """`unconverged` and `failed` say how the figure marks such designs."""
        results = [point.result for point in points if point.result]
        lost = len(points) - len(results)
        unsure = any(math.isnan(p.error) for p in points if math.isfinite(p.value) and not p.is_flat)
        return (
            unconverged_note(results, unconverged),
            f"{failed}: {lost} of {len(points)} failed." if lost else "",
            "Solved without an error estimate." if unsure else "",
        )

    def caveats(self, points: Sequence[Point]) -> tuple[str, ...]:
        return (finite_note([point.design for point in points]),)

    def data(self, points: Sequence[Point]) -> dict[str, list[Any]]:
        return {
            "design": [point.design.name for point in points],
            **{column: [point[column] for point in points] for column in self.points[0].design.parameters},
            self.quantity.column: [point.value for point in points],
            error_column(self.quantity.column): [point.error for point in points],
            "converged": [point.converged for point in points],
        }


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def levels(points: Iterable[Point], column: str) -> list[Value]:
    """Numbers in rising order, and then names in the study's order."""
    values = list(dict.fromkeys(point[column] for point in points))
    numbers: list[Any] = [value for value in values if is_number(value)]
    return [*sorted(numbers), *(value for value in values if not is_number(value))]


def grouped(points: Iterable[Point], columns: Sequence[str]) -> dict[tuple[Value, ...], list[Point]]:
    groups = defaultdict(list)
    for point in points:
        groups[tuple(point[column] for column in columns)].append(point)
    return dict(groups)


def tick_text(column: str, value: Value, with_unit: bool = False) -> str:
    if (column, value) == (SIZE_COLUMN, "infinite"):
        return "∞"
    unit = name_and_unit(column)[1] * (with_unit and is_number(value))
    text = value_text(value).replace("-", "−") if is_number(value) else shortened(value_text(value), 22)
    return f"{text} {unit}".strip().replace(" °", "°")


def label_levels(axis: Axis, column: str, places: dict[Value, float], inches: float) -> None:
    """A tick for each value, or for as many as there is room for."""
    texts = [tick_text(column, value) for value in places]
    spots = np.array(list(places.values()))
    is_x = axis.axis_name == "x"  # type: ignore[attr-defined]
    need = 1.5 + max(map(len, texts)) if is_x else 2.6
    room = letters_in(inches, 0.85) / len(texts)
    slant = (
        is_x
        and need > room
        and not all(is_number(value) or len(text) < 3 for value, text in zip(places, texts, strict=True))
    )
    stride = math.ceil((3.4 if slant else need) / room)
    first = (len(texts) - 1) % stride if texts[-1] == "∞" else 0
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slant else {}
    axis.set_ticks(spots[first::stride], texts[first::stride], **slanted)
    axis.set_label_text(wrapped(axis_label(column), inches))


def label_numbers(axis: Axis, column: str, values: Sequence[Value], inches: float) -> None:
    """A tick for each value if they are few and far enough apart, and else round numbers."""
    texts, numbers = list(map(value_text, values)), np.array(values, dtype=float)
    room = letters_in(inches, 0.85) * np.diff(numbers).min() / np.ptp(numbers)
    if len(values) <= 7 and room > 1.5 + max(map(len, texts)):
        axis.set_ticks(numbers, texts)
    else:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=isinstance(values[0], int)))
    axis.set_label_text(wrapped(axis_label(column), inches))
