"""Reads a study, and plans each of its designs."""

import functools
import multiprocessing
import re
import signal
import sys
import threading
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from outcouple.solver.cores import usable_cores
from outcouple.workflow.cache.store import Cache
from outcouple.workflow.engines.interface import Recipe, runs_of
from outcouple.workflow.enhancement.plan import hand_over, plan_design
from outcouple.workflow.pipeline.graph import Graph
from outcouple.workflow.stages.files import cached_files
from outcouple.workflow.stages.process import uncollected
from outcouple.workflow.study import Design, SpecError, StudyError, load_study
from outcouple.workflow.study.errors import Mistake
from outcouple.workflow.study.study import Skipped

PATH_SYNTAX = re.compile(r"<[a-z][a-z0-9_]*>|[{}]")  # what Snakemake would expand in a rule's paths
_DESIGNS_A_WORKER = 50


@functools.cache
def plan_once(path: Path) -> Graph:
    """For a process that serves one study. `outcouple run` checks it, and then the Snakefile reads it."""
    with uncollected():
        return plan_study(path)


def plan_study(path: Path) -> Graph:
    """Raises StudyError for a fault of writing, or if no design can be solved as stated."""
    study, recipes = load_study(path), {}
    if reserved := PATH_SYNTAX.search(study.name):
        raise study.error("name", study.name, f"Snakemake reads {reserved[0]} as a variable. Remove it")
    faults: list[tuple[Design, StudyError]] = []
    with closing(_plan_designs(study.designs)) as planned:
        for design, outcome in zip(study.designs, planned, strict=True):
            if not isinstance(outcome, SpecError):
                recipes[design.name] = outcome
                continue
            error = design.error(outcome.key, outcome.value, outcome.remedy)
            if isinstance(outcome, Mistake):
                raise error
            faults.append((design, error))
    if not recipes:
        raise faults[0][1]
    designs = tuple(design for design in study.designs if design.name in recipes)
    skipped = (Skipped(own.name, own.parameters, error.cause, own.is_titled) for own, error in faults)
    return Graph(replace(study, designs=designs, skipped=(*study.skipped, *skipped)), recipes)


def handed_over(graph: Graph, cache: Cache) -> Graph:
    """The same graph, unless the cache shows that an engine has given up on some of its designs."""
    recipes, given_up = dict(graph.recipes), set(graph.given_up)
    for design in graph.study.designs:
        runs = runs_of(recipe := recipes[design.name])
        with suppress(OSError):  # a damaged run is solved again
            recipes[design.name] = hand_over(design, recipe, cached_files(cache, runs))
        given_up |= {run.key for run in runs if recipes[design.name] is not recipe}
    if all(recipes[name] is recipe for name, recipe in graph.recipes.items()):
        return graph
    return Graph(graph.study, recipes, graph.failed, given_up)


def _plan_designs(designs: Sequence[Design]) -> Generator[Recipe | SpecError, None, None]:
    """In order. A large sweep is spread over the cores, once the first design has loaded and fitted all."""
    yield _plan_or_fault(designs[0])
    if (workers := _worker_count(len(designs))) < 2:
        yield from map(_plan_or_fault, designs[1:])
        return
    with multiprocessing.get_context("fork").Pool(
        workers, signal.signal, (signal.SIGINT, signal.SIG_IGN)
    ) as pool:
        yield from pool.imap(_plan_or_fault, designs[1:], chunksize=10)


def _worker_count(designs: int) -> int:
    fork_is_safe = sys.platform == "linux" and threading.active_count() == 1
    return min(usable_cores(), 8, designs // _DESIGNS_A_WORKER) if fork_is_safe else 1


def _plan_or_fault(design: Design) -> Recipe | SpecError:
    try:
        return plan_design(design)
    except SpecError as fault:
        return fault.with_traceback(None)  # which would keep the whole failed plan in memory
