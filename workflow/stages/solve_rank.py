"""One MPI rank of a solve job, which starts it with the job's own arguments."""

import sys
from contextlib import suppress
from pathlib import Path

from outcouple.workflow.cache.store import Cache
from outcouple.workflow.engines import run_from_json
from outcouple.workflow.machine.mpi import require_one_world
from outcouple.workflow.stages.job import Job
from outcouple.workflow.stages.process import die_with_parent, explain
from outcouple.workflow.stages.solve import solve_runs


def solve_as_rank(job: Job) -> None:
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    try:
        (part,) = job.parts()
        require_one_world(world.size, part.hardware["ranks"])
        runs = [run_from_json(values) for values in part.work]
        solve_runs(part, runs, devices=max(part.hardware["devices"], world.size), communicator=world)
    except Exception as error:
        job.fail(explain(error))
        world.Abort(1)  # or the other ranks would wait for this one for ever


if __name__ == "__main__":
    die_with_parent()
    out, stage, key, threads = sys.argv[1:]
    with suppress(KeyboardInterrupt):
        solve_as_rank(Job(Cache(Path(out)), stage, key, int(threads)))
