"""What the job server loads ahead of its jobs. A job loads for itself whatever is missing."""

import ctypes
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

_WITHOUT_CUDA = "OUTCOUPLE_SERVER_WITHOUT_CUDA"
_NOT_INITIALIZED = 3  # CUDA_ERROR_NOT_INITIALIZED


def loads() -> Iterator[object]:
    """In short steps, in the order in which a study needs them. Every job needs the first."""
    yield _load("outcouple.workflow.stages.solve", "h5py", "threadpoolctl")
    from outcouple.workflow.engines import build_readers

    build_readers()
    if importlib.util.find_spec("cupy") and _WITHOUT_CUDA not in os.environ:
        _load("outcouple.solver.backends.cuda.schemes")
        if _has_started_cuda():
            os.execve(sys.executable, sys.orig_argv, os.environ | {_WITHOUT_CUDA: "1"})
    yield _load("scipy.interpolate")
    yield _load("meshio", "outcouple.geometry.voxelizing.planes", "outcouple.solver.backends.cpu.slab")
    from numba.core.registry import cpu_target

    with suppress(Exception):
        cpu_target.target_context.refresh()  # what Numba does before it reads its first kernel from the disk
    yield _load("outcouple.workflow.stages.powers")
    yield _load("outcouple.workflow.stages.tables", "pandas")
    yield _load("outcouple.workflow.stages.draw")
    yield _load("outcouple.workflow.stages.exports")
    from outcouple.workflow.publish.chromaticity import colour_science

    with suppress(Exception):
        colour_science()


def _has_started_cuda() -> bool:
    """No fork could then use a GPU."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) != _NOT_INITIALIZED)


def _load(*modules: str) -> tuple[str, ...]:
    for module in modules:
        with suppress(Exception):  # the job that needs it will say what is wrong
            importlib.import_module(module)
    return modules
