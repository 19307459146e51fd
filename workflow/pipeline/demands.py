"""What a study's jobs ask of a machine, and whether it has that."""

from collections.abc import Iterable

from outcouple.workflow.engines import engine_of
from outcouple.workflow.machine.resources import Demand, Machine
from outcouple.workflow.pipeline.graph import Graph
from outcouple.workflow.pipeline.tasks import Task


def is_large(task: Task) -> bool:
    """Whether it solves a structure on a grid. Beside those, its flat LED and its bulk runs are brief."""
    return bool(task.cost and task.needs and not task.cost.shares_job)


def demand_of(task: Task, machine: Machine, work_left: int, large_jobs: int = 1) -> Demand:
    if task.cost and task.design:
        share = task.cost.work / max(1, task.cost.work, work_left)
        runs = len(task.runs) if is_large(task) else 1
        return machine.solve_demand(task.cost, task.design.spec.simulation, share, runs, max(1, large_jobs))
    return machine.demand(task.cells, sum(len(need.parts) for need in task.needs))


def refuse_unfit(graph: Graph, tasks: Iterable[Task], machine: Machine) -> None:
    """Raises a StudyError if one of these solves cannot run here. A cluster's nodes cannot be seen."""
    solves = [] if machine.cluster else [part for task in tasks for part in task.parts if part.cost]
    for task in sorted(solves, key=lambda task: -task.cost.memory_bytes if task.cost else 0):
        assert task.design
        engine = engine_of(graph.recipes[task.design.name])
        with graph.study.blame(task.design):
            machine.refuse_unfit(
                task.design.spec, engine, max(task.runs, key=lambda run: run.cost.memory_bytes)
            )
