"""A study's rounds from first to last: the search, its winner again, and that design's tolerances."""

import math
from collections.abc import Generator, Iterator
from typing import Any, Literal

import numpy as np

from outcouple.workflow.engines import other_engines
from outcouple.workflow.enhancement.columns import error_column
from outcouple.workflow.search.findings import Check, Findings, Tried
from outcouple.workflow.search.hunt import Bench, Hunt, Trial
from outcouple.workflow.search.tolerances import offsets, yield_of
from outcouple.workflow.study import Design, Study, StudyError
from outcouple.workflow.study.variation import VARY, design_off, simulated

_MOST_FINALISTS, _MOST_FINALS = 4, 3
_Leader = tuple[Trial, Hunt]


class Campaign:
    """`rounds` gives the designs of each. They are solved on the bench before the next is asked for."""

    def __init__(self, study: Study, bench: Bench) -> None:
        assert study.search
        self._study, self._search, self._bench = study, study.search, bench
        self._objective: str | None = None
        self._trials: list[Trial] = []
        self._found: dict[str, Any] = {
            "is_robust": bool(study.search.optimize and study.search.optimize.robust)
        }
        self.listed: dict[str, Design] = {}
        """Those that get a row of enhancement.csv."""
        self.is_hunting = False
        """Whether the latest round's results choose further designs."""

    @property
    def findings(self) -> Findings:
        tried = [
            Tried(
                design=trial.designs[0].name,
                round=trial.round,
                stage=trial.stage,
                parameters=trial.designs[0].parameters,
                value=trial.value,
                error=trial.error,
            )
            for trial in self._trials
        ]
        return Findings(objective=self._objective or "top", tried=tried, **self._found)

    def rounds(self) -> Iterator[list[Design]]:
        if options := self._search.optimize:
            hunts = [Hunt(design, self._search, options, self._bench) for design in self._study.designs]
            while trials := [trial for hunt in hunts for trial in hunt.next_round()]:
                self.is_hunting = True
                yield from self._solve(trials)
            self.is_hunting = False
            if not self._trials:
                first = self._study.designs[0]
                why = self._bench.refusal(first) or "None can be built within the constraints."
                raise first.source.error_at(VARY, f"no design in these ranges can be solved. {why}", "…")
            yield from self._crown(hunts)
            best = self.listed.get(self._found.get("winner", ""))
            if best and options.check:
                yield from self._check(best)
        else:
            self.listed = {design.name: design for design in self._study.designs}
            yield list(self._study.designs)
            valued = (design for design in self._study.designs if math.isfinite(self._value(design)))
            best = max(valued, key=self._value, default=None)
        if best and self._search.tolerances:
            try:
                yield from self._tolerate(best)
            except StudyError as error:  # The best of a sweep may be its flat design.
                self._found["no_tolerances"] = f"{best.name}: {error.cause}"
        self._found["is_finished"] = True

    def _value(self, design: Design) -> float:
        row = self._bench.summary(design) or {}
        self._objective = self._objective or row.get("objective")
        return float(row.get(self._objective or "", math.nan))

    def _solve(self, trials: list[Trial]) -> Iterator[list[Design]]:
        self.listed |= {trial.designs[0].name: trial.designs[0] for trial in trials}
        yield [design for trial in trials for design in trial.designs]
        for trial in trials:
            self._value(trial.designs[0])
            trial.read(self._bench, self._objective or "")
        self._trials += trials

    def _crown(self, hunts: list[Hunt]) -> Iterator[list[Design]]:
        """The best of many noisy values is partly luck. So the winner is chosen, and then solved again."""
        merits = sorted(((*own, hunt) for hunt in hunts for own in hunt.merits()), key=lambda own: -own[0])
        if not merits:
            return
        leaders = yield from self._finals(merits)
        winner, hunt = leaders[0]
        for leader in leaders[:_MOST_FINALISTS]:
            if again := (yield from self._repeat([leader], "again")):
                winner, hunt = again[0]
                break
        name = winner.designs[0].name
        self._found |= {"winner": name, "edges": hunt.edges(winner), "slices": hunt.slices(winner)}

    def _finals(
        self, merits: list[tuple[float, Trial, Hunt]]
    ) -> Generator[list[Design], None, list[_Leader]]:
        """Gives the leaders, the best first. If the finalists disappoint, those clearly above them follow."""
        lowest = merits[0][0] - merits[0][1].bar
        close = [(trial, hunt) for merit, trial, hunt in merits if merit + trial.bar >= lowest]
        leaders = [(trial, hunt) for _, trial, hunt in merits]
        if len(close) < 2 or not any(hunt.is_loose for _, hunt in close):
            return leaders
        finalists: list[_Leader] = []
        for _ in range(_MOST_FINALS):
            entrants = close[:_MOST_FINALISTS]
            finalists += yield from self._repeat(entrants, "final")
            finalists.sort(key=lambda own: -own[0].value)
            merits = [own for own in merits if not any(own[1] is trial for trial, _ in entrants)]
            highest = finalists[0][0].value + finalists[0][0].bar if finalists else math.inf
            if not (close := [(trial, hunt) for merit, trial, hunt in merits if merit - trial.bar > highest]):
                break
        return finalists or leaders

    def _repeat(
        self, leaders: list[_Leader], stage: Literal["final", "again"]
    ) -> Generator[list[Design], None, list[_Leader]]:
        """Gives those that were solved, whose rows replace their earlier ones."""
        number = self._trials[-1].round + 1
        trials = [hunt.repeated(trial, number, stage) for trial, hunt in leaders]
        yield from self._solve(trials)
        solved = []
        for trial, (earlier, hunt) in zip(trials, leaders, strict=True):
            if math.isfinite(trial.value):
                del self.listed[earlier.designs[0].name]
                solved.append((trial, hunt))
        return solved

    def _check(self, winner: Design) -> Iterator[list[Design]]:
        names = other_engines(self._bench.engine(winner))
        others = [simulated(winner, f"_{name}", engine=name) for name in names]
        if not (other := next((own for own in others if not self._bench.refusal(own)), None)):
            self._found["check"] = Check(cause="no other engine can solve it")
            return
        yield [other]
        engine, row = self._bench.engine(other), self._bench.summary(other)
        if row is None:
            self._found["check"] = Check(engine=engine, cause=f"its solve on the {engine} engine failed")
        else:
            error = row[error_column(self._objective or "")]
            self._found["check"] = Check(engine=engine, value=self._value(other), error=error)

    def _tolerate(self, best: Design) -> Iterator[list[Design]]:
        tolerances = self._search.tolerances
        sigmas = offsets(len(tolerances))
        designs = [design_off(best, tolerances, own) for own in sigmas.tolist()]
        designs = [design if design and not self._bench.refusal(design) else None for design in designs]
        yield list(filter(None, designs))
        values = np.array([self._value(design) if design else math.nan for design in (best, *designs)])
        sigmas, is_known = np.vstack([np.zeros(len(tolerances)), sigmas]), np.isfinite(values)
        if is_known.mean() < 0.5:
            self._found["no_tolerances"] = (
                f"most designs within them of {best.name} cannot be built or solved."
            )
        else:
            lost = int(np.sum(~is_known))
            known = best.name, tolerances, sigmas[is_known], values[is_known], lost
            self._found["tolerances"] = self._bench.remembered(
                [best], (best.name, tolerances, values.tolist()), lambda: yield_of(*known).model_dump()
            )
