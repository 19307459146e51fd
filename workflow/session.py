"""One run of the Snakefile: it tells the rules what to make, and sees the run to its end."""

import atexit
import json
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from outcouple.geometry import GeometryError, check_gmsh
from outcouple.solver import SolverError
from outcouple.workflow.cache import RUNS, Cache, write_text
from outcouple.workflow.failures import failed_designs, failure_cause
from outcouple.workflow.hardware import WHOLE, Demand, Machine, usable_cores
from outcouple.workflow.job import Job
from outcouple.workflow.launch import PACKAGE, claim_folder, pass_on_interrupts, refuse
from outcouple.workflow.planning import PUBLISHING, Task, pending_tasks, plan_once, publishing_tasks
from outcouple.workflow.pruning import record_use
from outcouple.workflow.study import StudyError
from outcouple.workflow.terminal import ProgressDisplay, Status, hush_snakemake

SETTINGS = ("study", "out", "checkpoint_s", "brief")


def open_session(workflow: Any, config: Mapping[str, Any]) -> "Wiring":
    """The Snakefile's view of the study. Bad input ends the process here, with one message."""
    cache = Cache(Path(str(config.get("out", "results"))))
    if not workflow.is_main_process:
        return Wiring(cache, **json.loads(cache.scratch("jobs", "study.json").read_bytes()))
    if unknown := [key for key in config if key not in SETTINGS]:
        refuse(f"the workflow has no setting '{unknown[0]}'. Name a study with: --config study=FILE")
    try:
        return Session(workflow, cache, config)
    except (StudyError, SolverError, GeometryError) as error:
        refuse(error)


class Wiring:
    """What the rules ask. On a cluster's node the answers come from the job's description."""

    def __init__(self, cache: Cache, name: str, keys: dict[str, str]) -> None:
        self.cache, self.name, self.keys = cache, name, keys
        self.folder = cache.out / name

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

    def resources(self, stage: str) -> dict[str, Callable[[Any], object]]:
        names = [field.name for field in fields(Demand)][1 : None if stage == "solve" else 4]
        return {name: self.demand(stage, name) for name in names}

    def command(self, stage: str) -> str:
        """The rule's shell command. `exec` makes Snakemake the job's parent, which the job watches."""
        key = self.keys.get(stage, "{wildcards.key}")
        runner = "exec {PYTHON:q} -P -m outcouple.workflow.job {OUT:q}"
        return f"{runner} {stage} {key} {{threads}} > {{log:q}} 2>&1"

    def _inputs(self, stage: str, key: str) -> list[str]:
        return list(Job(self.cache, stage, key, 1).read()["inputs"])

    def _demand(self, stage: str, key: str) -> Demand:
        return Demand(**Job(self.cache, stage, key, 1).read()["demand"])


class Session(Wiring):
    """The main process, which plans the study, holds the folder and watches the jobs."""

    def __init__(self, workflow: Any, cache: Cache, config: Mapping[str, Any]) -> None:
        self.workflow = workflow
        self.checkpoint_s = config.get("checkpoint_s", 300)
        try:
            self.checkpoint_s = float(self.checkpoint_s)
        except (TypeError, ValueError):
            refuse(f"checkpoint_s = {self.checkpoint_s}: give the seconds between checkpoints as a number.")
        if config.get("brief"):
            hush_snakemake()
        self.plan = plan_once(Path(str(config.get("study", PACKAGE / "config/config.yaml"))))
        keys = {stage: next(iter(self.plan.tasks[stage])) for stage in PUBLISHING}
        super().__init__(cache, self.plan.study.name, keys)

        dry_run = workflow.output_settings.dryrun
        self.claim = None if dry_run else claim_folder(cache)
        self.pending = pending_tasks(self.plan, cache)
        for task in self.pending:
            cache.void(task.stage, task.key)
        self.work = sum(task.solve.cell_updates for task in self.pending if task.solve)
        self.machine.refuse_unfit(self.plan.study, self.pending if workflow.nodes is None else ())
        del self.machine  # until the executor is known, it cannot tell a cluster from this machine
        for name in ("memory_share", "gpu_share"):
            if name not in workflow.global_resources:
                workflow.register_resource(name, WHOLE)
        self.display: ProgressDisplay | None = None
        self.farewell = ""
        if not dry_run:
            atexit.register(self._close, self.folder.resolve())

    @cached_property
    def machine(self) -> Machine:
        workflow = self.workflow
        cluster = workflow.nodes is not None and bool(workflow.executor_plugin and workflow.non_local_exec)
        return Machine(min(workflow.resource_settings.cores or sys.maxsize, 4 * usable_cores()), cluster)

    def targets(self) -> list[str]:
        stages = ("solve", "powers", *PUBLISHING)
        return [str(self.cache.receipt(stage, key)) for stage in stages for key in self.plan.tasks[stage]]

    def _inputs(self, stage: str, key: str) -> list[str]:
        # A missing input would rerun a finished job, so it is named only if the job will read it.
        task = self.plan.tasks[stage][key]
        receipts = [self.cache.receipt(need.stage, need.key) for need in task.needs]
        reads = task in self.pending or self.workflow.dag_settings.forceall
        return [str(path) for path in receipts if reads or path.exists()]

    def _demand(self, stage: str, key: str) -> Demand:
        task = self.plan.tasks[stage][key]
        updates = task.solve.cell_updates if task.solve else 0
        return self.machine.demand(task, updates / max(1, updates, self.work))

    def start(self) -> None:
        """Snakemake has chosen its jobs: describe each for its process, and show their progress."""
        dag, settings = self.workflow.dag, self.workflow.output_settings
        self.jobs = {job: task for job in dag.needrun_jobs() if (task := self._task_of(job))}
        try:
            self.machine.refuse_unfit(self.plan.study, self.jobs.values())
            if any(task.stage == "mesh" for task in self.jobs.values()) and not self.machine.cluster:
                check_gmsh()
            record_use(self.cache, self.name, self.plan.entries())
            shutil.rmtree(self.cache.scratch("progress"), ignore_errors=True)
            write_text(
                self.cache.scratch("jobs", "study.json"), json.dumps({"name": self.name, "keys": self.keys})
            )
            for job, task in self.jobs.items():
                self._describe(
                    task, inputs=list(job.input), demand=asdict(self._demand(task.stage, task.key))
                )
                for run in task.solve.runs if task.solve and dag.reason(job).forced else ():
                    self.cache.void(RUNS, run.key)
        except (StudyError, SolverError, GeometryError) as error:
            refuse(error)
        except OSError as error:
            refuse(f"cannot write to {self.cache.out.resolve()}: {error.strerror}.")
        for warning in self.plan.warnings:
            print(f"Warning: {warning}", file=sys.stderr)
        if sys.stderr.isatty() and not (settings.verbose or settings.printshellcmds):
            hush_snakemake()
        if not self.machine.cluster:
            # The limit on submissions wakes the scheduler ever more often, and delays the exit.
            self.workflow.scheduler.job_rate_limiter = None
        pass_on_interrupts()
        self.farewell = "Stopped. Run the same command to go on; what was finished is kept."
        self.display = ProgressDisplay(self.name, self._status)

    def succeed(self) -> None:
        self.farewell = ""

    def salvage(self) -> None:
        """After some jobs have failed, publish the designs that did not need them."""
        scheduler = self.workflow.scheduler
        if scheduler.running or scheduler.open_jobs or not scheduler.failed:
            return  # interrupted
        logs = {
            task: self.log(task.stage, task.key) for job in scheduler.failed if (task := self.jobs.get(job))
        }
        causes = {task: failure_cause(log) for task, log in logs.items()}
        lines = {
            f"The {task.stage} job failed: {causes[task]}\n  Log: {log.resolve()}"
            for task, log in logs.items()
        }
        self.farewell = "\n".join(sorted(lines)[:5])
        if failed := failed_designs(self.plan, causes):
            self.farewell += f"\nError: {len(failed)} of {len(self.plan.powers)} designs failed."
            for task in publishing_tasks(self.plan, failed):
                if not self._run_here(task):
                    break
                self.salvaged = True

    salvaged = False

    def _run_here(self, task: Task) -> bool:
        log = self.log(task.stage)
        try:
            self._describe(task)
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("wb") as file:
                command = Job(self.cache, task.stage, task.key, 1).command()
                if subprocess.run(command, stdout=file, stderr=file).returncode == 0:
                    return True
        except OSError:
            pass
        self.farewell += f"\nThe {task.stage} job failed too: {failure_cause(log)}"
        return False

    def _task_of(self, job: Any) -> Task | None:
        stage = job.rule.name
        return self.plan.tasks[stage][self.keys.get(stage) or job.wildcards.key] if stage != "all" else None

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
        path = Job(self.cache, task.stage, task.key, 1).description
        write_text(path, to_json({"work": task.work, **more}, inf_nan_mode="constants").decode())

    def _status(self) -> Status:
        scheduler, dag = self.workflow.scheduler, self.workflow.dag
        running, failed = set(scheduler.running), set(scheduler.failed)
        done = total = rate = 0.0
        for job, task in self.jobs.items():
            if task.solve:
                share = float(job in failed or dag.finished(job))
                if job in running and (seen := self._progress_of(task)):
                    share, rate = seen[0], rate + seen[1]
                done, total = done + share * task.solve.cell_updates, total + task.solve.cell_updates
        finished = min(scheduler.finished_jobs, len(self.jobs))
        stages = Counter(job.rule.name for job in running)
        parts = [f"{finished}/{len(self.jobs)} jobs ({', '.join(sorted(stages)) or 'waiting'})"]
        parts += [f"{len(failed)} failed"] * bool(failed) + [f"{rate:.3g} Gcells/s"] * bool(rate)
        return Status(done / total if total else finished / max(1, len(self.jobs)), ", ".join(parts))

    def _progress_of(self, task: Task) -> list[float]:
        try:
            return [float(word) for word in self.cache.scratch("progress", task.key).read_text().split()]
        except OSError:
            return []

    def _close(self, folder: Path) -> None:
        """Have the last word. Snakemake calls no handler when there was nothing to do."""
        if self.display:
            self.display.stop()
        if self.workflow.scheduler is None:  # it only drew the graph, or wrote its report
            return
        current = Cache(folder.parent).holds("tables", self.keys["tables"])
        if self.salvaged or (current and not self.farewell):
            print(f"\n{(folder / 'summary.txt').read_text(encoding='utf-8')}\nResults: {folder}", flush=True)
            if (folder / "report.html").exists():
                print(f"Report:  {folder / 'report.html'}", flush=True)
        if self.farewell:
            print(f"\n{self.farewell}", file=sys.stderr)
