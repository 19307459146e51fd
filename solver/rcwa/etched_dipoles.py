"""The dipoles of a well in the etch, which fill only what is left of it.

E jumps at a wall, where its Fourier series rings. So the dipoles do not meet that series itself.
"""

import math
from typing import Any

import numpy as np

from outcouple.solver.arrays import DeviceArray, Floats
from outcouple.solver.planar.stack import shares_of
from outcouple.solver.rcwa.crystal import Wells
from outcouple.solver.rcwa.dipoles import site_phases, unit_current
from outcouple.solver.rcwa.fourier import Basis
from outcouple.solver.rcwa.segments import Sheet, Slice
from outcouple.solver.rcwa.waves import Waves


def etched_drive(
    basis: Basis, waves: Waves, sheet: Sheet, wells: Wells, weights: Floats
) -> list[DeviceArray]:
    """The jumps of v and of i [sample, wave, group × column], and what the field i does work against."""
    xp, within, count = basis.xp, sheet.within, len(basis.vectors)
    assert within and sheet.emitting
    shares, vectors = basis.host(sheet.emitting)
    density = math.sqrt(weights[0] / shares.mean())
    if wells.positions is None:
        spread = vectors * xp.asarray(density * np.sqrt(shares), basis.real)
    else:
        spread = xp.asarray(site_phases(wells, basis.vectors)[..., 0] * np.sqrt(weights), basis.dtype)
    size = unit_current(waves, sheet)[:, :1, None].astype(basis.real)
    nothing = xp.zeros((len(size), 2 * count, spread.shape[1]), basis.dtype)
    parts = []
    for axis, share in enumerate(shares_of(wells.orientation)):
        if not share:
            continue
        if axis == 2:
            along, _ = basis.mixtures(within, waves.damped(within.material), waves.damped(within.fill))
            u = waves.u.astype(basis.real)[:, :, None]
            jump, met = (
                xp.concatenate([nothing[:, :count], u * (basis.matrix(within, 1 / own) @ spread)], 1)
                for own in (along, along.conj())
            )
            own = jump, nothing, met
        else:
            if wells.is_symmetric and sheet.emitting == within:
                currents = density * _sheet_currents(basis, within)[None, :, :, axis]
            else:
                currents = _point_currents(basis, waves, within, spread, axis)
            turned = (waves.axes.astype(basis.real)[..., None] * currents[:, None]).sum(axis=2)
            own = nothing, turned.reshape(nothing.shape), nothing
        parts.append(
            [(math.sqrt(share) * size * part).reshape(*nothing.shape[:2], len(weights), -1) for part in own]
        )
    return [xp.concatenate(own, 3).reshape(*nothing.shape[:2], -1) for own in zip(*parts, strict=True)]


def _sheet_currents(basis: Basis, within: Slice) -> DeviceArray:
    """[x or y, order, half, column]: a root of the derivative of the slice's ε by that of the host.

    That derivative is what weighs |E|² over the host, and it converges as fast as the reflections do. It
    depends on the two materials only beside the walls, so one wavelength serves for all.
    """
    if within not in basis.sheet_currents:
        shares, count = basis.host(within)[0], len(basis.vectors)
        own, fill = (
            np.atleast_1d(part.permittivity(basis.wavelength)) for part in (within.material, within.fill)
        )
        across = basis.mixtures(within, own, fill)[1]
        weight = basis.lateral(within, shares[None], shares * abs(across / own) ** 2)[0]
        weight = weight if within.outline else weight.real
        sizes, vectors = basis.xp.linalg.eigh(weight.swapaxes(1, 2).reshape(2 * count, -1))
        root = vectors * basis.xp.sqrt(basis.xp.maximum(sizes, 0))
        basis.sheet_currents[within] = root.reshape(2, count, 2, count).astype(basis.dtype)
    return basis.sheet_currents[within]


def _point_currents(basis: Basis, waves: Waves, within: Slice, spread: DeviceArray, axis: int) -> Any:
    """[sample, x or y, order, column]. They meet smooth series: of E along the wall, and of D across it."""
    own, fill = waves.given(within.material).real, waves.given(within.fill)
    along, across = basis.mixtures(within, own, np.where(fill.real > 0, fill.real, fill))
    relative = basis.lateral(within, *(part.conj() / own[: len(along), None] for part in (along, across)))
    normal = basis.normals(within)[:, axis] @ spread
    currents = relative[:, :, 0] @ normal[0] + relative[:, :, 1] @ normal[1] - normal
    currents[:, axis] += spread
    return currents
