"""A search as one graph after another. Its state is the cache, so a killed one goes on where it was."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from outcouple.workflow.cache.store import Cache, content_key, write_text
from outcouple.workflow.engines import engine_of
from outcouple.workflow.engines.interface import Recipe, runs_of
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.enhancement.result_file import read_result
from outcouple.workflow.machine.resources import Machine
from outcouple.workflow.pipeline.graph import SEARCH, Graph
from outcouple.workflow.pipeline.planning import handed_over
from outcouple.workflow.search.campaign import Campaign
from outcouple.workflow.study import Design, SpecError, fingerprint

# Raise this whenever a search would choose other designs, and should.
SEARCH_VERSION = 1


def course_of(first: Graph, cache: Cache, machine: Machine, keeps: bool = False) -> Callable[[Graph], Graph]:
    """From the graph that was run, or the first, to the one to run next; the same if that is the last."""
    if first.study.search:
        return Rounds(first, cache, machine, keeps).after
    return lambda graph: handed_over(graph, cache)


def as_it_stands(first: Graph, cache: Cache) -> Graph:
    """On this machine, and without writing to the cache."""
    return course_of(first, cache, Machine(1))(first)


class Rounds:
    """The bench of a campaign. Only if it `keeps` does it write to the cache, whose lock the caller holds."""

    def __init__(self, first: Graph, cache: Cache, machine: Machine, keeps: bool) -> None:
        self._study, self._cache, self._machine, self._keeps = first.study, cache, machine, keeps
        self._plans: dict[str, Recipe | SpecError] = {
            fingerprint(design.spec): first.recipes[design.name] for design in first.study.designs
        }
        self._designs: dict[str, Design] = {}
        self._summaries: dict[str, Mapping[str, Any]] = {}
        self._failed: dict[str, str] = {}
        self._given_up: set[str] = set()
        self._choices: set[str] = set()
        self._campaign = Campaign(first.study, self)
        self._rounds = self._campaign.rounds()
        self._round: list[Design] = []
        self._waiting: list[Design] = []
        self._last: Graph | None = None

    def after(self, graph: Graph) -> Graph:
        self._failed |= graph.failed
        while True:
            self._read_what_is_solved()
            if self._waiting:
                break
            self._keep_the_failures()
            if (designs := next(self._rounds, None)) is None:
                break
            self._round = self._waiting = designs
            self._failed |= self._kept(self._failures_key) or {}
            self._designs |= {design.name: design for design in designs}
        listed = self._campaign.listed
        aside = tuple(design for name, design in self._designs.items() if name not in listed)
        whole = self._graph(tuple(listed.values()), aside)
        if not self._last or whole.entries() != self._last.entries():
            self._last = whole
        return self._last

    @property
    def _failures_key(self) -> str:
        return content_key(SEARCH_VERSION, [(own.name, fingerprint(own.spec)) for own in self._round])

    def _keep_the_failures(self) -> None:
        """Later rounds rest on them, so they are not tried again. If all failed, the machine is at fault."""
        failed = {own.name: self._failed[own.name] for own in self._round if own.name in self._failed}
        if self._campaign.is_hunting and 0 < len(failed) < len(self._round):
            self._keep(self._failures_key, failed)

    def _kept(self, key: str) -> Any:
        with suppress(OSError, ValueError):
            found = json.loads(self._cache.file(SEARCH, key, ".json").read_bytes())
            self._choices.add(key)
            return found
        return None

    def _keep(self, key: str, found: object) -> None:
        self._choices.add(key)
        if self._keeps:
            write_text(self._cache.file(SEARCH, key, ".json"), json.dumps(found))

    def _graph(self, listed: tuple[Design, ...], aside: tuple[Design, ...] = ()) -> Graph:
        recipes = {design.name: self._recipe(design) for design in (*listed, *aside)}
        failed = {name: cause for name, cause in self._failed.items() if name in recipes}
        study, findings = replace(self._study, designs=listed), self._campaign.findings
        return Graph(study, recipes, failed, self._given_up, aside, findings, set(self._choices))

    def _read_what_is_solved(self) -> None:
        if not (waiting := [design for design in self._waiting if design.name not in self._failed]):
            self._waiting = []
            return
        graph = self._graph(tuple(waiting))
        # A later engine may take a hundred times as long, and a wide bar is only noise to the surrogate.
        graph = graph if self._campaign.is_hunting else handed_over(graph, self._cache)
        self._given_up |= set(graph.given_up)
        for design in waiting:
            self._plans[fingerprint(design.spec)] = graph.recipes[design.name]
            if self._cache.holds("powers", key := graph.powers[design.name].key):
                result = read_result(self._cache.file("powers", key), design)
                self._summaries[design.name] = result.summary | {"objective": result.objective}
        self._waiting = [design for design in waiting if design.name not in self._summaries]

    def _plan(self, design: Design) -> Recipe | SpecError:
        if (key := fingerprint(design.spec)) not in self._plans:
            try:
                self._plans[key] = plan_design(design)
            except SpecError as fault:
                self._plans[key] = fault.with_traceback(None)
        return self._plans[key]

    def _recipe(self, design: Design) -> Recipe:
        if isinstance(plan := self._plan(design), SpecError):
            raise design.error(plan.key, plan.value, plan.remedy)
        return plan

    def refusal(self, design: Design) -> str | None:
        if isinstance(plan := self._plan(design), SpecError):
            return str(plan)
        try:
            for run in () if self._machine.cluster else runs_of(plan):
                self._machine.refuse_unfit(design.spec, engine_of(plan), run)
        except SpecError as fault:
            return str(fault)
        return None

    def engine(self, design: Design) -> str:
        return self._recipe(design).engine

    def summary(self, design: Design) -> Mapping[str, Any] | None:
        return self._summaries.get(design.name)

    def remembered(self, designs: list[Design], settings: object, find: Callable[[], Any]) -> Any:
        solves = [[group.key for group in self._recipe(design).groups] for design in designs]
        history = [(fingerprint(design.spec), design.name in self._failed) for design in designs]
        if (found := self._kept(key := content_key(SEARCH_VERSION, settings, solves, history))) is None:
            self._keep(key, found := find())
        return found
