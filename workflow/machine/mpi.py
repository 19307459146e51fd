"""Starting MPI ranks, and seeing that they have found each other."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil

# Not those on GPUs, which would narrow what the launcher's own step sees.
_ALLOCATION = ("NODELIST", "JOB_NODELIST", "NNODES", "JOB_NUM_NODES", "TASKS_PER_NODE", "JOB_CPUS_PER_NODE")
_LAUNCHED = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE")  # how many processes Open MPI's and MPICH's launchers start
_MATCH = "Put the matching mpiexec first on the PATH, or install mpi4py against this one."


class WorldError(RuntimeError):
    """The ranks are not in one world."""


def find_mpiexec() -> str | None:
    """The environment's own comes first: it is the one that matches its mpi4py."""
    return shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")


def slurm_allocation() -> dict[str, str]:
    """The variables that tell mpiexec a job's nodes. Snakemake strips them, but its parents have them."""
    job = os.environ.get("SLURM_JOB_ID")
    for parent in psutil.Process().parents() if job else ():
        with suppress(psutil.Error):
            own = parent.environ()
            if own.get("SLURM_JOB_ID") == job and "SLURM_JOB_NODELIST" in own:
                return {name: own[name] for name in map("SLURM_{}".format, _ALLOCATION) if name in own}
    return {}


def require_one_world(size: int, launched: int | None = None) -> None:
    """A launcher of another MPI than mpi4py's starts its processes each in a world of its own."""
    launched = launched or max(int(os.environ.get(name, 1)) for name in _LAUNCHED)
    if size < launched:
        raise WorldError(
            f"mpiexec started {launched} ranks, but each sees {size}: it is from another MPI than mpi4py. "
            + _MATCH
        )


def require_a_start(launcher: Sequence[str], environment: Mapping[str, str]) -> None:
    """Under a launcher of another MPI, MPICH aborts as it starts, before a rank can say why."""
    trial = [*launcher, sys.executable, "-P", "-c", "from mpi4py import MPI"]
    if subprocess.run(trial, env=environment, stdin=subprocess.DEVNULL, capture_output=True).returncode:
        raise WorldError(
            f"{launcher[0]} cannot start any rank, and the log has its reason. It may be from another MPI "
            f"than mpi4py. {_MATCH}"
        )
