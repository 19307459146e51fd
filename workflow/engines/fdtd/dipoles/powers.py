"""From the powers that a run measured to those of its dipoles, over their power in the bulk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Array, Floats
from outcouple.workflow.led.emission import PIXEL_POWERS
from outcouple.workflow.led.record import Record

# The arrays of a record that are powers, each with the wavelength first. `flux` is that out of the measuring
# box, and `inside` and `outside` are the losses by region on its two sides.
PATTERNS = ("intensity", "polarised")
POWERS = (
    *("purcell", "top", "bottom", "guided", "window", "flux", "inside", "outside", "missed"),
    *PIXEL_POWERS,
    *("cumulative", "normal", "zones", "normals", *PATTERNS),
)
# Of `purcell`. The thinned sum of a larger loss in the near field would be too noisy to take this from.
_STRONG_NEAR_FIELD = 0.1


def each_power(arrays: Mapping[str, Array], change: Callable[[Array], Array]) -> dict[str, Array]:
    """`change` sees each with the wavelength last."""
    return {
        name: np.moveaxis(change(np.moveaxis(arrays[name], 0, -1)), -1, 0).astype(arrays[name].dtype)
        for name in POWERS
        if name in arrays
    }


@dataclass(frozen=True)
class Bulk:
    """A dipole's power in its unbounded host.

    An absorbing host also takes power from the near field, more without bound as the cells shrink. That is no
    part of any result. It is what a bulk run with the loss has over one without.
    """

    radiated: Floats  # [wavelength]
    near: Floats  # [wavelength, region]

    @classmethod
    def of(cls, records: Sequence[Record], near_field: Floats) -> "Bulk":
        """From the bulk run without loss and, if there is one, that with it."""
        clear, lossy = records[0], records[-1]
        radiated = clear["purcell"] * (lossy["index"] / clear["index"])
        return cls(radiated, np.outer(lossy["purcell"] - radiated, near_field))


def relative(arrays: Mapping[str, Array], bulk: Bulk, weights: Floats) -> dict[str, Array]:
    """With `absorbed` by region, and `stored`: what had not left when the run ended, and was shared out."""
    powers, near = each_power(arrays, lambda own: own / bulk.radiated), bulk.near / bulk.radiated[:, None]
    powers["purcell"] = powers["purcell"] - near.sum(axis=1)
    stored = np.zeros(weights.size)
    if "flux" in powers:
        inside = powers["inside"] = powers["inside"] - near
        spent, shares = powers["flux"] + inside.sum(axis=1), weights @ near
        if shares.sum() > _STRONG_NEAR_FIELD * (weights @ powers["purcell"]):
            inside += np.outer(powers["purcell"] - spent, shares / shares.sum())
        elif arrays["pooled"] and weights @ spent > 0:
            # The work is all done once the pulse is over. What still rings would leave as the rest has.
            factor = (weights @ powers["purcell"]) / (weights @ spent)
            powers = each_power(powers, lambda own: own * factor) | {"purcell": factor * spent}
            stored = (factor - 1) * spent
        powers["absorbed"] = powers["outside"] + powers["inside"]
    return {**arrays, **powers, "stored": stored}


def within_cone(theta_deg: Floats, cumulative: Floats, cone_deg: float) -> Floats:
    """The power is nearly linear in sin² θ, so that is the abscissa."""
    place, places = np.sin(np.radians(cone_deg)) ** 2, np.sin(np.radians(theta_deg)) ** 2
    return np.array([np.interp(place, places, row) for row in cumulative])
