"""The hardware that is there. Nothing here loads CuPy or makes a CUDA context."""

import ctypes
import importlib.util
import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal
from uuid import UUID

from outcouple.solver.errors import DeviceError, SetupError

_NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE
_COMPUTE_MODE, _MAJOR, _MINOR = 20, 75, 76  # of CUdevice_attribute
_PROHIBITED, _EXCLUSIVE_PROCESS = 2, 3  # of CUcomputemode
OLDEST_CAPABILITY = (7, 0)  # Volta: the kernels need __grid_constant__ and a 16-bit atomicCAS
_LEAST_SHARE = 0.4  # of the largest GPU's memory. A smaller one is there for the display
_ON_THE_CPU = "To run on the CPU instead, set the backend to cpu."


@dataclass(frozen=True)
class Gpu:
    name: str
    memory_bytes: int
    uuid: str = ""
    capability: tuple[int, int] = OLDEST_CAPABILITY
    compute_mode: int = 0

    @property
    def is_exclusive(self) -> bool:
        """Whether it takes one process at a time."""
        return self.compute_mode == _EXCLUSIVE_PROCESS

    @property
    def fault(self) -> str:
        """Why it cannot solve, if it cannot."""
        if self.capability < OLDEST_CAPABILITY:
            own, least = (".".join(map(str, pair)) for pair in (self.capability, OLDEST_CAPABILITY))
            return f"its compute capability is {own}, and {least} (Volta) or more is needed"
        return "its compute mode is Prohibited" if self.compute_mode == _PROHIBITED else ""


def _described(driver: ctypes.CDLL, number: int) -> Gpu:
    device, memory = ctypes.c_int(), ctypes.c_size_t()
    name, uuid = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
    driver.cuDeviceGet(ctypes.byref(device), number)
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
    driver.cuDeviceGetUuid_v2(uuid, device)  # the second version tells MIG slices apart

    def attribute(which: int) -> int:
        driver.cuDeviceGetAttribute(ctypes.byref(value := ctypes.c_int()), which, device)
        return value.value

    capability = attribute(_MAJOR), attribute(_MINOR)
    return Gpu(
        name.value.decode(), memory.value, str(UUID(bytes=uuid.raw)), capability, attribute(_COMPUTE_MODE)
    )


def _ask_the_driver() -> tuple[tuple[Gpu, ...], str]:
    """The GPUs, and what is wrong if there is hardware that the driver does not offer."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1")
    present = not hidden and any(Path("/dev").glob("nvidia[0-9]*"))
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return (), "its driver library, libcuda.so.1, cannot be loaded" if present else ""
    status = 0 if hidden else driver.cuInit(0)
    if hidden or status:
        broken = present and not (status == _NO_DEVICE and "CUDA_VISIBLE_DEVICES" in os.environ)
        return (), f"its driver fails to start with CUDA error {status}" if broken else ""
    if not hasattr(driver, "cuDeviceGetUuid_v2"):
        return (), "its driver is older than CUDA 12"
    driver.cuDeviceGetCount(ctypes.byref(count := ctypes.c_int()))
    return tuple(_described(driver, number) for number in range(count.value)), ""


def find_gpus() -> list[Gpu]:
    """The GPUs within CUDA_VISIBLE_DEVICES, in CUDA's order."""
    return list(_ask_the_driver()[0])


def idle_gpus(gpus: Sequence[Gpu]) -> dict[int, str]:
    """By their numbers, those that get no work unless they are named, and why."""
    largest = max((gpu.memory_bytes for gpu in gpus if not gpu.fault), default=0)
    small = f"it has under {_LEAST_SHARE:.0%} of the largest GPU's memory"
    return {
        number: gpu.fault or small
        for number, gpu in enumerate(gpus)
        if gpu.fault or gpu.memory_bytes < _LEAST_SHARE * largest
    }


def resolve_backend(name: str) -> Literal["cuda", "cpu"]:
    if name not in ("auto", "cuda", "cpu"):
        raise SetupError(f"There is no backend {name!r}: use auto, cuda or cpu.")
    if name == "cpu":
        return "cpu"
    gpus, fault = _ask_the_driver()
    if fault:
        raise DeviceError(
            f"There is an NVIDIA GPU, but {fault}. Check the driver with nvidia-smi. {_ON_THE_CPU}"
        )
    if not gpus:
        if name == "cuda":
            raise DeviceError(f"The backend is cuda, but no NVIDIA GPU is visible. {_ON_THE_CPU}")
        return "cpu"
    if all(gpu.fault for gpu in gpus):
        raise DeviceError(f"There is a GPU ({gpus[0].name}), but {gpus[0].fault}. {_ON_THE_CPU}")
    if importlib.util.find_spec("cupy") is None:
        raise DeviceError(
            f"There is a GPU ({gpus[0].name}), but CuPy is not installed. Install 'cupy-cuda13x[ctk]' or "
            f"'cupy-cuda12x[ctk]', whichever CUDA version nvidia-smi shows. {_ON_THE_CPU}"
        )
    return "cuda"


@cache
def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()
