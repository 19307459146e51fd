"""Why a job failed, and which designs it took with it."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from outcouple.workflow.pipeline.graph import StudyPlan, Task
from outcouple.workflow.stages.main import DISK_FULL, ERROR_MARK


def failure_cause(log: Path) -> str:
    """The first error in a job's log. A job that was killed, or had no room to write, has left none."""
    if log.is_file():
        for line in log.read_text(encoding="utf-8", errors="replace").splitlines():
            if line.startswith(ERROR_MARK):
                return line.removeprefix(ERROR_MARK)
    if disk_is_full(log):
        return DISK_FULL
    return "it left no message, so it did not start, or was killed, perhaps for want of memory or time."


def disk_is_full(path: Path) -> bool:
    folder = next(parent for parent in (path, *path.absolute().parents) if parent.exists())
    return shutil.disk_usage(folder).free < 1e6


def failed_designs(plan: StudyPlan, causes: Mapping[Task, str]) -> dict[str, str]:
    """The cause for each design that needs a failed task."""

    def cause(task: Task) -> str | None:
        return causes.get(task) or next(filter(None, map(cause, task.needs)), None)

    return {name: found for name, task in plan.powers.items() if (found := cause(task))}
