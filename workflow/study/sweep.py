"""`sweep:` and `designs:`, as one set of overrides for each design."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from outcouple.workflow.readers.yaml_tree import KeyPath
from outcouple.workflow.study.crystal import SIZE_KEYS
from outcouple.workflow.study.dotted_keys import fetch, replaced, resolve
from outcouple.workflow.study.errors import StudyError, suggest
from outcouple.workflow.study.limits import MAX_DESIGNS, MAX_SWEPT_KEYS, MAX_VALUES_IN_ALL_DESIGNS
from outcouple.workflow.study.origins import Source
from outcouple.workflow.study.ranges import expand_range, is_range
from outcouple.workflow.study.spec import Spec


@dataclass(frozen=True)
class Override:
    key: str
    value: Any
    origin: KeyPath
    """Where the file gives the value."""


@dataclass(frozen=True)
class Variant:
    """One design before validation."""

    source: Source
    title: str | None
    """The name that `designs` gives it."""
    paths: dict[str, KeyPath]
    """The place of each key that it sets."""
    swept: tuple[str, ...]


def expand(base: Source) -> Iterator[Variant]:
    """Each listed design with every combination of the sweep; the last swept key changes fastest."""
    axes, listed = _axes(base), _listed(base)
    total = math.prod(map(len, axes)) * len(listed)
    if total > MAX_DESIGNS:
        remedy = f"there are {total:,} designs, more than the limit of {MAX_DESIGNS:,}. Use fewer values"
        raise fault_at(base, ("sweep" if axes else "designs",), remedy)
    swept = tuple(axis[0].key for axis in axes)
    values = 0
    for title, overrides in listed:
        design, fixed = _apply(base, overrides, {})
        for combination in product(*axes):
            source, paths = _apply(design, list(combination), fixed)
            values += sum(_size(source.data.get(section)) for section in Spec.model_fields)
            if values > MAX_VALUES_IN_ALL_DESIGNS:
                remedy = f"together the designs pass the limit of {MAX_VALUES_IN_ALL_DESIGNS:,} values"
                raise fault_at(base, ("sweep" if axes else "designs",), f"{remedy}. Split the study")
            yield Variant(source, title, paths, swept)


def _size(node: Any) -> int:
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    copies = str(fetch(node, ("repeat",)))
    return 1 + sum(map(_size, children)) * (int(copies) if copies.isdecimal() and len(copies) < 4 else 1)


def fault_at(source: Source, origin: KeyPath, remedy: str, value: object = None) -> StudyError:
    key = ".".join(map(str, origin))
    return StudyError(source.file, source.tree.line_of(origin), key, value, remedy)


def _apply(
    source: Source, overrides: list[Override], earlier: dict[str, KeyPath]
) -> tuple[Source, dict[str, KeyPath]]:
    # Whole sections go first, so that other keys reach into them. Within a level, all keys are resolved
    # before any is set, because a layer may be known by a material that is itself swept.
    paths = dict(earlier)
    for is_section in (True, False):
        level = [override for override in overrides if ("." not in override.key) == is_section]
        for override in level:
            try:
                path = resolve(source.data, override.key)
            except ValueError as error:
                raise fault_at(source, _key_origin(override), str(error)) from None
            if path in paths.values():
                raise fault_at(
                    source, _key_origin(override), "this is set twice in 'sweep' and 'designs'. Keep one"
                )
            paths[override.key] = path
        for override in sorted(level, key=lambda override: len(paths[override.key])):
            source = with_value(source, paths[override.key], override.value, override.origin)
    return source, {key: paths[key] for key in (*earlier, *(override.key for override in overrides))}


def with_value(source: Source, path: KeyPath, value: Any, origin: KeyPath) -> Source:
    """A design's own radius replaces the study's fill factor or outline, and so on.

    A design that removes the crystal stays flat, whatever is set in the crystal.
    """
    parents = (path[:length] for length in range(1, len(path)))
    if any(up in source.origins and fetch(source.data, up) is None for up in parents):
        return source
    source = source.overridden(path, value, origin)
    for rival in rivals_of(path) if value is not None else ():
        if rival not in source.origins and fetch(source.data, rival) is not None:
            source = replace(source, data=replaced(source.data, rival, None))
    return source


def rivals_of(path: KeyPath) -> list[KeyPath]:
    """The other keys that give the size of the same motif."""
    place = next((place for place, step in enumerate(path) if step in SIZE_KEYS), None)
    if path[0] != "crystal" or place is None:
        return []
    return [(*path[:place], key) for key in SIZE_KEYS if key != path[place]]


def _key_origin(override: Override) -> KeyPath:
    return override.origin[:-1] if isinstance(override.origin[-1], int) else override.origin


def _flatten(source: Source, section: Any, origin: KeyPath, prefix: str = "") -> Iterator[Override]:
    """`crystal: {radius: ...}` means `crystal.radius: ...`."""
    if not isinstance(section, dict):
        raise fault_at(source, origin, "expected keys with values, such as 'crystal.radius: ...'", section)
    for written, value in section.items():
        key, place = prefix + written, (*origin, written)
        head, *rest = key.split(".")
        if head == "objective":
            raise fault_at(
                source, place, "one objective ranks all the designs. Give it at the top of the study"
            )
        if head not in Spec.model_fields or len(rest) > 20:
            raise fault_at(source, place, f"a design has no such section. {suggest(head, Spec.model_fields)}")
        # The forms of a material do not mix, so a listed design replaces it whole.
        is_material = head == "materials" and rest and origin[0] == "designs"
        if isinstance(value, dict) and value and not is_range(value) and not is_material:
            yield from _flatten(source, value, place, f"{key}.")
        else:
            yield Override(key, value, place)


def overrides_in(source: Source, section: Any, origin: KeyPath) -> list[Override]:
    overrides = list(_flatten(source, section, origin))
    if len(overrides) > MAX_SWEPT_KEYS:
        raise fault_at(source, origin, f"there are more keys than the limit of {MAX_SWEPT_KEYS}. Use fewer")
    return overrides


def _axes(source: Source) -> list[list[Override]]:
    axes = []
    for entry in overrides_in(source, source.data.get("sweep") or {}, ("sweep",)):
        values = entry.value
        if is_range(values):
            try:
                values = expand_range(values, MAX_DESIGNS)
            except ValueError as error:
                raise fault_at(source, entry.origin, str(error), values) from None
        if not values:
            raise fault_at(
                source, entry.origin, "there are no values. Give a list, or {from: ..., to: ..., step: ...}"
            )
        values = values if isinstance(values, list) else [values]
        axes.append(
            [Override(entry.key, value, (*entry.origin, index)) for index, value in enumerate(values)]
        )
    return axes


def _listed(source: Source) -> list[tuple[str | None, list[Override]]]:
    entries = source.data.get("designs") or [{}]
    if not isinstance(entries, list):
        raise fault_at(source, ("designs",), "expected a list, with a '-' before each design", entries)
    listed: dict[object, tuple[str | None, list[Override]]] = {}
    for index, entry in enumerate(entries):
        title = fetch(entry, ("name",))
        if title is not None and (not isinstance(title, str) or title.casefold() in listed):
            raise fault_at(source, ("designs", index, "name"), "give each design one name of its own", title)
        keys = (
            {key: value for key, value in entry.items() if key != "name"}
            if isinstance(entry, dict)
            else entry
        )
        listed[title.casefold() if title else index] = (
            title,
            overrides_in(source, keys or {}, ("designs", index)),
        )
    return list(listed.values())
