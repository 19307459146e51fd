"""One solve across MPI ranks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from solver_scenes import BACKENDS

pytest.importorskip("mpi4py")
HERE = Path(__file__).parent


def on_ranks(count, task, backend, folder):
    mpiexec = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    path = os.pathsep.join([str(HERE.parent), *filter(None, [os.environ.get("PYTHONPATH")])])
    command = [
        mpiexec,
        "-n",
        str(count),
        sys.executable,
        "-m",
        "mpi4py",
        HERE / "on_ranks.py",
        task,
        backend,
        folder,
    ]
    if task in ("killed", "failing"):  # Without mpi4py's own guard against hangs, which would hide ours.
        del command[4:6]
    environment = os.environ | {"PYTHONPATH": path, "NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400, check=False)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("count", [2, 3, 5])
def test_ranks_change_nothing(count, backend, tmp_path):
    finished = on_ranks(count, "compare", backend, tmp_path)
    assert "done" in finished.stdout, finished.stderr


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("fate", ["killed", "failing"])
def test_a_dead_rank_ends_the_job_and_other_ranks_resume_it(fate, backend, tmp_path):
    dead = on_ranks(3, fate, backend, tmp_path)
    assert dead.returncode != 0 and "done" not in dead.stdout
    resumed = on_ranks(2, "resume", backend, tmp_path)
    assert "done" in resumed.stdout, resumed.stderr


def test_ranks_take_the_same_sources_over_a_whole_well(tmp_path):
    finished = on_ranks(2, "well", "cpu", tmp_path)
    assert "done" in finished.stdout, finished.stderr
