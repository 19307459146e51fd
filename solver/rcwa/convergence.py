"""Adds samples and orders where they help most, until the error bar is small enough."""

import math
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.rcwa.bloch import BlochSolver
from outcouple.solver.rcwa.estimate import GAP, Estimate, estimate, scatter
from outcouple.solver.rcwa.sampling import BOTTOM, CONE, REPLICATES, TOP, WORK, Stream
from outcouple.solver.rcwa.streams import Streams

Outcome: TypeAlias = Literal["settled", "sample_cap", "order_cap", "missed_lines"]

# At an accuracy of 1%. They scale as its inverse square.
_FIRST_SAMPLES, _FIRST_SMOOTH_SAMPLES = 4096, 512
_FIRST_STEP_COST = 0.4  # of that of the first samples
_FEWEST_SAMPLES = 128  # at any accuracy: fewer may all miss the lines, and agree
_CHECKING_SAMPLES = 65_536  # the most that either is given for comparing the channels' total with `purcell`
_SLIGHT_GAP = 0.25  # between the two, as a share of the accuracy
# Whichever allows more: samples on the first rung, or multiplications.
_MOST_SAMPLES, _MOST_COST = 100_000, 6e13

_MOST_GROWTH = 4  # in one round, since a scatter of few samples is itself uncertain
# As shares of the accuracy: the most that is left to a part of the error before that part is attacked.
_FOR_ORDERS, _FOR_A_DAMPED_STEP, _FOR_EXTRAPOLATION = 0.75, 0.5, 0.65
_LEAST_LOSS = 2e-4
_FAINT_SIDE = 0.02  # of the brighter side's power
_MOST_MISSED = 0.1  # of the work


def effort(accuracy: float) -> float:
    return (0.01 / accuracy) ** 2


class Convergence:
    def __init__(self, streams: Streams, finer: list[BlochSolver], accuracy: float, cone_deg: float | None):
        """`finer` are the rungs that are left."""
        self._streams, self._finer, self._accuracy, self._cone_deg = streams, finer, accuracy, cone_deg
        self._scale = min(max(effort(accuracy), 0.01), 1000)
        self._left = max(_MOST_COST, _MOST_SAMPLES * streams.solvers[0].cost) * max(self._scale, 0.05)
        self._wanted: dict[Stream, float] = {}
        self._is_stuck = False  # on the orders

    def run(self, report: Callable[[float], None]) -> tuple[Estimate, Outcome]:
        """`report` is told about what share of the work is done."""
        while True:
            self._sample()
            found = estimate(self._streams)
            self._targets = _targets(found.values, self._cone_deg) / self._accuracy
            rows = (
                *found.noise.values(),
                found.beyond,
                found.damped_steps,
                found.extrapolation,
                found.unseen,
            )
            error = self._squares(np.concatenate(rows))
            report(min(0.9, 1 / max(error.max(), 1)))
            if error.max() <= 1:
                outcome = self._check_the_total(found)
            elif self._refine_orders(found) or self._refine_loss(found, error):
                continue
            else:
                outcome = self._add_samples(found, error)
            if outcome:
                return found, outcome

    def _squares(self, rows: Floats) -> Floats:
        """[target], in units of the accuracy."""
        return np.asarray(((rows @ self._targets) ** 2).sum(axis=0))

    def _sample(self) -> None:
        streams = self._streams
        sizes = {streams.base: _FIRST_SAMPLES, streams.smooth: _FIRST_SMOOTH_SAMPLES}
        first = {
            own: max(size * min(self._scale, 8), _FEWEST_SAMPLES) / REPLICATES for own, size in sizes.items()
        }
        for stream in streams.all:
            affordable = _FIRST_STEP_COST * first[streams.base] * streams.base.cost / stream.cost
            least = first.get(stream, 2 ** max(0, math.floor(math.log2(affordable))))
            count = max(
                stream.count, _round_up(self._wanted.get(stream, 1 if stream.count else least), stream)
            )
            self._left -= (count - stream.count) * stream.cost
            stream.grow_to(count)
        self._wanted = {}

    def _can_pay(self, wanted: dict[Stream, float]) -> bool:
        self._wanted = wanted
        return (
            sum(max(count - stream.count, 0) * stream.cost for stream, count in wanted.items()) < self._left
        )

    def _check_the_total(self, found: Estimate) -> Outcome | None:
        """The sampled total should meet the independent one, even where the bar does not rest on that."""
        base, smooth = self._streams.base, self._streams.smooth
        gap, work = abs(found.values[GAP]), found.values[WORK]
        variances = {stream: float(np.sum(rows[:, GAP] ** 2)) for stream, rows in found.noise.items()}
        noise, goal = math.sqrt(sum(variances.values())), 2 * self._accuracy * work
        if max(gap, noise) > goal and base.count * REPLICATES < _CHECKING_SAMPLES * self._scale:
            wanted = _grown(variances, goal**2) if noise > goal else {}
            wanted[base] = min(
                max(wanted.get(base, 0), 2 * base.count), _CHECKING_SAMPLES * self._scale / REPLICATES
            )
            if self._can_pay(wanted):
                return None
        # No missed line explains a sampled total that is too large, so the independent one is in doubt.
        if (
            found.values[GAP] > max(noise, _SLIGHT_GAP * self._accuracy * work)
            and smooth.count * REPLICATES * len(smooth.terms) < _CHECKING_SAMPLES * self._scale
            and self._can_pay({smooth: 2 * smooth.count})
        ):
            return None
        return "missed_lines" if gap - noise > _MOST_MISSED * work else "settled"

    def _refine_orders(self, found: Estimate) -> bool:
        """Only a step that stands clear of its noise is acted on."""
        streams = self._streams
        sizes = [self._squares(step.mean(axis=0)[None]) for step in found.steps]
        clear = [
            size * (size > self._squares(scatter(step)))
            for size, step in zip(sizes, found.steps, strict=True)
        ]
        for place, step in enumerate(streams.steps[:-1]):
            # A loss may hide it, but it is about half of the step before.
            likely = max(clear[place].max(), clear[max(place - 1, 0)].max() / 4)
            if not step.exact and likely > _FOR_A_DAMPED_STEP**2:
                streams.take_exactly(place)
                return True
        last, before = (self._squares(rows) for rows in (found.beyond[:1], found.beyond[1:]))
        excess = (
            last * (clear[-1] > 0) + before * (clear[max(len(clear) - 2, 0)] > 0)
        ).max() / _FOR_ORDERS**2
        if excess <= 1 or self._is_stuck:
            return False
        # It gives up if even the last rung that can be paid for is too coarse, with errors as 1 / orders².
        room = (max(self._left, 0) / (2 * streams.steps[-1].damped.cost)) ** (1 / 3)
        self._is_stuck = not self._finer or room < 1.5 or excess > room**4
        if not self._is_stuck:
            streams.add_rung(self._finer.pop(0))
        return not self._is_stuck

    def _refine_loss(self, found: Estimate, error: Floats) -> bool:
        """It discards samples and sharpens the lines, so it is only for a target that is still missed."""
        streams, bias = self._streams, self._squares(found.extrapolation)
        noise = self._squares(found.noise[streams.smooth]) / 2, 2 * self._squares(scatter(found.bends))
        is_biased = bias > np.maximum(_FOR_EXTRAPOLATION**2, np.maximum(*noise))
        if (
            np.any(is_biased & (error > 1))
            and streams.loss > _LEAST_LOSS
            and self._can_pay({streams.smooth: 3 * streams.smooth.count})
        ):
            streams.set_loss(streams.loss / 2)
            return True
        return False

    def _add_samples(self, found: Estimate, error: Floats) -> Outcome | None:
        worst, base = int(error.argmax()), self._streams.base
        variances = {stream: float(self._squares(rows)[worst]) for stream, rows in found.noise.items()}
        noise, unseen = sum(variances.values()), self._squares(found.unseen)[worst]
        if self._is_stuck and noise < max(1, error[worst] / 5):
            return "order_cap"
        # A step's noise widens the bar twice: as noise, and as what seems to be left beyond it.
        for step, rows in zip(self._streams.steps, found.steps, strict=True):
            if self._squares(rows.mean(axis=0)[None])[worst] < self._squares(scatter(rows))[worst]:
                variances[step.exact or step.damped] += self._squares(found.beyond)[worst] * (
                    step is self._streams.steps[-1]
                )
        wanted = _grown(variances, 0.85 * max(1 - error[worst] + sum(variances.values()), 0.3))
        if unseen > 0.25:
            wanted[base] = max(wanted.get(base, 0), 2 * base.count)
        if self._can_pay(wanted):
            return None
        of_sums = (
            variances[base] + variances[self._streams.smooth] + self._squares(found.extrapolation)[worst]
        )
        if self._is_stuck or of_sums + unseen < error[worst] / 2:
            return "order_cap"
        return "missed_lines" if unseen > noise else "sample_cap"


def _targets(values: Floats, cone_deg: float | None) -> Floats:
    """[column, target]: the relative change of `purcell`, of the light on each side, and of their ratios."""
    unit, least = np.eye(len(values)), 1e-9 * values[WORK]
    floors = dict.fromkeys((BOTTOM, TOP), max(_FAINT_SIDE * values[[BOTTOM, TOP]].max(), least))
    if cone_deg:
        floors[CONE.start + math.ceil(cone_deg) - 1] = least
    targets = [unit[WORK] / values[WORK]]
    for column, floor in floors.items():
        size = max(values[column], floor)
        targets += [unit[column] / size, (unit[column] - values[column] * targets[0]) / size]
    return np.array(targets).T


def _grown(variances: dict[Stream, float], goal: float) -> dict[Stream, float]:
    """The cheapest counts that bring the sum of the variances down to the goal, and at least some way."""
    spread = {
        stream: math.sqrt(variance * stream.count / stream.cost) for stream, variance in variances.items()
    }
    price = sum(own * stream.cost for stream, own in spread.items())
    factor = price / min(goal, 0.8 * sum(variances.values())) if price else 0.0
    counts = {stream: min(own * factor, _MOST_GROWTH * stream.count) for stream, own in spread.items()}
    return {stream: count for stream, count in counts.items() if count > stream.count} or {
        stream: 2.0 * stream.count for stream in variances
    }


def _round_up(count: float, stream: Stream) -> int:
    """Sobol points are even in blocks of a power of two, and the first block must be one."""
    step: int = 2 ** max(0, math.floor(math.log2(max(count, 1))) - (2 if stream.count else 0))
    return step * math.ceil(count / step)
