"""The 2-D update with four ways of reading GPU memory, each checked against the product's fields."""

from collections.abc import Iterator
from pathlib import Path

import cupy
from cupy.cuda import runtime, texture
from kernel_timing import best_seconds, randomised

from outcouple.solver import Dipole, Execution, Grid, Medium, Pulse, Simulation, Steps, run
from outcouple.solver.backends.cuda import programs

SCHEMES = ("global loads", "shared tile with its halo", "shared tile, edges from global memory", "texture")
SIZE, WIDE, TALL, CELLS = 8192, 32, 8, 4  # the kernels take only grids that their tiles divide


def scene(polarization: str) -> Simulation:
    grid = Grid.uniform((SIZE, SIZE), 10.0)
    source = Dipole((0, 0), "z" if polarization == "TM" else "x")
    return Simulation(grid, Medium.uniform(grid), Pulse(460.0), [source], polarization=polarization)


def measure() -> Iterator[dict[str, object]]:
    for polarization in ("TM", "TE"):
        rate = run(scene(polarization), Steps(1000), Execution("cuda")).gcells_per_s
        yield {"scheme": f"the product, {polarization}", "gcells_per_s": rate}
    solve = randomised(scene("TM"), Execution("cuda"))
    slab = solve.slabs[0]
    with slab.activated():
        start = {name: array.copy() for name, (array, _) in slab.state.items()}
        for step in range(4):
            solve.stepper.step(step, False)
        expected = slab.fields.copy()
        four_floats = texture.ChannelFormatDescriptor(32, 32, 32, 32, runtime.cudaChannelFormatKindFloat)
        memory = texture.ResourceDescriptor(
            runtime.cudaResourceTypeLinear,
            arr=slab.fields,
            chDesc=four_floats,
            sizeInBytes=slab.fields.nbytes,
        )
        handle = texture.TextureObject(
            memory, texture.TextureDescriptor(readMode=runtime.cudaReadModeElementType)
        )
        defines = programs.update_program(
            solve.domain, False, programs.Tuning(CELLS), False, False, False
        ).defines
        for number, name in enumerate(SCHEMES):
            files = ("storage.cu", "cell.cu", str(Path(__file__).resolve().with_suffix(".cu")))
            program = programs.Program(files, (*defines, ("SCHEME", number)))
            module = cupy.RawModule(code=program.text, options=program.options)

            def four_steps(module: cupy.RawModule = module) -> None:
                for kernel in ("step_h", "step_e") * 4:
                    grid = SIZE // (WIDE * CELLS), SIZE // TALL
                    module.get_function(kernel)(grid, (WIDE, TALL), (slab.layout[0], handle))

            for key, (array, _) in slab.state.items():
                array[...] = start[key]
            four_steps()
            difference = float(abs(slab.fields - expected).max() / abs(expected).max())
            assert difference < 1e-5, f"{name} differs from the product by {difference}"
            yield {"scheme": name, "gcells_per_s": 4 * SIZE**2 / best_seconds(four_steps) / 1e9}
