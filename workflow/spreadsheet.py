"""CSV files in which a user's text stays text."""

from pathlib import Path
from typing import TYPE_CHECKING

from outcouple.workflow.cache import writing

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


def unguard(value: object) -> object:
    return value[1:] if isinstance(value, str) and value[:1] == "'" and _is_formula(value) else value


def _guard(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _is_formula(value) else value


def _is_formula(text: str) -> bool:
    return text.lstrip("'").startswith(_FORMULA_STARTS)
