"""One dipole in one structure."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from outcouple import solver
from outcouple.solver import Checkpoint, Execution, Progress, memory_needed
from outcouple.workflow.engines.fdtd.dipoles.simulation import dipole_record, dipole_simulation
from outcouple.workflow.engines.fdtd.run import FdtdRun
from outcouple.workflow.engines.interface import Frozen
from outcouple.workflow.led.record import Record
from outcouple.workflow.led.well import Point


class Measures(Frozen):
    """What a dipole run records beside the dipole's work."""

    far_field: bool = False
    absorption: bool = False
    fields: bool = False
    window: tuple[float, float] | None = None  # width and height
    both_sides: bool = False  # the far field of each half-space, by polarisation


class DipoleRun(FdtdRun):
    kind: Literal["dipole"] = "dipole"
    position: Point
    axis: str
    order: int
    mirrors: str = ""  # the axes whose negative half a mirror plane stands for
    pocket: float = 0.0  # the radius within which the host's loss is switched off
    measures: Measures = Measures()
    time_step: float | None = (
        None  # of a bulk run, which must share the error in time of the run it normalises
    )

    @property
    def _unused_options(self) -> dict[str, Any]:
        return {} if self.measures.both_sides else {"measures": {"both_sides"}}

    @property
    def label(self) -> str:
        return f"{self.axis} dipole at ({', '.join(f'{value:.5g}' for value in self.position)}) nm"

    @property
    def section_planes(self) -> tuple[float, float]:
        """The y and z of the field maps: through the dipole, unless they would miss the structure."""
        _, y, z = self.position
        if self.problem.mesh is None:
            return y, z
        solid = self.problem.mesh.scene.solids[-1]
        low, high = solid.shape.bounds()
        centres = np.array(solid.offsets) + (low + high) / 2
        nearest = centres[np.argmin(abs(centres[:, 1] - y) - 1e-6 * centres[:, 1])]
        misses = abs(nearest - self.position) >= (high - low) / (2, 3, 2)
        _, y, z = np.where(misses, nearest, self.position).tolist()
        return y, z

    @property
    def first_cells(self) -> tuple[int, int, int]:
        """Where the solved part starts in the whole domain."""
        i, j, k = (
            n // 2 * (a in self.mirrors) for a, n in zip("xyz", self.problem.domain.shape, strict=True)
        )
        return i, j, k

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        nx, ny, nz = (n - first for n, first in zip(self.problem.domain.shape, self.first_cells, strict=True))
        return nx, ny, nz

    @property
    def expected_time(self) -> float:
        domain = self.problem.domain
        across = max(domain.nx * domain.dx, domain.ny * domain.dy) + domain.core[1] - domain.core[0]
        return 15 * self.problem.centre + 2 * self.problem.highest_index * across

    @property
    def memory_bytes(self) -> int:
        nx, ny, nz = self.shape
        # Four components on the box, and the thinned samples of the lossy cells.
        samples = (
            8 * (nx * ny + ny * nz + nz * nx) * self.measures.far_field + 150_000 * self.measures.absorption
        )
        values = samples * len(self.problem.wavelengths)
        return memory_needed(self.shape, pole_share=self.problem.pole_share, monitor_values=values)

    def _step(
        self,
        voxels_path: Path | None,
        execution: Execution,
        progress: Callable[[Progress], None] | None,
        checkpoint: Checkpoint | None,
    ) -> Record | None:
        simulation = dipole_simulation(self, voxels_path)
        rule = solver.Settled(tolerance=self.problem.tolerance, max_time=self.problem.max_time)
        result = solver.run(simulation, rule, execution, progress, checkpoint)
        world = execution.communicator
        return dipole_record(self, simulation, result) if world is None or world.rank == 0 else None
