"""Where the quasi-static field of a dipole lies. An absorbing host takes unbounded power from it."""

from dataclasses import replace

import numpy as np

from outcouple.solver.arrays import Array, Floats
from outcouple.solver.sources.dipoles import Dipoles
from outcouple.solver.stepping.simulation import Simulation
from outcouple.solver.yee.axis import Axis
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import Grid
from outcouple.solver.yee.medium import Medium
from outcouple.solver.yee.taps import Taps, interpolation, points_of

NEAR_CELLS = 4  # each way from the dipole's own. Beyond them the medium is taken to go on as it is
_FAR = 2.0 ** np.arange(1, 4)  # the cells that stand for the rest of space, over the last near one
_CONDUCTOR = 1e3  # the permittivity that stands for a metal's


def static_shares(simulation: Simulation, dipoles: Dipoles) -> Floats:
    """∫|E|² of each dipole's static field [dipole, material], over that in its unbounded host on like cells.

    The grid must be whole: a face of it that is near a dipole counts as a conductor.
    """
    assert dipoles.host is not None
    domain, taps = simulation._domain, dipoles.taps(simulation._domain)
    points, wavelength = points_of(domain, dipoles.positions), 1 / domain.waveform.centre
    materials = domain.medium.materials
    eps = np.array(
        [_CONDUCTOR if m.is_metal(wavelength) else m.permittivity(wavelength).real for m in materials]
    )
    moments, hosts = (
        np.broadcast_to(dipoles.moments, points.shape),
        np.broadcast_to(dipoles.host, len(points)),
    )
    shares, unbounded = np.zeros((len(points), len(materials))), {}
    for n, (point, moment, host) in enumerate(zip(points, moments, hosts, strict=True)):
        cell = [
            int(np.searchsorted(axis.nodes, at + 1e-9)) - 1
            for axis, at in zip(domain.axes, point, strict=True)
        ]
        offset = [point[a] - domain.axes[a].nodes[cell[a]] for a in range(3)]
        widths = np.ravel([axis.cell_widths[:, at] for axis, at in zip(domain.axes, cell, strict=True)])
        key = np.round([*widths, *offset, *abs(moment) / np.linalg.norm(moment)], 6).tobytes()
        if key not in unbounded:
            unbounded[key] = _unbounded(domain, cell, offset, moment / np.linalg.norm(moment), dipoles.order)
        squares = _squares(domain, taps[taps.slot == n], cell, eps / host)
        shares[n] = squares / (unbounded[key] * (moment @ moment))
    return shares


def _unbounded(
    domain: Domain, cell: list[int], offset: list[float], direction: Floats, order: int
) -> float:
    reach = NEAR_CELLS + 2
    grid = Grid(*(np.arange(-reach, reach + 1) * domain.grid.steps(a)[cell[a]] for a in range(3)))
    axes = tuple(
        Axis(nodes, ("pec", "pec"), None if own.stretch is None else own.stretch[:, [at] * 2 * reach])
        for nodes, own, at in zip(grid.nodes, domain.axes, cell, strict=True)
    )
    even = replace(domain, grid=grid, medium=Medium.uniform(grid), axes=axes)
    taps = Taps.joined(
        [interpolation(even, c, np.array([offset]), order, 0).scaled(direction[c]) for c in range(3)]
    )
    return float(_squares(even, taps, [reach] * 3, np.ones(1))[0])


def _squares(domain: Domain, taps: Taps, cell: list[int], eps: Floats) -> Floats:
    """∫|E|² by material, from Poisson's equation on the nodes round a cell."""
    from scipy import sparse
    from scipy.sparse.linalg import cg

    steps, shared, stored, firsts = [], [], [], []
    for a, middle in enumerate(cell):
        count = domain.grid.shape[a]
        low, high = max(middle - NEAR_CELLS, 0), min(middle + NEAR_CELLS + 1, count)
        near = domain.axes[a].cell_widths[:, low:high]
        below, above = near[:, :1] * _FAR[::-1][: 3 * (low > 0)], near[:, -1:] * _FAR[: 3 * (high < count)]
        for kept, widths in zip((shared, steps), np.hstack([below, near, above]), strict=True):
            kept.append(widths)
        firsts.append(low - below.shape[1])
        stored.append((low, high))
    blocks, measures, shares, sources = [], [], [], []
    for c in range(3):
        # Along its own axis a component lies in the cells, and along the others on the inner nodes.
        counts = [own.size - (a != c) for a, own in enumerate(steps)]
        starts = [first + (a != c) for a, first in enumerate(firsts)]
        index = [
            np.clip(start + np.arange(count), low, min(high - (a == c), domain.grid.shape[a] - 1))
            for a, (start, count, (low, high)) in enumerate(zip(starts, counts, stored, strict=True))
        ]
        widths = [steps[a] if a == c else (own[1:] + own[:-1]) / 2 for a, own in enumerate(shared)]
        factors = [sparse.eye_array(count) for count in counts]
        factors[c] = sparse.diags_array(1 / steps[c]) @ (
            sparse.eye_array(counts[c], counts[c] - 1) - sparse.eye_array(counts[c], counts[c] - 1, k=-1)
        )
        blocks.append(sparse.kron(factors[0], sparse.kron(factors[1], factors[2], "csr"), "csr"))
        measures.append(np.einsum("i,j,k->ijk", *widths).ravel())
        shares.append(domain.medium.at(c, *(at.ravel() for at in np.meshgrid(*index, indexing="ij"))))
        own, source = taps[taps.component == c], np.zeros(counts)
        np.add.at(source, (own.i - starts[0], own.j - starts[1], own.k - starts[2]), own.weight)
        sources.append(source.ravel())
    gradient, volume, share = sparse.vstack(blocks).tocsr(), np.concatenate(measures), np.concatenate(shares)
    matrix = (gradient.T @ sparse.diags_array(volume * (share @ eps)) @ gradient).tocsr()
    charge: Array = gradient.T @ np.concatenate(sources)
    potential, _ = cg(matrix, charge, rtol=1e-7, M=sparse.diags_array(1 / matrix.diagonal()))
    return np.asarray(((gradient @ potential) ** 2 * volume) @ share)
