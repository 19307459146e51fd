"""All of the wells in one finite structure."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Literal

from outcouple.geometry import Scene
from outcouple.solver import Checkpoint, Execution, Progress
from outcouple.solver.parallel.ranks import Ranks
from outcouple.workflow.cache.store import digest
from outcouple.workflow.engines.fdtd.dipoles.run import DipoleRun, OpenRun
from outcouple.workflow.engines.fdtd.dipoles.simulation import Setup
from outcouple.workflow.engines.fdtd.whole_well.average import LEAST_FREEDOM, Average
from outcouple.workflow.engines.fdtd.whole_well.sources import Sources
from outcouple.workflow.engines.interface import Frozen
from outcouple.workflow.led.area import Area
from outcouple.workflow.led.record import Record


class Sheet(Frozen):
    """The dipoles of one well that lie along one axis, in one material."""

    area: Area
    size: float  # of the area
    axis: str
    share: float  # of all dipoles
    permittivity: float
    bulk: tuple[DipoleRun, ...]

    @property
    def strength(self) -> float:
        """The sum of its squared moments, with which its share of the bulk's power is `share`."""
        return self.share / math.sqrt(self.permittivity)


class WellRun(OpenRun):
    """Its record holds powers over the bulk's, and the shifts that make up their error bars."""

    kind: Literal["well"] = "well"
    scene: Scene  # with every region of its own, since the well is in some and not in others
    sheets: tuple[Sheet, ...]
    order: int
    accuracy: float
    cone_deg: float | None = None  # of a cone that must meet the accuracy too
    seed: int = 0

    @cached_property
    def key(self) -> str:
        own = self.model_dump_json(exclude={"problem", "scene"})
        return digest(self.problem.key, self.scene.fingerprint(), own)

    @property
    def label(self) -> str:
        return "the whole well"

    @property
    def expected_solves(self) -> float:
        sources = Sources(self)
        return 2 * LEAST_FREEDOM + min(2 * sources.expected_draws, sources.expected_patterns)

    def _drive(
        self,
        setup: Setup,
        execution: Execution,
        progress: Callable[[Progress], None] | None,
        checkpoint: Checkpoint | None,
    ) -> Record | None:
        with Ranks(execution.communicator).ending_together():
            return Average(self, setup, execution).solve(progress, checkpoint)
