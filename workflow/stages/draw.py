"""The figures of one design, of the material fits, or of the sweep, in a folder of their own."""

import json
import shutil
from pathlib import Path
from typing import Any

from outcouple.workflow.cache.store import write_text
from outcouple.workflow.enhancement.result_file import read_result, read_sections
from outcouple.workflow.publish.figures.drawing import draw_design, draw_materials, draw_sweep
from outcouple.workflow.publish.figures.sheets import drawing_folder, files_in, write_index
from outcouple.workflow.publish.ranking import ranked
from outcouple.workflow.publish.study_results import StudyResults
from outcouple.workflow.stages.job import Job
from outcouple.workflow.study import Figures, Spec, resolve_materials
from outcouple.workflow.study.study import design_from_json

_BEST = "best"  # in the sweep's folder: the designs that get figures, by their place


def draw(job: Job) -> list[Path]:
    work, folder = job.work, drawing_folder(job.cache, job.key)
    options = Figures.model_validate(work["figures"])
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if "design" in work:
        _draw_one(work["design"], job.cache.file("powers", work["powers"]), options, folder)
    elif "place" in work:
        stem = drawing_folder(job.cache, work["sweep"]) / _BEST / str(work["place"])
        if (design := stem.with_suffix(".json")).exists():
            _draw_one(json.loads(design.read_bytes()), stem.with_suffix(".h5"), options, folder)
        else:  # fewer designs have a rank
            write_index(folder, [])
    elif "materials" in work:
        fits = [
            (name, resolve_materials(Spec.model_validate(spec))[name]) for name, spec in work["materials"]
        ]
        draw_materials(fits, options, folder)
    else:
        study = StudyResults.from_json(work, job.cache)
        draw_sweep(study, folder)
        _hand_on_the_best(study, work, folder / _BEST)
    return files_in(folder)


def _draw_one(design: Any, powers: Path, options: Figures, folder: Path) -> None:
    draw_design(read_result(powers, design_from_json(design)), read_sections(powers), options, folder)


def _hand_on_the_best(study: StudyResults, work: Any, folder: Path) -> None:
    """So that the jobs that draw them need not each read the whole study to rank it."""
    designs = {design["name"]: design for design in work["designs"]}
    for place, result in enumerate(ranked(study.results)[: work["places"]]):
        write_text(folder / f"{place}.json", json.dumps(designs[result.design.name]))
        shutil.copyfile(study.powers_files[result.design.name], folder / f"{place}.h5")
