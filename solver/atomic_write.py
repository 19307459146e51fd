"""Writing a file so that nobody ever sees half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, suffix: str = "", *, sole_writer: bool = False) -> Iterator[Path]:
    """A path beside `path`, named `.partial-*`, which takes its place if the block ends well.

    Each writer gets a name of its own. A `sole_writer` always gets the same, and so overwrites what a kill
    left there. `suffix` is for a library that picks the format by it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = "" if sole_writer else f"{os.urandom(6).hex()}-"
    partial = path.with_name(f".partial-{writer}{path.name}{suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
