"""What is left of a study to do, and its jobs as the rules and the processes get them."""

from dataclasses import asdict
from typing import Any

from outcouple.workflow.cache.store import Cache
from outcouple.workflow.machine.resources import Machine
from outcouple.workflow.pipeline.demands import demand_of, is_large
from outcouple.workflow.pipeline.graph import Graph
from outcouple.workflow.pipeline.messages import message_of
from outcouple.workflow.pipeline.rule_inputs import RuleInputs
from outcouple.workflow.pipeline.tasks import PUBLISHING, Task
from outcouple.workflow.stages.job import Job


class Schedule:
    """What is left of a graph to do, on one machine."""

    def __init__(self, graph: Graph, cache: Cache) -> None:
        self.graph, self.cache = graph, cache
        self.pending = graph.pending(cache)
        for task in self.pending:
            cache.void_if_broken(task.stage, task.key)
        self.targets = {stage: list(graph.tasks[stage]) for stage in ("solve", "powers", *PUBLISHING)}

    def about(self, machine: Machine, forced: bool) -> dict[Task, dict[str, Any]]:
        """What the rules ask of each job."""
        work_left = sum(task.solve_work for task in self.pending)
        large_jobs = sum(map(is_large, self.pending))
        # A run may end with the tables, and what was made from earlier ones must not stay beside them.
        stale = [
            stage for stage in PUBLISHING[1:] if self.pending.issuperset(self.graph.tasks[stage].values())
        ]

        def inputs(task: Task) -> list[tuple[str, str]]:
            # A missing input would rerun a finished job, so it is named only if the job will read it.
            needs = [(need.stage, need.key) for need in task.needs]
            reads = forced or task in self.pending
            return needs if reads else [need for need in needs if self.cache.receipt(*need).exists()]

        return {
            task: {
                "inputs": inputs(task),
                "demand": asdict(demand_of(task, machine, work_left, large_jobs)),
                "message": message_of(task),
                "size": task.solve_work or task.cells,
                "is_pending": task in self.pending,
                "again": forced and task not in self.pending,
                "outdates": stale * (task.stage == "tables"),
            }
            for tasks in self.graph.tasks.values()
            for task in tasks.values()
        }

    def describe(self, about: dict[Task, dict[str, Any]], machine: Machine, checkpoint_s: float) -> None:
        """All of them, since Snakemake may have reasons of its own to run a finished one."""
        for task, facts in about.items():
            hardware = None
            if task.cost and task.design:
                hardware = machine.hardware(task.cost, task.design.spec.simulation)
                hardware.update(checkpoint_s=checkpoint_s, processes=facts["demand"]["processes"])
            parts = {part.key: part.work for part in task.parts}
            Job(self.cache, task.stage, task.key).describe(parts, hardware=hardware, **facts)
        RuleInputs(self.cache, self.graph.study.name, self.targets).save()
