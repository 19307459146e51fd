"""The tables in a file, apart from the settings and the summaries that an instrument writes round them."""

import re
from collections import Counter
from dataclasses import dataclass

from outcouple.workflow.optical_data.headers import Column, find_header, labels_above
from outcouple.workflow.readers.table import Block, Row, Table, is_data, is_number

_DECIMAL = r"[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?"
_LONGER = 4  # a table has this many times the rows of a summary beside it


@dataclass
class Part:
    """Rows under one header, or under none."""

    columns: list[Column] | None
    preamble: list[Row]
    rows: list[Row]
    heading: Row | None = None
    """A row with numbers just above, which may label the columns: `Wavelength, 10, 20, 50`."""


def find_parts(table: Table) -> list[Part]:
    """Text that is no header does not end a part."""
    parts: list[Part] = []
    for own in _without_numbers_aside(table):
        if own.columns:
            # Above the first header, numbers are part of the title: `Temperature, 300`.
            title = [row for part in parts if part.columns is None for row in part.preamble]
            parts = [part for part in parts if part.columns]
            parts.append(Part(own.columns, title + own.preamble, own.rows))
        elif parts and any(map(is_data, parts[-1].rows[-2:])):
            if not (labels := labels_above(own.preamble, own.rows[0])):
                parts[-1].rows += own.rows
            elif len(own.rows) * _LONGER > len(parts[-1].rows) or _continues(parts[-1].rows, own.rows):
                parts.append(Part(None, [labels], own.rows))
        elif parts and parts[-1].columns:
            parts[-1].rows += own.rows
        else:
            own.preamble = (parts[-1].preamble if parts else []) + own.preamble
            parts = [*parts[:-1], own]
    for part in parts:
        # A footer such as `Peak, 460.2` starts with a word.
        while len(part.rows) > 1 and _starts_with_a_word(part.rows[-1]) > _starts_with_a_word(part.rows[0]):
            part.rows.pop()
    return parts


def _starts_with_a_word(row: Row) -> bool:
    return bool(re.match(r"\W*[^\W\d]{2}", row.text))


def _continues(table: list[Row], rows: list[Row]) -> bool:
    """Whether the rows' wavelengths lie just beyond the table's, as those of a summary do not."""
    ends, own = (
        [float(cell) for row in some if re.fullmatch(_DECIMAL, cell := row.cells[0].replace(",", "."))]
        for some in ([*table[:3], *table[-3:]], rows)
    )
    return not ends or any(min(ends) / 2 <= nm < min(ends) or max(ends) < nm <= 2 * max(ends) for nm in own)


def _without_numbers_aside(table: Table) -> list[Part]:
    """A part for each block, less the rows that are unlike most: `Pixels, 2048`, or a count of the rows."""
    shapes = Counter(
        (_starts_with_a_word(row), row.width) for block in table.blocks for row in block.rows if is_data(row)
    )
    is_worded, width = max(shapes, key=lambda shape: (shapes[shape], not shape[0]), default=(False, 0))

    def is_setting(row: Row) -> bool:
        return bool(shapes) and _starts_with_a_word(row) and not (is_worded and is_data(row))

    def is_title(row: Row) -> bool:
        has_text = not all(map(is_number, filter(None, row.cells)))
        return is_setting(row) or row.width < width or (has_text and row.width > width)

    kept = [[row for row in block.rows if not is_setting(row)] for block in table.blocks]
    main, longest = max(enumerate(map(len, kept)), key=lambda item: item[1])
    parts: list[Part] = []
    text: list[Row] = []
    for place, block in enumerate(table.blocks):
        text, rows, heading = text + block.preamble, list(block.rows), None
        if not kept[place]:
            continue
        columns = find_header(Block(text, rows), table.delimiter)
        is_labelled = bool(columns) or any(part.columns for part in parts)
        if not columns and len(rows) * _LONGER <= longest and (table.delimiter == " " or not is_labelled):
            between = table.blocks[place + (place < main)].preamble
            is_apart = any(not row.is_comment for row in between)
            is_stray = len(rows) < 3 and is_apart and not _continues(kept[main], rows)
            if all(row.width != width for row in rows) or (is_stray and not is_labelled):
                continue
        if not is_labelled and not any(is_data(part.rows[-1]) for part in parts):
            start = next((index for index, row in enumerate(rows) if not is_title(row)), 0)
            heading, rows = rows[start - 1] if start else None, rows[start:]
        while len(rows) > 1 and is_setting(rows[-1]) and not is_labelled:
            rows.pop()
        parts.append(Part(columns, text, rows, heading))
        text = []
    return parts
