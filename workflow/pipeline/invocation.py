"""How Snakemake was started.

This file alone reads its `workflow`, and only what its Python API and its executor plugins are given: the
settings, and the executor.
"""

from dataclasses import dataclass
from typing import Any

from outcouple.solver.cores import usable_cores
from outcouple.workflow.machine.resources import Machine


@dataclass(frozen=True)
class Invocation:
    workflow: Any

    @property
    def is_for_one_job(self) -> bool:
        """As on a cluster's node."""
        return bool(self.workflow.workflow_settings.exec_mode.name != "DEFAULT")

    @property
    def is_dry_run(self) -> bool:
        return bool(self.workflow.output_settings.dryrun)

    @property
    def may_be_on_a_cluster(self) -> bool:
        """That takes `--jobs`."""
        return self.workflow.resource_settings.nodes is not None

    # Snakemake knows the rest only once it has read the Snakefile.

    @property
    def executes(self) -> bool:
        """Otherwise it draws the graph, lints, or writes its report."""
        return self.workflow.executor_plugin is not None and not self.is_dry_run

    @property
    def is_forced(self) -> bool:
        settings = self.workflow.dag_settings
        return bool(settings.forceall or settings.forcerun or settings.forcetargets)

    def machine(self) -> Machine:
        executor = self.workflow.executor_plugin
        cluster = bool(executor and executor.common_settings.non_local_exec)
        return Machine(self.workflow.resource_settings.cores or usable_cores(), cluster)
