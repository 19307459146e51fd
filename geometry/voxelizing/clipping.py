"""The exact share of each sub-cell that lies inside a closed surface.

Triangles are clipped to the sub-cells. By the divergence theorem a piece adds the signed volume of the prism
under it: part of its own sub-cell, and all of those below.
"""

from collections.abc import Iterable
from typing import cast

import numpy as np

from outcouple.geometry.compiled import compiled
from outcouple.solver.arrays import Bools, Floats, Ints

# The columns of a table of moments. Each is a sum over the pieces in a sub-cell, weighted by their areas.
AREA, CENTROID, NORMAL, NORMAL_SQUARED, MOMENTS = 0, 1, 4, 7, 10
# A share this close to 0 or 1 is rounding.
PURE = 1e-7
# Numba would compile a function once more for each plain integer that it is called with.
X, Y, Z = cast(Iterable[int], np.arange(3))


def clip_body(
    triangles: Floats, normals: Floats, slanted: Bools, x: Floats, y: Floats, z: Floats
) -> tuple[Floats, Ints, Floats]:
    """The share of each sub-cell between these edges, its row of moments or -1, and the moments.

    Only `slanted` triangles have moments: the others lie between sub-cells.
    """
    shape = (x.size - 1, y.size - 1, z.size - 1)
    share = np.zeros(shape)
    shadow = np.zeros((*shape[:2], z.size))  # the last layer takes everything above
    rows = np.full(shape, -1, np.int32)
    moments = np.empty((share.size, MOMENTS))  # memory is only touched where a row is used
    work = np.empty((4, 12, 3))
    used = _clip(triangles, normals, slanted, x, y, z, share, shadow, rows, moments, work, np.empty(3))
    return share, rows, moments[:used]


@compiled
def _clip(
    triangles: Floats,
    normals: Floats,
    slanted: Bools,
    x: Floats,
    y: Floats,
    z: Floats,
    share: Floats,
    shadow: Floats,
    rows: Ints,
    moments: Floats,
    work: Floats,
    centroid: Floats,
) -> int:
    """Returns the rows of `moments` used. The arrays come ready made, which halves the time to compile."""
    nx, ny, nz = share.shape
    strip, column, piece, spare = work[0], work[1], work[2], work[3]
    used = 0
    for t in range(triangles.shape[0]):
        triangle, normal = triangles[t], normals[t]
        first, last = _span(triangle, len(triangle), X, x)
        for i in range(first, min(last, nx)):
            in_strip = _cut(triangle, len(triangle), X, x[i], 1.0, spare)
            in_strip = _cut(spare, in_strip, X, x[i + 1], -1.0, strip)
            start, stop = _span(strip, in_strip, Y, y)
            for j in range(start, min(stop, ny)):
                in_column = _cut(strip, in_strip, Y, y[j], 1.0, spare)
                in_column = _cut(spare, in_column, Y, y[j + 1], -1.0, column)
                lowest, highest = _span(column, in_column, Z, z)
                for k in range(lowest, highest):
                    count = _cut(column, in_column, Z, z[k], 1.0, spare)
                    count = _cut(spare, count, Z, z[k + 1] if k < nz else np.inf, -1.0, piece)
                    area = _measure(piece, count, normal, centroid)
                    shadow[i, j, k] += area * normal[2]
                    if k == nz or area == 0.0:
                        continue
                    share[i, j, k] += area * normal[2] * (centroid[2] - z[k]) / (z[k + 1] - z[k])
                    if not slanted[t]:
                        continue
                    if rows[i, j, k] < 0:
                        rows[i, j, k] = used
                        for m in range(MOMENTS):
                            moments[used, m] = 0.0
                        used += 1
                    row = rows[i, j, k]
                    moments[row, AREA] += area
                    for a in range(3):
                        moments[row, CENTROID + a] += area * centroid[a]
                        moments[row, NORMAL + a] += area * normal[a]
                        moments[row, NORMAL_SQUARED + a] += area * normal[a] * normal[a]
    for i in range(nx):
        for j in range(ny):
            above, scale = 0.0, 1 / ((x[i + 1] - x[i]) * (y[j + 1] - y[j]))
            for k in range(nz - 1, -1, -1):
                above += shadow[i, j, k + 1]
                share[i, j, k] = (share[i, j, k] + above) * scale
    return used


@compiled
def _span(polygon: Floats, count: int, axis: int, edges: Floats) -> tuple[int, int]:
    """The range of intervals that a polygon reaches. One more stands for all beyond the last edge."""
    if count < 3:
        return 0, 0
    low, high = np.inf, -np.inf
    for n in range(count):
        low, high = min(low, polygon[n, axis]), max(high, polygon[n, axis])
    first, last = 0, edges.size
    while first < last:
        middle = (first + last) // 2
        first, last = (middle + 1, last) if edges[middle] <= low else (first, middle)
    while last < edges.size and edges[last] < high:
        last += 1
    return max(first - 1, 0), last


@compiled
def _cut(polygon: Floats, count: int, axis: int, limit: float, side: float, out: Floats) -> int:
    """Sutherland-Hodgman: keep what is on one side of a plane. Returns the number of corners in `out`."""
    kept = 0
    for n in range(count):
        m = n + 1 if n + 1 < count else 0
        here, there = side * (polygon[n, axis] - limit), side * (polygon[m, axis] - limit)
        if here >= 0:
            for a in range(3):
                out[kept, a] = polygon[n, a]
            kept += 1
        if (here > 0 and there < 0) or (here < 0 and there > 0):
            along = here / (here - there)
            for a in range(3):
                out[kept, a] = polygon[n, a] + along * (polygon[m, a] - polygon[n, a])
            out[kept, axis] = limit
            kept += 1
    return kept


@compiled
def _measure(polygon: Floats, count: int, normal: Floats, centroid: Floats) -> float:
    """The area of a convex polygon with this unit normal. `centroid` receives its centroid."""
    total = cx = cy = cz = 0.0
    x, y, z = polygon[0, 0], polygon[0, 1], polygon[0, 2]
    for n in range(1, count - 1):
        ax, ay, az = polygon[n, 0] - x, polygon[n, 1] - y, polygon[n, 2] - z
        bx, by, bz = polygon[n + 1, 0] - x, polygon[n + 1, 1] - y, polygon[n + 1, 2] - z
        twice = abs(
            normal[0] * (ay * bz - az * by)
            + normal[1] * (az * bx - ax * bz)
            + normal[2] * (ax * by - ay * bx)
        )
        total += twice
        cx, cy, cz = cx + twice * (ax + bx), cy + twice * (ay + by), cz + twice * (az + bz)
    if total > 0:
        centroid[0], centroid[1], centroid[2] = (
            x + cx / (3 * total),
            y + cy / (3 * total),
            z + cz / (3 * total),
        )
    return total / 2
