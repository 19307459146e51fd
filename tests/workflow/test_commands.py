"""The commands that solve nothing, and bad input."""

import json
import re

import pytest
from pipeline import ROOT, SNAKEMAKE, call, run, write_study
from typer.testing import CliRunner

from outcouple.solver import find_gpus
from outcouple.workflow import StudyError, run_study
from outcouple.workflow.cli import app
from outcouple.workflow.machine.rates import remember_rate
from outcouple.workflow.pipeline.planning import plan_study

TOO_LARGE = [("cell: 40 nm", "cell: 0.5 nm"), ("count: 1", "count: 9")]
BAD = {
    "unknown key": ([("period:", "peroid:")], ["peroid", "period"]),
    "missing unit": ([("depth: 80 nm", "depth: 80")], ["crystal.depth", "80", "nm"]),
    "dipole outside": ([("depth: 160 nm", "depth: 900 nm")], ["emitter.depth", "900"]),
    "coarse cells": ([("cell: 40 nm", "cell: 120 nm")], ["simulation.cell", "120"]),
    "variable in the name": ([("name: tiny", "name: a<logs>")], ["name", "<logs>"]),
    "memory": (TOO_LARGE, ["simulation.cell", "0.5 nm", "GB"]),
}


@pytest.fixture
def outcouple(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


def assert_one_message(text, words):
    (message,) = [
        line for line in text.splitlines() if not line.startswith("Using workflow specific profile")
    ]
    assert all(word in message for word in words), message


@pytest.mark.parametrize("fault", BAD)
def test_check_gives_one_message_for_bad_input(outcouple, tmp_path, fault):
    changes, words = BAD[fault]
    write_study(tmp_path, *changes)
    done = outcouple("check", "study.yaml")
    assert done.exit_code == 2
    assert_one_message(done.output, ["study.yaml", *words])


@pytest.mark.skipif(bool(find_gpus()), reason="there is a GPU")
def test_cuda_without_a_gpu_is_refused(outcouple, tmp_path):
    write_study(tmp_path, ("backend: cpu", "backend: cuda"))
    assert_one_message(outcouple("check", "study.yaml").output, ["simulation.backend", "cuda", "cpu"])


def test_every_way_in_refuses_before_any_job(tmp_path):
    path = write_study(tmp_path, *TOO_LARGE)
    assert_one_message(run(tmp_path, status=2).stderr, BAD["memory"][1])
    with pytest.raises(StudyError, match="GB"):
        run_study(path, tmp_path / "results")
    write_study(tmp_path, *BAD["unknown key"][0])
    assert_one_message(call([*SNAKEMAKE, "--config", "study=study.yaml"], tmp_path, 2).stderr, ["peroid"])
    assert not (tmp_path / "results/tiny").exists()


def test_a_misspelt_setting_does_not_run_the_default_study(tmp_path):
    assert_one_message(call([*SNAKEMAKE, "--config", "stduy=mine.yaml"], tmp_path, 2).stderr, ["stduy"])


def test_a_missing_file_is_named(outcouple, tmp_path):
    done = outcouple("run", "nowhere.yaml")
    assert done.exit_code == 2
    assert_one_message(done.output, ["nowhere.yaml"])
    assert not any(tmp_path.iterdir())


def test_check_counts_and_estimates_without_writing(outcouple, tmp_path):
    write_study(tmp_path)
    text = outcouple("check", "study.yaml").output
    assert "designs  2" in text and "4 (0 cached, 4 to solve)" in text and "typical" in text
    assert [path.name for path in tmp_path.iterdir()] == ["study.yaml"]

    updates = sum(task.solve_work for task in plan_study(tmp_path / "study.yaml").tasks["solve"].values())
    remember_rate("cpu", updates / 1e9 / 36_000)
    assert "about 5.0 h on 2 CPU cores" in outcouple("check", "study.yaml", "--cores", "2").output


def test_init_writes_a_valid_study_and_overwrites_none(outcouple, tmp_path):
    assert outcouple("init", "my LED").exit_code == 0
    assert outcouple("check", "my LED/study.yaml").exit_code == 0
    (tmp_path / "my LED/study.yaml").write_text("mine")
    assert outcouple("init", "my LED").exit_code == 2
    assert (tmp_path / "my LED/study.yaml").read_text() == "mine"


def test_the_schema_is_json(outcouple):
    assert {"stack", "emitter", "sweep"} <= json.loads(outcouple("schema").output)["properties"].keys()


def test_bench_names_a_bad_grid(outcouple):
    done = outcouple("bench", "--grid", "400x400")
    assert done.exit_code == 2 and "400x400x160" in done.output


def test_plain_snakemake_plans_the_default_study(tmp_path):
    text = call([*SNAKEMAKE, "--dry-run"], tmp_path).stdout
    name = plan_study(ROOT / "config/config.yaml").study.name
    assert f"results/{name}/enhancement.csv" in text
    for message in (
        "Meshing the device with gmsh for radius-90nm_count-3",
        "Solving the patterned LED on 20 nm cells for radius-150nm_count-3",
        "Drawing the figures for radius-120nm_count-infinite",
        f"Writing the report: results/{name}/report.html",
    ):
        assert message in text
    assert not re.search("[0-9a-f]{20}", text)
