"""Crystals that are not round holes."""

import math

import numpy as np

from outcouple.solver.outline import Loop

# With unequal arms, so that it has no mirror plane.
ELL: Loop = ((-110, -110), (110, -110), (110, -20), (-20, -20), (-20, 60), (-110, 60))


def polygon(radius: float, centre: complex, sides: int = 48) -> Loop:
    """A regular one with the area of the circle."""
    turn = 2 * math.pi / sides
    corners = centre + radius * math.sqrt(turn / math.sin(turn)) * np.exp(1j * turn * np.arange(sides))
    return tuple((round(own.real, 6), round(own.imag, 6)) for own in corners.tolist())
