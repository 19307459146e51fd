"""Seeing and freeing the cache."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from outcouple.workflow.cache.published import FIXED_NAMES, set_aside
from outcouple.workflow.cache.store import FORMAT_VERSION, KINDS, PARTIAL, SCRATCH_KINDS, Cache, write_text

_USES = ".uses.json"  # in the study's folder, so that deleting a study frees its part of the cache
_OURS = re.compile(rf"[0-9a-f]+(\.|$)|{re.escape(PARTIAL)}")


@dataclass(frozen=True)
class Entry:
    kind: str
    key: str
    paths: tuple[Path, ...]
    size_bytes: int
    used: bool
    """By the latest version of some study in the folder."""


def record_use(
    cache: Cache, study: str, entries: Mapping[str, Sequence[str]], file: Path | None = None
) -> None:
    """What other study files of this name have used stays in use, for as long as they exist."""
    for name in () if (cache.out / study / _USES).exists() or not file else FIXED_NAMES:
        set_aside(cache.out / study / name)  # The folder was the user's until now.
    uses = {"format": FORMAT_VERSION, "entries": entries, "namesakes": namesakes(cache, study, file)}
    uses["file"] = file and _place(cache, file)
    write_text(cache.out / study / _USES, json.dumps(uses))


def namesakes(cache: Cache, study: str, file: Path | None) -> dict[str, Any]:
    """The entries of the other files that have been run under this name, by their path from the results."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        uses = json.loads((cache.out / study / _USES).read_bytes())
        known = uses["namesakes"] | {uses["file"]: uses["entries"]}
        return {
            place: entries
            for place, entries in known.items()
            if file and (cache.out / place).is_file() and not (cache.out / place).samefile(file)
        }
    return {}


def _place(cache: Cache, file: Path) -> str:
    return os.path.relpath(file.resolve(), cache.out.resolve())


def list_entries(cache: Cache) -> Iterator[Entry]:
    used = {key for record in cache.out.glob(f"*/{_USES}") for key in _keys_in(record)}
    for folder in sorted(cache.root / kind for kind in KINDS):
        by_key: dict[str, list[Path]] = {}
        for path in sorted(path for path in folder.glob("*") if _OURS.match(path.name)):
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
    for kind in SCRATCH_KINDS:
        shutil.rmtree(cache.scratch(kind), ignore_errors=True)
    return sum(entry.size_bytes for entry in doomed)


def _keys_in(record: Path) -> list[str]:
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        uses = json.loads(record.read_bytes())
        if uses["format"] == FORMAT_VERSION:
            every = uses["entries"], *uses.get("namesakes", {}).values()
            return [key for entries in every for keys in entries.values() for key in keys]
    raise OSError(f"{record} is damaged, or of another format. Delete it, and run that study again")


def _size(path: Path) -> int:
    try:
        return sum(map(_size, path.iterdir())) if path.is_dir() else path.stat().st_size
    except FileNotFoundError:  # a running job has just renamed it
        return 0
