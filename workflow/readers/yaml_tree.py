"""YAML as dicts, lists and text, with the line of every key.

Every scalar but null stays text, so that YAML 1.1 cannot read `010` as 8, `1e-3` as a word or `no` as false.
Not ruamel.yaml: its only loader that keeps lines converts scalars, has no limits, and is 25 times slower.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import yaml

from outcouple.workflow.readers.text import DataError, read_text

MAX_NESTING = 20
MAX_VALUES = 200_000  # with every alias expanded

KeyPath: TypeAlias = tuple[str | int, ...]
_NULLS = ("", "~", "null", "Null", "NULL")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(frozen=True)
class Tree:
    data: Any
    lines: dict[KeyPath, int]

    def line_of(self, path: KeyPath) -> int | None:
        """Of the key, or of the nearest one above it that the file has."""
        found = (self.lines.get(path[:length]) for length in range(len(path), 0, -1))
        return next(filter(None, found), None)


def read_yaml(path: Path, most_bytes: int) -> Tree:
    # Text pasted from a web page is indented with no-break spaces.
    text = read_text(path, most_bytes).replace("\xa0", " ")
    try:
        return _Builder(path, yaml.parse(text, _LOADER)).build()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    except yaml.YAMLError:
        raise DataError(path, None, "the file holds control characters. Save it as plain text") from None


def _syntax_error(path: Path, text: str, error: yaml.MarkedYAMLError) -> DataError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    start = error.context_mark.line + 1 if error.context_mark else line
    if "\t" in "".join(text.splitlines()[line - 1 : line]):
        remedy = "Indent with spaces, not tabs"
    elif "escape" in str(error.problem) or "hex" in str(error.problem):
        remedy = "Write a path with / or in single quotes"
    else:
        remedy = (
            f"Check the indentation, brackets and quotes {'here' if start == line else f'from line {start}'}"
        )
    return DataError(path, line, f"this is not valid YAML ({error.problem}). {remedy}")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    """Works on the parser's events, so that the limits hold before anything large is built."""

    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self.path, self.events = path, events
        self.lines: dict[KeyPath, int] = {}
        self.anchors: dict[str, Any] = {}
        self.values = 0

    def build(self) -> Tree:
        data = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                if data is not None and not (isinstance(event, yaml.ScalarEvent) and not event.value):
                    raise self.fault(event, "a second YAML document starts here. Remove the '---' above it")
                data = data or self.node(event, ())
        return Tree(data, self.lines)

    def fault(self, event: Any, remedy: str) -> DataError:
        return DataError(self.path, _line(event), remedy)

    def count(self, event: Any, depth: int) -> None:
        self.values += 1
        if depth > MAX_NESTING:
            raise self.fault(event, f"the nesting is deeper than the limit of {MAX_NESTING} levels")
        if self.values > MAX_VALUES:
            raise self.fault(
                event, f"with aliases expanded, there are more values than the limit of {MAX_VALUES:,}"
            )

    def node(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.fault(
                    event, f"the alias *{event.anchor} needs a complete &{event.anchor} above it"
                )
            return self.copy(self.anchors[event.anchor], event, len(path))
        self.count(event, len(path))
        if event.tag and event.tag.rpartition(":")[2] not in ("str", "int", "float", "bool", "map", "seq"):
            raise self.fault(event, "YAML tags are not supported. Remove the word that starts with '!'")
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self.events), yaml.SequenceEndEvent):
                self.lines[(*path, len(value))] = _line(item)
                value.append(self.node(item, (*path, len(value))))
        else:
            value = self.mapping(path)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def mapping(self, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self.fault(event, "a key must be plain text. Check the brackets and colons")
            key = event.value
            if key in own:
                name = ".".join(map(str, (*path, key)))[:80]
                first = self.lines[(*path, key)]
                raise self.fault(event, f"duplicate key {name!r}, first given on line {first}. Keep one")
            self.lines[(*path, key)] = _line(event)
            own[key] = self.node(next(self.events), (*path, key))
        merged = own.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise DataError(self.path, self.lines[(*path, "<<")], "'<<' takes an alias of a section")
            own = defaults | own
        return own

    def copy(self, value: Any, event: Any, depth: int) -> Any:
        self.count(event, depth)
        if isinstance(value, dict):
            return {key: self.copy(item, event, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self.copy(item, event, depth + 1) for item in value]
        return value
