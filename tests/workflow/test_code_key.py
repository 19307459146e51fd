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


@pytest.mark.parametrize("module", ["stages.powers"])
def test_a_key_covers_every_module_that_python_loads(module):
    name = f"outcouple.workflow.{module}"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", LOADED, name], text=True).splitlines()
    assert {Path(path).resolve() for path in loaded} <= set(code_files(name))


def test_a_key_covers_the_data_files_beside_the_code():
    assert PACKAGE / "workflow/publish/report/report.css" in code_files("outcouple.workflow.publish.report")
