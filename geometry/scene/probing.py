"""Questions about a scene that need no mesh: what is at a point, and how far the nearest interface is."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from outcouple.geometry.scene.scene import Scene, Solid
from outcouple.solver.arrays import Floats, Ints


def region_at(scene: Scene, points: ArrayLike) -> Ints:
    """The region at each of the points [..., axis]. One on a surface is outside, but on a `Prism`'s side."""
    flat = np.asarray(points, dtype=float).reshape(-1, 3)
    regions = scene.layers.region_at(flat[:, 2])
    for solid in scene.solids:
        shape, filling = solid.shape, solid.filling
        for near, local in _near_each_copy(solid, flat, 0.0):
            inside = shape.contains(local)
            regions[near[inside]] = filling.region_at(flat[near[inside], 2])
    return regions.reshape(np.shape(points)[:-1])


def clearance(scene: Scene, points: ArrayLike, limit: float = 200.0) -> Floats:
    """A distance from each of the points [..., axis], at most `limit`, within which there is no interface."""
    flat = np.asarray(points, dtype=float).reshape(-1, 3)
    heights = flat[:, 2:]
    distance = abs(heights - scene.layers.interfaces).min(axis=1, initial=limit)
    for solid in scene.solids:
        to_filling = abs(heights - solid.filling.interfaces).min(axis=1, initial=limit)
        for near, local in _near_each_copy(solid, flat, limit):
            signed = solid.shape.signed_distance(local)
            # Deep inside a solid, whatever it covers is gone.
            within = np.minimum(-signed, to_filling[near])
            distance[near] = np.where(signed < 0, within, np.minimum(signed, distance[near]))
    return np.asarray(distance.reshape(np.shape(points)[:-1]))


def cross_section(scene: Scene, x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Ints:
    """The regions on a plane: give one coordinate as a number, and the two others as arrays."""
    axes = [np.asarray(values, dtype=float) for values in (x, y, z)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return region_at(scene, points).reshape([values.size for values in axes if values.ndim])


def _near_each_copy(solid: Solid, points: Floats, margin: float) -> Iterator[tuple[Ints, Floats]]:
    """Which points are within `margin` of each copy's bounding box, and where they are as seen from it."""
    if not len(points):
        return
    low, high = solid.shape.bounds() + np.array([[-margin], [margin]])
    offsets = np.array(solid.offsets)
    reached = np.all((offsets + low <= points.max(axis=0)) & (offsets + high >= points.min(axis=0)), axis=1)
    order = np.argsort(points[:, 0])
    x = points[order, 0]
    for offset in offsets[reached]:
        strip = order[
            np.searchsorted(x, offset[0] + low[0]) : np.searchsorted(x, offset[0] + high[0], "right")
        ]
        local = points[strip] - offset
        near = np.all((low <= local) & (local <= high), axis=1)
        if near.any():
            yield strip[near], local[near]
