"""One design's runs become its result."""

from pathlib import Path

from outcouple.workflow.cache.store import writing
from outcouple.workflow.engines import engine_of, recipe_from_json
from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.enhancement.compare import compare
from outcouple.workflow.enhancement.plan import as_solved
from outcouple.workflow.enhancement.result_file import write_powers
from outcouple.workflow.stages.files import cached_files
from outcouple.workflow.stages.job import Job
from outcouple.workflow.study.study import design_from_json


def powers(job: Job) -> list[Path]:
    design, recipe = design_from_json(job.work["design"]), recipe_from_json(job.work["recipe"])
    files = cached_files(job.cache, runs_of(recipe))
    sections = engine_of(recipe).cross_sections(as_solved(design.spec), recipe, files)
    path = job.cache.file(job.stage, job.key)
    with writing(path) as partial:
        write_powers(partial, compare(design, recipe, files), sections)
    return [path]
