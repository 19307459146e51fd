"""The section `exports`: what is handed on to other tools. A change here solves nothing."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, WithJsonSchema

from outcouple.geometry.scene.shapes import reach_of
from outcouple.workflow.study import limits
from outcouple.workflow.study.errors import SpecError, suggest
from outcouple.workflow.study.field_types import Section, Size, within
from outcouple.workflow.study.relief import reliefs
from outcouple.workflow.study.spec import Spec
from outcouple.workflow.study.units import LENGTH, Length

_MOST_REPEATS = 32_767  # along one side of a GDSII array


def _both_sides(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) != 2:
        raise ValueError("give one side, or [width, height]")
    return value if isinstance(value, list | tuple) else [value, value]


def _count_or_names(value: Any) -> int | tuple[str, ...]:
    if isinstance(value, list | tuple) and all(isinstance(name, str) for name in value):
        return tuple(dict.fromkeys(value))
    if str(value).isdecimal() and len(str(value)) < 10 and int(value) <= limits.MAX_DESIGNS:
        return int(value)
    raise ValueError(f"give how many of the best, up to {limits.MAX_DESIGNS:,}, or a list of designs' names")


class Mask(Section):
    """A GDSII file of the design's pattern."""

    die: Annotated[
        tuple[Size, Size],
        BeforeValidator(_both_sides),
        WithJsonSchema({"anyOf": [LENGTH.schema, {"type": "array", "items": LENGTH.schema}]}),
    ]
    """The side of the area that the crystal fills, or its [width, height]."""
    layer: Annotated[int, within(0, 32_765)] = 1
    """Of the crystal. Then come the mesa, the die's outline, and any other crystals."""
    grid: Annotated[Length, within(0.01, 100, "nm")] = 1.0
    """The database unit. The period and every vertex are rounded to it."""

    def check(self, spec: Spec) -> None:
        least = (
            spec.mesa.width * reach_of(spec.mesa.shape)
            if spec.mesa
            else 3 * max(spec.crystal.periods)
            if spec.crystal
            else 0
        )
        if min(self.die) < least:
            what = "the mesa" if spec.mesa else "three periods"
            raise SpecError("exports.mask.die", None, f"the die must hold {what}. Use at least {least:g} nm")
        if not (crystal := spec.crystal) or not (etches := reliefs(spec)):
            return
        if not spec.mesa and max(self.die) > (most := _MOST_REPEATS * (min(crystal.periods) - self.grid / 2)):
            remedy = f"a GDSII array has at most {_MOST_REPEATS:,} columns. Use at most {most // 1e3:g} um"
            raise SpecError("exports.mask.die", None, remedy)
        for own in etches:
            radius = float(np.ptp(own.outline.corners, axis=0).min()) / 2 if own.outline else own.motif.radius
            if self.grid > radius / 5:
                what = "half a width" if own.outline else "a radius"
                remedy = f"it cannot draw {what} of {radius:g} nm. Use at most a fifth of that"
                raise SpecError("exports.mask.grid", None, remedy)


class Exports(Section):
    """Files for other tools. A change here solves nothing."""

    designs: Annotated[int | tuple[str, ...], BeforeValidator(_count_or_names)] = 5
    """How many designs, the best first; or a list of their names."""
    mask: Mask | None = None

    def check(self, specs: Mapping[str, Spec]) -> None:
        """Of the designs that can be built."""
        for name in () if isinstance(self.designs, int) else self.designs:
            if name not in specs:
                nearest = get_close_matches(name[: limits.MAX_NAME_LENGTH], specs, n=8, cutoff=0)
                remedy = f"no design that can be built has this name. {suggest(name, nearest)}"
                raise SpecError("exports.designs", name, remedy)
        for name, spec in specs.items():
            if self.mask and (isinstance(self.designs, int) or name in self.designs):
                self.mask.check(spec)
