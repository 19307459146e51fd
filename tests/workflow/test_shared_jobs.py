"""Cheap designs share a job, and are still cached, and fail, one by one."""

import os

import pandas as pd
import pytest
from pipeline import UNTIL_TABLES, copy_of, run, solved_runs, write_flat_study

from outcouple.workflow import load_results
from outcouple.workflow.cache.store import RUNS, Cache
from outcouple.workflow.pipeline.planning import plan_study

pytestmark = pytest.mark.xdist_group("shared jobs")
DEPTHS = [100, 120, 140, 160, 180]
SABOTAGE = """
import os, sys
if 'outcouple.workflow.stages.main' in sys.orig_argv:
    from outcouple.solver import SolverError
    from outcouple.workflow.engines.planar.run import PlanarRun
    solve = PlanarRun.solve
    def sabotaged(run, *arguments):
        if run.emitter.depth == (110,):
            raise SolverError('the integral ran away')
        if run.emitter.depth == (130,):
            os.kill(os.getpid(), 9)
        return solve(run, *arguments)
    PlanarRun.solve = sabotaged
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flat")
    write_flat_study(folder, DEPTHS)
    run(folder)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return copy_of(finished, tmp_path)


def table(folder):
    return load_results(folder / "results/flat").enhancement.set_index("emitter.depth_nm")


def test_a_flat_study_has_one_job_for_its_solves_and_all_its_figures(finished):
    results = finished / "results/flat"
    assert [len(list(results.glob(f"logs/{stage}/*"))) for stage in ("solve", "powers")] == [1, 1]
    assert len(solved_runs(finished)) == len(DEPTHS) and set(table(finished)["engine"]) == {"planar"}
    drawn = {path.stem for path in results.glob("figures/*.png")}
    assert {"wave_vectors", "far_field", "budget", "cross_sections", "spectra"} <= drawn
    assert "planar" in (results / "report.html").read_text(encoding="utf-8")


def test_a_new_value_changes_one_job_of_a_large_sweep(tmp_path):
    depths = [20 + n / 2 for n in range(300)]
    before, after = (plan_study(write_flat_study(tmp_path, own)).tasks for own in (depths, [19, *depths]))
    for stage in ("solve", "powers"):
        assert 1 < len(before[stage]) < 20
        assert len(after[stage].keys() - before[stage].keys()) == 1


def test_a_new_value_and_a_damaged_run_solve_only_themselves(folder, finished):
    before = solved_runs(folder)
    (damaged,) = plan_study(folder / "study.yaml").powers["depth-120nm"].needs[0].runs
    os.truncate(Cache(folder / "results").file(RUNS, damaged.key), 100)
    write_flat_study(folder, [90, *DEPTHS])
    run(folder, *UNTIL_TABLES)
    new = {key for key, time in solved_runs(folder).items() if before.get(key) != time}
    assert len(new) == 2 and damaged.key in new
    pd.testing.assert_frame_equal(*(own.drop(columns="rank") for own in (table(folder)[1:], table(finished))))


def test_a_design_that_fails_and_one_that_kills_its_job_spare_the_rest(folder, finished, monkeypatch):
    write_flat_study(folder, [110, 115, 130, 135, *DEPTHS])
    (folder / "site").mkdir()
    (folder / "site/sitecustomize.py").write_text(SABOTAGE)
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder / "site"), prepend=os.pathsep)
        said = run(folder, *UNTIL_TABLES, status=1).stderr
    assert "2 of 9 designs failed" in said and "the integral ran away" in said
    rows = table(folder)
    assert sorted(rows.index[rows["purcell"].isna()]) == [110, 130]
    assert "ran away" in rows.loc[110, "warnings"] and "killed" in rows.loc[130, "warnings"]
    assert list(rows.loc[DEPTHS, "purcell"]) == list(table(finished)["purcell"])

    kept = solved_runs(folder)
    run(folder, *UNTIL_TABLES)
    assert kept.items() <= solved_runs(folder).items() and table(folder)["converged"].all()


def test_a_forced_solve_is_solved_again(folder):
    before = solved_runs(folder)
    run(folder, "--forcerun", "solve", *UNTIL_TABLES)
    assert all(time > before[key] for key, time in solved_runs(folder).items())
