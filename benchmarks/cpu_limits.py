"""What bounds the CPU's threads: the same stepping and a plain copy, in the caches and out of them."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from outcouple.solver.bench import benchmark
from outcouple.solver.cores import usable_threads

COPIED_BYTES = 1 << 30
CACHED_PLANES, CACHED_PLANE = 24, (48, 48)  # for each thread: 1.3 MB of fields


def copy_gb_per_s(threads: int, source: np.ndarray, target: np.ndarray) -> float:
    """Read and written."""
    with ThreadPoolExecutor(threads) as pool:
        started = time.perf_counter()
        list(pool.map(np.copyto, np.array_split(target, threads), np.array_split(source, threads)))
        return 2 * source.nbytes / (time.perf_counter() - started) / 1e9


def cpu_limits() -> Iterator[dict[str, object]]:
    source, target = np.ones((2, COPIED_BYTES), np.uint8)
    for threads in (n for n in (1, 4, 8, 16) if n <= usable_threads()):
        cached = benchmark((CACHED_PLANES * threads, *CACHED_PLANE), "cpu", threads=threads, steps=1500)
        large = benchmark((200, 200, 96), "cpu", threads=threads, steps=200)
        yield {
            "threads": threads,
            "cached_gcells_per_s": cached["gcells_per_s"],
            "gcells_per_s": large["gcells_per_s"],
            "copy_gb_per_s": max(copy_gb_per_s(threads, source, target) for _ in range(2)),
        }
