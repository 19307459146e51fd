"""Whole runs of a tiny study: what reruns, and that nothing is lost. They share one finished run."""

import os
import shutil
import signal
import sys

import pandas as pd
import psutil
import pytest
from pipeline import (
    OUTCOUPLE,
    SNAKEMAKE,
    UNTIL_TABLES,
    alive,
    call,
    copy_of,
    environment,
    run,
    solved_runs,
    start,
    wait_for,
    write_study,
)

from outcouple.solver import DivergedError
from outcouple.workflow import RunError, load_results, run_study
from outcouple.workflow.cache.published import FIXED_NAMES
from outcouple.workflow.cache.store import RUNS, Cache, write_text
from outcouple.workflow.pipeline.planning import plan_study

pytestmark = pytest.mark.xdist_group("running")
PLAIN = [*SNAKEMAKE, "--config", "study=study.yaml"]
SWEEP = "[100 nm, 120 nm]"
# Where the user had them, and where they are afterwards.
USERS_FILES = {
    "figures/sketch.png": "figures/sketch.png",
    "figures/spectra.png": "figures/spectra.kept.png",
    "figures/designs": "figures/designs.kept",
    "report.html": "report.kept.html",
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    write_study(folder)
    for name in USERS_FILES:
        write_text(folder / "results/tiny" / name, "mine")
    (folder / "results/tiny/figures/link").symlink_to("sketch.png")
    write_text(folder / ".snakemake/backups/results/tiny/figures/left by a kill", "")
    write_text(folder / "cache", "a file, so that no program can keep a cache in the home")
    (folder / "said.txt").write_text(call(PLAIN, folder).stdout, encoding="utf-8")
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return copy_of(finished, tmp_path / "données d'été")


def table(folder):
    return load_results(folder / "results/tiny").enhancement


def crystal_run(folder, design="radius-120nm"):
    solves = plan_study(folder / "study.yaml").powers[design].needs
    (run,) = next(task.runs for task in solves if task.runs and task.needs)
    return Cache(folder / "results").file(RUNS, run.key)


def test_the_results_keep_the_contract(finished):
    results = load_results(finished / "results/tiny")
    columns = {
        "enhancement": "design crystal.radius_nm enhancement enhancement_error cone_enhancement "
        "normal_enhancement extraction extraction_flat purcell purcell_flat converged",
        "spectra": "design structure wavelength_nm purcell top cone bottom absorbed guided",
        "runs": "run structure backend devices cells steps seconds gcells_per_s stop_reason",
    }
    for name, expected in columns.items():
        assert set(expected.split()) <= set(getattr(results, name))
    top = results.spectra.pivot(index="design", columns="structure", values="top")
    assert list(results.enhancement["enhancement"]) == pytest.approx(list(top["crystal"] / top["flat"]))
    assert sorted(results.runs["run"]) == sorted(solved_runs(finished))
    assert {".pdf", ".png"} <= {path.suffix for path in (results.folder / "figures").iterdir()}
    best = results.enhancement.loc[results.enhancement["enhancement"].idxmax(), "design"]
    assert list(results.far_field()["design"].unique()) == list(
        results.enhancement.sort_values("rank")["design"]
    )
    assert (results.folder / "exports/designs" / best / "top.ies").is_file()
    said = (finished / "said.txt").read_text(encoding="utf-8")
    assert best in said and said.strip().endswith("report.html")


def test_the_users_files_stay_and_every_name_of_ours_is_known(finished):
    folder = finished / "results/tiny"
    assert [(folder / name).read_text() for name in USERS_FILES.values()] == ["mine"] * 4
    assert (folder / "figures/link").is_symlink()
    written = {str(path.relative_to(folder)) for own in ("*.*", "exports/*.*") for path in folder.glob(own)}
    assert {name for name in written if name[0] != "."} == {*FIXED_NAMES, "report.kept.html"}


def test_a_comment_a_move_and_a_lost_snakemake_folder_rerun_nothing(folder):
    write_study(folder, ("stack:", "# a comment\nstack:"))
    times = {path: path.stat().st_mtime_ns for path in (folder / "results/tiny").rglob("*")}
    shutil.rmtree(folder / ".snakemake")
    for done in (run(folder), call(PLAIN, folder)):
        assert "Nothing to be done" in done.stdout + done.stderr and done.stdout.endswith("report.html\n")
    assert times == {path: path.stat().st_mtime_ns for path in times}
    assert "4 cached, 0 to solve" in call([*OUTCOUPLE, "check", "study.yaml"], folder).stdout


def test_a_new_value_solves_itself_and_going_back_restores_the_tables(folder, finished):
    before = solved_runs(folder)
    write_study(folder, (SWEEP, "[80 nm, 100 nm]"))
    (folder / "results/tiny/report.html").write_text("edited")
    assert "report.html" not in call([*PLAIN, *UNTIL_TABLES], folder).stdout
    shown = {path.name for own in ("png", "html", "ies") for path in folder.glob(f"results/tiny/**/*.{own}")}
    assert shown == {"sketch.png", "spectra.kept.png", "report.kept.html", "report.kept1.html"}
    after = solved_runs(folder)
    assert len(after) == len(before) + 1 and before.items() <= after.items()
    assert list(table(folder)["crystal.radius_nm"]) == [80, 100]

    write_study(folder)
    call([*PLAIN, *UNTIL_TABLES], folder)
    assert solved_runs(folder) == after
    pd.testing.assert_frame_equal(table(folder), table(finished))
    call([*OUTCOUPLE, "cache", "prune"], folder)
    assert solved_runs(folder) == before


def test_truncated_files_are_noticed_and_made_again(folder, finished):
    before, damaged = solved_runs(folder), crystal_run(folder)
    for path in [damaged, *folder.glob("results/.cache/voxelize/*.h5"), folder / "results/tiny/spectra.csv"]:
        os.truncate(path, path.stat().st_size // 2)
    run(folder, *UNTIL_TABLES)
    assert [key for key, time in solved_runs(folder).items() if time != before[key]] == [damaged.stem]
    for name in ("enhancement", "spectra"):
        ours, theirs = (getattr(load_results(at / "results/tiny"), name) for at in (folder, finished))
        pd.testing.assert_frame_equal(ours, theirs)


def test_a_failed_design_is_named_and_the_others_are_published(folder, finished, monkeypatch):
    """The solver is made to diverge, for the one run that is missing."""
    crystal_run(folder).unlink()
    (folder / "site").mkdir()
    (folder / "site/sitecustomize.py").write_text(
        "import sys\n"
        "if 'outcouple.workflow.stages.main' in sys.orig_argv:\n"
        "    from outcouple import solver\n"
        f"    def run(*arguments): raise solver.{DivergedError.__name__}('the fields grew')\n"
        "    solver.run = run\n"
    )
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder / "site"), prepend=os.pathsep)
        for name, value in environment(folder).items():
            patch.setenv(name, value)
        with pytest.raises(RunError, match=r"(?s)the fields grew.*1 of 2 designs failed"):
            run_study(folder / "study.yaml", folder / "results", cores=1)
    good, bad = table(folder).itertuples()
    assert good.enhancement == table(finished)["enhancement"][0]
    assert bad.design == "radius-120nm" and pd.isna(bad.enhancement) and "the fields grew" in bad.warnings
    assert "the fields grew" in (folder / "results/tiny/report.html").read_text(encoding="utf-8")

    call([*PLAIN, *UNTIL_TABLES], folder)
    pd.testing.assert_frame_equal(table(folder), table(finished))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named_and_the_same_command_goes_on(folder, finished):
    (folder / "results/tiny/runs.csv").unlink()
    (folder / "results/tiny/.partial-runs.csv").symlink_to("/dev/full")
    said = run(folder, *UNTIL_TABLES, status=1).stderr
    assert "the disk is full" in said and "Traceback" not in said
    run(folder, *UNTIL_TABLES)
    pd.testing.assert_frame_equal(table(folder), table(finished))


def test_kills_interrupts_and_a_rival_run_repeat_no_solve(tmp_path, finished):
    write_study(tmp_path)
    command, kept = [*PLAIN, "checkpoint_s=0", *UNTIL_TABLES], {}
    with start(command, tmp_path) as process:
        wait_for(lambda: any(tmp_path.glob("results/.cache/checkpoints/*/*/manifest.json")), process)
        os.killpg(process.pid, signal.SIGKILL)
    for stop in (
        lambda pid: os.killpg(pid, signal.SIGINT),
        lambda pid: os.kill(pid, signal.SIGKILL),  # its job is orphaned
    ):
        with start(command, tmp_path) as process:
            wait_for(lambda: len(solved_runs(tmp_path)) > len(kept), process)
            jobs = psutil.Process(process.pid).children(recursive=True)
            stop(process.pid)
            assert "Traceback" not in process.communicate()[0] and process.returncode
        wait_for(lambda jobs=jobs: not alive(jobs))
        assert kept.items() <= solved_runs(tmp_path).items()
        kept.update(solved_runs(tmp_path))

    with start(command, tmp_path) as first, start(command, tmp_path) as second:
        said = first.communicate()[0] + second.communicate()[0]
    assert (first.returncode, second.returncode) == (0, 0), said
    assert not any(tmp_path.glob("results/.cache/checkpoints/*/*"))
    assert said.count("Writing the tables") == 1
    assert kept.items() <= solved_runs(tmp_path).items()
    pd.testing.assert_frame_equal(table(tmp_path), table(finished))


def test_a_dead_rank_ends_the_job_and_two_ranks_agree_with_one(folder, finished):
    pytest.importorskip("mpi4py")
    write_study(folder, ("cell: 40 nm", "cell: 40 nm, ranks: 2"))
    crystal_run(folder).unlink()

    def ranks():
        found = []
        for child in psutil.Process(process.pid).children(recursive=True):
            try:
                if "outcouple.workflow.stages.solve_rank" in child.cmdline() and "python" in child.name():
                    found.append(child)
            except psutil.Error:
                continue
        return found if len(found) == 2 else None

    with start([*PLAIN, "--until", "solve"], folder) as process:
        both = wait_for(ranks, process)
        both[1].kill()
        assert "an MPI rank died" in process.communicate(timeout=300)[0] and process.returncode == 1
    wait_for(lambda: not alive(both))

    call([*PLAIN, *UNTIL_TABLES], folder)
    assert list(table(folder)["enhancement"]) == pytest.approx(list(table(finished)["enhancement"]), rel=1e-4)
    runs = load_results(folder / "results/tiny").runs.set_index("run")
    assert runs.loc[crystal_run(folder).stem, "devices"] == 2


def test_a_name_is_never_run_as_a_command(folder):
    name = "-é $(touch ran) `touch ran` 'a\"; <img src=x> *"
    write_study(folder, ("name: tiny", "name: '{}'".format(name.replace("'", "''"))))
    run(folder, *UNTIL_TABLES)
    assert len(load_results(folder / "results" / name).enhancement) == 2
    assert not list(folder.rglob("ran"))


def test_snakemake_writes_its_own_report(folder):
    call([*PLAIN, "--report", "workflow.html"], folder)
    assert "enhancement.csv" in (folder / "workflow.html").read_text(encoding="utf-8")
