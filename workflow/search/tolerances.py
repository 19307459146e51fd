"""The objective under errors of fabrication: a few designs are solved, and a surrogate takes the many."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

from outcouple.solver.arrays import Floats
from outcouple.workflow.search.findings import Yield
from outcouple.workflow.search.surrogate import Surrogate

_ALONG = 0.8, 1.7, 2.8  # standard deviations, each way along each key
_BETWEEN = 8  # designs for each key but the first, with all the keys off at once
_WIDER = 1.3  # those reach further than the errors do, for the sake of the tails
_SPAN = 6.0  # standard deviations to a unit of the surrogate's inputs
_DRAWS = 2**13


def _normal(count: int, keys: int, seed: int) -> Floats:
    from scipy.stats import qmc

    return np.asarray(ndtri(qmc.Halton(keys, seed=seed).random(count)))


def offsets(keys: int) -> Floats:
    """[design, key], in standard deviations. The design itself is not among them."""
    along = np.kron(np.outer(_ALONG, (-1, 1)).reshape(-1, 1), np.eye(keys))
    return np.asarray(np.vstack([along, _WIDER * _normal(_BETWEEN * (keys - 1), keys, 0)]).round(3) + 0.0)


def mean_rule(keys: int) -> tuple[Floats, Floats]:
    """Offsets, and weights for the design itself and then for them: Gauss's points along each key.

    Past three keys they lie further out, so that no weight is negative. It is exact for a cubic.
    """
    square = max(3, keys)
    along = np.sqrt(square) * np.vstack([np.eye(keys), -np.eye(keys)])
    return along.round(3) + 0.0, np.array([1 - keys / square, *[0.5 / square] * (2 * keys)])


def yield_of(design: str, sigmas: Mapping[str, str], solved: Floats, values: Floats, lost: int) -> Yield:
    """`solved` are the offsets of the `values`, and the first of them is none.

    These designs share their samples, so most of their bars cancel between them: the noise is learnt.
    """
    surrogate = Surrogate(solved / _SPAN, values, np.zeros(len(values)))
    draws, others = np.hsplit(_normal(_DRAWS, 2 * len(sigmas), 1) / _SPAN, 2)
    drawn = surrogate.mean(draws)
    # Jansen's total effects: what changes if one key alone is drawn anew.
    redrawn = (draws + key * (others - draws) for key in np.eye(len(sigmas)))
    effects = np.array([np.mean((surrogate.mean(own) - drawn) ** 2) for own in redrawn])
    return Yield(
        design=design,
        nominal=values[0],
        mean=drawn.mean(),
        spread=drawn.std(),
        percentiles=np.percentile(drawn, range(1, 100)).tolist(),
        sigmas=dict(sigmas),
        shares=dict(zip(sigmas, (effects / (effects.sum() or 1)).tolist(), strict=True)),
        solved=len(values),
        lost=lost,
    )
