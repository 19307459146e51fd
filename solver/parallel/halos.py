"""One time step of all the slabs of a process, with the exchange of their edges."""

from dataclasses import dataclass
from typing import Any

from outcouple.solver.arrays import Array
from outcouple.solver.backends.slab import Slab
from outcouple.solver.parallel.ranks import Ranks


@dataclass(frozen=True, eq=False)
class _Link:
    """Fills the receiver's ghost on one side. An end that is None is on the rank `peer`."""

    sender: Slab | None
    receiver: Slab | None
    side: int
    wraps: bool
    peer: int
    tag: int
    buffer: Array | None  # host memory, where the receiver cannot read the sender


class Stepper:
    def __init__(
        self, slabs: dict[int, Slab], owners: list[int], ranks: Ranks, asynchronous: bool, through_host: bool
    ) -> None:
        """`slabs` are this rank's, by their number in `owners`, which lists every slab's rank."""
        self.slabs, self.ranks = list(slabs.values()), ranks
        self.asynchronous = asynchronous and len(owners) > 1
        self.links = []
        self._is_coupled = any(ranks.everyones(any(slab.coupled for slab in self.slabs)))
        periodic = self.slabs[0].domain.axes[0].periodic
        for number in range(len(owners)):
            for side, neighbour in enumerate((number - 1, number + 1)):
                wraps = not 0 <= neighbour < len(owners)
                neighbour %= len(owners)
                sender, receiver = slabs.get(neighbour), slabs.get(number)
                local = sender or receiver
                if local is None or (wraps and not periodic):
                    continue
                direct = sender is receiver or (
                    sender is not None
                    and receiver is not None
                    and not through_host
                    and receiver.reaches(sender)
                )
                peer = owners[neighbour if sender is None else number]
                buffer = None if direct else local.halo_buffer()
                self.links.append(_Link(sender, receiver, side, wraps, peer, 2 * number + side, buffer))

    def step(self, step: int, driven: bool) -> None:
        """`step` counts from the start of the round, as the signals do."""
        self._step_diagonally(step, driven)
        self._couple()

    def step_twice(self, step: int, driven: bool) -> None:
        """For slabs that pair their steps. They need the first step's halos, so nothing overlaps those."""
        for slab in self.slabs:
            slab.begin_pair(step, driven, bool(self.links))
        self._exchange()
        for slab in self.slabs:
            slab.finish_pair(step, driven)
        self._exchange()
        self._couple()

    def _exchange(self) -> None:
        if self.links:
            self._finish(*self._start())

    def _couple(self) -> None:
        self.note_changes()
        for slab in self.slabs:
            if slab.coupled:
                slab.couple(slab.coupled)
        if self._is_coupled and self.links:
            # A ghost cannot find its own share of that, which takes the plane beyond it.
            self._exchange()
            self.note_changes()

    def note_changes(self) -> None:
        for slab in self.slabs:
            if slab.coupled:
                slab.note_changes(slab.coupled)

    def _step_diagonally(self, step: int, driven: bool) -> None:
        for slab in self.slabs:
            last = slab.size[0] - 2
            if driven:
                slab.drive("magnetic", step)
            slab.begin_step()
            if self.asynchronous:
                slab.update(range(0, 2), range(1, 2))
                slab.update(range(last - 1, last + 1), range(last, last + 1))
            else:
                slab.update(range(0, last + 1), range(1, last + 1))
            if driven:
                slab.drive("edges", step)
                if not self.asynchronous:
                    slab.drive("interior", step)
        if not self.links:
            return
        copies, requests = self._start()
        if self.asynchronous:
            for slab in self.slabs:
                last = slab.size[0] - 2
                slab.update(range(2, last - 1), range(2, last))
                if driven:
                    slab.drive("interior", step)
        self._finish(copies, requests)

    def _start(self) -> tuple[dict[_Link, Any], list[Any] | None]:
        alone = len(self.slabs) == 1 and self.ranks.size == 1
        ready = {slab: None if alone else slab.mark() for slab in self.slabs}
        copies = {}
        for link in self.links:
            if link.sender is None:
                continue
            mark = ready[link.sender]
            if link.buffer is not None:
                mark = link.sender.send(1 - link.side, link.buffer, [mark])
            if link.receiver is not None:
                source = link.sender if link.buffer is None else link.buffer
                mark = link.receiver.receive(link.side, source, link.wraps, [mark, ready[link.receiver]])
            copies[link] = mark
        on_the_host_already = all(mark is None for mark in copies.values())
        return copies, self._post() if on_the_host_already else None

    def _post(self) -> list[Any]:
        mpi: Any = self.ranks.communicator
        return [
            # As integers, since Open MPI 4 has no float16.
            (mpi.Irecv if link.sender is None else mpi.Isend)(
                link.buffer.view(f"u{link.buffer.itemsize}"), link.peer, link.tag
            )
            for link in self.links
            if link.buffer is not None and (link.sender is None or link.receiver is None)
        ]

    def _finish(self, copies: dict[_Link, Any], requests: list[Any] | None) -> None:
        if requests is None:
            # MPI reads host memory, so the host waits here for the edges; the interiors are already queued.
            for link, mark in copies.items():
                if link.receiver is None:
                    mark.synchronize()
            requests = self._post()
        if requests:
            type(requests[0]).Waitall(requests)
        for link in self.links:
            if link.sender is None and link.receiver is not None and link.buffer is not None:
                # The slab's own edge has just reached the host, so it has finished with its ghost.
                copies[link] = link.receiver.receive(link.side, link.buffer, link.wraps, [])
            for slab in (link.sender, link.receiver):
                if slab is not None:
                    slab.wait(copies[link])
