"""Reproduces the figures of docs/performance.md: `python benchmarks/run.py [GROUP...]`.

It prints a line of JSON for each measurement. A group is skipped if its GPU or its peer is not there.
Set MEEP_PYTHON to the Python that has pymeep.
"""

import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import rcwa_speed
import studies
import unit_cells
import waiting
from cpu_limits import cpu_limits
from kernel_limits import kernel_limits
from studies import Rows

from outcouple.solver import (
    VACUUM,
    Absorber,
    Boundaries,
    Box,
    CurrentSheet,
    Execution,
    Grid,
    Material,
    Medium,
    Pulse,
    Simulation,
    Steps,
    TimeProbe,
    find_gpus,
    run,
)
from outcouple.solver.bench import benchmark
from outcouple.solver.cores import usable_threads

GRIDS = [(512, 512, 512), (400, 400, 160), (256, 256, 128), (128, 128, 96)]
CPU_GRID, SPLIT_GRID = (200, 200, 96), (1024, 512, 256)


def measured(shape: tuple[int, ...], backend: str, **settings: object) -> dict[str, object]:
    found = benchmark(shape, backend, **settings)
    return settings | {
        key: found[key] for key in ("grid", "scheme", "gcells_per_s", "bytes_per_cell", "device")
    }


def last_json(*command: object) -> dict[str, object]:
    output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
    return json.loads([line for line in output.splitlines() if line.startswith("{")][-1])


def gpu() -> Rows:
    from outcouple.solver.backends.cuda.runtime import copy_bandwidth

    yield {"copy_tb_per_s": copy_bandwidth(0) / 1e12}
    variants = [{"scheme": name} for name in ("two-pass", "fused", "two-step")] + [
        {"precision": "half"},
        {"mirror": True},
    ]
    for shape in [*GRIDS, (100, 100, 64), (1070, 1070, 102)]:
        for settings in variants:
            yield measured(shape, "cuda", **settings)


def sizes() -> Rows:
    for shape in ((200, 200, 100), (632, 632, 100), (2000, 2000, 100), (2048, 2048, 256)):
        yield measured(shape, "cuda")


def deep_mirror() -> Rows:
    """Half of the rows have a pole."""
    with mock.patch("outcouple.solver.bench.MIRROR_CELLS", 64):
        for scheme in ("two-step", "fused", "two-pass"):
            yield measured((320, 320, 128), "cuda", scheme=scheme, mirror=True, steps=1000)


def slabs() -> Rows:
    for scheme in ("two-step", "fused"):
        yield measured(SPLIT_GRID, "cuda", scheme=scheme)
        for through_host in (False, True):
            yield measured(SPLIT_GRID, "cuda", scheme=scheme, devices=4, through_host=through_host)
    yield measured(SPLIT_GRID, "cuda", scheme="fused", devices=4, halo="sync", through_host=True)


def batch() -> Rows:
    """120 Bloch vectors of a lossy unit cell of 40 × 40 × 120, without the study's stop rule."""
    grid, faces = (
        Grid.uniform((40, 40, 120), 10.0),
        Boundaries("periodic", "periodic", Absorber.for_periodic(46)),
    )
    boxes = [(Box(z=(-300, 200)), Material(6.0, 3e-4)), (Box((-100, 100), (-100, 100), (0, 200)), VACUUM)]
    vectors = [(1e-4 * n, 0, 0) for n in range(120)]
    medium, monitors = Medium.from_boxes(grid, boxes, 460), {"well": TimeProbe([(0, 0, -100)])}
    simulation = Simulation(
        grid, medium, Pulse(460, 0.05), [CurrentSheet(300, (0, 1))], monitors, faces, bloch=vectors
    )
    yield {"members": 120, "gcells_per_s": run(simulation, Steps(1500), Execution("cuda")).gcells_per_s}


def scaling() -> Rows:
    import scaling_model

    yield from scaling_model.predict()


def two_dimensions() -> Rows:
    import memory_schemes_2d

    yield from memory_schemes_2d.measure()


def torchfdtd() -> Rows:
    if importlib.util.find_spec("torchfdtd"):
        from peer_torchfdtd import gcells_per_s

        for shape in GRIDS:
            theirs, ours = gcells_per_s(shape), benchmark(shape, "cuda")["gcells_per_s"]
            yield {"grid": shape, "torchfdtd": theirs, "outcouple": ours, "ratio": ours / theirs}


def cpu() -> Rows:
    for threads in (n for n in (1, 2, 4, 8, 16) if n <= usable_threads()):
        yield measured(CPU_GRID, "cpu", threads=threads)
    if importlib.util.find_spec("mpi4py"):
        from shutil import which

        mpiexec = which("mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        bench = f"bench --grid {'x'.join(map(str, CPU_GRID))} --backend cpu --threads 1 --mpi --json".split()
        for ranks in (1, 2):
            found = last_json(mpiexec, "-n", ranks, Path(sys.executable).with_name("outcouple"), *bench)
            yield {"ranks": ranks, "gcells_per_s": found["gcells_per_s"]}


def meep() -> Rows:
    if python := os.environ.get("MEEP_PYTHON"):
        script = Path(__file__).with_name("peer_meep.py")
        theirs, ours = (
            last_json(python, script, "rate"),
            benchmark(CPU_GRID, "cpu", threads=1)["gcells_per_s"],
        )
        yield {"meep": theirs, "outcouple": ours, "ratio": ours / theirs["gcells_per_s"]}
        for cell in (20, 10):
            found = last_json(python, script, "crystal", cell)
            yield {
                "meep_cell_nm": cell,
                "seconds": found["seconds"],
                **studies.errors(found["window"], "window"),
            }


NEED_A_GPU: list[Callable[[], Rows]] = [
    gpu,
    kernel_limits,
    sizes,
    deep_mirror,
    slabs,
    batch,
    scaling,
    two_dimensions,
    torchfdtd,
]
NEED_A_GPU += [studies.mirror_planes, studies.half_precision, studies.publication]
NEED_A_GPU += [studies.whole_well, studies.large_mesa, studies.lossy_mesa, studies.mesa_schemes]
NEED_A_GPU += [unit_cells.thin_and_thick, unit_cells.along_the_normal]
NEED_A_GPU += [waiting.stepping_share, waiting.cold_publication]
NEED_A_GPU += [rcwa_speed.rcwa_references, rcwa_speed.rcwa_thickness, rcwa_speed.rcwa_sweep, rcwa_speed.fmmax]
GROUPS = {
    group.__name__: group
    for group in (
        *NEED_A_GPU,
        cpu,
        cpu_limits,
        meep,
        studies.time_to_answer,
        studies.defaults,
        studies.planning,
        studies.flat_sweep,
        studies.voxels,
        studies.infinite_crystal,
        unit_cells.purcell_of_a_line,
        rcwa_speed.rcwa_command,
        rcwa_speed.fmmax_grating,
        waiting.brief_study,
        waiting.library_materials,
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(GROUPS):
        sys.exit(f"There is no group {unknown.pop()!r}. The groups are {', '.join(GROUPS)}.")
    for name in sys.argv[1:] or GROUPS:
        if GROUPS[name] in NEED_A_GPU and not find_gpus():
            print(f"{name}: skipped, as there is no GPU", file=sys.stderr)
            continue
        for row in GROUPS[name]():
            row = {
                key: float(f"{value:.4g}") if isinstance(value, float) else value
                for key, value in row.items()
            }
            print(json.dumps({"group": name} | row), flush=True)
