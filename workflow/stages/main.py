"""The process behind every rule: `python -m outcouple.workflow.stages.main OUT STAGE KEY THREADS`.

It reads the description that the session left for it, so it neither loads Snakemake nor plans the study.
Each stage imports only its own libraries.
"""

import errno
import importlib
import json
import os
import resource
import sys
import threading
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from outcouple.workflow.cache.locks import lock
from outcouple.workflow.cache.store import Cache

ERROR_MARK = "Error: "
DISK_FULL = "the disk is full. Free some space, and run the same command to go on."
_MODULES = {"mesh": "stages.mesh", "voxelize": "stages.mesh", "solve": "stages.solve"}
_MODULES |= dict.fromkeys(("verify", "illustrate"), "validation.stages")


@dataclass(frozen=True)
class Job:
    cache: Cache
    stage: str
    key: str
    threads: int

    @property
    def description(self) -> Path:
        return self.cache.scratch("jobs", f"{self.stage}-{self.key}.json")

    def read(self) -> Any:
        return json.loads(self.description.read_bytes())

    def command(self) -> list[str]:
        arguments = [self.cache.out, self.stage, self.key, self.threads]
        return [sys.executable, "-P", "-m", "outcouple.workflow.stages.main", *map(str, arguments)]


def explain(error: Exception) -> str:
    """Log a failure, and return its cause in one line. Only a fault in the code gets a traceback."""
    # By the text, since HDF5 wraps the system's error in one of its own.
    if any(os.strerror(code) in f"{error} {error.__context__}" for code in (errno.ENOSPC, errno.EDQUOT)):
        return DISK_FULL
    if isinstance(error, MemoryError):
        return "out of memory. Use larger cells, or fewer cores so that fewer jobs run at once."
    if type(error).__module__.startswith("outcouple."):
        return " ".join(str(error).split())
    traceback.print_exception(error)
    return " ".join(f"{type(error).__name__}: {error}".split())


def _die_with_parent() -> None:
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


def main(out: str, stage: str, key: str, threads: str, role: str = "job") -> int:
    job = Job(Cache(Path(out)), stage, key, int(threads))
    os.environ["NUMBA_NUM_THREADS"] = threads
    _die_with_parent()
    started = time.perf_counter()
    try:
        module = importlib.import_module(f"outcouple.workflow.{_MODULES.get(stage, 'stages.powers')}")
        if role == "rank":
            module.solve_as_rank(job)
            return 0
        # A job of a killed run may still be alive, above all on a cluster.
        with lock(job.cache.scratch("locks", f"{stage}-{key}")):
            job.cache.seal(stage, key, getattr(module, stage)(job))
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        print(ERROR_MARK + explain(error), flush=True)
        return 1
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"Done in {time.perf_counter() - started:.1f} s, with at most {peak_mb:,.0f} MB of memory.")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
