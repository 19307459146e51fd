"""The two jobs of a case. Its findings are cached apart from its figure, so redrawing solves nothing."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

from outcouple.solver import Execution
from outcouple.workflow.cache.store import Cache, write_text
from outcouple.workflow.machine.gpu_sharing import Card, claim, seat_this_process
from outcouple.workflow.stages.job import Job
from outcouple.workflow.stages.process import run_job
from outcouple.workflow.validation.findings import Findings, Setting

FOLDER = "validation"


def read_findings(cache: Cache, key: str) -> Findings:
    return Findings.model_validate_json(cache.file("verify", key, ".json").read_bytes())


def verify(job: Job) -> list[Path]:
    from outcouple.workflow.validation.registry import CASES

    work, path = job.work, job.cache.file("verify", job.key, ".json")
    # The folder outlives an interrupted job, so an LED case goes on from its finished runs.
    folder = job.cache.scratch("cases", job.key)
    folder.mkdir(parents=True, exist_ok=True)
    execution = Execution(work["backend"], threads=job.threads)
    if cards := [Card(**own) for own in work["cards"]]:
        execution = replace(execution, turn=seat_this_process(claim(cards)).turn)
    findings = CASES[work["case"]].solve(Setting(work["quick"], execution, folder))
    write_text(path, findings.model_dump_json())
    shutil.rmtree(folder)
    return [path]


def illustrate(job: Job) -> list[Path]:
    from outcouple.workflow.validation.drawing import draw_case

    work = job.work
    findings, stem = read_findings(job.cache, work["findings"]), job.cache.out / FOLDER / work["case"]
    for suffix, text in findings.files.items():
        write_text(stem.with_suffix(suffix), text)
    title = work["case"] + " (quick)" * work["quick"]
    return [*draw_case(title, findings, stem), *map(stem.with_suffix, findings.files)]


if __name__ == "__main__":
    out, stage, key, threads = sys.argv[1:]
    sys.exit(
        run_job(Job(Cache(Path(out)), stage, key, int(threads)), verify if stage == "verify" else illustrate)
    )
