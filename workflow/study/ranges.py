"""`{from, to, step}` and `{from, to, count}`, as lists of values."""

from decimal import Decimal
from typing import Any

from outcouple.workflow.study.errors import suggest
from outcouple.workflow.study.units import DIMENSIONS, split_quantity

_KEYS = ("from", "to", "step", "count")


def is_range(value: object) -> bool:
    return isinstance(value, dict) and any(key in value for key in ("from", "to", "step"))


def expand_range(bounds: dict[str, Any], most: int) -> list[str]:
    """The values as a user would have listed them. `to` is included if a step lands on it."""
    for key in bounds:
        if key not in _KEYS:
            raise ValueError(f"a range has no key '{key}'. {suggest(key, _KEYS)}")
    if set(bounds) not in ({"from", "to", "step"}, {"from", "to", "count"}):
        raise ValueError("a range needs 'from', 'to', and either 'step' or 'count'")
    (start, stop, *steps), unit = common_unit([str(bounds[key]) for key in _KEYS[:3] if key in bounds])
    if steps:
        if steps[0] == 0:
            raise ValueError("the step is zero. Give the distance between values")
        step = abs(steps[0]).copy_sign(stop - start)
        count = int((stop - start) / step + Decimal("1e-9")) + 1
    else:
        text = str(bounds["count"])
        count = int(text) if text.isdecimal() and len(text) < 20 else 0
        if count < 2:
            raise ValueError("'count' must be a whole number, 2 or more")
        step = (stop - start) / (count - 1)
    if count > most:
        raise ValueError(f"the range has more than the limit of {most:,} values. Use a larger step")
    return [f"{float(start + index * step):.12g} {unit}".strip() for index in range(count)]


def common_unit(texts: list[str]) -> tuple[list[Decimal], str]:
    quantities = [split_quantity(text) for text in texts]
    if len({unit for _, unit in quantities}) == 1:
        return [number for number, _ in quantities], quantities[0][1]
    for dimension in DIMENSIONS:
        try:
            sizes = [dimension.size_of(unit) if unit or number else 0 for number, unit in quantities]
        except ValueError:
            continue
        return [number * size for (number, _), size in zip(quantities, sizes, strict=True)], dimension.unit
    raise ValueError("'from', 'to' and 'step' each need a unit of the same kind")
