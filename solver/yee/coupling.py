"""The part of a step of E that couples its components, beside a wall that is not along an axis.

There the smoothed permittivity is a full tensor. The kernels apply the diagonal g of its inverse, and then
each sample gains Σ O[a, b] ΔE[b] / g[b] from the changes of the four nearest samples of each other component.
O is symmetric, and is kept smaller than g, so the whole is still a passive and reciprocal medium.
"""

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
    around = _neighbours(domain, np.unique(owners), shape)[0]
    every = np.union1d(owners, around[around >= 0])
    place, component, k, j = np.unravel_index(every, shape)
    samples = Taps.of(0, (planes[place] % x.cells, j, k), 1, 0)
    samples.component[:] = component
    inverse_gain, dispersion, is_open = _materials(domain, samples)
    volumes, terms = samples.volumes(domain), np.zeros((every.size, 2))
    terms[np.searchsorted(every, owners), pair] = entries
    terms *= volumes[:, None] / 8

    around, turns = _neighbours(domain, every, shape)
    other = np.searchsorted(every, around).clip(max=every.size - 1)
    pairs = np.repeat([0, 1], 4)
    shared = (terms[:, pairs] + terms[other, 1 - pairs]) * (every[other] == around)
    # Poles are not coupled, so the instant response stands in for them too.
    shared *= (dispersion * is_open)[:, None] * (dispersion * is_open)[other]
    scale = np.sqrt(inverse_gain / volumes)
    excess = np.maximum(scale * (abs(shared) * scale[other]).sum(axis=1) / MOST_COUPLED, 1)
    weights = shared / np.maximum(excess[:, None], excess[other]) * inverse_gain[other] / volumes[:, None]
    links = (weights != 0) & ((planes[place] >= span.start) & (planes[place] < span.stop))[:, None]
    if not links.any():
        return None
    kept = links.any(axis=1)
    kept[other[links]] = True
    samples.i[:] = planes[place]
    first = np.concatenate([[0], np.cumsum(links.sum(axis=1)[kept])])
    return Coupling(samples[kept], first, (np.cumsum(kept) - 1)[other[links]], weights[links], turns[links])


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
    """[sample, 8]: four of each following component, or -1 beyond the ends; and the periods to each."""
    place, component, k, j = np.unravel_index(samples, shape)
    found, turns = np.zeros((2, samples.size, 8), np.int64)
    for n, (pair, ahead, behind) in enumerate(product((0, 1), repeat=3)):
        other = (component + 1 + pair) % 3
        index = [at + ahead * (component == a) - behind * (other == a) for a, at in enumerate((place, j, k))]
        inside = (index[0] >= 0) & (index[0] < shape[0])
        turns[:, n] = NO_TURN
        for a in (1, 2):
            periods, index[a] = np.divmod(index[a], domain.axes[a].cells)
            inside &= (periods == 0) | domain.axes[a].periodic
            turns[:, n] += periods * TURNS ** (2 - a)
        flat = np.ravel_multi_index((index[0], other, index[2], index[1]), shape, mode="clip")
        found[:, n] = np.where(inside, flat, -1)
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
