"""The Fourier series of an outline, and of the normals to its walls. Both are sums over its edges."""

from functools import lru_cache

import numpy as np

from outcouple.solver.arrays import Complexes, Floats, Ints
from outcouple.solver.outline import Outline
from outcouple.solver.rcwa.lattice import NORMAL_GRID, Lattice

_BLUR = 2.5 / NORMAL_GRID  # of the longer period: walls that are nearer to each other share their normals
_EDGES_AT_ONCE = 32


def indicator(lattice: Lattice, outline: Outline, orders: Ints) -> Complexes:
    """[order, order]: multiplication by 1 within the outline, and by 0 outside it."""
    steps, places = np.unique((orders[:, None] - orders).reshape(-1, 2), axis=0, return_inverse=True)
    vectors, along = steps @ lattice.reciprocal, np.diff(outline.edges, axis=1)[:, 0]
    squares = np.sum(vectors**2, axis=1)
    # By Gauss's theorem.
    fluxes = np.sum(_over_edges(vectors, outline.edges, along[:, ::-1] * (1, -1)) * vectors, axis=1)
    series = np.where(squares > 0, 1j * fluxes / np.maximum(squares, 1e-300), outline.area)
    return np.asarray(series[places].reshape(len(orders), -1) / lattice.cell_area)


def normal_products(lattice: Lattice, outline: Outline, orders: Ints) -> Complexes:
    """[2, 2, order, order]: multiplication by n nᵀ, where n is the normal to the nearest walls."""
    steps = orders[:, None] - orders
    return np.asarray(_normal_spectra(lattice, outline)[:, :, steps[..., 0], steps[..., 1]])


@lru_cache(maxsize=16)
def _normal_spectra(lattice: Lattice, outline: Outline) -> Complexes:
    """Each piece of wall counts by the inverse cube of its distance, whose transform is an exponential."""
    numbers = np.fft.fftfreq(NORMAL_GRID, 1 / NORMAL_GRID)
    vectors = np.stack(np.meshgrid(numbers, numbers, indexing="ij"), -1).reshape(-1, 2) @ lattice.reciprocal
    x, y = np.diff(outline.walls, axis=1)[:, 0].T
    weights = np.column_stack([y * y, -x * y, x * x]) / np.maximum(np.hypot(x, y), 1e-300)[:, None]
    size = np.linalg.norm(vectors, axis=1) * np.linalg.norm(lattice.vectors, axis=1).max()
    spectra = _over_edges(vectors, outline.walls, weights).T * np.exp(-_BLUR * size)
    xx, xy, yy = np.fft.ifft2(spectra.reshape(3, NORMAL_GRID, NORMAL_GRID)).real
    xx, yy = xx + 1e-30, yy + 1e-30  # for an outline that fills the cell, and has no wall
    return np.asarray(np.fft.fft2(np.array([[xx, xy], [xy, yy]]) / (xx + yy)) / NORMAL_GRID**2)


def _over_edges(vectors: Floats, edges: Floats, weights: Floats) -> Complexes:
    """[vector, column]: the sum of `weights` [edge, column], each times its edge's mean of exp(−i G·r)."""
    total = np.zeros((len(vectors), weights.shape[1]), complex)
    for first in range(0, len(edges), _EDGES_AT_ONCE):
        starts, ends = (vectors @ edges[first : first + _EDGES_AT_ONCE, end].T for end in (0, 1))
        means = np.exp(-0.5j * (starts + ends)) * np.sinc((ends - starts) / (2 * np.pi))
        total += means @ weights[first : first + _EDGES_AT_ONCE]
    return total
