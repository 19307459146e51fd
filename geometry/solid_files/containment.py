"""Whether points are inside a closed surface of triangles, and how near they are to it."""

import numpy as np

from outcouple.geometry.compiled import compiled
from outcouple.solver.arrays import Bools, Floats, Ints

# Moves a point off the edges and corners that round coordinates so often lie exactly under.
NUDGE_NM = np.array([np.sqrt(2), np.e, np.pi]) * 1e-7


def is_inside(triangles: Floats, points: Floats) -> Bools:
    """A ray straight up from inside crosses the surface an odd number of times, however that is oriented."""
    order = np.argsort(points[:, 1])
    nudged = points[order] + NUDGE_NM
    heights = triangles[..., 1]
    starts, stops = (np.searchsorted(nudged[:, 1], y) for y in (heights.min(axis=1), heights.max(axis=1)))
    inside = np.empty(len(points), bool)
    inside[order] = _odd_crossings(np.ascontiguousarray(triangles), nudged, starts, stops)
    return inside


def distance_bound(triangles: Floats, points: Floats) -> Floats:
    """No triangle is nearer than its plane, or than its bounding box."""
    lows, highs = triangles.min(axis=1), triangles.max(axis=1)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    levels = (normals * triangles[:, 0]).sum(axis=1)
    bounds = []
    for point in points:
        to_boxes = np.linalg.norm(np.clip(point, lows, highs) - point, axis=1)
        bounds.append(np.maximum(to_boxes, abs(normals @ point - levels)).min())
    return np.array(bounds)


@compiled
def _odd_crossings(triangles: Floats, points: Floats, starts: Ints, stops: Ints) -> Bools:
    odd = np.zeros(points.shape[0], np.bool_)
    for t in range(triangles.shape[0]):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for p in range(starts[t], stops[t]):
            x, y, z = points[p, 0], points[p, 1], points[p, 2]
            # The point's barycentric coordinates in the triangle's shadow, not yet normalised.
            u = (b[0] - x) * (c[1] - y) - (b[1] - y) * (c[0] - x)
            v = (c[0] - x) * (a[1] - y) - (c[1] - y) * (a[0] - x)
            w = (a[0] - x) * (b[1] - y) - (a[1] - y) * (b[0] - x)
            if u * v > 0 and u * w > 0 and (u * a[2] + v * b[2] + w * c[2]) / (u + v + w) > z:
                odd[p] = not odd[p]
    return odd
