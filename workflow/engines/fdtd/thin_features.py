"""What the solver loses of the voxels' geometry.

Dielectrics are smoothed, which keeps their volume however thin they are. Beside a metal a box goes to
whichever fills more of it, so a foil, a wire or a slit that fills half of no box is gone.
"""

from functools import lru_cache
from pathlib import Path

import numpy as np

from outcouple.geometry import Voxels
from outcouple.solver.arrays import Floats
from outcouple.solver.yee.smoothing import TIE

MOST_LOST = 0.3  # of a region's boundary. The tips of shapes that are resolved lose less


@lru_cache(maxsize=4)
def lost_shares(path: Path, is_metal: tuple[bool, ...]) -> Floats:
    """[region]: of its boxes that are part metal and are not the flat stack's, the share that is lost.

    A box is lost if neither it nor a neighbour goes to the region's kind. The worst component counts.
    """
    voxels, found = Voxels.open(path), np.zeros(len(is_metal))
    kinds = np.array(is_metal[: voxels.region_count])
    if not kinds.any():
        return found
    flags = []  # [row, component, kind or region, y]
    for block in voxels.blocks(np.arange(voxels.row_count)):
        fill = voxels.rows(block)[0]
        metal = fill[:, :, kinds].sum(axis=2, keepdims=True)
        is_mixed = (metal > TIE) & (metal < 1 - TIE)
        # A row starts in the flat stack.
        differs = np.any(fill != fill[..., :1], axis=2, keepdims=True)
        flags.append(
            np.concatenate([metal < 0.5 + TIE, metal > 0.5 - TIE, is_mixed & differs & (fill > TIE)], axis=2)
        )
    table, padded = np.concatenate(flags), np.pad(voxels.row_of, 1, mode="edge")
    crosses = np.stack(
        [voxels.row_of, padded[2:, 1:-1], padded[:-2, 1:-1], padded[1:-1, 2:], padded[1:-1, :-2]], -1
    )
    crosses = crosses[np.isin(voxels.row_of, np.flatnonzero(table[:, :, 2:].any(axis=(1, 2, 3))))]
    mixed, lost = np.zeros((2, 3, kinds.size))
    for rows, count in zip(*np.unique(crosses, axis=0, return_counts=True), strict=True):
        own = table[rows[0]]
        held = (
            table[rows, :, :2].any(axis=0) | np.roll(own[:, :2], 1, axis=2) | np.roll(own[:, :2], -1, axis=2)
        )
        mixed += count * own[:, 2:].sum(axis=2)
        lost += count * (own[:, 2:] & ~held[:, kinds.astype(int)]).sum(axis=2)
    found[: kinds.size] = (lost / np.maximum(mixed, 1)).max(axis=0)
    return found
