"""The names of studies, designs and swept columns."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any, TypeAlias

from pydantic import BaseModel

from outcouple.workflow.readers.yaml_tree import KeyPath
from outcouple.workflow.study.dotted_keys import fetch
from outcouple.workflow.study.emitter import DipoleMix
from outcouple.workflow.study.errors import as_written
from outcouple.workflow.study.limits import MAX_NAME_LENGTH

Value: TypeAlias = float | int | bool | str | None
_LONGEST_NAME = 80


def check_folder_name(name: object) -> str:
    """A name that stays one entry of the results folder. Snakemake reads braces as wildcards."""
    if not isinstance(name, str) or not name.strip() or len(name.encode()) > MAX_NAME_LENGTH:
        raise ValueError(f"a name is one line of 1 to {MAX_NAME_LENGTH} characters")
    if name.strip().startswith((".", "~")) or re.search(r"[/\\{}]", name) or not name.isprintable():
        raise ValueError(
            "the name becomes a folder or a file in the results, so it cannot start with . or ~, "
            "or hold / \\ { }. Choose another"
        )
    return name.strip()


@dataclass(frozen=True)
class Parameter:
    """A swept key's value in one design."""

    value: Value
    unit: str = ""
    word: str = ""
    """What stands for it in a design's name, if its text would not."""

    @property
    def text(self) -> str:
        return f"{as_written(self.value)} {self.unit}".strip()


def read_parameter(spec: BaseModel, path: KeyPath, written: Any) -> Parameter:
    """The normalised value if it is a single one, and else the text."""
    section: Any = spec
    owner, inside = spec, path
    for length, step in enumerate(path):
        if isinstance(section, BaseModel):
            owner, inside = section, path[length:]
            section = getattr(section, str(step), None)
        else:
            section = fetch(list(section) if isinstance(section, tuple) else section, (step,))
    if section is None:
        return Parameter(None if written is None else as_written(written))
    if isinstance(section, DipoleMix):
        return Parameter(as_written(dict(section)), word=f"vertical-{as_written(section.vertical)}")
    worded = fetch(owner.model_dump(mode="json", include={str(inside[0])}, context={"units": True}), inside)
    if isinstance(section, tuple) and len(section) == 1 and isinstance(section[0], float):
        section, worded = section[0], worded[0]
    if isinstance(section, float) and isinstance(worded, str):
        return Parameter(section, worded.partition(" ")[2])
    if isinstance(section, float | int | str):
        return Parameter(section)
    # A section or a file reads best as it was written; a list of lengths is normalised.
    is_plain = isinstance(section, tuple) and not any(isinstance(item, BaseModel) for item in section)
    return Parameter(as_written(worded if is_plain or written is None else written))


def column(key: str, parameters: list[Parameter]) -> tuple[str, list[Value]]:
    """The column's name, with the unit if all its values share one, and its values."""
    units = {parameter.unit for parameter in parameters if parameter.value is not None}
    if len(units) == 1 and (unit := units.pop()):
        return f"{key}_{unit.replace('/', '_per_')}", [parameter.value for parameter in parameters]
    return key, [parameter.text if parameter.unit else parameter.value for parameter in parameters]


def short_labels(keys: list[str]) -> dict[str, str]:
    """Keys without their section, as `radius` and `film.thickness`, unless two would be alike."""
    labels = {key: key.partition(".")[2] or key for key in keys}
    taken = list(labels.values())
    return {key: label if taken.count(label) == 1 else key for key, label in labels.items()}


def design_name(title: str | None, parameters: dict[str, Parameter]) -> str:
    """Depends only on the design itself, so it stays the same when the sweep grows."""
    exact = "_".join(
        f"{label}-{'none' if item.value is None else item.word or as_written(item.value)}{item.unit}"
        for label, item in parameters.items()
    )
    safe = re.sub(r"[^A-Za-z0-9_.+-]+", "-", exact).strip("-.")
    if safe != exact or len(safe) > _LONGEST_NAME:
        safe = distinguished(re.sub("-+", "-", safe)[:_LONGEST_NAME], exact)
    return "_".join(filter(None, (title, safe))) or "base"


def distinguished(name: str, content: str) -> str:
    return f"{name}-{hashlib.sha256(content.encode()).hexdigest()[:6]}"
