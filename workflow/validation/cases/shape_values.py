"""Crystals that are not round holes."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from outcouple.solver.outline import Loop
from outcouple.workflow.validation.cases.crystal_values import AIR, SAPPHIRE, Study, crystal_study

# With unequal arms, so that it has no mirror plane.
ELL: Loop = ((-110, -110), (110, -110), (110, -20), (-20, -20), (-20, 60), (-110, 60))


def polygon(radius: float, centre: complex, sides: int = 48) -> Loop:
    """A regular one with the area of the circle."""
    turn = 2 * math.pi / sides
    corners = centre + radius * math.sqrt(turn / math.sin(turn)) * np.exp(1j * turn * np.arange(sides))
    return tuple((round(own.real, 6), round(own.imag, 6)) for own in corners.tolist())


def outline(corners: Iterable[tuple[float, float]], **keys: str) -> dict[str, Any]:
    return {"outline": [[f"{x} nm", f"{y} nm"] for x, y in corners], **keys}


def study(crystal: Mapping[str, Any]) -> Study:
    """Of a thin film, with its well under the etch."""
    stack, sizes = [SAPPHIRE, ("film", 260), AIR], {"period": 300, "depth": 100}
    return crystal_study(2.45 + 0.01j, stack, sizes | dict(crystal), {"depth": 170})


CIRCLE, OFF_CENTRE = study({"radius": 90}), study(outline(polygon(90, 40 + 25j)))
TURNED, MIRRORED = study(outline((-y, x) for x, y in ELL)), study(outline((-x, y) for x, y in ELL))
# With another period along it than the one that RCWA gives to lines.
STRIPE = study(
    outline([(-65, -100), (65, -100), (65, 100), (-65, 100)], lattice="rectangular", period_y="200 nm")
)
ON_BOTH_ENGINES = {
    "grating": study({"lattice": "lines", "width": "130 nm"}),
    "cone": study({"radius": 130, "profile": "cone"}),
    "L": study(outline(ELL)),
}
