"""One run of the Snakefile: it plans the study, holds the results folder, and sees the run to its end."""

import atexit
import functools
import logging
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from outcouple.geometry import GeometryError, check_gmsh
from outcouple.solver import SolverError
from outcouple.solver.cores import usable_cores
from outcouple.workflow.cache.pruning import record_use
from outcouple.workflow.cache.store import Cache
from outcouple.workflow.machine.resources import Machine
from outcouple.workflow.pipeline.demands import demand_of, refuse_unfit
from outcouple.workflow.pipeline.failures import Refusals, disk_is_full, failed_designs, failed_parts
from outcouple.workflow.pipeline.graph import Graph
from outcouple.workflow.pipeline.invocation import Invocation
from outcouple.workflow.pipeline.launch import (
    INTERRUPTED,
    PACKAGE,
    claim_folder,
    discard_backup,
    launch_described,
    refuse,
)
from outcouple.workflow.pipeline.omissions import namesake_warning, skipped_lines, unused_keys_note
from outcouple.workflow.pipeline.planning import PATH_SYNTAX, plan_once
from outcouple.workflow.pipeline.progress import ProgressDisplay, SweepStatus, print_answer, search_line
from outcouple.workflow.pipeline.rounds import course_of
from outcouple.workflow.pipeline.rule_inputs import RuleInputs
from outcouple.workflow.pipeline.schedule import Schedule
from outcouple.workflow.pipeline.tasks import Task
from outcouple.workflow.stages.job import Job
from outcouple.workflow.stages.process import DISK_FULL, die_with_parent
from outcouple.workflow.stages.server import start_server
from outcouple.workflow.study import StudyError

SETTINGS = ("study", "out", "checkpoint_s", "brief", "described")
_MOST_FAILURES_SHOWN = 5
_STOPPED = "Stopped. What was finished is kept; run the same command to go on."
_SNAKEMAKE_FAILED = "Error: Snakemake itself failed. If it has not said why, add: -- --verbose"
_NEXT_ENGINE = "Some designs did not converge on their engine. The next one takes them."
_claim_once = functools.cache(claim_folder)


def open_study(workflow: Any, config: Mapping[str, Any]) -> RuleInputs:
    """The Snakefile's view of the study. Bad input ends the process here, with one message."""
    cache, invocation = Cache(Path(str(config.get("out", "results")))), Invocation(workflow)
    if config.get("described"):
        die_with_parent()
    if not (invocation.is_dry_run or invocation.is_for_one_job or invocation.may_be_on_a_cluster):
        start_server(bool(config.get("described")))
    if config.get("described") or invocation.is_for_one_job:
        return RuleInputs.load(cache)
    # A workflow that imports this one may pass on settings of its own.
    for key in config:
        if key not in SETTINGS and ("study" not in config or get_close_matches(key, SETTINGS, cutoff=0.8)):
            refuse(f"the workflow has no setting '{key}'. Name a study with: --config study=FILE")
    if reserved := PATH_SYNTAX.search(str(cache.out)):
        refuse(f"out = {cache.out}: Snakemake reads {reserved[0]} as a variable. Use 'outcouple run --out'.")
    with _refusing(cache):
        return Lifecycle(invocation, cache, config)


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


class Lifecycle(RuleInputs):
    """Snakemake calls no handler of an imported workflow, so no job relies on `start` or `succeed`."""

    def __init__(self, invocation: Invocation, cache: Cache, config: Mapping[str, Any]) -> None:
        self.invocation, self.is_brief = invocation, bool(config.get("brief"))
        try:
            self.checkpoint_s = float(config.get("checkpoint_s", 300))
        except (TypeError, ValueError):
            refuse(
                f"checkpoint_s = {config['checkpoint_s']}: give the seconds between checkpoints, as in 300."
            )
        graph = plan_once(Path(str(config.get("study", PACKAGE / "config/config.yaml"))))
        if not invocation.is_dry_run:
            _claim_once(cache)
        machine = Machine(1, invocation.may_be_on_a_cluster)
        self._after = course_of(graph, cache, machine, keeps=not invocation.is_dry_run)
        graph = self._after(graph)
        self.schedule = Schedule(graph, cache)
        for line in namesake_warning(graph, cache) if self.schedule.pending else ():
            print(line, file=sys.stderr)
        super().__init__(cache, graph.study.name, self.schedule.targets)
        if not invocation.may_be_on_a_cluster:  # so that a dry run is refused too
            refuse_unfit(graph, self.schedule.pending, Machine(1))
        self.display: ProgressDisplay | None = None
        self.fault: OSError | None = None
        self.farewell: str | None = None
        atexit.register(self._close, Cache(cache.out.resolve()))

    @cached_property
    def machine(self) -> Machine:
        return self.invocation.machine()

    @cached_property
    def _facts(self) -> dict[tuple[str, str], dict[str, Any]]:
        """Made when the rules first ask, which is once Snakemake has named its executor."""
        about = self.schedule.about(self.machine, self.invocation.is_forced)
        if self.invocation.executes:
            try:
                self._prepare(about)
            except OSError as error:  # raised from a rule's function, it would get a traceback
                self.fault = error
        return {(task.stage, task.key): facts for task, facts in about.items()}

    def _about(self, job: Job) -> Any:
        return self._facts[job.stage, job.key]

    def _prepare(self, about: dict[Task, dict[str, Any]]) -> None:
        if self.schedule.pending:
            record_use(self.cache, self.name, self.schedule.graph.entries(), self.schedule.graph.study.path)
        for kind in ("progress", "marks"):
            shutil.rmtree(self.cache.scratch(kind), ignore_errors=True)
        if not self.machine.cluster:  # there, the jobs of a killed run may live on
            self.cache.discard_partial_files()
        discard_backup(self.folder / "figures")
        self.schedule.describe(about, self.machine, self.checkpoint_s)

    def start(self) -> None:
        graph, pending, machine = self.schedule.graph, self.schedule.pending, self.machine
        self.farewell = ""
        with _refusing(self.cache):
            if self.fault:
                raise self.fault
            refuse_unfit(graph, pending, machine)
            if any(task.stage == "mesh" for task in pending) and not machine.cluster:
                check_gmsh()
        for line in (*skipped_lines(graph, _MOST_FAILURES_SHOWN), *unused_keys_note(graph)):
            print(line, file=sys.stderr)
        for warning in graph.warnings:
            print(f"Warning: {warning}", file=sys.stderr)
        if machine.cluster:
            logging.getLogger("snakemake.logging").addHandler(Refusals(self.cache, pending))
        super().start()
        self.farewell = _STOPPED
        self._show_progress(machine)

    def _show_progress(self, machine: Machine) -> None:
        if self.display:
            self.display.stop()
        pending = self.schedule.pending
        work = sum(task.solve_work for task in pending)
        shared = any(demand_of(task, machine, work).gpu_share for task in pending)
        status = SweepStatus(pending, self.cache, len(machine.cards) if shared else 0)
        self.display = ProgressDisplay(self.name, status, bar=self.is_brief)

    def succeed(self) -> None:
        """Snakemake runs again for each round of a search, and if an engine has given a design up."""
        self.farewell = ""
        if self._carry_on():
            self._tidy(self.cache)
        elif not self.machine.cluster:
            self.salvage()
            raise SystemExit(1)

    def _carry_on(self) -> bool:
        """Gives whether the last graph was run, with no job failing on the way."""
        with _refusing(self.cache):
            while (graph := self._after(self.schedule.graph)) is not self.schedule.graph:
                if self.machine.cluster:
                    why = (
                        "The search has more rounds" if graph.findings else "Some designs need another engine"
                    )
                    self.farewell = f"{why}. Run the same command again to submit them."
                    return False
                refuse_unfit(graph, graph.pending(self.cache), self.machine)
                record_use(self.cache, self.name, graph.entries(), graph.study.path)
                print(search_line(graph) if graph.findings else _NEXT_ENGINE, file=sys.stderr)
                if not self._run_again(graph):
                    return False
        return True

    def _run_again(self, graph: Graph) -> bool:
        """On this machine. Gives whether all of its jobs were done."""
        self.schedule, here = Schedule(graph, self.cache), Machine(min(usable_cores(), self.machine.cores))
        if graph.findings:
            self._show_progress(here)
        farewell, self.farewell = self.farewell, _STOPPED
        with suppress(OSError):
            shutil.rmtree(self.cache.scratch("marks"), ignore_errors=True)
            self.schedule.describe(self.schedule.about(here, False), here, self.checkpoint_s)
            launch_described(self.cache.out, here.cores)
        self.farewell = farewell
        return all(self.cache.receipt(task.stage, task.key).exists() for task in self.schedule.pending)

    def salvage(self) -> None:
        """After jobs have failed, Snakemake runs again here without their designs, to publish the rest."""
        said: list[str] = []
        while not INTERRUPTED.is_set():
            graph = self.schedule.graph
            parts = failed_parts(self.cache, self.schedule.pending)
            said += [self._failure(graph.job_of(part), cause) for part, cause in parts.items()]
            if not (failed := failed_designs(graph, self.cache, parts)):
                break
            if self._run_again(graph.without(failed)) and graph.findings:
                self._carry_on()
        if not INTERRUPTED.is_set():
            more = self.farewell if self.farewell != _STOPPED else ""
            graph, lines = self.schedule.graph, list(dict.fromkeys(said))[:_MOST_FAILURES_SHOWN]
            lines += [f"Error: {len(graph.failed)} of {len(graph.recipes)} designs failed."] * bool(
                graph.failed
            )
            self.farewell = "\n".join(filter(None, [*lines, more])) or _SNAKEMAKE_FAILED

    def _failure(self, job: Task, cause: str) -> str:
        return f"A {job.stage} job failed: {cause}\n  Its log: {self.log(job.stage, job.key).resolve()}"

    def _tidy(self, cache: Cache) -> None:
        """A large sweep has thousands of these files."""
        for kind in ("locks", "jobs"):
            shutil.rmtree(cache.scratch(kind), ignore_errors=True)

    def _close(self, cache: Cache) -> None:
        """Have the last word, at exit: Snakemake calls no handler when there was nothing to do."""
        if self.display:
            self.display.stop()
        left = any(not cache.receipt(task.stage, task.key).exists() for task in self.schedule.pending)
        if self.farewell is None and left and self.is_brief:
            self.farewell = _SNAKEMAKE_FAILED
        if self.invocation.executes and not left:
            self._tidy(cache)
        stopped = self.farewell == _STOPPED
        if (
            self.invocation.executes
            and not stopped
            and cache.holds("tables", self.schedule.targets["tables"][0])
        ):
            print_answer(cache.out / self.name)
        # Snakemake itself may have been unable to write.
        if self.farewell in (_STOPPED, _SNAKEMAKE_FAILED) and disk_is_full(cache.out):
            self.farewell = f"Error: {DISK_FULL}"
        if self.farewell:
            print(f"\n{self.farewell}", file=sys.stderr)
