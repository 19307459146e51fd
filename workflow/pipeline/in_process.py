"""Solving a design in this process, without Snakemake: for verification cases and tests."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from outcouple.solver import Execution
from outcouple.workflow.cache.store import Cache, writing
from outcouple.workflow.engines.interface import Files, Run, runs_of
from outcouple.workflow.enhancement.compare import compare
from outcouple.workflow.enhancement.plan import hand_over, plan_design
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.stages.files import cached_files, geometry_chain
from outcouple.workflow.study import Design, load_study


def design_of(study: Mapping[str, Any]) -> Design:
    """The first design of a study that is given as its keys, with units, and names no data file."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "study.yaml"
        path.write_text(json.dumps(study), encoding="utf-8")
        return load_study(path).designs[0]


def solve_in(folder: Path, runs: Iterable[Run], execution: Execution) -> Files:
    """Make those of the runs' files that the folder does not hold yet."""
    cache, runs = Cache(folder), list(runs)
    files = cached_files(cache, runs)
    for run in runs:
        for file in geometry_chain(run.needs):
            if not files(file.key).exists():
                with writing(files(file.key)) as partial:
                    file.write(files, partial)
        if not files(run.key).exists() and (record := run.solve(files, execution)):
            with writing(files(run.key)) as partial:
                record.write(partial)
    return files


def solve_design(design: Design, folder: Path, execution: Execution) -> DesignResult:
    first = plan_design(design)
    recipe = hand_over(design, first, solve_in(folder, runs_of(first), execution))
    return compare(design, recipe, solve_in(folder, runs_of(recipe), execution))
