"""The search from one of the study's own designs. A sweep has one for each."""

import math
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.enhancement.columns import error_column
from outcouple.workflow.search.findings import Slice
from outcouple.workflow.search.proposals import exploring, inputs_of, promising
from outcouple.workflow.search.surrogate import BAR_SIGMAS, Surrogate
from outcouple.workflow.search.tolerances import mean_rule
from outcouple.workflow.study import Design, fingerprint
from outcouple.workflow.study.search import Optimize, Search
from outcouple.workflow.study.variation import applicable, design_at, design_off, simulated

_FIRST_FOR_AN_AXIS = 5
_EDGE = 0.01  # of a range
_SLICE_POINTS = 81


class Bench(Protocol):
    """What solves the designs."""

    def refusal(self, design: Design) -> str | None:
        """Why no engine can take it."""

    def engine(self, design: Design) -> str: ...

    def summary(self, design: Design) -> Mapping[str, Any] | None:
        """Of a design of a past round: its row of enhancement.csv and its `objective`. None if it failed."""

    def remembered(self, designs: list[Design], settings: object, find: Callable[[], Any]) -> Any:
        """What `find` gave after these designs, on whichever machine. Its last digits depend on that."""


@dataclass
class Trial:
    point: Floats
    designs: list[Design]
    """The design; in a robust search, then those round it."""
    round: int
    stage: str
    value: float = math.nan
    error: float = math.nan

    @property
    def bar(self) -> float:
        return 0.0 if math.isnan(self.error) else self.error

    def read(self, bench: Bench, objective: str) -> None:
        rows = [bench.summary(design) or {} for design in self.designs]
        weights = mean_rule(len(rows) // 2)[1]
        self.value = float(weights @ [row.get(objective, math.nan) for row in rows])
        self.error = rows[0].get(error_column(objective), math.nan)


@dataclass
class Hunt:
    start: Design
    search: Search
    options: Optimize
    bench: Bench
    trials: list[Trial] = field(default_factory=list)
    _is_exhausted: bool = False

    def next_round(self) -> list[Trial]:
        """It does not depend on the budget, which only cuts it short: so a larger one goes on from there."""
        options, axes = self.options, self.search.axes
        tolerances = self._tolerances
        left = options.designs // (1 + 2 * len(tolerances)) - len(self.trials)
        if left < 1 or self._is_exhausted:
            return []
        number = self.trials[-1].round + 1 if self.trials else 1
        seen = {fingerprint(trial.designs[0].spec) for trial in self.trials}
        explores = sum(math.isfinite(trial.value) for trial in self.trials) < 2

        def takes(point: Floats) -> bool:
            designs = self._designs(point)
            if not designs or (identity := fingerprint(designs[0].spec)) in seen:
                return False
            seen.add(identity)
            return not any(map(self.bench.refusal, designs))

        def propose() -> list[list[float]]:
            if explores:
                count = options.round * math.ceil(_FIRST_FOR_AN_AXIS * (len(axes) + 1) / options.round)
                return [point.tolist() for point in exploring(axes, options.seed, count, takes)]
            random = np.random.default_rng([options.seed, number])
            found = promising(axes, self._points, self._surrogate(), random, options.round, takes)
            return [point.tolist() for point in found]

        settings = options.model_dump(mode="json", exclude={"designs", "check"}), self._ranges, tolerances
        history = [self.start, *(design for trial in self.trials for design in trial.designs)]
        points = np.array(self.bench.remembered(history, settings, propose))[:left]
        stage = "exploring" if explores else "searching"
        new = [Trial(point, self._designs(point), number, stage) for point in points]
        self._is_exhausted = not new
        self.trials += new
        return new

    @property
    def is_loose(self) -> bool:
        return self.options.accuracy > self.start.spec.simulation.accuracy

    def repeated(self, trial: Trial, number: int, stage: Literal["final", "again"]) -> Trial:
        """At the study's own accuracy. A winner is solved `again` with other samples."""
        stated = self.start.spec.simulation
        settings = {"accuracy": stated.accuracy, "seed": stated.seed + (stage == "again")}
        designs = [simulated(own, f"_{stage}", **settings) for own in self._designs(trial.point)]
        return Trial(trial.point, designs, number, stage)

    def _designs(self, point: Floats) -> list[Design]:
        """None, if one of them cannot be built."""
        design = design_at(self.start, self.search.axes, point.tolist())
        if not design or self.options.constraints.breach(design.spec):
            return []
        if self.is_loose:
            design = simulated(design, accuracy=self.options.accuracy)
        tolerances = self._tolerances
        around = [design_off(design, tolerances, sigmas) for sigmas in mean_rule(len(tolerances))[0].tolist()]
        return [design, *filter(None, around)] if all(around) else []

    @cached_property
    def _tolerances(self) -> dict[str, str]:
        """A flat design in a sweep has none of those of its crystal."""
        return applicable(self.start, self.search.tolerances) if self.options.robust else {}

    @property
    def _points(self) -> Floats:
        return np.array([trial.point for trial in self.trials])

    def _surrogate(self) -> Surrogate:
        """A design that failed counts as the worst, so that the search keeps away from it."""
        values, bars = np.array([(trial.value, trial.error) for trial in self.trials]).T
        values = np.where(np.isfinite(values), values, np.nanmin(values))
        return Surrogate(inputs_of(self.search.axes, self._points), values, bars)

    def edges(self, trial: Trial) -> list[str]:
        """The columns in which it lies at an end of the range."""
        return [
            axis.column
            for axis, place in zip(self.search.axes, trial.point, strict=True)
            if trial.designs[0].parameters[axis.column] is not None
            and not axis.names
            and not _EDGE < place < axis.snapped(1) - _EDGE
        ]

    def merits(self) -> list[tuple[float, Trial]]:
        """Of the designs that were solved: their values, with as much of the luck taken out as can be."""
        if not any(math.isfinite(trial.value) for trial in self.trials):
            return []
        values = self._from_the_values("merits", lambda: self._surrogate().denoised().tolist())
        return [own for own in zip(values, self.trials, strict=True) if math.isfinite(own[1].value)]

    def slices(self, trial: Trial) -> Any:
        """As plain data, over the designs that can be built."""
        return self._from_the_values(
            trial.point.tolist(), lambda: [s.model_dump() for s in self._slices(trial)]
        )

    def _from_the_values(self, what: object, find: Callable[[], Any]) -> Any:
        known = [(own.point.tolist(), own.value, own.error) for own in self.trials]
        return self.bench.remembered([self.start], (what, known, self._ranges), find)

    @property
    def _ranges(self) -> list[object]:
        return [astuple(axis) for axis in self.search.axes]

    def _slices(self, trial: Trial) -> list[Slice]:
        axes, surrogate, found = self.search.axes, self._surrogate(), []
        for index, axis in enumerate(axes):
            places = {axis.snapped(own) for own in np.linspace(0, 1, _SLICE_POINTS)} | {trial.point[index]}
            points = np.tile(trial.point, (len(places), 1))
            points[:, index] = sorted(places)
            designs = [design_at(self.start, axes, point.tolist()) for point in points]
            mean, deviation = surrogate.mean_and_deviation(inputs_of(axes, points[list(map(bool, designs))]))
            values = [design.parameters[axis.column] for design in designs if design]
            error = (BAR_SIGMAS * deviation).tolist()
            found.append(Slice(column=axis.column, values=values, mean=mean.tolist(), error=error))
        return found
