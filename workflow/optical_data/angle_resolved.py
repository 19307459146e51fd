"""A spectrum measured at several angles, as a goniometer's software saves it."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.optical_data.spectrum import Spectrum
from outcouple.workflow.readers.table import Block, Row, Table, is_number
from outcouple.workflow.readers.text import DataError, read_text

_LONGEST_ROW = 100_000  # characters: a whole spectrum may stand on one
_SHORTEST_NM = 100  # so that no wavelength can be taken for an angle
_FAINTEST = 1e-3  # of the emitter's peak
_LEAST_SWING_DEG = 1.6  # a scan within this is in radians, or of the sine
_UNIT = re.compile(r"(?<=[0-9]) ?(?:°|º|deg(?:rees?)?\b|nm\b)|(?:theta|angle|θ) ?= ?", re.IGNORECASE)
_FORMS = (
    "Give a grid with the angles along one side and the wavelengths along the other, "
    "or three columns of angle, wavelength and intensity"
)


@dataclass(frozen=True)
class AngleResolved:
    wavelength_nm: Floats  # ascending
    theta_deg: Floats  # ascending, and negative on the far side of the normal
    intensity: Floats  # [wavelength, θ]

    def within(self, spectrum: Spectrum) -> "AngleResolved":
        """At the wavelengths where the emitter has light."""
        lit = spectrum(self.wavelength_nm) > _FAINTEST
        return AngleResolved(self.wavelength_nm[lit], self.theta_deg, self.intensity[lit])


def read_angle_resolved(path: Path) -> AngleResolved:
    table = Table(path, _UNIT.sub("", read_text(path)), longest_line=_LONGEST_ROW)
    block = max(table.blocks, key=lambda own: sum(row.width for row in own.rows))
    width = max(row.width for row in block.rows)
    if width < 3 or len(block.rows) < 3:
        raise DataError(path, None, f"this is no spectrum by angle. {_FORMS}")
    is_long = width == 3 and not any(
        _is_heading(row, 3) and not is_number(row.cells[0]) for row in block.rows[:1]
    )
    down, across, values = _from_columns(table, block) if is_long else _from_grid(table, block, width)
    if abs(down).max() <= 90:
        down, across, values = across, down, values.T
    if not (down.min() >= _SHORTEST_NM and _LEAST_SWING_DEG < abs(across).max() <= 90):
        remedy = f"the wavelengths must be in nm, and the angles from −90 to 90 degrees. {_FORMS}"
        raise DataError(path, None, remedy)
    for name, axis in (("wavelength", down), ("angle", across)):
        if np.unique(axis).size < max(axis.size, 2):
            raise DataError(path, None, f"give two or more {name}s, and each of them once")
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        remedy = f"there is no intensity at {down[row]:g} nm and {across[column]:g}°. Add it"
        raise DataError(path, None, remedy)
    if values.sum() <= 0:
        raise DataError(path, None, "the intensities are not positive. Give linear intensities, not dB")
    return AngleResolved(np.sort(down), np.sort(across), values[np.ix_(down.argsort(), across.argsort())])


def _from_columns(table: Table, block: Block) -> tuple[Floats, Floats, Floats]:
    """Text may part the angles' scans, so all the file's rows of three numbers count."""
    rows = [row for own in table.blocks for row in own.rows if row.width == 3 or own is block]
    first, second, intensity = table.numbers(rows, [0, 1, 2])
    (down, row), (across, column) = (np.unique(own, return_inverse=True) for own in (first, second))
    if down.size * across.size > 2 * len(rows):
        raise DataError(table.path, None, f"the angles do not share their wavelengths. {_FORMS}")
    if np.unique(row * across.size + column).size < len(rows):
        raise DataError(table.path, None, "an angle has the same wavelength twice. Keep one scan of each")
    values = np.full((down.size, across.size), np.nan)
    values[row, column] = intensity
    return down, across, values


def _from_grid(table: Table, block: Block, width: int) -> tuple[Floats, Floats, Floats]:
    """The corner may be empty, missing or a label, so the heading is counted from its end."""
    rows = block.rows
    width = rows[1].width if rows[0].width == width else width
    commented = [row for row in block.preamble[-1:] if _is_heading(row, width)]
    if not commented and _continues(table, rows, width):  # A line of units may stand under the heading.
        above = (row for own in table.blocks for row in (*own.preamble, *own.rows) if row.line < rows[0].line)
        commented = [row for row in above if _is_heading(row, width) and not is_number(row.cells[0])]
        if not commented:
            remedy = "no line above this one gives each column its angle or wavelength as a number"
            raise DataError(table.path, rows[0].line, f"{remedy}. Add one, with a label in its corner")
    heading, rows = (commented[-1], rows) if commented else (rows[0], rows[1:])
    if not _is_heading(heading, width):
        raise DataError(table.path, heading.line, f"this row does not head each column. {_FORMS}")
    headings = Row(heading.line, heading.text, ["", *heading.cells[: heading.width][1 - width :]])
    numbers = table.numbers([headings, *rows], list(range(width))).T
    return numbers[1:, 0], numbers[0, 1:], numbers[1:, 1:]


def _continues(table: Table, rows: list[Row], width: int) -> bool:
    """Whether the first row starts as the next ones do, and so is data."""
    if rows[0].width < width or not all(is_number(row.cells[0]) for row in rows[:3]):
        return False
    first, second = np.diff(table.numbers(rows[:3], [0])[0])
    return bool(abs(first - second) < abs(second) / 2)


def _is_heading(row: Row, width: int) -> bool:
    return sum(map(is_number, row.cells[: row.width][1 - width :])) == width - 1
