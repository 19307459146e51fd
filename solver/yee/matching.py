"""Widths along z with which one wave crosses each cell without error.

For a lateral wave vector and a polarisation, the grid is a ladder of series and shunt elements. A cell of
height h is exactly a piece of line with the wave number kz if, with x = kz h / 2, its series element counts
as h sin(2x) / 2x long, and the shunt elements at its two ends as h tan(x) / x together. For any other wave
the error goes as the difference of their kz², where the plain grid's goes as kz² itself. Only the widths
change, so the scheme keeps its energy, its reciprocity and its cost.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.yee.medium import ExtendedRows, Medium

_LARGEST_HALF_PHASE = 1.0  # a wave with fewer than π cells per wavelength is matched as one with that many
_ALIKE = 2e-3  # two cells whose factors differ by less weigh alike on the node between them


def matched_stretch(steps: Floats, kz_squared: ArrayLike) -> Floats:
    """[staggered, cell]: the factors on each cell's share of its nodes' widths, and on its own width."""
    squares = np.asarray(kz_squared, dtype=float)
    if squares.shape not in ((), steps.shape) or not np.isfinite(squares).all():
        raise SetupError("`kz_squared` needs a finite number for each cell along z, or one for all.")
    half_phase = np.sqrt(
        np.clip(squares * steps**2 / 4, -(_LARGEST_HALF_PHASE**2), _LARGEST_HALF_PHASE**2) + 0j
    )
    return np.asarray((np.sinc(half_phase / np.pi) * np.cos(half_phase) ** [[-1], [1]]).real)


def matched_medium(medium: Medium, steps: Floats, stretch: Floats) -> Medium:
    """On a node, the materials below and above count by their stretched widths."""
    row_of, added, count = medium.row_of.copy(), [], len(medium.weights)
    for k in np.flatnonzero(abs(np.diff(stretch[0])) > _ALIKE):
        (under, _), (rows, number) = (medium.rows(medium.row_of[:, at]) for at in (k, k + 1))
        # [below or above, material]
        is_held = np.array([own[:, 2].any(axis=(0, 2)) for own in (under, rows)])
        is_one_sided = is_held & ~is_held[::-1]
        if not is_one_sided.any():
            continue
        shares = steps[k : k + 2] / steps[k : k + 2].sum()
        excess = stretch[0, k : k + 2] / (shares @ stretch[0, k : k + 2]) - 1
        # A material that is on both sides has what the others leave of each.
        left = np.maximum(shares[:, None] - is_one_sided @ rows[:, :2], 0)
        common = excess @ left / (left.sum(axis=-2) + 1e-6)
        rows[:, :2] *= (
            1 + (excess @ is_one_sided)[:, None] + (is_held[0] & is_held[1])[:, None] * common[:, :, None]
        )
        row_of[:, k + 1] = count + number
        count += len(rows)
        added.append(rows)
    if not added:
        return medium
    return replace(medium, row_of=row_of, weights=ExtendedRows(medium.weights, np.concatenate(added)))
