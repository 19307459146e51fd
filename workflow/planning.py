"""A study as a graph of tasks: one for each Snakemake job."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from outcouple.workflow.cache import RUNS, Cache, content_key
from outcouple.workflow.led.jobs import SolveJob
from outcouple.workflow.led.plan import DesignPlan, plan_design
from outcouple.workflow.study import Design, Study, fingerprint, load_study

STAGES = ("mesh", "voxelize", "solve", "powers", "tables", "figures", "report")
PUBLISHING = STAGES[-3:]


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


@functools.cache  # `outcouple run` checks the study, and then the Snakefile reads it in the same process
def plan_once(path: Path) -> StudyPlan:
    return plan_study(path)


def plan_study(path: Path) -> StudyPlan:
    """Raises StudyError if any design cannot be solved as stated."""
    plan = StudyPlan(load_study(path))
    for design in plan.study.designs:
        with plan.study.blame(design):
            _add_design(plan, design, plan_design(design))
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
    key = content_key(study.name, list(keys.items()), failed, version("outcouple"), _source("answer.py"))
    tables = Task("tables", key, work, needs)
    key = content_key(key, fingerprint(study.figures), _source("figures"))
    figures = Task("figures", key, work, needs)
    report = Task("report", content_key(key, study.text, _source("report")), work, (tables, figures, *needs))
    return [tables, figures, report]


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
        _source("led"),
    )
    plan.powers[design.name] = plan.add(
        Task("powers", key, {"design": _as_json(design), "plan": jobs}, needs, design)
    )
    plan.warnings.update(dict.fromkeys(jobs.warnings))


def _as_json(design: Design) -> dict[str, object]:
    return {"name": design.name, "parameters": design.parameters, "spec": design.spec}


@functools.cache
def _source(name: str) -> str:
    """A key for some of this package's code. The stages after the solves are cheap enough to follow it."""
    path = Path(__file__).parent / name
    files = [path] if path.is_file() else sorted(path.rglob("*"))
    return content_key(
        [file.read_bytes().hex() for file in files if file.is_file() and "__pycache__" not in file.parts]
    )
