"""What test_ranks.py runs under mpiexec: `on_ranks.py TASK BACKEND FOLDER`. Rank 0 prints "done"."""

import os
import signal
import sys

from mpi4py import MPI
from plain_stepper import plain_fields, product_fields
from solver_scenes import SCENES, assert_close, assert_same_results, monitored_led

from outcouple.solver import Checkpoint, Execution, Settled, run

task, backend, folder = sys.argv[1:]
world = MPI.COMM_WORLD
together, until = Execution(backend, communicator=world), Settled(0.01)

if task == "compare":
    for name, more in [
        ("poles", {}),
        ("poles", {"scheme": "two-step"}),
        ("mirrors", {"scheme": "fused"}),
        ("bloch", {}),
        ("ring", {"devices": 5}),
        ("TE", {}),
    ]:
        for halo in ("async", "sync"):
            fields = product_fields(
                SCENES[name](), 231, backend=backend, halo=halo, communicator=world, **more
            )
            if world.rank == 0:
                assert_close(fields, plain_fields(SCENES[name](), 231))

if task == "compare" and backend == "cuda":
    half = {"backend": backend, "precision": "half", "scheme": "fused"}
    fields = product_fields(SCENES["cpml"](), 231, communicator=world, **half)
    if world.rank == 0:
        assert_close(fields, product_fields(SCENES["cpml"](), 231, **half), 0.005)

if task in ("compare", "resume"):
    seen = []
    result = run(monitored_led(), until, together, seen.append, Checkpoint(folder))
    if world.rank == 0:
        assert result.devices == world.size
        assert (seen[0].steps > 250) == (task == "resume")
        assert_same_results(result, run(monitored_led(), until, Execution(backend)))

if task == "well":
    from pathlib import Path

    import numpy as np
    from led_designs import thin

    from outcouple.workflow.enhancement.plan import plan_design
    from outcouple.workflow.led.record import Record
    from outcouple.workflow.pipeline.in_process import solve_in

    mesa = {"shape": "square", "width": "240 nm", "depth": "160 nm"}
    plan = plan_design(thin(mesa=mesa, emitter={"fwhm": "25 nm"}, simulation={"accuracy": 0.2}))
    well = plan.runs[plan.main.crystal.terms[0].run]
    files = solve_in(Path(folder, str(world.rank)), [well], Execution(backend))
    shared, alone = well.solve(files, together), Record.read(files(well.key))
    if world.rank == 0:
        assert shared.effort.devices == world.size and shared["solves"] == alone["solves"]
        np.testing.assert_allclose(shared["top"], alone["top"], 1e-5)

if task in ("killed", "failing"):
    from outcouple.solver.stepping.state import Solve

    advance = Solve.advance

    def advance_until_dead(solve):
        if solve.steps > 250 and world.rank == 1:
            if task == "killed":
                os.kill(os.getpid(), signal.SIGKILL)
            raise RuntimeError("this rank alone has failed")
        advance(solve)

    Solve.advance = advance_until_dead
    run(monitored_led(), until, together, checkpoint=Checkpoint(folder, every_s=0))

if world.rank == 0:
    print("done")
