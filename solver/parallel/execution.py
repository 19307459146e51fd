"""Where a solve runs, and the making of its slabs there."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import psutil

from outcouple.solver.arrays import Floats
from outcouple.solver.backends.devices import find_gpus, idle_gpus, resolve_backend
from outcouple.solver.backends.slab import Slab
from outcouple.solver.cores import usable_threads
from outcouple.solver.errors import DeviceError, SetupError, require_count
from outcouple.solver.parallel.partition import deal, plane_bytes, scheme_bytes
from outcouple.solver.parallel.ranks import Ranks
from outcouple.solver.sources.excitation import Excitation
from outcouple.solver.yee.domain import Domain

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
        require_count("devices", self.devices)
        require_count("threads", 1 if self.threads is None else self.threads)


@dataclass(frozen=True)
class _Offer:
    """A device that a rank has for one slab. Slabs on the same device share its speed and room."""

    rank: int
    gpu: int | None
    device: tuple[str, str]  # its machine, and its place there
    speed: float
    room: float  # bytes
    shared_bytes: int = 0  # of a block of a GPU's threads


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
    needs = scheme_bytes(fields, memories, monitor_bytes)
    in_place = needs["two-pass"]
    hosts, total = ranks.hosts(), max(execution.devices, ranks.size)
    counts = {
        rank: len(range(rank, total, ranks.size))
        for rank, host in enumerate(hosts)
        if host == hosts[ranks.rank]
    }
    threads = execution.threads or max(1, usable_threads() // len(counts))
    with ranks.together():
        if on_gpu := resolve_backend(execution.backend) == "cuda":
            own = _gpu_offers(execution, ranks, hosts[ranks.rank], counts, in_place.sum())
        elif half:
            raise SetupError("Half precision needs the cuda backend: use single precision on the CPU.")
        else:
            room = USABLE_SHARE * psutil.virtual_memory().available
            own = [
                _Offer(ranks.rank, None, (hosts[ranks.rank], "cpu"), threads * len(counts), room)
            ] * counts[ranks.rank]
    offers = [offer for some in ranks.everyones(own) for offer in some]
    sharing = Counter(offer.device for offer in offers)
    speeds = [offer.speed / sharing[offer.device] for offer in offers]
    rooms = [offer.room / sharing[offer.device] for offer in offers]
    mine = [number for number, offer in enumerate(offers) if offer.rank == ranks.rank]
    slabs: dict[int, Slab] = {}
    with ranks.together():
        if len({offer.gpu is None for offer in offers}) > 1:
            raise DeviceError("Some ranks have a GPU and some have none: name one backend for all.")
        if on_gpu:
            from outcouple.solver.backends.cuda.schemes import cuda_slab, schemes_to_try

            # The fastest scheme that there is room for; failing that, the last one's needs are reported.
            shared = min(offer.shared_bytes for offer in offers)
            *faster, scheme = schemes_to_try(domain, execution.scheme, half, len(offers), shared)
            spans = deal(fields + memories, needs[scheme], speeds, rooms)
            for other in reversed(faster):
                if all(needs[other][span].sum() <= room for span, room in zip(spans, rooms, strict=True)):
                    scheme = other
            for n in mine:
                slabs[n] = cuda_slab(
                    scheme, domain, spans[n], excitation, round_steps, offers[n].gpu or 0, half
                )
        else:
            from outcouple.solver.backends.cpu.slab import CpuSlab

            spans = deal(fields + memories, in_place, speeds, rooms)
            slabs = {n: CpuSlab(domain, spans[n], excitation, round_steps, threads) for n in mine}
    return slabs, [offer.rank for offer in offers]


def _gpu_offers(
    execution: Execution, ranks: Ranks, host: str, counts: dict[int, int], needed: float
) -> list[_Offer]:
    """`counts` are the slabs of each rank on this machine. The ranks take its GPUs in turn."""
    from outcouple.solver.backends.cuda.runtime import copy_bandwidth, free_bytes, shared_bytes

    gpus = find_gpus()
    visible, idle = range(len(gpus)), idle_gpus(gpus)
    numbers = [n for n in visible if n not in idle] if execution.gpus is None else list(execution.gpus)
    if not numbers or not np.isin(numbers, visible).all():
        raise DeviceError(f"gpus = {numbers}, but the visible GPUs are numbered 0 to {visible[-1]}.")
    for number in numbers:
        if fault := gpus[number].fault:
            raise DeviceError(f"GPU {number} ({gpus[number].name}) cannot solve: {fault}.")
    count = counts[ranks.rank]
    # Ranks share a GPU only if there are too few.
    place = sorted(counts).index(ranks.rank)
    numbers = numbers[place % len(numbers) :: len(counts)]
    # A problem too large for the GPUs that were asked for spreads over more.
    while (
        ranks.size == 1
        and count < len(numbers)
        and USABLE_SHARE * sum(map(free_bytes, numbers[:count])) < needed
    ):
        count += 1
    taken = [numbers[n % len(numbers)] for n in range(count)]
    alike = ranks.size == 1 and len(set(taken)) == 1
    return [
        _Offer(
            ranks.rank,
            gpu,
            (host, gpus[gpu].uuid),
            1.0 if alike else copy_bandwidth(gpu),
            USABLE_SHARE * free_bytes(gpu),
            shared_bytes(gpu),
        )
        for gpu in taken
    ]
