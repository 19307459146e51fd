"""The file that the powers stage writes: a design's result and its cross-sections, as HDF5.

Each part is a JSON outline of its dataclasses, and the arrays that the outline refers to. Those of one type
lie end to end in one dataset, since a dataset costs more to write and to open than a small array does.
"""

import json
import math
from collections import defaultdict
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from outcouple.workflow.enhancement import result
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led import emission
from outcouple.workflow.led.emission import Section
from outcouple.workflow.study import Design

FORMAT_VERSION = 2
_READABLE = (1, 2)  # the first has a dataset for each array
_CLASSES = {
    name: kind
    for module in (emission, result)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and is_dataclass(kind)
}


def write_powers(path: Path, solved: DesignResult, planes: list[Section]) -> None:
    with h5py.File(path, "w", locking=False) as file:
        file.attrs["format"] = FORMAT_VERSION
        for name, part in (("result", solved), ("sections", planes)):
            group = file.create_group(name)
            arrays: dict[str, list[np.ndarray]] = defaultdict(list)
            group["outline"] = json.dumps(_outline(part, arrays))
            for kind, own in arrays.items():
                group[kind] = np.concatenate(own)


def read_result(path: Path, design: Design) -> DesignResult:
    solved: DesignResult = _read(path, "result", design)
    return solved


def read_sections(path: Path) -> list[Section]:
    return list(_read(path, "sections", None))


def _outline(value: Any, arrays: dict[str, list[np.ndarray]]) -> Any:
    if isinstance(value, Design):
        return ["design", None]
    if isinstance(value, np.ndarray):
        before = arrays[value.dtype.name]
        start = sum(array.size for array in before)
        before.append(value.ravel())
        return ["packed", [value.dtype.name, start, value.shape]]
    if isinstance(value, list | tuple):
        return ["tuple", [_outline(item, arrays) for item in value]]
    if isinstance(value, dict):
        return ["dict", {key: _outline(item, arrays) for key, item in value.items()}]
    if is_dataclass(value):
        return [
            type(value).__name__,
            {f.name: _outline(getattr(value, f.name), arrays) for f in fields(value)},
        ]
    return ["value", value.item() if isinstance(value, np.generic) else value]


def _read(path: Path, part: str, design: Design | None) -> Any:
    def build(kind: str, content: Any) -> Any:
        if kind in ("value", "design"):
            return content if kind == "value" else design
        if kind == "array":
            return stored[content]
        if kind == "packed":
            name, start, shape = content
            return stored[name][start : start + math.prod(shape)].reshape(shape)
        if kind == "tuple":
            return tuple(build(*item) for item in content)
        items = {key: build(*item) for key, item in content.items()}
        return items if kind == "dict" else _CLASSES[kind](**items)

    with h5py.File(path, "r", locking=False) as file:
        if file.attrs.get("format") not in _READABLE:
            raise OSError(
                f"{path} does not hold powers of format {FORMAT_VERSION}. Delete it, and run again."
            )
        stored = {name: dataset[()] for name, dataset in file[part].items()}
    return build(*json.loads(stored["outline"]))
