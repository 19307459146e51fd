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
    size = unit_current(waves, sheet)
    vertical = waves.both(0j, size * waves.u / waves.medium(sheet.material)[0])
    if wells.is_symmetric or orders is None:
        weight = xp.asarray(weights)[:, None]
        if x + y:
            yield Drive(False, (x + y) / 2 * waves.both(size**2, size**2)[:, None] * weight)
        if z:
            yield Drive(True, z * power(vertical, vertical)[:, None] * weight)
        return
    phases = xp.asarray(site_phases(wells, orders) * np.sqrt(weights)[:, None])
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


def unit_current(waves: Waves, sheet: Sheet) -> DeviceArray:
    """[sample, order]: the current that emits a power of 1 in the bulk, where a unit one emits 2πn / 3."""
    eps = waves.given(sheet.material).real
    if sheet.material.perfect_conductor or np.any(eps <= 0):
        raise SetupError("A well is inside a metal: move it into a dielectric.")
    return waves.xp.sqrt(waves.measure * waves.xp.asarray(3 / (2 * np.pi * np.sqrt(eps)))[:, None])


def site_phases(wells: Wells, orders: Floats) -> Any:
    """[order, group, column]"""
    if wells.positions is None:
        return np.eye(len(orders))[:, None]
    return np.exp(-1j * orders @ np.transpose(wells.positions))[:, :, None]
