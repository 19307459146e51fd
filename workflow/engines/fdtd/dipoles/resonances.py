"""The solves that give a source's powers, however narrow the structure's resonances are.

At a single wavelength, modes that still ring at the cap are summed in closed form. A spectrum's samples may
step over a resonance. The work is cheap at any wavelength and shows that; the source is then solved again at
wavelengths so close that they miss nothing, and each sample becomes the mean of those round it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from outcouple import solver
from outcouple.solver import Checkpoint, Dipoles, Execution, Progress, Settled
from outcouple.solver.arrays import Array, Floats
from outcouple.solver.parallel.ranks import Ranks
from outcouple.workflow.engines.fdtd.dipoles.powers import each_power
from outcouple.workflow.engines.fdtd.dipoles.simulation import Setup
from outcouple.workflow.engines.fdtd.media import effort_of
from outcouple.workflow.led.record import Effort, Record

if TYPE_CHECKING:
    from outcouple.workflow.engines.fdtd.dipoles.run import OpenRun

_PROBED = 8  # wavelengths at which the work is taken, for each sample
_MOST_MISSED = 0.02  # of the light that leaves
_LEAVING = 0.1  # of the work, where that light is not measured
_LEAST_CLOSER, _MOST_WAVELENGTHS = 2, 401  # for each sample, and in all
_UNRESOLVED = 1.5  # a record this much longer than its wavelengths resolve is solved again
_MONITOR_VALUES = 60_000_000  # a gigabyte. More wavelengths than fit in it take further solves
_MOST_STORED = 1 / 3  # of the work. With more still ringing at the cap, a run has not settled


def wavelengths_at_once(run: OpenRun) -> int:
    fitting = min(_MOST_WAVELENGTHS, _MONITOR_VALUES // max(run.monitor_samples, 1))
    return max(len(run.problem.wavelengths), fitting if np.count_nonzero(run.weights) > 1 else 0)


@dataclass
class SpectralSolver:
    """Only the first MPI rank gets records. `electric` names the axes whose mirror is an electric wall."""

    setup: Setup
    execution: Execution
    progress: Callable[[Progress], None] | None
    checkpoint: Checkpoint | None
    _time: float = 0.0  # that the last solve simulated
    _closer: int = 0  # wavelengths for each sample. Once a source has needed them, later ones start with them

    def resolved(self, source: Dipoles, electric: str) -> Record | None:
        run = self.setup.run
        wavelengths, weights = np.array(run.problem.wavelengths), np.array(run.weights)
        if np.count_nonzero(weights) < 2:
            return self._solve(source, electric, wavelengths, Settled(sum_ringing=weights.size > 0))
        if run.measures.rough:
            return self.pooled(source, electric, wavelengths, weights)
        if self._closer:
            return self.binned(source, electric)
        record = self._solve(source, electric, wavelengths, Settled(), _comb(run, _PROBED))
        if Ranks(self.execution.communicator).firsts(record and _is_resolved(record, weights)):
            return record
        self._closer = self._needed()
        return _after([record], self.binned(source, electric))

    def binned(self, source: Dipoles, electric: str, floor: float = 0.0) -> Record | None:
        """Each sample is the mean of the wavelengths round it. `floor` is the stop rule's."""
        self._closer = max(self._closer, _LEAST_CLOSER)
        records = [self._on_the_comb(source, electric, floor)]
        while self._needed() > _UNRESOLVED * self._closer:
            self._closer = self._needed()
            records.append(self._on_the_comb(source, electric, floor))
        return _after(records[:-1], records[-1])

    def _needed(self) -> int:
        """A record of the last one's length has no detail finer than so many wavelengths for each sample."""
        own = _comb(self.setup.run, 1)
        needed = math.ceil((own[1] - own[0]) * self._time / own[0] ** 2)
        return max(_LEAST_CLOSER, min(needed, (_MOST_WAVELENGTHS - 1) // (own.size - 1)))

    def pooled(
        self, source: Dipoles, electric: str, wavelengths: Floats, weights: Floats, floor: float = 0.0
    ) -> Record | None:
        """Only the means over the spectrum settle."""
        record = self._solve(
            source, electric, wavelengths, Settled(weights=weights.tolist(), floor=floor * weights.sum())
        )
        if record and "flux" in record.arrays and self._time > self.setup.run.expected_time:
            spent = weights @ (record["flux"] + record["inside"].sum(axis=1))
            if spent > (1 - _MOST_STORED) * (weights @ record["purcell"]):
                return _as_settled(record)
        return record

    def _on_the_comb(self, source: Dipoles, electric: str, floor: float) -> Record | None:
        run, efforts = self.setup.run, []
        samples, weights = np.array(run.problem.wavelengths), np.array(run.weights)
        comb = _comb(run, self._closer)
        wavelengths = np.r_[comb, samples[weights == 0]]
        binning = np.zeros((samples.size, wavelengths.size))
        binning[weights > 0, : comb.size] = _hats(samples[weights > 0], comb)
        binning[weights == 0, comb.size :] = np.eye(wavelengths.size - comb.size)
        solves = math.ceil(wavelengths.size / wavelengths_at_once(run))
        sums: dict[str, Array] = {}
        for first in range(solves):
            part = binning[:, first::solves]
            record = self.pooled(source, electric, wavelengths[first::solves], weights @ part, floor)
            if record:
                efforts.append(record.effort)
                for name, values in each_power(record.arrays, lambda own: own @ part.T).items():  # noqa: B023
                    sums[name] = sums.get(name, 0) + values
        return record and Record(Effort.total(efforts), record.arrays | sums)

    def _solve(
        self, source: Dipoles, electric: str, wavelengths: Floats, rule: Settled, probed: Floats | None = None
    ) -> Record | None:
        setup, problem = self.setup, self.setup.run.problem
        pooled = rule.weights is not None
        absorption = setup.run.measures.absorption or pooled
        monitors = setup.monitors(source, wavelengths, absorption)
        if probed is not None:
            monitors["probed"] = solver.DipolePower(source, probed, holds_the_run=False)
        simulation = setup.simulation(source, electric, monitors)
        rule = replace(rule, tolerance=problem.tolerance, max_time=problem.max_time)
        result = solver.run(simulation, rule, self.execution, self.progress, self.checkpoint)
        self._time = result.steps * simulation.dt
        if not result.monitors:
            return None
        arrays = setup.arrays(result, absorption)
        arrays.update(wavelengths=np.array(problem.wavelengths), pooled=np.array(pooled))
        arrays["missed"] = np.zeros(wavelengths.size)
        if probed is not None:
            arrays["missed"][np.array(setup.run.weights) > 0] = _missed(probed, result["probed"])
        return Record(effort_of(result), arrays)


def _after(discarded: list[Record | None], last: Record | None) -> Record | None:
    """With the effort of them all."""
    earlier = [_as_settled(record).effort for record in discarded if record]
    return last and replace(last, effort=Effort.total([*earlier, last.effort]))


def _as_settled(record: Record) -> Record:
    return replace(record, effort=replace(record.effort, stop_reason="settled"))


def _comb(run: OpenRun, factor: int) -> Floats:
    """The spectrum's samples and wavelengths between them. Stretched samples are not quite evenly spaced."""
    own = np.array(run.problem.wavelengths)[np.array(run.weights) > 0]
    places = np.arange(factor * (own.size - 1) + 1) / factor
    return np.asarray(np.interp(places, np.arange(own.size), own))


def _hats(samples: Floats, comb: Floats) -> Floats:
    """[sample, wavelength of the comb]: means over triangles, which cover the comb evenly."""
    places = np.arange(samples.size)
    hats = np.maximum(1 - abs(np.interp(comb, samples, places) - places[:, None]), 0)
    return np.asarray(hats / hats.sum(axis=1, keepdims=True))


def _missed(comb: Floats, work: Array) -> Floats:
    """The work round each sample that a smooth curve through the samples does not have, or has too much."""
    from scipy.interpolate import CubicSpline

    samples = comb[::_PROBED]
    return np.asarray(abs(_hats(samples, comb) @ (work - CubicSpline(samples, work[::_PROBED])(comb))))


def _is_resolved(record: Record, weights: Floats) -> bool:
    sides = ("top", "bottom") if "zones" in record.arrays else ("top",)
    leaving = sum(record[side] for side in sides) if "top" in record.arrays else _LEAVING * record["purcell"]
    is_settled = record.effort.stop_reason == "settled"
    return is_settled and bool(weights @ record["missed"] <= _MOST_MISSED * (weights @ leaving))
