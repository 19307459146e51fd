"""Rows of numbers in delimited text, whatever the delimiter and the decimal mark."""

import csv
import io
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from outcouple.workflow.readers.text import DataError
from outcouple.workflow.readers.worded_rows import Lines, without_words

MAX_LINES = 100_000
MAX_LINE_LENGTH = 10_000
MAX_BLOCKS = 500

_DELIMITERS = ("\t", ";", ",", "|", " ", "*")
_HASH = r"#(?!N/A|[A-Z/0]+[!?])"  # a spreadsheet's #N/A or #DIV/0! is a cell
_COMMENT = re.compile(rf"\s*\"?(?:{_HASH}#*|%+|//|!|\*+)\s*")
_SEMICOLON_COMMENT = re.compile(r"\s*;+\s*")
_PADDING = re.compile(r"\0{4,}|\0+$")  # of an instrument's fixed-length text
_EXPONENT = r"(?:[eEdD][-+]?[0-9]{1,3})?"
_PLAIN = re.compile(rf"[-+]?(?:[0-9]+(?:[.,][0-9]+|\.)?|[.,][0-9]+){_EXPONENT}")
_GROUPED = re.compile(
    r"[-+]?[1-9][0-9]{0,2}(?P<group>[.,' ’])[0-9]{3}(?:(?P=group)[0-9]{3})*(?:(?!(?P=group))[.,][0-9]+)?"
)
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_MISSING = ("", "-", "--", "–", "nan", "na", "n/a", "#n/a", "null", "none")
_TYPOGRAPHY = str.maketrans(
    {"−": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "\ufeff": None, "\x1a": None}
)


@dataclass(frozen=True)
class Row:
    line: int
    text: str
    cells: list[str]
    is_comment: bool = False

    @property
    def width(self) -> int:
        """Without the empty cells that a spreadsheet pads a row with."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)


@dataclass
class Block:
    """Consecutive rows of numbers, and the rows of text above them."""

    preamble: list[Row] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell))


def is_data(row: Row) -> bool:
    return sum(map(is_number, row.cells)) > 1


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def split(text: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        text = text.replace("\t", " ").strip()
    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip("'") if cell.startswith("'") else cell for cell in map(str.strip, cells)]


class Table:
    """A text split into blocks. `first_line` is the line in the file at which the text starts."""

    def __init__(
        self, path: Path, text: str, first_line: int = 1, longest_line: int = MAX_LINE_LENGTH
    ) -> None:
        self.path = path
        lines = without_words(self._lines(text, first_line, longest_line))
        sample = [text for _, text in lines[:: len(lines) // 300 + 1] if not _COMMENT.match(text)]
        self.delimiter = max(_DELIMITERS, key=lambda delimiter: _score(sample, delimiter))
        self.blocks = self._blocks(lines)
        if not self.blocks:
            raise DataError(
                path, None, "no rows of numbers were found. Give a wavelength and a value on each"
            )

    def _lines(self, text: str, first_line: int, longest: int) -> Lines:
        lines = []
        for number, line in enumerate(io.StringIO(text.translate(_TYPOGRAPHY), newline=None), first_line):
            if number - first_line >= MAX_LINES:
                raise DataError(
                    self.path, None, f"there are more lines than the limit of {MAX_LINES:,}. Save fewer"
                )
            if len(line) > longest:
                remedy = f"the line is longer than the limit of {longest:,}. Give one wavelength a row"
                raise DataError(self.path, number, remedy)
            if "\0" in line and "\0" in (line := _PADDING.sub(" ", line)):
                raise DataError(self.path, number, "the file holds control characters. Save it as UTF-8 text")
            if line.strip():
                lines.append((number, line.rstrip("\n")))
        return lines

    def _blocks(self, lines: Lines) -> list[Block]:
        blocks = [Block()]
        for number, text in lines:
            comment = _COMMENT.match(text)
            if self.delimiter != ";":
                comment = comment or _SEMICOLON_COMMENT.match(text)
            text = text[comment.end() :] if comment else self._without_comment(text)
            row = Row(number, text, split(text, self.delimiter), bool(comment))
            filled = [cell for cell in row.cells if cell]
            numbers = sum(map(is_number, filled))
            # A row with a mistyped cell must count as data, so that it is reported and not skipped.
            if not comment and numbers and (is_number(filled[0]) or 2 * numbers >= len(filled)):
                blocks[-1].rows.append(row)
            elif filled:
                if blocks[-1].rows:
                    blocks.append(Block())
                if len(blocks) > MAX_BLOCKS:
                    remedy = f"text interrupts the numbers more often than the limit of {MAX_BLOCKS} times"
                    raise DataError(self.path, number, remedy)
                blocks[-1].preamble.append(row)
        return [block for block in blocks if block.rows]

    def _without_comment(self, text: str) -> str:
        """A label such as `LED #2` is none."""
        before, *after = re.split(_HASH, text, maxsplit=1)
        is_label = after and after[0][:1].isdigit() and not any(map(is_number, split(before, self.delimiter)))
        return text if is_label else before

    def numbers(self, rows: list[Row], columns: list[int]) -> NDArray[np.float64]:
        """[column, row], with NaN for a cell that is empty or marked as missing."""
        cells = [[row.cells[column] if column < len(row.cells) else "" for row in rows] for column in columns]
        for column in cells:
            for row, cell in zip(rows, column, strict=True):
                if not is_number(cell) and not is_missing(cell):
                    raise DataError(
                        self.path, row.line, f"{cell[:40]!r} is not a number. Correct or remove it"
                    )
        mark = self._decimal_mark(rows, cells)
        return np.array(
            [[self._value(r, c, mark) for r, c in zip(rows, column, strict=True)] for column in cells]
        )

    def _decimal_mark(self, rows: list[Row], columns: list[list[str]]) -> str:
        """From the cells that can be read in one way only; "" if either mark is a decimal one."""
        evidence: dict[str, tuple[int, str]] = {}
        for column in columns:
            for row, cell in zip(rows, column, strict=True):
                if mark := _certain_mark(cell):
                    evidence.setdefault(mark, (row.line, cell))
        if len(evidence) == 2:
            (_, one), (line, other) = sorted(evidence.values())
            raise DataError(
                self.path, line, f"{other!r} and {one!r} differ in their decimal mark. Use points"
            )
        if evidence:
            return next(iter(evidence))
        for column in columns:
            # Beside 987, 1,234 may be a thousand; beside 2 or alone, it is not.
            if any(cell.isdecimal() and len(cell) > 1 for cell in column):
                for row, cell in zip(rows, column, strict=True):
                    if _EITHER.fullmatch(cell) and ("," in cell or self.delimiter != ","):
                        remedy = f"{cell!r} may or may not mark thousands. Save without separators"
                        raise DataError(self.path, row.line, remedy)
        return ""

    def _value(self, row: Row, cell: str, mark: str) -> float:
        if is_missing(cell):
            return math.nan
        group = _GROUPED.fullmatch(cell)
        is_grouped = group and group["group"] != mark and (mark or not _EITHER.fullmatch(cell))
        digits = cell.replace(group["group"], "") if group and is_grouped else cell
        try:
            value = float(digits.lower().replace(",", ".").replace("d", "e"))
        except ValueError:
            value = math.inf
        if abs(value) > 1e100:
            raise DataError(
                self.path, row.line, f"{cell[:40]!r} is not a usable number. Correct or remove it"
            )
        return value


def _certain_mark(cell: str) -> str:
    marks = [letter for letter in cell if letter in ".,"]
    if not marks or _EITHER.fullmatch(cell):
        return ""
    if len(marks) > 1 and len(set(marks)) == 1:
        return "." if marks[0] == "," else ","
    return marks[-1]


def _score(lines: Iterable[str], delimiter: str) -> float:
    """How much of the text turns into rows of two or more numbers."""
    score = 0.0
    for text in lines:
        cells = [cell for cell in split(text.partition("#")[0], delimiter) if cell]
        numbers = sum(map(is_number, cells))
        score += numbers / len(cells) if numbers > 1 else 0
    return score
