"""Whether one GPU can read another's memory, and reads it rightly."""

import warnings
from functools import cache

import numpy as np

from outcouple.solver.backends.cuda import programs, runtime
from outcouple.solver.backends.cuda.runtime import cupy

_WORDS = 1 << 20  # more than a 2 MB page of them
_THREADS = 256


@cache
def reads_directly(gpu: int, other: int) -> bool:
    """If `gpu` can, that is switched on. Behind an IOMMU the driver may offer it, and give wrong data."""
    if gpu == other:
        return True
    cuda = cupy.cuda.runtime
    if not cuda.deviceCanAccessPeer(gpu, other):
        return False
    with runtime.on(gpu):
        try:
            cuda.deviceEnablePeerAccess(other)
        except cuda.CUDARuntimeError as error:
            if "AlreadyEnabled" not in str(error):
                return False
        if pattern_arrives(gpu, other):
            return True
        cuda.deviceDisablePeerAccess(other)
    warnings.warn(
        f"GPU {gpu} reads wrong data from GPU {other}, so their halos go through the host, which is slower. "
        "The usual cause is an IOMMU or PCIe's ACS.",
        stacklevel=2,
    )
    return False


def pattern_arrives(gpu: int, other: int) -> bool:
    """A kernel reads it, as for a halo. It is new each time, so that no old copy can pass for it."""
    pattern = np.random.default_rng().integers(1, 2**32, _WORDS, np.uint32)
    with runtime.on(other):
        source = cupy.asarray(pattern)
        cupy.cuda.runtime.deviceSynchronize()
    with runtime.on(gpu):
        target = cupy.zeros(_WORDS, np.uint32)
        copy = runtime.module(programs.PEERS, gpu).get_function("copy_words")
        copy((_WORDS // _THREADS,), (_THREADS,), (target, np.int64(source.data.ptr)))
        return bool(np.array_equal(target.get(), pattern))
