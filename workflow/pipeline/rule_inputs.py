"""What the rules ask about a job: its files, its resources and its command."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from outcouple.workflow.cache.published import holds_users_files
from outcouple.workflow.cache.store import Cache
from outcouple.workflow.pipeline.launch import pass_on_interrupts, refuse
from outcouple.workflow.pipeline.tasks import PUBLISHING
from outcouple.workflow.stages.job import Job

_RESOURCES = ("mem_mb", "runtime", "memory_share")
_SOLVE_RESOURCES = (*_RESOURCES, "gpu_share", "gpu", "nodes", "tasks", "tasks_per_gpu", "cpus_per_gpu", "mpi")


class RuleInputs:
    """From the jobs' descriptions, so that a cluster's node, which reads the Snakefile too, plans nothing."""

    def __init__(self, cache: Cache, name: str, targets: dict[str, list[str]]) -> None:
        """`targets` has the keys that the study needs of each stage."""
        self.cache, self.name, self._targets = cache, name, targets
        self.folder = cache.out / name

    @classmethod
    def load(cls, cache: Cache) -> Self:
        (saved,) = _whole_study(cache).parts()
        return cls(cache, saved.work["name"], saved.work["targets"])

    def save(self) -> None:
        _whole_study(self.cache).describe({"": {"name": self.name, "targets": self._targets}})

    @property
    def shares_figures(self) -> bool:
        return holds_users_files(self.cache, self.name, "figures")

    def log(self, stage: str, key: str = "{key}") -> Path:
        return self.folder / "logs" / (f"{stage}.log" if stage in PUBLISHING else f"{stage}/{key}.log")

    def receipt(self, stage: str) -> Path:
        return self.cache.receipt(stage, self._only(stage) if stage in PUBLISHING else "{key}")

    def targets(self, wildcards: Any) -> list[str]:
        return [str(self.cache.receipt(stage, key)) for stage, keys in self._targets.items() for key in keys]

    def inputs(self, stage: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: [
            str(self.cache.receipt(*need)) for need in self._about(self._job(stage, wildcards))["inputs"]
        ]

    def renewal(self, stage: str) -> Callable[[Any], list[str]]:
        """A fresh file while a published one is stale, for a rule that asks for it without its receipt."""

        def files(wildcards: Any) -> list[str]:
            job = self._job(stage, wildcards)
            return [str(job.description)] * (self._about(job)["is_pending"] and job.description.exists())

        return files

    def demand(self, stage: str, name: str) -> Callable[[Any], object]:
        return lambda wildcards: self._about(self._job(stage, wildcards))["demand"][name]

    def priority(self, stage: str, base: int) -> Callable[[Any], float]:
        """Within a stage the largest job goes first, so that small ones fill the end."""
        return lambda wildcards: base + 1 - 1 / math.log(3 + self._about(self._job(stage, wildcards))["size"])

    def resources(self, stage: str) -> dict[str, Callable[[Any], object]]:
        names = _SOLVE_RESOURCES if stage == "solve" else _RESOURCES
        return {name: self.demand(stage, name) for name in names}

    def command(self, stage: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: self._job(stage, wildcards).command()

    def message(self, stage: str) -> Callable[[Any], str]:
        return lambda wildcards: self._about(self._job(stage, wildcards))["message"]

    def start(self) -> None:
        pass_on_interrupts()

    def succeed(self) -> None:
        """The run that planned the study has the last word."""

    def salvage(self) -> None:
        """Likewise."""

    def _job(self, stage: str, wildcards: Any) -> Job:
        """A publishing stage has one job. In the other rules the key is a wildcard."""
        if stage in PUBLISHING and not self._targets[stage]:
            refuse(f"the rule '{stage}' comes after the study's last round. Run it without naming a file.")
        return Job(self.cache, stage, self._only(stage) if stage in PUBLISHING else wildcards.key)

    def _only(self, stage: str) -> str:
        """A round of a search publishes less, and nothing asks for the other rules' receipts."""
        return next(iter(self._targets[stage]), "none")

    def _about(self, job: Job) -> Any:
        return _read_once(job)


_read_once = functools.cache(Job.read)


def _whole_study(cache: Cache) -> Job:
    return Job(cache, "all", "study")
