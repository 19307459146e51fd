"""The cache: files named by a hash of what they depend on, each vouched for by a receipt.

A receipt lists the size and checksum of every file that a job wrote, and is written last. It is what
Snakemake waits for. If one of its files is later cut short, changed or deleted, the receipt is void and
the job runs again.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

FORMAT_VERSION = 1
RUNS = "runs"  # each stage has a folder of its own name; this one holds the single runs of the solve jobs
# With `--out ~`, other programs have folders in the same .cache. These alone are ours.
KINDS = (
    *("mesh", "voxelize", "solve", RUNS, "checkpoints", "powers", "search"),
    *("draw", "tables", "exports", "figures", "report", "verify", "illustrate"),
)
SCRATCH_KINDS = ("jobs", "locks", "marks", "progress", "cases")
PARTIAL = ".partial-"


def digest(*parts: object) -> str:
    """A name for text. Released keys are made this way, so it must not change."""
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:20]


def content_key(*parts: object) -> str:
    """A name for anything that JSON can hold."""
    return digest(json.dumps(parts, sort_keys=True))


def suffix_of(kind: str) -> str:
    return ".msh" if kind == "mesh" else ".h5"


def writing(path: Path) -> AbstractContextManager[Path]:
    """Give a name to write to, and rename it to `path` once it is whole. The caller holds a lock."""
    from outcouple.solver.atomic_write import replacing  # commands that only read the cache load no solver

    return replacing(path, sole_writer=True)


def write_text(path: Path, text: str) -> None:
    with writing(path) as partial:
        partial.write_text(text, encoding="utf-8")


@dataclass(frozen=True)
class Cache:
    """The cache that all the studies in the results folder `out` share."""

    out: Path

    @cached_property
    def root(self) -> Path:
        return self.out / ".cache"

    def file(self, kind: str, key: str, suffix: str | None = None) -> Path:
        return self.root.joinpath(kind, key + (suffix_of(kind) if suffix is None else suffix))

    def receipt(self, kind: str, key: str) -> Path:
        return self.file(kind, key, ".receipt")

    def scratch(self, kind: str, name: str = "") -> Path:
        """A place for what is needed only while a study runs: job descriptions, locks, progress."""
        return self.root / "scratch" / kind / name

    @property
    def folder_lock(self) -> Path:
        return self.root / "lock"

    def seal(self, kind: str, key: str, files: Iterable[Path]) -> None:
        """Write the receipt for finished files."""
        self.vouch(self.receipt(kind, key), files)

    def vouch(self, receipt: Path, files: Iterable[Path]) -> None:
        listing = {os.path.relpath(path, self.out): [path.stat().st_size, _checksum(path)] for path in files}
        write_text(receipt, json.dumps({"format": FORMAT_VERSION, "files": listing}))

    def vouched(self, receipt: Path, checksums: bool = True) -> dict[Path, bool]:
        """Whether each file of a receipt is as it says. One that is missing or malformed has none."""
        try:
            stored = json.loads(receipt.read_bytes())
            listing = stored["files"] if stored["format"] == FORMAT_VERSION else {}
            return {
                self.out / name: _is_intact(self.out / name, size, checksum if checksums else None)
                for name, (size, checksum) in listing.items()
            }
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return {}

    def sealed_files(self, kind: str, key: str) -> list[Path]:
        """The receipt, and the files that it vouches for."""
        return [self.receipt(kind, key), *self.vouched(self.receipt(kind, key), checksums=False)]

    def holds(self, kind: str, key: str, checksums: bool = True) -> bool:
        """Whether there is a receipt, and its files are as it says. Sizes alone are quicker to check."""
        files = self.vouched(self.receipt(kind, key), checksums)
        return bool(files) and all(files.values())

    def void(self, kind: str, key: str) -> None:
        self.receipt(kind, key).unlink(missing_ok=True)

    def discard_partial_files(self) -> None:
        """Those that killed jobs left. No job may be running."""
        for path in (path for kind in KINDS for path in (self.root / kind).glob(f"{PARTIAL}*")):
            path.unlink(missing_ok=True)

    def void_if_broken(self, kind: str, key: str) -> None:
        """Safe beside a running job, which may write a good receipt at any moment."""
        if self.receipt(kind, key).exists() and not self.holds(kind, key):
            self.void(kind, key)


def _is_intact(path: Path, size: int, checksum: int | None) -> bool:
    try:
        return path.stat().st_size == size and (checksum is None or _checksum(path) == checksum)
    except OSError:
        return False


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            checksum = zlib.crc32(block, checksum)
    return checksum
