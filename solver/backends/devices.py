"""The hardware that is there. Nothing here loads CuPy or makes a CUDA context."""

import ctypes
import importlib.util
import os
import platform
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from outcouple.solver.errors import DeviceError, SetupError

_NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE
_ON_THE_CPU = "To run on the CPU instead, set the backend to cpu."


@dataclass(frozen=True)
class Gpu:
    name: str
    memory_bytes: int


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
    count, gpus = ctypes.c_int(), []
    driver.cuDeviceGetCount(ctypes.byref(count))
    for number in range(count.value):
        device, name, memory = ctypes.c_int(), ctypes.create_string_buffer(256), ctypes.c_size_t()
        driver.cuDeviceGet(ctypes.byref(device), number)
        driver.cuDeviceGetName(name, len(name), device)
        driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
        gpus.append(Gpu(name.value.decode(), memory.value))
    return tuple(gpus), ""


def find_gpus() -> list[Gpu]:
    """The GPUs within CUDA_VISIBLE_DEVICES, in CUDA's order."""
    return list(_ask_the_driver()[0])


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
