"""Designs that the file does not list: those of a search, and those that are off by a tolerance."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from outcouple.workflow.readers.yaml_tree import KeyPath
from outcouple.workflow.study.dotted_keys import fetch, resolve
from outcouple.workflow.study.drafts import as_settled, as_stated, parameter_at
from outcouple.workflow.study.errors import StudyError
from outcouple.workflow.study.exports import Exports
from outcouple.workflow.study.limits import MAX_VARIED_KEYS
from outcouple.workflow.study.naming import Parameter, Value, column, design_name, short_labels
from outcouple.workflow.study.origins import Source
from outcouple.workflow.study.ranges import common_unit
from outcouple.workflow.study.search import Axis, Optimize, Search
from outcouple.workflow.study.spec import Spec
from outcouple.workflow.study.study import Design
from outcouple.workflow.study.sweep import Variant, fault_at, overrides_in, rivals_of, with_value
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
    axes = [_as_the_designs_have_it(axes, index, variants) for index in range(len(axes))]
    for key in ("radius", "width"):
        if {f"crystal.{key}", "crystal.fill_factor"} <= {own.key for own in tolerances}:
            raise fault_at(source, TOLERANCES, f"'{key}' and 'fill_factor' are one size. Keep one of the two")
    if not axes and not tolerances:
        return None
    return Search(optimize, tuple(axes), {own.key: str(own.value) for own in tolerances})


def _as_the_designs_have_it(axes: Sequence[Axis], index: int, variants: Sequence[Variant]) -> Axis:
    """With its column, and in whole numbers if the key is a count. A flat design may not have the key."""
    axis = axes[index]
    for variant in variants:
        found = []
        for place in np.linspace(0, 1, len(axis.names) or 2):
            source = _varied(variant.source, axes, [place * (n == index) for n in range(len(axes))])
            found.append(_read(source, as_stated(source), axis.key))
        if known := [own for own in found if own.value is not None]:
            numbers = [own for own in known if not isinstance(own.value, str)]
            axis = replace(axis, column=column(axis.key, known if axis.names else numbers)[0])
            return axis.in_whole_numbers() if not axis.names and type(known[0].value) is int else axis
    return replace(axis, column=axis.key)


def _check_clashes(variant: Variant, axes: Sequence[Axis]) -> None:
    """A varied key may lie within a section that is set before it, and not the other way round."""
    source = variant.source
    paths = [_path(source, axis.key, VARY) for axis in axes]
    for index, (axis, path) in enumerate(zip(axes, paths, strict=True)):
        rivals = {
            "'sweep' or 'designs'": variant.paths.values(),
            "another key here": [*paths[:index], *paths[index + 1 :]],
        }
        for who, others in rivals.items():
            if any(other[: len(path)] == path or other in rivals_of(path) for other in others):
                raise fault_at(source, (*VARY, axis.key), f"{who} sets this too. Keep one of the two")


def at_a_start(variant: Variant, search: Search) -> Variant:
    """With values of the varied keys at which it can be built, if there are any. Raises faults of writing."""
    source, axes = variant.source, search.axes
    for places in _each_end(axes):
        own = _varied(source, axes, places)
        as_settled(own, as_stated(own))
    assert search.optimize
    buildable = None
    for places in [[0.5] * len(axes), *np.random.default_rng(0).random((_STARTS, len(axes))).tolist()]:
        own = _varied(source, axes, places)
        if isinstance(spec := as_settled(own, as_stated(own)), Spec):
            buildable = buildable or own
            if not search.optimize.constraints.breach(spec):
                return replace(variant, source=own)
    return replace(variant, source=buildable or _varied(source, axes, [0.5] * len(axes)))


def check_search(search: Search, designs: Sequence[Design], exports: Exports) -> None:
    """Of the designs that can be built."""
    patterned, source = [own for own in designs if own.spec.crystal or own.spec.mesa], designs[0].source
    for design in patterned or designs:
        deviations(design, search.tolerances)
    if len({design.spec.objective_column for design in designs}) > 1:
        raise fault_at(source, ("objective",), "the designs' defaults differ. Give one for all of them")
    if not search.optimize:
        return
    limits = search.optimize.constraints
    if limits.model_dump(exclude_none=True) and not any(design.spec.crystal for design in designs):
        remedy = "these are limits on a crystal, and no design has one. Remove them"
        raise fault_at(source, ("optimize", "constraints"), remedy)
    if all(breaches := [limits.breach(design.spec) for design in patterned or designs]):
        remedy = "no design in the ranges meets the constraints. Relax them, or widen the ranges"
        raise source.error_at(("optimize", "constraints", str(breaches[0])), remedy)
    if not isinstance(exports.designs, int):
        raise source.error_at(
            ("exports", "designs"), "a search names its own designs. Give how many of the best"
        )
    ends = [*designs, *(end for design in designs for end in _at_the_ends(design, search.axes))]
    for design in ends if exports.mask else ():
        assert exports.mask
        exports.mask.check(design.spec)
    used = {name for design in ends for name in design.spec.materials}
    for axis in search.axes:
        if (path := _path(source, axis.key, VARY))[0] == "materials" and path[1:] and path[1] not in used:
            raise fault_at(
                source, (*VARY, axis.key), "no design uses this material. Use it, or remove this key"
            )


def _at_the_ends(start: Design, axes: Sequence[Axis]) -> Iterator[Design]:
    """Each key at each end or name, with the others in the middle, as far as those can be built."""
    for places in _each_end(axes):
        if design := design_at(start, axes, places):
            yield design


def _each_end(axes: Sequence[Axis]) -> Iterator[list[float]]:
    for index, axis in enumerate(axes):
        for place in np.linspace(0, 1, len(axis.names) or 2).tolist():
            yield [place if n == index else 0.5 for n in range(len(axes))]


def design_at(start: Design, axes: Sequence[Axis], places: Sequence[float]) -> Design | None:
    """None if it cannot be built. Its name and its columns extend those of `start`."""
    source = _varied(start.source, axes, places)
    stated = as_stated(source)
    if isinstance(spec := as_settled(source, stated), StudyError):
        return None
    found = {axis.key: _read(source, stated, axis.key) for axis in axes}
    labels, title = (
        short_labels(list(found)),
        start.name if start.parameters or start.name != "base" else None,
    )
    name = design_name(title, {labels[key]: own for key, own in found.items()})
    columns = {axis.column: _cell(axis, found[axis.key]) for axis in axes}
    return Design(name, start.parameters | columns, spec, source)


def _cell(axis: Axis, own: Parameter) -> Value:
    if isinstance(own.value, str) and not axis.names:  # a zero that stands for none, as a `fwhm` may
        return float(split_quantity(own.value)[0])
    return own.text if own.unit and axis.column == axis.key else own.value


def applicable(design: Design, tolerances: Mapping[str, str]) -> dict[str, str]:
    """Those whose sections the design has."""
    return {key: own for key, own in tolerances.items() if design.source.data.get(key.partition(".")[0])}


def deviations(design: Design, tolerances: Mapping[str, str]) -> dict[str, tuple[float, float, str]]:
    """Of each key: its value, its standard deviation, and their unit. A percentage is of the value."""
    source, stated, found = design.source, as_stated(design.source), {}
    for key, written in tolerances.items():
        own = parameter_at(source, stated, _path(source, key, TOLERANCES))
        try:
            if type(own.value) is not float or key.startswith("simulation."):
                raise ValueError(
                    "the design states no size or number by this name. For one of a list, add .0 or .1"
                )
            motif = stated.crystal.motifs.get(key.removesuffix(".radius")) if stated.crystal else None
            if motif and (motif.is_drawn or motif.width is not None):
                raise ValueError(
                    "an outline or a line has no radius. Lines take a tolerance of their 'width'"
                )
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
        source = _with(source, TOLERANCES, key, f"{value + count * sigma:.12g} {unit}".strip())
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
    origins = {own: origin for own, origin in source.origins.items() if own not in rivals_of(path)}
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
