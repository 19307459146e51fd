"""One run of the Snakefile: it plans the study, holds the results folder, and sees the run to its end."""

import atexit
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from outcouple.geometry import GeometryError, check_gmsh
from outcouple.solver import SolverError
from outcouple.workflow.cache.pruning import record_use
from outcouple.workflow.cache.store import FORMAT_VERSION, RUNS, Cache, write_text
from outcouple.workflow.machine.rates import usable_cores
from outcouple.workflow.machine.resources import WHOLE, Demand, Machine
from outcouple.workflow.pipeline.failures import disk_is_full, failed_designs, failure_cause
from outcouple.workflow.pipeline.graph import (
    PATH_SYNTAX,
    PUBLISHING,
    Task,
    pending_tasks,
    plan_once,
    publishing_tasks,
)
from outcouple.workflow.pipeline.launch import PACKAGE, claim_folder, pass_on_interrupts, refuse
from outcouple.workflow.pipeline.progress import ProgressDisplay, hush_snakemake, print_answer
from outcouple.workflow.pipeline.rule_inputs import Wiring
from outcouple.workflow.pipeline.sweep_status import sweep_status
from outcouple.workflow.stages.main import DISK_FULL, Job
from outcouple.workflow.study import StudyError

SETTINGS = ("study", "out", "checkpoint_s", "brief")
_MOST_FAILURES_SHOWN = 5
_STOPPED = "Stopped. What was finished is kept; run the same command to go on."


def open_session(workflow: Any, config: Mapping[str, Any]) -> Wiring:
    """The Snakefile's view of the study. Bad input ends the process here, with one message."""
    cache = Cache(Path(str(config.get("out", "results"))))
    if not workflow.is_main_process:
        return Wiring.load(cache)
    if unknown := [key for key in config if key not in SETTINGS]:
        refuse(f"the workflow has no setting '{unknown[0]}'. Name a study with: --config study=FILE")
    if reserved := PATH_SYNTAX.search(str(cache.out)):
        refuse(f"out = {cache.out}: Snakemake reads {reserved[0]} as a variable. Use 'outcouple run --out'.")
    with _refusing(cache):
        return Session(workflow, cache, config)


@contextmanager
def _refusing(cache: Cache) -> Iterator[None]:
    try:
        yield
    except (StudyError, SolverError, GeometryError) as error:
        refuse(error)
    except OSError as error:
        refuse(f"cannot write to {cache.out.resolve()}: {error.strerror}.")
    except KeyboardInterrupt:
        raise SystemExit(1) from None


class Session(Wiring):
    def __init__(self, workflow: Any, cache: Cache, config: Mapping[str, Any]) -> None:
        self.workflow = workflow
        try:
            self.checkpoint_s = float(config.get("checkpoint_s", 300))
        except (TypeError, ValueError):
            refuse(
                f"checkpoint_s = {config['checkpoint_s']}: give the seconds between checkpoints, as in 300."
            )
        if config.get("brief"):
            hush_snakemake()
        self.plan = plan_once(Path(str(config.get("study", PACKAGE / "config/config.yaml"))))
        keys = {stage: next(iter(self.plan.tasks[stage])) for stage in PUBLISHING}
        super().__init__(cache, self.plan.study.name, keys)

        dry_run = workflow.output_settings.dryrun
        self.claim = None if dry_run else claim_folder(cache)
        self.pending = pending_tasks(self.plan, cache)
        for task in self.pending:
            cache.void_if_broken(task.stage, task.key)
        self.cell_updates = sum(task.cell_updates for task in self.pending)
        if workflow.nodes is None:  # without --jobs there is no cluster, so a dry run can be refused too
            Machine(1).refuse_unfit(self.plan.study, self.pending)
        for name in ("memory_share", "gpu_share"):
            if name not in workflow.global_resources:
                workflow.register_resource(name, WHOLE)

        self.jobs: dict[Any, Task] = {}
        self.display: ProgressDisplay | None = None
        self.has_answer = not any(task.stage == "tables" for task in self.pending)
        self.farewell = ""
        if not dry_run:
            atexit.register(self._close, self.folder.resolve())

    @cached_property
    def machine(self) -> Machine:
        """Snakemake names its executor only after it has read the Snakefile."""
        workflow = self.workflow
        cluster = bool(workflow.executor_plugin and workflow.non_local_exec)
        return Machine(workflow.resource_settings.cores or usable_cores(), cluster)

    def targets(self) -> list[str]:
        stages = ("solve", "powers", *PUBLISHING)
        return [str(self.cache.receipt(stage, key)) for stage in stages for key in self.plan.tasks[stage]]

    def _inputs(self, stage: str, key: str) -> list[str]:
        # A missing input would rerun a finished job, so it is named only if the job will read it.
        task, settings = self.plan.tasks[stage][key], self.workflow.dag_settings
        receipts = [self.cache.receipt(need.stage, need.key) for need in task.needs]
        reads = task in self.pending or settings.forceall or settings.forcerun
        return [str(path) for path in receipts if reads or path.exists()]

    def _size(self, stage: str, key: str) -> int:
        task = self.plan.tasks[stage][key]
        return task.cell_updates or task.cells

    def _demand(self, stage: str, key: str) -> Demand:
        task = self.plan.tasks[stage][key]
        return self.machine.demand(task, task.cell_updates / max(1, task.cell_updates, self.cell_updates))

    def start(self) -> None:
        """Snakemake has chosen its jobs: describe each for its process, and show their progress."""
        dag, settings = self.workflow.dag, self.workflow.output_settings
        for job in dag.needrun_jobs():
            if tasks := self.plan.tasks.get(job.rule.name):
                self.jobs[job] = tasks[self.keys.get(job.rule.name) or job.wildcards.key]
        with _refusing(self.cache):
            self.machine.refuse_unfit(self.plan.study, self.jobs.values())
            if any(task.stage == "mesh" for task in self.jobs.values()) and not self.machine.cluster:
                check_gmsh()
            record_use(self.cache, self.name, self.plan.entries())
            shutil.rmtree(self.cache.scratch("progress"), ignore_errors=True)
            if not self.machine.cluster:  # there, the jobs of a killed run may live on
                self.cache.discard_partial_files()
            self.save()
            for job, task in self.jobs.items():
                self._describe(
                    task, inputs=list(job.input), demand=asdict(self._demand(task.stage, task.key))
                )
                for run in task.solve.runs if task.solve and dag.reason(job).forced else ():
                    self.cache.void(RUNS, run.key)
        for warning in self.plan.warnings:
            print(f"Warning: {warning}", file=sys.stderr)
        if sys.stderr.isatty() and not (settings.verbose or settings.printshellcmds or self.machine.cluster):
            hush_snakemake()
        if not self.machine.cluster:
            # The limit on submissions wakes the scheduler ever more often, and delays the exit.
            self.workflow.scheduler.job_rate_limiter = None
        pass_on_interrupts()
        self.has_answer = False
        self.farewell = _STOPPED
        shared = any(self._demand(task.stage, task.key).gpu_share for task in self.jobs.values())
        gpus = len(self.machine.gpu_memory) if shared else 0
        self.display = ProgressDisplay(
            self.name, lambda: sweep_status(self.workflow, self.jobs, self.cache, gpus)
        )

    def succeed(self) -> None:
        self.has_answer, self.farewell = self.cache.holds("tables", self.keys["tables"]), ""
        shutil.rmtree(self.cache.scratch("locks"), ignore_errors=True)
        for task in self.jobs.values():
            if task.stage not in PUBLISHING:  # there are thousands of these in a large sweep
                Job(self.cache, task.stage, task.key, 1).description.unlink(missing_ok=True)

    def salvage(self) -> None:
        """After some jobs have failed, publish the designs that did not need them."""
        scheduler = self.workflow.scheduler
        if scheduler.running or scheduler.open_jobs or not scheduler.failed:
            return  # it was interrupted
        tasks = [task for job, task in self.jobs.items() if job in scheduler.failed]
        causes = {task: failure_cause(self.log(task.stage, task.key)) for task in tasks}
        self.farewell = "\n".join(map(self._failure, tasks[:_MOST_FAILURES_SHOWN]))
        self.has_answer = self.cache.holds("tables", self.keys["tables"])
        if failed := failed_designs(self.plan, causes):
            for task in publishing_tasks(self.plan, failed):
                if task.stage == "draw" and self.cache.holds(task.stage, task.key):
                    continue
                if not self._run_here(task):
                    self.farewell += f"\n{self._failure(task)}"
                    break
                self.has_answer = True
            self.farewell += f"\nError: {len(failed)} of {len(self.plan.powers)} designs failed."

    def _failure(self, task: Task) -> str:
        log = self.log(task.stage, task.key)
        return f"A {task.stage} job failed: {failure_cause(log)}\n  Its log: {log.resolve()}"

    def _run_here(self, task: Task) -> bool:
        log, job = (
            self.log(task.stage, task.key),
            Job(self.cache, task.stage, task.key, min(8, usable_cores(), self.machine.cores)),
        )
        with suppress(OSError):
            self._describe(task)
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("wb") as file:
                return subprocess.run(job.command(), stdout=file, stderr=file).returncode == 0
        return False

    def _describe(self, task: Task, **more: object) -> None:
        if task.solve and task.design:
            settings, machine = task.design.spec.simulation, self.machine
            backend = machine.backend(settings)
            more["hardware"] = {
                **settings.model_dump(include={"devices", "ranks", "halo", "scheme"}),
                "backend": backend,
                "cluster": machine.cluster,
                "gpu_memory": machine.gpu_memory if backend == "cuda" and not machine.cluster else [],
                "checkpoint_s": self.checkpoint_s,
            }
        description = to_json({"format": FORMAT_VERSION, "work": task.work, **more}, inf_nan_mode="constants")
        write_text(Job(self.cache, task.stage, task.key, 1).description, description.decode())

    def _close(self, folder: Path) -> None:
        """Have the last word, at exit: Snakemake calls no handler when there was nothing to do."""
        if self.display:
            self.display.stop()
        if self.has_answer and self.workflow.scheduler:  # there is none if it only drew the graph
            print_answer(folder)
        if self.farewell == _STOPPED and disk_is_full(folder):  # Snakemake itself could not write
            self.farewell = f"Error: {DISK_FULL}"
        if self.farewell:
            print(f"\n{self.farewell}", file=sys.stderr)
