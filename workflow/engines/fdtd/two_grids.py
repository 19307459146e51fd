"""The error bar of an enhancement, from the same design on two grids."""

import math
from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.interface import ErrorBar
from outcouple.workflow.led.emission import Emission

# Two grids cannot confirm the order of convergence, and smoothed edges fall somewhat short of the second.
SAFETY = 1.5
# The share of the wavelength-by-wavelength change that is taken to survive the average over the spectrum.
UNCANCELLED = 0.25


@dataclass(frozen=True)
class Comparison:
    """Both structures on one grid, with the weights of their wavelengths."""

    flat: Emission
    crystal: Emission
    weights: Floats

    @property
    def enhancement(self) -> float:
        return self.crystal.means["top"] / self.flat.means["top"]

    def top(self, emission: Emission) -> Floats:
        return np.asarray(emission.powers["top"][self.weights > 0] / emission.means["top"])


def widening(step_ratio: float, order: int) -> float:
    """The bar over the second-order correction, for an error of this order."""
    return max(SAFETY, (step_ratio**2 - 1) / (step_ratio**order - 1))


def unforeseen(main: float, second: float, true: float, step_ratio: float) -> float:
    """How far the extrapolation is from the truth, where that is known. Elsewhere it may be as blind."""
    return abs(main + (main - second) / (step_ratio**2 - 1) - true)


def estimate_error(
    main: Comparison,
    second: Comparison,
    step_ratio: float,
    shifted: Emission | None,
    order: int = 2,
    true_flat: float | None = None,
) -> ErrorBar:
    """`shifted` is the crystal on the second grid, at the other set of positions.

    The extrapolation is of second order. The bar is wide enough for an error of the given `order`.
    """
    value = main.enhancement
    richardson = 1 / (step_ratio**2 - 1)
    shift = richardson * (value - second.enhancement)
    # Two grids can agree on the ratio by accident. They will not also agree on each structure's power, and
    # on the shape of its spectrum.
    weights = main.weights[main.weights > 0]
    changes = [
        np.sqrt(
            weights @ (main.top(ours) - second.top(theirs) * theirs.means["top"] / ours.means["top"]) ** 2
        )
        for ours, theirs in ((main.flat, second.flat), (main.crystal, second.crystal))
    ]
    floor = UNCANCELLED * abs(richardson) * value * math.hypot(*changes)
    flats = main.flat.means["top"], second.flat.means["top"]
    blind = 0.0 if true_flat is None else value * unforeseen(*flats, true_flat, step_ratio) / flats[0]
    # The midpoint and the trapezoid rule err in opposite senses, so their mean is better than either.
    moved = 0.0 if shifted is None else value * (shifted.means["top"] / second.crystal.means["top"] - 1) / 2

    def relative(name: str) -> float:
        return math.hypot(*(getattr(own, name) / own.means["top"] for own in (main.flat, main.crystal)))

    return ErrorBar(
        extrapolated=value + shift + moved,
        grid=max(widening(step_ratio, order) * max(abs(shift), floor), blind),
        positions=SAFETY * abs(moved),
        sampling=value * relative("sampling_error"),
        stop=value * relative("stop_error"),
    )
