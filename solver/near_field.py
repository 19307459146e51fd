"""Where the quasi-static field of a dipole lies. An absorbing host takes unbounded power from it."""

from dataclasses import replace
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, Floats, Ints
from outcouple.solver.materials import Material
from outcouple.solver.sources.dipoles import Dipoles
from outcouple.solver.stepping.simulation import Simulation
from outcouple.solver.yee.axis import Axis
from outcouple.solver.yee.coupling import Coupling, coupling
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
    cells = np.transpose([np.searchsorted(domain.axes[a].nodes, points[:, a] + 1e-9) - 1 for a in range(3)])
    coupled = _static_coupling(domain, eps, cells[:, 0])
    for n, (point, cell, moment, host) in enumerate(zip(points, cells.tolist(), moments, hosts, strict=True)):
        offset = [point[a] - domain.axes[a].nodes[cell[a]] for a in range(3)]
        widths = np.ravel([axis.cell_widths[:, at] for axis, at in zip(domain.axes, cell, strict=True)])
        key = np.round([*widths, *offset, *abs(moment) / np.linalg.norm(moment)], 6).tobytes()
        if key not in unbounded:
            unbounded[key] = _unbounded(domain, cell, offset, moment / np.linalg.norm(moment), dipoles.order)
        squares = _squares(domain, taps[taps.slot == n], cell, eps / host, coupled)
        shares[n] = squares / (unbounded[key] * (moment @ moment))
    return shares


def _static_coupling(domain: Domain, eps: Floats, planes: Ints) -> Coupling | None:
    if not domain.medium.off_diagonal:
        return None
    materials = zip(eps.tolist(), domain.medium.materials, strict=True)
    wavelength = domain.medium.off_diagonal.wavelength
    still = tuple(own if own.is_metal(wavelength) else Material(value) for value, own in materials)
    static = replace(domain, medium=replace(domain.medium, materials=still), time_step=domain.dt)
    return coupling(static, range(planes.min() - NEAR_CELLS, planes.max() + NEAR_CELLS + 1))


def _unbounded(domain: Domain, cell: list[int], offset: list[float], direction: Floats, order: int) -> float:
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


def _squares(
    domain: Domain, taps: Taps, cell: list[int], eps: Floats, coupled: Coupling | None = None
) -> Floats:
    """∫|E|² by material, from Poisson's equation on the nodes round a cell."""
    from scipy import sparse

    low, high = np.maximum(np.subtract(cell, NEAR_CELLS), 0), np.add(cell, NEAR_CELLS + 1)
    high = np.minimum(high, domain.grid.shape)
    widths = [_widths(axis, *ends) for axis, *ends in zip(domain.axes, low, high, strict=True)]
    firsts = low - _FAR.size * (low > 0)
    others = coupled.samples if coupled else Taps.joined([])
    beside = np.column_stack([others.i, others.j, others.k])
    is_near, places = np.all((low < beside) & (beside < high), axis=1), np.full(len(others), -1)
    blocks, measures, shares, sources, numbered = [], [], [], [], 0
    for c in range(3):
        # Along its own axis a component lies in the cells, and along the others on the inner nodes.
        counts = [own.shape[1] - (a != c) for a, own in enumerate(widths)]
        starts = firsts + (np.arange(3) != c)
        lasts = np.minimum(high - (np.arange(3) == c), np.subtract(domain.grid.shape, 1))
        index = [np.clip(starts[a] + np.arange(counts[a]), low[a], lasts[a]) for a in range(3)]
        lengths = [own[1] if a == c else (own[0, 1:] + own[0, :-1]) / 2 for a, own in enumerate(widths)]
        factors: list[Any] = [sparse.eye_array(count) for count in counts]
        factors[c] = sparse.diags_array(1 / lengths[c]) @ (
            sparse.eye_array(counts[c], counts[c] - 1) - sparse.eye_array(counts[c], counts[c] - 1, k=-1)
        )
        blocks.append(sparse.kron(factors[0], sparse.kron(factors[1], factors[2], "csr"), "csr"))
        measures.append(np.einsum("i,j,k->ijk", *lengths).ravel())
        shares.append(domain.medium.at(c, *(at.ravel() for at in np.meshgrid(*index, indexing="ij"))))
        own, source = taps[taps.component == c], np.zeros(counts)
        np.add.at(source, (own.i - starts[0], own.j - starts[1], own.k - starts[2]), own.weight)
        sources.append(source.ravel())
        chosen = is_near & (others.component == c)
        places[chosen] = numbered + np.ravel_multi_index((beside[chosen] - starts).T, counts)
        numbered += source.size
    gradient, volume, share = sparse.vstack(blocks).tocsr(), np.concatenate(measures), np.concatenate(shares)
    links = None
    if coupled and is_near.any():
        among, places = coupled.matrix[is_near][:, is_near].tocoo(), places[is_near]
        links = sparse.csc_array((among.data, (places[among.row], places[among.col])), (numbered, numbered))
    field = _static_field(gradient, volume * (share @ eps), links, np.concatenate(sources))
    return np.asarray((field**2 * volume) @ share)


def _widths(axis: Axis, low: int, high: int) -> Floats:
    """`Axis.cell_widths` of the near cells, between those that stand for the rest of space."""
    near = axis.cell_widths[:, low:high]
    return np.hstack(
        [*[near[:, :1] * _FAR[::-1]] * int(low > 0), near, *[near[:, -1:] * _FAR] * int(high < axis.cells)]
    )


def _static_field(gradient: Any, capacities: Floats, links: Any, moments: Floats) -> Array:
    """With `links`, E is (1 + links) times what the diagonal alone would give for the same D."""
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, cg, splu

    matrix = (gradient.T @ sparse.diags_array(capacities) @ gradient).tocsr()
    scaling = sparse.diags_array(1 / matrix.diagonal())
    if links is not None:
        undo = splu(links + sparse.eye_array(capacities.size, format="csc")).solve
        matrix = LinearOperator(matrix.shape, lambda own: gradient.T @ (capacities * undo(gradient @ own)))
    return np.asarray(gradient @ cg(matrix, gradient.T @ moments, rtol=1e-7, M=scaling)[0])
