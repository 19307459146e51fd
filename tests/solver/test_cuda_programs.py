"""Every CUDA kernel compiles, and the right one is chosen, with or without a GPU."""

import runpy
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from nvrtc import compile_cuda
from solver_scenes import FUSABLE, GAN, PULSE, SCENES, SILVER

from outcouple.solver import Box, Dipole, Grid, Medium, Simulation
from outcouple.solver.backends.cuda import programs
from outcouple.solver.backends.slab import LAYOUT
from outcouple.solver.yee.medium import OffDiagonal


@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_transfers_compile(architecture, half):
    program = programs.transfers_program(half)
    assert compile_cuda(program.text, program.options, architecture) == ""


@pytest.mark.parametrize(("name", "fused"), [(n, False) for n in SCENES] + [(n, True) for n in FUSABLE[:4]])
def test_updates_compile(name, fused):
    odd = list(SCENES).index(name) % 2
    program = programs.update_program(
        SCENES[name]()._domain, fused, programs.TUNED, odd, odd, half=name == "walls"
    )
    assert compile_cuda(program.text, program.options, "sm_75" if odd else "sm_90") == ""


@pytest.mark.parametrize("half", [False, True])
def test_two_steps_compile(half):
    tuning = programs.two_step_tuning(64 << 10 if half else 227 << 10, half)
    program = programs.two_step_program(SCENES["cpml"]()._domain, tuning, not half, not half, half)
    claim = f'static_assert(sizeof(Shared) == {tuning.shared_bytes(half)}, "");'
    assert compile_cuda(program.text + claim, program.options, "sm_75" if half else "sm_90") == ""


def test_the_check_of_peers_compiles():
    assert compile_cuda(programs.PEERS.text, programs.PEERS.options, "sm_75") == ""


def test_the_benchmarks_kernels_compile():
    defines = programs.update_program(
        SCENES["TM"]()._domain, False, programs.TUNED, False, False, False
    ).defines
    source = Path(__file__).parents[2] / "benchmarks" / "memory_schemes_2d.cu"
    for scheme in range(4):
        program = programs.Program(("storage.cu", "cell.cu", str(source)), (*defines, ("SCHEME", scheme)))
        assert compile_cuda(program.text, program.options) == ""


def test_the_kernels_layout_is_numpys():
    program = programs.update_program(SCENES["cpml"]()._domain, False, programs.TUNED, False, False, False)
    places = [f"(Index)&((Layout*)0)->{name} == {offset}" for name, (_, offset) in LAYOUT.fields.items()]

    def check(size):
        """A wrong claim leaves a call to a function that does not exist."""
        claims = " && ".join([*places, f"sizeof(Layout) == {size}"])
        kernel = (
            f'extern "C" __device__ void wrong(); __global__ void check() {{ if (!({claims})) wrong(); }}'
        )
        return compile_cuda(program.text + kernel, program.options)

    assert check(LAYOUT.itemsize) == ""
    assert check(LAYOUT.itemsize + 8) != ""


@pytest.mark.parametrize(
    ("silver_cells", "sloped_cells", "scheme"),
    [(50, 0, "two-step"), (10, 20, "two-step"), (30, 20, "two-pass"), (1, 50, "two-pass")],
)
def test_two_steps_are_not_chosen_where_many_rows_are_slow(silver_cells, sloped_cells, scheme, monkeypatch):
    for needs_cupy in ("slab", "two_steps"):
        monkeypatch.setitem(sys.modules, f"outcouple.solver.backends.cuda.{needs_cupy}", Mock())
    choose = runpy.run_path(Path(programs.__file__).with_name("schemes.py"))["schemes_to_try"]
    grid = Grid.uniform((110, 110, 100), 20.0)
    medium = Medium.from_boxes(grid, [(Box(z=(-9999, grid.nodes[2][silver_cells])), SILVER)], 460, GAN)
    if sloped_cells:
        row_of = np.tile(np.arange(100) >= 100 - sloped_cells, (110, 1)).astype(int)
        rows = np.multiply.outer([0, 0.01], np.ones((3, 2, 110)))
        medium = replace(medium, off_diagonal=OffDiagonal(row_of, rows, 460.0))
    domain = Simulation(grid, medium, PULSE, [Dipole((0, 0, 400), "x")])._domain
    assert choose(domain, "auto", False, 1, 227 << 10)[0] == scheme
