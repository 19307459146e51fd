import pytest
from led_designs import CPU

from outcouple.workflow.pipeline.in_process import solve_design


@pytest.fixture(scope="session")
def runs_folder(tmp_path_factory):
    """Shared, so that no two tests solve the same run."""
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="session")
def solve(runs_folder):
    return lambda design: solve_design(design, runs_folder, CPU)
