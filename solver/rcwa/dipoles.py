"""The wells' dipoles as sources.

A sheet of incoherent dipoles drives all orders at once, and incoherently. A dipole at a point drives them
with the phases of that point. Either way a source is a set of columns whose powers add. The columns come in
*groups*, whose powers are kept apart: one group for a whole sheet, or one for each position.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from outcouple.solver.arrays import DeviceArray, Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.planar.stack import shares_of
from outcouple.solver.rcwa.crystal import Wells
from outcouple.solver.rcwa.fourier import Basis
from outcouple.solver.rcwa.segments import Sheet
from outcouple.solver.rcwa.waves import Waves, power


@dataclass(frozen=True)
class Drive:
    """Dipoles along the layers make i jump, and vertical ones v. Without `columns`, each wave is one."""

    is_vertical: bool
    strengths: DeviceArray  # [sample, group, wave]: the squared jumps, summed over the columns
    columns: DeviceArray | None = None  # [sample, wave, group × column]


def flat_drives(
    waves: Waves, sheet: Sheet, wells: Wells, weights: Floats, orders: Floats | None
) -> Iterator[Drive]:
    """`weights` are the groups' shares of the dipoles. `orders` are the lattice vectors of the waves."""
    xp, (x, y, z) = waves.xp, shares_of(wells.orientation)
    size = _size(waves, sheet)
    vertical = waves.both(0j, size * waves.u / waves.medium(sheet.material)[0])
    if wells.is_symmetric or orders is None:
        weight = xp.asarray(weights)[:, None]
        if x + y:
            yield Drive(False, (x + y) / 2 * waves.both(size**2, size**2)[:, None] * weight)
        if z:
            yield Drive(True, z * power(vertical, vertical)[:, None] * weight)
        return
    phases = xp.asarray(_phases(wells, orders) * np.sqrt(weights)[:, None])
    phases = xp.concatenate([phases, phases])
    lateral = [
        math.sqrt(share) * (waves.axes[:, :, axis] * size[:, None])
        for axis, share in enumerate((x, y))
        if share
    ]
    for is_vertical, jumps in ((False, lateral), (True, [math.sqrt(z) * vertical] * bool(z))):
        if jumps:
            columns = xp.concatenate([jump.reshape(len(jump), -1, 1, 1) * phases for jump in jumps], 3)
            strengths = power(columns, columns).sum(axis=3).swapaxes(1, 2)
            yield Drive(is_vertical, strengths, columns.reshape(*columns.shape[:2], -1))


def etched_drive(
    basis: Basis, waves: Waves, sheet: Sheet, wells: Wells, weights: Floats
) -> tuple[Any, Any, Any]:
    """The jumps of v and of i [sample, wave, group × column], and what the i field does work against.

    E jumps at a wall, where its Fourier series rings. So a dipole is made to meet the E that follows from
    the series which are smooth there: that of E along the wall, and that of D across it.
    """
    xp, within, count = basis.xp, sheet.within, len(basis.vectors)
    assert within
    shares, vectors = basis.host(within)
    if wells.positions is None:
        spread = (vectors * xp.asarray(np.sqrt(shares * weights[0] / shares.mean()), basis.real))[:, None]
    else:
        spread = xp.asarray(_phases(wells, basis.vectors) * np.sqrt(weights)[:, None], basis.dtype)
    groups, spread = spread.shape[1], spread.reshape(count, -1)
    size = _size(waves, sheet)[:, :1, None].astype(basis.real)
    own, fill = (waves.given(material).real for material in (within.material, within.fill))
    along, across = basis.mixtures(within, own, np.where(fill > 0, fill, waves.given(within.fill)))
    relative = basis.lateral(within, along / own[: len(along), None], across / own[: len(along), None]).conj()
    axes, parts = waves.axes.astype(basis.real), []
    for axis, share in enumerate(shares_of(wells.orientation)):
        if not share:
            continue
        nothing = xp.zeros((len(size), 2 * count, spread.shape[1]), basis.dtype)
        v_jump, i_jump, met = nothing, nothing, nothing
        if axis < 2:
            normal = basis.normals[:, axis] @ spread
            currents = relative[:, :, 0] @ normal[0] + relative[:, :, 1] @ normal[1] - normal
            currents[:, axis] += spread
            i_jump = (axes[..., None] * currents[:, None]).sum(axis=2).reshape(nothing.shape)
        else:
            reciprocal = basis.matrix(
                within, 1 / basis.mixtures(within, *map(waves.damped, (within.material, within.fill)))[0]
            )
            u = waves.u.astype(basis.real)[:, :, None]
            v_jump, met = (
                xp.concatenate([nothing[:, :count], u * (own @ spread)], 1)
                for own in (reciprocal, reciprocal.conj())
            )
        scale = math.sqrt(share) * size
        parts.append(
            [(scale * part).reshape(len(size), 2 * count, groups, -1) for part in (v_jump, i_jump, met)]
        )
    v_jumps, i_jumps, mets = (
        xp.concatenate(own, 3).reshape(len(size), 2 * count, -1) for own in zip(*parts, strict=True)
    )
    return v_jumps, i_jumps, mets


def _size(waves: Waves, sheet: Sheet) -> DeviceArray:
    """[sample, order]: the current that emits a power of 1 in the bulk, where a unit one emits 2πn / 3."""
    eps = waves.given(sheet.material).real
    if sheet.material.perfect_conductor or np.any(eps <= 0):
        raise SetupError("A well is inside a metal: move it into a dielectric.")
    return waves.xp.sqrt(waves.measure * waves.xp.asarray(3 / (2 * np.pi * np.sqrt(eps)))[:, None])


def _phases(wells: Wells, orders: Floats) -> Any:
    """[order, group, column]"""
    if wells.positions is None:
        return np.eye(len(orders))[:, None]
    return np.exp(-1j * orders @ np.transpose(wells.positions))[:, :, None]
