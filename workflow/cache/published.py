"""The files in a study's own folder. The user may keep others there, so only these are ever deleted."""

from contextlib import suppress
from itertools import count
from pathlib import Path

from outcouple.workflow.cache.store import Cache

FIXED_NAMES = (
    *(f"{name}.csv" for name in ("enhancement", "spectra", "budget", "absorption", "well", "runs")),
    *("search.csv", "tolerances.csv", "enhancement.tex", "summary.txt", "report.html"),
    *("exports/far_field.h5", "exports/colour.csv"),
)
_SNAKEMAKES = ".snakemake_timestamp"


def set_aside(path: Path) -> None:
    """Rename a file of the user's that is in the way of one of ours."""
    if path.is_file():
        names = (path.with_stem(f"{path.stem}.kept{number or ''}") for number in count())
        path.rename(next(name for name in names if not name.exists()))


def record(cache: Cache, study: str, stage: str, files: list[Path]) -> list[Path]:
    """Beside the files, since the stage's receipt may be pruned before they are replaced."""
    cache.vouch(_record(cache, study, stage), files)
    return files


def withdraw(cache: Cache, study: str, stage: str) -> None:
    """Delete what the stage last wrote, unless the user has changed it since."""
    folder = cache.out / study
    for receipt in _records(cache, study, stage):
        for path, is_intact in cache.vouched(receipt).items():
            if is_intact and path.is_relative_to(folder) and ".." not in path.relative_to(folder).parts:
                path.unlink()
                with suppress(OSError):  # at the first folder that holds more
                    for parent in path.relative_to(folder).parents[:-2]:
                        (folder / parent).rmdir()


def holds_users_files(cache: Cache, study: str, stage: str) -> bool:
    """Whether the stage's own folder has anything that it did not write."""
    records = _records(cache, study, stage)
    ours = {path for receipt in records for path in cache.vouched(receipt, checksums=False)}
    found = (cache.out / study / stage).rglob("*")
    return any(
        path.is_symlink() or (path.is_file() and path not in ours and path.name != _SNAKEMAKES)
        for path in found
    )


def _records(cache: Cache, study: str, stage: str) -> list[Path]:
    """Results of version 1 have none, and their receipt stands in for it."""
    own = _record(cache, study, stage)
    return [own] if own.exists() else list(cache.receipt(stage, "").parent.glob("*.receipt"))


def _record(cache: Cache, study: str, stage: str) -> Path:
    return cache.out / study / f".{stage}.json"
