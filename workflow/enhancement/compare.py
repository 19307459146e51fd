"""From the records of a design's runs to its result."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from outcouple.workflow.engines import engine_of
from outcouple.workflow.engines.interface import Files, Recipe
from outcouple.workflow.enhancement.checks import balance_error, failed_checks
from outcouple.workflow.enhancement.columns import as_columns, estimates
from outcouple.workflow.enhancement.plan import as_solved
from outcouple.workflow.enhancement.recycling import recycling_notes
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Emission, emits_downwards
from outcouple.workflow.led.notes import design_notes
from outcouple.workflow.led.record import Record
from outcouple.workflow.study import Design, Spec


def compare(design: Design, recipe: Recipe, files: Files) -> DesignResult:
    spec, engine = as_solved(design.spec), engine_of(recipe)
    runs = {run.key: (group.structure, run) for group in recipe.groups for run in group.runs}
    records = {key: Record.read(files(key)) for key in runs}
    solution = engine.solution(spec, recipe, records)
    flat, crystal, weights = solution.flat, solution.crystal, solution.weights

    found = estimates(spec, solution)
    infinite = spec.crystal and spec.crystal.count == "infinite"
    summary: dict[str, Any] = {
        **as_columns(found),
        "crystal_size": "flat" if not crystal else "infinite" if infinite else "finite",
        "lost_area": recipe.lost_area,
        "flat_error": solution.flat_error,
        "balance_error": balance_error(solution),
    }
    failed = failed_checks(spec, solution, found, records, engine.remedies(spec))
    warnings = (*recipe.warnings, *failed, *solution.warnings)
    notes = (*design_notes(spec, recipe.lost_area), *recipe.notes, *solution.notes)
    notes += (*_side_notes(spec, crystal or flat), *recycling_notes(spec, solution))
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


def _side_notes(spec: Spec, emission: Emission) -> Iterator[str]:
    if emits_downwards(emission.means) and spec.objective_power != "bottom":
        advice = "read the bottom columns"
        if spec.objective:
            advice = "rank by the light that does leave with 'objective: bottom'"
        elif emission.bottom_pattern is None:
            advice += ", and set 'objective: bottom' for the far field there"
        yield f"next to no light leaves upwards: {advice}"
