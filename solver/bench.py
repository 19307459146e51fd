"""The stepping rate on a standard scene."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from outcouple.solver.backends.devices import resolve_backend
from outcouple.solver.errors import SetupError
from outcouple.solver.materials import VACUUM, Material, Pole
from outcouple.solver.parallel.execution import Execution
from outcouple.solver.sources.currents import Dipole
from outcouple.solver.stepping.progress import Progress
from outcouple.solver.stepping.simulation import Simulation
from outcouple.solver.stepping.state import ROUND_STEPS
from outcouple.solver.stepping.stopping import Steps
from outcouple.solver.stepping.time_loop import run
from outcouple.solver.waveforms import Pulse
from outcouple.solver.yee.boundaries import Absorber, Boundaries
from outcouple.solver.yee.grid import Grid
from outcouple.solver.yee.medium import Medium
from outcouple.solver.yee.smoothing import smoothed_weights

CELL_NM, WAVELENGTH_NM, PERIOD_CELLS, RADIUS_CELLS, MIRROR_CELLS = 10.0, 460.0, 40, 12, 10
SILVER = Material(3.7, poles=(Pole((9.1 / 197.327) ** 2, 0, 0.05 / 197.327),))


def led_scene(shape: Sequence[int], mirror: bool = False) -> Simulation:
    """Sapphire, GaN and air, with holes through an eighth of the height, a 10-cell CPML and a dipole.

    With `mirror`, 100 nm of silver on a conducting wall replaces the sapphire, as in a study.
    """
    if len(shape) != 3 or min(shape) < 24:
        raise SetupError(f"The benchmark's grid needs three sizes of 24 or more, not {tuple(shape)}.")
    grid = Grid.uniform(shape, CELL_NM)
    nx, ny, nz = grid.shape
    floor, film, surface = MIRROR_CELLS if mirror else nz // 4, nz // 2, nz // 2 + nz // 8
    materials = (SILVER if mirror else Material(1.78**2), Material(2.45**2), VACUUM)

    def across(count: int) -> np.ndarray[Any, Any]:
        """The distance from the nearest line of holes, or one beyond their reach near the absorbers."""
        index = np.arange(count)
        offset = np.abs((index - count // 2 + PERIOD_CELLS // 2) % PERIOD_CELLS - PERIOD_CELLS // 2)
        return np.where(np.minimum(index, count - index) < 12, PERIOD_CELLS // 2, offset)

    distance = np.hypot(np.arange(PERIOD_CELLS // 2 + 1)[:, None], across(ny))
    air = np.clip(RADIUS_CELLS + 0.5 - distance, 0, 1)
    fill = np.concatenate([np.eye(3)[:, :, None] * np.ones(ny), np.stack([0 * air, 1 - air, air], axis=1)])
    weights = smoothed_weights(fill, np.zeros((len(fill), ny)), materials, WAVELENGTH_NM)
    row_of = np.tile(np.searchsorted([floor, surface], np.arange(nz), side="right"), (nx, 1))
    row_of[:, film:surface] = 3 + across(nx)[:, None]
    medium = Medium(materials, row_of, np.repeat(weights[:, None], 3, axis=1))
    dipole = Dipole((0, 0, grid.nodes[2][film - 1]), "x")
    boundaries = Boundaries(z=("pec", Absorber())) if mirror else Boundaries()
    return Simulation(grid, medium, Pulse(WAVELENGTH_NM), [dipole], boundaries=boundaries)


def benchmark(
    shape: Sequence[int],
    backend: str = "auto",
    scheme: Literal["auto", "two-pass", "fused", "two-step"] = "auto",
    devices: int = 1,
    halo: Literal["async", "sync"] = "async",
    threads: int | None = None,
    steps: int | None = None,
    mirror: bool = False,
    through_host: bool = False,
    communicator: Any = None,
    precision: Literal["single", "half"] = "single",
    gpus: Sequence[int] | None = None,
) -> dict[str, Any]:
    """The rate of the product's own time loop, without the first round, which captures the CUDA graph."""
    simulation = led_scene(shape, mirror)
    cells = simulation.grid.cells
    work = 4e10 if resolve_backend(backend) == "cuda" else 1e9
    steps = steps or ROUND_STEPS * int(np.clip(work / cells / ROUND_STEPS, 2, 100))
    execution = Execution(
        backend, devices, halo, scheme, threads, gpus, communicator, through_host, precision=precision
    )
    seen: list[Progress] = []
    result = run(simulation, Steps(steps), execution, seen.append)
    rate = result.gcells_per_s
    if len(seen) > 1:
        first_seconds = cells * seen[0].steps / seen[0].gcells_per_s / 1e9
        rate = cells * (steps - seen[0].steps) / (result.seconds - first_seconds) / 1e9
    return {
        "gcells_per_s": rate,
        "device": result.device,
        "backend": result.backend,
        "scheme": result.scheme,
        "devices": result.devices,
        "grid": list(shape),
        "steps": steps,
        "seconds": result.seconds,
        "bytes_per_cell": result.memory_bytes / cells,
    }
