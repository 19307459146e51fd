"""What the rules ask about a job: its files, its resources and its command."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from outcouple.workflow.cache.store import FORMAT_VERSION, Cache, write_text
from outcouple.workflow.machine.resources import Demand
from outcouple.workflow.pipeline.graph import PUBLISHING
from outcouple.workflow.stages.main import Job

_RESOURCES = ("mem_mb", "runtime", "memory_share")
_SOLVE_RESOURCES = (*_RESOURCES, "gpu_share", "gpu", "tasks", "mpi")


class Wiring:
    """On a cluster's node, where the Snakefile is read again, all comes from what the session wrote."""

    def __init__(self, cache: Cache, name: str, keys: dict[str, str]) -> None:
        """`keys` has the one key of each publishing stage. In the other rules the key is a wildcard."""
        self.cache, self.name, self.keys = cache, name, keys
        self.folder = cache.out / name

    @classmethod
    def load(cls, cache: Cache) -> Self:
        saved = json.loads(cache.scratch("jobs", "study.json").read_bytes())
        return cls(cache, saved["name"], saved["keys"])

    def save(self) -> None:
        saved = {"format": FORMAT_VERSION, "name": self.name, "keys": self.keys}
        write_text(self.cache.scratch("jobs", "study.json"), json.dumps(saved))

    def log(self, stage: str, key: str = "{key}") -> Path:
        return self.folder / "logs" / (f"{stage}.log" if stage in PUBLISHING else f"{stage}/{key}.log")

    def receipt(self, stage: str) -> Path:
        return self.cache.receipt(stage, self.keys.get(stage, "{key}"))

    def targets(self) -> list[str]:
        return []

    def inputs(self, stage: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: self._inputs(stage, self.keys.get(stage) or wildcards.key)

    def demand(self, stage: str, name: str) -> Callable[[Any], object]:
        return lambda wildcards: getattr(self._demand(stage, self.keys.get(stage) or wildcards.key), name)

    def priority(self, stage: str, base: int) -> Callable[[Any], float]:
        """Within a stage the largest job goes first, so that small ones fill the end."""
        return lambda wildcards: base + 1 - 1 / math.log(3 + self._size(stage, wildcards.key))

    def resources(self, stage: str) -> dict[str, Callable[[Any], object]]:
        names = _SOLVE_RESOURCES if stage == "solve" else _RESOURCES
        return {name: self.demand(stage, name) for name in names}

    def command(self, stage: str) -> str:
        """The rule's shell command. `exec` makes Snakemake the job's parent, which the job watches."""
        key = self.keys.get(stage, "{wildcards.key}")
        runner = "exec {PYTHON:q} -P -m outcouple.workflow.stages.main {OUT:q}"
        return f"{runner} {stage} {key} {{threads}} > {{log:q}} 2>&1"

    def _inputs(self, stage: str, key: str) -> list[str]:
        return list(Job(self.cache, stage, key, 1).read()["inputs"])

    def _size(self, stage: str, key: str) -> int:
        return 0

    def _demand(self, stage: str, key: str) -> Demand:
        return Demand(**Job(self.cache, stage, key, 1).read()["demand"])
