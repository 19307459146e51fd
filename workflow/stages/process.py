"""The process of a job: it does each part that is not done, and ends with its parent."""

import errno
import gc
import os
import resource
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from outcouple.workflow.cache.locks import lock
from outcouple.workflow.stages.job import Job

DISK_FULL = "the disk is full. Free some space, and run the same command to go on."


def run_job(job: Job, function: Callable[[Job], list[Path]]) -> int:
    """`function` does one part, and returns the files that it wrote. Gives the exit status."""
    _limit_threads(job.threads)
    die_with_parent()
    started, cache = time.perf_counter(), job.cache
    try:
        parts = job.parts()
        # A job of a killed run may still be alive, above all on a cluster.
        with lock(cache.scratch("locks", f"{job.stage}-{job.key}")):
            if sum(not _run_part(part, function) for part in parts):
                return 1
            if len(parts) > 1:
                cache.seal(job.stage, job.key, [f for p in parts for f in cache.sealed_files(p.stage, p.key)])
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        job.fail(explain(error))
        return 1
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"Done in {time.perf_counter() - started:.1f} s, with at most {peak_mb:,.0f} MB of memory.")
    return 0


def _limit_threads(threads: int) -> None:
    """In a fork of the job server Numba is loaded already, and its pool cannot grow."""
    numba = sys.modules.get("numba")
    os.environ["NUMBA_NUM_THREADS"] = str(min(threads, numba.config.NUMBA_NUM_THREADS) if numba else threads)
    if numba:
        numba.config.reload_config()  # now, as it refuses a new count once its threads run


def _run_part(part: Job, function: Callable[[Job], list[Path]]) -> bool:
    if part.again or not part.cache.holds(part.stage, part.key):
        try:
            part.begin()
            part.cache.seal(part.stage, part.key, function(part))
        except Exception as error:
            part.fail(explain(error))
            return False
    part.mark.unlink(missing_ok=True)
    return True


def explain(error: Exception) -> str:
    """Log a failure, and return its cause in one line. Only a fault in the code gets a traceback."""
    # By the text, since HDF5 wraps the system's error in one of its own.
    if any(os.strerror(code) in f"{error} {error.__context__}" for code in (errno.ENOSPC, errno.EDQUOT)):
        return DISK_FULL
    if isinstance(error, MemoryError):
        return "out of memory. Use larger cells, or fewer cores so that fewer jobs run at once."
    error = _changed_file(error) or error
    if type(error).__module__.startswith("outcouple."):
        return " ".join(str(error).split())
    traceback.print_exception(error)
    return " ".join(f"{type(error).__name__}: {error}".split())


def _changed_file(error: Exception) -> Exception | None:
    """A job's arguments were valid when it was planned, so it is a file of the user's that they blame."""
    from pydantic import ValidationError

    from outcouple.workflow.readers.text import DataError

    faults = error.errors() if isinstance(error, ValidationError) else []
    causes = (fault.get("ctx", {}).get("error") for fault in faults)
    return next((cause for cause in causes if isinstance(cause, DataError)), None)


@contextmanager
def uncollected() -> Iterator[None]:
    """For what lives to the end, as modules and plans do. The collector would visit it again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def die_with_parent() -> None:
    """After a kill -9 of Snakemake, nothing would wait for this job, and it would hold its GPU."""
    parent = os.getppid()
    launcher = int(os.environ.get("OUTCOUPLE_JOB_PID", 0))  # of a rank, whose parent is mpiexec

    def watch() -> None:
        while os.getppid() == parent and (not launcher or _is_alive(launcher)):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _is_alive(pid: int) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
