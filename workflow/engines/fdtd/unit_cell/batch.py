"""A batch of plane waves on one unit cell."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from outcouple import solver
from outcouple.solver import Checkpoint, Execution, Medium, Progress
from outcouple.solver.arrays import Array, Floats
from outcouple.solver.cores import usable_threads
from outcouple.workflow.cache.store import writing
from outcouple.workflow.engines.fdtd.media import effort_of, load_medium, z_faces
from outcouple.workflow.engines.fdtd.unit_cell.probes import UnitCell
from outcouple.workflow.led.record import Effort, Record

if TYPE_CHECKING:
    from outcouple.workflow.engines.fdtd.unit_cell.run import Wave, WaveRun

# Each wave is one of many, and their errors are unrelated, so it may be this much looser than the sum.
_LOOSER = 10
_FLOOR = 0.5  # of the typical intensity: a darker wave need not settle to a share of its own
_WINDOW_PERIODS, _FLAT_WINDOW_PERIODS = 35, 10
_CAP_PERIODS = 1500
_FITTING_THREADS = 8
_CELLS_A_THREAD = 100_000  # more would leave the processor's cache


def solve_waves(
    run: WaveRun,
    voxels_path: Path | None,
    execution: Execution,
    progress: Callable[[Progress], None] | None = None,
    checkpoint: Checkpoint | None = None,
) -> Record | None:
    """A GPU steps all the waves at once, and a CPU a few at a time. Only the first MPI rank gets a record."""
    cell, medium = UnitCell(run), load_medium(run.problem, voxels_path)
    size = len(run.waves)
    if solver.resolve_backend(execution.backend) == "cpu" and execution.communicator is None:
        size = (execution.threads or usable_threads()) * max(2, _CELLS_A_THREAD // int(np.prod(run.shape)))
    execution = replace(execution, scheme="two-pass")  # the fused kernels step real fields only
    parts = []
    for first in range(0, len(run.waves), size):
        waves = run.waves[first : first + size]
        own = checkpoint and replace(checkpoint, folder=Path(checkpoint.folder) / f"{first}-{len(waves)}")
        kept = Path(f"{own.folder}.h5") if own and size < len(run.waves) else None
        part = _finished_part(kept)
        if part is None:
            shown = progress and _overall(progress, first, len(waves), len(run.waves))
            part = _solve_part(cell, medium, waves, execution, shown, own)
            if part is None:
                return None
            if kept:
                with writing(kept) as draft:
                    part.write(draft)
        parts.append(part)
    efforts = [part.effort for part in parts]
    cells, steps = sum(effort.cells for effort in efforts), max(effort.steps for effort in efforts)
    effort = replace(Effort.total(efforts), cells=cells, steps=steps)
    return Record(effort, {name: np.concatenate([part[name] for part in parts]) for name in parts[0].arrays})


def _finished_part(path: Path | None) -> Record | None:
    try:
        return Record.read(path) if path else None
    except (OSError, KeyError):
        return None


def _overall(
    progress: Callable[[Progress], None], done: int, count: int, total: int
) -> Callable[[Progress], None]:
    """Reports a part's progress as that of the whole batch."""

    def report(part: Progress) -> None:
        share = (done + count * part.steps / part.expected_steps) / total
        each = part.seconds_left / max(1 - part.steps / part.expected_steps, 0.05) / count
        steps = round(share * part.expected_steps)
        progress(replace(part, steps=steps, seconds_left=part.seconds_left + each * (total - done - count)))

    return report


def _solve_part(
    cell: UnitCell,
    medium: Medium,
    waves: tuple[Wave, ...],
    execution: Execution,
    progress: Callable[[Progress], None] | None,
    checkpoint: Checkpoint | None,
) -> Record | None:
    problem, domain = cell.run.problem, cell.run.problem.domain
    simulation = solver.Simulation(
        cell.grid,
        medium,
        cell.pulse,
        [solver.CurrentSheet(cell.sheet_z, [cell.current(wave) for wave in waves])],
        {"probes": solver.TimeProbe(cell.probes, order=cell.run.order, host=cell.probe_hosts)},
        solver.Boundaries("periodic", "periodic", z_faces(problem)),
        bloch=[cell.bloch_vector(wave) for wave in waves],
        kz_squared=problem.kz_squared,
    )
    echo = 2 * problem.highest_index * (domain.core[1] - domain.core[0])
    window = max((_WINDOW_PERIODS if problem.mesh else _FLAT_WINDOW_PERIODS) * problem.centre, echo)
    history: list[dict[int, float]] = [{} for _ in waves]  # what was watched of each member, by sample count

    def watched(series: solver.TimeSeries, member: int, count: int) -> float:
        if count not in history[member]:
            samples = series.values[member, :count]
            history[member][count] = cell.watched_intensity(
                waves[member], series.times[:, 0], samples, simulation.dt
            )
        return history[member][count]

    def row(series: solver.TimeSeries, member: int, count: int) -> dict[str, Array]:
        ringing, drift = cell.final_ringing(
            waves[member], series.times[:, 0], series.values[member, :count], simulation.dt
        )
        return {"drift": np.array(drift), **cell.emission(waves[member], ringing, simulation.dt)}

    # A GPU waits while the host fits the ringing, so that is spread over a few cores.
    on_gpu = solver.resolve_backend(execution.backend) == "cuda"
    with ThreadPoolExecutor(min(_FITTING_THREADS, usable_threads()) if on_gpu else 1) as pool:

        def watch(results: Mapping[str, Any]) -> Floats:
            series = results["probes"]
            values = pool.map(partial(watched, series), range(len(waves)), _sample_counts(series))
            return np.array([[value + _FLOOR * cell.typical_intensity] for value in values])

        rule = solver.Settled(
            tolerance=min(_LOOSER * problem.tolerance, 0.1),
            window=window,
            min_time=cell.pulse.duration + 2 * window,
            max_time=max(problem.max_time or _CAP_PERIODS * problem.centre, cell.pulse.duration),
            watch=watch,
        )
        result = solver.run(simulation, rule, execution, progress, checkpoint)
        if execution.communicator is not None and execution.communicator.rank:
            return None
        rows = list(
            pool.map(partial(row, result["probes"]), range(len(waves)), _sample_counts(result["probes"]))
        )
    arrays = {name: np.array([own[name] for own in rows]) for name in rows[0]}
    effort = effort_of(result)
    # The watched fits of a very sharp line can waver for ever. Its last three say if it is known well enough.
    sizes = arrays["intensity"].mean(axis=1) @ cell.run.blurred_weights + _FLOOR * cell.typical_intensity
    if not problem.max_time and np.all(result.settled | (abs(arrays["drift"]) <= rule.tolerance * sizes)):
        effort = replace(effort, stop_reason="settled")
    return Record(effort, arrays | {"steps": result.member_steps})


def _sample_counts(series: solver.TimeSeries) -> list[int]:
    """A member's samples are zero once it has retired."""
    lit = np.any(series.values[:, :, -4:] != 0, axis=(2, 3))
    return [int(count) for count in lit.shape[1] - np.argmax(lit[:, ::-1], axis=1)]
