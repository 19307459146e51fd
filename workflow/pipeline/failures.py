"""Why a job failed, and which designs it took with it."""

import logging
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from outcouple.workflow.cache.store import Cache, write_text
from outcouple.workflow.pipeline.graph import Graph
from outcouple.workflow.pipeline.tasks import Task
from outcouple.workflow.stages.job import Job, read_marks
from outcouple.workflow.stages.process import DISK_FULL

_NO_MESSAGE = "it left no message, so it did not start, or was killed, perhaps for want of memory or time."
_REFUSAL = re.compile(r"sbatch failed. The error message was '(?:sbatch: error: )?(.*?)'\.\n", re.DOTALL)
_LESS = "Check the profile's account and partition, and that a node has what the job asks for."


class Refusals(logging.Handler):
    """For Snakemake's log. A job that Slurm has refused cannot leave a mark, so this leaves it."""

    def __init__(self, cache: Cache, pending: Collection[Task]) -> None:
        super().__init__()
        self._cache, self._tasks = cache, {cache.receipt(own.stage, own.key).name: own for own in pending}

    def emit(self, record: logging.LogRecord) -> None:
        if refusal := _REFUSAL.search(str(getattr(record, "rule_msg", ""))):
            outputs = " ".join(map(str, getattr(record, "output", ())))
            for task in (task for name, task in self._tasks.items() if name in outputs):
                for part in task.parts:
                    cause = f"Slurm refused it ({' '.join(refusal[1].split())}). {_LESS}"
                    write_text(Job(self._cache, part.stage, part.key).mark, cause)


def failure_cause(cache: Cache, mark: str | None) -> str:
    """A job that was killed, or had no room to write, has left nothing in its mark."""
    return mark or (DISK_FULL if disk_is_full(cache.out) else _NO_MESSAGE)


def disk_is_full(path: Path) -> bool:
    folder = next(parent for parent in (path, *path.absolute().parents) if parent.exists())
    return shutil.disk_usage(folder).free < 1e6


def failed_parts(cache: Cache, pending: Collection[Task]) -> dict[Task, str]:
    """The cause for each, once Snakemake has run all that it could.

    The parts that a killed job had not come to have not failed. Without any mark, no job has even started,
    and all those that could have are to blame.
    """
    marks = read_marks(cache)
    left = [task for task in pending if not cache.receipt(task.stage, task.key).exists()]
    failed = {
        part: failure_cause(cache, marks[part.stage, part.key])
        for task in left
        for part in task.parts
        if (part.stage, part.key) in marks
    }
    ready = (
        task for task in left if all(cache.receipt(need.stage, need.key).exists() for need in task.needs)
    )
    unfinished = (part for task in ready for part in task.parts if not cache.holds(part.stage, part.key))
    return failed or dict.fromkeys(unfinished, failure_cause(cache, None))


def failed_designs(graph: Graph, cache: Cache, parts: dict[Task, str]) -> dict[str, str]:
    """The cause for each design that needs one of these parts, or a costly solve that is not done."""
    causes = {(part.stage, part.key): cause for part, cause in parts.items()}

    def cause(task: Task) -> str | None:
        return causes.get((task.stage, task.key)) or next(filter(None, map(cause, task.needs)), None)

    def unsolved(task: Task) -> str | None:
        costly = (need for need in task.needs if need.cost and not need.cost.shares_job)
        return None if all(cache.receipt(n.stage, n.key).exists() for n in costly) else _NO_MESSAGE

    return {name: found for name, task in graph.powers.items() if (found := cause(task) or unsolved(task))}
