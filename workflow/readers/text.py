"""A user's file as text."""

from pathlib import Path

from charset_normalizer import from_bytes

MAX_DATA_BYTES = 8 << 20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


class DataError(ValueError):
    """A file cannot be read as what it should be. The message gives the place and the remedy."""

    def __init__(self, path: Path, line: int | None, remedy: str) -> None:
        super().__init__(path, line, remedy)
        self.path, self.line, self.remedy = path, line, remedy

    def __str__(self) -> str:
        return f"{self.path.name}{f', line {self.line}' if self.line else ''}: {self.remedy}"


def read_bytes(path: Path, most_bytes: int = MAX_DATA_BYTES) -> bytes:
    try:
        with path.open("rb") as stream:
            data = stream.read(most_bytes + 1)
    except OSError as error:
        raise DataError(path, None, f"the file cannot be read: {error.strerror}. Check its path") from None
    if len(data) > most_bytes:
        raise DataError(path, None, f"the file is larger than the limit of {most_bytes >> 20} MiB")
    return data


def read_text(path: Path, most_bytes: int = MAX_DATA_BYTES) -> str:
    data = read_bytes(path, most_bytes)
    # With no sample to judge, the first encoding that fits wins, so UTF-8 stays UTF-8 however odd it looks.
    text = from_bytes(data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if text is None:
        raise DataError(
            path, None, "this is not a text file in Unicode or Windows-1252. Save it as UTF-8 text"
        )
    return str(text)
