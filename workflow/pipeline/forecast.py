"""What `outcouple check` says: a study's size, what is cached, and how long the rest will take."""

from collections.abc import Iterable
from pathlib import Path

from outcouple.workflow.cache.store import RUNS, Cache
from outcouple.workflow.engines.fdtd.problem import Run
from outcouple.workflow.machine.rates import TYPICAL_GCELLS_PER_S, duration, measured_rate, usable_cores
from outcouple.workflow.machine.resources import Machine
from outcouple.workflow.pipeline.graph import Task, pending_tasks, plan_study

JOB_START_S = 2.0
RUN_START_S = 0.6  # setting a run up, and projecting its far field
LISTED_DESIGNS = 20


def forecast(path: Path, out: Path, cores: int | None) -> str:
    plan, cache, machine = plan_study(path), Cache(out), Machine(cores or usable_cores())
    pending = pending_tasks(plan, cache)
    machine.refuse_unfit(plan.study, pending)
    solves = list(plan.tasks["solve"].values())
    runs = _runs(solves)
    to_solve = {key for key in _runs(pending) if not cache.holds(RUNS, key, checksums=False)}
    largest = max(runs.values(), key=lambda run: run.memory_bytes)

    lines = [f"{path} is valid. Results go to {out / plan.study.name}.", ""]
    width = max(map(len, ["design", *list(plan.powers)[:LISTED_DESIGNS]]))
    lines.append(f"{'design':{width}}{'runs':>7}{'cached':>8}{'cells':>15}{'memory':>11}")
    for name, task in list(plan.powers.items())[:LISTED_DESIGNS]:
        own = _runs(task.needs)
        cells, memory = max(run.cells for run in own.values()), max(run.memory_bytes for run in own.values())
        lines.append(
            f"{name:{width}}{len(own):7}{len(own.keys() - to_solve):8}{cells:15,}{_bytes(memory):>11}"
        )
    if len(plan.powers) > LISTED_DESIGNS:
        lines.append(f"and {len(plan.powers) - LISTED_DESIGNS:,} more")
    lines += [
        "",
        f"designs  {len(plan.powers):,}",
        f"runs     {len(runs):,} ({len(runs) - len(to_solve):,} cached, {len(to_solve):,} to solve)",
        f"cells    {largest.cells:,} in the largest run ({' x '.join(map(str, largest.shape))})",
        f"memory   {_bytes(largest.memory_bytes)} for the largest run",
        f"time     {_time(machine, pending, to_solve)}",
    ]
    return "\n".join([*lines, *(f"Warning: {warning}" for warning in plan.warnings)])


def _runs(tasks: Iterable[Task]) -> dict[str, Run]:
    return {run.key: run for task in tasks if task.solve for run in task.solve.runs}


def _time(machine: Machine, pending: set[Task], to_solve: set[str]) -> str:
    if not pending:
        return "none: the results are up to date"
    updates: dict[str, dict[str, float]] = {}
    for task in pending:
        if task.solve and task.design:
            unsolved = {run.key: run.cell_updates for run in task.solve.runs if run.key in to_solve}
            updates.setdefault(machine.backend(task.design.spec.simulation), {}).update(unsolved)
    # The stages follow each other, and the jobs of one stage share the cores.
    seconds = JOB_START_S * (len({task.stage for task in pending}) + len(pending) / machine.cores)
    seconds += RUN_START_S * len(to_solve) / machine.cores
    notes = []
    for backend, work in updates.items():
        units, unit = (len(machine.gpu_memory), "GPU") if backend == "cuda" else (machine.cores, "CPU core")
        measured = measured_rate(backend)
        rate = measured or TYPICAL_GCELLS_PER_S[backend]
        seconds += sum(work.values()) / (rate * 1e9 * units)
        basis = (
            "as in this machine's last runs"
            if measured
            else "a typical rate, until this machine has run a study"
        )
        notes.append(f" on {units} {unit}{'s' * (units > 1)} at {rate:.2g} Gcells/s each ({basis})")
    return f"about {duration(seconds)}{' and'.join(notes)}"


def _bytes(count: float) -> str:
    return f"{count / 1e6:,.0f} MB" if count < 1e9 else f"{count / 1e9:,.1f} GB"
