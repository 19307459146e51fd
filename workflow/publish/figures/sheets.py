"""A folder of finished figures, with what the report needs to show them. It imports no Matplotlib."""

import filecmp
import json
import re
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from outcouple.workflow.cache.published import set_aside
from outcouple.workflow.cache.store import Cache, writing

FORMAT_VERSION = 1
_INDEX = "index.json"
FILES = "files"  # becomes part of the study's figures/
PREVIEWS = "previews"
SUMMARY = "summary"


@dataclass(frozen=True)
class Sheet:
    name: str
    """Its path under figures/, without a suffix."""
    title: str
    caption: str
    design: str | None = None

    def preview(self, folder: Path) -> Path:
        return folder / PREVIEWS / f"{self.name}.webp"


def drawing_folder(cache: Cache, key: str) -> Path:
    return cache.file("draw", key, suffix="")


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def write_index(folder: Path, sheets: Iterable[Sheet], best: str | None = None) -> None:
    """The sweep's folder also names the `best` design."""
    index = {"format": FORMAT_VERSION, "best": best, "sheets": list(map(asdict, sheets))}
    (folder / _INDEX).write_text(json.dumps(index), encoding="utf-8")


def read_index(folder: Path) -> list[Sheet]:
    return [Sheet(**sheet) for sheet in _read(folder)["sheets"]]


def _read(folder: Path) -> Any:
    path = folder / _INDEX
    if (index := json.loads(path.read_bytes())).get("format") != FORMAT_VERSION:
        raise OSError(f"{path} is no figure index of format {FORMAT_VERSION}. Delete it, and run again.")
    return index


def file_stem(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:80] or "unnamed"


def design_folder(design: str) -> str:
    return f"designs/{design}"


def collect(folders: Iterable[Path], target: Path) -> list[Path]:
    """Gather the figures in `target`, with those of the best design at its top as well. Gives the copies."""
    sources, best = dict[Path, Path](), None
    for folder in folders:
        best = best or _read(folder)["best"]
        sources |= {path.relative_to(folder / FILES): path for path in files_in(folder / FILES)}
    if best is not None:
        own = design_folder(best)
        sources |= {name.relative_to(own): path for name, path in sources.items() if name.is_relative_to(own)}
    target.mkdir(parents=True, exist_ok=True)
    for name, path in sources.items():
        for parent in name.parents[:-1]:
            set_aside(target / parent)
        if (target / name).is_file() and not filecmp.cmp(path, target / name, shallow=False):
            set_aside(target / name)
        with writing(target / name) as partial:
            shutil.copyfile(path, partial)
    return sorted(target / name for name in sources)
