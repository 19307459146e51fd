"""Times the CUDA update kernels over their tuning parameters: `python benchmarks/tune_kernels.py`.

The winners are `TWO_PASS` and `FUSED` in solver/cuda/programs.py.
"""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

import cupy

from outcouple.solver import Execution, Steps
from outcouple.solver.bench import led_scene
from outcouple.solver.cuda import programs, runtime
from outcouple.solver.cuda.programs import Tuning
from outcouple.solver.ranks import Ranks
from outcouple.solver.solve import Solve

SHAPES = [(512, 512, 512), (400, 400, 160), (256, 256, 128), (128, 128, 96)]


def rate(solve: Solve, tuning: Tuning, steps: int = 8) -> float:
    slab = solve.slabs[0]
    slab.tune(tuning)
    marks = [cupy.cuda.Event() for _ in range(4)]
    for mark in marks:
        slab.replay(0, lambda: [solve.stepper.step(0, False) for _ in range(steps)])
        mark.record(slab.stream)
    marks[-1].synchronize()
    milliseconds = sorted(cupy.cuda.get_elapsed_time(a, b) for a, b in itertools.pairwise(marks))[1]
    return solve.domain.grid.cells * steps / milliseconds / 1e6


def candidates(scheme: str) -> list[Tuning]:
    if scheme == "two-pass":
        return [Tuning(cells=2), Tuning(cells=4)]
    blocks = [
        (2, 256, 4),
        (2, 256, 3),
        (2, 512, 2),
        (2, 384, 2),
        (2, 128, 6),
        (4, 256, 2),
        (4, 128, 4),
        (4, 512, 1),
    ]
    return [
        Tuning(*block, march, widest, ahead)
        for block, march, widest, ahead in itertools.product(blocks, (6, 12, 24), (16, 32, 64), (0, 1))
        if widest * 4 <= block[1]
    ]


def main(mirror: bool) -> None:
    for scheme in ("two-pass", "fused"):
        rates = {tuning: [] for tuning in candidates(scheme)}
        for shape in SHAPES:
            solve = Solve(led_scene(shape, mirror), Steps(1), Execution("cuda", scheme=scheme), Ranks())
            slab = solve.slabs[0]
            with slab.activated():  # Zeros would run faster than real fields do.
                slab.fields[...] = cupy.random.default_rng(0).random(slab.fields.shape, dtype="f4")
            wanted = {programs.update_program(solve.domain, slab.fused, t, False, mirror) for t in rates}
            with ThreadPoolExecutor() as pool:
                list(pool.map(runtime.module, wanted, itertools.repeat(0)))
            for tuning, found in rates.items():
                found.append(rate(solve, tuning))
        print(scheme, SHAPES)
        for tuning, found in sorted(rates.items(), key=lambda item: -sum(item[1])):
            print(*vars(tuning).values(), "|", *(f"{value:5.1f}" for value in found), flush=True)


if __name__ == "__main__":
    main("--mirror" in sys.argv)
