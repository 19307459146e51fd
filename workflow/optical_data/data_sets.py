"""Several materials or spectra in the rows of one table, which must not be mixed."""

from collections.abc import Sequence
from itertools import compress, product
from pathlib import Path

import numpy as np

from outcouple.solver.arrays import Floats, Ints
from outcouple.workflow.optical_data.choice import how_to_pick
from outcouple.workflow.optical_data.headers import Column, plain_words, spanned
from outcouple.workflow.readers.table import Row
from outcouple.workflow.readers.text import DataError

_NAMING = ("material", "sample", "name")
_FEWEST_ROWS = 8  # of a scan, so that rows in no order are none
_MOST_COMPARED = 50
_INDICES_DIFFER = 0.02  # in the median
_SPECTRA_DIFFER = 0.1  # in the share of the power that is below some wavelength


def rows_of_one_set(
    path: Path, rows: list[Row], columns: list[Column], asked: str | None
) -> tuple[list[Row], list[str], str | None]:
    """The rows, their sets' names and what is left of `column:`, which may be spent on a name."""
    axis = next((index for index, own in enumerate(columns) if own.is_axis), 0)
    positions = _cells(rows, axis)
    for place, column in enumerate(columns):
        label = plain_words(column.label)
        if column.meaning or not label:
            continue
        names = spanned(_cells(rows, place))
        distinct = list(dict.fromkeys(filter(None, names)))
        parts_repeats = len(set(positions)) < len(set(zip(names, positions, strict=True))) == len(rows)
        if label in _NAMING or (parts_repeats and 3 * len(distinct) <= len(rows)):
            if own := list(compress(rows, (name.casefold() == str(asked).casefold() for name in names))):
                return own, [], None
            if label == "material" and len(distinct) > 1:
                raise DataError(
                    path, None, f"the rows are of several materials. {how_to_pick(path, distinct)}"
                )
            if 3 * len(distinct) <= len(rows):
                return rows, names, asked
    return rows, [], asked


def _cells(rows: list[Row], column: int) -> list[str]:
    return ["".join(row.cells[column : column + 1]) for row in rows]


def refuse_mixed(
    path: Path, meaning: str, nm: Floats, values: Floats, lines: Ints, names: Sequence[str]
) -> None:
    """Scans that agree may be averaged. Sets go by their `names`, or else by where a scan restarts."""
    distinct = list(dict.fromkeys(names))
    sets = [np.flatnonzero(np.equal(names, name)) for name in distinct[:_MOST_COMPARED]]
    scans = [own[np.argsort(nm[own])] for own in (sets if len(sets) > 1 else _scans(nm))]
    for first, other in product(scans[:1], scans[1:]):
        if _differ(meaning, nm[first], values[first], nm[other], values[other]):
            if len(sets) > 1:
                raise DataError(
                    path, None, f"the rows are of several data sets. {how_to_pick(path, distinct)}"
                )
            remedy = (
                f"a second data set starts, unlike that from line {lines[first].min()}. Keep one in a file"
            )
            raise DataError(path, int(lines[other].min()), remedy)


def _scans(nm: Floats) -> Sequence[Ints]:
    """The long runs of rows whose wavelengths only rise, or only fall."""
    steps = np.sign(np.diff(nm))
    starts = np.flatnonzero(steps[1:] * steps[:-1] < 0) + 2
    return [own for own in np.split(np.arange(nm.size), starts) if own.size >= _FEWEST_ROWS][:_MOST_COMPARED]


def _differ(meaning: str, nm: Floats, values: Floats, other_nm: Floats, other_values: Floats) -> bool:
    """The ranges of two detectors may overlap a little, and are one data set."""
    low, high = max(nm[0], other_nm[0]), min(nm[-1], other_nm[-1])
    if high - low <= min(np.ptp(nm), np.ptp(other_nm)) / 2:
        return False
    shared = np.linspace(low, high, max(nm.size, other_nm.size))
    both = np.array([np.interp(shared, nm, values), np.interp(shared, other_nm, other_values)])
    if meaning != "intensity":
        return bool(np.median(np.ptp(both, axis=0) / np.maximum(abs(both[0]) / 2, 1)) > _INDICES_DIFFER)
    power = np.cumsum(both, axis=1)
    return bool(
        np.ptp(power / np.maximum(abs(power).max(axis=1, keepdims=True), 1e-300), axis=0).max()
        > _SPECTRA_DIFFER
    )
