"""Solving a design in this process, without the workflow: for verification cases and tests."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from outcouple.solver import Execution
from outcouple.workflow.cache.store import writing
from outcouple.workflow.engines.fdtd.plan import plan_design
from outcouple.workflow.engines.fdtd.problem import DesignPlan
from outcouple.workflow.engines.fdtd.solving import make_mesh, make_voxels, solve_run
from outcouple.workflow.enhancement.compare import analyse
from outcouple.workflow.led.emission import DesignResult, Files
from outcouple.workflow.study import Design, load_study


def design_of(study: Mapping[str, Any]) -> Design:
    """The first design of a study that is given as its keys, with units, and names no data file."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "study.yaml"
        path.write_text(json.dumps(study), encoding="utf-8")
        return load_study(path).designs[0]


def solve_plan(plan: DesignPlan, folder: Path, execution: Execution) -> Files:
    """Make those of the plan's files that the folder does not hold yet."""

    def make(key: str, suffix: str, write: Callable[..., None], *before: object, **after: object) -> Path:
        path = folder / f"{key}{suffix}"
        if not path.exists():
            with writing(path) as partial:
                write(*before, partial, **after)
        return path

    for job in plan.solves:
        voxels = None
        if job.voxels:
            mesh = make(job.voxels.mesh.key, ".msh", make_mesh, job.voxels.mesh)
            voxels = make(job.voxels.key, ".h5", make_voxels, job.voxels, mesh)
        for run in job.runs:
            make(run.key, ".h5", solve_run, job, run, voxels, execution=execution)
    return lambda key: folder / f"{key}.h5"


def solve_design(design: Design, folder: Path, execution: Execution) -> DesignResult:
    plan = plan_design(design)
    return analyse(design, plan, solve_plan(plan, folder, execution))
