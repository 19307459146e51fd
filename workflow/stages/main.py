"""The process behind every rule: `python -m outcouple.workflow.stages.main OUT STAGE KEY THREADS`.

It reads the description that was left for it, so it neither loads Snakemake nor plans the study. Each stage
imports only its own libraries.
"""

import importlib
import sys
from pathlib import Path

from outcouple.workflow.cache.store import Cache
from outcouple.workflow.stages.job import Job
from outcouple.workflow.stages.process import run_job


def _run_stage(part: Job) -> list[Path]:
    files: list[Path] = getattr(
        importlib.import_module(f"outcouple.workflow.stages.{part.stage}"), part.stage
    )(part)
    return files


if __name__ == "__main__":
    out, stage, key, threads = sys.argv[1:]
    sys.exit(run_job(Job(Cache(Path(out)), stage, key, int(threads)), _run_stage))
