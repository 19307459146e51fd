"""A crystal's budget from its streams of samples, with each part of its error.

- The *channels* are summed from many samples at few orders, and corrected by a few samples at more.
- They always add up to the dipoles' work, so that is no check. But the work is analytic in the permittivity:
  with a loss added to all layers it has no sharp lines, and three such losses extrapolate to none. That
  is independent of the channels. Where their total is off, they have met too many or too few lines, and each
  is corrected by its share of such lines. `purcell` weighs the two by their errors.
"""

import math
from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.rcwa.sampling import ACCOUNTS, BOUND, CONE, GUIDED, REPLICATES, TOP, WORK, Stream, total
from outcouple.solver.rcwa.streams import Step, Streams

# In standard errors. By resampling, 95 in 100 takes 2.15 for a sum, but 2.7 for a step between rungs, whose
# few samples have long tails. A tenth more is for stopping as soon as the scatter looks small.
_COVERAGE, _STEP_COVERAGE = 2.4, 3.0
# Weights that extrapolate to no loss: from the smooth stream's by a parabola and a line, and from a step's.
TO_NO_LOSS, _BY_A_LINE, _STEP_TO_NO_LOSS = (
    np.array([8 / 3, -2, 1 / 3]),
    np.array([2.0, -1, 0]),
    np.array([1.2, -0.2]),
)
_RARE_LINES = 2.0  # by which the variance of a sum over lines may exceed what its samples show
_MOST_STEADIED = 0.1  # a rung that seems to change more than this has met a line
_ORDER_SAFETY = 1.5  # errors fall as 1 / orders, but not evenly
_STEP_BEFORE = 0.25  # of the last step but one is taken to be left, even if the last shows nothing
_SLOPED_RATE = 0.5  # upright slices leave a sloped wall an error that falls as this power of the orders
_DAMPED_STEP = 0.5  # of a step that was taken under a loss is taken to be wrong
_LEAST_SHARE = 0.1  # that an open channel may have of lines that were not seen
GAP = BOUND  # in an estimate this column holds the channels' total, less what they should add up to


@dataclass(frozen=True)
class Estimate:
    """Rows over the columns of a tally. An error is a set of rows that add in quadrature, to 95 in 100."""

    values: Floats
    noise: dict[Stream, Floats]
    steps: list[Floats]  # [replicate, column]
    beyond: Floats  # of the orders past the last rung
    damped_steps: Floats
    bends: Floats  # [replicate, column]: what the parabola to no loss adds to a line
    unseen: Floats  # from lines that the samples have missed

    @property
    def extrapolation(self) -> Floats:
        return np.asarray(self.bends.mean(axis=0, keepdims=True))


def estimate(streams: Streams) -> Estimate:
    base, smooth, shares = streams.base, streams.smooth, _shares(streams)
    sampled, limit = base.means[0], np.tensordot(TO_NO_LOSS, smooth.means, 1)
    bends = np.tensordot(TO_NO_LOSS - _BY_A_LINE, smooth.means, 1)
    is_checked = streams.remainder is None
    trust = _trust(total(sampled), _free(limit), float(_free(bends).mean())) if is_checked else 0.0
    parts = {base: _shared(sampled, shares, trust * total(sampled)), smooth: _owed(limit, shares, trust)}
    bends = _owed(bends, shares, trust)
    parts[base][:, GAP] = total(sampled)
    for own in (parts[base], parts[smooth], bends):
        own[:, GAP] *= is_checked

    values, steps, damped = _sum(parts), [], np.zeros(len(shares))
    for step in streams.steps:
        # Extrapolating adds noise, which only a large step is worth.
        weights = _STEP_TO_NO_LOSS if step.exact or streams.solvers[0].sheets_at_etch else np.array([0.0, 1])
        steps.append(_damped_step(step, values, shares, weights))
        if step.exact:
            fine, coarse = step.exact.means
            parts[step.exact] = _shared(_steadied(fine, coarse, values), shares, np.zeros(REPLICATES))
            parts[step.damped] = steps[-1][:, [WORK]] * (shares + np.eye(len(shares))[WORK])
        else:
            parts[step.damped] = steps[-1]
            damped += steps[-1].mean(axis=0) * (step is not streams.steps[-1])
        parts[step.damped] = parts[step.damped] + _bound_step(step, shares, weights)
        if step.exact:
            steps[-1] = parts[step.exact] + parts[step.damped]
        values = _sum(parts)

    rate = _SLOPED_RATE if streams.solvers[0].crystal.has_sloped_walls else 1
    coarse, fine = (solver.orders**rate for solver in streams.solvers[-2:])
    beyond = [_ORDER_SAFETY * coarse / (fine - coarse) * steps[-1].mean(axis=0)]
    beyond += [_STEP_BEFORE**rate * step.mean(axis=0) for step in steps[-2:-1]]
    noise = {
        stream: scatter(part, _COVERAGE if stream in (base, smooth) else _STEP_COVERAGE)
        for stream, part in parts.items()
    }
    gap_error = np.linalg.norm(np.vstack([bends.mean(axis=0), *noise.values()])[:, GAP])
    unseen = max(abs(values[GAP]) - gap_error, 0) * _doubt(values, shares)
    return Estimate(values, noise, steps, np.array(beyond), _DAMPED_STEP * damped[None], bends, unseen[None])


def scatter(replicates: Floats, coverage: float = _COVERAGE) -> Floats:
    """The error of their mean."""
    return np.asarray(
        coverage * (replicates - replicates.mean(axis=0)) / math.sqrt(REPLICATES * (REPLICATES - 1))
    )


def _sum(parts: dict[Stream, Floats]) -> Floats:
    return np.asarray(np.sum(list(parts.values()), axis=0).mean(axis=0))


def _shares(streams: Streams) -> Floats:
    """Of a line's power, for each column. They add up to 1 over the channels."""
    mean = streams.base.means[0].mean(axis=0)
    shares = np.maximum(streams.base.covariance, 0) + 1e-12 * np.maximum(mean, 0)
    shares[CONE] = shares[TOP] * mean[CONE] / max(mean[TOP], 1e-300)
    shares[[WORK, BOUND]] = 0
    if streams.remainder is not None or not total(shares):  # then nothing at all leaves or is absorbed
        column = GUIDED if streams.remainder is None else ACCOUNTS.start + streams.remainder
        return np.asarray(np.eye(len(mean))[column])
    return np.asarray(shares / total(shares))


def _free(tallies: Floats) -> Floats:
    """The work that the channels should add up to."""
    return tallies[..., WORK] - tallies[..., BOUND]


def _trust(sampled: Floats, smooth: Floats, bias: float) -> float:
    """The weight of the sampled total in `purcell`. It has none if it falls short by more than its noise.

    Missed lines leave it short, and its scatter does not show them. Lines that it has met do show there.
    """
    rough, other = float(np.sum(scatter(sampled) ** 2)), float(np.sum(scatter(smooth) ** 2)) + bias**2
    is_consistent = smooth.mean() - sampled.mean() < math.sqrt(rough + other)
    return other / (other + _RARE_LINES * rough) if is_consistent and other else 0.0


def _shared(channels: Floats, shares: Floats, work: Floats) -> Floats:
    """The channels, each moved by its share so that they add up to `work`."""
    moved = channels + (work - total(channels))[:, None] * shares
    moved[:, WORK], moved[:, GAP] = work, 0
    return moved


def _owed(tallies: Floats, shares: Floats, trust: float) -> Floats:
    """What is taken from the work without lines."""
    owed = _shared(0 * tallies, shares, (1 - trust) * _free(tallies))
    owed[:, [WORK, GUIDED]] += tallies[:, [BOUND]]
    owed[:, GAP] = -_free(tallies)
    return owed


def _damped_step(step: Step, values: Floats, shares: Floats, weights: Floats) -> Floats:
    """The channels change by the same shares as under the lesser loss. `weights` sum the work's losses."""
    fine, coarse = np.split(step.damped.means, 2)
    mean = coarse[0].mean(axis=0)
    relative = _steadied(fine[0], coarse[0], mean) / np.where(mean > 1e-12, mean, np.inf)
    relative[:, CONE] = np.where(mean[CONE] < 0.2 * mean[TOP], relative[:, [TOP]], relative[:, CONE])
    channels = relative.clip(-1, 1) * values
    channels[:, GUIDED] = 0
    finer, coarser = (np.tensordot(weights, own, 1) for own in (fine, coarse))
    return _shared(channels, shares, _steadied(finer, coarser, values)[:, WORK])


def _bound_step(step: Step, shares: Floats, weights: Floats) -> Floats:
    """What moves into bound modes, from the other channels."""
    fine, coarse = np.split(step.damped.means[:, :, BOUND], 2)
    return np.asarray((weights @ (fine - coarse))[:, None] * (np.eye(len(shares))[GUIDED] - shares))


def _steadied(fine: Floats, coarse: Floats, known: Floats) -> Floats:
    """Their difference. As far as that is a share of `coarse`, it is taken of its `known` mean."""
    share = (fine - coarse).mean(axis=0) / np.maximum(coarse.mean(axis=0), 1e-300)
    return np.asarray(fine - coarse - share.clip(-_MOST_STEADIED, _MOST_STEADIED) * (coarse - known))


def _doubt(values: Floats, shares: Floats) -> Floats:
    """How far each channel's share of unseen lines may be from that of the others. A lone channel has all."""
    channels = total(np.diag(values))
    is_open = channels > 1e-9 * values[WORK]
    if is_open.sum() < 2:
        return 0 * values
    is_open[CONE] = is_open[TOP]
    return np.asarray(
        np.maximum(np.minimum(shares, 1 - shares), _LEAST_SHARE * values / values[WORK]) * is_open
    )
