"""GPUs for which `check` can estimate a study without having one."""

import re
from dataclasses import dataclass

from outcouple.solver import SetupError
from outcouple.workflow.engines.interface import Cost
from outcouple.workflow.machine.gpu_sharing import Card
from outcouple.workflow.machine.rates import TYPICAL_GCELLS_PER_S

# Their makers' nominal memory in GB, and its bandwidth in GB/s.
MODELS = {
    "H200": (141, 4800),
    "H100": (80, 3350),
    "A100": (80, 2039),
    "V100": (32, 900),
    "L40S": (48, 864),
    "L4": (24, 300),
    "T4": (16, 320),
    "RTX5090": (32, 1792),
    "RTX4090": (24, 1008),
    "RTX3090": (24, 936),
}
# In Gcells/s on an H100, from docs/performance.md: a real mesa on a large grid, and a batch of unit cells.
_LARGE_GRID, _BATCH = 65.0, 33.0
_HALF_RATE_CELLS = 1e6


@dataclass(frozen=True)
class NamedGpus:
    model: str
    count: int

    @classmethod
    def of(cls, text: str) -> "NamedGpus":
        """From a name such as `H100`, `rtx 4090` or `4xA100`."""
        match = re.fullmatch(r"(?:([1-9][0-9]{0,2})[X×])?(.*)", re.sub(r"[\s_-]", "", text.upper()))
        if not match or match[2] not in MODELS:
            raise SetupError(f"--gpu {text}: use one of {', '.join(MODELS)}, or several as in 4xH100.")
        return cls(match[2], int(match[1] or 1))

    @property
    def cards(self) -> tuple[Card, ...]:
        return tuple(Card(str(n), str(n), MODELS[self.model][0] * 10**9) for n in range(self.count))

    def seconds(self, cost: Cost) -> float:
        """On one of them. The solvers are bound by the memory's bandwidth."""
        rate = TYPICAL_GCELLS_PER_S["cuda"]
        if cost.cells:
            peak = _LARGE_GRID if cost.growth > 1 else _BATCH
            rate = peak * cost.cells / (cost.cells + _HALF_RATE_CELLS)
        return cost.work / (rate * 1e9) * MODELS["H100"][1] / MODELS[self.model][1]
