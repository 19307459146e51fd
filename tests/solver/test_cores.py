"""The CPU's threads give way on a shared core."""

import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="needs GNU OpenMP")
@pytest.mark.parametrize(("own", "spins"), [({}, 1000), ({"OMP_WAIT_POLICY": "passive"}, 0)])
def test_openmp_spins_briefly_unless_the_user_has_chosen(own, spins):
    clean = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    said = subprocess.check_output(
        [sys.executable, "-P", "-c", "import outcouple.solver, ctypes; ctypes.CDLL('libgomp.so.1')"],
        env=clean | own | {"OMP_DISPLAY_ENV": "verbose"},
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert f"GOMP_SPINCOUNT = '{spins}'" in said
