"""A dipole's own near field, which an absorbing host would take without bound.

As in the planar solver, the direct field counts as the 1 of a host without loss. It is left in the waves up
to a little past the host's light line, where it cancels a singularity of the reflected field.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.planar.stack import shares_of
from outcouple.solver.rcwa.crystal import Wells
from outcouple.solver.rcwa.segments import Film, Sheet
from outcouple.solver.rcwa.waves import Waves

_KEPT = 1.1  # of the host's index


def direct_field(
    waves: Waves, segments: Sequence[Film | Sheet | None], place: int, is_vertical: bool
) -> tuple[Any, Any]:
    """What is left out of a unit jump's work [sample, wave], and of its fluxes [sample, plane, wave]."""
    xp, sheet = waves.xp, segments[place]
    assert sheet
    if not waves.damped(sheet.material).imag.any():
        return 0.0, 0.0
    eps, kz = waves.medium(sheet.material)
    is_left_out = waves.u > _KEPT * xp.sqrt(eps.real)
    load = waves.both(kz, eps / kz) if is_vertical else waves.both(1 / kz, kz / eps)
    load *= waves.both(is_left_out, is_left_out) / 2
    # Layers of the host's own material beside it are spared the near field too.
    signs, distances = np.zeros(len(segments) + 1), np.zeros(len(segments) + 1)
    for step in (-1, 1):
        plane, ahead = place + (step > 0), place + step
        while (part := segments[ahead]) and part.material == sheet.material:
            signs[plane] = step / 2
            distances[plane + step] = distances[plane] + (part.thickness if isinstance(part, Film) else 0)
            plane, ahead = plane + step, ahead + step
    decay = waves.both(kz.imag, kz.imag) * (-2 * waves.k0)
    fluxes = (load.real[:, None] * xp.asarray(signs)[:, None]) * xp.exp(
        decay[:, None] * xp.asarray(distances)[:, None]
    )
    return (load * (eps.conj() / eps if is_vertical else 1)).real, fluxes


def direct_remainder(waves: Waves, sheet: Sheet, wells: Wells) -> Floats:
    """[sample], on the host: 1, less the work of the direct field that is left in the waves."""
    eps, vertical = waves.damped(sheet.material), shares_of(wells.orientation)[2]
    kz = np.sqrt(eps - np.outer([0, _KEPT**2], eps.real))
    lateral, upright = 3 / 4 * (1 - vertical), 3 / 2 * vertical
    integral = ((lateral + upright) * kz + (lateral - upright) * kz**3 / (3 * eps)) / np.sqrt(eps.real)
    return np.asarray(1 - (integral[0] - integral[1]).real)
