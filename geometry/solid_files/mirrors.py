"""The mirror planes of a solid whose facets need not share them."""

from collections.abc import Callable

import numpy as np

from outcouple.solver.arrays import Bools, Floats

_SAG, _MOST_SAG_NM = 1e-3, 2.0  # of half its size. gmsh's facets lie within 0.06% of a sphere's radius
_EXACT_NM = 0.01
_MOST_TRIANGLES = 300_000  # more would take minutes to compare


def slack_nm(bounds: Floats) -> float:
    """By which a surface may differ from its image."""
    return float(np.clip(_SAG * np.ptp(bounds, axis=0).max() / 2, _EXACT_NM, _MOST_SAG_NM))


def drawn_centre(bounds: Floats) -> Floats:
    """The middle of its box, which the facets have moved off the round number at which it was drawn."""
    middle, slack = bounds.mean(axis=0), slack_nm(bounds)
    rounded = np.array([middle.round(digits) for digits in range(-9, 3)])
    return np.asarray(rounded[(abs(rounded - middle) <= slack).argmax(axis=0), range(3)] + 0.0)


def is_mirrored(triangles: Floats, contains: Callable[[Floats], Bools], azimuth_deg: float) -> bool:
    """Points just under and over each facet must have images that are inside and outside as they are."""
    if len(triangles) > _MOST_TRIANGLES:
        return False
    bounds = np.array([triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))])
    middles, slack = triangles.mean(axis=1), slack_nm(bounds)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    points = []
    for side in (-1, 1):
        further = middles + side * slack * normals
        # A foil or a slit that is thinner than the slack would be stepped over.
        is_thin = contains(further) != (side < 0)
        points.append(np.where(is_thin[:, None], middles + side * _EXACT_NM * normals, further))
    own, turn = np.concatenate(points), np.radians(azimuth_deg)
    across = np.array([-np.sin(turn), np.cos(turn), 0])
    images = own - 2 * np.outer((own - drawn_centre(bounds)) @ across, across)
    return bool(np.array_equal(contains(own), contains(images)))
