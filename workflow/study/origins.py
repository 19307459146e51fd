"""Where each value of a design was written, and messages that point there."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from outcouple.workflow.readers.yaml_tree import KeyPath, Tree
from outcouple.workflow.study.dotted_keys import fetch, replaced, resolve, spell
from outcouple.workflow.study.errors import StudyError, suggest
from outcouple.workflow.study.field_types import KeyFault
from outcouple.workflow.study.ranges import is_range
from outcouple.workflow.study.stack import has_blocks, written_places

# What pydantic adds to a path: the form of a union that it tried, or that the fault is in a key.
_NOT_KEYS = ("[key]", "[name]", "[mix]", "[layer]", "[block]")
_REMEDIES = {
    "missing": "this key is missing. Add it",
    "model_type": "expected a section of 'key: value' pairs here",
    "dict_type": "expected a section of 'key: value' pairs here",
    "tuple_type": "expected a list here, in [brackets] or with a '-' before each entry",
    "string_type": "expected one word or name here. To try several, list them under 'sweep'",
    "float_type": "expected one number here. To try several, list them under 'sweep'",
    "int_type": "expected one whole number here",
    "int_parsing": "expected a whole number",
    "bool_type": "use true or false",
    "bool_parsing": "use true or false",
    "finite_number": "the number is too large",
}
_MORE_CHOICES: dict[KeyPath, list[str]] = {
    ("crystal", "lattice"): ["triangular"],
    ("crystal", "shape"): ["bumps"],
    ("emitter", "orientation"): ["{vertical: 0.24}"],
}


@dataclass(frozen=True)
class Source:
    """A study's data, with the overrides of one design."""

    file: Path
    tree: Tree
    data: dict[str, Any]
    origins: dict[KeyPath, KeyPath] = field(default_factory=dict)
    """For each overridden path, the place in `sweep` or `designs` that its value came from."""

    def overridden(self, path: KeyPath, value: Any, origin: KeyPath) -> "Source":
        return replace(self, data=replaced(self.data, path, value), origins=self.origins | {path: origin})

    def line_of(self, path: KeyPath) -> int | None:
        for target, origin in reversed(self.origins.items()):
            if path[: len(target)] == target:
                return self.tree.line_of(origin + path[len(target) :])
        if path not in self.tree.lines:
            for target, origin in self.origins.items():
                if target[: len(path)] == path:
                    return self.tree.line_of(origin)
        return self.tree.line_of(path)

    def error_at(
        self, path: KeyPath, remedy: str, value: object = None, design: str | None = None
    ) -> StudyError:
        written = fetch(self.data, path) if value is None else value
        return StudyError(self.file, self.line_of(path), spell(self.data, path), written, remedy, design)

    def error(self, key: str, value: object, remedy: str, design: str | None = None) -> StudyError:
        """A layer's index in the key counts the layers of the design, with its blocks written out."""
        try:
            return self.error_at(self._written_path(key), remedy, value, design)
        except ValueError:
            return StudyError(self.file, self.line_of((key.partition(".")[0],)), key, value, remedy, design)

    def _written_path(self, key: str) -> KeyPath:
        layer, stack = re.fullmatch(r"stack\.([0-9]+)((?:\.\w+)*)", key), self.data.get("stack")
        if layer and has_blocks(stack) and int(layer[1]) < len(places := written_places(stack)):
            return ("stack", *places[int(layer[1])], *layer[2].split(".")[1:])
        return resolve(self.data, key)

    def translate(self, error: ValidationError, prefix: KeyPath = ()) -> StudyError:
        """The first of pydantic's findings, in the user's terms."""
        details = error.errors(include_url=False)[0]
        path = (*prefix, *(step for step in details["loc"] if step not in _NOT_KEYS))
        cause = details.get("ctx", {}).get("error")
        if isinstance(cause, KeyFault):
            path = (*path, *cause.path)
        path = _as_written(self.data, path)
        if details["type"] == "missing" and isinstance(path[-1], int):
            return self.error_at(path[:-1], "a coordinate is missing. Give [x, y], or [x, y, z] for a solid")
        return self.error_at(path, str(cause) if cause else _remedy(details, path))


def _as_written(data: Any, path: KeyPath) -> KeyPath:
    """Drops the steps that a short form saves: a value for a section, or one entry for a list."""
    for length in range(1, len(path)):
        node, is_index = fetch(data, path[:length]), isinstance(path[length], int)
        if isinstance(node, str) or (is_index and is_range(node)):
            return path[:length]
        is_lone_point = path[:length] == ("emitter", "positions") and isinstance(fetch(node, (0,)), str)
        if is_index and (isinstance(node, dict) or is_lone_point):
            return path[:length] + path[length + 1 :]
    return path


def _remedy(details: ErrorDetails, path: KeyPath) -> str:
    kind, context = details["type"], details.get("ctx", {})
    if kind == "literal_error" and path[-1] == "profile" and str(details["input"]).startswith("trapez"):
        return "a trapezoid has straight walls. Remove this key, and slope them with 'sidewall_angle'"
    if kind == "literal_error":
        choices = re.findall("'(.*?)'", context["expected"])
        return (
            f"not a choice here. {suggest(str(details['input']), [*choices, *_MORE_CHOICES.get(path, ())])}"
        )
    if kind == "missing" and (path[0], path[-1]) == ("crystal", "radius"):
        return "this key is missing. Add it, or 'fill_factor' or 'outline'; or for lines, 'width'"
    if kind == "too_short" and path == ("stack",):
        return "give at least three layers, bottom to top: a half-space, the emitter's layer and a half-space"
    if kind == "too_short":
        return "the list is empty. Add an entry, or remove the key"
    if kind == "too_long":
        return f"the list has more entries than the limit of {context['max_length']:,}. Shorten it"
    return _REMEDIES.get(kind, details["msg"])
