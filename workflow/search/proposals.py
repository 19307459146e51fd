"""Where to look next. A point has a place from 0 to 1 on each axis."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
from scipy.special import ndtr

from outcouple.solver.arrays import Floats
from outcouple.workflow.search.surrogate import Surrogate
from outcouple.workflow.study.search import Axis

_SPREAD, _NEARBY, _BEST = 1024, 256, 4  # candidates anywhere; round each of the best designs; and those
_REACHES = 0.01, 0.04, 0.15
_MOST_REFUSALS = 2000


def snapped(axes: Sequence[Axis], point: Floats) -> Floats:
    return np.array([axis.snapped(place) for axis, place in zip(axes, point.tolist(), strict=True)])


def inputs_of(axes: Sequence[Axis], points: Floats) -> Floats:
    """For the surrogate. Names have no order, so each gets an input of its own."""
    columns = []
    for axis, places in zip(axes, points.T, strict=True):
        count = len(axis.names)
        chosen = np.minimum((places * count).astype(int), count - 1)
        columns.append(np.eye(count)[chosen] / 2 if count else places[:, None])
    return np.hstack(columns)


def spread_evenly(dimensions: int, seed: int) -> Iterator[Floats]:
    from scipy.stats import qmc

    sequence = qmc.Sobol(dimensions, seed=np.random.default_rng(seed))
    yield from sequence.random(1)
    while True:
        yield from sequence.random(sequence.num_generated)


def exploring(axes: Sequence[Axis], seed: int, count: int, takes: Callable[[Floats], bool]) -> list[Floats]:
    """`takes` says whether a point is new and can be built."""
    points = islice(spread_evenly(len(axes), seed), count + _MOST_REFUSALS)
    return list(islice(filter(takes, (snapped(axes, point) for point in points)), count))


def promising(
    axes: Sequence[Axis],
    points: Floats,
    surrogate: Surrogate,
    random: np.random.Generator,
    count: int,
    takes: Callable[[Floats], bool],
) -> list[Floats]:
    """Those of the greatest expected improvement on the solved `points`, one after another."""
    means = surrogate.mean(inputs_of(axes, points))
    centres = np.repeat(points[np.argsort(-means)[:_BEST]], _NEARBY, axis=0)
    nearby = centres + random.choice(_REACHES, (len(centres), 1)) * random.normal(size=centres.shape)
    candidates = np.vstack([random.random((_SPREAD, len(axes))), nearby.clip(0, 1)])
    candidates = np.unique([snapped(axes, point) for point in candidates], axis=0)
    inputs, is_open = inputs_of(axes, candidates), np.ones(len(candidates), bool)
    chosen: list[Floats] = []
    best = float(means.max())
    while len(chosen) < count and is_open.any():
        mean, deviation = surrogate.mean_and_deviation(inputs)
        gain = (mean - best) / deviation
        improvement = deviation * (gain * ndtr(gain) + np.exp(-(gain**2) / 2) / np.sqrt(2 * np.pi))
        order = np.lexsort((-mean, -improvement))
        for index in order[is_open[order]]:
            is_open[index] = False
            if takes(candidates[index]):
                chosen.append(candidates[index])
                surrogate, best = surrogate.believing(inputs[index]), max(best, float(mean[index]))
                break
    return chosen
