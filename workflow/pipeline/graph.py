"""A study as a graph of tasks: one for each Snakemake job."""

import functools
import gc
import multiprocessing
import re
import signal
import sys
import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from outcouple.workflow.cache.code_key import code_key
from outcouple.workflow.cache.store import RUNS, Cache, content_key
from outcouple.workflow.engines.fdtd.plan import plan_design
from outcouple.workflow.engines.fdtd.problem import DesignPlan, SolveJob
from outcouple.workflow.machine.rates import usable_cores
from outcouple.workflow.study import (
    Design,
    Spec,
    SpecError,
    Study,
    fingerprint,
    load_study,
    resolve_materials,
)

STAGES = ("mesh", "voxelize", "solve", "powers", "draw", "tables", "figures", "report")
PUBLISHING = STAGES[-3:]
PATH_SYNTAX = re.compile(r"<[a-z][a-z0-9_]*>|[{}]")  # what Snakemake would expand in a rule's paths
_DESIGNS_A_WORKER = 50
_MOST_FITS_DRAWN = 20
_DRAWING_THREADS = 3  # for a design's six figures: the last design's are what the user waits for


@dataclass(frozen=True, eq=False)
class Task:
    stage: str
    key: str
    work: Mapping[str, object]
    """The arguments of the stage's function, which reach the job as JSON."""
    needs: tuple["Task", ...] = ()
    design: Design | None = None
    """The first design that needs it."""
    cells: int = 0
    solve: SolveJob | None = None
    threads: int = 1
    """The most that it can use, unless it is a solve."""

    @functools.cached_property
    def cell_updates(self) -> int:
        return self.solve.cell_updates if self.solve else 0


@dataclass
class StudyPlan:
    study: Study
    tasks: dict[str, dict[str, Task]] = field(default_factory=lambda: {stage: {} for stage in STAGES})
    powers: dict[str, Task] = field(default_factory=dict)
    """The last task of each design, by its name."""
    warnings: dict[str, None] = field(default_factory=dict)
    """In order, and each once."""

    def add(self, task: Task) -> Task:
        return self.tasks[task.stage].setdefault(task.key, task)

    def entries(self) -> dict[str, list[str]]:
        """The keys of all that this study keeps in the cache."""
        runs = {run.key for task in self.tasks["solve"].values() if task.solve for run in task.solve.runs}
        return {**{stage: list(tasks) for stage, tasks in self.tasks.items()}, RUNS: sorted(runs)}


@functools.cache
def plan_once(path: Path) -> StudyPlan:
    """For a process that serves one study. `outcouple run` checks it, and then the Snakefile reads it."""
    # The plan is millions of objects that live to the end, which the collector would visit again and again.
    gc.disable()
    try:
        return plan_study(path)
    finally:
        gc.freeze()
        gc.enable()


def plan_study(path: Path) -> StudyPlan:
    """Raises StudyError if any design cannot be solved as stated."""
    plan = StudyPlan(load_study(path))
    if reserved := PATH_SYNTAX.search(plan.study.name):
        raise plan.study.error(
            "name", plan.study.name, f"Snakemake reads {reserved[0]} as a variable. Remove it"
        )
    with closing(_plan_designs(plan.study.designs)) as planned:
        for design in plan.study.designs:
            with plan.study.blame(design):
                _add_design(plan, design, next(planned))
    for task in publishing_tasks(plan, failed={}):
        plan.add(task)
    return plan


def publishing_tasks(plan: StudyPlan, failed: Mapping[str, str]) -> list[Task]:
    """The tables, the figures and the report, with the reasons why some designs `failed`."""
    study = plan.study
    powers = {name: task for name, task in plan.powers.items() if name not in failed}
    keys = {name: task.key for name, task in powers.items()}
    work = {
        "name": study.name,
        "text": study.text,
        "figures": study.figures,
        "designs": [_as_json(design) for design in study.designs],
        "powers": keys,
        "failed": failed,
    }
    needs = tuple(powers.values())
    wording = code_key("outcouple.workflow.stages.powers")
    key = content_key(study.name, list(keys.items()), failed, version("outcouple"), wording)
    tables = Task("tables", key, work, needs)
    drawings = _drawings(plan, powers, work, key)
    drawn = [task.key for task in drawings]
    figures = Task("figures", content_key(drawn), {"name": study.name, "drawings": drawn}, tuple(drawings))
    key = content_key(drawn, study.text, code_key("outcouple.workflow.publish.report"))
    report = Task("report", key, {**work, "drawings": drawn}, (tables, *drawings, *needs))
    return [tables, *drawings, figures, report]


def pending_tasks(plan: StudyPlan, cache: Cache) -> set[Task]:
    """What must run. A mesh or a voxel file is rebuilt only if something that must run reads it."""
    pending: set[Task] = set()
    read: set[Task] = set()
    for stage in reversed(STAGES):
        for task in plan.tasks[stage].values():
            wanted = task in read or stage not in ("mesh", "voxelize")
            if wanted and not cache.holds(stage, task.key, checksums=task in read or stage in PUBLISHING):
                pending.add(task)
                read.update(task.needs)
    return pending


def _drawings(
    plan: StudyPlan, powers: Mapping[str, Task], work: Mapping[str, object], study_key: str
) -> list[Task]:
    """The sweep's comes first. A design is drawn once it is solved, unless only the best are drawn."""
    study, options = plan.study, plan.study.figures
    look = fingerprint(options), code_key("outcouple.workflow.publish.figures.drawing")
    draws_all = len(study.designs) <= options.designs
    threads = _DRAWING_THREADS if draws_all else min(16, max(1, options.designs))
    tasks = [Task("draw", content_key(study_key, look), work, tuple(powers.values()), threads=threads)]
    if draws_all:
        for task in powers.values():
            own = {"figures": options, "design": task.work["design"], "powers": task.key}
            tasks.append(
                Task("draw", content_key(task.key, look), own, (task,), task.design, threads=threads)
            )
    fits: dict[str, tuple[str, Spec]] = {}
    for design in study.designs:
        for name, fit in resolve_materials(design.spec).items():
            if fit.is_fitted and len(fits) < _MOST_FITS_DRAWN:
                key = content_key(name, fit.source, repr(fit.material), fit.target.tobytes().hex())
                fits.setdefault(key, (name, design.spec))
    if fits:
        own = {"figures": options, "materials": list(fits.values())}
        tasks.append(Task("draw", content_key(list(fits), look), own))
    return tasks


def _plan_designs(designs: Sequence[Design]) -> Generator[DesignPlan, None, None]:
    """In order. A large sweep is spread over the cores, once the first design has loaded and fitted all."""
    yield plan_design(designs[0])
    if (workers := _worker_count(len(designs))) < 2:
        yield from map(plan_design, designs[1:])
        return
    with multiprocessing.get_context("fork").Pool(
        workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)
    ) as pool:
        for planned in pool.imap(_plan_or_fault, designs[1:], chunksize=10):
            if isinstance(planned, SpecError):
                raise planned
            yield planned


def _worker_count(designs: int) -> int:
    fork_is_safe = sys.platform == "linux" and threading.active_count() == 1
    return min(usable_cores(), 8, designs // _DESIGNS_A_WORKER) if fork_is_safe else 1


def _plan_or_fault(design: Design) -> DesignPlan | SpecError:
    """A raised fault would be blamed on the first design of its chunk."""
    try:
        return plan_design(design)
    except SpecError as fault:
        return fault


def _add_design(plan: StudyPlan, design: Design, jobs: DesignPlan) -> None:
    for mesh in jobs.meshes:
        plan.add(Task("mesh", mesh.key, {"job": mesh}, design=design))
    voxels = {
        job.key: plan.add(
            Task("voxelize", job.key, {"job": job}, (plan.tasks["mesh"][job.mesh.key],), design, job.cells)
        )
        for job in jobs.voxels
    }
    solves = [
        plan.add(
            Task(
                "solve",
                job.key,
                {"job": job},
                (voxels[job.voxels.key],) if job.voxels else (),
                design,
                job.cells,
                job,
            )
        )
        for job in jobs.solves
    ]
    needs = (*solves, *voxels.values())
    key = content_key(
        design.name,
        list(design.parameters.items()),
        fingerprint(design.spec),
        [task.key for task in needs],
        code_key("outcouple.workflow.stages.powers"),
    )
    plan.powers[design.name] = plan.add(
        Task("powers", key, {"design": _as_json(design), "plan": jobs}, needs, design)
    )
    plan.warnings.update(dict.fromkeys(jobs.warnings))


def _as_json(design: Design) -> dict[str, object]:
    return {"name": design.name, "parameters": design.parameters, "spec": design.spec}
