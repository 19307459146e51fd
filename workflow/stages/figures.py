"""The drawings are gathered from the cache."""

from pathlib import Path

from outcouple.workflow.cache.published import record, withdraw
from outcouple.workflow.publish.figures.sheets import collect, drawing_folder
from outcouple.workflow.stages.job import Job


def figures(job: Job) -> list[Path]:
    cache, name = job.cache, job.work["name"]
    withdraw(cache, name, job.stage)  # There may be figures of designs that are gone.
    files = collect(
        [drawing_folder(cache, key) for key in job.work["drawings"]], cache.out / name / "figures"
    )
    return record(cache, name, job.stage, files)
