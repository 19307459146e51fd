"""Named quantities against wavelength, from a table."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, compress, cycle
from pathlib import Path

import numpy as np

from outcouple.solver.arrays import Floats, Ints
from outcouple.workflow.optical_data.choice import choose_columns, how_to_pick
from outcouple.workflow.optical_data.data_sets import refuse_mixed, rows_of_one_set
from outcouple.workflow.optical_data.headers import (
    OTHER_AXIS,
    Column,
    classify,
    labels_above,
    plain_words,
    stated_quantity,
    stated_unit,
    without_brackets,
)
from outcouple.workflow.optical_data.parts import Part, find_parts
from outcouple.workflow.readers.table import Row, Table, is_number
from outcouple.workflow.readers.text import DataError, read_text
from outcouple.workflow.readers.workbook import WORKBOOK_SUFFIXES, read_sheets

HC_EV_NM = 1239.841984332
_NM_IN = {"nm": 1.0, "um": 1e3, "m": 1e9, "angstrom": 0.1}
_ASK_FOR_UNIT = "Label the column 'wavelength_nm', 'wavelength_um' or 'energy_eV'"
_OTHER_TABLE = re.compile(
    r"e1 ?e2|\b(?:eps|epsilon|ε)[ _]?1|permittivity|dielectric f|wavenumber|frequency|\bthz\b|cm-1|^1/cm",
    re.IGNORECASE,
)
_WIDE = 20  # columns


@dataclass(frozen=True)
class Series:
    """One column's values in the file's order, without its missing ones."""

    column: Column
    wavelengths_nm: Floats
    values: Floats
    lines: Ints
    sets: tuple[str, ...] = ()
    """Each row's, where a column may tell data sets apart."""


def read_file(path: Path, unit: str | None, meanings: tuple[str, ...], column: str | None) -> list[Series]:
    """A text file or a workbook. There `column` may start with the sheet: `Sheet2` or `Sheet2/ITO`."""
    series = _read_any(path, unit, meanings, column)
    for meaning in meanings:
        if own := [part for part in series if part.column.meaning == meaning]:
            nm, values, lines = (
                np.concatenate([getattr(part, name) for part in own])
                for name in ("wavelengths_nm", "values", "lines")
            )
            refuse_mixed(path, meaning, nm, values, lines, own[0].sets if len(own) == 1 else ())
    return series


def _read_any(path: Path, unit: str | None, meanings: tuple[str, ...], column: str | None) -> list[Series]:
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return read_series(Table(path, read_text(path)), unit, meanings, column)
    tables = {name: Table(path, text) for name, text in read_sheets(path).items() if _has_a_table(text)}
    if not tables:
        raise DataError(path, None, "no sheet has rows of numbers. Give a wavelength and a value on each")
    sheet, _, rest = (column or "").partition("/")
    if named := [table for name, table in tables.items() if name.strip().casefold() == sheet.casefold()]:
        if len(tables) == 1:  # its name may be that of one of its columns too
            with suppress(DataError):
                return read_series(named[0], unit, meanings, column)
        return read_series(named[0], unit, meanings, rest.strip() or None)
    if len(tables) == 1:
        return read_series(next(iter(tables.values())), unit, meanings, column)
    found = []
    for table in tables.values() if column else ():
        with suppress(DataError):
            found.append(read_series(table, unit, meanings, column))
    if len(found) == 1:
        return found[0]
    remedy = f"{how_to_pick(path, list(tables))}. Write Sheet/label for one of a sheet's columns"
    raise DataError(path, None, f"several sheets have tables. {remedy}")


def _has_a_table(sheet: str) -> bool:
    return len(re.findall(r"^.*?(?:^|\t)[-+.]?[0-9][-+.,0-9e]* ?(?:nm)?[\t,; ]+[-+.]?[0-9]", sheet, re.M)) > 1


def read_series(
    table: Table, unit: str | None, meanings: tuple[str, ...], column: str | None = None
) -> list[Series]:
    """The columns that have the meanings. Without a header, the columns have them in order."""
    series: list[Series] = []
    stated = ""
    for part in find_parts(table):
        stated = stated_unit(part.preamble) or stated
        columns = part.columns or _unlabelled(table, part, meanings, is_first=not series)
        _check_widths(table, part.rows, columns, is_labelled=any(own.label for own in columns))
        rows, sets, asked = rows_of_one_set(table.path, part.rows, columns, column)
        axes = [index for index, own in enumerate(columns) if own.is_axis]
        wanted = choose_columns(table.path, part.rows[0].line - 1, columns, meanings, asked)
        numbers = dict(zip([*axes, *wanted], table.numbers(rows, [*axes, *wanted]), strict=True))
        lines = np.array([row.line for row in rows])
        for index, own in wanted.items():
            axis = max((left for left in axes if left < index), default=axes[0])
            # Rows of zeros stand for a detector's unused pixels.
            kept = ~np.isnan(numbers[index]) & ((numbers[index] != 0) | (numbers[axis] != 0))
            if not kept.any():
                remedy = f"the column {own.label[:40]!r} has no values. Fill it in, or remove it"
                raise DataError(table.path, rows[0].line, remedy)
            positions = numbers[axis][kept]
            if not (positions > 0).all():
                line = int(lines[kept][~(positions > 0)][0])
                raise DataError(
                    table.path, line, "the wavelength is missing or not positive. Correct the row"
                )
            found = _axis_unit(table.path, columns[axis], positions, unit, stated)
            positions = np.maximum(positions, 1e-30)
            wavelengths = HC_EV_NM / positions if found == "eV" else positions * _NM_IN[found]
            own = replace(own, label=own.label or stated_quantity(part.preamble))
            names = tuple(compress(sets, kept))
            series.append(Series(own, wavelengths.round(9), numbers[index][kept], lines[kept], names))
    return series


def _unlabelled(table: Table, part: Part, meanings: tuple[str, ...], is_first: bool) -> list[Column]:
    """No label is known as a wavelength's, so the first column that can be one is taken."""
    first = part.rows[0]
    is_permittivity = stated_quantity(part.preamble) == "permittivity"
    names = meanings[2:] if is_permittivity else meanings[:2]
    example = f"a header such as '{','.join(('wavelength_nm', *meanings[:2]))}'"
    filled = [index for index, cell in enumerate(first.cells) if cell]
    while len(filled) > 2 and _tags_or_counts(part.rows, filled[0]):
        filled.pop(0)
    if len(filled) > 1 + len(names) and _is_its_energy(part.rows, *filled[:2]):
        filled.pop(1)
    is_evident = len(filled) <= 1 + len(names)

    row = None if part.heading else labels_above(part.preamble, first)
    if not is_evident and part.heading and part.heading.width == first.width:
        row = part.heading
    labels = [classify(cell) for cell in row.cells[: row.width]] if row else []
    axis = labels[filled[0]] if labels else Column("", "")
    is_other = bool(OTHER_AXIS.search(plain_words(axis.label))) or not (axis.is_axis or not axis.meaning)
    has_other_unit = not axis.is_axis and without_brackets(axis.label) != axis.label
    refused = [row] if row and (is_other or has_other_unit or not is_first) else []
    refused += [own for own in part.preamble[-3:] if _OTHER_TABLE.search(own.text) and not is_permittivity]
    if refused:
        remedy = f"{refused[0].text[:60]!r} labels no column of wavelengths or eV. Use {example}"
        raise DataError(table.path, refused[0].line, remedy)
    if first.width > _WIDE and len(part.rows) * 4 < first.width:
        raise DataError(table.path, first.line, "the table lies on its side. Give one wavelength a row")
    if len(filled) < 2 or not names or (not is_evident and part.rows[-1].width < first.width and not labels):
        remedy = f"it is not clear what the {len(filled)} columns hold. Give a wavelength on each row"
        raise DataError(table.path, first.line, f"{remedy}, under {example}")

    # Between spaces, a title may happen to have a word for each column.
    is_title = table.delimiter == " " and is_evident and not any(own.meaning for own in labels)
    if labels and not is_title:
        labels[filled[0]] = axis if axis.is_axis else replace(axis, meaning="wavelength")
        return labels
    placed = dict(zip(filled, chain(["wavelength"], cycle(names)), strict=False))
    return [Column("", placed.get(index, "")) for index in range(first.width)]


def _tags_or_counts(rows: list[Row], column: int) -> bool:
    """Whether the column has the same word in every row, or the rows' numbers."""
    cells = ["".join(row.cells[column : column + 1]) for row in rows]
    counts = (list(map(str, range(start, start + len(rows)))) for start in (0, 1))
    return (len(set(cells)) == 1 and not is_number(cells[0])) or (
        len(cells) > 1 and cells in counts and _is_nm(rows[0], column + 1)
    )


def _is_its_energy(rows: list[Row], first: int, second: int) -> bool:
    """Whether two columns are one axis, as a wavelength and in eV."""
    try:
        products = [float(row.cells[first]) * float(row.cells[second]) for row in (rows[0], rows[-1])]
    except (ValueError, IndexError):
        return False
    return any(np.allclose(np.multiply(products, nm), HC_EV_NM, rtol=2e-3) for nm in _NM_IN.values())


def _is_nm(row: Row, column: int) -> bool:
    """So that 1, 2 and 3 µm before an index are no count of the rows."""
    cell = row.cells[column].replace(",", ".")
    return bool(re.fullmatch(r"[0-9]+\.?[0-9]*(?:[eE]\+?[0-9]{1,2})?", cell)) and float(cell) >= 100


def _check_widths(table: Table, rows: list[Row], columns: list[Column], is_labelled: bool) -> None:
    # Between spaces, an empty cell cannot be seen; without a header, nothing says which cell is missing.
    is_strict = table.delimiter == " " or not is_labelled
    for row in rows:
        surplus = any(map(is_number, row.cells[len(columns) :]))
        if surplus or (is_strict and row.width < len(columns)):
            remedy = "Use decimal points" if surplus and table.delimiter == "," else "Correct the row"
            raise DataError(table.path, row.line, f"{row.width} cells, but {len(columns)} columns. {remedy}")


def _axis_unit(path: Path, axis: Column, values: Floats, given: str | None, stated: str) -> str:
    if axis.unit and axis.unit not in (*_NM_IN, "eV"):
        if given:
            return given
        raise DataError(path, None, f"the unit of {axis.label[:40]!r} is not supported. {_ASK_FOR_UNIT}")
    if given and axis.unit and given != axis.unit:
        raise DataError(path, None, f"the header says {axis.unit}, but the study says {given}. Remove 'unit'")
    if stated == "eV" and values.min() >= 100:  # that line was about something else, such as a laser
        stated = ""
    if unit := axis.unit or given or stated:
        if unit not in (*_NM_IN, "eV"):
            raise DataError(path, None, f"the header gives the unit as {unit!r}. Save it against nm or eV")
        return unit
    # Without a unit, go on only where a single one can mean light.
    low, middle = values.min(), np.median(values)
    if axis.meaning == "energy" and middle < 20:
        return "eV"
    if axis.meaning == "wavelength" and low >= 100 and middle < 1500:
        return "nm"
    if axis.meaning == "wavelength" and 1e-7 <= middle < 1e-5:
        return "m"
    if axis.label.lower() == "wl" and low < 20 and middle > 1e-3:  # refractiveindex.info's export
        return "um"
    remedy = f"the unit of {low:g} to {values.max():g} cannot be told. {_ASK_FOR_UNIT}"
    raise DataError(
        path,
        None,
        f"{remedy}, or write {{file: {path.name}, unit: um}} (or nm, m, angstrom, eV) in the study",
    )


def merge(series: list[Series]) -> tuple[Floats, Floats]:
    """Ascending wavelengths, with the mean where one is repeated."""
    values = np.concatenate([part.values for part in series])
    wavelengths, index = np.unique(
        np.concatenate([part.wavelengths_nm for part in series]), return_inverse=True
    )
    return wavelengths, np.asarray(np.bincount(index, values) / np.bincount(index), dtype=float)
