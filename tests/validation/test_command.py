"""`outcouple validate` as a user runs it, and what its cache depends on."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from outcouple.solver import Execution
from outcouple.workflow.cache.code_key import code_files
from outcouple.workflow.validation.cases import led as references
from outcouple.workflow.validation.drawing import draw_case
from outcouple.workflow.validation.findings import Setting
from outcouple.workflow.validation.registry import CASES

ROOT = Path(__file__).parents[2]


def validate(*arguments, out, environment=None):
    command = [
        sys.executable,
        "-m",
        "outcouple.workflow",
        "validate",
        *arguments,
        "--quick",
        "--out",
        out.name,
    ]
    return subprocess.run(command, cwd=out.parent, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("validate") / "my results"
    done = validate("line-source", out=out)
    assert done.returncode == 0, done.stdout + done.stderr
    return out


def test_it_writes_the_table_and_the_figures(first_run):
    table = pd.read_csv(first_run / "validation.csv")
    assert list(table) == ["case", "quantity", "value", "reference", "tolerance", "passed", "is_check"]
    assert set(table.case) == {"line-source"} and table.passed.all()
    assert ((table.value - table.reference).abs() <= table.tolerance).all()
    assert (first_run / "validation/line-source.pdf").read_bytes().startswith(b"%PDF")


def test_a_damaged_figure_is_redrawn_without_solving(first_run, tmp_path):
    out = shutil.copytree(first_run, tmp_path / "moved")
    (findings,) = out.glob(".cache/verify/*.json")
    solved_at = findings.stat().st_mtime_ns
    (out / "validation/line-source.png").write_bytes(b"")
    assert validate("line-source", out=out).returncode == 0
    assert (out / "validation/line-source.png").read_bytes().startswith(b"\x89PNG")
    assert findings.stat().st_mtime_ns == solved_at


def test_a_wrong_solver_and_a_failed_job_give_failed_rows(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from outcouple.solver import SolverError, PlaneWave, TimeSeries\n"
        "right = TimeSeries.harmonic\n"
        "TimeSeries.harmonic = lambda *arguments: 1.1 * right(*arguments)\n"
        "def fail(*_): raise SolverError('No wave today.')\n"
        "PlaneWave.drive = fail\n"
    )
    out = tmp_path / "out"
    done = validate(
        "plane-wave", "line-source", out=out, environment=os.environ | {"PYTHONPATH": str(tmp_path)}
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "No wave today." in done.stdout and "worst amplitude" in done.stdout
    verdicts = pd.read_csv(out / "validation.csv").groupby("case").passed.agg(list).to_dict()
    assert verdicts == {"line-source": [False, True, False, True], "plane-wave": [False]}


def test_an_unknown_case_is_refused_before_anything_is_made(tmp_path):
    done = validate("upml", "mie-spere", out=tmp_path / "out")
    assert done.returncode == 2 and not (tmp_path / "out").exists()
    assert "Did you mean 'mie-sphere'?" in done.stderr and len(done.stderr.splitlines()) == 1


def test_a_key_follows_what_the_case_depends_on():
    upml = CASES["upml"]
    assert len({upml.key(False, "cpu"), upml.key(True, "cpu"), upml.key(False, "cuda")}) == 3

    def cases_that_follow(path):
        files = {
            name: code_files(f"outcouple.workflow.validation.cases.{CASES[name].module}") for name in CASES
        }
        return {name for name in CASES if ROOT.resolve() / path in files[name]}

    assert cases_that_follow("workflow/validation/cases/board.py") == {"patch-antenna", "lowpass-filter"}
    assert cases_that_follow("solver/version.py") == set(CASES)


def test_an_led_case_gives_its_rows_and_a_figure(tmp_path, monkeypatch):
    rows = [references.Row("near", 1.01, 1, 0.02), references.Row("far", 1.5, 1, 0.02)]
    monkeypatch.setitem(references.CASES, "led-flat", lambda solve, quick: iter(rows))
    findings = CASES["led-flat"].solve(Setting(True, Execution(), tmp_path))
    assert [(row.quantity, row.passed) for row in findings.rows] == [("near", True), ("far", False)]
    assert all(path.stat().st_size > 5000 for path in draw_case("led-flat", findings, tmp_path / "led"))


def test_the_docs_name_every_case_and_take_a_run(first_run, tmp_path):
    page = (ROOT / "docs/validation.md").read_text(encoding="utf-8")
    assert not [name for name in CASES if f"`{name}`" not in page.partition("## Measured")[0]]
    for name in ("docs/validation.md", "scripts/publish-validation"):
        (tmp_path / name).parent.mkdir()
        shutil.copy(ROOT / name, tmp_path / name)
    subprocess.run([sys.executable, tmp_path / "scripts/publish-validation", first_run, "a CPU"], check=True)
    published = (tmp_path / "docs/validation.md").read_text(encoding="utf-8")
    assert published.count("## Measured") == 1 and "On a CPU, 4 of 4 rows pass" in published
    assert published.count("\n### ") == page.count("\n### ")
    assert (tmp_path / "docs/figures/validation/line-source.png").exists()


def test_an_interrupt_leaves_no_verdict(first_run, tmp_path):
    out = shutil.copytree(first_run, tmp_path / "out")
    command = [sys.executable, "-m", "outcouple.workflow", "validate", "mie-sphere", "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(out.glob(".cache/scratch/cases/*")):
            time.sleep(0.1)
        process.terminate()
        assert "run the same command to go on" in process.communicate()[1]
    assert process.returncode == 130 and not (out / "validation.csv").exists()
