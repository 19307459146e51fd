"""The files of release 0.1.0 still open, and a file of another format is never taken for one of them."""

import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
import released_internals as internals
from pipeline import UNTIL_TABLES, copy_of, run, solved_runs
from released.stored_files import CACHE, FILES, STORED, TABLES, VERSIONS, checkpointed_solve, contents
from released.summaries import PINNED, distance, read_json
from typer.testing import CliRunner

from outcouple.geometry import GeometryError
from outcouple.solver import Checkpoint
from outcouple.workflow import load_results
from outcouple.workflow.study import load_study

OTHER_FORMAT = 999
WORDING = ["warnings", "notes"]


@pytest.fixture
def folder(tmp_path):
    return copy_of(STORED, tmp_path)


def outcouple(*arguments):
    return CliRunner().invoke(internals.command_line(), list(map(str, arguments)))


def give_another_format(path, key):
    if path.suffix == ".h5":
        with h5py.File(path, "r+") as file:
            assert key in file.attrs
            file.attrs[key] = OTHER_FORMAT
    else:
        assert key in read_json(path)
        path.write_text(json.dumps(read_json(path) | {key: OTHER_FORMAT}))


def released_columns(table, released):
    """In the order that `table` has them."""
    return [column for column in table if column in released]


@pytest.mark.parametrize("kind", FILES)
def test_a_file_gives_its_known_values(kind):
    found = contents(kind)
    for path, value in read_json(PINNED / "stored_values.json")[kind].items():
        assert distance(value, found[path]) < 1e-7 if isinstance(value, list) else found[path] == value, path


@pytest.mark.parametrize(
    ("kind", "key", "error"),
    [
        ("dipole run", "format_version", OSError),
        ("plane-wave run", "format_version", OSError),
        ("voxels", "format_version", GeometryError),
        ("powers", "format", OSError),
        ("figure index", "format", OSError),
        ("findings", "format", ValueError),
    ],
)
def test_another_format_is_refused(kind, key, error, folder):
    give_another_format(folder / FILES[kind][0], key)
    with pytest.raises(error, match=r"\bformat\b"):
        contents(kind, folder)


def test_the_study_file_gives_its_designs():
    study = load_study(STORED / "study.yaml")
    assert (study.name, study.figures.dpi) == ("tiny", 50)
    assert {design.name: design.parameters for design in study.designs} == {
        "count-1": {"crystal.count": 1},
        "count-infinite": {"crystal.count": "infinite"},
    }
    spec = study.designs[0].spec
    assert (spec.crystal.radius, spec.stack[1].thickness, spec.materials["GaN"].k) == (80, 240, 0.01)


def test_the_tables_load():
    results = load_results(STORED / "results/tiny")
    assert results.enhancement["enhancement"].tolist() == pytest.approx([0.33568593, 0.76442126], 1e-12)
    assert results.enhancement["converged"].tolist() == [False, False]
    assert results.spectra["guided"].tolist()[:2] == pytest.approx([0.44990315, 0.55570661], 1e-12)
    assert results.runs["run"][0] == "6a8cebc8e3a6d443703f"
    assert [results.table(name).shape for name in TABLES] == [
        (2, 24),
        (4, 13),
        (6, 13),
        (13, 5),
        (3, 5),
        (2, 7),
    ]


def test_a_receipt_holds_unless_it_is_of_another_format(folder):
    receipts = list((folder / CACHE).glob("*/*.receipt"))
    assert {path.parent.name for path in receipts} == {"mesh", "voxelize", "solve", "runs"}
    for path in receipts:
        assert internals.receipt_holds(folder / "results", path.parent.name, path.stem)
        give_another_format(path, "format")
        assert not internals.receipt_holds(folder / "results", path.parent.name, path.stem)


def test_the_record_of_uses_keeps_its_entries_from_being_pruned(folder):
    kept = set((folder / CACHE).glob("*/*"))
    (folder / CACHE / "runs" / f"{'0' * 20}.h5").touch()
    assert outcouple("cache", "prune", "--out", folder / "results").exit_code == 0
    assert set((folder / CACHE).glob("*/*")) == kept


def test_a_record_of_uses_of_another_format_stops_the_pruning(folder):
    kept = set((folder / CACHE).glob("*/*"))
    give_another_format(folder / "results/tiny/.uses.json", "format")
    done = outcouple("cache", "prune", "--out", folder / "results")
    assert done.exit_code == 2
    assert "another format" in done.output
    assert set((folder / CACHE).glob("*/*")) == kept


def test_the_findings_give_the_released_validation_table(tmp_path):
    internals.cache_findings(STORED / "findings.json", "upml", tmp_path)
    assert outcouple("validate", "upml", "--quick", "--out", tmp_path).exit_code == 0
    released, table = (pd.read_csv(parent / "validation.csv") for parent in (STORED, tmp_path))
    pd.testing.assert_frame_equal(table[released_columns(table, released)], released)


@pytest.mark.parametrize("another_format", [False, True])
def test_the_checkpoint_resumes_unless_it_is_of_another_format(another_format, folder):
    (manifest,) = folder.glob("checkpoint/*/manifest.json")
    saved_at, reports = read_json(manifest)["steps"], []
    if another_format:
        give_another_format(manifest, "format_version")
    result = checkpointed_solve(Checkpoint(folder / "checkpoint"), reports.append)
    usable = not another_format and VERSIONS["SOLVER_VERSION"] == internals.stepping_version()
    assert (reports[0].steps > saved_at) == usable
    whole = checkpointed_solve()["probe"]
    np.testing.assert_allclose(result["probe"], whole, rtol=0, atol=1e-5 * abs(whole).max())


def test_a_released_results_folder_is_not_solved_again(folder):
    """Once a version has been raised, the runs that hash it must be solved again instead."""
    shutil.rmtree(folder / "results/tiny")
    before = solved_runs(folder)
    run(folder, *UNTIL_TABLES)
    released, results = load_results(STORED / "results/tiny"), load_results(folder / "results/tiny")
    for name in TABLES:
        assert released_columns(results.table(name), released.table(name)) == list(released.table(name)), name
    if any(internals.versions()[name] != value for name, value in VERSIONS.items()):
        assert not set(results.runs.query("structure == 'crystal'")["run"]) & set(before)
        return
    # An infinite crystal's `bottom` was not measured then. Only its plane waves are new.
    is_added = results.runs["source"].str.endswith("from below")
    added = set(results.runs["run"][is_added])
    assert {key: time for key, time in solved_runs(folder).items() if key not in added} == before
    tables = {name: results.table(name) for name in TABLES} | {"runs": results.runs[~is_added]}
    infinite = "design == 'count-infinite' and structure == 'crystal'"
    tables["budget"] = tables["budget"].query(f"not ({infinite} and channel == 'bottom')")
    tables["spectra"] = results.spectra.assign(
        bottom=results.spectra["bottom"].mask(results.spectra.eval(infinite))
    )
    for name, table in tables.items():
        expected = released.table(name).drop(columns=WORDING, errors="ignore")
        pd.testing.assert_frame_equal(
            table[list(expected)].reset_index(drop=True), expected, rtol=1e-6, atol=1e-9, obj=name
        )
