"""All the runs of one structure, each cached as soon as it ends."""

import multiprocessing
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from outcouple.solver import Checkpoint, Execution, Progress, SolverError
from outcouple.workflow.cache.locks import lock, try_lock
from outcouple.workflow.cache.store import RUNS, write_text, writing
from outcouple.workflow.engines import run_from_json
from outcouple.workflow.engines.interface import Cost, Run
from outcouple.workflow.machine.gpu_sharing import Card, claim, seat_this_process
from outcouple.workflow.machine.rates import duration, remember_rate
from outcouple.workflow.stages.files import cached_files
from outcouple.workflow.stages.job import Job
from outcouple.workflow.stages.process import die_with_parent

LOG_EVERY_S = 10.0
TYPICAL_CELLS = 200_000  # the rate of a smaller grid says little about the machine


def solve(job: Job) -> list[Path]:
    runs = [run_from_json(values) for values in job.work]
    for run in runs if job.again else ():
        job.cache.void(RUNS, run.key)
    if any(not job.cache.holds(RUNS, run.key) for run in runs):
        with _assistants(job, runs):
            options = _placed(Cost.of(runs), job.hardware)
            if job.hardware["ranks"] > 1:
                with options.get("turn", nullcontext)():
                    _launch_ranks(job)
            else:
                solve_runs(job, runs, **options)
    return [job.cache.file(RUNS, run.key) for run in runs]


@contextmanager
def _assistants(job: Job, runs: Sequence[Run]) -> Iterator[None]:
    """Forks that solve whichever runs are free. The job itself solves any that they leave or fail at."""

    def assist() -> None:
        die_with_parent()
        with suppress(Exception, KeyboardInterrupt):
            solve_runs(job, runs, assists=True, **_placed(Cost.of(runs), job.hardware))

    context = multiprocessing.get_context("fork")
    forks = [context.Process(target=assist) for _ in range(job.hardware["processes"] - 1)]
    with ExitStack() as started:
        for fork in forks:
            fork.start()
            started.callback(fork.join)
            started.callback(fork.kill)  # it may still be waiting for a seat
        yield


def _launch_ranks(job: Job) -> None:
    from outcouple.workflow.machine.mpi import find_mpiexec, require_a_start, slurm_allocation

    ranks, cluster = job.hardware["ranks"], job.hardware["cluster"]
    threads = str(
        job.threads if cluster else max(1, job.threads // ranks)
    )  # a cluster gives each rank as many
    rank = job.command("outcouple.workflow.stages.solve_rank")
    # mpiexec stays behind if this process is killed, so the ranks need to be told whom to watch.
    environment = {**os.environ, "OMP_NUM_THREADS": threads, "NUMBA_NUM_THREADS": threads}
    environment |= slurm_allocation() if cluster else {"OUTCOUPLE_JOB_PID": str(os.getpid())}
    launcher = [find_mpiexec() or "mpiexec", "-n", str(ranks)]
    if subprocess.run([*launcher, *rank, threads], env=environment, stdin=subprocess.DEVNULL).returncode:
        require_a_start(launcher, environment)
        raise SolverError("an MPI rank died. Run the same command to go on.")


def _placed(cost: Cost, hardware: dict[str, Any]) -> dict[str, Any]:
    """Options for `Execution`, once this process has its GPUs."""
    slabs = hardware["devices"]
    if hardware["backend"] != "cuda" or hardware["cluster"]:  # a cluster has assigned them already
        return {"devices": slabs}
    cards = [Card(**own) for own in hardware["cards"]]
    seating = seat_this_process(claim(cards, cost.memory_bytes, cost.growth, max(slabs, hardware["ranks"])))
    print(f"On GPU {', '.join(seating.names)}.", flush=True)
    return {"devices": max(slabs, len(seating.names)), "turn": seating.turn}


def solve_runs(job: Job, runs: Sequence[Run], assists: bool = False, **options: Any) -> None:
    """`options` are for `Execution`. Under MPI every rank calls this, and the first writes the files."""
    cache, hardware, world = job.cache, job.hardware, options.get("communicator")
    first_rank = world is None or world.rank == 0
    execution = Execution(
        backend=hardware["backend"],
        halo=hardware["halo"],
        scheme=hardware["scheme"],
        threads=job.threads,
        **options,
    )
    files, meter = cached_files(cache, runs), _Meter(job, Cost.of(runs))
    # Two jobs may share a run, as may the processes of one. One that is in hand is left until the last.
    turns = [(run, world is not None) for run in runs]
    for run, waits in turns:
        with ExitStack() as held:
            if first_rank:
                if not (file := (lock if waits else try_lock)(cache.scratch("locks", run.key))):
                    turns += [(run, True)] * (not assists)
                    continue
                held.enter_context(file)
            cached = first_rank and cache.holds(RUNS, run.key)
            if not (world.bcast(cached) if world else cached):
                folder = cache.file("checkpoints", run.key, "")
                checkpoint = Checkpoint(folder, every_s=hardware["checkpoint_s"])
                if first_rank:
                    meter.begin(run)
                if record := run.solve(
                    files, execution, meter if first_rank and not assists else None, checkpoint
                ):
                    with writing(files(run.key)) as partial:
                        record.write(partial)
                    cache.seal(RUNS, run.key, [files(run.key)])
                    shutil.rmtree(folder, ignore_errors=True)
        meter.finished += run.cost.work
    if meter.best_rate and execution.devices == 1:
        remember_rate(
            hardware["backend"], meter.best_rate / (job.threads if hardware["backend"] == "cpu" else 1)
        )


class _Meter:
    """Tells the log, and the sweep's progress display, how far a job is."""

    def __init__(self, job: Job, cost: Cost) -> None:
        self.path = job.cache.scratch("progress", job.key)
        self.total = max(1.0, cost.work)
        self.finished = self.current = self.best_rate = self.shown_at = self.logged_at = 0.0
        self.is_typical = cost.cells >= TYPICAL_CELLS

    def begin(self, run: Run) -> None:
        size = f", {run.cost.cells:,} cells" * bool(run.cost.cells)
        print(f"Solving {run.key}: {run.label}{size}.", flush=True)
        self.current, self.logged_at = run.cost.work, time.monotonic()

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
