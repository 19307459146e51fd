"""Sharing a machine's GPUs among solve jobs.

Starting Python and CUDA takes longer than a typical solve. So each GPU has a few seats: a job takes
seats in proportion to its memory, prepares there, and then takes its turn to step, alone.
"""

import math
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from outcouple.workflow.cache.locks import lock, try_lock

SEATS = 5  # on an H100, a coarse run steps for 0.15 s and needs 0.6 s of the host
CONTEXT_BYTES = 800e6  # a process's CUDA context, with room for kernels and monitors


def gpus_and_seats(memory_bytes: float, slabs: int, gpu_memory: Sequence[int]) -> tuple[int, int]:
    """How many GPUs a solve takes, and how many seats on each. It takes more GPUs to fit."""
    smallest = min(gpu_memory)
    count = min(max(slabs, math.ceil(memory_bytes / (smallest - CONTEXT_BYTES))), len(gpu_memory))
    return count, min(SEATS, math.ceil(SEATS * (memory_bytes / count + CONTEXT_BYTES) / smallest))


def visible_ids(count: int) -> list[str]:
    """The names by which CUDA_VISIBLE_DEVICES knows the `count` GPUs that this process sees."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [name.strip() for name in listed.split(",")][:count] if listed else [str(n) for n in range(count)]


@dataclass(frozen=True)
class Seating:
    ids: list[str]
    folder: Path

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Have these GPUs alone. Every job locks in one order, so no two wait for each other."""
        with ExitStack() as held:
            for gpu in sorted(self.ids):
                held.enter_context(lock(_lock_file(self.folder, gpu, "turn")))
            yield


@contextmanager
def seated(ids: Sequence[str], count: int, seats: int, folder: Path | None = None) -> Iterator[Seating]:
    """Wait for `seats` seats on each of the `count` least busy GPUs.

    The locks belong to the machine, so studies in different folders share its GPUs too.
    """
    folder = folder or Path(tempfile.gettempdir(), f"outcouple-gpus-{os.getuid()}")
    while (taken := _take_seats(ids, count, seats, folder)) is None:
        time.sleep(0.1)
    with ExitStack() as held:
        for files in taken.values():
            for file in files:
                held.enter_context(file)
        yield Seating([gpu for gpu in ids if gpu in taken], folder)


def _take_seats(
    ids: Sequence[str], count: int, seats: int, folder: Path
) -> dict[str, list[IO[bytes]]] | None:
    with lock(folder / "seating"):
        free = {
            gpu: [file for seat in range(SEATS) if (file := try_lock(_lock_file(folder, gpu, f"seat{seat}")))]
            for gpu in ids
        }
        chosen = sorted(ids, key=lambda gpu: -len(free[gpu]))[:count]
        enough = all(len(free[gpu]) >= seats for gpu in chosen)
        for gpu, files in free.items():
            for file in files[seats if enough and gpu in chosen else 0 :]:
                file.close()
        return {gpu: free[gpu][:seats] for gpu in chosen} if enough else None


def _lock_file(folder: Path, gpu: str, name: str) -> Path:
    return folder / f"{gpu.replace('/', '-')}.{name}"  # the name of a MIG slice may hold slashes
