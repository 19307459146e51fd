"""What other programs hold of the GPUs. CUDA itself would tell only after making a context on each."""

import re
import shutil
import subprocess
import time
from dataclasses import dataclass
from functools import lru_cache

_FRESH_S = 2


@dataclass(frozen=True)
class Load:
    """By UUID. Nothing is known of a MIG slice, or without nvidia-smi."""

    free_bytes: dict[str, int]
    in_use: set[str]


def gpu_load() -> Load:
    return _load_at(time.monotonic() // _FRESH_S)


@lru_cache(maxsize=1)
def _load_at(_: float) -> Load:
    free = re.findall(r"GPU-(\S+), (\d+)", _listed("gpu=uuid,memory.free"))
    in_use = re.findall(r"GPU-(\S+)", _listed("compute-apps=gpu_uuid"))
    return Load({uuid: int(mebibytes) << 20 for uuid, mebibytes in free}, set(in_use))


def _listed(query: str) -> str:
    if not (program := shutil.which("nvidia-smi")):
        return ""
    line = [program, f"--query-{query}", "--format=csv,noheader,nounits"]
    return subprocess.run(line, capture_output=True, text=True).stdout
