"""How far each cause of error may have moved each mean of a design and of its flat LED."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from outcouple.workflow.engines.fdtd.light import Light, Lights
from outcouple.workflow.engines.fdtd.recipe import FdtdRecipe
from outcouple.workflow.engines.fdtd.two_grids import SAFETY, UNCANCELLED, unforeseen, widening
from outcouple.workflow.engines.interface import Deviation
from outcouple.workflow.led.emission import is_dark
from outcouple.workflow.study import Spec

# The crystal beyond the larger helper is taken to matter as much again as that between the two.
_UNSEEN_PERIODS = 2.0
_COHERENT_WIDTH = 0.01  # of the wavelength: a narrower spectrum averages none of the far periods' echo away

Part = Literal["grid", "positions", "sampling", "stop"]


def flat_deviations(flat: Light, truth: Mapping[str, float]) -> tuple[Deviation, ...]:
    """Of a flat design, whose true means are known."""
    found = [Deviation("grid", flat=_misses(flat, truth)), *_own_errors("flat", flat)]
    return tuple(replace(own, flat=_with_rows(own.flat, flat)) for own in found)


def crystal_deviations(
    spec: Spec, recipe: FdtdRecipe, main: Lights, second: Lights, truth: Mapping[str, float]
) -> tuple[Deviation, ...]:
    assert main.crystal and second.crystal
    found = [
        *_grid(recipe, main, second, truth),
        *(own for lights in (main, second) for own in _well_and_size(spec, lights)),
        *_own_errors("flat", main.flat),
        *_own_errors("crystal", main.crystal),
        *(Deviation("positions", shifts) for shifts in main.crystal.scatter),
    ]
    return tuple(
        Deviation(own.part, _with_rows(own.crystal, main.crystal), _with_rows(own.flat, main.flat))
        for own in found
    )


def _grid(
    recipe: FdtdRecipe, main: Lights, second: Lights, truth: Mapping[str, float]
) -> Iterator[Deviation]:
    """The flat LED's error is known, and the crystal shares it. The two grids show how its own differs."""
    assert main.crystal and second.crystal
    crystal, control = main.crystal.means, main.control
    # A flat LED says nothing about a side on which it is dark.
    ratios = {name: crystal[name] / control[name] for name in truth if not is_dark(control, name)}
    misses = {name: SAFETY * (truth[name] - control[name]) for name in ratios}
    # What the two grids did not foresee is not taken to cancel in a ratio. Each structure gets half of it.
    apart = {
        name: unforeseen(control[name], second.control[name], truth[name], recipe.step_ratio) ** 2
        / 2
        / miss**2
        for name, miss in misses.items()
        if miss
    }
    yield from _partly_shared(
        {name: ratio * misses[name] for name, ratio in ratios.items()}, _misses(main.flat, truth), apart
    )
    scale = widening(recipe.step_ratio, recipe.order) / (recipe.step_ratio**2 - 1)
    own = {name: scale * (mean - second.crystal.means[name]) for name, mean in crystal.items()}
    flat = {name: scale * (mean - second.control[name]) for name, mean in control.items()}
    yield Deviation(
        "grid",
        own | {name: own[name] - ratio * flat[name] for name, ratio in ratios.items()},
        {name: shift for name, shift in flat.items() if name not in truth},
    )
    floors = {name: UNCANCELLED * scale * _change(main.crystal, second.crystal, name) for name in crystal}
    yield from _unrelated("grid", "crystal", floors)


def _partly_shared(
    crystal: Mapping[str, float], flat: Mapping[str, float], apart: Mapping[str, float]
) -> Iterator[Deviation]:
    """One shift of both structures, of whose square a share, `apart`, is each one's own."""
    shared = {}
    for structure, shifts in (("crystal", crystal), ("flat", flat)):
        own = {name: min(apart.get(name, 0.0), 1.0) for name in shifts}
        shared[structure] = {name: shift * math.sqrt(1 - own[name]) for name, shift in shifts.items()}
        yield from _unrelated("grid", structure, {name: shifts[name] * math.sqrt(own[name]) for name in own})
    yield Deviation("grid", **shared)


def _well_and_size(spec: Spec, lights: Lights) -> Iterator[Deviation]:
    crystal, shifted, larger = lights.crystal, lights.shifted, lights.larger
    assert crystal
    if shifted:
        # A cell's two rules err in opposite senses.
        factor = SAFETY / 2
        shifts = {name: factor * (mean - crystal.means[name]) for name, mean in shifted.means.items()}
        yield Deviation("positions", shifts)
        floors = {name: UNCANCELLED * factor * _change(crystal, shifted, name) for name in shifts}
        yield from _unrelated("positions", "crystal", floors)
    if larger:
        yield Deviation("positions", {"purcell": _helper_error(spec, lights.flat, crystal, larger)})


def _helper_error(spec: Spec, flat: Light, helper: Light, larger: Light) -> float:
    """How far the mean `purcell` of a few periods may be from that of an infinite crystal.

    Light returns from the far periods with any phase, so two sizes can agree by accident. They cannot at
    every wavelength and site, and the far periods matter where the near ones do.
    """
    width = spec.emitter.emission.fwhm_nm / spec.emitter.wavelength
    uncancelled = max(_COHERENT_WIDTH / max(width, _COHERENT_WIDTH), UNCANCELLED)
    assert helper.emission.site_purcell is not None and larger.emission.site_purcell is not None
    by_site = np.sqrt(np.mean((larger.emission.site_purcell - helper.emission.site_purcell) ** 2))
    return max(
        _UNSEEN_PERIODS * abs(larger.means["purcell"] - helper.means["purcell"]),
        _UNSEEN_PERIODS * uncancelled * max(_change(larger, helper, "purcell"), float(by_site)),
        uncancelled * _change(helper, flat, "purcell"),
    )


def _own_errors(structure: str, light: Light) -> Iterator[Deviation]:
    yield from _unrelated("sampling", structure, {name: light.sampling[name] for name in light.means})
    yield from _unrelated("stop", structure, {name: light.stop[name] for name in light.means})


def _unrelated(part: Part, structure: str, sizes: Mapping[str, float]) -> Iterator[Deviation]:
    """One for each mean, so that no two cancel in a ratio."""
    for name, size in sizes.items():
        if size and np.isfinite(size):
            yield Deviation(part, **{structure: {name: size}})


def _misses(flat: Light, truth: Mapping[str, float]) -> dict[str, float]:
    """From the means to the true ones, and somewhat past them.

    An endless stack absorbs the light that FDTD sees leave in its guide, so only the sum of the two is known.
    """
    misses = {name: SAFETY * (true - flat.means[name]) for name, true in truth.items()}
    kept = {name: max(flat.emission.means[name], 0.0) for name in ("absorbed", "guided")}
    rest = (misses["purcell"] - misses["top"] - misses["bottom"]) / (sum(kept.values()) or np.inf)
    return misses | {name: rest * mean for name, mean in kept.items() if np.isfinite(rest)}


def _change(ours: Light, theirs: Light, name: str) -> float:
    """The root mean square over the spectrum."""
    return float(np.sqrt(ours.weights[ours.weights > 0] @ (ours.spectrum(name) - theirs.spectrum(name)) ** 2))


def _with_rows(shifts: Mapping[str, float], light: Light) -> dict[str, float]:
    """The second grid records no loss by region, so each takes its share of the whole loss's shift."""
    rows = {name: float(light.weights @ row) for name, row in light.emission.absorbed.items()}
    others = {name: shift for name, shift in shifts.items() if name != "absorbed"}
    if not (rows and "absorbed" in shifts):
        return others
    share = shifts["absorbed"] / sum(rows.values())
    return dict(shifts) | {f"absorbed:{name}": share * mean for name, mean in rows.items()}
