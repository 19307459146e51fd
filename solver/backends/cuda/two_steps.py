"""A fused slab that can also take two steps in one pass."""

import numpy as np

from outcouple.solver.arrays import DeviceArray
from outcouple.solver.backends.cuda import programs, runtime
from outcouple.solver.backends.cuda.programs import TWO_STEP_CELLS, TWO_STEP_MARCH, TWO_STEP_ROWS
from outcouple.solver.backends.cuda.slab import CudaSlab
from outcouple.solver.sources.currents import SHARED_SIGNALS
from outcouple.solver.sources.excitation import Excitation
from outcouple.solver.yee.domain import Domain

# `struct More` in two_steps.cu
MORE = np.dtype(
    [("previous_psi_e", "i8", 3), ("kick", "i8"), ("signal", "i8"), ("corner", "i4", 3), ("size", "i4", 3)],
    align=True,
)
MOST_KICKED_CELLS = 100_000


class TwoStepSlab(CudaSlab):
    """The whole grid: a neighbour's halo would be needed between the two steps."""

    def __init__(
        self, domain: Domain, span: range, excitation: Excitation, round_steps: int, gpu: int, half: bool
    ) -> None:
        super().__init__(domain, span, excitation, round_steps, gpu, True, half)
        self.scheme = "two-step"
        program = programs.two_step_program(domain, self.has_loss, half)
        self._kernels["step_twice"] = runtime.module(program, gpu).get_function("step_twice")
        with self.activated():
            self._spare_psi_e, *self._between = (
                [self.zeros(self.state[f"psi_{field}{a}"][0].shape, np.float32) for a in range(3)]
                for field in "eeh"
            )
            self._more = np.zeros(1, MORE)
            self._kick = self._gather_sources()

    def _gather_sources(self) -> DeviceArray:
        """The sources as a dense box for the kernel, or None if they are too wide or have several signals."""
        parts = [part for name in ("edges", "interior") if (part := self.injections[name])]
        if self.excitation.signal_count > SHARED_SIGNALS or not parts:
            return None
        planes, row, nz = self.size
        index = np.concatenate([self.to_host(part.index) for part in parts])
        i, c, k, j = np.unravel_index(index, (planes, 6, nz, row))
        corner = np.array([i.min(), j.min() // self.vector * self.vector, k.min()])
        size = np.array([i.max(), j.max() | (self.vector - 1), k.max()]) + 1 - corner
        if size.prod() > MOST_KICKED_CELLS:
            return None
        kick = np.zeros((size[0], 3, size[2], size[1]), np.float32)
        weights = np.concatenate([self.to_host(part.weights).ravel() for part in parts])
        np.add.at(kick, (i - corner[0], c, k - corner[2], j - corner[1]), weights)
        self._more["corner"], self._more["size"] = corner, size
        return self.upload(kick)

    def step_twice(self, step: int, driven: bool) -> bool:
        if driven and self._kick is None:
            return False
        self.begin_step()
        more = self._more.copy()
        for a in range(3):
            old, starts = self.state[f"psi_e{a}"]
            self.state[f"psi_e{a}"], self._spare_psi_e[a] = (self._spare_psi_e[a], starts), old
            more["previous_psi_e"][0, a] = self.pointer(old)
            self.layout["psi"][0, 0, a] = self.pointer(self.state[f"psi_e{a}"][0])
        first = self.layout.copy()
        first["psi"] = [[self.pointer(array) for array in field] for field in self._between]
        if driven:
            more["kick"], more["signal"] = self.pointer(self._kick), self.pointer(self.signals[step])
        else:
            more["size"] = 0
        planes, row, nz = self.size
        grid = (
            -(-row // (30 * TWO_STEP_CELLS)),
            -(-nz // (TWO_STEP_ROWS - 3)),
            -(-(planes - 2) // TWO_STEP_MARCH),
        )
        arguments = first[0], self.layout[0], more[0], TWO_STEP_MARCH
        self._launch("step_twice", grid, *arguments, threads=32 * TWO_STEP_ROWS)
        for which in ("edges", "interior") if driven else ():
            self.drive(which, step + 1)
        return True
