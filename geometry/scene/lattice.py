"""Where the holes of a crystal are.

Hexagonal nearest neighbours lie along x. `period_y` stretches a square lattice into a rectangular one.
"""

import math
from typing import Literal, TypeAlias

from outcouple.geometry.limits import check_instances

Lattice: TypeAlias = Literal["square", "hexagonal"]
Offsets: TypeAlias = tuple[tuple[float, float, float], ...]


def lattice_offsets(
    lattice: Lattice, period: float, count: int, z: float = 0.0, period_y: float | None = None
) -> Offsets:
    """A finite crystal of `count` rows, centred on x = y = 0. An odd count has a site there.

    The rows of a hexagonal one have `count` and `count - 1` sites by turns, which makes it its own mirror
    image in x, and for an odd count in y too.
    """
    check_instances(count**2)
    pitch = _row_pitch(lattice, period, period_y)
    sites: list[tuple[float, float, float]] = []
    for row in range(count):
        length = count - (row - count // 2) % 2 if lattice == "hexagonal" else count
        y = (row - (count - 1) / 2) * pitch
        sites += (((site - (length - 1) / 2) * period, y, z) for site in range(length))
    return tuple(sites)


def unit_cell(lattice: Lattice, period: float, period_y: float | None = None) -> tuple[float, float]:
    """The sides of the smallest rectangle that repeats. A hexagonal one holds two sites."""
    return period, _row_pitch(lattice, period, period_y) * (2 if lattice == "hexagonal" else 1)


def periodic_offsets(
    lattice: Lattice, period: float, reach: float = 0.0, z: float = 0.0, period_y: float | None = None
) -> Offsets:
    """Enough of an infinite crystal with a site on the origin for any unit cell that holds the origin.

    `reach` is how far the shape extends from its site. Half a period more covers the half step that the
    boxes on the first node reach outside the grid.
    """
    pitch = _row_pitch(lattice, period, period_y)
    width, height = (side + reach + period / 2 for side in unit_cell(lattice, period, period_y))
    columns, rows = math.ceil(width / period), math.ceil(height / pitch)
    check_instances((2 * columns + 1) * (2 * rows + 1))
    sites: list[tuple[float, float, float]] = []
    for row in range(-rows, rows + 1):
        shifted = row % 2 if lattice == "hexagonal" else 0
        sites += (
            ((i + shifted / 2) * period, row * pitch, z) for i in range(-columns, columns + 1 - shifted)
        )
    return tuple(sites)


def _row_pitch(lattice: Lattice, period: float, period_y: float | None) -> float:
    return period * math.sqrt(3) / 2 if lattice == "hexagonal" else period_y or period
