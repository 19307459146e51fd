"""Where the samples are solved: NumPy on the cores, or CuPy on one GPU."""

import importlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np

from outcouple.solver.arrays import Array, DeviceArray
from outcouple.solver.cores import usable_threads
from outcouple.solver.errors import DeviceError, SetupError, naming_a_taken_gpu, require_count

_CPU_BATCH_BYTES = 60e6  # for each thread: beyond this the matrices leave the cache
_GPU_BATCH_SHARE = 0.1  # of its memory, which leaves room for the other jobs on it
_SLOW_DOUBLE = 4  # a card whose float64 is slower than its float32 by more than this

T = TypeVar("T")


@dataclass
class Hardware:
    """With `precision` auto, only a GPU with slow float64 uses single. `batch_bytes` bounds the memory."""

    backend: Literal["cpu", "cuda"] = "cpu"
    threads: int | None = None
    precision: Literal["auto", "single", "double"] = "auto"
    batch_bytes: float | None = None

    def __post_init__(self) -> None:
        if self.backend not in ("cpu", "cuda") or self.precision not in ("auto", "single", "double"):
            raise SetupError("The backend is cpu or cuda, and the precision auto, single or double.")
        require_count("threads", 1 if self.threads is None else self.threads)

    @cached_property
    def xp(self) -> Any:
        if self.backend == "cpu":
            return np
        import cupy

        with naming_a_taken_gpu():
            cupy.cuda.Device().use()
        return cupy

    @property
    def dtype(self) -> type:
        is_single = self.precision == "single"
        if self.precision == "auto" and self.backend == "cuda":
            is_single = self.xp.cuda.Device().attributes["SingleToDoublePrecisionPerfRatio"] > _SLOW_DOUBLE
        return np.complex64 if is_single else np.complex128

    def start(self) -> None:
        """Loads the libraries, so that a solve can be timed without that."""
        xp = self.xp
        with ThreadPoolExecutor(1) as pool:  # SciPy's Sobol points take as long to load as CUDA does to start
            pool.submit(importlib.import_module, "scipy.stats")
            xp.linalg.inv(xp.eye(2, dtype=self.dtype)[None] @ xp.eye(2, dtype=self.dtype))

    def release(self) -> None:
        """Gives the GPU's memory back for other processes."""
        if self.backend == "cuda":
            self.xp.get_default_memory_pool().free_all_blocks()

    def to_host(self, values: DeviceArray) -> Array:
        return np.asarray(values if self.backend == "cpu" else values.get(), float)

    def in_batches(self, count: int, bytes_each: int, solve: Callable[[slice], T]) -> list[T]:
        """In order. After a want of memory, this and all later batches are half as large."""
        while True:
            room = self.batch_bytes or self._usual_batch_bytes
            size = max(1, min(count, int(room / bytes_each)))
            try:
                return self._each([slice(first, first + size) for first in range(0, count, size)], solve)
            except MemoryError:
                if size == 1:
                    raise DeviceError(
                        f"One sample needs {bytes_each / 1e9:.1f} GB of memory, and there is less. "
                        "Use a shorter period, a looser accuracy or a larger machine."
                    ) from None
                self.batch_bytes = size // 2 * bytes_each
            self.release()

    @cached_property
    def _usual_batch_bytes(self) -> float:
        return float(
            _GPU_BATCH_SHARE * self.xp.cuda.Device().mem_info[1]
            if self.backend == "cuda"
            else _CPU_BATCH_BYTES
        )

    def _each(self, batches: list[slice], solve: Callable[[slice], T]) -> list[T]:
        if self.backend == "cuda":
            return list(map(solve, batches))
        # The matrices are too small for the threads of BLAS, so each thread takes whole batches.
        with self._blas.limit(limits=1), ThreadPoolExecutor(self.threads or usable_threads()) as pool:
            return list(pool.map(solve, batches))

    @cached_property
    def _blas(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController()
