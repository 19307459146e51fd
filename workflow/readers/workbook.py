"""The sheets of an Excel workbook, as tab-separated text."""

import io
import math
import re
import warnings
import zipfile
from pathlib import Path

import numpy as np

from outcouple.workflow.readers.table import MAX_LINES
from outcouple.workflow.readers.text import DataError, read_bytes

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_MOST_UNPACKED_BYTES = 32 << 20


def read_sheets(path: Path) -> dict[str, str]:
    """By their names. A line has the number of its row."""
    import pandas as pd  # slow to import, and most studies have no workbook

    stream = io.BytesIO(read_bytes(path))
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(stream).infolist()) > _MOST_UNPACKED_BYTES:
            remedy = f"unpacked, it is larger than the limit of {_MOST_UNPACKED_BYTES >> 20} MiB"
            raise DataError(path, None, f"{remedy}. Save the table alone")
        with warnings.catch_warnings(action="ignore"):  # of styles and charts
            sheets = pd.read_excel(
                stream,
                None,
                header=None,
                dtype=object,
                na_filter=False,
                nrows=MAX_LINES + 1,
                engine="openpyxl",
            )
    except DataError:
        raise
    except Exception:  # zipfile, the XML parser and openpyxl each have their own
        remedy = "this is no Excel workbook, or it is damaged or has a password. Save it again, or as CSV"
        raise DataError(path, None, remedy) from None
    return {
        str(name): "".join("\t".join(map(_text, row)).rstrip() + "\n" for row in sheet.to_numpy())
        for name, sheet in sheets.items()
    }


def _text(cell: object) -> str:
    if isinstance(cell, float):
        if re.fullmatch(r"-?[0-9]+\.[0-9]{1,2}", str(cell)):
            return str(cell)  # as it is typed, since it may be a heading
        # With an exponent, the point of 1.234 cannot be taken for a thousands separator.
        return "#VALUE!" if math.isnan(cell) else np.format_float_scientific(cell, trim="0")
    return " ".join(str(cell).replace('"', "'").split())
