"""Dotted keys such as `stack.film.thickness`, as places in a study's data."""

from collections.abc import Iterator
from typing import Any

from outcouple.workflow.optical_data.library import LIBRARY_NAMES, library_name
from outcouple.workflow.readers.yaml_tree import KeyPath
from outcouple.workflow.study.errors import suggest
from outcouple.workflow.study.material_spec import MaterialSpec

_LISTS = ("stack", "solids")


def resolve(data: dict[str, Any], key: str) -> KeyPath:
    """Raises a ValueError for a layer, a material or a list item that is not there."""
    words = key.split(".")
    path: list[str | int] = []
    while words:
        node = fetch(data, tuple(path))
        step: str | int
        if path == ["materials"]:
            step, used = _material(node if isinstance(node, dict) else {}, words)
        elif isinstance(node, list) or (len(path) == 1 and path[0] in _LISTS):
            step, used = _item(node if isinstance(node, list) else [], words)
        else:
            step, used = words[0], 1
        path.append(step)
        del words[:used]
    return tuple(path)


def _prefixes(words: list[str]) -> Iterator[tuple[str, int]]:
    """Longest first, because a name such as Al0.2Ga0.8N holds dots."""
    return ((".".join(words[:used]), used) for used in range(min(len(words), 50), 0, -1))


def _material(own: dict[str, Any], words: list[str]) -> tuple[str, int]:
    for written, used in _prefixes(words):
        same = [name for name in own if name.casefold() == written.casefold()]
        if same or library_name(written):
            return written if written in own or not same else same[0], used
    if not set(words[1:]) & set(MaterialSpec.model_fields):
        return ".".join(words), len(words)
    raise ValueError(f"there is no material '{words[0]}'. {suggest(words[0], (*own, *LIBRARY_NAMES))}")


def _item(items: list[Any], words: list[str]) -> tuple[int, int]:
    names = [_label(item) for item in items]
    for written, used in _prefixes(words):
        named = [index for index, item in enumerate(items) if fetch(item, ("name",)) == written]
        found = named or [index for index, name in enumerate(names) if name.casefold() == written.casefold()]
        if len(found) > 1:
            raise ValueError(
                f"{len(found)} entries are called '{written}'. Give the one that you mean a name"
            )
        if found and written:
            return found[0], used
    if words[0].isdecimal() and len(words[0]) < 10 and int(words[0]) < len(items):
        return int(words[0]), 1
    choices = [name or str(index) for index, name in enumerate(names[:20])]
    raise ValueError(
        f"there is no entry '{words[0][:40]}'. {suggest(words[0], choices) if items else 'Add the list'}"
    )


def _label(item: Any) -> str:
    label = fetch(item, ("name",)) or fetch(item, ("material",))
    return label if isinstance(label, str) else ""


def fetch(data: Any, path: KeyPath) -> Any:
    """The value at a path, or None."""
    for step in path:
        if isinstance(data, dict):
            data = data.get(step)
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            return None
    return data


def replaced(data: Any, path: KeyPath, value: Any) -> Any:
    """A copy with the value at the path. It shares all that is not on the way there."""
    if not path:
        return value
    step, inner = path[0], replaced(fetch(data, path[:1]), path[1:], value)
    if isinstance(data, list) and isinstance(step, int):
        return [*data[:step], inner, *data[step + 1 :]]
    return {**(data if isinstance(data, dict) else {}), step: inner}


def spell(data: Any, path: KeyPath) -> str:
    """The dotted key, with a layer by its name if it has one."""
    words = [str(step) for step in path]
    if path[:1] == ("stack",) and len(path) > 1 and path[2:] != ("name",):
        name = fetch(data, (*path[:2], "name"))
        words[1] = name if isinstance(name, str) else words[1]
    return ".".join(words)
