"""How many cores there are to work with."""

import os

# By default an OpenMP thread spins for milliseconds at the end of each loop. Where another program shares a
# core, it so keeps out the thread that it waits for. The library reads this once, when it is loaded.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def usable_cores() -> int:
    """The cores that this process and its children may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_threads() -> int:
    """The threads that this one process may start: its cores, within NUMBA_NUM_THREADS or OMP_NUM_THREADS."""
    limit = os.environ.get("NUMBA_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(usable_cores(), int(limit))) if limit.isdigit() else usable_cores()
