"""What this machine has, what each job asks of it, and what it must refuse."""

import importlib.util
import math
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import psutil

from outcouple.solver import DeviceError, find_gpus, resolve_backend
from outcouple.workflow.engines.interface import Cost, Engine, Run
from outcouple.workflow.machine.catalogue import NamedGpus
from outcouple.workflow.machine.gpu_sharing import CONTEXT_BYTES, SEATS, Card, cards_of, claim
from outcouple.workflow.machine.mpi import find_mpiexec
from outcouple.workflow.machine.rates import TYPICAL_GCELLS_PER_S
from outcouple.workflow.study import Spec, SpecError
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
    nodes: int | None = None
    tasks: int | None = None
    tasks_per_gpu: int | None = None
    cpus_per_gpu: int | None = None
    mpi: str | None = None
    processes: int = 1
    """That share the runs of a solve, so that a GPU steps one while the host finishes another."""


@dataclass(frozen=True)
class Machine:
    cores: int
    cluster: bool = False
    """Whether jobs go to a cluster, whose nodes cannot be seen from here."""
    named: NamedGpus | None = None
    """GPUs that it is taken to have, for an estimate."""

    @cached_property
    def memory_bytes(self) -> int:
        limits = [int(psutil.virtual_memory().total)]
        for name in ("memory.max", "memory/memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # no container, or no limit
                limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
        return min(limits)

    @cached_property
    def cards(self) -> list[Card]:
        return list(self.named.cards) if self.named else cards_of(find_gpus())

    @cached_property
    def has_gpus(self) -> bool:
        if not self.cluster:
            return bool(self.cards)
        sinfo = shutil.which("sinfo")
        return bool(sinfo and b"gpu" in subprocess.run([sinfo, "-h", "-o", "%G"], capture_output=True).stdout)

    def backend(self, cost: Cost, settings: Simulation) -> str:
        if len(cost.backends) == 1:
            return cost.backends[0]
        return settings.backend if settings.backend != "auto" else "cuda" if self.has_gpus else "cpu"

    def hardware(self, cost: Cost, settings: Simulation) -> dict[str, object]:
        """What a solve job is told of where it runs."""
        backend = self.backend(cost, settings)
        return {
            "devices": settings.devices if cost.splits else 1,
            "ranks": settings.ranks if cost.splits else 1,
            "halo": settings.halo,
            "scheme": settings.scheme,
            "backend": backend,
            "cluster": self.cluster,
            "cards": self.cards if backend == "cuda" and not self.cluster else [],
        }

    def demand(self, cells: int, designs: int) -> Demand:
        """Of a job that solves nothing, but holds a grid or reads the results of many designs."""
        memory = PROCESS_BYTES + HOST_BYTES_PER_CELL * cells + 2e6 * designs
        runtime = 15 + cells // 10**7 + designs // 10
        return Demand(1, math.ceil(memory / 1e6), runtime, self._memory_share(memory))

    def solve_demand(
        self, cost: Cost, settings: Simulation, share_of_work: float, runs: int = 1, large_jobs: int = 1
    ) -> Demand:
        """Given the job's share of the work that is left, and how many jobs that is mostly in.

        `runs` are those of its own that are worth spreading over processes.
        """
        backend = self.backend(cost, settings)
        slabs, ranks = (max(settings.devices, settings.ranks), settings.ranks) if cost.splits else (1, 1)
        gpu, gpu_share, processes = 0, 0, 1
        if backend == "cuda":
            memory = ranks * (PROCESS_BYTES + CONTEXT_BYTES) + HOST_BYTES_PER_CELL * cost.cells
            rate, threads = TYPICAL_GCELLS_PER_S[backend], 2
            if self.cluster:
                gpu = slabs
            elif self.cards:
                wanted = claim(self.cards, cost.memory_bytes, cost.growth, slabs)
                at_once = sum(SEATS // seats for seats in wanted.seats.values())
                all_seats = SEATS * len(self.cards)
                gpu_share = WHOLE * wanted.count * min(wanted.seats.values()) // all_seats
                threads = max(ranks, min(4, self.cores // (all_seats + 2)))
                if slabs == wanted.count == 1:
                    room = min(at_once, self.cores // threads)
                    # A process takes about as long to start CUDA as the host needs for one run.
                    processes = max(1, min(math.ceil(room / large_jobs), runs // 2))
                    memory *= processes
        else:
            memory = ranks * PROCESS_BYTES + cost.memory_bytes
            # Many jobs of one thread beat one job of many. A job gets more for a larger share of the
            # work, or of the memory, since that keeps other jobs out.
            share = max(share_of_work, memory / self.memory_bytes)
            on_a_node = min(16, 1 + cost.cells // 10**6) if cost.cells else 8
            threads = on_a_node if self.cluster else max(ranks, round(self.cores * share))
            threads = threads if cost.splits or cost.threaded else 1
            rate = TYPICAL_GCELLS_PER_S[backend] * math.sqrt(threads)
        runtime = 15 + math.ceil(4 * cost.work / (rate * 1e9) / 60)
        megabytes, memory_share = math.ceil(memory / 1e6), self._memory_share(memory)
        demand = Demand(threads, megabytes, runtime, memory_share, gpu_share, gpu, processes=processes)
        if self.cluster and ranks > 1:
            # Without the 0, Snakemake's Slurm executor asks for `tasks` for each GPU. Cores that go with the
            # GPUs make Slurm deal the ranks to the nodes as it deals those.
            cores = threads if gpu else None
            return replace(demand, tasks=ranks, tasks_per_gpu=0, cpus_per_gpu=cores, mpi="mpiexec")
        return replace(demand, nodes=1) if self.cluster else demand  # One process must see all its GPUs.

    def refuse_unfit(self, spec: Spec, engine: Engine[Any], run: Run) -> None:
        """Raises a SpecError if the run cannot be solved here."""
        settings, cost = spec.simulation, run.cost
        if len(cost.backends) > 1 and not self.named:
            _check_backend(settings.backend)
        backend = self.backend(cost, settings)
        if cost.splits and settings.precision == "half" and backend != "cuda":
            remedy = "half precision needs a GPU, and this study runs on the CPU. Use single"
            raise SpecError("simulation.precision", settings.precision, remedy)
        needs_mpi = cost.splits and settings.ranks > 1 and not self.named
        if needs_mpi and not (find_mpiexec() and importlib.util.find_spec("mpi4py")):
            remedy = "MPI is not installed. Type 'pip install mpi4py mpich', or use 1"
            raise SpecError("simulation.ranks", settings.ranks, remedy)
        if backend == "cuda":
            count, rooms = len(self.cards) if cost.splits else 1, [card.room for card in self.cards]
            if cost.splits and settings.ranks > count and any(card.is_exclusive for card in self.cards):
                remedy = f"a GPU in exclusive-process mode takes one rank. Use {count}, with more devices"
                raise SpecError("simulation.ranks", settings.ranks, remedy)
            available = sum(rooms) if cost.splits else max(rooms)
            where = f"the {count} GPUs have" if count > 1 else "the GPU has"
        else:
            available, where = self.memory_bytes - PROCESS_BYTES, "this machine has"
        if cost.memory_bytes > available:
            shortage = (
                f"needs {cost.memory_bytes / 1e9:,.1f} GB of memory, and {where} {available / 1e9:,.1f} GB"
            )
            raise engine.too_large(spec, run, available, shortage)

    def _memory_share(self, memory: float) -> int:
        return 0 if self.cluster else min(WHOLE, int(WHOLE * memory / (0.9 * self.memory_bytes)))


@cache
def _check_backend(name: str) -> None:
    try:
        resolve_backend(name)
    except DeviceError as error:
        raise SpecError("simulation.backend", name, str(error)) from None
