"""From the records of a design's FDTD runs to its light, with the checks that only FDTD has."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.fdtd.beyond import Surroundings
from outcouple.workflow.engines.fdtd.block import Block
from outcouple.workflow.engines.fdtd.deviations import crystal_deviations, flat_deviations
from outcouple.workflow.engines.fdtd.exact import exact_powers
from outcouple.workflow.engines.fdtd.light import Light, Lights, lights_of
from outcouple.workflow.engines.fdtd.recipe import FdtdRecipe
from outcouple.workflow.engines.fdtd.stretch import StretchedDevice
from outcouple.workflow.engines.fdtd.thin_features import MOST_LOST
from outcouple.workflow.engines.fdtd.two_grids import Comparison, estimate_error
from outcouple.workflow.engines.fdtd.unit_cell.run import WaveRun
from outcouple.workflow.engines.interface import FLAT_LIMIT, ErrorBar, Solution
from outcouple.workflow.led.emission import WellMap, emits_downwards
from outcouple.workflow.led.record import Record
from outcouple.workflow.led.well import is_whole
from outcouple.workflow.study import Spec

_OVER_ACCURACY = (
    "the average over the well has not reached simulation.accuracy: use a looser one, or 'positions'"
)
_STRETCHED = (
    "dispersion was solved by stretching the wavelengths: the spectra may be a few percent off at the "
    "band's ends, which any bars allow for ('simulation.dispersion: poles' avoids it)"
)
_FAINT_SIDE = 0.01  # of the light that leaves: a side with less need not match the exact LED


def sum_runs(spec: Spec, recipe: FdtdRecipe, records: Mapping[str, Record]) -> Solution:
    block, wavelengths, weights = Block.of(spec), np.array(recipe.wavelengths), np.array(recipe.weights)
    main = lights_of(block, recipe, recipe.main, records, listed_too=True)
    second = lights_of(block, recipe, recipe.second, records, listed_too=False) if recipe.second else None
    flat, crystal = main.flat.emission, main.crystal.emission if main.crystal else None

    exact = exact_powers(block, wavelengths, block.fitted().flat.materials)
    deviations = error_bar = None
    if second or not crystal:
        truth = {name: float(weights @ power) for name, power in exact_powers(block, wavelengths).items()}
        error_bar = _error_bar(recipe, main, second, truth["top"]) if second else None
        deviations = (
            crystal_deviations(spec, recipe, main, second, truth)
            if second
            else flat_deviations(main.flat, truth)
        )

    sides = _bright_sides(exact, weights) if block.wants_bottom or emits_downwards(flat.means) else ["top"]
    whole = records[recipe.main.crystal.terms[0].run] if is_whole(spec) and recipe.main.crystal else None
    return Solution(
        wavelengths=wavelengths,
        weights=weights,
        flat=flat,
        exact=exact,
        flat_error=max(_distance(flat.powers[name], exact[name], weights) for name in (*sides, "purcell")),
        crystal=crystal,
        error_bar=error_bar,
        deviations=deviations,
        well=_well_map(block, recipe, main, second) if crystal else None,
        warnings=(
            *(_coarse_angles(block, recipe, main.crystal) if main.crystal and not second else ()),
            *_lost_features(block, recipe, records),
            *[_OVER_ACCURACY] * bool(whole and whole["excess"] > 1),
        ),
        notes=tuple(_notes(spec, main, whole)),
    )


def _error_bar(recipe: FdtdRecipe, main: Lights, second: Lights, true_flat: float) -> ErrorBar | None:
    assert main.crystal and second.crystal
    # Under an opaque cap no light leaves, and there is no ratio to put a bar on.
    if not all(own.means["top"] > 0 for own in (main.flat, main.crystal, second.flat, second.crystal)):
        return None
    fine = Comparison(main.flat.emission, main.crystal.emission, main.flat.weights)
    other = Comparison(second.flat.emission, second.crystal.emission, second.flat.weights)
    # Plane waves cover the whole well: an infinite crystal's shifted dipoles speak for `purcell` alone.
    shifted = second.shifted.emission if second.shifted and not recipe.main.crystal_waves else None
    bar = estimate_error(fine, other, recipe.step_ratio, shifted, recipe.order, true_flat)
    scatter = (own["top"] / main.flat.means["top"] for own in main.crystal.scatter)
    return replace(bar, positions=math.hypot(bar.positions, *scatter))


def _bright_sides(exact: dict[str, Floats], weights: Floats) -> list[str]:
    means = {side: float(weights @ exact[side]) for side in ("top", "bottom")}
    return [side for side, mean in means.items() if mean >= _FAINT_SIDE * sum(means.values())]


def _distance(ours: Floats, exact: Floats, weights: Floats) -> float:
    """The mean over the spectrum, so that errors of opposite sign do not cancel."""
    mean = float(weights @ exact)
    return float(weights @ abs(ours - exact)) / mean if mean > 0 else math.nan


def _notes(spec: Spec, main: Lights, whole: Record | None) -> Iterator[str]:
    if main.crystal and isinstance(Block.of(spec).device(), StretchedDevice):
        yield _STRETCHED
    if whole and main.crystal:
        side = "bottom" if emits_downwards(main.crystal.means) else "top"
        power, purcell = main.crystal.means[side], main.crystal.means["purcell"]
        shifts = [own[side] / (power or math.inf) - own["purcell"] / purcell for own in main.crystal.scatter]
        left = f"±{bar:.1%}" if (bar := math.hypot(*shifts)) >= 0.001 else "under ±0.1%"
        yield f"the well's {whole['solves']} solves leave {left} in the extraction"
    elif spec.simulation.wavelengths and any(own and own.is_binned for own in (main.flat, main.crystal)):
        yield "some resonances outlast the runs, so the spectra show them wider and lower than they are"


def _lost_features(block: Block, recipe: FdtdRecipe, records: Mapping[str, Record]) -> Iterator[str]:
    shares = records[recipe.main.crystal.terms[0].run]["lost"] if recipe.main.crystal else np.zeros(1)
    if shares.max() > MOST_LOST:
        name = Surroundings.of(block, etched=True).regions[int(shares.argmax())]
        yield f"the grid misses a part of {name} that is thinner than a cell: use a smaller cell or cell_z"


def _coarse_angles(block: Block, recipe: FdtdRecipe, crystal: Light) -> Iterator[str]:
    """Without an error bar to carry it, the error of the angular sampling gets a check of its own."""
    errors = {"top": crystal.emission.sampling_error} if recipe.main.crystal_waves else {}
    if block.wants_bottom and recipe.main.crystal_waves_below:
        errors["bottom"] = crystal.sampling["bottom"]
    if any(error > FLAT_LIMIT * crystal.means[side] for side, error in errors.items()):
        yield "the directions are too sparse for this crystal's resonances: raise simulation.angles"


def _well_map(block: Block, recipe: FdtdRecipe, main: Lights, second: Lights | None) -> WellMap | None:
    assert recipe.main.crystal and main.crystal
    flat, crystal = main.flat.emission, main.crystal.emission
    downwards = block.whole.objective_power == "bottom" or emits_downwards(crystal.means)
    side = "bottom" if downwards else "top"
    light, purcell = getattr(crystal, f"site_{side}"), crystal.site_purcell
    if light is None or purcell is None:
        return None
    sites, weight = np.array(recipe.main.crystal.sites), np.array(recipe.main.crystal.weights)
    if waves := recipe.main.crystal_waves_below if downwards else recipe.main.crystal_waves:
        run = recipe.runs[waves[0]]
        assert isinstance(run, WaveRun)
        sites, weight = np.array(run.sites), np.full(len(run.sites), 1 / len(run.sites))
        purcell = np.full(len(sites), np.nan)
    elif mapped := main.mapped or (second and second.mapped):
        lights, level = (main, recipe.main) if main.mapped else (second, recipe.second)
        assert (
            lights and lights.crystal and level and level.mapped and mapped.emission.site_purcell is not None
        )
        sites, weight = np.array(level.mapped.sites), np.array(level.mapped.weights)
        # The two grids' averages show how to carry a site from the coarser one.
        light = (
            getattr(mapped.emission, f"site_{side}")
            * crystal.means[side]
            / (lights.crystal.means[side] or math.nan)
        )
        purcell = mapped.emission.site_purcell
    elif second and second.shifted and second.crystal and second.crystal.means[side]:
        # These sites fill in the map. They come from the other grid, and have no weight in the average.
        shifted = second.shifted.emission
        assert recipe.second and recipe.second.shifted and shifted.site_purcell is not None
        sites = np.concatenate([sites, recipe.second.shifted.sites])
        weight = np.r_[weight, np.zeros(len(shifted.site_purcell))]
        light = np.r_[
            light, getattr(shifted, f"site_{side}") * crystal.means[side] / second.crystal.means[side]
        ]
        purcell = np.r_[purcell, shifted.site_purcell]
    outline = np.array(recipe.outline).reshape(-1, 2)
    enhancement = light / (flat.means[side] if flat.means[side] > 0 else math.nan)
    return WellMap(sites[:, 0], sites[:, 1], block.depth - sites[:, 2], weight, enhancement, purcell, outline)
