"""A slab in host memory."""

import math
from typing import Any

import numba
import numpy as np

from outcouple.solver.arrays import Array, Floats, Ints
from outcouple.solver.backends.cpu import transfers
from outcouple.solver.backends.cpu.simd import WIDTH
from outcouple.solver.backends.cpu.update import update, update_threaded
from outcouple.solver.backends.devices import processor_name
from outcouple.solver.backends.slab import Coupled, Injection, Sampling, Slab
from outcouple.solver.sources.excitation import Excitation
from outcouple.solver.yee.domain import Domain

# With less work than this for each, threads cost more to wake than they save.
CELLS_FOR_A_THREAD = 15_000


class CpuSlab(Slab):
    xp = np
    vector = WIDTH
    scheme = "fused"

    def __init__(
        self, domain: Domain, span: range, excitation: Excitation, round_steps: int, threads: int
    ) -> None:
        self.device_name = processor_name()
        self.threads = min(threads, numba.config.NUMBA_NUM_THREADS)
        super().__init__(domain, span, excitation, round_steps)
        self._halo_phases = (domain.period_phases[:, 0] ** np.array([[-1], [1], [0]])).astype(np.complex64)
        if self.threads > 1:
            numba.set_num_threads(self.threads)

    def scratch(self, shape: int | tuple[int, ...], dtype: type) -> Array:
        """Aligned to a cache line, so that no vector straddles two."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        memory = np.zeros(size + 64, np.uint8)
        start = -memory.ctypes.data % 64
        return memory[start : start + size].view(dtype).reshape(shape)

    def upload(self, array: Array) -> Array:
        copy = self.scratch(array.shape, array.dtype.type)
        copy[...] = array
        return copy

    def to_host(self, array: Array) -> Array:
        return array

    def pointer(self, array: Array) -> int:
        return int(array.ctypes.data)

    def keep_stepping(self, members: Ints) -> None:
        super().keep_stepping(members)
        self.members = members.astype(np.int32)
        self._lanes = np.add.outer(members * self.domain.parts, np.arange(self.domain.parts)).ravel()

    def warm_up(self) -> None:
        if self.threads > 1:
            update_threaded(self.layout, 0, 0, 0, 0, 0, 1)
        update(self.layout, 0, 0, 0, 0, 0)
        for injection in filter(None, self.injections.values()):
            arrays = injection.index, injection.weights, injection.signal
            transfers.inject(self.fields, self.members[:0], *arrays, self.signals[0])
        transfers.sum_of_squares(self.fields[0, :0])

    def _pieces(self, planes: int) -> int:
        """The pieces to cut each member into so that the threads get equal shares, or 0 for no threads."""
        cells = planes * self.size[1] * self.size[2] * self.active * self.domain.parts
        threads = min(self.threads, cells // CELLS_FOR_A_THREAD)
        return min(threads // math.gcd(threads, self.active), planes) if threads > 1 else 0

    def update(self, magnetic: range, electric: range) -> None:
        spans = magnetic.start, magnetic.stop, electric.start, electric.stop
        if pieces := self._pieces(len(magnetic)):
            update_threaded(self.layout, self.active, *spans, pieces)
        else:
            update(self.layout, self.active, *spans)

    def inject(self, injection: Injection, step: int) -> None:
        arrays = injection.index, injection.weights, injection.signal
        transfers.inject(self.fields, self.members, *arrays, self.signals[step])

    def note_changes(self, coupled: Coupled) -> None:
        transfers.note_changes(self.fields, self._lanes, coupled.index, coupled.before, coupled.changed)

    def couple(self, coupled: Coupled) -> None:
        links = coupled.links
        arrays = links.first, links.index, links.weight, links.turn, links.phases
        transfers.couple(self.fields, self.members, coupled.index, coupled.before, coupled.changed, *arrays)

    def load_signals(self, shared: Floats) -> None:
        self.signals[: len(shared), : shared.shape[1]] = shared
        for first, gains in self.lines:
            transfers.step_line(gains, self.line_fields, self.signals[: len(shared)], first)

    def sample(self, sampling: Sampling, samples: Array) -> None:
        arrays = sampling.first, sampling.index, sampling.weight, sampling.turn, sampling.phases
        transfers.sample(self.fields, self.members, *arrays, samples)

    def accumulate(self, samples: Array, phases: Array, magnetic: Array, spectra: Array) -> None:
        transfers.accumulate(samples, self.members, phases, magnetic, spectra)

    def products(self, spectra: Array, weights: Array, shift: int) -> Floats:
        out = np.zeros((*spectra.shape[:2], len(weights)))
        transfers.products(spectra, weights, shift, out)
        return out

    def sum_of_squares(self) -> float:
        return transfers.sum_of_squares(self.fields.reshape(-1))

    def send(self, side: int, buffer: Array, after: list[Any]) -> None:
        start = self.halo_start(side, ghost=False)
        buffer[...] = self.fields[:, start : start + self.halo_floats]

    def receive(self, side: int, source: Slab | Array, wraps: bool, after: list[Any]) -> None:
        if isinstance(source, CpuSlab):
            origin, start = source.fields, source.halo_start(1 - side, ghost=False)
        else:
            origin, start = np.asarray(source), 0
        phases = self._halo_phases[side if wraps else 2]
        transfers.copy_halo(
            self.fields, self.halo_start(side, True), origin, start, self.halo_floats, self.members, phases
        )
