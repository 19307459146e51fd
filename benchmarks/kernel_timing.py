"""What the kernel experiments share."""

import itertools
from collections.abc import Callable

import cupy

from outcouple.solver import Execution, Simulation, Steps
from outcouple.solver.parallel.ranks import Ranks
from outcouple.solver.stepping.state import Solve


def randomised(simulation: Simulation, execution: Execution) -> Solve:
    """A solve with noise in all of its own cells: zeros would hide mistakes, and run faster."""
    solve = Solve(simulation, Steps(1), execution, Ranks())
    slab = solve.slabs[0]
    with slab.activated():
        planes = slab.fields.reshape(slab.size[0], -1)[1:-1]
        planes[...] = cupy.random.default_rng(0).random(planes.shape, dtype="f4")
    return solve


def best_seconds(launch: Callable[[], object]) -> float:
    """On the current stream, after one launch to warm up."""
    marks = [cupy.cuda.Event() for _ in range(4)]
    for mark in marks:
        launch()
        mark.record()
    marks[-1].synchronize()
    return min(cupy.cuda.get_elapsed_time(a, b) for a, b in itertools.pairwise(marks)) / 1e3


def product_rate(solve: Solve, steps: int = 8) -> float:
    """Gcells/s of the product's update kernels alone."""
    slab, stepper = solve.slabs[0], solve.stepper
    take, times = (stepper.step_twice, steps // 2) if slab.pairs_steps(False) else (stepper.step, steps)
    with slab.activated():
        seconds = best_seconds(lambda: slab.replay(steps, lambda: [take(0, False) for _ in range(times)]))
    return solve.domain.grid.cells * steps / seconds / 1e9
