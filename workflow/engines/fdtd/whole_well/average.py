"""The solves of a whole well, until its error bar is under the accuracy."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from outcouple.solver import Checkpoint, Dipoles, Execution, Progress
from outcouple.solver.arrays import Array, Floats
from outcouple.solver.parallel.ranks import Ranks
from outcouple.workflow.cache.store import writing
from outcouple.workflow.engines.fdtd.dipoles.powers import Bulk, each_power, relative, within_cone
from outcouple.workflow.engines.fdtd.dipoles.resonances import SpectralSolver
from outcouple.workflow.engines.fdtd.dipoles.simulation import Setup
from outcouple.workflow.engines.fdtd.whole_well.bulk import well_bulk
from outcouple.workflow.engines.fdtd.whole_well.sources import Sources
from outcouple.workflow.engines.fdtd.whole_well.tally import Tally
from outcouple.workflow.led.emission import PIXEL_POWERS
from outcouple.workflow.led.record import Record

if TYPE_CHECKING:
    from outcouple.workflow.engines.fdtd.whole_well.run import WellRun

LEAST_FREEDOM = 8  # of the scatter from which the bar is taken
MOST_SOLVES = 2000
# Of the wavelengths. Each needs plane waves of its own. In a spectrum 5% wide they resolve 1,000 periods.
_OFFSETS = 8
_SAVES_A_CHECKPOINT = 10  # of the tally, which is small
_FAINT_SIDE = 0.02  # of the other side's light. A fainter one is held to the accuracy of that much
_SHOWN = (
    "purcell",
    "top",
    "bottom",
    "guided",
    "window",
    *PIXEL_POWERS,
    "absorbed",
    "cumulative",
    "normal",
    "zones",
    "normals",
)


@dataclass(frozen=True)
class _Step:
    source: Dipoles
    electric: str
    is_pattern: bool = False
    wavelengths: Floats | None = None  # if not the run's own
    floor: float = 0.0  # of the stop rule


@dataclass
class Average:
    run: WellRun
    setup: Setup
    execution: Execution

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self.run)

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.run.weights)

    def solve(
        self, progress: Callable[[Progress], None] | None, checkpoint: Checkpoint | None
    ) -> Record | None:
        """The first MPI rank keeps the tally, and chooses each source for all."""
        ranks, kept = Ranks(self.execution.communicator), checkpoint and Path(checkpoint.folder) / "tally.h5"
        solver = SpectralSolver(self.setup, self.execution, None, checkpoint)
        sources, saved_at = self._sources, time.monotonic()
        is_small = sources.expected_patterns < min(sources.expected_draws, MOST_SOLVES / 2)
        tally = Tally(len(sources.classes), uses_patterns=is_small)
        with suppress(OSError, KeyError):
            tally = Tally.of(Record.read(kept, fields_too=True)) if kept else tally
        left = 0 if tally.uses_patterns else math.ceil(min(sources.expected_draws, MOST_SOLVES)) - tally.draws
        began, solved = time.monotonic(), 0
        while True:
            step = None
            if not ranks.rank:
                tally, left = self._reviewed(tally, left)
                step = self._step(tally) if left else None
                each_s = (time.monotonic() - began) / solved if solved else None
                solver.progress = progress and _overall(progress, tally, left, each_s)
                left -= 1
                if step and sources.is_silent(step.source, step.electric):
                    tally.add_silence()
                    continue
            if (step := ranks.firsts(step)) is None:
                return None if ranks.rank else self._record(tally)
            if record := self._solved(solver, step):
                (tally.add_pattern if step.is_pattern else tally.add_draw)(record)
                solved += 1
                # A solve's own checkpoint is of use only with all the solves before it.
                if (
                    kept
                    and checkpoint
                    and time.monotonic() - saved_at > checkpoint.every_s / _SAVES_A_CHECKPOINT
                ):
                    with suppress(OSError), writing(kept) as draft:
                        tally.as_record().write(draft)
                    saved_at = time.monotonic()

    def _reviewed(self, tally: Tally, guess: int = 0) -> tuple[Tally, int]:
        """The tally to go on with, and the solves that it may still need. Within a round, `guess` stands."""
        classes, sources = tally.classes, self._sources
        least = classes * (1 + math.ceil(LEAST_FREEDOM / classes))
        if tally.draws < least or tally.draws % classes:
            patterns = len(sources.patterns) - tally.patterns if tally.uses_patterns else 0
            return tally, max(guess, patterns + max(least - tally.draws, -tally.draws % classes))
        more = math.ceil(tally.draws * (self._excess(tally) ** 2 - 1))
        # A solve of random sources takes about twice as long as one of a pattern, if they have delays.
        cost = more * (2 if sources.delays.size > 1 else 1)
        if not tally.uses_patterns and sources.expected_patterns + least < min(cost, MOST_SOLVES):
            assert tally.last
            spent = replace(tally.last.effort, stop_reason="settled")
            return self._reviewed(Tally(classes, True, last=Record(spent, {"pooled": np.array(False)})))
        return tally, max(0, min(more, MOST_SOLVES - tally.patterns - tally.draws))

    def _step(self, tally: Tally) -> _Step:
        sources = self._sources
        if tally.uses_patterns and tally.patterns < len(sources.patterns):
            pattern = sources.patterns[tally.patterns]
            return _Step(sources.pattern(*pattern), pattern[0], is_pattern=True, floor=self._floor(tally))
        random = np.random.default_rng([self.run.seed, tally.uses_patterns, tally.draws])
        electric = sources.classes[tally.draws % tally.classes]
        if tally.uses_patterns:
            return _Step(sources.remainder(electric, random), electric, floor=self._floor(tally))
        wavelengths, own = np.array(self.run.problem.wavelengths), self._weights > 0
        if own.sum() < 2:
            return _Step(sources.scattered(random), electric)
        # Each solve moves the wavelengths by up to half their spacing, so that no resonance is stepped over.
        share = (random.integers(_OFFSETS) + 0.5) / _OFFSETS - 0.5
        moved = wavelengths + own * share * np.diff(wavelengths[own])[0]
        return _Step(sources.scattered(random), electric, wavelengths=moved)

    def _floor(self, tally: Tally) -> float:
        """The light that leaves from the mean pattern so far. Faint ones ring longest, and count least."""
        if not (tally.patterns and self._sources.is_incoherent):
            return 0.0
        names = ["top", *["bottom"] * self.run.measures.both_sides]
        sides = [float(self._weights * self._bulk.radiated @ tally.mean_pattern(name)) for name in names]
        return max(min(sides), _FAINT_SIDE * max(sides), 0.0)

    def _solved(self, solver: SpectralSolver, step: _Step) -> Record | None:
        """Over the bulk's power, with the near field's loss as it is at the run's own wavelengths."""
        own = np.array(self.run.problem.wavelengths)
        wavelengths = own if step.wavelengths is None else step.wavelengths
        if step.is_pattern and self._sources.is_incoherent:
            record = solver.binned(step.source, step.electric, step.floor)
        elif step.is_pattern or np.count_nonzero(self._weights) < 2:
            record = solver.resolved(step.source, step.electric)
        else:
            record = solver.pooled(step.source, step.electric, wavelengths, self._weights, step.floor)
        if record is None:
            return None
        radiated, near = self._bulk.radiated, self._near
        if step.wavelengths is not None:
            from scipy.interpolate import CubicSpline

            radiated, near = (CubicSpline(own, values)(wavelengths) for values in (radiated, near))
        powers = each_power(record.arrays, lambda values: values / radiated)
        powers["purcell"] -= (near - self._near).sum(axis=1)
        powers["inside"] -= near - self._near
        return replace(record, arrays=record.arrays | powers)

    @cached_property
    def _near(self) -> Floats:
        return np.asarray(self._bulk.near / self._bulk.radiated[:, None])

    @cached_property
    def _bulk(self) -> Bulk:
        return well_bulk(self._sources, self.setup, self.execution)

    def _results(self, tally: Tally) -> tuple[dict[str, Array], dict[str, Array]]:
        """The relative powers, and their shifts [row, wavelength, ...]."""
        mean, bulk = tally.mean(), Bulk(np.ones(self._weights.size), self._near)
        found = relative(mean, bulk, self._weights)
        moved = [
            relative(
                {name: mean[name] + own for name, own in shift.items()} | {"pooled": mean["pooled"]},
                bulk,
                self._weights,
            )
            for shift in tally.shifts()
        ]
        return found, {
            name: np.array([own[name] for own in moved]) - found[name] for name in _SHOWN if name in found
        }

    def _excess(self, tally: Tally) -> float:
        """The widest bar of the powers that matter and of their shares of `purcell`, over the accuracy."""
        (found, shifts), weights, cone_deg = self._results(tally), self._weights, self.run.cone_deg
        names = ["purcell", "top", *["bottom"] * self.run.measures.both_sides]
        values = {name: np.vstack([found[name], shifts[name]]) @ weights for name in names}
        if cone_deg:
            rows = np.concatenate([found["cumulative"][None], shifts["cumulative"]])
            values["cone"] = within_cone(found["theta_deg"], weights @ rows, cone_deg)
        purcell, widest = values["purcell"], 0.0
        faint = _FAINT_SIDE * max(values[name][0] for name in names[1:])
        for name, (mean, *rows) in values.items():
            for own in (np.array(rows), rows - mean * purcell[1:] / purcell[0]):
                widest = max(widest, float(np.linalg.norm(own)) / max(mean, faint * (name != "cone"), 1e-30))
        return widest / self.run.accuracy

    def _record(self, tally: Tally) -> Record:
        assert tally.last
        found, shifts = self._results(tally)
        arrays = found | {f"shift_{name}": rows.astype(np.float32) for name, rows in shifts.items()}
        solves = {"solves": np.array(tally.patterns + tally.draws), "excess": np.array(self._excess(tally))}
        return Record(tally.last.effort, arrays | solves)


def _overall(
    progress: Callable[[Progress], None], tally: Tally, left: int, each_s: float | None
) -> Callable[[Progress], None]:
    """Reports one solve's progress as that of all. `each_s` is the mean time of those before it."""
    done, earlier = tally.patterns + tally.draws, tally.last.effort.steps if tally.last else 0

    def report(part: Progress) -> None:
        share, steps = part.steps / part.expected_steps, earlier + part.steps
        each = each_s or part.seconds_left / max(1 - share, 0.05)
        expected = round(steps * (done + left) / (done + share))
        progress(Progress(steps, expected, part.gcells_per_s, each * (left - share)))

    return report
