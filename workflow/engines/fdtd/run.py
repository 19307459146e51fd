"""What a run of dipoles and a run of plane waves have in common."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from outcouple.solver import Checkpoint, Execution, Progress
from outcouple.solver.parallel.partition import FASTEST_OVER_LEAST, FEWEST_PLANES
from outcouple.workflow.cache.store import digest
from outcouple.workflow.engines.fdtd.problem import Problem, VoxelJob
from outcouple.workflow.engines.interface import Cost, Files, Frozen
from outcouple.workflow.led.record import Record


class FdtdRun(Frozen):
    problem: Problem

    @cached_property
    def key(self) -> str:
        return digest(self.problem.key, self.model_dump_json(exclude={"problem"}))

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        return self.problem.domain.shape

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def expected_time(self) -> float:
        """A rough guess, for the user and the scheduler. The stop rule decides."""
        raise NotImplementedError

    @property
    def expected_solves(self) -> float:
        return 1

    @property
    def memory_bytes(self) -> int:
        raise NotImplementedError

    @cached_property
    def cost(self) -> Cost:
        time = min(self.expected_time, self.problem.max_time or math.inf)
        return Cost(
            self.memory_bytes,
            self.cells * math.ceil(self.expected_solves * time / self.problem.time_step),
            splits=True,
            cells=self.cells,
            shape=self.shape,
            cell_nm=self.problem.domain.dx,
            growth=FASTEST_OVER_LEAST if self.problem.domain.side_absorber else 1.0,
        )

    @property
    def needs(self) -> VoxelJob | None:
        return self.problem.voxels

    def solve(
        self,
        files: Files,
        execution: Execution,
        progress: Callable[[Progress], None] | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> Record | None:
        # A study's split is meant for its large runs. A bulk run or a unit cell may be too narrow for it.
        world, most = execution.communicator, max(1, self.shape[0] // FEWEST_PLANES)
        execution = replace(execution, devices=min(execution.devices, most), precision=self.problem.precision)
        if world is not None and world.size > most:
            if world.rank:
                return None
            execution = replace(execution, communicator=None)
        return self._step(files(self.needs.key) if self.needs else None, execution, progress, checkpoint)

    def _step(
        self,
        voxels_path: Path | None,
        execution: Execution,
        progress: Callable[[Progress], None] | None,
        checkpoint: Checkpoint | None,
    ) -> Record | None:
        raise NotImplementedError
