"""Seeing and freeing the cache."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from outcouple.workflow.cache.store import FORMAT_VERSION, Cache, write_text

_USES = ".uses.json"  # in the study's folder, so that deleting a study frees its part of the cache


@dataclass(frozen=True)
class Entry:
    kind: str
    key: str
    paths: tuple[Path, ...]
    size_bytes: int
    used: bool
    """By the latest version of some study in the folder."""


def record_use(cache: Cache, study: str, entries: Mapping[str, Sequence[str]]) -> None:
    write_text(cache.out / study / _USES, json.dumps({"format": FORMAT_VERSION, "entries": entries}))


def list_entries(cache: Cache) -> Iterator[Entry]:
    used = {key for record in cache.out.glob(f"*/{_USES}") for key in _keys_in(record)}
    for folder in sorted(cache.root.glob("*/")):
        if not folder.is_dir() or folder == cache.scratch(""):
            continue
        by_key: dict[str, list[Path]] = {}
        for path in sorted(folder.iterdir()):
            by_key.setdefault(path.name.partition(".")[0], []).append(path)  # a partial file has the key ""
        for key, paths in by_key.items():
            yield Entry(folder.name, key, tuple(paths), sum(map(_size, paths)), key in used)


def overview(cache: Cache) -> str:
    entries = list(list_entries(cache))
    if not entries:
        return f"Nothing is cached in {cache.out}."
    groups = {kind: [e for e in entries if e.kind == kind] for kind in dict.fromkeys(e.kind for e in entries)}
    lines = [str(cache.root), f"{'kind':12}{'entries':>8}{'MB':>12}{'unused':>8}{'unused MB':>12}"]
    for kind, group in {**groups, "total": entries}.items():
        unused = [entry for entry in group if not entry.used]
        sizes = [sum(entry.size_bytes for entry in some) / 1e6 for some in (group, unused)]
        lines.append(f"{kind:12}{len(group):8}{sizes[0]:12,.1f}{len(unused):8}{sizes[1]:12,.1f}")
    return "\n".join(lines)


def prune(cache: Cache, everything: bool = False) -> int:
    """Delete what no study uses, or everything, and return the bytes freed. The caller holds the folder."""
    doomed = [entry for entry in list_entries(cache) if everything or not entry.used]
    for entry in doomed:
        for path in entry.paths:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.rmtree(cache.scratch(""), ignore_errors=True)
    return sum(entry.size_bytes for entry in doomed)


def _keys_in(record: Path) -> list[str]:
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        uses = json.loads(record.read_bytes())
        if uses["format"] == FORMAT_VERSION:
            return [key for keys in uses["entries"].values() for key in keys]
    raise OSError(f"{record} is damaged, or of another format. Delete it, and run that study again")


def _size(path: Path) -> int:
    try:
        return sum(map(_size, path.iterdir())) if path.is_dir() else path.stat().st_size
    except FileNotFoundError:  # a running job has just renamed it
        return 0
