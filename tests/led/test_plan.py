"""What is solved for a design, and what it shares with others."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from led_designs import at, film

from outcouple.workflow.engines.fdtd import problem
from outcouple.workflow.engines.fdtd.recipe import FdtdRecipe
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.stages.files import geometry_chain
from outcouple.workflow.study import SpecError, load_study

CONFIG = Path(__file__).parents[2] / "config"


def keys(design, structure=None):
    solves = plan_design(design).groups
    return {run.key for job in solves for run in job.runs if structure in (None, job.structure)}


def geometry(recipe, stage):
    return [
        file.key for group in recipe.groups for file in geometry_chain(group.needs) if file.stage == stage
    ]


def crystal_runs(design):
    return next(job.runs for job in plan_design(design).groups if job.structure == "crystal")


@pytest.mark.parametrize("count", [3, "infinite"])
def test_a_plan_survives_json(count):
    plan = plan_design(film(crystal={"count": count}))
    again = FdtdRecipe.model_validate_json(plan.model_dump_json())
    assert [job.key for job in again.groups] == [job.key for job in plan.groups]
    assert again.main == plan.main


@pytest.mark.parametrize("change", [{"radius": "100 nm"}, {"depth": "133 nm"}, {"count": 7}])
def test_designs_share_their_flat_and_bulk_runs(change):
    first, second = film(crystal={}), film(crystal=change)
    assert keys(first, "flat") == keys(second, "flat")
    assert keys(first, "bulk") == keys(second, "bulk")
    assert not keys(first, "crystal") & keys(second, "crystal")


def test_the_flat_runs_do_not_depend_on_the_lattice():
    other = film(crystal={"period": "455 nm", "lattice": "hexagonal"})
    assert keys(film(crystal={}), "flat") == keys(other, "flat")


@pytest.mark.parametrize(
    "change",
    [
        {"outputs": {"cone": "10 deg"}},
        {"emitter": {"iqe": 0.5}},
        {"simulation": {"backend": "cuda", "devices": 3}},
        {"crystal": {"radius": "0.12 um"}},
    ],
)
def test_what_changes_no_field_solves_nothing(change):
    assert keys(film(**{"crystal": {}} | change)) == keys(film(crystal={}))


def test_a_material_reruns_only_what_holds_it():
    before, after = film(crystal={}), film(crystal={}, materials={"sapphire": {"n": 1.77}})
    assert keys(before, "bulk") == keys(after, "bulk")
    assert keys(before) & keys(after) == keys(before, "bulk")
    assert geometry(plan_design(before), "mesh") == geometry(plan_design(after), "mesh") != []


def test_half_precision_reruns_the_dipoles_but_not_the_bulk():
    single, half = film(crystal={}), film(crystal={}, simulation={"precision": "half"})
    assert keys(single) & keys(half) == keys(single, "bulk")


@pytest.mark.parametrize("nothing", [{"radius": "0 nm"}, {"depth": "0 nm", "count": "infinite"}])
def test_a_crystal_of_no_size_is_the_flat_led(nothing):
    assert keys(film(crystal=nothing)) == keys(film())


def test_a_new_solver_reruns_the_solves_and_keeps_the_voxels(monkeypatch):
    design = film(crystal={})
    before = plan_design(design)
    solved = set(before.runs)
    monkeypatch.setattr(problem, "SOLVER_VERSION", "another")
    after = FdtdRecipe.model_validate_json(before.model_dump_json())
    assert not solved & set(after.runs)
    assert geometry(after, "voxelize") == geometry(before, "voxelize") != []


@pytest.mark.parametrize(
    ("crystal", "orientation", "runs"),
    [({}, "in-plane", 4), ({}, "isotropic", 7), ({}, "x", 4), ({"lattice": "hexagonal"}, "in-plane", 8)],
)
def test_symmetry_reduces_the_well_average(crystal, orientation, runs):
    assert len(crystal_runs(film(crystal=crystal, emitter={"orientation": orientation}))) == runs


@pytest.mark.parametrize(
    ("crystal", "position", "mirrors"),
    [
        ({}, (0, 0), "xy"),
        ({}, (70, 0), "y"),
        ({}, (70, 30), ""),
        ({"lattice": "hexagonal", "count": 4}, (0, 0), "x"),
    ],
)
def test_mirror_planes_are_used_where_the_scene_and_the_dipole_allow(crystal, position, mirrors):
    (run,) = crystal_runs(film(crystal=crystal, emitter={"orientation": "x", "positions": at(position)}))
    assert run.mirrors == mirrors
    assert run.cells * 2 ** len(mirrors) == np.prod(run.problem.domain.shape)


def test_listed_wavelengths_do_not_change_the_spectral_average():
    own = plan_design(film(emitter={"fwhm": "25 nm"}))
    listed = plan_design(film(emitter={"fwhm": "25 nm"}, simulation={"wavelengths": ["440 nm", "460 nm"]}))
    assert 440 in listed.wavelengths
    weighted = {w: share for w, share in zip(listed.wavelengths, listed.weights, strict=True) if share}
    assert weighted == dict(zip(own.wavelengths, own.weights, strict=True))


def test_a_thick_film_gets_wavelengths_enough_for_its_fringes():
    stack = [("sapphire", None), ("GaN", 4000), ("air", None)]
    plan = plan_design(film(stack=stack, emitter={"fwhm": "25 nm"}))
    assert np.diff(plan.wavelengths).max() < 460**2 / (2 * 2.45 * 4000) / 4


@pytest.mark.parametrize(("cell", "ratio"), [(10, 2.0), (20, 1.5), (40, 1 / 1.5)])
def test_the_second_grid_is_finer_when_a_coarser_one_would_be_noise(cell, ratio):
    plan = plan_design(film(cell, crystal={}))
    assert plan.step_ratio == pytest.approx(ratio, rel=0.05)
    assert plan.order == (2 if cell == 10 else 1)


@pytest.mark.parametrize(
    ("sections", "key"),
    [
        ({"cell": 50}, "simulation.cell"),
        ({"crystal": {}, "simulation": {"margin": "5 mm"}}, "simulation.margin"),
        ({"crystal": {}, "emitter": {"positions": at((5e6, 0))}}, "emitter.positions"),
        (
            {
                "stack": [("air", None), ("sapphire", 1e5), ("GaN", 500), ("air", None)],
                "crystal": {"count": "infinite"},
            },
            "simulation.engine",
        ),
        ({"simulation": {"cell_z": "60 nm"}}, "simulation.cell_z"),
        ({"cell": 0.1, "crystal": {"count": 300}}, "simulation.cell"),
        ({"crystal": {"period": "60 nm", "radius": "10 nm"}}, "simulation.cell"),
        ({"crystal": {"depth": "400 nm"}, "emitter": {"positions": at((0, 0))}}, "emitter.positions"),
        (
            {
                "solids": [
                    {
                        "sphere": {"radius": "50 nm"},
                        "material": "silver",
                        "position": ["0 nm", "0 nm", "-300 nm"],
                    }
                ]
            },
            "emitter.positions",
        ),
        ({"crystal": {"shape": "pillars"}, "mesa": {"width": "1 um", "depth": "400 nm"}}, "crystal.count"),
    ],
)
def test_a_design_that_cannot_be_solved_is_refused_by_its_key(sections, key):
    with pytest.raises(SpecError) as refusal:
        plan_design(film(**sections))
    assert refusal.value.key == key


@pytest.mark.parametrize("path", sorted(CONFIG.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_shipped_studies_plan_without_a_warning(path):
    for design in load_study(path).designs:
        assert not plan_design(design).warnings


def test_planning_imports_nothing_heavy():
    code = "import sys, outcouple.workflow.enhancement.plan;"
    code += "print({'gmsh', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_an_etch_through_a_perfect_conductor_is_refused():
    stack = [("sapphire", None), ("epoxy", 160), ("wall", 40), ("air", None)]
    with pytest.raises(SpecError, match="real metal"):
        plan_design(film(40, {"count": 1, "depth": "40 nm"}, stack, 120))
