"""A key for this package's own code. The stages after the solves are cheap enough to follow it."""

import functools
import hashlib
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2]
# A pattern, since parsing every file would double the time of a run that has nothing to do.
_IMPORT = re.compile(r"^ *(?:from (outcouple[\w.]*) import (\([^)]*\)|.*)|import (outcouple[\w.]*))", re.M)
_ONLY_FOR_TYPES = re.compile(r"^if TYPE_CHECKING:\n(?: .*\n|\n)+", re.M)
_DATA = (".j2", ".css", ".js", ".mplstyle", ".cu")


@functools.cache
def code_key(module: str) -> str:
    """It changes with the module, with all of ours that it imports, and with the data files beside them."""
    digest = hashlib.sha256()
    for path in code_files(module):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:20]


def code_files(module: str) -> list[Path]:
    if (first := _file_of(module)) is None:
        raise ModuleNotFoundError(f"There is no module {module} to make a key of.", name=module)
    found, waiting = {first}, [first]
    while waiting:
        new = _imported_by(waiting.pop()) - found
        found |= new
        waiting += new
    folders = {path.parent for path in found}
    return sorted(found | {path for folder in folders for path in folder.iterdir() if path.suffix in _DATA})


@functools.cache
def _imported_by(path: Path) -> frozenset[Path]:
    return frozenset(filter(None, map(_file_of, _imported_names(path.read_text(encoding="utf-8")))))


def _imported_names(source: str) -> Iterator[str]:
    for parent, names, whole in _IMPORT.findall(_ONLY_FOR_TYPES.sub("", source)):
        yield from accumulate((parent or whole).split("."), "{}.{}".format)  # the packages above it run too
        yield from (f"{parent}.{name}" for name in re.findall(r"\b[a-z_]+\b", names))  # may be modules


@functools.cache
def _file_of(module: str) -> Path | None:
    path = PACKAGE.joinpath(*module.split(".")[1:] or ["__init__"])
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)
