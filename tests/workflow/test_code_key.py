"""A cheap stage's key follows all the code that the stage runs."""

import subprocess
import sys
from pathlib import Path

import pytest

from outcouple.workflow.cache.code_key import PACKAGE, code_files, code_key

LOADED = """
import importlib, sys
importlib.import_module(sys.argv[1])
for name, module in sys.modules.items():
    if name.startswith("outcouple.") and not module.__file__.endswith("__init__.py"):
        print(module.__file__)
"""


def test_a_module_that_has_moved_is_an_error():
    with pytest.raises(ModuleNotFoundError, match="gone"):
        code_key("outcouple.workflow.gone")


@pytest.mark.parametrize("stage", ["powers", "tables", "exports", "draw", "figures", "report"])
def test_a_key_covers_every_module_that_python_loads(stage):
    name = f"outcouple.workflow.stages.{stage}"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", LOADED, name], text=True).splitlines()
    assert {Path(path).resolve() for path in loaded} <= set(code_files(name))


@pytest.mark.parametrize(
    ("path", "stages"),
    [
        ("workflow/publish/report/report.css", {"report"}),
        ("workflow/publish/figures/budget.py", {"draw"}),
        ("workflow/publish/latex.py", {"tables"}),
        ("workflow/enhancement/result_file.py", {"powers", "tables", "draw", "report"}),
    ],
)
def test_a_file_reruns_the_stages_that_use_it_and_no_others(path, stages):
    cheap = ("powers", "tables", "draw", "report")
    assert {
        name for name in cheap if PACKAGE / path in code_files(f"outcouple.workflow.stages.{name}")
    } == stages


def test_the_powers_follow_the_planar_solver():
    assert set(PACKAGE.glob("solver/planar/*.py")) <= set(code_files("outcouple.workflow.stages.powers"))
