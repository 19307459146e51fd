"""CSV files in which a user's text stays text."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from outcouple.workflow.cache.store import writing

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(table: "pd.DataFrame", path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    guarded = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        guarded[column] = table[column].map(_guard)
    with writing(path) as partial:
        guarded.to_csv(partial, index=False, float_format="%.8g", encoding="utf-8")


def write_columns(columns: Mapping[str, Any], path: Path) -> None:
    """The same for lists and arrays, without the wait for pandas to load."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_guard, columns))
        writer.writerows(zip(*map(_fields, columns.values()), strict=True))


def _fields(column: Any) -> list[object]:
    if isinstance(column, np.ndarray):  # a grid repeats its coordinates, so each is formatted once
        distinct, places = np.unique(column, return_inverse=True)
        return list(np.array(_fields(distinct.tolist()), dtype=object)[places])
    return [
        ("" if value != value else f"{value:.7g}") if isinstance(value, float) else _guard(value)
        for value in column
    ]


def unguard(value: object) -> object:
    return value[1:] if isinstance(value, str) and value[:1] == "'" and _is_formula(value) else value


def _guard(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _is_formula(value) else value


def _is_formula(text: str) -> bool:
    return text.lstrip("'").startswith(_FORMULA_STARTS)
