"""The process behind every rule: `python -m outcouple.workflow.stages.main OUT STAGE KEY THREADS`.

It reads the description that was left for it, so it neither loads Snakemake nor plans the study. Where the
run has a job server, which is `... main serve SOCKET OWNER`, a fork of that does the work.
"""

import importlib
import socket
import sys
from pathlib import Path

from outcouple.workflow.cache.store import Cache
from outcouple.workflow.machine.system import spare_the_home
from outcouple.workflow.stages.job import Job
from outcouple.workflow.stages.preloading import loads
from outcouple.workflow.stages.process import die_with_parent, run_job
from outcouple.workflow.stages.server import ask_server, serve


def _run_stage(part: Job) -> list[Path]:
    files: list[Path] = getattr(
        importlib.import_module(f"outcouple.workflow.stages.{part.stage}"), part.stage
    )(part)
    return files


def _run(out: str, stage: str, key: str, threads: str) -> int:
    return run_job(Job(Cache(Path(out)), stage, key, int(threads)), _run_stage)


def main(arguments: list[str]) -> int:
    spare_the_home()
    match arguments:
        case ["serve", listener, owner]:
            serve(socket.socket(fileno=int(listener)), int(owner), loads(), _run)
            return 0
    die_with_parent()
    try:
        status = ask_server(arguments)
    except KeyboardInterrupt:
        return 130
    return _run(*arguments) if status is None else status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
