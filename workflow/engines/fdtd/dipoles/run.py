"""Dipoles in one finite structure."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from outcouple.solver import Checkpoint, Dipoles, Execution, Imaging, Progress, memory_needed
from outcouple.workflow.engines.fdtd.dipoles.powers import each_power
from outcouple.workflow.engines.fdtd.dipoles.resonances import SpectralSolver, wavelengths_at_once
from outcouple.workflow.engines.fdtd.dipoles.simulation import Setup
from outcouple.workflow.engines.fdtd.media import load_medium
from outcouple.workflow.engines.fdtd.run import FdtdRun
from outcouple.workflow.engines.fdtd.thin_features import lost_shares
from outcouple.workflow.engines.interface import Frozen
from outcouple.workflow.led.record import Record
from outcouple.workflow.led.well import Point


class Measures(Frozen):
    """What a run records beside the dipoles' work."""

    far_field: bool = False
    absorption: bool = False
    fields: bool = False
    window: tuple[float, float] | None = None  # width and height
    pixel: Imaging | None = None  # of an array's lit cell, and of all nine
    both_sides: bool = False  # the far field of each half-space, by polarisation
    rough: bool = False  # it serves only a map, so narrow resonances may be missed


class OpenRun(FdtdRun):
    """In a domain with absorbers all round."""

    position: Point  # that the field maps pass through
    mirrors: str = ""  # the axes whose negative half a mirror plane stands for
    measures: Measures = Measures()
    weights: tuple[float, ...] = ()  # of the wavelengths in the spectrum; none for a bulk run
    time_step: float | None = None  # of a bulk run, which shares the error in time of the run it normalises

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
    def monitor_samples(self) -> int:
        """Four components on the box, and the thinned samples of the lossy cells."""
        nx, ny, nz = self.shape
        return (8 * (nx * ny + ny * nz + nz * nx) + 150_000) * self.measures.far_field

    @property
    def memory_bytes(self) -> int:
        values = self.monitor_samples * wavelengths_at_once(self)
        return memory_needed(self.shape, pole_share=self.problem.pole_share, monitor_values=values)

    def _step(
        self,
        voxels_path: Path | None,
        execution: Execution,
        progress: Callable[[Progress], None] | None,
        checkpoint: Checkpoint | None,
    ) -> Record | None:
        problem = self.problem
        record = self._drive(Setup(self, load_medium(problem, voxels_path)), execution, progress, checkpoint)
        if record and voxels_path and self.measures.fields:
            is_metal = tuple(material.is_metal(problem.centre) for material in problem.materials)
            record.arrays["lost"] = lost_shares(voxels_path, is_metal)
        return record

    def _drive(
        self,
        setup: Setup,
        execution: Execution,
        progress: Callable[[Progress], None] | None,
        checkpoint: Checkpoint | None,
    ) -> Record | None:
        raise NotImplementedError


class DipoleRun(OpenRun):
    """One unit dipole."""

    kind: Literal["dipole"] = "dipole"
    axis: str
    order: int
    host: int = 0  # its region

    @property
    def label(self) -> str:
        return f"{self.axis} dipole at ({', '.join(f'{value:.5g}' for value in self.position)}) nm"

    def _drive(
        self,
        setup: Setup,
        execution: Execution,
        progress: Callable[[Progress], None] | None,
        checkpoint: Checkpoint | None,
    ) -> Record | None:
        problem, moment = self.problem, np.eye(3)["xyz".index(self.axis)]
        material = problem.materials[self.host]
        source = Dipoles([self.position], moment, order=self.order, host=setup.permittivity(self.host))
        record = SpectralSolver(setup, execution, progress, checkpoint).resolved(source, self.axis)
        if record is None:
            return None
        # A dipole on a mirror plane adds to its image there.
        record.arrays.update(each_power(record.arrays, lambda powers: powers / 2 ** len(self.mirrors)))
        if not self.weights:
            record.arrays["index"] = np.sqrt(material.permittivity(problem.wavelengths)).real
        elif material.is_lossy:
            record.arrays["near_field"] = setup.near_field(source, self.host)[0]
        return record
