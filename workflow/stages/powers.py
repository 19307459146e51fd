"""The jobs after the solves. Each returns the files that it wrote."""

import gc
import shutil
from pathlib import Path

from outcouple.workflow.cache.store import RUNS, write_text, writing
from outcouple.workflow.enhancement.result_file import read_result, read_sections, write_powers
from outcouple.workflow.publish.csv import write_csv
from outcouple.workflow.publish.figures.sheets import collect
from outcouple.workflow.publish.latex import latex_table
from outcouple.workflow.publish.study_results import Outcome, design_from_json
from outcouple.workflow.publish.summary import short_answer
from outcouple.workflow.stages.main import Job
from outcouple.workflow.study import Figures, Spec, resolve_materials


def powers(job: Job) -> list[Path]:
    from outcouple.workflow.engines.fdtd.cross_sections import cross_sections
    from outcouple.workflow.engines.fdtd.problem import DesignPlan
    from outcouple.workflow.enhancement.compare import analyse

    work = job.read()["work"]
    plan = DesignPlan.model_validate(work["plan"])

    def files(key: str) -> Path:
        return job.cache.file(RUNS if key in plan.runs else "voxelize", key)

    path = job.cache.file("powers", job.key)
    with writing(path) as partial:
        write_powers(
            partial, analyse(design_from_json(work["design"]), plan, files), cross_sections(plan, files)
        )
    return [path]


def tables(job: Job) -> list[Path]:
    outcome, folder = _outcome(job)
    for name, table in outcome.tables.items():
        write_csv(table, folder / f"{name}.csv")
    write_text(folder / "summary.txt", "\n".join(short_answer(outcome)) + "\n")
    rows = outcome.tables["enhancement"].to_dict("records")
    write_text(folder / "enhancement.tex", latex_table(rows, outcome.columns))
    return [
        folder / "summary.txt",
        folder / "enhancement.tex",
        *(folder / f"{name}.csv" for name in outcome.tables),
    ]


def draw(job: Job) -> list[Path]:
    from outcouple.workflow.publish.figures.drawing import draw_design, draw_materials, draw_sweep

    work, folder = job.read()["work"], _drawing(job, job.key)
    options = Figures.model_validate(work["figures"])
    gc.freeze()  # the libraries' objects: a fork would otherwise copy their pages at each collection
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if "design" in work:
        path = job.cache.file("powers", work["powers"])
        result = read_result(path, design_from_json(work["design"]))
        draw_design(result, read_sections(path), options, folder, job.threads)
    elif "materials" in work:
        fits = [
            (name, resolve_materials(Spec.model_validate(spec))[name]) for name, spec in work["materials"]
        ]
        draw_materials(fits, options, folder)
    else:
        draw_sweep(Outcome.from_json(work, job.cache), folder, job.threads)
    return _files_in(folder)


def figures(job: Job) -> list[Path]:
    work = job.read()["work"]
    folder = job.cache.out / work["name"] / "figures"
    shutil.rmtree(folder, ignore_errors=True)  # it may hold figures of designs that are gone
    collect([_drawing(job, key) for key in work["drawings"]], folder)
    return _files_in(folder)


def report(job: Job) -> list[Path]:
    from outcouple.workflow.publish.report import render_report

    outcome, folder = _outcome(job)
    drawings = [_drawing(job, key) for key in job.read()["work"]["drawings"]]
    write_text(folder / "report.html", render_report(outcome, drawings))
    return [folder / "report.html"]


def _drawing(job: Job, key: str) -> Path:
    return job.cache.file("draw", key, suffix="")


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _outcome(job: Job) -> tuple[Outcome, Path]:
    outcome = Outcome.from_json(job.read()["work"], job.cache)
    return outcome, job.cache.out / outcome.name
