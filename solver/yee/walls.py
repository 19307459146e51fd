"""The field in one medium, read from samples that may lie across a wall from it.

Along a wall E is continuous, and across it D. So with n the wall's normal, and ε that of each sample,

    E in the host = E + n n·(ε / ε_host - 1) E

can be interpolated across the wall. By reciprocity, the same weights make a dipole that lies in the host.
"""

import numpy as np

from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.errors import SetupError
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.taps import Taps, interpolation

_SAME = 1e-4  # a smaller contrast is rounding
_REACH = 2.5  # cells, within which a wall has a say in the normal


def field_along(
    domain: Domain, points: Floats, directions: Floats, order: int, hosts: Floats | None = None
) -> Taps:
    """direction·E at each point, in the slot of its number. `hosts` are the points' real permittivities."""
    parts = [
        interpolation(domain, c, points[own], order, own)
        for c in range(3)
        for own in [np.flatnonzero(directions[:, c]) if hosts is None else np.arange(len(points))]
        if own.size
    ]
    taps = Taps.joined(parts)
    factors = directions[taps.slot, taps.component]
    if hosts is not None:
        if domain.grid.dimensions == 2 or not np.all(hosts > 0):
            raise SetupError("`host` needs a 3-D grid, and a positive permittivity for each position.")
        contrasts = np.concatenate(
            [_contrast(domain, int(p.component[0]), [p.i, p.j, p.k], hosts[p.slot]) for p in parts if len(p)]
        )
        beside, across = np.unique(taps.slot[contrasts != 0]), np.zeros_like(directions)
        if beside.size:
            projectors = _normal_projectors(domain, points[beside], hosts[beside])
            across[beside] = np.einsum("nab,nb->na", projectors, directions[beside])
        factors = factors + across[taps.slot, taps.component] * contrasts
    return taps.scaled(factors)[np.abs(factors) > 1e-9 * np.abs(directions).max(axis=1)[taps.slot]]


def _contrast(domain: Domain, component: int, index: list[Ints], hosts: Floats) -> Floats:
    """ε / ε_host - 1 at stored samples. A metal's changes too fast with the wavelength, and is left out."""
    medium, wavelength = domain.medium, 1 / domain.waveform.centre
    eps = np.array([float(material.permittivity(wavelength).real) for material in medium.materials])
    is_metal = np.array([material.is_metal(wavelength) for material in medium.materials])
    cells = (np.minimum(at, n - 1) for at, n in zip(index, domain.grid.shape, strict=True))
    weights = medium.at(component, *cells)
    contrast = weights @ eps / hosts - 1
    return np.asarray(contrast * (abs(contrast) > _SAME) * (weights @ is_metal == 0))


def _normal_projectors(domain: Domain, points: Floats, hosts: Floats) -> Floats:
    """n nᵀ [point, 3, 3] from the gradient of ε round each point. At an edge it is a blend of the two."""
    count, size = len(points), 2 * round(_REACH + 0.5)
    index, gaps, window = [], [], np.ones((count, 1, 1, 1))
    for a, axis in enumerate(domain.axes):
        staggered, shape = a == 2, [count, *(-1 if b == a else 1 for b in range(3))]
        candidates = np.arange(-2 * axis.cells - size, 3 * axis.cells + size)
        below = np.searchsorted(axis.positions(candidates, staggered), points[:, a], side="right") - 1
        own = candidates[below][:, None] + np.arange(size) - (size - 1) // 2
        places = axis.positions(own, staggered)
        middle = places[:, size // 2 - 1 : size // 2 + 1]
        offsets = (
            np.arange(size - 1) - (size - 3) / 2 - (points[:, a, None] - middle[:, :1]) / np.diff(middle)
        )
        index.append(axis.fold(own, staggered)[0].reshape(shape))
        gaps.append(np.diff(places).reshape(shape))
        window = window * np.maximum(1 - (offsets / _REACH) ** 2, 0).reshape(shape) ** 2
    *cells, own_hosts = (part.ravel() for part in np.broadcast_arrays(*index, hosts[:, None, None, None]))
    eps = _contrast(domain, 2, cells, own_hosts).reshape(count, size, size, size)
    corners = np.lib.stride_tricks.sliding_window_view(eps, (2, 2, 2), axis=(1, 2, 3))
    gradient = np.array([np.diff(corners, axis=4 + a).mean(axis=(4, 5, 6)) / gaps[a] for a in range(3)])
    tensor = np.einsum("anxyz,bnxyz->nab", gradient * window, gradient)
    # Its square leaves less of what the cells' edges add beside the true normal.
    tensor = tensor @ tensor
    return np.asarray(tensor / (np.trace(tensor, axis1=1, axis2=2)[:, None, None] + 1e-300))
