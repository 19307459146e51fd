"""Two time steps in one pass, checked and timed against the product."""

import itertools
from functools import partial
from pathlib import Path

import cupy
import numpy as np
from kernel_timing import best_seconds, product_rate, randomised

from outcouple.solver import Execution
from outcouple.solver.bench import led_scene
from outcouple.solver.cuda import programs

SOURCE = Path(__file__).resolve().with_suffix(".cu")
SHAPES_OF_A_BLOCK = [(2, 16), (2, 20), (2, 24), (4, 12)]  # cells a thread, rows


def program(domain, cells: int, rows: int) -> programs.Program:
    defines = programs.update_program(domain, False, programs.Tuning(cells), False, False, False).defines
    return programs.Program(("storage.cu", "cell.cu", str(SOURCE)), (*defines, ("ROWS", rows)))


def measure(shape: tuple[int, int, int]) -> dict[str, object]:
    solve = randomised(led_scene(shape), Execution("cuda", scheme="fused"))
    slab = solve.slabs[0]
    for step in range(2):  # so that the absorbers' memory holds something too
        solve.stepper.step(step, False)
    with slab.activated():
        one, two = slab.layout.copy(), slab.layout.copy()
        start = {name: array.copy() for name, (array, _) in slab.state.items()}
        result = cupy.zeros_like(slab.fields)
        psi = [[[cupy.zeros_like(start[f"psi_{f}{a}"]) for a in range(3)] for f in "eh"] for _ in range(2)]
        one["previous"], two["fields"] = start["fields"].data.ptr, result.data.ptr
        one["previous_psi"] = [start[f"psi_h{a}"].data.ptr for a in range(3)]
        one["psi"], two["psi"] = ([[array.data.ptr for array in field] for field in step] for step in psi)
        old_psi_e = np.array([([start[f"psi_e{a}"].data.ptr for a in range(3)],)], [("of", "i8", 3)])
        for step in range(2):
            solve.stepper.step(step, False)
        rates, (planes, row, nz) = {}, slab.size
        for (cells, rows), march in itertools.product(SHAPES_OF_A_BLOCK, (12, 24, 48)):
            built = program(solve.domain, cells, rows)
            kernel = cupy.RawKernel(built.text, "two_steps", built.options)
            grid = -(-row // (30 * cells)), -(-nz // (rows - 3)), -(-(planes - 2) // march)
            result.fill(0)
            seconds = best_seconds(
                partial(kernel, grid, (32 * rows,), (one[0], two[0], old_psi_e[0], np.int32(march)))
            )
            difference = float(abs(result - slab.fields).max() / abs(slab.fields).max())
            assert difference < 1e-5, f"{cells, rows, march} differs from the product by {difference}"
            rates[cells, rows, march] = 2 * solve.domain.grid.cells / seconds / 1e9
    best = max(rates, key=rates.get)
    return {
        "grid": shape,
        "one_step": product_rate(solve),
        "two_steps": rates[best],
        "cells_rows_march": best,
    }
