"""Dotted keys such as `stack.film.thickness`, as places in a study's data."""

from collections.abc import Iterator
from typing import Any

from outcouple.workflow.optical_data.library import LIBRARY_NAMES, library_name
from outcouple.workflow.readers.yaml_tree import KeyPath
from outcouple.workflow.study.errors import suggest
from outcouple.workflow.study.material_spec import MaterialSpec
from outcouple.workflow.study.stack import is_block

_LISTS = ("stack", "solids")
_FILES = ("gds", "spectrum")  # sections that may be written as their file's name


def resolve(data: dict[str, Any], key: str) -> KeyPath:
    """Raises a ValueError for a layer, a material or a list item that is not there."""
    words = key.split(".")
    path: list[str | int] = []
    while words:
        node = fetch(data, tuple(path))
        steps: KeyPath
        if path == ["materials"]:
            name, used = _material(node if isinstance(node, dict) else {}, words)
            steps = (name,)
        elif isinstance(node, list) or (len(path) == 1 and path[0] in _LISTS):
            steps, used = _item(node if isinstance(node, list) else [], words)
        elif path == ["crystal", "also"] and isinstance(node, dict) and words[0] == "0":
            steps, used = (), 1
        elif is_block(node) and len(words) > 1 and words[0] != "layers":
            steps, used = ("layers",), 0
        else:
            steps, used = (words[0],), 1
        path += steps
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


def _item(items: list[Any], words: list[str]) -> tuple[KeyPath, int]:
    """A layer inside a repeated block goes by its name or its material, like any other."""
    entries: dict[KeyPath, Any] = {}
    for index, item in enumerate(items):
        entries[index,] = item
        if isinstance(layers := fetch(item, ("layers",)), list):
            entries |= {(index, "layers", inner): layer for inner, layer in enumerate(layers)}
    names = {place: _label(item) for place, item in entries.items()}
    for written, used in _prefixes(words):
        named = [place for place, item in entries.items() if fetch(item, ("name",)) == written]
        found = named or [place for place, name in names.items() if name.casefold() == written.casefold()]
        if len(found) > 1:
            raise ValueError(
                f"{len(found)} entries are called '{written}'. Give the one that you mean a name"
            )
        if found and written:
            return found[0], used
    if words[0].isdecimal() and len(words[0]) < 10 and int(words[0]) < len(items):
        return (int(words[0]),), 1
    choices = [name or str(place[0]) for place, name in names.items()][:20]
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
    step, own = path[0], fetch(data, path[:1])
    inner = replaced({"file": own} if step in _FILES and isinstance(own, str) else own, path[1:], value)
    if isinstance(data, list) and isinstance(step, int):
        return [*data[:step], inner, *data[step + 1 :]]
    return {**(data if isinstance(data, dict) else {}), step: inner}


def spell(data: Any, path: KeyPath) -> str:
    """The dotted key, with a layer by its name if it has one."""
    words = [str(step) for step in path]
    for at, step in enumerate(path):
        if path[0] == "stack" and isinstance(step, int) and path[at + 1 :] != ("name",):
            name = fetch(data, (*path[: at + 1], "name"))
            words[at] = name if isinstance(name, str) else words[at]
    return ".".join(words)
