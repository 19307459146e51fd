"""A complex refractive index as a function of wavelength, and the files that give one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, Floats
from outcouple.workflow.optical_data.columns import Series, merge, read_file, read_series
from outcouple.workflow.optical_data.formulas import FORMULAS, evaluate_formula
from outcouple.workflow.readers.table import Row, Table, is_missing, is_number
from outcouple.workflow.readers.text import MAX_DATA_BYTES, DataError
from outcouple.workflow.readers.yaml_tree import Tree, read_yaml

_LARGEST_INDEX = 1e5
_K_NOISE = 0.02  # an ellipsometer's fit scatters about zero by less than this
_REPEATS_DIFFER = 0.1
_TABLES = {"tabulated nk": ("n", "k"), "tabulated n": ("n",), "tabulated k": ("k",)}

BadRow = tuple[float, DataError]  # at a wavelength in nm


@dataclass(frozen=True)
class Dispersion:
    """n + ik (or one part of it) against the vacuum wavelength in nm, within a range."""

    index: Callable[[Floats], Array]
    range_nm: tuple[float, float]
    source: str
    faults: tuple[tuple[float, float, DataError], ...] = ()
    """Each bad row, after the wavelengths of the good ones on either side."""

    def fault_within(self, low_nm: float, high_nm: float) -> DataError | None:
        return next(
            (error for below, above, error in self.faults if below < high_nm and low_nm < above), None
        )


def read_dispersion(path: Path, unit: str | None = None, column: str | None = None) -> Dispersion:
    """An n,k table, or a refractiveindex.info file. `unit` is for a table whose header has none."""
    if path.suffix.lower() in (".yml", ".yaml"):
        if unit not in (None, "um"):
            raise DataError(path, None, "a refractiveindex.info file is always in um. Remove 'unit'")
        if column:
            raise DataError(path, None, "a refractiveindex.info file holds one material. Remove 'column'")
        parts = _database_parts(path, read_yaml(path, MAX_DATA_BYTES))
    else:
        parts = _table_parts(path, read_file(path, unit, ("n", "k", "eps1", "eps2"), column))
    if "n" not in parts:
        raise DataError(path, None, "the file gives no refractive index. Add the values of n")
    low = max(part.range_nm[0] for part in parts.values())
    high = min(part.range_nm[1] for part in parts.values())
    if low > high:
        raise DataError(path, None, "n and k share no wavelength. Give both over the study's band")
    n, k = parts["n"].index, parts["k"].index if "k" in parts else np.zeros_like
    faults = tuple(fault for part in parts.values() for fault in part.faults)
    return Dispersion(lambda nm: n(nm) + 1j * k(nm), (low, high), path.name, faults)


def _table_parts(
    path: Path, series: list[Series], unreadable: Sequence[BadRow] = ()
) -> dict[str, Dispersion]:
    tables, bad = {}, {}
    for meaning in dict.fromkeys(part.column.meaning for part in series):
        found = [part for part in series if part.column.meaning == meaning]
        tables[meaning] = merge(found)
        bad[meaning] = [*unreadable, *(row for part in found for row in _bad_values(path, part))]
        bad[meaning] += _conflicts(path, found, *tables[meaning])
    if "n" not in tables and {"eps1", "eps2"} <= set(tables):
        (wavelengths, real), (others, imaginary) = tables["eps1"], tables["eps2"]
        if not np.array_equal(wavelengths, others):
            raise DataError(path, None, "eps1 and eps2 are at different wavelengths. Give both in each row")
        index = np.sqrt(real + 1j * np.maximum(imaginary, 0))
        tables = {"n": (wavelengths, index.real), "k": (wavelengths, index.imag)}
        bad = {"n": bad["eps1"], "k": bad["eps2"]}
    return {name: _interpolated(path, *tables[name], bad[name]) for name in ("n", "k") if name in tables}


def _bad_values(path: Path, series: Series) -> Iterator[BadRow]:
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
        for row in np.flatnonzero(is_wrong):
            error = DataError(path, int(series.lines[row]), f"{meaning} = {values[row]:g} {remedy}")
            yield float(series.wavelengths_nm[row]), error


def _conflicts(path: Path, series: list[Series], wavelengths: Floats, means: Floats) -> Iterator[BadRow]:
    """Repeats that differ by more than scatter (relative, for values above 1) are two data sets."""
    values, lines = (np.concatenate([getattr(part, name) for part in series]) for name in ("values", "lines"))
    index = np.searchsorted(wavelengths, np.concatenate([part.wavelengths_nm for part in series]))
    differs = 2 * abs(values - means[index]) > _REPEATS_DIFFER * np.maximum(abs(means[index]), 1)
    order = np.argsort(index, kind="stable")
    rows_at = np.split(order, np.flatnonzero(np.diff(index[order])) + 1) if differs.any() else []
    for place in np.unique(index[differs]):
        same = rows_at[place]
        remedy = (
            f"{wavelengths[place]:g} nm is given with {values[same].min():g} and with "
            f"{values[same].max():g} (first on line {lines[same[0]]}). Keep one"
        )
        yield float(wavelengths[place]), DataError(path, int(lines[same[-1]]), remedy)


def _interpolated(path: Path, wavelengths: Floats, values: Floats, bad: list[BadRow]) -> Dispersion:
    """A bad row spoils the wavelengths up to its neighbours."""
    spoilt = [nm for nm, _ in bad]
    is_good = ~np.isin(wavelengths, spoilt)
    good, passive = wavelengths[is_good], np.maximum(values[is_good], 0)
    if bad and len(good) < 2:
        raise bad[0][1]
    ends = np.array([-np.inf, *good, np.inf])
    below, above = ends[np.searchsorted(good, spoilt)], ends[np.searchsorted(good, spoilt, "right") + 1]
    faults = tuple(zip(below.tolist(), above.tolist(), (error for _, error in bad), strict=True))
    limits = (float(wavelengths[0]), float(wavelengths[-1]))
    return Dispersion(lambda samples: np.interp(samples, good, passive), limits, path.name, faults)


def _database_parts(path: Path, tree: Tree) -> dict[str, Dispersion]:
    entries = tree.data.get("DATA") if isinstance(tree.data, dict) else None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise DataError(
            path, None, "there is no DATA list. Use the full database record from refractiveindex.info"
        )
    parts: dict[str, Dispersion] = {}
    formulas: dict[str, Dispersion] = {}
    for index, entry in enumerate(entries):
        line, kind = tree.line_of(("DATA", index)), " ".join(str(entry.get("type")).lower().split())
        if kind in _TABLES and isinstance(entry.get("data"), str):
            table = Table(path, entry["data"], first_line=(tree.line_of(("DATA", index, "data")) or 0) + 1)
            unreadable = _take_out_unreadable(table, len(_TABLES[kind]) + 1)
            found = _table_parts(path, read_series(table, "um", _TABLES[kind]), unreadable)
            if len(found) < len(_TABLES[kind]):
                raise DataError(path, line, f"'{kind}' needs {len(_TABLES[kind]) + 1} columns")
        elif kind in FORMULAS:
            found = {"n": _formula(path, line, kind, entry)}
        else:
            remedy = "Use 'tabulated nk' (or n, or k) with 'data', or 'formula 1' to 'formula 9'"
            raise DataError(path, line, f"the type {kind[:40]!r} cannot be read. {remedy}")
        same_kind = formulas if kind in FORMULAS else parts
        if repeated := set(found) & set(same_kind):
            raise DataError(path, line, f"{min(repeated)} is given a second time. Keep one entry")
        same_kind |= found
    if formulas and "n" in parts:
        return parts | {"n": _formula_then_table(formulas["n"], parts["n"])}
    return parts | formulas


def _take_out_unreadable(table: Table, width: int) -> list[BadRow]:
    """Only where most rows are sound; otherwise the table's own message is the better one."""

    def wavelength_nm(row: Row) -> float:
        try:
            return round(1e3 * max(float(row.cells[0].replace(",", ".")), 0), 9)
        except ValueError:
            return 0.0

    def fault(row: Row) -> str:
        if wrong := [cell for cell in row.cells if not is_number(cell) and not is_missing(cell)]:
            return f"{wrong[0][:40]!r} is not a number"
        if row.width != width:
            return f"{row.width} cells, but {width} columns"
        return "" if wavelength_nm(row) > 0 else "the wavelength is missing or not positive"

    rows = [row for block in table.blocks for row in block.rows]
    faults = {row.line: cause for row in rows if (cause := fault(row))}
    if 2 * len(faults) >= len(rows):
        return []
    for block in table.blocks:
        block.rows = [row for row in block.rows if row.line not in faults]
    table.blocks = [block for block in table.blocks if block.rows]
    # A row without a wavelength lies between its neighbours.
    known = {row.line: nm for row in rows if (nm := wavelength_nm(row)) > 0}
    places = np.interp(list(faults), list(known), list(known.values()))
    return [
        (float(nm), DataError(table.path, line, f"{cause}. Correct or remove the row"))
        for nm, (line, cause) in zip(places, faults.items(), strict=True)
    ]


def _formula_then_table(formula: Dispersion, table: Dispersion) -> Dispersion:
    """The formula within its range, and the table beyond it."""
    (low, high), (first, last) = formula.range_nm, table.range_nm

    def index(nm: Floats) -> Array:
        tabulated = np.where((first <= nm) & (nm <= last), table.index(nm), np.nan)
        return np.where((low <= nm) & (nm <= high), formula.index(nm), tabulated)

    faults = tuple(fault for fault in table.faults if fault[0] < low or fault[1] > high)
    return replace(table, index=index, range_nm=(min(low, first), max(high, last)), faults=faults)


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
