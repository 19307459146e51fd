"""Adaptive Gauss quadrature of many integrals at once, which finds the poles near their paths.

A panel is judged by the last Legendre coefficients of its samples. The dispersive wing r / (u − u₀) of a pole
keeps those of the order of r however sharp the line is, where the real part alone would fall between the
nodes. The same coefficients locate the pole, and the panel is then laid out afresh round it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.polynomial import legendre

from outcouple.solver.arrays import Array, Complexes, Floats, Ints
from outcouple.solver.planar.paths import Legs

# From u[panel, node] and owner[panel, 1] to an analytic function and any real ones, for each unit of u².
Integrand: TypeAlias = Callable[[Array, Ints], tuple[Complexes, list[Floats]]]

_ORDER = 16
_NODES, _WEIGHTS = legendre.leggauss(_ORDER)
_LAST_COEFFICIENTS = (legendre.legvander(_NODES, _ORDER - 1) * np.outer(_WEIGHTS, np.arange(_ORDER) + 0.5))[
    :, -3:
]
_CHUNK = 256  # panels evaluated together: their arrays stay in the cache
_CORE = 1.5  # the panel on a pole reaches to sinh(_CORE) half-widths of the line
_GOOD_ENOUGH = 1e-3  # for a panel that cannot be split: Gauss's error is about the square of this
_SLIVER = 0.4  # no cut is made this close to a panel's end, in t


@dataclass(frozen=True)
class Integrals:
    """`totals[integral, function]` holds real parts, without the gaps: panels too narrow to split again."""

    totals: Floats
    gap_owners: Ints
    gaps: Array  # [(start, end), gap]


def integrate(
    integrand: Integrand, legs: Legs, tolerance: Floats, functions: int, finest: float, pieces: Ints | int = 1
) -> Integrals:
    """`tolerance[integral]` holds for each panel, and `finest` is the least half-width of a line, over u.

    Each leg starts as `pieces` panels. A panel is a row (leg, centre, scale, first t, last t), and covers
    x = centre + scale sinh t: with a pole at centre + i scale, its peak and its wings are both smooth in t.
    """
    totals = np.zeros((len(tolerance), functions))
    gap_owners, gaps = [np.zeros(0, int)], [np.zeros((2, 0))]
    pending = _even_panels(np.broadcast_to(pieces, legs.owner.shape))
    while len(pending):
        pending, panels = pending[:-_CHUNK], pending[-_CHUNK:]
        leg, (centre, scale, first, last) = panels[:, :1].astype(int), panels.T[1:, :, None]
        growth = np.exp((first + last) / 2 + (last - first) / 2 * _NODES)
        u, slope = legs.at(centre + scale / 2 * (growth - 1 / growth), leg)
        measure = u * slope * (scale * (last - first) / 2) * (growth + 1 / growth)
        owner = legs.owner[leg[:, 0]]
        analytic, others = integrand(u, owner[:, None])
        analytic = analytic * measure
        values = np.array([analytic.real, analytic.imag, *(other * measure for other in others)])
        error = abs(values @ _LAST_COEFFICIENTS[:, 1:]).max(axis=(0, 2))
        ends = legs.at(centre + scale * np.sinh(panels[:, 3:]), leg)[0].T
        width = abs(ends[1] - ends[0]) / np.maximum(abs(ends[1]), 1)
        # The rounding of u is noise on a narrow line, which no splitting removes.
        noise = 1e-11 + 1e-15 / np.maximum(width, finest)
        is_finest = width < 2.1 * np.sinh(_CORE + _SLIVER) * finest
        is_open = error > tolerance[owner] + abs(analytic) @ _WEIGHTS * (noise + _GOOD_ENOUGH * is_finest)
        np.add.at(totals, owner[~is_open], np.delete(values @ _WEIGHTS, 1, axis=0).T[~is_open])
        is_gap = is_open & is_finest
        gap_owners.append(owner[is_gap])
        gaps.append(ends[:, is_gap])
        is_open &= ~is_gap
        if is_open.any():
            pending = np.concatenate([pending, _split(panels[is_open], analytic[is_open], legs, finest)])
    return Integrals(totals, np.concatenate(gap_owners), np.concatenate(gaps, axis=1))


def _even_panels(pieces: Ints) -> Floats:
    """With a large scale, x is all but linear in t."""
    leg = np.repeat(np.arange(len(pieces)), pieces)
    place = np.arange(len(leg)) - (np.cumsum(pieces) - pieces)[leg]
    first, last = (np.arcsinh(edge / pieces[leg] / 8) for edge in (place, place + 1))
    return np.column_stack([leg, np.zeros(len(leg)), np.full(len(leg), 8.0), first, last])


def _pole(samples: Complexes) -> tuple[Complexes, Floats]:
    """The z for which (node − z) × samples is smoothest, and how far off that may be."""
    plain, shifted = samples @ _LAST_COEFFICIENTS, (samples * _NODES) @ _LAST_COEFFICIENTS
    norm = np.sum(abs(plain) ** 2, axis=1) + 1e-300
    z = np.sum(plain.conj() * shifted, axis=1) / norm
    return z, 3 * np.sqrt(np.sum(abs(shifted - z[:, None] * plain) ** 2, axis=1) / norm)


def _split(panels: Floats, samples: Complexes, legs: Legs, finest: float) -> Floats:
    """Into a core and its wings where one pole explains the samples, and otherwise into halves."""
    leg, centre, scale, first, last = panels.T
    z, doubt = _pole(samples)
    has_pole = (doubt < 0.1) & (abs(z.real) < 1.1) & (abs(z.imag) < 0.25)
    t = (first + last) / 2 + (last - first) / 2 * z * has_pole
    pole = centre + scale * np.sinh(t)
    u, slope = legs.at(np.clip(pole.real, 1e-6, 1 - 1e-6), leg.astype(int))
    blur = doubt * abs(scale * np.cosh(t)) * (last - first) / 2
    half_width = np.max([abs(pole.imag), blur, finest * np.maximum(abs(u), 1) / abs(slope)], axis=0)
    ends = centre + scale * np.sinh([first, last])
    first, last = np.where(has_pole, np.arcsinh((ends - pole.real) / half_width), [first, last])
    centre, scale = np.where(has_pole, [pole.real, half_width], [centre, scale])
    # The far end of a long wing is cut off, since it feels the next pole.
    core = np.full(len(leg), _CORE)
    wings = np.where([first < -6, last > 6], [first + 2, last - 2], np.nan)
    cuts = np.array([wings[0], -core, core, wings[1]])
    is_cut = has_pole & (cuts > first + _SLIVER) & (cuts < last - _SLIVER)
    middle = np.where(is_cut.any(axis=0), last, (first + last) / 2)
    edges = np.sort([first, *np.where(is_cut, cuts, last), middle, last], axis=0)
    piece, parent = np.nonzero(edges[1:] > edges[:-1])
    return np.column_stack(
        [leg[parent], centre[parent], scale[parent], edges[piece, parent], edges[piece + 1, parent]]
    )
