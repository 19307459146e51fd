"""What this machine has, what each task asks of it, and what it must refuse."""

import importlib.util
import math
import shutil
import subprocess
import sysconfig
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from outcouple.solver import DeviceError, find_gpus, resolve_backend
from outcouple.workflow.machine.gpu_sharing import CONTEXT_BYTES, SEATS, gpus_and_seats
from outcouple.workflow.machine.rates import TYPICAL_GCELLS_PER_S
from outcouple.workflow.pipeline.graph import Task
from outcouple.workflow.study import SpecError, Study
from outcouple.workflow.study.sections import Simulation

WHOLE = 1000  # shares of the machine's memory and GPUs are in thousandths
PROCESS_BYTES = 600e6  # Python with its libraries, and Numba's compiler
HOST_BYTES_PER_CELL = 12  # what the voxelizer and a GPU solve keep on the host


@dataclass(frozen=True)
class Demand:
    """A job's threads and Snakemake resources."""

    threads: int = 1
    mem_mb: int = 1000
    runtime: int = 15
    """Minutes, with room to spare."""
    memory_share: int = 0
    gpu_share: int = 0
    gpu: int = 0
    """GPUs that a cluster is asked for. On one machine, jobs share them instead."""
    tasks: int | None = None
    mpi: str | None = None


@dataclass(frozen=True)
class Machine:
    cores: int
    cluster: bool = False
    """Whether jobs go to a cluster, whose nodes cannot be seen from here."""

    @cached_property
    def memory_bytes(self) -> int:
        limits = [int(psutil.virtual_memory().total)]
        for name in ("memory.max", "memory/memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # no container, or no limit
                limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
        return min(limits)

    @cached_property
    def gpu_memory(self) -> list[int]:
        return [gpu.memory_bytes for gpu in find_gpus()]

    @cached_property
    def has_gpus(self) -> bool:
        if not self.cluster:
            return bool(self.gpu_memory)
        sinfo = shutil.which("sinfo")
        return bool(sinfo and b"gpu" in subprocess.run([sinfo, "-h", "-o", "%G"], capture_output=True).stdout)

    def backend(self, settings: Simulation) -> str:
        return settings.backend if settings.backend != "auto" else "cuda" if self.has_gpus else "cpu"

    def demand(self, task: Task, share_of_work: float) -> Demand:
        """What a job asks for, given its share of the cell updates that are still to be done."""
        if not (task.solve and task.design):
            threads = min(self.cores, task.threads)
            memory = threads * PROCESS_BYTES + HOST_BYTES_PER_CELL * task.cells + 2e6 * len(task.needs)
            runtime = 15 + task.cells // 10**7 + len(task.needs) // 10
            return Demand(threads, math.ceil(memory / 1e6), runtime, self._memory_share(memory))

        job, settings = task.solve, task.design.spec.simulation
        backend, ranks = self.backend(settings), settings.ranks
        slabs = max(settings.devices, ranks)
        gpu = gpu_share = 0
        if backend == "cuda":
            memory = ranks * (PROCESS_BYTES + CONTEXT_BYTES) + HOST_BYTES_PER_CELL * job.cells
            rate, threads = TYPICAL_GCELLS_PER_S[backend], 2
            if self.cluster:
                gpu = slabs
            elif self.gpu_memory:
                count, seats = gpus_and_seats(job.memory_bytes, slabs, self.gpu_memory)
                all_seats = SEATS * len(self.gpu_memory)
                gpu_share = WHOLE * count * seats // all_seats
                threads = max(ranks, min(4, self.cores // (all_seats + 2)))
        else:
            memory = ranks * PROCESS_BYTES + job.memory_bytes
            # Many jobs of one thread beat one job of many. A job gets more for a larger share of the
            # work, or of the memory, since that keeps other jobs out.
            share = max(share_of_work, memory / self.memory_bytes)
            threads = (
                min(16, 1 + job.cells // 10**6) if self.cluster else max(ranks, round(self.cores * share))
            )
            rate = TYPICAL_GCELLS_PER_S[backend] * math.sqrt(threads)
        runtime = 15 + math.ceil(4 * task.cell_updates / (rate * 1e9) / 60)
        mpi = (ranks, "mpiexec") if self.cluster and ranks > 1 else (None, None)
        return Demand(
            threads, math.ceil(memory / 1e6), runtime, self._memory_share(memory), gpu_share, gpu, *mpi
        )

    def refuse_unfit(self, study: Study, tasks: Collection[Task]) -> None:
        """Raise a StudyError if one of these solves cannot run here."""
        if self.cluster:
            return
        tried: set[str] = set()
        for task in sorted(tasks, key=lambda task: -task.cells):
            if not (task.solve and task.design):
                continue
            settings = task.design.spec.simulation
            with study.blame(task.design):
                if settings.backend not in tried:
                    _check_backend(settings.backend)
                    tried.add(settings.backend)
                if settings.precision == "half" and self.backend(settings) != "cuda":
                    remedy = "half precision needs a GPU, and this study runs on the CPU. Use single"
                    raise SpecError("simulation.precision", settings.precision, remedy)
                if settings.ranks > 1 and not (find_mpiexec() and importlib.util.find_spec("mpi4py")):
                    remedy = "MPI is not installed. Type 'pip install mpi4py mpich', or use 1"
                    raise SpecError("simulation.ranks", settings.ranks, remedy)
                self._check_memory(task.cells, task.solve.memory_bytes, settings)

    def _check_memory(self, cells: int, needed: float, settings: Simulation) -> None:
        if self.backend(settings) == "cuda":
            available = len(self.gpu_memory) * (min(self.gpu_memory) - CONTEXT_BYTES)
            where = f"the {len(self.gpu_memory)} GPUs have" if len(self.gpu_memory) > 1 else "the GPU has"
        else:
            available, where = self.memory_bytes - PROCESS_BYTES, "this machine has"
        if needed > available:
            cell = math.ceil(settings.cell * (needed / (0.8 * available)) ** (1 / 3))
            raise SpecError(
                "simulation.cell",
                f"{settings.cell:g} nm",
                f"a grid of {cells:,} cells needs {needed / 1e9:,.1f} GB of memory, and {where} "
                f"{available / 1e9:,.1f} GB. Use a smaller device, cells of about {cell} nm, "
                "or a larger machine",
            )

    def _memory_share(self, memory: float) -> int:
        return 0 if self.cluster else min(WHOLE, int(WHOLE * memory / (0.9 * self.memory_bytes)))


def find_mpiexec() -> str | None:
    """The environment's own comes first: it is the one that matches its mpi4py."""
    return shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")


def _check_backend(name: str) -> None:
    try:
        resolve_backend(name)
    except DeviceError as error:
        raise SpecError("simulation.backend", name, str(error)) from None
