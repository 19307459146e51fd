"""Plane waves on one unit cell."""

import math
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from outcouple.solver import Checkpoint, Execution, Progress, memory_needed
from outcouple.solver.arrays import Floats
from outcouple.solver.rcwa.lattice import FOLDS as LATTICE_FOLDS
from outcouple.workflow.cache.store import digest
from outcouple.workflow.engines.fdtd.run import FdtdRun
from outcouple.workflow.engines.fdtd.unit_cell.batch import solve_waves
from outcouple.workflow.engines.interface import Frozen
from outcouple.workflow.led.record import Record
from outcouple.workflow.led.symmetry import Operation, dihedral_group
from outcouple.workflow.led.well import Point

LatticeKind: TypeAlias = Literal["square", "hexagonal", "rectangular", "none"]
FOLDS = LATTICE_FOLDS | {"none": 24}


class Wave(Frozen):
    """A plane wave from a half-space, by its lateral wave vector."""

    wave_number: float
    azimuth_deg: float
    polarization: Literal["s", "p"]


class WaveRun(FdtdRun):
    """A batch of plane waves on one unit cell. `problem.wavelengths` are the centres of spectral bins."""

    kind: Literal["waves"] = "waves"
    waves: tuple[Wave, ...]
    lattice: LatticeKind
    sites: tuple[Point, ...]  # of equal weight
    hosts: tuple[int, ...]  # the region of each site
    shares: Point  # of x, y and z dipoles
    order: int
    weights: tuple[float, ...]  # of the bins in the spectrum
    blur: float  # the standard deviation by which the spectrum is widened
    side: Literal["top", "bottom"] = "top"  # the half-space that the waves come from
    lesser_group: tuple[Operation, ...] | None = None  # of a cell that is less symmetric than its lattice

    @cached_property
    def key(self) -> str:
        unset = set() if self.lesser_group else {"lesser_group"}
        return digest(self.problem.key, self.model_dump_json(exclude={"problem", *unset}))

    @property
    def group(self) -> tuple[Operation, ...]:
        return self.lesser_group or dihedral_group(FOLDS[self.lattice])

    @cached_property
    def blurring(self) -> Floats:
        """The matrix [bin, bin] that smooths a spectrum by `blur`."""
        bins = np.array(self.problem.wavelengths)
        kernel = np.exp(-0.5 * ((bins[:, None] - bins) / max(self.blur, 1e-9)) ** 2)
        return np.asarray(kernel / kernel.sum(axis=1, keepdims=True))

    @cached_property
    def blurred_weights(self) -> Floats:
        return np.asarray(self.weights @ self.blurring)

    @property
    def label(self) -> str:
        return f"{len(self.waves)} plane waves" + " from below" * (self.side == "bottom")

    @property
    def cells(self) -> int:
        """A complex cell counts as two."""
        return 2 * len(self.waves) * math.prod(self.shape)

    @property
    def expected_time(self) -> float:
        return (200 if self.problem.mesh else 45) * self.problem.centre

    @property
    def memory_bytes(self) -> int:
        return memory_needed(self.shape, pole_share=self.problem.pole_share, lanes=2 * len(self.waves))

    def _step(
        self,
        voxels_path: Path | None,
        execution: Execution,
        progress: Callable[[Progress], None] | None,
        checkpoint: Checkpoint | None,
    ) -> Record | None:
        return solve_waves(self, voxels_path, execution, progress, checkpoint)
