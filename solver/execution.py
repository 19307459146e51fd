"""Where a solve runs, and the making of its slabs there."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import psutil

from outcouple.solver.arrays import Floats
from outcouple.solver.devices import find_gpus, resolve_backend, usable_cores
from outcouple.solver.domain import Domain
from outcouple.solver.errors import DeviceError, SetupError
from outcouple.solver.excitation import Excitation
from outcouple.solver.partition import deal, plane_bytes
from outcouple.solver.ranks import Ranks
from outcouple.solver.slab import Slab

# The rest of the free memory is left for tables, the far field and the libraries.
USABLE_SHARE = 0.92


@dataclass(frozen=True)
class Execution:
    """See docs/solver-api.md. But for `precision`, none of it changes the result beyond rounding."""

    backend: str = "auto"
    devices: int = 1
    halo: Literal["async", "sync"] = "async"
    scheme: Literal["auto", "two-pass", "fused"] = "auto"
    threads: int | None = None
    gpus: Sequence[int] | None = None
    communicator: Any = None
    through_host: bool = False
    turn: Callable[[], AbstractContextManager[object]] = nullcontext
    precision: Literal["single", "half"] = "single"

    def __post_init__(self) -> None:
        if self.halo not in ("async", "sync"):
            raise SetupError(f"There is no halo scheme {self.halo!r}: use async or sync.")
        if self.scheme not in ("auto", "two-pass", "fused"):
            raise SetupError(f"There is no scheme {self.scheme!r}: use auto, two-pass or fused.")
        if self.precision not in ("single", "half"):
            raise SetupError(f"There is no precision {self.precision!r}: use single or half.")
        if self.devices < 1 or (self.threads is not None and self.threads < 1):
            raise SetupError("`devices` and `threads` must be 1 or more.")


def make_slabs(
    execution: Execution,
    ranks: Ranks,
    domain: Domain,
    excitation: Excitation,
    round_steps: int,
    monitor_bytes: Floats,
) -> tuple[dict[int, Slab], list[int]]:
    """This rank's slabs by their number, and the rank of every slab. `monitor_bytes` is for each plane."""
    fields, memories = plane_bytes(domain)
    half = execution.precision == "half"
    fields = fields / 2 if half else fields
    cost, least = fields + memories, fields + memories + monitor_bytes
    place, neighbours = ranks.place_on_host()
    count = max(execution.devices, ranks.size)
    count = count // ranks.size + (ranks.rank < count % ranks.size)
    with ranks.together():
        on_gpu = resolve_backend(execution.backend) == "cuda"
        if on_gpu:
            from outcouple.solver.cuda import runtime
            from outcouple.solver.cuda.slab import CudaSlab, fused_can_step, fused_is_faster

            numbers = _gpu_numbers(execution)
            if ranks.size == 1:  # A problem too large for the GPUs asked for spreads over more.
                while (
                    count < len(numbers)
                    and sum(map(runtime.free_bytes, numbers[:count])) * USABLE_SHARE < least.sum()
                ):
                    count += 1
            chosen = [numbers[(place * count + n) % len(numbers)] for n in range(count)]
            sharing = [
                chosen.count(gpu) * -(-neighbours * len(set(chosen)) // len(numbers)) for gpu in chosen
            ]
            measure = ranks.size > 1 or len(set(chosen)) > 1
            speeds = [
                (runtime.copy_bandwidth(gpu) if measure else 1) / n
                for gpu, n in zip(chosen, sharing, strict=True)
            ]
            room = [
                USABLE_SHARE * runtime.free_bytes(gpu) / n for gpu, n in zip(chosen, sharing, strict=True)
            ]
            if execution.scheme == "fused" and not fused_can_step(domain):
                raise SetupError(
                    "The fused scheme steps real 3-D fields without a UPML or periodic y or z: use auto."
                )
        elif half:
            raise SetupError("Half precision needs the cuda backend: use single precision on the CPU.")
        else:
            threads = execution.threads or max(1, usable_cores() // neighbours)
            speeds = [threads / count] * count
            room = [USABLE_SHARE * psutil.virtual_memory().available / (neighbours * count)] * count
    offers = ranks.everyones((speeds, room, on_gpu))
    owners = [rank for rank, offer in enumerate(offers) for _ in offer[0]]
    speeds, room = [s for offer in offers for s in offer[0]], [r for offer in offers for r in offer[1]]
    slabs: dict[int, Slab] = {}
    with ranks.together():
        if len({offer[2] for offer in offers}) > 1:
            raise DeviceError("Some ranks have a GPU and some have none: name one backend for all.")
        doubled = least + fields + memories / 2
        spans = deal(cost, doubled if on_gpu and execution.scheme == "fused" else least, speeds, room)
        mine = [number for number, owner in enumerate(owners) if owner == ranks.rank]
        if on_gpu:
            fits = all(doubled[span].sum() <= free for span, free in zip(spans, room, strict=True))
            fused = execution.scheme == "fused" or (
                execution.scheme == "auto" and fits and fused_is_faster(domain)
            )
            for number, gpu in zip(mine, chosen, strict=True):
                slabs[number] = CudaSlab(domain, spans[number], excitation, round_steps, gpu, fused, half)
        else:
            from outcouple.solver.cpu.slab import CpuSlab

            slabs = {n: CpuSlab(domain, spans[n], excitation, round_steps, threads) for n in mine}
    return slabs, owners


def _gpu_numbers(execution: Execution) -> list[int]:
    visible = len(find_gpus())
    numbers = list(range(visible) if execution.gpus is None else execution.gpus)
    if not numbers or not np.isin(numbers, np.arange(visible)).all():
        raise DeviceError(f"gpus = {numbers}, but the visible GPUs are numbered 0 to {visible - 1}.")
    return numbers
