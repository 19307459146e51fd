"""CuPy's side of things: loading it, compiling, and asking the devices about themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any

from outcouple.solver.backends.cuda.programs import Program
from outcouple.solver.errors import DeviceError, naming_a_taken_gpu

_in_use: set[int] = set()


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        with naming_a_taken_gpu():
            yield
    except (MemoryError, DeviceError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:500]
        raise DeviceError(
            f"There is a GPU, but CuPy cannot use it ({type(error).__name__}: {cause}). Install the CuPy "
            "build for the CUDA version that nvidia-smi shows, or set the backend to cpu."
        ) from None


with _reporting():
    import cupy as cupy


@contextmanager
def on(gpu: int) -> Iterator[None]:
    """Like CuPy's `Device`, but it never goes back to a GPU that has no work of this process.

    Every thread starts on GPU 0, and CUDA makes a context on any GPU that is switched to.
    """
    before = cupy.cuda.runtime.getDevice()
    with _reporting():
        cupy.cuda.Device(gpu).use()
    _in_use.add(gpu)
    try:
        yield
    finally:
        if before != gpu and before in _in_use:
            cupy.cuda.Device(before).use()


@cache
def module(program: Program, gpu: int) -> Any:
    """Compiled once for a machine: CuPy keeps the binary on disk."""
    with on(gpu), _reporting():
        compiled = cupy.RawModule(code=program.text, options=program.options)
        compiled.compile()
        return compiled


def device_name(gpu: int) -> str:
    return str(_properties(gpu)["name"].decode())


def multiprocessors(gpu: int) -> int:
    return int(_properties(gpu)["multiProcessorCount"])


def shared_bytes(gpu: int) -> int:
    """The most shared memory that a block can have."""
    return int(_properties(gpu)["sharedMemPerBlockOptin"])


@cache
def _properties(gpu: int) -> Any:
    return cupy.cuda.runtime.getDeviceProperties(gpu)


def free_bytes(gpu: int) -> int:
    with on(gpu), _reporting():
        cupy.get_default_memory_pool().free_all_blocks()
        return int(cupy.cuda.runtime.memGetInfo()[0])


@cache
def copy_bandwidth(gpu: int) -> float:
    """Bytes read and written each second by a large copy, which is what bounds the update."""
    with on(gpu), _reporting():
        source, target = cupy.empty((2, min(2**29, free_bytes(gpu) // 8)), cupy.uint8)
        marks = [cupy.cuda.Event() for _ in range(6)]
        for mark in marks:
            target.data.copy_from_device_async(source.data, source.nbytes)
            mark.record()
        marks[-1].synchronize()
        quickest = min(cupy.cuda.get_elapsed_time(a, b) for a, b in pairwise(marks))
        return float(2e3 * source.nbytes / quickest)
