"""Every CUDA kernel compiles, with or without a GPU."""

from pathlib import Path

import pytest
from nvrtc import compile_cuda
from solver_scenes import FUSABLE, SCENES

from outcouple.solver.backends.cuda import programs
from outcouple.solver.backends.slab import LAYOUT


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
