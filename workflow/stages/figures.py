"""The drawings are gathered from the cache."""

import shutil
from pathlib import Path

from outcouple.workflow.publish.figures.sheets import collect, drawing_folder, files_in
from outcouple.workflow.stages.job import Job


def figures(job: Job) -> list[Path]:
    folder = job.cache.out / job.work["name"] / "figures"
    shutil.rmtree(folder, ignore_errors=True)  # it may hold figures of designs that are gone
    collect([drawing_folder(job.cache, key) for key in job.work["drawings"]], folder)
    return files_in(folder)
