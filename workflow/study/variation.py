"""Designs that the file does not list: those of a search, and those that are off by a tolerance."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from outcouple.workflow.readers.yaml_tree import KeyPath
from outcouple.workflow.study.dotted_keys import fetch, resolve
from outcouple.workflow.study.drafts import as_settled, as_stated, parameter_at
from outcouple.workflow.study.errors import StudyError
from outcouple.workflow.study.limits import MAX_VARIED_KEYS
from outcouple.workflow.study.naming import Parameter, column, design_name, short_labels
from outcouple.workflow.study.origins import Source
from outcouple.workflow.study.ranges import common_unit
from outcouple.workflow.study.search import Axis, Optimize, Search
from outcouple.workflow.study.spec import Spec
from outcouple.workflow.study.study import Design
from outcouple.workflow.study.sweep import RIVALS, Variant, fault_at, overrides_in, with_value
from outcouple.workflow.study.units import DIMENSIONS, Dimension, split_quantity

VARY: KeyPath = ("optimize", "vary")
TOLERANCES: KeyPath = ("tolerances",)
_STARTS = 200  # places that are tried for a first design that can be built


def read_search(source: Source, optimize: Optimize | None, variants: Sequence[Variant]) -> Search | None:
    tolerances = overrides_in(source, source.data.get("tolerances") or {}, TOLERANCES)
    varied = overrides_in(source, optimize.vary, VARY) if optimize else []
    if optimize and not varied:
        raise fault_at(source, VARY, "there is no key to vary. Add one, with {from: ..., to: ...}")
    if optimize and optimize.robust and not tolerances:
        raise fault_at(
            source, ("optimize", "robust"), "this needs 'tolerances'. Add them, or remove this key"
        )
    if optimize and optimize.robust and optimize.designs < (least := 1 + 2 * len(tolerances)):
        remedy = f"a robust search solves {least} designs for each that it tries. Use at least that many"
        raise fault_at(source, ("optimize", "designs"), remedy, optimize.designs)
    axes = []
    for own in varied:
        try:
            axes.append(Axis.read(own.key, own.value))
        except ValueError as error:
            raise fault_at(source, own.origin, str(error), own.value) from None
    for origin, count in ((VARY, sum(not axis.names for axis in axes)), (TOLERANCES, len(tolerances))):
        if count > MAX_VARIED_KEYS:
            raise fault_at(source, origin, f"it has {count} numeric keys. Use at most {MAX_VARIED_KEYS}")
    for variant in variants if axes else ():
        _check_clashes(variant, axes)
    for index, axis in enumerate(axes):
        start = _varied(variants[0].source, axes, [0.0] * len(axes))
        if not axis.names and type(_read(start, as_stated(start), axis.key).value) is int:
            axes[index] = axis.in_whole_numbers()
    if not axes and not tolerances:
        return None
    return Search(optimize, tuple(axes), {own.key: str(own.value) for own in tolerances})


def _check_clashes(variant: Variant, axes: Sequence[Axis]) -> None:
    source = variant.source
    taken: set[KeyPath] = set()
    for axis in axes:
        path = _path(source, axis.key, VARY)
        if {path, RIVALS.get(path)} & set(variant.paths.values()):
            raise fault_at(
                source, (*VARY, axis.key), "'sweep' or 'designs' sets this too. Keep one of the two"
            )
        if {path, RIVALS.get(path)} & taken:
            raise fault_at(source, (*VARY, axis.key), "another key here sets this too. Keep one of the two")
        taken.add(path)


def at_a_start(variant: Variant, search: Search) -> Variant:
    """With values of the varied keys at which it can be built, if there are any. Raises faults of writing."""
    source, axes = variant.source, search.axes
    for index, axis in enumerate(axes):
        for place in np.linspace(0, 1, len(axis.names) or 2):
            own = _varied(source, axes, [place if n == index else 0.5 for n in range(len(axes))])
            as_settled(own, as_stated(own))
    assert search.optimize
    first: StudyError | None = None
    for places in [[0.5] * len(axes), *np.random.default_rng(0).random((_STARTS, len(axes))).tolist()]:
        own = _varied(source, axes, places)
        if isinstance(spec := as_settled(own, as_stated(own)), StudyError):
            continue
        if not (breach := search.optimize.constraints.breach(spec)):
            return replace(variant, source=own)
        remedy = "no design in the ranges meets the constraints. Relax them, or widen the ranges"
        first = first or source.error_at(("optimize", "constraints", breach), remedy)
    if first:
        raise first
    return replace(variant, source=_varied(source, axes, [0.5] * len(axes)))


def check_search(search: Search, designs: Sequence[Design]) -> None:
    """Of the designs that can be built."""
    patterned = [design for design in designs if design.spec.crystal or design.spec.mesa]
    for design in patterned or designs:
        deviations(design, search.tolerances)
    limits = search.optimize.constraints.model_dump(exclude_none=True) if search.optimize else {}
    if limits and not any(design.spec.crystal for design in designs):
        remedy = "these are limits on a crystal, and no design has one. Remove them"
        raise fault_at(designs[0].source, ("optimize", "constraints"), remedy)


def design_at(start: Design, axes: Sequence[Axis], places: Sequence[float]) -> Design | None:
    """None if it cannot be built. Its name and its columns extend those of `start`."""
    source = _varied(start.source, axes, places)
    stated = as_stated(source)
    if isinstance(spec := as_settled(source, stated), StudyError):
        return None
    found = {axis.key: _read(source, stated, axis.key) for axis in axes}
    labels, columns = short_labels(list(found)), (column(key, [own]) for key, own in found.items())
    title = start.name if start.parameters or start.name != "base" else None
    name = design_name(title, {labels[key]: own for key, own in found.items()})
    return Design(name, start.parameters | {label: own[0] for label, own in columns}, spec, source)


def deviations(design: Design, tolerances: Mapping[str, str]) -> dict[str, tuple[float, float, str]]:
    """Of each key: its value, its standard deviation, and their unit. A percentage is of the value."""
    source, stated, found = design.source, as_stated(design.source), {}
    for key, written in tolerances.items():
        own = parameter_at(source, stated, _path(source, key, TOLERANCES))
        try:
            if type(own.value) is not float or key.startswith("simulation."):
                raise ValueError("the design has no size or number by this name that could be a little off")
            number, unit = split_quantity(written)
            if unit == "%":
                value, sigma, unit = own.value, abs(own.value) * float(number) / 100, own.unit
            elif _dimension(unit) is not _dimension(own.unit) or bool(unit) != bool(own.unit):
                raise ValueError(f"give it in a unit like that of its value, {own.text}, or as a percentage")
            else:
                numbers, unit = common_unit([own.text, written])
                value, sigma = map(float, numbers)
            if not 0 < sigma < 1e9:
                raise ValueError("give one standard deviation, which is more than 0")
        except ValueError as error:
            raise fault_at(source, (*TOLERANCES, key), str(error), written) from None
        found[key] = value, sigma, unit
    return found


def _dimension(unit: str) -> Dimension | None:
    for dimension in DIMENSIONS:
        with suppress(ValueError):
            dimension.size_of(unit)
            return dimension
    return None


def design_off(design: Design, tolerances: Mapping[str, str], sigmas: Sequence[float]) -> Design | None:
    """With each key off by so many standard deviations. None if it cannot be built."""
    source = design.source
    for (key, (value, sigma, unit)), count in zip(
        deviations(design, tolerances).items(), sigmas, strict=True
    ):
        if count:
            source = _with(source, TOLERANCES, key, f"{value + count * sigma:.9g} {unit}".strip())
    try:
        spec = as_settled(source, as_stated(source))
    except StudyError:  # beyond the key's own bounds
        return None
    if isinstance(spec, StudyError):
        return None
    name = f"{design.name}_off{''.join(f'{count:+.3f}' for count in sigmas)}"
    return Design(
        name, design.parameters, spec.model_copy(update={"simulation": design.spec.simulation}), source
    )


def simulated(design: Design, suffix: str = "", **settings: object) -> Design:
    """With other keys of `simulation`, and a longer name."""
    spec = design.spec.model_copy(update={"simulation": design.spec.simulation.model_copy(update=settings)})
    return replace(design, name=design.name + suffix, spec=spec)


def _varied(source: Source, axes: Sequence[Axis], places: Sequence[float]) -> Source:
    # All keys are found before any is set, because a layer may be known by a material that is varied.
    paths = [_path(source, axis.key, VARY) for axis in axes]
    for axis, path, place in zip(axes, paths, places, strict=True):
        source = with_value(source, path, axis.written(place), (*VARY, axis.key))
    return source


def _with(source: Source, section: KeyPath, key: str, value: Any) -> Source:
    """A radius replaces a fill factor here even if the design itself chose that."""
    path = _path(source, key, section)
    origins = {own: origin for own, origin in source.origins.items() if own != RIVALS.get(path)}
    return with_value(replace(source, origins=origins), path, value, (*section, key))


def _path(source: Source, key: str, section: KeyPath) -> KeyPath:
    for path, origin in source.origins.items():
        if origin == (*VARY, key):
            return path
    try:
        return resolve(source.data, key)
    except ValueError as error:
        raise fault_at(source, (*section, key), str(error)) from None


def _read(source: Source, stated: Spec, key: str) -> Parameter:
    path = _path(source, key, VARY)
    return Parameter(None) if fetch(source.data, path) is None else parameter_at(source, stated, path)
