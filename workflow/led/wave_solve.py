"""A batch of plane waves on one unit cell."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from outcouple import solver
from outcouple.solver import Checkpoint, Execution, Medium, Progress
from outcouple.solver.arrays import Array, Floats
from outcouple.solver.devices import usable_cores
from outcouple.workflow.led.jobs import Wave, WaveRun
from outcouple.workflow.led.media import absorber, effort_of, load_medium
from outcouple.workflow.led.records import Record
from outcouple.workflow.led.unit_cell import UnitCell

# Each wave is one of many, and their errors are unrelated, so it may be this much looser than the sum.
_LOOSER = 10
_FLOOR = 0.5  # of the typical intensity: a darker wave need not settle to a share of its own
_WINDOW_PERIODS, _FLAT_WINDOW_PERIODS = 35, 10
_CAP_PERIODS = 1500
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
        size = (execution.threads or usable_cores()) * max(2, _CELLS_A_THREAD // int(np.prod(run.shape)))
    # A cell is only a few cells wide, and a slab needs at least two.
    execution = replace(execution, devices=min(execution.devices, max(1, run.shape[0] // 4)))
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
                kept.parent.mkdir(parents=True, exist_ok=True)
                part.write(kept.with_suffix(".partial"))
                kept.with_suffix(".partial").replace(kept)
        parts.append(part)
    efforts = [part.effort for part in parts]
    seconds = sum(effort.seconds for effort in efforts)
    effort = replace(
        efforts[0],
        cells=sum(effort.cells for effort in efforts),
        steps=max(effort.steps for effort in efforts),
        seconds=seconds,
        gcells_per_s=sum(effort.gcells_per_s * effort.seconds for effort in efforts) / seconds,
        stop_reason="settled" if all(effort.stop_reason == "settled" for effort in efforts) else "step_cap",
    )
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
    bottom = absorber(problem, domain.bottom_absorber) if domain.bottom_absorber else "pec"
    simulation = solver.Simulation(
        domain.grid(),
        medium,
        cell.pulse,
        [solver.CurrentSheet(cell.sheet_z, [cell.current(wave) for wave in waves])],
        {"probes": solver.TimeProbe(cell.probes, order=cell.run.order)},
        solver.Boundaries("periodic", "periodic", (bottom, absorber(problem, domain.top_absorber))),
        bloch=[cell.bloch_vector(wave) for wave in waves],
    )
    known: dict[tuple[int, int], float] = {}

    def rough(member: int, series: solver.TimeSeries, count: int) -> float:
        if (member, count) not in known:
            ringing = cell.ringing(series.times[:, 0], series.values[member, :count])
            known[member, count] = cell.rough_intensity(waves[member], ringing, simulation.dt)
        return known[member, count]

    def watch(results: Mapping[str, Any]) -> Floats:
        series = results["probes"]
        values = [rough(member, series, count) for member, count in enumerate(_sample_counts(series))]
        return np.array(values)[:, None] + _FLOOR * cell.typical_intensity

    window = (_WINDOW_PERIODS if problem.mesh else _FLAT_WINDOW_PERIODS) * problem.centre
    echo = 2 * problem.highest_index * (domain.core[1] - domain.core[0])
    rule = solver.Settled(
        tolerance=min(_LOOSER * problem.tolerance, 0.1),
        window=max(window, echo),
        min_time=cell.pulse.duration + 2 * max(window, echo),
        max_time=problem.max_time or _CAP_PERIODS * problem.centre,
        watch=watch,
    )
    result = solver.run(simulation, rule, execution, progress, checkpoint)
    if execution.communicator is not None and execution.communicator.rank:
        return None
    series = result["probes"]
    if len(series.times) < 2:
        raise solver.SetupError("simulation.max_time ends the run before its pulse has begun: raise it.")
    back = int(np.ceil(window / (series.times[1, 0] - series.times[0, 0])))
    rows: list[dict[str, Array]] = []
    for member, count in enumerate(_sample_counts(series)):
        row = cell.emission(
            waves[member], cell.ringing(series.times[:, 0], series.values[member, :count]), simulation.dt
        )
        drift = rough(member, series, count) - rough(member, series, max(count - back, 1))
        rows.append({**row, "drift": np.array(abs(drift)), "steps": result.member_steps[member]})
    return Record(effort_of(result), {name: np.array([row[name] for row in rows]) for name in rows[0]})


def _sample_counts(series: solver.TimeSeries) -> list[int]:
    """A member's samples are zero once it has retired."""
    lit = np.any(series.values[:, :, -4:] != 0, axis=(2, 3))
    return [int(count) for count in lit.shape[1] - np.argmax(lit[:, ::-1], axis=1)]
