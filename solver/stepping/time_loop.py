"""The time loop."""

import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from outcouple.solver.arrays import Bools, Ints
from outcouple.solver.errors import DeviceError, require_kind
from outcouple.solver.parallel.execution import Execution
from outcouple.solver.parallel.ranks import Ranks
from outcouple.solver.stepping.checkpoint import Checkpoint, Checkpointer
from outcouple.solver.stepping.progress import Progress
from outcouple.solver.stepping.simulation import Simulation
from outcouple.solver.stepping.state import Solve
from outcouple.solver.stepping.stopping import Settled, Steps

UNTIL_SETTLED, ANYWHERE = Settled(), Execution()


@dataclass(frozen=True, eq=False)
class Result:
    monitors: Mapping[str, Any]
    steps: int
    seconds: float  # in the time loop, with its monitors and stop rule
    cells: int  # of all members, a complex cell counting as two
    gcells_per_s: float
    stop_reason: str
    backend: str
    device: str
    devices: int
    scheme: str
    memory_bytes: int  # on the devices
    member_steps: Ints
    settled: Bools

    def __getitem__(self, name: str) -> Any:
        return self.monitors[name]


def run(
    simulation: Simulation,
    until: Steps | Settled = UNTIL_SETTLED,
    execution: Execution = ANYWHERE,
    progress: Callable[[Progress], None] | None = None,
    checkpoint: Checkpoint | None = None,
) -> Result:
    """Step a simulation until it is done. See docs/solver-api.md."""
    require_kind("until", until, Steps, Settled)
    require_kind("execution", execution, Execution)
    require_kind("checkpoint", checkpoint, Checkpoint, type(None))
    ranks = Ranks(execution.communicator)
    with ranks.ending_together():
        try:
            return _run(Solve(simulation, until, execution, ranks), progress, checkpoint)
        except MemoryError as error:
            remedy = "Use larger cells, a smaller domain, fewer wavelengths or more devices."
            raise DeviceError(f"The device ran out of memory ({error}). {remedy}") from None


def _run(solve: Solve, progress: Callable[[Progress], None] | None, checkpoint: Checkpoint | None) -> Result:
    domain = solve.domain
    checkpointer = Checkpointer(checkpoint, solve) if checkpoint else None
    seconds = checkpointer.resume() if checkpointer else 0.0

    def gcells_per_s() -> float:
        return float(domain.grid.cells * domain.parts * solve.member_steps.sum() / max(seconds, 1e-9) / 1e9)

    solve.warm_up()
    # A watch of the caller's own may keep the host busy for long, and another process can step meanwhile.
    watched = isinstance(solve.until, Settled) and solve.until.watch is not None
    whole_turn, round_turn = (
        (nullcontext, solve.execution.turn) if watched else (solve.execution.turn, nullcontext)
    )
    with whole_turn():
        while not solve.finished:
            with round_turn():
                started = time.perf_counter()
                solve.advance()
            saves = checkpointer is not None and checkpointer.is_due()
            (solve.review if watched or saves else solve.review_ahead)()
            seconds += time.perf_counter() - started
            # A closing window is made for one cap, and a resumed run may have another.
            if checkpointer and saves and not (solve.finished or solve.closing):
                checkpointer.save(seconds)
            if progress and solve.ranks.rank == 0:
                expected = solve.expected_steps
                progress(
                    Progress(solve.steps, expected, gcells_per_s(), seconds * (expected / solve.steps - 1))
                )

    monitors = solve.results()
    if checkpointer:
        checkpointer.clear()
    slab = solve.slabs[0]
    return Result(
        monitors=monitors,
        steps=solve.steps,
        seconds=seconds,
        cells=domain.grid.cells * domain.parts * domain.members,
        gcells_per_s=gcells_per_s(),
        stop_reason="fixed" if solve.settling is None else "step_cap" if solve.stepping.any() else "settled",
        backend="cpu" if slab.xp is np else "cuda",
        device=slab.device_name,
        devices=len(solve.owners),
        scheme=slab.scheme,
        memory_bytes=sum(solve.ranks.everyones(sum(slab.memory_bytes for slab in solve.slabs))),
        member_steps=solve.member_steps,
        settled=~solve.stepping,
    )
