"""Sharing a machine's GPUs among solve jobs.

Starting Python and CUDA takes longer than a typical solve. So each GPU has a few seats: a job takes
seats in proportion to its memory, prepares there, and then takes its turn to step, alone.
"""

import math
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

from outcouple.solver.backends.devices import Gpu, idle_gpus
from outcouple.solver.parallel.execution import USABLE_SHARE
from outcouple.workflow.cache.locks import lock, try_lock
from outcouple.workflow.machine.gpu_load import gpu_load

SEATS = 5  # on an H100, a coarse run steps for 0.15 s and needs 0.6 s of the host
CONTEXT_BYTES = 800e6  # a process's CUDA context, with room for kernels and monitors


@dataclass(frozen=True)
class Card:
    """A GPU that gets jobs."""

    name: str
    """In this study's CUDA_VISIBLE_DEVICES. Another study may number it otherwise."""
    uuid: str
    memory_bytes: int
    is_exclusive: bool = False

    @property
    def room(self) -> float:
        return USABLE_SHARE * (self.memory_bytes - CONTEXT_BYTES)


def cards_of(gpus: Sequence[Gpu]) -> list[Card]:
    """From the GPUs that this process sees."""
    listed, idle = os.environ.get("CUDA_VISIBLE_DEVICES"), idle_gpus(gpus)
    names = listed.split(",") if listed else map(str, range(len(gpus)))
    return [
        Card(name.strip(), gpu.uuid, gpu.memory_bytes, gpu.is_exclusive)
        for number, (name, gpu) in enumerate(zip(names, gpus, strict=False))
        if number not in idle
    ]


@dataclass(frozen=True)
class Claim:
    """A job takes `count` of these cards, and so many seats on each."""

    count: int
    seats: Mapping[Card, int]
    least_bytes: float = 0.0
    """That must be free on each."""


def claim(cards: Sequence[Card], memory_bytes: float = 0.0, growth: float = 1.0, slabs: int = 1) -> Claim:
    """A solve takes more GPUs to fit. Its seats are for all that it grows to."""
    ranked = sorted(cards, key=lambda card: -card.memory_bytes)
    count = min(slabs, len(ranked))
    while count < len(ranked) and sum(card.room for card in ranked[:count]) < memory_bytes:
        count += 1
    roomy = [card for card in ranked if card.room >= memory_bytes / count]
    if len(roomy) < count:  # The solver then cuts uneven slabs.
        return Claim(count, dict.fromkeys(ranked[:count], SEATS))
    ample = [card for card in roomy if card.room >= growth * memory_bytes / count]
    roomy = ample if len(ample) >= count else roomy
    taken = growth * memory_bytes / count + CONTEXT_BYTES
    shares = {card: 1 if card.is_exclusive else min(1, taken / card.memory_bytes) for card in roomy}
    seats = {card: math.ceil(SEATS * share) for card, share in shares.items()}
    return Claim(count, seats, memory_bytes / count + CONTEXT_BYTES)


@dataclass(frozen=True)
class Seating:
    """The seats are held for as long as their files are open."""

    files: Mapping[Card, Sequence[IO[bytes]]]
    folder: Path

    @property
    def names(self) -> list[str]:
        return [card.name for card in self.files]

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Have these GPUs alone. Every job locks in one order, so no two wait for each other."""
        with ExitStack() as held:
            for uuid in sorted(card.uuid for card in self.files):
                held.enter_context(lock(self.folder / f"{uuid}.turn"))
            yield


_seatings: list[Seating] = []


def seat_this_process(wanted: Claim) -> Seating:
    """Wait for seats, and narrow the process to their GPUs. That must come before CUDA starts.

    It keeps them to its end, as it does its CUDA context. The locks belong to the machine, so studies in
    different folders share its GPUs too.
    """
    folder = Path(tempfile.gettempdir(), f"outcouple-gpus-{os.getuid()}")
    doors: list[IO[bytes]] = []
    while not _seatings:
        if seating := take_seats(wanted, folder, doors):
            _seatings.append(seating)
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(seating.names)
        else:
            time.sleep(0.1)
    return _seatings[0]


def take_seats(wanted: Claim, folder: Path, doors: list[IO[bytes]] | None = None) -> Seating | None:
    """On the least busy of the cards that have enough free, if there are that many.

    Otherwise a large job keeps the `doors` of those cards shut until its next try, or small jobs would take
    each seat as it falls free.
    """
    with lock(folder / "seating"), ExitStack() as opened:

        def held(card: Card, name: str) -> IO[bytes] | None:
            if file := try_lock(folder / f"{card.uuid}.{name}"):
                opened.callback(lambda: file in kept or file.close())
            return file

        kept: list[IO[bytes]] = []
        while doors:
            doors.pop().close()
        door_of = {card: door for card in wanted.seats if (door := held(card, "door"))}
        free = {card: [file for n in range(SEATS) if (file := held(card, f"seat{n}"))] for card in door_of}
        for card in _taken_by_others(wanted, [card for card in free if len(free[card]) == SEATS]):
            del free[card]
        ranked = sorted(free, key=lambda card: (len(free[card]) < wanted.seats[card], -len(free[card])))
        if len(chosen := ranked[: wanted.count]) < wanted.count:
            return None
        files = {card: free[card][: wanted.seats[card]] for card in free if card in chosen}
        if all(len(own) == wanted.seats[card] for card, own in files.items()):
            kept += chain(*files.values())
            return Seating(files, folder)
        if doors is not None and sum(wanted.seats[card] for card in chosen) > 1:
            kept += (door_of[card] for card in chosen)
            doors += kept
        return None


def _taken_by_others(wanted: Claim, empty: list[Card]) -> list[Card]:
    """Of cards with no job of ours. If too few would be left, the job goes ahead, and says what is wrong."""
    if not empty or len(wanted.seats) == wanted.count:
        return []
    load = gpu_load()
    taken = [
        card
        for card in empty
        if load.free_bytes.get(card.uuid, math.inf) < wanted.least_bytes
        or (card.is_exclusive and card.uuid in load.in_use)
    ]
    return taken if len(wanted.seats) - len(taken) >= wanted.count else []
