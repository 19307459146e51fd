"""The sections `optimize` and `tolerances`: what a search may vary, and how far fabrication may be off."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from outcouple.workflow.study.crystal import Crystal
from outcouple.workflow.study.errors import suggest
from outcouple.workflow.study.field_types import Section, Size, within
from outcouple.workflow.study.limits import MAX_NAMES_VARIED, MAX_SEARCHED_DESIGNS
from outcouple.workflow.study.ranges import common_unit, is_range
from outcouple.workflow.study.relief import Relief, reliefs
from outcouple.workflow.study.spec import Spec
from outcouple.workflow.study.units import Number

_LEAST_STEPS = 200  # across a range that states no step


class Constraints(Section):
    """What the fab can make. Designs beyond these are not solved."""

    feature: Size | None = None
    """The least width of a hole, a pillar or a sphere, at any height."""
    wall: Size | None = None
    """The least distance between two of them."""
    aspect_ratio: Annotated[Number, within(0, 1e3, open_low=True)] | None = None
    """The most depth of the etch over its opening: a hole's width, or the gap between pillars."""

    def breach(self, spec: Spec) -> str | None:
        """The key of the first constraint that a design does not meet."""
        for relief in reliefs(spec):
            assert spec.crystal
            # A profile that ends in a tip counts where it is widest.
            top, is_straight = relief.motif.radius, relief.motif.profile == "straight"
            foot = float(relief.profile[1][0]) if is_straight and relief.motif.shape != "spheres" else top
            fits = partial(_has_room, spec.crystal, relief)
            depth = relief.depth * (relief.motif.shape != "spheres")
            met = {
                "feature": fits(min(top, foot), True, self.feature),
                "wall": fits(max(top, foot), False, self.wall),
                "aspect_ratio": fits(
                    top, not relief.is_pillars, self.aspect_ratio and depth / self.aspect_ratio
                ),
            }
            if not all(met.values()):
                return next(key for key, is_met in met.items() if not is_met)
        return None


def _has_room(crystal: Crystal, relief: Relief, growth: float, inside: bool, width: float | None) -> bool:
    """Whether a site, or what is between the sites, is nowhere narrower than this."""
    if not width:
        return True
    if relief.outline:
        return relief.outline.grown(growth).has_room(crystal.vectors, inside, width)
    return (2 * growth if inside else min(crystal.periods) - 2 * growth) >= width - 1e-9


class Optimize(Section):
    """A search for the best design by `objective`."""

    vary: dict[str, Any]
    """Dotted keys, each with {from, to} and perhaps a step, or with a list of names."""
    designs: Annotated[int, within(1, MAX_SEARCHED_DESIGNS)] = 100
    """The most designs that it may solve."""
    round: Annotated[int, within(1, MAX_SEARCHED_DESIGNS)] = 10
    """How many are solved side by side, before it chooses the next."""
    seed: Annotated[int, within(0, 2**31)] = 0
    accuracy: Annotated[Number, within(1e-4, 0.2)] = 0.03
    """Of the designs before the finalists; `simulation.accuracy` if that is looser."""
    constraints: Constraints = Constraints()
    robust: bool = False
    """Maximise the objective's mean under `tolerances`."""
    check: bool = False
    """Solve the winner on another engine too."""


@dataclass(frozen=True)
class Axis:
    """A key that is varied: over a range in steps, or over `names`. A place on it runs from 0 to 1."""

    key: str
    low: float = 0.0
    high: float = 1.0
    step: float = 0.0
    unit: str = ""
    names: tuple[Any, ...] = ()
    column: str = ""
    """In the tables: the key, with the unit if all its values share one."""

    @classmethod
    def read(cls, key: str, written: object) -> "Axis":
        """Raises a ValueError with the remedy."""
        if isinstance(written, list) and 1 < len(written) <= MAX_NAMES_VARIED:
            return cls(key, names=tuple(written))
        if not (isinstance(written, dict) and is_range(written)):
            raise ValueError(f"give {{from: ..., to: ...}}, or a list of 2 to {MAX_NAMES_VARIED} names")
        keys = ("from", "to", "step")
        for own in written.keys() - keys:
            raise ValueError(f"this range has no key '{own}'. {suggest(own, keys)}")
        if None in (written.get("from"), written.get("to")):
            raise ValueError("a range needs both 'from' and 'to'")
        numbers, unit = common_unit([str(written[own]) for own in keys if written.get(own) is not None])
        low, high, *step = map(float, numbers)
        if low == high:
            raise ValueError("the range is empty. Widen it, or set the key in its own section")
        if low > high:
            raise ValueError("the range is reversed. Make 'from' the smaller end")
        if not math.isfinite(high - low):
            raise ValueError("the number is too large")
        if step and not 0 < step[0] <= high - low:
            raise ValueError("the step must be positive, and no wider than the range")
        fine = 10.0 ** math.floor(math.log10((high - low) / _LEAST_STEPS))
        return cls(key, low, high, step[0] if step else fine, unit)

    def in_whole_numbers(self) -> "Axis":
        return replace(self, step=max(1, round(self.step)))

    def snapped(self, place: float) -> float:
        """The nearest place that it can take."""
        if self.names:
            return (min(int(place * len(self.names)), len(self.names) - 1) + 0.5) / len(self.names)
        steps = (self.high - self.low) / self.step
        return min(round(place * steps), math.floor(steps + 1e-9)) / steps

    def written(self, place: float) -> Any:
        """The value there, as a user would write it."""
        if self.names:
            return self.names[int(self.snapped(place) * len(self.names))]
        return (
            f"{round(self.low + self.snapped(place) * (self.high - self.low), 12):.12g} {self.unit}".strip()
        )


@dataclass(frozen=True)
class Search:
    """Either section may be missing."""

    optimize: Optimize | None
    axes: tuple[Axis, ...]
    tolerances: dict[str, str]
    """One standard deviation of each key, as it was written."""
