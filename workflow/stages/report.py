"""The study's one page."""

from pathlib import Path

from outcouple.workflow.cache.published import record
from outcouple.workflow.cache.store import write_text
from outcouple.workflow.publish.figures.sheets import drawing_folder
from outcouple.workflow.publish.report import render_report
from outcouple.workflow.publish.study_results import StudyResults
from outcouple.workflow.stages.job import Job


def report(job: Job) -> list[Path]:
    study = StudyResults.from_json(job.work, job.cache)
    path = job.cache.out / study.name / "report.html"
    write_text(path, render_report(study, [drawing_folder(job.cache, key) for key in job.work["drawings"]]))
    return record(job.cache, study.name, job.stage, [path])
