"""From painted sub-cells to the fill fractions and normals in the boxes round the E components."""

import numpy as np

from outcouple.geometry.compiled import compiled
from outcouple.geometry.voxelizing.painting import Canvas, Interfaces
from outcouple.solver.arrays import Floats, Ints

# Stored values are multiples of this, which float32 holds exactly. Rows that differ by rounding become equal.
QUANTUM = 2.0**-20


def average_plane(canvas: Canvas) -> tuple[Floats, ...]:
    """The fill, normal_squared and normal_products [z, component, ..., y] of a canvas one cell wide."""
    regions = canvas.palette.shape[1]
    interfaces = canvas.finish()
    _, ny, nz = (axis.cells for axis in canvas.axes)
    fill = np.zeros((nz, 3, regions, ny))
    normals = np.zeros((nz, 3, 3, ny), np.float32)
    for c in range(3):
        (_, along_x), *others = (axis.shares(staggered=a == c) for a, axis in enumerate(canvas.axes))
        _add_volumes(fill, c, canvas.colour, canvas.palette, along_x, *others[0], *others[1])
        box, mean = _mean_normals(canvas, interfaces, c)
        k, j = np.divmod(box, ny)
        # A box of one region has no interface, whatever touches its walls.
        normals[k, c, :, j] = _quantised(mean) * (
            fill[k, c, :, j].max(axis=1, keepdims=True) < 1 - QUANTUM / 2
        )
    return _quantised(fill), normals[:, :, 0], normals[:, :, 1:] + 0


def _mean_normals(canvas: Canvas, interfaces: Interfaces, c: int) -> tuple[Ints, Floats]:
    """The boxes (k ny + j) that hold an interface, and the means over it of n[c] n[c + m], as [box, m].

    A piece counts by its area times a tent that falls to zero on the box's walls. A face that moves into
    a box then changes the mean gradually, and one on its wall does not count.
    """
    (_, x), (j, y), (k, z) = (
        axis.boxes(interfaces.position[:, a], a == c) for a, axis in enumerate(canvas.axes)
    )
    weight, box = interfaces.area * x * y * z, k * canvas.axes[1].cells + j
    total, normal = np.bincount(box, weight), interfaces.normal
    products = interfaces.normal_squared[:, c], *(normal[:, c] * normal[:, (c + m) % 3] for m in (1, 2))
    held = np.flatnonzero(total > 0)
    return held, np.transpose([np.bincount(box, weight * own)[held] / total[held] for own in products])


def _quantised(values: Floats) -> Floats:
    scaled = values * (1 / QUANTUM)
    rounded: Floats = np.rint(scaled, out=scaled).astype(np.float32)
    rounded *= QUANTUM
    return rounded


@compiled
def _add_volumes(
    fill: Floats,
    c: int,
    colour: Ints,
    palette: Floats,
    x: Floats,
    box_y: Ints,
    y: Floats,
    box_z: Ints,
    z: Floats,
) -> None:
    """`x`, `y` and `z` are each sub-cell's share of its box's width."""
    regions = palette.shape[1]
    for i in range(x.size):
        if x[i] == 0:
            continue
        for j in range(y.size):
            for k in range(z.size):
                volume, shade = x[i] * y[j] * z[k], colour[i, j, k]
                if shade < regions:
                    fill[box_z[k], c, shade, box_y[j]] += volume
                else:
                    for region in range(regions):
                        fill[box_z[k], c, region, box_y[j]] += volume * palette[shade, region]
