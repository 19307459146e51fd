"""How many cores there are to work with."""

import os


def usable_cores() -> int:
    """The cores that this process and its children may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_threads() -> int:
    """The threads that this one process may start: its cores, within NUMBA_NUM_THREADS or OMP_NUM_THREADS."""
    limit = os.environ.get("NUMBA_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(usable_cores(), int(limit))) if limit.isdigit() else usable_cores()
