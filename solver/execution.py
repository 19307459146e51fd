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
    scheme: Literal["auto", "two-pass", "fused", "two-step"] = "auto"
    threads: int | None = None
    gpus: Sequence[int] | None = None
    communicator: Any = None
    through_host: bool = False
    turn: Callable[[], AbstractContextManager[object]] = nullcontext
    precision: Literal["single", "half"] = "single"

    def __post_init__(self) -> None:
        if self.halo not in ("async", "sync"):
            raise SetupError(f"There is no halo scheme {self.halo!r}: use async or sync.")
        if self.scheme not in ("auto", "two-pass", "fused", "two-step"):
            raise SetupError(f"There is no scheme {self.scheme!r}: use auto, two-pass, fused or two-step.")
        if self.precision not in ("single", "half"):
            raise SetupError(f"There is no precision {self.precision!r}: use single or half.")
        if self.devices < 1 or (self.threads is not None and self.threads < 1):
            raise SetupError("`devices` and `threads` must be 1 or more.")


@dataclass(frozen=True)
class _Offer:
    """What a rank has for one slab."""

    rank: int
    gpu: int | None
    speed: float
    room: float  # bytes


def make_slabs(
    execution: Execution,
    ranks: Ranks,
    domain: Domain,
    excitation: Excitation,
    round_steps: int,
    monitor_bytes: Floats,
) -> tuple[dict[int, Slab], list[int]]:
    """This rank's slabs by their number, and the rank of every slab. `monitor_bytes` is for each plane."""
    half = execution.precision == "half"
    fields, memories = plane_bytes(domain)
    fields = fields / 2 if half else fields
    in_place = fields + memories + monitor_bytes
    needs = {
        "two-pass": in_place,
        "fused": in_place + fields + memories / 2,
        "two-step": in_place + fields + 2 * memories,
    }
    place, neighbours = ranks.place_on_host()
    count = len(range(ranks.rank, max(execution.devices, ranks.size), ranks.size))
    threads = execution.threads or max(1, usable_cores() // neighbours)
    with ranks.together():
        if on_gpu := resolve_backend(execution.backend) == "cuda":
            own = _gpu_offers(execution, ranks, count, place, neighbours, in_place.sum())
        elif half:
            raise SetupError("Half precision needs the cuda backend: use single precision on the CPU.")
        else:
            room = USABLE_SHARE * psutil.virtual_memory().available / (neighbours * count)
            own = [_Offer(ranks.rank, None, threads / count, room)] * count
    offers = [offer for some in ranks.everyones(own) for offer in some]
    speeds, rooms = [offer.speed for offer in offers], [offer.room for offer in offers]
    mine = [number for number, offer in enumerate(offers) if offer.rank == ranks.rank]
    slabs: dict[int, Slab] = {}
    with ranks.together():
        if len({offer.gpu is None for offer in offers}) > 1:
            raise DeviceError("Some ranks have a GPU and some have none: name one backend for all.")
        if on_gpu:
            from outcouple.solver.cuda.schemes import cuda_slab, schemes_to_try

            # The fastest scheme that there is room for; failing that, the last one's needs are reported.
            *faster, scheme = schemes_to_try(domain, execution.scheme, half, len(offers))
            spans = deal(fields + memories, needs[scheme], speeds, rooms)
            for other in reversed(faster):
                if all(needs[other][span].sum() <= room for span, room in zip(spans, rooms, strict=True)):
                    scheme = other
            for n in mine:
                slabs[n] = cuda_slab(
                    scheme, domain, spans[n], excitation, round_steps, offers[n].gpu or 0, half
                )
        else:
            from outcouple.solver.cpu.slab import CpuSlab

            spans = deal(fields + memories, in_place, speeds, rooms)
            slabs = {n: CpuSlab(domain, spans[n], excitation, round_steps, threads) for n in mine}
    return slabs, [offer.rank for offer in offers]


def _gpu_offers(
    execution: Execution, ranks: Ranks, count: int, place: int, neighbours: int, needed: float
) -> list[_Offer]:
    """The slabs of a machine's ranks take its GPUs in turn, and share those that get several."""
    from outcouple.solver.cuda.runtime import copy_bandwidth, free_bytes

    visible = len(find_gpus())
    numbers = list(range(visible) if execution.gpus is None else execution.gpus)
    if not numbers or not np.isin(numbers, np.arange(visible)).all():
        raise DeviceError(f"gpus = {numbers}, but the visible GPUs are numbered 0 to {visible - 1}.")
    # A problem too large for the GPUs that were asked for spreads over more.
    while (
        ranks.size == 1
        and count < len(numbers)
        and USABLE_SHARE * sum(map(free_bytes, numbers[:count])) < needed
    ):
        count += 1
    taken = [numbers[n % len(numbers)] for n in range(neighbours * count)]
    alike = ranks.size == 1 and len(set(taken)) == 1
    return [
        _Offer(
            ranks.rank,
            gpu,
            (1.0 if alike else copy_bandwidth(gpu)) / taken.count(gpu),
            USABLE_SHARE * free_bytes(gpu) / taken.count(gpu),
        )
        for gpu in taken[place * count : (place + 1) * count]
    ]
