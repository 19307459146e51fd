"""Times the CUDA update kernels over their tuning parameters: `python benchmarks/tune_kernels.py`.

The winners are `TUNED` and `TUNED_TWO_STEPS` in solver/backends/cuda/programs.py.
"""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

from kernel_timing import product_rate, randomised

from outcouple.solver import Execution
from outcouple.solver.backends.cuda import programs, runtime
from outcouple.solver.backends.cuda.programs import Tuning, TwoStepTuning
from outcouple.solver.bench import led_scene

SHAPES = [(512, 512, 512), (400, 400, 160), (256, 256, 128), (128, 128, 96)]


def candidates(scheme: str) -> list[Tuning] | list[TwoStepTuning]:
    if scheme == "two-step":
        blocks = [(160, 2), (256, 1), (320, 1), (352, 1)]
        return [
            TwoStepTuning(*block, march, widest)
            for block, march, widest in itertools.product(blocks, (20, 32, 60), (16, 32))
        ]
    if scheme == "two-pass":
        return [Tuning(cells=2), Tuning(cells=4)]
    blocks = [(2, 256, 3), (2, 128, 6), (4, 256, 2), (4, 128, 4), (4, 512, 1)]
    return [
        Tuning(*block, march, widest)
        for block, march, widest in itertools.product(blocks, (2, 3, 4, 6), (16, 32, 64))
        if widest * 4 <= block[1]
    ]


def main(mirror: bool, half: bool) -> None:
    for scheme in ("two-pass", "fused", "two-step"):
        rates = {tuning: [] for tuning in candidates(scheme)}
        for shape in SHAPES:
            execution = Execution("cuda", scheme=scheme, precision="half" if half else "single")
            solve = randomised(led_scene(shape, mirror), execution)
            slab = solve.slabs[0]
            pairs = scheme == "two-step"
            wanted = {
                programs.two_step_program(solve.domain, tuning, False, mirror, half)
                if pairs
                else programs.update_program(solve.domain, slab.fused, tuning, False, mirror, half)
                for tuning in rates
            }
            with ThreadPoolExecutor() as pool:
                list(pool.map(runtime.module, wanted, itertools.repeat(0)))
            for tuning, found in rates.items():
                (slab.tune_pairs if pairs else slab.tune)(tuning)
                found.append(product_rate(solve))
        print(scheme, SHAPES)
        for tuning, found in sorted(rates.items(), key=lambda item: -sum(item[1])):
            print(*vars(tuning).values(), "|", *(f"{value:5.1f}" for value in found), flush=True)


if __name__ == "__main__":
    main("--mirror" in sys.argv, "--half" in sys.argv)
