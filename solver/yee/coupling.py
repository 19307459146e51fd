"""The part of a step of E that couples its components, beside a wall that is not along an axis.

There the smoothed permittivity is a full tensor. The kernels apply the diagonal g of its inverse, and then
each sample gains Σ O[a, b] ΔE[b] / g[b] from the changes of the four nearest samples of each other component.
O is symmetric, and is kept smaller than g, so the whole is still a passive and reciprocal medium.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from outcouple.solver.arrays import Bools, Floats, Ints
from outcouple.solver.yee.domain import MOST_COUPLED, Domain
from outcouple.solver.yee.taps import NO_TURN, TURNS, Taps

_REACH = 2  # planes beyond a slab's own, which have a say in how far its links are cut back


@dataclass(frozen=True, eq=False)
class Coupling:
    """Sample n gains Σ weight · phase[turn] · ΔE[neighbour], over the links from first[n] to first[n + 1]."""

    samples: Taps  # `i` is not folded, so a neighbour beyond a slab is on its ghost plane
    first: Ints
    neighbour: Ints
    weight: Floats
    turn: Ints

    @cached_property
    def matrix(self) -> Any:
        """Without the phases."""
        from scipy import sparse

        return sparse.csr_array((self.weight, self.neighbour, self.first), (len(self.samples),) * 2)


def coupling(domain: Domain, span: range) -> Coupling | None:
    """For the samples on these planes."""
    x, y, z = domain.axes
    planes = np.arange(span.start - _REACH, span.stop + _REACH)
    planes = planes if x.periodic else planes[(planes >= 0) & (planes < x.cells)]
    shape = planes.size, 3, z.cells, y.cells
    owners, pair, entries = _entries(domain, planes, shape)
    if not owners.size:
        return None
    around = _neighbours(domain, _distinct(owners), shape)[0]
    every = _distinct(np.concatenate([owners, around[around >= 0]]))
    place, component, k, j = np.unravel_index(every, shape)
    samples = Taps.of(0, (planes[place] % x.cells, j, k), 1, 0)
    samples.component[:] = component
    inverse_gain, dispersion, is_open = _materials(domain, samples)
    volumes, terms = samples.volumes(domain), np.zeros((2, every.size))
    terms[pair, np.searchsorted(every, owners)] = entries
    terms *= volumes / 8
    # Poles are not coupled, so the instant response stands in for them too.
    response, scale = dispersion * is_open, np.sqrt(inverse_gain / volumes)

    around, turns = _neighbours(domain, every, shape)
    others, weights, total = np.empty_like(around), np.empty(around.shape), np.zeros(every.size)
    for n, numbers in enumerate(around):
        other = others[n] = np.searchsorted(every, numbers).clip(max=every.size - 1)
        shared = (terms[n // 4] + terms[1 - n // 4][other]) * (every[other] == numbers)
        weights[n] = shared * (response * response[other])
        total += abs(weights[n]) * scale[other]
    excess = np.maximum(scale * total / MOST_COUPLED, 1)
    links = (weights != 0) & (planes[place] >= span.start) & (planes[place] < span.stop)
    own, link = np.nonzero(links.T)
    if not own.size:
        return None
    other, counts = others[link, own], np.bincount(own, minlength=every.size)
    weight = weights[link, own] / np.maximum(excess[own], excess[other]) * inverse_gain[other] / volumes[own]
    kept = counts > 0
    kept[other] = True
    samples.i[:] = planes[place]
    first = np.concatenate([[0], np.cumsum(counts[kept])])
    return Coupling(samples[kept], first, (np.cumsum(kept) - 1)[other], weight, turns[link, own])


def _distinct(numbers: Ints) -> Ints:
    """Ten times as fast as `np.unique`, which hashes."""
    ordered = np.sort(numbers)
    return np.asarray(ordered[np.diff(ordered, prepend=-1) > 0])


def _entries(domain: Domain, planes: Ints, shape: tuple[int, ...]) -> tuple[Ints, Ints, Floats]:
    """Those that are not zero: the number of the sample, which of its two they are, and their values."""
    tensor = domain.medium.off_diagonal
    assert tensor
    numbers = tensor.row_of[planes % domain.axes[0].cells]
    wanted, row = np.unique(numbers, return_inverse=True)
    table = np.asarray(tensor.rows[wanted])
    number, component, pair, j = np.nonzero(table)
    starts, row = np.searchsorted(number, np.arange(wanted.size + 1)), row.ravel()
    counts = np.diff(starts)[row]
    chosen = np.arange(counts.sum()) + np.repeat(starts[row] - np.cumsum(counts) + counts, counts)
    place, k = np.divmod(np.repeat(np.arange(row.size), counts), shape[2])
    samples = np.ravel_multi_index((place, component[chosen], k, j[chosen]), shape)
    return np.asarray(samples), pair[chosen], table[number, component, pair, j][chosen]


def _neighbours(domain: Domain, samples: Ints, shape: tuple[int, ...]) -> tuple[Ints, Ints]:
    """[8, sample]: four of each following component, or -1 beyond the ends; and the periods to each."""
    place, component, k, j = np.unravel_index(samples, shape)
    index, sizes = np.array([place, j, k]), np.array(shape)[[0, 3, 2], None]
    strides = np.array([math.prod(shape[1:]), 1, shape[3]])
    rim = np.flatnonzero(np.any((index == 0) | (index == sizes - 1), axis=0))
    wraps = np.array([[False], *([axis.periodic] for axis in domain.axes[1:])])
    found, turns = np.empty((8, samples.size), np.int64), np.full((8, samples.size), NO_TURN, np.uint8)
    unit, own = np.eye(3, dtype=int), np.arange(3)
    for n, (pair, ahead, behind) in enumerate(product((0, 1), repeat=3)):
        other = (own + 1 + pair) % 3
        steps = ahead * unit - behind * unit[:, other]  # [axis, component]
        found[n] = samples + (strides @ steps + (other - own) * shape[2] * shape[3])[component]
        periods = (index[:, rim] + steps[:, component[rim]]) // sizes
        inside = np.all((periods == 0) | wraps, axis=0)
        found[n, rim] = np.where(inside, found[n, rim] - strides @ (periods * sizes), -1)
        turns[n, rim] = NO_TURN + TURNS * periods[1] + periods[2]
    return found, turns


def _materials(domain: Domain, samples: Taps) -> tuple[Floats, Floats, Bools]:
    """1 / g; ε over its instant part; and whether it is clear of metals, absorbers and electric walls."""
    assert domain.medium.off_diagonal
    materials, wavelength = domain.medium.materials, domain.medium.off_diagonal.wavelength
    weights, is_open = np.zeros((len(samples), len(materials))), np.ones(len(samples), bool)
    for c in range(3):
        own = samples.component == c
        index = samples.i[own], samples.j[own], samples.k[own]
        weights[own] = domain.medium.at(c, *index)
        for a, (axis, at) in enumerate(zip(domain.axes, index, strict=True)):
            low, high = axis.interior
            is_open[own] &= (low <= at) & (at < high) & (axis.fold(at, a == c)[1] != 0)
    eps, conductivity, whole, metal = np.transpose(
        weights
        @ [
            (m.eps_inf, m.conductivity, float(m.permittivity(wavelength).real), m.is_metal(wavelength))
            for m in materials
        ]
    )
    return eps + conductivity * domain.dt / 2, whole / eps, is_open & (metal == 0)
