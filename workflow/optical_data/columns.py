"""Named quantities against wavelength, from a table."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from outcouple.solver.arrays import Floats, Ints
from outcouple.workflow.optical_data.headers import Column, find_header, stated_unit
from outcouple.workflow.readers.table import Row, Table, is_number
from outcouple.workflow.readers.text import DataError, read_text

HC_EV_NM = 1239.841984332
_NM_IN = {"nm": 1.0, "um": 1e3, "m": 1e9, "angstrom": 0.1}
_ASK_FOR_UNIT = "Label the column 'wavelength_nm', 'wavelength_um' or 'energy_eV'"


@dataclass(frozen=True)
class Series:
    """One column's values in the file's order, without its missing ones."""

    column: Column
    wavelengths_nm: Floats
    values: Floats
    lines: Ints


@dataclass
class _Part:
    columns: list[Column] | None
    preamble: list[Row]
    rows: list[Row]


def read_series(table: Table, unit: str | None, meanings: tuple[str, ...]) -> list[Series]:
    """Every column that has one of the meanings. Without a header, the columns have them in order."""
    series: list[Series] = []
    stated = ""
    for part in _parts(table):
        stated = stated_unit(part.preamble) or stated
        columns = part.columns or _unlabelled(table, part, meanings)
        _check_widths(table, part.rows, columns, is_labelled=part.columns is not None)
        axes = [index for index, column in enumerate(columns) if column.is_axis]
        wanted = _wanted(table.path, part.rows[0].line - 1, columns, meanings)
        numbers = dict(zip(axes + wanted, table.numbers(part.rows, axes + wanted), strict=True))
        lines = np.array([row.line for row in part.rows])
        for index in wanted:
            axis = max((left for left in axes if left < index), default=axes[0])
            kept = ~np.isnan(numbers[index])
            if not kept.any():
                remedy = f"the column {columns[index].label[:40]!r} has no values. Fill it in, or remove it"
                raise DataError(table.path, part.rows[0].line, remedy)
            positions = numbers[axis][kept]
            if not (positions > 0).all():
                line = int(lines[kept][~(positions > 0)][0])
                raise DataError(
                    table.path, line, "the wavelength is missing or not positive. Correct the row"
                )
            found = _axis_unit(table.path, columns[axis], positions, unit, stated)
            positions = np.maximum(positions, 1e-30)
            wavelengths = HC_EV_NM / positions if found == "eV" else positions * _NM_IN[found]
            series.append(Series(columns[index], wavelengths.round(9), numbers[index][kept], lines[kept]))
    return series


def _parts(table: Table) -> list[_Part]:
    """Blocks with one header each. Text that is no header does not end a part."""
    parts: list[_Part] = []
    for block in table.blocks:
        if columns := find_header(block, table.delimiter):
            # Above the first header, numbers are part of the title: `Temperature, 300`.
            title = [row for part in parts if part.columns is None for row in part.preamble]
            parts = [part for part in parts if part.columns]
            parts.append(_Part(columns, title + block.preamble, list(block.rows)))
        elif parts and any(_is_data(row) for row in parts[-1].rows[-2:]):
            if labels := _labels(block.preamble, block.rows[0]):
                parts.append(_Part(None, [labels], list(block.rows)))
            else:
                parts[-1].rows += block.rows
        elif parts and parts[-1].columns:
            parts[-1].rows += block.rows
        else:
            parts = [
                *parts[:-1],
                _Part(None, (parts[-1].preamble if parts else []) + block.preamble, block.rows),
            ]
    for part in parts:
        # A footer such as `Peak, 460.2` and a title such as `Pixels, 2048` start with a word.
        while len(part.rows) > 1 and _is_remark(part.rows[-1]) and not _is_remark(part.rows[0]):
            part.rows.pop()
        while part.columns is None and len(part.rows) > 1 and _is_remark(part.rows[0]):
            part.rows.pop(0)
    return parts


def _is_data(row: Row) -> bool:
    return sum(map(is_number, row.cells)) > 1


def _is_remark(row: Row) -> bool:
    return bool(re.match(r"\W*[^\W\d]{2}", row.text))


def _labels(preamble: list[Row], first: Row) -> Row | None:
    """The row above the numbers, if it has a label for each column though none is a wavelength."""
    last = preamble[-1] if preamble else None
    if last and not last.is_comment and last.width == first.width > 1 and all(last.cells[: last.width]):
        return last
    return None


def _unlabelled(table: Table, part: _Part, meanings: tuple[str, ...]) -> list[Column]:
    first = part.rows[0]
    names = meanings[:2]
    example = ",".join(("wavelength_nm", *names))
    other = re.compile(r"e1 ?e2|permittivity|wavenumber|frequency|\bthz\b|cm-1", re.IGNORECASE)
    row = _labels(part.preamble, first) or next(
        (row for row in part.preamble[-3:] if other.search(row.text)), None
    )
    if row:
        remedy = f"{row.text[:60]!r} labels no column of wavelengths or eV. Use a header such as '{example}'"
        raise DataError(table.path, row.line, remedy)
    filled = [index for index, cell in enumerate(first.cells) if cell]
    if not 2 <= len(filled) <= 1 + len(names):
        remedy = f"it is not clear what the {len(filled)} columns hold. Add a header such as '{example}'"
        raise DataError(table.path, first.line, remedy)
    placed = dict(zip(filled, ("wavelength", *names), strict=False))
    return [Column("", placed.get(index, "")) for index in range(first.width)]


def _check_widths(table: Table, rows: list[Row], columns: list[Column], is_labelled: bool) -> None:
    # Between spaces, an empty cell cannot be seen; without a header, nothing says which cell is missing.
    is_strict = table.delimiter == " " or not is_labelled
    for row in rows:
        surplus = any(map(is_number, row.cells[len(columns) :]))
        if surplus or (is_strict and row.width < len(columns)):
            remedy = "Use decimal points" if surplus and table.delimiter == "," else "Correct the row"
            raise DataError(table.path, row.line, f"{row.width} cells, but {len(columns)} columns. {remedy}")


def _wanted(path: Path, line: int, columns: list[Column], meanings: tuple[str, ...]) -> list[int]:
    wanted = [index for index, column in enumerate(columns) if column.meaning in meanings]
    unknown = [index for index, column in enumerate(columns) if column.label and not column.meaning]
    if meanings == ("intensity",) and not wanted and len(unknown) == 1:
        return unknown
    found = [columns[index].meaning for index in wanted]
    labels = ", ".join(repr(column.label[:30]) for column in columns[:8] if column.label)
    # An unknown column beside n may be the loss under another name.
    if not wanted or len(set(found)) < len(found) or (found == ["n"] and unknown):
        names = " and ".join(f"one '{meaning}'" for meaning in meanings[:2])
        raise DataError(path, line, f"the columns are {labels}. Label just {names}, and remove the others")
    return wanted


def _axis_unit(path: Path, axis: Column, values: Floats, given: str | None, stated: str) -> str:
    if axis.unit and axis.unit not in (*_NM_IN, "eV"):
        if given:
            return given
        raise DataError(path, None, f"the unit of {axis.label[:40]!r} is not supported. {_ASK_FOR_UNIT}")
    if given and axis.unit and given != axis.unit:
        raise DataError(path, None, f"the header says {axis.unit}, but the study says {given}. Remove 'unit'")
    if unit := axis.unit or given or stated:
        return unit
    # Without a unit, go on only where a single one can mean light.
    low, middle = values.min(), np.median(values)
    if axis.meaning == "energy" and middle < 20:
        return "eV"
    if axis.meaning == "wavelength" and low >= 100 and middle < 1500:
        return "nm"
    if axis.label.lower() == "wl" and low < 20 and middle > 1e-3:  # refractiveindex.info's export
        return "um"
    remedy = f"the unit of {low:g} to {values.max():g} cannot be told. {_ASK_FOR_UNIT}"
    raise DataError(
        path, None, f"{remedy}, or write {{file: {path.name}, unit: um}} (or nm, eV) in the study"
    )


def merge(path: Path, series: list[Series], disagreement: float = np.inf) -> tuple[Floats, Floats]:
    """Ascending wavelengths, with the mean where one is repeated.

    Repeats that differ by more than `disagreement` (relative, for values above 1) are two data sets.
    """
    values = np.concatenate([part.values for part in series])
    wavelengths, index = np.unique(
        np.concatenate([part.wavelengths_nm for part in series]), return_inverse=True
    )
    means = np.bincount(index, values) / np.bincount(index)
    conflicts = np.flatnonzero(
        2 * abs(values - means[index]) > disagreement * np.maximum(abs(means[index]), 1)
    )
    if len(conflicts):
        lines = np.concatenate([part.lines for part in series])
        same = index == index[conflicts[0]]
        remedy = (
            f"{wavelengths[index[conflicts[0]]]:g} nm is given with {values[same].min():g} and with "
            f"{values[same].max():g} (first on line {lines[same][0]}). Keep one"
        )
        raise DataError(path, int(lines[same][-1]), remedy)
    return wavelengths, np.asarray(means, dtype=float)


def read_intensity(path: Path, unit: str | None) -> tuple[Floats, Floats]:
    """Ascending wavelengths in nm, and the power for each unit of wavelength."""
    series = read_series(Table(path, read_text(path)), unit, ("intensity",))
    label = series[0].column.label.casefold()
    if re.search(r"\bdbm?\b", label.replace("_", " ")):
        raise DataError(path, None, "the intensities are in dB. Give linear ones")
    wavelengths, intensity = merge(path, series)
    is_per_energy = re.search(r"(?:/|per[ _])\s*m?ev\b", label)
    return wavelengths, intensity / np.maximum(wavelengths, 1e-9) ** 2 if is_per_energy else intensity
