"""From the records of a design's runs to its result."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from outcouple.workflow.engines import engine_of
from outcouple.workflow.engines.interface import ErrorBar, Files, Recipe
from outcouple.workflow.enhancement.checks import failed_checks, imbalance
from outcouple.workflow.enhancement.plan import as_solved
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Emission
from outcouple.workflow.led.notes import design_notes
from outcouple.workflow.led.record import Record
from outcouple.workflow.study import Design, Spec


def compare(design: Design, recipe: Recipe, files: Files) -> DesignResult:
    spec, engine = as_solved(design.spec), engine_of(recipe)
    runs = {run.key: (group.structure, run) for group in recipe.groups for run in group.runs}
    records = {key: Record.read(files(key)) for key in runs}
    solution = engine.solution(spec, recipe, records)
    flat, crystal, weights = solution.flat, solution.crystal, solution.weights

    summary = _summary(spec, flat, crystal or flat, solution.error_bar if crystal else ErrorBar(1.0))
    summary["lost_area"] = recipe.lost_area
    summary["flat_error"] = solution.flat_error
    summary["balance_error"] = float(np.nanmax([imbalance(own, weights) for own in (flat, crystal) if own]))
    warnings = (*recipe.warnings, *failed_checks(summary, records, engine.remedies), *solution.warnings)
    notes = (*design_notes(spec, recipe.lost_area), *recipe.notes)
    summary.update(converged=not warnings, warnings="; ".join(warnings), notes="; ".join(notes))
    return DesignResult(
        design=design,
        summary={"design": design.name, **design.parameters, **summary, "engine": engine.name},
        warnings=warnings,
        notes=notes,
        wavelengths=solution.wavelengths,
        weights=weights,
        flat=flat,
        crystal=crystal,
        exact=solution.exact,
        well=solution.well,
        runs=tuple(
            {"run": key, "structure": structure, **asdict(records[key].effort)}
            | {"cell_nm": run.cost.cell_nm, "source": run.label, "design": design.name}
            for key, (structure, run) in runs.items()
        ),
    )


def _summary(spec: Spec, flat: Emission, crystal: Emission, bar: ErrorBar | None) -> dict[str, Any]:
    ours, theirs = crystal.means, flat.means
    # No light leaves along the normal from a vertical dipole in a flat stack.
    along_normal = spec.emitter.shares[2] < 1
    summary: dict[str, Any] = {
        "enhancement": _ratio(ours["top"], theirs["top"]),
        "enhancement_error": bar.error if bar else math.nan,
        "cone_enhancement": _ratio(ours["cone"], theirs["cone"]),
        "normal_enhancement": _ratio(ours["normal"], theirs["normal"]) if along_normal else math.nan,
        "extraction": ours["top"] / ours["purcell"],
        "extraction_flat": theirs["top"] / theirs["purcell"],
        "purcell": ours["purcell"],
        "purcell_flat": theirs["purcell"],
        "converged": False,
        "enhancement_extrapolated": bar.extrapolated if bar else math.nan,
    }
    for part in ("grid", "positions", "sampling", "stop"):
        summary[f"{part}_error"] = getattr(bar, part) if bar else math.nan
    if iqe := spec.emitter.iqe:
        for name, means in (("eqe", ours), ("eqe_flat", theirs)):
            summary[name] = iqe * means["top"] / (iqe * means["purcell"] + 1 - iqe)
    infinite = spec.crystal and spec.crystal.count == "infinite"
    summary["crystal_size"] = "flat" if crystal is flat else "infinite" if infinite else "finite"
    return summary


def _ratio(crystal: float, flat: float) -> float:
    return crystal / flat if flat > 0 else math.nan
