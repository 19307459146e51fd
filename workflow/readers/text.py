"""A user's file as text."""

from pathlib import Path

from charset_normalizer import from_bytes

MAX_DATA_BYTES = 8 << 20
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]


class DataError(ValueError):
    """A file cannot be read as what it should be. The message gives the place and the remedy."""

    def __init__(self, path: Path, line: int | None, remedy: str) -> None:
        super().__init__(path, line, remedy)
        self.path, self.line, self.remedy = path, line, remedy

    def __str__(self) -> str:
        return f"{self.path.name}{f', line {self.line}' if self.line else ''}: {self.remedy}"


def read_text(path: Path, most_bytes: int = MAX_DATA_BYTES) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(most_bytes + 1)
    except OSError as error:
        raise DataError(path, None, f"the file cannot be read: {error.strerror}. Check its path") from None
    if len(data) > most_bytes:
        raise DataError(path, None, f"the file is larger than the limit of {most_bytes >> 20} MiB")
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    # Bytes that are valid UTF-8 are UTF-8, however odd the text looks.
    text = max(readings, key=lambda reading: "utf_8" in reading.could_be_from_charset, default=None)
    if text is None or "\0" in str(text):
        raise DataError(path, None, "this is not a text file. Save it as UTF-8 text")
    return str(text)
