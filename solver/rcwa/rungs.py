"""The numbers of orders at which a crystal is solved, from the fewest that can carry its light upwards."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from outcouple.solver.rcwa.crystal import Crystal, Wells
from outcouple.solver.rcwa.lattice import MOST_ORDERS

_FEWEST = 19
_PAST_THE_LIGHT_LINE = 1.1
_MANY = 180  # orders, past which the rungs are closer
_OPAQUE_K = 0.05
_FAINT = 1e-3


def rungs(crystal: Crystal, wells: Wells, band: tuple[float, float]) -> list[int]:
    """Each has twice the orders of the one before, or half as many more. A large cell may have none."""
    lattice, counts = crystal.lattice, []
    reach = (
        _PAST_THE_LIGHT_LINE * max(_wave_numbers(crystal, wells, np.linspace(*band, 5))) + lattice.zone_radius
    )
    count = max(_FEWEST, math.pi * reach**2 / lattice.zone_area)
    while count <= 0.9 * MOST_ORDERS:
        counts.append(len(lattice.orders(count)))
        count = counts[-1] * (1.8 if counts[-1] < _MANY else 1.5)
    return counts


def _wave_numbers(crystal: Crystal, wells: Wells, wavelengths: np.ndarray) -> Iterator[float]:
    """Of all that travels: light in the media that are not opaque, and plasmons that well and etch reach."""
    k0, hosts = 2 * np.pi / wavelengths, {crystal.host_of(depth) for depth in wells.depths}
    for place, layer in enumerate(crystal.layers):
        for medium in (layer.material, *([layer.etch.fill] if layer.etch else [])):
            if not medium.perfect_conductor:
                index = np.sqrt(medium.permittivity(wavelengths))
                matters = (index.imag < _OPAQUE_K) | (
                    (place in hosts or bool(layer.etch)) & (index.real > index.imag)
                )
                yield float(np.max(index.real * k0 * matters))
    heights = crystal.heights
    etched = [heights[place - 1 : place + 1] for place, layer in enumerate(crystal.layers) if layer.etch]
    for height, pair in zip(heights, pairwise(crystal.layers), strict=True):
        if etched and not any(layer.material.perfect_conductor for layer in pair):
            first, second = (layer.material.permittivity(wavelengths) for layer in pair)
            bound = np.sqrt(first * second / (first + second + 1e-9j))
            decay = np.sqrt(bound**2 - np.maximum(first.real, second.real)).real * k0
            far = max(abs(np.add(wells.depths, height)).min(), abs(np.concatenate(etched) - height).min())
            is_plasmon = (first.real * second.real < 0) & (bound.real > 4 * abs(bound.imag))
            yield float(np.max(bound.real * k0 * is_plasmon * (np.exp(-2 * decay * far) > _FAINT)))
