"""A complex refractive index as a function of wavelength, and the files that give one."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, Floats
from outcouple.workflow.optical_data.columns import Series, merge, read_series
from outcouple.workflow.optical_data.formulas import FORMULAS, evaluate_formula
from outcouple.workflow.readers.table import Table
from outcouple.workflow.readers.text import MAX_DATA_BYTES, DataError, read_text
from outcouple.workflow.readers.yaml_tree import Tree, read_yaml

_LARGEST_INDEX = 1e5
_K_NOISE = 0.02  # an ellipsometer's fit scatters about zero by less than this
_REPEATS_DIFFER = 0.1
_TABLES = {"tabulated nk": ("n", "k"), "tabulated n": ("n",), "tabulated k": ("k",)}


@dataclass(frozen=True)
class Dispersion:
    """n + ik (or one part of it) against the vacuum wavelength in nm, within a range."""

    index: Callable[[Floats], Array]
    range_nm: tuple[float, float]
    source: str


def read_dispersion(path: Path, unit: str | None = None) -> Dispersion:
    """An n,k table, or a refractiveindex.info file. `unit` is for a table whose header has none."""
    if path.suffix.lower() in (".yml", ".yaml"):
        if unit not in (None, "um"):
            raise DataError(path, None, "a refractiveindex.info file is always in um. Remove 'unit'")
        parts = _database_parts(path, read_yaml(path, MAX_DATA_BYTES))
    else:
        series = read_series(Table(path, read_text(path)), unit, ("n", "k", "eps1", "eps2"))
        parts = _table_parts(path, series)
    if "n" not in parts:
        raise DataError(path, None, "the file gives no refractive index. Add the values of n")
    low = max(part.range_nm[0] for part in parts.values())
    high = min(part.range_nm[1] for part in parts.values())
    if low > high:
        raise DataError(path, None, "n and k share no wavelength. Give both over the study's band")
    n, k = parts["n"].index, parts["k"].index if "k" in parts else np.zeros_like
    return Dispersion(lambda wavelengths: n(wavelengths) + 1j * k(wavelengths), (low, high), path.name)


def _table_parts(path: Path, series: list[Series]) -> dict[str, Dispersion]:
    tables = {}
    for meaning in {part.column.meaning for part in series}:
        found = [part for part in series if part.column.meaning == meaning]
        for part in found:
            _check_values(path, part)
        tables[meaning] = merge(path, found, _REPEATS_DIFFER)
    if "n" not in tables and {"eps1", "eps2"} <= set(tables):
        (wavelengths, real), (others, imaginary) = tables["eps1"], tables["eps2"]
        if not np.array_equal(wavelengths, others):
            raise DataError(path, None, "eps1 and eps2 are at different wavelengths. Give both in each row")
        index = np.sqrt(real + 1j * np.maximum(imaginary, 0))
        tables = {"n": (wavelengths, index.real), "k": (wavelengths, index.imag)}
    return {name: _interpolated(path, *tables[name]) for name in ("n", "k") if name in tables}


def _check_values(path: Path, series: Series) -> None:
    meaning, values = series.column.meaning, series.values
    faults = {"is too large. Check the columns and the decimal mark": abs(values) > _LARGEST_INDEX}
    if meaning == "n":
        faults["is not positive. Check the columns"] = values <= 0
    elif meaning == "eps1":
        return
    else:
        noise = _K_NOISE if values.max() > 0 else 1e-4
        faults["would be gain. Write loss as a positive number"] = values < -noise
    for remedy, is_wrong in faults.items():
        if is_wrong.any():
            raise DataError(
                path, int(series.lines[is_wrong][0]), f"{meaning} = {values[is_wrong][0]:g} {remedy}"
            )


def _interpolated(path: Path, wavelengths: Floats, values: Floats) -> Dispersion:
    passive = np.maximum(values, 0)
    limits = (float(wavelengths[0]), float(wavelengths[-1]))
    return Dispersion(lambda samples: np.interp(samples, wavelengths, passive), limits, path.name)


def _database_parts(path: Path, tree: Tree) -> dict[str, Dispersion]:
    entries = tree.data.get("DATA") if isinstance(tree.data, dict) else None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise DataError(
            path, None, "there is no DATA list. Use the full database record from refractiveindex.info"
        )
    parts: dict[str, Dispersion] = {}
    for index, entry in enumerate(entries):
        line, kind = tree.line_of(("DATA", index)), " ".join(str(entry.get("type")).lower().split())
        if kind in _TABLES and isinstance(entry.get("data"), str):
            table = Table(path, entry["data"], first_line=(tree.line_of(("DATA", index, "data")) or 0) + 1)
            found = _table_parts(path, read_series(table, "um", _TABLES[kind]))
            if len(found) < len(_TABLES[kind]):
                raise DataError(path, line, f"'{kind}' needs {len(_TABLES[kind]) + 1} columns")
        elif kind in FORMULAS:
            found = {"n": _formula(path, line, kind, entry)}
        else:
            remedy = "Use 'tabulated nk' (or n, or k) with 'data', or 'formula 1' to 'formula 9'"
            raise DataError(path, line, f"the type {kind[:40]!r} cannot be read. {remedy}")
        if repeated := set(found) & set(parts):
            raise DataError(path, line, f"{min(repeated)} is given a second time. Keep one entry")
        parts |= found
    return parts


def _formula(path: Path, line: int | None, kind: str, entry: dict[str, Any]) -> Dispersion:
    def numbers(key: str, written: object, counts: range) -> list[float]:
        try:
            values = [
                float(str(word)) for word in (written if isinstance(written, list) else str(written).split())
            ]
        except ValueError:
            values = []
        if len(values) not in counts or not np.isfinite(values).all():
            amount = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
            raise DataError(path, line, f"'{key}' needs {amount} numbers, with spaces between them")
        return values

    coefficients = numbers("coefficients", entry.get("coefficients"), range(1, FORMULAS[kind] + 1))
    # Older records call it `range`.
    low, high = sorted(
        numbers("wavelength_range", entry.get("wavelength_range") or entry.get("range"), range(2, 3))
    )
    limits = (round(low * 1e3, 9), round(high * 1e3, 9))
    return Dispersion(lambda samples: evaluate_formula(kind, coefficients, samples / 1e3), limits, path.name)
