"""The jobs after the solves. Each returns the files that it wrote."""

import shutil
from pathlib import Path

from outcouple.workflow.answer import short_answer
from outcouple.workflow.cache import RUNS, write_text, writing
from outcouple.workflow.job import Job
from outcouple.workflow.outcome import Outcome, design_from_json
from outcouple.workflow.spreadsheet import write_csv


def powers(job: Job) -> list[Path]:
    from outcouple.workflow.led.analysis import analyse
    from outcouple.workflow.led.jobs import DesignPlan
    from outcouple.workflow.led.sections import cross_sections
    from outcouple.workflow.powers_file import write_powers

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
    return [folder / "summary.txt", *(folder / f"{name}.csv" for name in outcome.tables)]


def figures(job: Job) -> list[Path]:
    from outcouple.workflow.figures import draw_figures

    outcome, folder = _outcome(job)
    folder /= "figures"
    shutil.rmtree(folder, ignore_errors=True)  # it may hold figures of designs that are gone
    folder.mkdir(parents=True, exist_ok=True)
    draw_figures(outcome, folder, job.threads)
    return sorted(path for path in folder.rglob("*") if path.is_file())


def report(job: Job) -> list[Path]:
    from outcouple.workflow.report import render_report

    outcome, folder = _outcome(job)
    write_text(folder / "report.html", render_report(outcome, folder / "figures"))
    return [folder / "report.html"]


def _outcome(job: Job) -> tuple[Outcome, Path]:
    outcome = Outcome.from_json(job.read()["work"], job.cache)
    return outcome, job.cache.out / outcome.name
