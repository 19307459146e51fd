"""The Snakefile as Snakemake's users expect one."""

import re
import sys

import pandas as pd
from pipeline import ROOT, SNAKEMAKE, call, solved_runs, write_flat_study

# What Snakemake's Python API is given, and its executor plugins.
SETTINGS = {"workflow_settings", "output_settings", "resource_settings", "dag_settings", "executor_plugin"}
IMPORTER = """
module led:
    snakefile: {snakefile!r}
    config: {{"study": "study.yaml", "samples": "the importer's own"}}

use rule * from led as led_*

rule paper:
    default_target: True
    input: rules.led_tables.output.enhancement
    output: "paper.csv"
    run:
        import shutil
        shutil.copy(input[0], output[0])
"""


def test_the_linter_finds_nothing_and_nothing_is_solved(tmp_path):
    assert "good condition" in call([*SNAKEMAKE, "--lint"], tmp_path).stderr
    assert not list(tmp_path.glob("results/*/*.csv"))


def test_only_snakemakes_settings_are_read():
    files = [
        ROOT / "Snakefile",
        *(path for end in ("py", "smk") for path in ROOT.glob(f"workflow/**/*.{end}")),
    ]
    code = "\n".join(path.read_text(encoding="utf-8") for path in files)
    assert set(re.findall(r"(?<!outcouple\.)\bworkflow\.(\w+)", code)) == SETTINGS


def test_another_workflow_imports_it_as_a_module(tmp_path):
    (tmp_path / "Snakefile").write_text(IMPORTER.format(snakefile=str(ROOT / "Snakefile")))
    write_flat_study(tmp_path, [100, 150])
    command = [sys.executable, "-m", "snakemake", "--cores", "1"]
    call(command, tmp_path)
    assert list(pd.read_csv(tmp_path / "paper.csv")["emitter.depth_nm"]) == [100, 150]

    before = solved_runs(tmp_path)
    write_flat_study(tmp_path, [100, 150, 200])
    call(command, tmp_path)
    assert list(pd.read_csv(tmp_path / "paper.csv")["emitter.depth_nm"]) == [100, 150, 200]
    assert before.items() < solved_runs(tmp_path).items()
