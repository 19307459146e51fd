"""The solve job: all the runs of one structure in one process, each cached as soon as it ends."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from outcouple.solver import Checkpoint, Execution, Progress, SolverError
from outcouple.workflow.cache.locks import lock
from outcouple.workflow.cache.store import RUNS, write_text, writing
from outcouple.workflow.engines.fdtd.problem import Run, SolveJob
from outcouple.workflow.engines.fdtd.solving import solve_run
from outcouple.workflow.machine.gpu_sharing import gpus_and_seats, seated, visible_ids
from outcouple.workflow.machine.rates import duration, remember_rate
from outcouple.workflow.stages.main import ERROR_MARK, Job, explain

LOG_EVERY_S = 10.0
TYPICAL_CELLS = 200_000  # the rate of a smaller grid says little about the machine


def solve(job: Job) -> list[Path]:
    description = job.read()
    solves, hardware = SolveJob.model_validate(description["work"]["job"]), description["hardware"]
    if any(not job.cache.holds(RUNS, run.key) for run in solves.runs):
        with _gpus(solves, hardware) as options:
            if hardware["ranks"] > 1:
                with options.get("turn", nullcontext)():
                    _launch_ranks(job, hardware)
            else:
                _solve_runs(job, solves, hardware, **options)
    return [job.cache.file(RUNS, run.key) for run in solves.runs]


def solve_as_rank(job: Job) -> None:
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    try:
        description = job.read()
        solves, hardware = SolveJob.model_validate(description["work"]["job"]), description["hardware"]
        _solve_runs(job, solves, hardware, devices=max(hardware["devices"], world.size), communicator=world)
    except Exception as error:
        print(ERROR_MARK + explain(error), flush=True)
        world.Abort(1)  # or the other ranks would wait for this one for ever


def _launch_ranks(job: Job, hardware: dict[str, Any]) -> None:
    from outcouple.workflow.machine.resources import find_mpiexec

    ranks = hardware["ranks"]
    # A cluster gives each rank the job's threads.
    threads = job.threads if hardware["cluster"] else max(1, job.threads // ranks)
    command = [
        find_mpiexec() or "mpiexec",
        "-n",
        str(ranks),
        *replace(job, threads=threads).command(),
        "rank",
    ]
    # mpiexec stays behind if this process is killed, so the ranks need to be told whom to watch.
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    if not hardware["cluster"]:
        environment["OUTCOUPLE_JOB_PID"] = str(os.getpid())
    if subprocess.run(command, env=environment, stdin=subprocess.DEVNULL).returncode:
        raise SolverError("an MPI rank died. Run the same command to go on.")


@contextmanager
def _gpus(solves: SolveJob, hardware: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Narrow this process to the GPUs that it may use, before CUDA starts. Gives options for `Execution`."""
    slabs = hardware["devices"]
    if hardware["backend"] != "cuda" or hardware["cluster"]:  # a cluster has assigned them already
        yield {"devices": slabs}
        return
    memory = hardware["gpu_memory"]
    count, seats = gpus_and_seats(solves.memory_bytes, max(slabs, hardware["ranks"]), memory)
    with seated(visible_ids(len(memory)), count, seats) as seating:
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(seating.ids)
        print(f"On GPU {', '.join(seating.ids)}.", flush=True)
        yield {"devices": max(slabs, count), "turn": seating.turn}


def _solve_runs(job: Job, solves: SolveJob, hardware: dict[str, Any], **options: Any) -> None:
    cache, world = job.cache, options.get("communicator")
    first_rank = world is None or world.rank == 0
    execution = Execution(
        backend=hardware["backend"],
        halo=hardware["halo"],
        scheme=hardware["scheme"],
        threads=job.threads,
        **options,
    )
    voxels = cache.file("voxelize", solves.voxels.key) if solves.voxels else None
    meter = _Meter(job, solves)
    for run in solves.runs:
        with ExitStack() as held:
            if first_rank:
                held.enter_context(lock(cache.scratch("locks", run.key)))  # two jobs may share a run
            cached = first_rank and cache.holds(RUNS, run.key)
            if not (world.bcast(cached) if world else cached):
                path, folder = cache.file(RUNS, run.key), cache.file("checkpoints", run.key, "")
                checkpoint = Checkpoint(folder, every_s=hardware["checkpoint_s"])
                if not first_rank:
                    solve_run(solves, run, voxels, path, execution, None, checkpoint)
                    continue
                meter.begin(run)
                with writing(path) as partial:
                    solve_run(solves, run, voxels, partial, execution, meter, checkpoint)
                cache.seal(RUNS, run.key, [path])
                shutil.rmtree(folder, ignore_errors=True)
        meter.finished += run.cell_updates
    if meter.best_rate and execution.devices == 1:
        remember_rate(
            hardware["backend"], meter.best_rate / (job.threads if hardware["backend"] == "cpu" else 1)
        )


class _Meter:
    """Tells the log, and the sweep's progress display, how far a job is."""

    def __init__(self, job: Job, solves: SolveJob) -> None:
        self.path = job.cache.scratch("progress", job.key)
        self.total = max(1.0, solves.cell_updates)
        self.finished = self.current = self.best_rate = self.shown_at = self.logged_at = 0.0
        self.is_typical = solves.cells >= TYPICAL_CELLS

    def begin(self, run: Run) -> None:
        print(f"Solving {run.key}: {run.label}, {run.cells:,} cells.", flush=True)
        self.current, self.logged_at = run.cell_updates, time.monotonic()

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if self.is_typical and progress.steps >= progress.expected_steps:
            self.best_rate = max(self.best_rate, progress.gcells_per_s)
        if now - self.shown_at > 0.5:
            self.shown_at = now
            done = self.finished + self.current * min(1.0, progress.steps / max(1, progress.expected_steps))
            with suppress(OSError):  # a solve is not lost for the sake of a display
                write_text(self.path, f"{done / self.total} {progress.gcells_per_s}")
        if now - self.logged_at > LOG_EVERY_S:
            self.logged_at = now
            left = duration(progress.seconds_left)
            print(f"  step {progress.steps:,}, {progress.gcells_per_s:.3g} Gcells/s, {left} left", flush=True)
