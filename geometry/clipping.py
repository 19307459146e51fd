"""The exact share of each sub-cell that lies inside a closed surface.

Triangles are clipped to the sub-cells. By the divergence theorem a piece adds the signed volume of the prism
under it: part of its own sub-cell, and all of those below.
"""

import numpy as np
from numba import njit

from outcouple.solver.arrays import Bools, Floats, Ints

# The columns of a table of moments. Each is a sum over the pieces in a sub-cell, weighted by their areas.
AREA, CENTROID, NORMAL, NORMAL_SQUARED, MOMENTS = 0, 1, 4, 7, 10
# A share this close to 0 or 1 is rounding.
PURE = 1e-7


@njit(cache=True)
def clip_body(
    triangles: Floats, slanted: Bools, x: Floats, y: Floats, z: Floats
) -> tuple[Floats, Ints, Floats]:
    """The share of each sub-cell between these edges, its row of moments or -1, and the moments.

    Only `slanted` triangles have moments: the others lie between sub-cells.
    """
    nx, ny, nz = x.size - 1, y.size - 1, z.size - 1
    share = np.zeros((nx, ny, nz))
    shadow = np.zeros((nx, ny, nz + 1))  # the last layer takes everything above
    rows = np.full((nx, ny, nz), -1, np.int32)
    moments = np.empty((nx * ny * nz, MOMENTS))  # memory is only touched where a row is used
    used = 0
    work = np.empty((4, 12, 3))
    strip, column, piece, spare = work[0], work[1], work[2], work[3]
    normal, centroid = np.empty(3), np.empty(3)
    for t in range(triangles.shape[0]):
        triangle = triangles[t]
        if _area(triangle, 1, normal) == 0.0:
            continue
        normal /= np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2)
        first, last = _span(triangle, 3, 0, x)
        for i in range(first, min(last, nx)):
            in_strip = _between(triangle, 3, 0, x[i], x[i + 1], strip, spare)
            start, stop = _span(strip, in_strip, 1, y)
            for j in range(start, min(stop, ny)):
                in_column = _between(strip, in_strip, 1, y[j], y[j + 1], column, spare)
                lowest, highest = _span(column, in_column, 2, z)
                for k in range(lowest, highest):
                    count = _between(column, in_column, 2, z[k], z[k + 1] if k < nz else np.inf, piece, spare)
                    area = _measure(piece, count, centroid)
                    shadow[i, j, k] += area * normal[2]
                    if k == nz or area == 0.0:
                        continue
                    share[i, j, k] += area * normal[2] * (centroid[2] - z[k]) / (z[k + 1] - z[k])
                    if not slanted[t]:
                        continue
                    if rows[i, j, k] < 0:
                        rows[i, j, k] = used
                        moments[used] = 0.0
                        used += 1
                    row = rows[i, j, k]
                    moments[row, AREA] += area
                    for a in range(3):
                        moments[row, CENTROID + a] += area * centroid[a]
                        moments[row, NORMAL + a] += area * normal[a]
                        moments[row, NORMAL_SQUARED + a] += area * normal[a] ** 2
    for i in range(nx):
        for j in range(ny):
            above, scale = 0.0, 1 / ((x[i + 1] - x[i]) * (y[j + 1] - y[j]))
            for k in range(nz - 1, -1, -1):
                above += shadow[i, j, k + 1]
                share[i, j, k] = (share[i, j, k] + above) * scale
    return share, rows, moments[:used]


@njit(cache=True)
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


@njit(cache=True)
def _between(
    polygon: Floats, count: int, axis: int, low: float, high: float, out: Floats, spare: Floats
) -> int:
    """Sutherland-Hodgman clipping to low <= coordinate <= high. Returns the number of corners in `out`."""
    for limit, side, source, target in ((low, 1.0, polygon, spare), (high, -1.0, spare, out)):
        kept = 0
        for n in range(count):
            following = n + 1 if n + 1 < count else 0
            here, there = side * (source[n, axis] - limit), side * (source[following, axis] - limit)
            if here >= 0:
                for a in range(3):
                    target[kept, a] = source[n, a]
                kept += 1
            if (here > 0 and there < 0) or (here < 0 and there > 0):
                for a in range(3):
                    target[kept, a] = source[n, a] + here / (here - there) * (
                        source[following, a] - source[n, a]
                    )
                target[kept, axis] = limit
                kept += 1
        count = kept
    return count


@njit(cache=True)
def _area(polygon: Floats, n: int, vector: Floats) -> float:
    """The area of the triangle of corners 0, n and n + 1. `vector` receives its vector area."""
    for a in range(3):
        b, c = (a + 1) % 3, (a + 2) % 3
        vector[a] = (polygon[n, b] - polygon[0, b]) * (polygon[n + 1, c] - polygon[0, c]) / 2
        vector[a] -= (polygon[n, c] - polygon[0, c]) * (polygon[n + 1, b] - polygon[0, b]) / 2
    return float(np.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2))


@njit(cache=True)
def _measure(polygon: Floats, count: int, centroid: Floats) -> float:
    """The area of a convex polygon. `centroid` receives its centroid."""
    total = cx = cy = cz = 0.0
    for n in range(1, count - 1):
        area = _area(polygon, n, centroid)
        total += area
        cx += area * (polygon[0, 0] + polygon[n, 0] + polygon[n + 1, 0])
        cy += area * (polygon[0, 1] + polygon[n, 1] + polygon[n + 1, 1])
        cz += area * (polygon[0, 2] + polygon[n, 2] + polygon[n + 1, 2])
    if total > 0:
        centroid[0], centroid[1], centroid[2] = cx / (3 * total), cy / (3 * total), cz / (3 * total)
    return total
