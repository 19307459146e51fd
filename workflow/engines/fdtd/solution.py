"""From the records of a design's FDTD runs to its light, with the checks that only FDTD has."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.materials import Material
from outcouple.solver.planar import FlatStack, dipole_powers
from outcouple.workflow.engines.fdtd.dipoles.sum import sum_dipoles
from outcouple.workflow.engines.fdtd.recipe import Ensemble, FdtdRecipe, Level
from outcouple.workflow.engines.fdtd.two_grids import Comparison, estimate_error
from outcouple.workflow.engines.fdtd.unit_cell.run import WaveRun
from outcouple.workflow.engines.fdtd.unit_cell.sum import sum_waves
from outcouple.workflow.engines.interface import EXACT_POWERS, FLAT_LIMIT, Solution
from outcouple.workflow.led.emission import Emission, WellMap
from outcouple.workflow.led.record import Record
from outcouple.workflow.study import Spec


def sum_runs(spec: Spec, recipe: FdtdRecipe, records: Mapping[str, Record]) -> Solution:
    weights = np.array(recipe.weights)
    flat, crystal, _ = _emissions(spec, recipe, recipe.main, records, weights)
    error_bar = shifted = second_top = None
    if crystal and recipe.second:
        fewer = weights[weights > 0]
        second_flat, second_crystal, shifted = _emissions(spec, recipe, recipe.second, records, fewer)
        assert second_crystal
        second = Comparison(second_flat, second_crystal, fewer)
        # Under an opaque cap no light leaves, and there is no ratio to put a bar on.
        if all(own.means["top"] > 0 for own in (flat, crystal, second_flat, second_crystal)):
            main = Comparison(flat, crystal, weights)
            error_bar = estimate_error(main, second, recipe.step_ratio, shifted, recipe.order)
        second_top = second_crystal.means["top"]

    assert recipe.main.flat
    materials = recipe.runs[recipe.main.flat.terms[0].run].problem.materials
    exact = _exact(spec, materials, recipe.wavelengths)
    # What an absorbing host takes from the near field outside the pocket is no part of the exact power.
    has_lossy_host = any(materials[spec.layer_at(depth)].is_lossy for depth in spec.emitter.depth)
    compared = ("top",) if has_lossy_host else ("top", "purcell")
    return Solution(
        wavelengths=np.array(recipe.wavelengths),
        weights=weights,
        flat=flat,
        exact=exact,
        flat_error=max(_distance(flat.powers[name], exact[name], weights) for name in compared),
        crystal=crystal,
        error_bar=error_bar,
        well=_well_map(recipe, flat, crystal, shifted, second_top) if crystal else None,
        warnings=(
            *(_coarse_angles(crystal) if crystal and recipe.main.crystal_waves and not error_bar else ()),
            *(_near_field_loss(flat, exact, weights) if has_lossy_host else ()),
        ),
    )


def _emissions(
    spec: Spec, recipe: FdtdRecipe, level: Level, records: Mapping[str, Record], weights: Floats
) -> tuple[Emission, Emission | None, Emission | None]:
    """Of the flat LED, the crystal, and the crystal at the shifted positions."""
    azimuth_deg = 30.0 if spec.crystal and spec.crystal.lattice == "hexagonal" else 45.0
    wavelengths = np.array(recipe.wavelengths)
    if weights.size < wavelengths.size:
        wavelengths = wavelengths[np.array(recipe.weights) > 0]

    def emission(ensemble: Ensemble | None, wave_keys: tuple[str, ...] = ()) -> Emission | None:
        dipoles = None
        if ensemble:
            dipoles = sum_dipoles(ensemble, records, weights, recipe.regions, spec.outputs.cone, azimuth_deg)
            tolerance = recipe.runs[ensemble.terms[0].run].problem.tolerance
            dipoles = replace(dipoles, stop_error=2 * tolerance * dipoles.means["top"])
        if not wave_keys:
            return dipoles
        batches = [(run, records[key]) for key in wave_keys if isinstance(run := recipe.runs[key], WaveRun)]
        waves = sum_waves(batches, wavelengths, spec.outputs.cone)
        if not dipoles:
            return waves
        # The plane waves say what leaves through the top, and the dipoles all the rest.
        powers, means = dipoles.powers | waves.powers, dipoles.means | waves.means
        return replace(
            waves, powers=powers, means=means, absorbed=dipoles.absorbed, site_purcell=dipoles.site_purcell
        )

    flat = emission(level.flat, level.flat_waves)
    assert flat
    return flat, emission(level.crystal, level.crystal_waves), emission(level.shifted)


def _exact(spec: Spec, materials: tuple[Material, ...], wavelengths: tuple[float, ...]) -> dict[str, Floats]:
    """With the materials as they were fitted, so that it shows the grid's error alone."""
    stack, emitter = FlatStack(materials, spec.thicknesses), spec.emitter
    wells = [
        dipole_powers(stack, depth, wavelengths, emitter.shares, spec.outputs.cone) for depth in emitter.depth
    ]
    return {name: np.mean([getattr(well, name) for well in wells], axis=0) for name in EXACT_POWERS}


def _distance(ours: Floats, exact: Floats, weights: Floats) -> float:
    """The mean over the spectrum, so that errors of opposite sign do not cancel."""
    mean = float(weights @ exact)
    return float(weights @ abs(ours - exact)) / mean if mean > 0 else math.nan


def _near_field_loss(flat: Emission, exact: dict[str, Floats], weights: Floats) -> Iterator[str]:
    if (excess := flat.means["purcell"] / float(weights @ exact["purcell"]) - 1) > FLAT_LIMIT:
        yield f"purcell is {excess:.0%} over the exact one, from the grid or from loss in the near field"


def _coarse_angles(crystal: Emission) -> Iterator[str]:
    """Without an error bar to carry it, the error of the angular sampling gets a check of its own."""
    if crystal.sampling_error > FLAT_LIMIT * crystal.means["top"]:
        yield "the directions are too sparse for this crystal's resonances: raise simulation.angles"


def _well_map(
    recipe: FdtdRecipe, flat: Emission, crystal: Emission, shifted: Emission | None, second_top: float | None
) -> WellMap:
    assert recipe.main.crystal and crystal.site_top is not None and crystal.site_purcell is not None
    sites, weight = np.array(recipe.main.crystal.sites), np.array(recipe.main.crystal.weights)
    top, purcell = crystal.site_top, crystal.site_purcell
    if recipe.main.crystal_waves:
        run = recipe.runs[recipe.main.crystal_waves[0]]
        assert isinstance(run, WaveRun)
        sites, weight = np.array(run.sites), np.full(len(run.sites), 1 / len(run.sites))
        purcell = np.full(len(sites), np.nan)
    elif shifted and second_top and recipe.second and recipe.second.shifted:
        # These sites fill in the map. They come from the other grid, and have no weight in the average.
        assert shifted.site_top is not None and shifted.site_purcell is not None
        sites = np.concatenate([sites, recipe.second.shifted.sites])
        weight = np.r_[weight, np.zeros(len(shifted.site_top))]
        top = np.r_[top, shifted.site_top * crystal.means["top"] / second_top]
        purcell = np.r_[purcell, shifted.site_purcell]
    outline = np.array(recipe.outline).reshape(-1, 2)
    enhancement = top / (flat.means["top"] if flat.means["top"] > 0 else math.nan)
    return WellMap(sites[:, 0], sites[:, 1], -sites[:, 2], weight, enhancement, purcell, outline)
