"""What Slurm, its executors and a foreign MPI leave a job with."""

import logging
import os
import subprocess
import sys

import pytest
from pipeline import write_study

from outcouple.workflow.cache.store import Cache
from outcouple.workflow.machine.mpi import WorldError, find_mpiexec, require_a_start, require_one_world
from outcouple.workflow.pipeline.failures import Refusals, failed_parts
from outcouple.workflow.pipeline.planning import plan_study


def test_the_nodes_are_found_though_the_job_has_lost_their_variables():
    program = "from outcouple.workflow.machine.mpi import slurm_allocation as found; print(found())"
    script = 'env -u SLURM_JOB_NODELIST -u SLURM_GPUS "$0" -c "$1"; true'
    given = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "n[1-2]", "SLURM_GPUS": "4"}
    said = subprocess.check_output(["sh", "-c", script, sys.executable, program], env=os.environ | given)
    assert said.strip() == b"{'SLURM_JOB_NODELIST': 'n[1-2]'}"


def test_ranks_that_are_each_alone_are_refused(monkeypatch):
    require_one_world(2, launched=2)
    with pytest.raises(WorldError, match="another MPI"):
        require_one_world(1, launched=2)
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "4")
    with pytest.raises(WorldError, match="started 4 ranks"):
        require_one_world(1)


def test_a_launcher_that_can_start_no_rank_is_named():
    pytest.importorskip("mpi4py")
    require_a_start([find_mpiexec(), "-n", "2"], os.environ)
    with pytest.raises(WorldError, match=r"false cannot start any rank.*another MPI"):
        require_a_start(["false"], os.environ)


def test_a_refused_job_gets_the_reason_that_sbatch_gave(tmp_path):
    graph, cache = plan_study(write_study(tmp_path)), Cache(tmp_path)
    pending, task = graph.pending(cache), next(iter(graph.tasks["solve"].values()))
    message = "SLURM sbatch failed. The error message was 'sbatch: error: Invalid account'.\n    sbatch call:"
    facts = {"rule_msg": message, "output": [str(cache.receipt("solve", task.key))]}
    Refusals(cache, pending).handle(logging.makeLogRecord(facts))
    ((failed, cause),) = failed_parts(cache, pending).items()
    assert failed is task and cause.startswith("Slurm refused it (Invalid account).")
