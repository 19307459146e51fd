"""A fused slab that can also take two steps in one pass.

What E gains between the two is worked out beforehand, as kicks. The sources' is known. The coupling's, and
the neighbours' halos, come from a rehearsal of the first step on just the rows and planes that they need.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from outcouple.solver.arrays import DeviceArray
from outcouple.solver.backends.cuda import programs, runtime
from outcouple.solver.backends.cuda.programs import TWO_STEP_REACH, TwoStepTuning
from outcouple.solver.backends.cuda.slab import CudaSlab
from outcouple.solver.backends.slab import MOST_KICKED
from outcouple.solver.sources.excitation import Excitation
from outcouple.solver.yee.domain import Domain

# `struct Kick` in two_steps.cu
KICK = np.dtype([("values", "i8"), ("corner", "i4", 3), ("size", "i4", 3)], align=True)
NO_KICK = np.zeros(1, KICK)[0]
CELLS, SPOILT_ROWS, EXTRA_PLANES = 4, 4, 3  # of a thread, a tile and a march


@cache
def launch_shape(
    size: tuple[int, int, int], tuning: TwoStepTuning, multiprocessors: int
) -> tuple[tuple[int, int, int], tuple[int, int, int, int]]:
    """The blocks, and their (march, wide, tall, margin), for which a multiprocessor has the least to do.

    A tile keeps whole 32-byte sectors, and needs no margin if it spans its rows.
    """
    planes, columns, rows = size[0] - 2, size[1] // CELLS, size[2]
    widths = {(min(wide, columns), int(wide < columns)) for wide in range(8, tuning.widest + 1, 2)}
    shapes = []
    for wide, margin in widths:
        if (kept := min(tuning.threads // (wide + 2 * margin), TWO_STEP_REACH) - SPOILT_ROWS) < 1:
            continue
        across, layers = -(-columns // wide), -(-rows // kept)
        tall = -(-rows // layers) + SPOILT_ROWS
        for march in range(1, min(planes, tuning.longest_march, TWO_STEP_REACH - EXTRA_PLANES) + 1):
            grid = across, layers, -(-planes // march)
            waves = -(-across * layers * grid[2] // (multiprocessors * tuning.blocks))
            work = waves * (march + EXTRA_PLANES) * ((wide + 4 * margin) * tall + tuning.threads / 2)
            shapes.append((work, grid, (march, wide, tall, margin)))
    return min(shapes)[1:]


class _Kick:
    """A dense box of E round some samples of a slab, and the `places` in it of each group of them."""

    def __init__(self, slab: CudaSlab, groups: list[DeviceArray]) -> None:
        planes, row, nz = slab.size
        index = [slab.to_host(own) for own in groups]
        i, c, k, j = np.unravel_index(np.concatenate(index), (planes, 6, nz, row))
        self.planes, self.rows = range(int(i.min()), int(i.max()) + 1), range(int(k.min()), int(k.max()) + 1)
        columns = range(j.min() // slab.vector * slab.vector, (j.max() | (slab.vector - 1)) + 1)
        self.values = slab.zeros((len(self.planes), 3, len(self.rows), len(columns)), slab.stored)
        spans = self.planes, columns, self.rows
        box = slab.pointer(self.values), [span.start for span in spans], [len(span) for span in spans]
        self.box = np.array([box], KICK)[0]
        inside = i - self.planes.start, c, k - self.rows.start, j - columns.start
        places = np.split(np.ravel_multi_index(inside, self.values.shape), np.cumsum([len(n) for n in index]))
        self.places = [slab.upload(own) for own in places[:-1]]


def _can_kick(excitation: Excitation) -> bool:
    """Whether the sources drive E alone, in a small enough box."""
    taps = excitation.taps
    cells = np.prod([np.ptp(index) + 1.0 for index in (taps.i, taps.j, taps.k)])
    return bool(np.all(taps.component < 3) and cells <= MOST_KICKED * excitation.domain.grid.cells)


class TwoStepSlab(CudaSlab):
    def __init__(
        self, domain: Domain, span: range, excitation: Excitation, round_steps: int, gpu: int, half: bool
    ) -> None:
        super().__init__(domain, span, excitation, round_steps, gpu, True, half)
        self.scheme = "two-step"
        self.tune_pairs(programs.two_step_tuning(runtime.shared_bytes(gpu), half))
        self._kicks_sources = _can_kick(excitation)
        sources = [own for name in ("edges", "interior") if (own := self.injections[name])]
        self._sources = self._coupling = None
        with self.activated():
            if sources and self._kicks_sources:
                kick = _Kick(self, [own.index for own in sources])
                self._sources = kick, [replace(own, index=kick.places[n]) for n, own in enumerate(sources)]
            if self.coupled:
                kick = _Kick(self, [self.coupled.index])
                self._coupling = kick, replace(self.coupled, index=kick.places[0])

    def _is_doubled(self, name: str) -> bool:
        return True

    def tune_pairs(self, tuning: TwoStepTuning) -> None:
        self._pair_tuning, half = tuning, self.stored is np.float16
        program = programs.two_step_program(self.domain, tuning, self.has_loss, self.has_poles, half)
        kernel = self._kernels["step_twice"] = runtime.module(program, self.gpu).get_function("step_twice")
        with runtime.on(self.gpu):
            kernel.max_dynamic_shared_size_bytes = tuning.shared_bytes(half)
        self._graphs.clear()

    def pairs_steps(self, driven: bool) -> bool:
        return self._kicks_sources or not driven

    def begin_pair(self, step: int, driven: bool, has_neighbours: bool) -> None:
        self.begin_step()
        if has_neighbours:
            for edge in (1, self.size[0] - 2):
                self._march(range(edge, edge + 1), range(self.size[2]), for_e_alone=True)
            if driven:
                self.drive("edges", step)
        if self._coupling and self.coupled:
            kick, into_the_kick = self._coupling
            self._march(kick.planes, kick.rows, for_e_alone=True)
            for which in ("edges", "interior") if driven else ():
                self.drive(which, step)
            self.note_changes(self.coupled)
            self._couple_into(kick.values, into_the_kick, gains_alone=True)

    def finish_pair(self, step: int, driven: bool) -> None:
        sources, coupling = NO_KICK, self._coupling[0].box if self._coupling else NO_KICK
        if driven and self._sources:
            kick, injections = self._sources
            self.device.use()
            kick.values.data.memset_async(0, kick.values.nbytes, self.stream)
            for injection in injections:
                self._inject_into(kick.values, injection, step)
            sources = kick.box
        tuning = self._pair_tuning
        grid, tile = launch_shape(self.size, tuning, runtime.multiprocessors(self.gpu))
        _, wide, tall, margin = tile
        self._launch(
            "step_twice",
            grid,
            self.layout[0],
            sources,
            coupling,
            *tile,
            threads=-(-(wide + 2 * margin) * tall // 32) * 32,
            shared_bytes=tuning.shared_bytes(self.stored is np.float16),
        )
        for which in ("edges", "interior") if driven else ():
            self.drive(which, step + 1)
