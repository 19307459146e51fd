"""From the records of a design's runs to its result."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.materials import Material
from outcouple.solver.planar import FlatStack, dipole_powers
from outcouple.workflow.engines.fdtd.dipoles.sum import sum_dipoles
from outcouple.workflow.engines.fdtd.problem import DesignPlan, Ensemble, Level, Problem, WaveRun
from outcouple.workflow.engines.fdtd.two_grids import Comparison, Estimate, estimate_error
from outcouple.workflow.engines.fdtd.unit_cell.sum import sum_waves
from outcouple.workflow.led.emission import DesignResult, Emission, Files, WellMap
from outcouple.workflow.led.record import Record
from outcouple.workflow.study import Design, Spec

# A design is converged only within these.
FLAT_LIMIT = 0.10
BALANCE_LIMIT = 0.03
ERROR_LIMIT = 0.20


def analyse(design: Design, plan: DesignPlan, files: Files) -> DesignResult:
    spec = design.spec
    records = {key: Record.read(files(key)) for key in plan.runs}
    weights = np.array(plan.weights)
    flat, crystal, _ = _emissions(spec, plan, plan.main, records, weights)
    estimate = Estimate(1.0, 0.0, 0.0, 0.0, 0.0) if crystal is None else None
    shifted = second_top = None
    if crystal and plan.second:
        fewer = weights[weights > 0]
        second_flat, second_crystal, shifted = _emissions(spec, plan, plan.second, records, fewer)
        assert second_crystal
        second = Comparison(second_flat, second_crystal, fewer)
        # Under an opaque cap no light leaves, and there is no ratio to put a bar on.
        if all(own.means["top"] > 0 for own in (flat, crystal, second_flat, second_crystal)):
            main = Comparison(flat, crystal, weights)
            estimate = estimate_error(main, second, plan.step_ratio, shifted, plan.order)
        second_top = second_crystal.means["top"]

    assert plan.main.flat
    problem = plan.runs[plan.main.flat.terms[0].run].problem
    exact = _exact(
        problem.materials,
        spec.thicknesses,
        spec.emitter.depth,
        plan.wavelengths,
        spec.emitter.orientation,
        spec.outputs.cone,
    )
    summary = _summary(spec, flat, crystal or flat, estimate)
    summary["lost_area"] = plan.lost_area
    summary["flat_error"] = _flat_error(spec, problem, flat, exact, weights)
    summary["balance_error"] = float(np.nanmax([_imbalance(own, weights) for own in (flat, crystal) if own]))
    warnings = (
        *plan.warnings,
        *_failed_checks(summary, records),
        *(_coarse_angles(crystal) if crystal and plan.main.crystal_waves and not estimate else ()),
        *_near_field_loss(spec, problem, flat, exact, weights),
    )
    summary.update(converged=not warnings, warnings="; ".join(warnings), notes="; ".join(plan.notes))
    runs = {
        run.key: {"run": run.key, "structure": job.structure, **asdict(records[run.key].effort)}
        | {"cell_nm": run.problem.domain.dx, "source": run.label, "design": design.name}
        for job in plan.solves
        for run in job.runs
    }
    return DesignResult(
        design=design,
        summary={"design": design.name, **design.parameters, **summary},
        warnings=warnings,
        notes=plan.notes,
        wavelengths=np.array(plan.wavelengths),
        weights=weights,
        flat=flat,
        crystal=crystal,
        exact=exact,
        well=_well_map(plan, flat, crystal, shifted, second_top) if crystal else None,
        runs=tuple(runs.values()),
    )


def _emissions(
    spec: Spec, plan: DesignPlan, level: Level, records: Mapping[str, Record], weights: Floats
) -> tuple[Emission, Emission | None, Emission | None]:
    """Of the flat LED, the crystal, and the crystal at the shifted positions."""
    azimuth_deg = 30.0 if spec.crystal and spec.crystal.lattice == "hexagonal" else 45.0
    wavelengths = np.array(plan.wavelengths)
    if weights.size < wavelengths.size:
        wavelengths = wavelengths[np.array(plan.weights) > 0]

    def emission(ensemble: Ensemble | None, wave_keys: tuple[str, ...] = ()) -> Emission | None:
        dipoles = None
        if ensemble:
            dipoles = sum_dipoles(ensemble, records, weights, plan.regions, spec.outputs.cone, azimuth_deg)
            tolerance = plan.runs[ensemble.terms[0].run].problem.tolerance
            dipoles = replace(dipoles, stop_error=2 * tolerance * dipoles.means["top"])
        if not wave_keys:
            return dipoles
        batches = [(run, records[key]) for key in wave_keys if isinstance(run := plan.runs[key], WaveRun)]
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


def _summary(spec: Spec, flat: Emission, crystal: Emission, estimate: Estimate | None) -> dict[str, Any]:
    ours, theirs = crystal.means, flat.means
    # No light leaves along the normal from a vertical dipole in a flat stack.
    along_normal = spec.emitter.orientation != "z"
    summary: dict[str, Any] = {
        "enhancement": _ratio(ours["top"], theirs["top"]),
        "enhancement_error": estimate.error if estimate else math.nan,
        "cone_enhancement": _ratio(ours["cone"], theirs["cone"]),
        "normal_enhancement": _ratio(ours["normal"], theirs["normal"]) if along_normal else math.nan,
        "extraction": ours["top"] / ours["purcell"],
        "extraction_flat": theirs["top"] / theirs["purcell"],
        "purcell": ours["purcell"],
        "purcell_flat": theirs["purcell"],
        "converged": False,
        "enhancement_extrapolated": estimate.extrapolated if estimate else math.nan,
    }
    for part in ("grid", "positions", "sampling", "stop"):
        summary[f"{part}_error"] = getattr(estimate, part) if estimate else math.nan
    if iqe := spec.emitter.iqe:
        for name, means in (("eqe", ours), ("eqe_flat", theirs)):
            summary[name] = iqe * means["top"] / (iqe * means["purcell"] + 1 - iqe)
    infinite = spec.crystal and spec.crystal.count == "infinite"
    summary["crystal_size"] = "flat" if crystal is flat else "infinite" if infinite else "finite"
    return summary


def _ratio(crystal: float, flat: float) -> float:
    return crystal / flat if flat > 0 else math.nan


@lru_cache(maxsize=64)
def _exact(
    materials: tuple[Material, ...],
    thicknesses: tuple[float, ...],
    depths: tuple[float, ...],
    wavelengths: tuple[float, ...],
    orientation: Any,
    cone_deg: float,
) -> dict[str, Floats]:
    stack = FlatStack(materials, thicknesses)
    wells = [dipole_powers(stack, depth, wavelengths, orientation, cone_deg) for depth in depths]
    names = ("purcell", "top", "cone", "bottom")
    return {name: np.mean([getattr(well, name) for well in wells], axis=0) for name in names}


def _flat_error(
    spec: Spec, problem: Problem, flat: Emission, exact: dict[str, Floats], weights: Floats
) -> float:
    """The mean distance over the spectrum, so that errors of opposite sign do not cancel."""
    # What an absorbing host takes from the near field outside the pocket is no part of the exact power.
    return max(
        _ratio(float(weights @ abs(flat.powers[name] - exact[name])), float(weights @ exact[name]))
        for name in (("top",) if _has_lossy_host(spec, problem) else ("top", "purcell"))
    )


def _has_lossy_host(spec: Spec, problem: Problem) -> bool:
    return any(problem.materials[spec.layer_at(depth)].is_lossy for depth in spec.emitter.depth)


def _near_field_loss(
    spec: Spec, problem: Problem, flat: Emission, exact: dict[str, Floats], weights: Floats
) -> Iterator[str]:
    excess = flat.means["purcell"] / float(weights @ exact["purcell"]) - 1
    if _has_lossy_host(spec, problem) and excess > FLAT_LIMIT:
        yield f"purcell is {excess:.0%} over the exact one, from the grid or from loss in the near field"


def _imbalance(emission: Emission, weights: Floats) -> float:
    spent = sum(emission.powers[name] for name in ("top", "bottom", "absorbed", "guided"))
    return float(weights @ abs(spent - emission.powers["purcell"])) / emission.means["purcell"]


def _failed_checks(summary: dict[str, Any], records: Mapping[str, Record]) -> Iterator[str]:
    if not math.isfinite(summary["enhancement"]):
        yield "no light leaves the flat LED upwards, so there is no enhancement"
    elif not summary["flat_error"] <= FLAT_LIMIT:
        yield f"the flat LED is {summary['flat_error']:.0%} from the exact solution: use a smaller cell"
    if not summary["balance_error"] <= BALANCE_LIMIT:
        yield (
            f"the energy balance is off by {summary['balance_error']:.0%}: refine, or with a strongly "
            "absorbing layer trust only the sum of guided and absorbed, as what is left of purcell"
        )
    if summary["extraction"] > 1 + BALANCE_LIMIT:
        yield "more light leaves than is emitted: use a smaller cell, or more angles for an infinite crystal"
    if capped := sum(record.effort.stop_reason != "settled" for record in records.values()):
        yield f"{capped} of {len(records)} runs had not settled at the step cap: raise simulation.max_time"
    if summary["enhancement_error"] > ERROR_LIMIT * summary["enhancement"]:
        remedies = {"grid": "use a smaller cell", "positions": "raise emitter.samples"}
        remedies.update(sampling="raise simulation.angles", stop="raise simulation.max_time")
        largest = max(remedies, key=lambda part: summary[f"{part}_error"])
        yield f"the error bar is over {ERROR_LIMIT:.0%} of the enhancement: {remedies[largest]}"


def _coarse_angles(crystal: Emission) -> Iterator[str]:
    """Without an error bar to carry it, the error of the angular sampling gets a check of its own."""
    if crystal.sampling_error > FLAT_LIMIT * crystal.means["top"]:
        yield "the directions are too sparse for this crystal's resonances: raise simulation.angles"


def _well_map(
    plan: DesignPlan, flat: Emission, crystal: Emission, shifted: Emission | None, second_top: float | None
) -> WellMap:
    assert plan.main.crystal and crystal.site_top is not None and crystal.site_purcell is not None
    sites, weight = np.array(plan.main.crystal.sites), np.array(plan.main.crystal.weights)
    top, purcell = crystal.site_top, crystal.site_purcell
    if plan.main.crystal_waves:
        run = plan.runs[plan.main.crystal_waves[0]]
        assert isinstance(run, WaveRun)
        sites, weight = np.array(run.sites), np.full(len(run.sites), 1 / len(run.sites))
        purcell = np.full(len(sites), np.nan)
    elif shifted and second_top and plan.second and plan.second.shifted:
        # These sites fill in the map. They come from the other grid, and have no weight in the average.
        assert shifted.site_top is not None and shifted.site_purcell is not None
        sites = np.concatenate([sites, plan.second.shifted.sites])
        weight = np.r_[weight, np.zeros(len(shifted.site_top))]
        top = np.r_[top, shifted.site_top * crystal.means["top"] / second_top]
        purcell = np.r_[purcell, shifted.site_purcell]
    outline = np.array(plan.outline).reshape(-1, 2)
    enhancement = top * _ratio(1.0, flat.means["top"])
    return WellMap(sites[:, 0], sites[:, 1], -sites[:, 2], weight, enhancement, purcell, outline)
