"""Only what changed reruns: a job reruns if, and only if, its key is new."""

import json
import sys

import pytest
from pipeline import call, write_study

from outcouple.workflow.cache.store import RUNS
from outcouple.workflow.pipeline import planning
from outcouple.workflow.pipeline.planning import plan_study

SOLVING = {"mesh", "voxelize", "solve", RUNS}
SWEEP = "[100 nm, 120 nm]"


def entries(folder, *changes):
    return plan_study(write_study(folder, *changes)).entries()


def structures(graph):
    return {group.key: group.structure for recipe in graph.recipes.values() for group in recipe.groups}


def new_keys(before, after):
    """How many there are in each part of the cache that has any."""
    return {kind: len(new) for kind in after if (new := set(after[kind]) - set(before[kind]))}


def test_designs_share_their_flat_and_bulk_runs(tmp_path):
    graph = plan_study(write_study(tmp_path, (SWEEP, "[80 nm, 100 nm, 120 nm]")))
    assert sorted(map(structures(graph).get, graph.tasks["solve"])) == ["bulk", *["crystal"] * 3, "flat"]


def test_a_new_sweep_value_solves_only_itself(tmp_path):
    new = new_keys(entries(tmp_path), entries(tmp_path, (SWEEP, "[90 nm, 100 nm, 120 nm]")))
    assert [new[kind] for kind in (*SOLVING, "powers", "tables")] == [1] * 6


@pytest.mark.parametrize(
    "change",
    [
        ("stack:\n", "# a comment\n\nstack:  # and another\n"),
        ("lattice: square, period: 320 nm", "period: 320 nm, lattice: square"),
        ("  GaN: {n: 2.45}\n  sapphire: {n: 1.78}\n", "  sapphire: {n: 1.78}\n  GaN: {n: 2.450}\n"),
        ("120 nm]", "0.12 um]"),
        ("240 nm", "240e-9 m"),
        (SWEEP, "{from: 100 nm, to: 120 nm, step: 20 nm}"),
    ],
)
def test_another_spelling_changes_no_number(tmp_path, change):
    assert new_keys(entries(tmp_path), entries(tmp_path, change)).keys() <= {"report"}


def test_a_figure_option_only_draws(tmp_path):
    new = new_keys(entries(tmp_path), entries(tmp_path, ("dpi: 50", "dpi: 60")))
    assert "figures" in new
    assert not new.keys() & {*SOLVING, "powers", "tables"}


def test_an_export_option_only_exports(tmp_path):
    new = new_keys(
        entries(tmp_path), entries(tmp_path, ("figures:", "exports: {mask: {die: 9 um}}\nfigures:"))
    )
    assert new.keys() == {"exports", "report"}


@pytest.mark.parametrize(
    "change",
    [
        ("name: tiny", "name: renamed"),
        (SWEEP, "[120 nm, 100 nm]"),
        ("backend: cpu", "backend: auto, devices: 3, ranks: 2, halo: sync"),
        ("figures:", "outputs: {cone: 20 deg}\nfigures:"),
    ],
)
def test_what_no_field_depends_on_solves_nothing(tmp_path, change):
    new = new_keys(entries(tmp_path), entries(tmp_path, change))
    assert "tables" in new
    assert not new.keys() & SOLVING


def test_a_changed_material_reruns_only_what_holds_it(tmp_path):
    before = entries(tmp_path)
    after = structures(plan_study(write_study(tmp_path, ("n: 1.78", "n: 1.77"))))
    kept = [structure for key, structure in after.items() if key in before["solve"]]
    assert kept == ["bulk"]
    assert "mesh" not in new_keys(before, entries(tmp_path, ("n: 1.78", "n: 1.77")))


def test_a_data_file_counts_by_its_contents(tmp_path):
    def with_file(name, index):
        rows = "".join(f"{nm},{index}\n" for nm in range(300, 1001, 100))
        (tmp_path / name).write_text(f"wavelength (nm),n\n{rows}")
        return entries(tmp_path, ("{n: 1.78}", f"{{file: {name}}}"))

    first = with_file("first.csv", 1.78)
    assert not new_keys(first, with_file("moved.csv", 1.78)).keys() & SOLVING
    assert new_keys(first, with_file("first.csv", 1.6))[RUNS] == 3


def test_a_new_solver_version_reruns_every_solve_and_no_geometry(tmp_path):
    before = entries(tmp_path)
    program = (
        "import json, pathlib, outcouple.solver as solver; solver.SOLVER_VERSION = 'next';"
        "from outcouple.workflow.pipeline.planning import plan_study;"
        "print(json.dumps(plan_study(pathlib.Path('study.yaml')).entries()))"
    )
    new = new_keys(before, json.loads(call([sys.executable, "-c", program], tmp_path).stdout))
    assert new[RUNS] == len(before[RUNS])
    assert not new.keys() & {"mesh", "voxelize"}


def test_planning_on_several_cores_gives_the_same_plan_and_blames_the_right_design(tmp_path, monkeypatch):
    sweep = SWEEP, "{from: 60 nm, to: 120 nm, step: 10 nm}"
    serial = entries(tmp_path, sweep)
    monkeypatch.setattr(planning, "_worker_count", lambda designs: 2)
    assert entries(tmp_path, sweep) == serial
    cells = f"crystal.radius: {SWEEP}", "simulation.cell: [40 nm, 30 nm, 200 nm, 20 nm]"
    assert [design.name for design in plan_study(write_study(tmp_path, cells)).study.skipped] == [
        "cell-200nm"
    ]
