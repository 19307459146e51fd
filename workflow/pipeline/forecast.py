"""What `outcouple check` says: a study's size, what is cached, and how long the rest will take."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from outcouple.solver.backends.devices import find_gpus, idle_gpus
from outcouple.solver.cores import usable_cores
from outcouple.workflow.cache.store import RUNS, Cache
from outcouple.workflow.engines import change_of_engine, engine_of
from outcouple.workflow.engines.interface import Cost, Run
from outcouple.workflow.machine.catalogue import NamedGpus
from outcouple.workflow.machine.rates import TYPICAL_GCELLS_PER_S, duration, measured_rate
from outcouple.workflow.machine.resources import Machine
from outcouple.workflow.pipeline.demands import refuse_unfit
from outcouple.workflow.pipeline.graph import Graph
from outcouple.workflow.pipeline.omissions import namesake_warning, skipped_lines, unused_keys_note
from outcouple.workflow.pipeline.optical_inputs import optical_lines
from outcouple.workflow.pipeline.planning import plan_study
from outcouple.workflow.pipeline.rounds import as_it_stands
from outcouple.workflow.pipeline.tasks import Task

JOB_START_S = 2.0
RUN_START_S = 0.6  # setting a grid up, and projecting its far field
LISTED_DESIGNS = 20
_MORE_ROUNDS = "Note: that is up to the end of this round. Its results choose the designs of the next."


def forecast(path: Path, out: Path, cores: int | None, gpu: str | None = None) -> str:
    cache, machine = Cache(out), Machine(cores or usable_cores(), named=NamedGpus.of(gpu) if gpu else None)
    graph = as_it_stands(plan_study(path), cache)
    pending = graph.pending(cache)
    refuse_unfit(graph, pending, machine)
    runs = _runs(graph.tasks["solve"].values())
    to_solve = {key for key in _runs(pending) if not cache.holds(RUNS, key, checksums=False)}
    largest, listed = Cost.of(runs.values()), list(graph.powers.items())[:LISTED_DESIGNS]

    lines = [f"{path} is valid. Results go to {out / graph.study.name}.", ""]
    width = max(map(len, ["design", *(name for name, _ in listed)]))
    lines.append(f"{'design':{width}}{'engine':>8}{'runs':>7}{'cached':>8}{'cells':>15}{'memory':>11}")
    for name, task in listed:
        own = _runs(task.needs)
        cost, engine = Cost.of(own.values()), graph.recipes[name].engine
        size = f"{f'{cost.cells:,}' * bool(cost.cells):>15}{_bytes(cost.memory_bytes):>11}"
        lines.append(f"{name:{width}}{engine:>8}{len(own):7}{len(own.keys() - to_solve):8}{size}")
    if len(graph.powers) > LISTED_DESIGNS:
        lines.append(f"and {len(graph.powers) - LISTED_DESIGNS:,} more")
    skipped = len(graph.study.skipped)
    lines += [
        "",
        *optical_lines(graph),
        f"designs  {len(graph.powers):,}" + f" (and {skipped:,} skipped)" * bool(skipped),
        f"runs     {len(runs):,} ({len(runs) - len(to_solve):,} cached, {len(to_solve):,} to solve)",
        *_cell_lines(graph),
        f"memory   {_bytes(largest.memory_bytes)} for the largest run",
        f"time     {_time(machine, pending, to_solve)}",
    ]
    lines += ["         For a GPU's time, add --gpu H100."] * bool(
        to_solve and largest.cells and not machine.cards
    )
    lines += [_MORE_ROUNDS] * (not graph.is_last)
    gpus = [] if machine.named else find_gpus()
    lines += [f"Note: GPU {n} ({gpus[n].name}) gets no work: {why}." for n, why in idle_gpus(gpus).items()]
    changes = {name: change_of_engine(graph.recipes[name]) for name, _ in listed}
    lines += [*skipped_lines(graph, skipped), *unused_keys_note(graph), *namesake_warning(graph, cache)]
    lines += [f"Note ({name}): {change}." for name, change in changes.items() if change]
    return "\n".join([*lines, *(f"Warning: {warning}" for warning in graph.warnings)])


def _cell_lines(graph: Graph) -> Iterator[str]:
    runs = ((name, run) for name, task in graph.powers.items() for run in _runs(task.needs).values())
    name, run = max(runs, key=lambda own: own[1].cost.cells)
    if run.cost.shape:
        yield f"cells    {run.cost.cells:,} in the largest run ({' x '.join(map(str, run.cost.shape))})"
        yield from (f"         {line}" for line in engine_of(graph.recipes[name]).size_lines(run))


def _runs(tasks: Iterable[Task]) -> dict[str, Run]:
    return {run.key: run for task in tasks for run in task.runs}


def _time(machine: Machine, pending: set[Task], to_solve: set[str]) -> str:
    if not pending:
        return "none: the results are up to date"
    updates: dict[str, dict[str, Cost]] = {}
    for task in pending:
        if task.cost and task.design:
            unsolved = {run.key: run.cost for run in task.runs if run.key in to_solve}
            updates.setdefault(machine.backend(task.cost, task.design.spec.simulation), {}).update(unsolved)
    # The stages follow each other, and the jobs of one stage share the cores.
    seconds = JOB_START_S * (len({task.stage for task in pending}) + len(pending) / machine.cores)
    notes = []
    for backend, costs in updates.items():
        units, unit = (len(machine.cards), "GPU") if backend == "cuda" else (machine.cores, "CPU core")
        grids = sum(bool(cost.cells) for cost in costs.values())
        measured = measured_rate(backend) if grids else None
        rate = measured or TYPICAL_GCELLS_PER_S[backend]
        seconds += RUN_START_S * grids / machine.cores
        if backend == "cuda" and (named := machine.named):
            seconds += sum(map(named.seconds, costs.values())) / units
            notes.append(f" on {units} {named.model} (scaled from an H100's measured rates)")
            continue
        seconds += sum(cost.work for cost in costs.values()) / (rate * 1e9 * units)
        basis = (
            "as in this machine's last runs"
            if measured
            else "a typical rate, until this machine has run a study"
        )
        speed = f" at {rate:.2g} Gcells/s each ({basis})" * bool(grids)
        notes.append(f" on {units} {unit}{'s' * (units > 1)}{speed}")
    return f"about {duration(seconds)}{' and'.join(notes)}"


def _bytes(count: float) -> str:
    return f"{count / 1e6:,.0f} MB" if count < 1e9 else f"{count / 1e9:,.1f} GB"
