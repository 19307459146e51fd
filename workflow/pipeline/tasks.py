"""A task: what one job does, or one part of a job that cheap designs share."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from outcouple.workflow.cache.store import content_key
from outcouple.workflow.engines.interface import Cost, Run
from outcouple.workflow.study import Design

STAGES = ("mesh", "voxelize", "solve", "powers", "draw", "tables", "exports", "figures", "report")
GEOMETRY, PUBLISHING = STAGES[:2], STAGES[-4:]
# Of a job that is shared: about ten seconds of a core, or of a GPU, beside the few in which the job starts.
_SHARED_WORK, _SHARED_GPU_WORK = 1e9, 3e10


@dataclass(frozen=True, eq=False)
class Task:
    stage: str
    key: str
    work: object = None
    """The arguments of the stage's function, which reach the job as JSON."""
    needs: tuple["Task", ...] = ()
    design: Design | None = None
    """The first design that needs it."""
    cells: int = 0
    """Of the grid that it holds, unless it is a solve."""
    runs: tuple[Run, ...] = ()
    shared_by: tuple["Task", ...] = ()
    structure: str = ""
    """That its runs solve."""

    @property
    def parts(self) -> tuple["Task", ...]:
        return self.shared_by or (self,)

    @cached_property
    def cost(self) -> Cost | None:
        return Cost.of(self.runs) if self.runs else None

    @property
    def solve_work(self) -> int:
        return self.cost.work if self.cost else 0


def deal_solves(solves: Iterable[Task]) -> Iterator[list[Task]]:
    """The solves of each job. Brief ones are dealt by their keys, so that a new one changes one job only."""
    kinds: dict[tuple[tuple[str, ...], object], list[Task]] = defaultdict(list)
    for task in solves:
        assert task.cost and task.design
        if task.cost.shares_job:
            backends = task.cost.backends
            kinds[backends, len(backends) > 1 and task.design.spec.simulation.backend].append(task)
        else:
            yield [task]
    for (backends, _), brief in kinds.items():
        each = _SHARED_GPU_WORK if "cuda" in backends else _SHARED_WORK
        count = 2 ** max(0, math.ceil(math.log2(sum(task.solve_work for task in brief) / each)))
        hands = defaultdict(list)
        for task in brief:
            hands[int(task.key, 16) % count].append(task)
        yield from hands.values()


def shared(parts: list[Task], needs: Iterable[Task]) -> Task:
    """The job that does these parts. That of a single part has the part's own key."""
    first, needs = parts[0], tuple(dict.fromkeys(needs))
    if len(parts) == 1:
        return first if needs == first.needs else replace(first, needs=needs)
    key = content_key(sorted(part.key for part in parts))
    runs = tuple(run for part in parts for run in part.runs)
    return Task(first.stage, key, None, needs, first.design, runs=runs, shared_by=tuple(parts))
