"""Receipts, locks, and what counts as still to do."""

import errno
import fcntl
import subprocess
import sys

import pandas as pd
import pytest
from pipeline import write_study

from outcouple.solver.atomic_write import replacing
from outcouple.workflow.cache.locks import lock, try_lock
from outcouple.workflow.cache.pruning import list_entries, prune, record_use
from outcouple.workflow.cache.published import record, withdraw
from outcouple.workflow.cache.store import Cache, write_text, writing
from outcouple.workflow.pipeline.graph import SEARCH
from outcouple.workflow.pipeline.omissions import namesake_warning
from outcouple.workflow.pipeline.planning import plan_study
from outcouple.workflow.pipeline.tasks import STAGES
from outcouple.workflow.publish.csv import unguard, write_csv
from outcouple.workflow.stages.process import explain
from outcouple.workflow.study import Spec, SpecError, load_study, resolve_materials
from outcouple.workflow.validation.command import STAGES as VALIDATION_STAGES


def store(cache, kind, key):
    write_text(cache.file(kind, key), "some numbers")
    cache.seal(kind, key, [cache.file(kind, key)])


@pytest.mark.parametrize("damaged", ["file", "receipt"])
@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: b"", lambda data: data[::-1], None])
def test_any_damage_voids_a_receipt(tmp_path, damaged, damage):
    cache = Cache(tmp_path)
    store(cache, "runs", "a1")
    assert cache.holds("runs", "a1")
    path = getattr(cache, damaged)("runs", "a1")
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    assert not cache.holds("runs", "a1")


@pytest.mark.parametrize("files", ["[]", "{}", "null", '{"a": 1}', '{"a": [1]}', '{"\\u0000": [1, 1]}'])
def test_a_malformed_receipt_counts_as_missing(tmp_path, files):
    cache = Cache(tmp_path)
    write_text(cache.receipt("powers", "a1"), f'{{"format": 1, "files": {files}}}')
    cache.void_if_broken("powers", "a1")
    assert not cache.receipt("powers", "a1").exists()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_text(tmp_path / "table", "old")
    with pytest.raises(OSError, match="no room"), writing(tmp_path / "table") as partial:
        partial.write_text("half of the ne")
        raise OSError("no room")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("table", "old")]


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    with replacing(tmp_path / "font") as first, replacing(tmp_path / "font") as second:
        first.write_text("first")
        second.write_text("second")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("font", "first")]


def test_what_a_kill_leaves_is_discarded(tmp_path):
    cache = Cache(tmp_path)
    with writing(cache.file("mesh", "a1", ".msh")) as outer, replacing(outer, ".msh") as inner:
        inner.touch()
    for path in (outer, inner):
        path.touch()
    cache.discard_partial_files()
    assert [path.name for path in outer.parent.iterdir()] == ["a1.msh"]


def test_a_lock_excludes_its_own_process(tmp_path):
    with lock(tmp_path / "seat"):
        assert try_lock(tmp_path / "seat") is None
    try_lock(tmp_path / "seat").close()


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524])
def test_a_file_system_without_locks_stops_nobody(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "no locks")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with lock(tmp_path / "lock"), try_lock(tmp_path / "lock"):
        pass


def test_a_lock_dies_with_its_process(tmp_path):
    program = (
        "import pathlib, sys; from outcouple.workflow.cache.locks import lock;"
        "held = lock(pathlib.Path(sys.argv[1])); print(flush=True); input()"
    )
    command = [sys.executable, "-c", program, tmp_path / "lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert try_lock(tmp_path / "lock") is None
        holder.kill()
    try_lock(tmp_path / "lock").close()


def test_geometry_is_rebuilt_only_for_a_job_that_reads_it(tmp_path):
    plan, cache = plan_study(write_study(tmp_path)), Cache(tmp_path)
    for stage, tasks in plan.tasks.items():
        for key in tasks if stage not in ("mesh", "voxelize") else ():
            store(cache, stage, key)
    assert not plan.pending(cache)
    crystal = next(task for task in plan.tasks["solve"].values() if task.needs)
    cache.file("solve", crystal.key).write_text("some")
    assert sorted(task.stage for task in plan.pending(cache)) == ["mesh", "solve", "voxelize"]


def test_pruning_keeps_what_any_study_uses(tmp_path):
    cache = Cache(tmp_path)
    for key in ("a1", "b2", "c3"):
        store(cache, "runs", key)
    write_text(cache.file("checkpoints", "c3", "") / "state.h5", "fields")
    (cache.root / "runs/.partial-a1.h5").write_text("left by a kill")
    record_use(cache, "one", {"runs": ["a1"]})
    record_use(cache, "two", {"runs": ["a1", "b2"]})
    assert prune(cache) > 0
    assert [entry.key for entry in list_entries(cache)] == ["a1", "b2"]
    assert cache.holds("runs", "b2")
    prune(cache, everything=True)
    assert not list(list_entries(cache))


def test_pruning_spares_other_programs_and_knows_every_stage(tmp_path):
    cache = Cache(tmp_path)
    theirs = [cache.root / name for name in ("pip/a1", "runs/notes.txt", "scratch/draft")]
    for path in theirs:
        write_text(path, "not outcouple's")
    for kind in (*STAGES, SEARCH, *VALIDATION_STAGES):
        store(cache, kind, "a1")
    prune(cache, everything=True)
    assert {path for path in cache.root.rglob("*") if path.is_file()} == set(theirs)


def test_two_files_of_one_name_are_warned_of_and_keep_their_solves(tmp_path):
    cache = Cache(tmp_path / "results")
    first, second = (plan_study(write_study(tmp_path, name=name)) for name in ("first.yaml", "second.yaml"))
    for graph, key in ((first, "a1"), (second, "b2"), (second, "c3")):
        store(cache, "runs", key)
        record_use(cache, "tiny", {"runs": [key]}, graph.study.path)
    prune(cache)
    assert [entry.key for entry in list_entries(cache)] == ["a1", "c3"]
    assert "first.yaml has the name 'tiny' too" in namesake_warning(second, cache)[0]
    first.study.path.unlink()
    assert not namesake_warning(second, cache)


@pytest.mark.parametrize("has_a_record", [True, False])
def test_only_what_was_published_and_not_edited_is_withdrawn(tmp_path, has_a_record):
    cache = Cache(tmp_path)
    ours, edited, other = files = [tmp_path / name / "figures/a/b.png" for name in ("led", "led/x", "other")]
    for path in files:
        write_text(path, "drawn")
    record(cache, "led", "figures", files) if has_a_record else cache.seal("figures", "a1", files)
    edited.write_text("drawn again")
    withdraw(cache, "led", "figures")
    assert edited.exists() and other.exists() and not ours.parent.exists()


@pytest.mark.parametrize("change", ["depth: 160 nm, spectrum: data.csv", "GaN: {file: data.csv}"])
def test_a_job_names_the_data_file_that_has_changed(tmp_path, change):
    rows = "wavelength (nm),{}\n" + "".join(f"{nm},{{}}\n" for nm in range(560, 641, 20))
    is_spectrum, data = "spectrum" in change, tmp_path / "data.csv"
    data.write_text(rows.format("counts", 0, 1, 2, 1, 0) if is_spectrum else rows.format("n", *[2.4] * 5))
    old = "depth: 160 nm, wavelength: 600 nm" if is_spectrum else "GaN: {n: 2.45}"
    spec = load_study(write_study(tmp_path, (old, change))).designs[0].spec
    data.write_text(data.read_text() + "\n")
    # As another process would find it, which has not read the file yet.
    moved = spec.model_dump_json().replace("data.csv", data.rename(tmp_path / "moved.csv").name)
    with pytest.raises((ValueError, SpecError)) as caught:
        resolve_materials(Spec.model_validate_json(moved))
    assert (
        explain(caught.value)
        .rstrip(".")
        .endswith("moved.csv: the file has changed since the study was read. Run it again")
    )


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    names = ["=1+1", "@SUM(A1)", "-2+3", "'=quoted", "'plain", "plain"]
    write_csv(pd.DataFrame({"design": names, "x_nm": -1.5}), tmp_path / "table.csv")
    table = pd.read_csv(tmp_path / "table.csv")
    assert not any(text.startswith(("=", "@", "-", "+")) for text in table["design"])
    assert list(table["design"].map(unguard)) == names
    assert (table["x_nm"] == -1.5).all()
