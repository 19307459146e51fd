"""What the solver raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral


class SolverError(Exception):
    """A solve cannot start or go on. The message gives the cause and the remedy."""


class SetupError(SolverError, ValueError):
    """The problem is not one that can be solved as stated."""


class DivergedError(SolverError):
    """The fields grew without bound; no result is returned."""


class DeviceError(SolverError):
    """The hardware asked for is missing, unusable or too small."""


@contextmanager
def naming_a_taken_gpu() -> Iterator[None]:
    """For making a CUDA context, which other programs can prevent."""
    try:
        yield
    except RuntimeError as error:
        if "cudaErrorDevicesUnavailable" in str(error) or "CUDA_ERROR_DEVICE_UNAVAILABLE" in str(error):
            raise DeviceError(
                "The GPU is busy: in exclusive-process mode it takes one process at a time. Wait for the one "
                "that nvidia-smi lists, and use no more ranks than GPUs."
            ) from None
        if "cudaErrorMemoryAllocation" in str(error):
            raise DeviceError(
                "The GPU's memory is full. Wait for the programs that nvidia-smi lists."
            ) from None
        raise


def require_count(name: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise SetupError(f"`{name}` must be a whole number of 1 or more, not {value!r}.")


def require_kind(name: str, value: object, *kinds: type) -> None:
    if not isinstance(value, kinds):
        raise SetupError(f"`{name}` must be {' or '.join(kind.__name__ for kind in kinds)}, not {value!r}.")
