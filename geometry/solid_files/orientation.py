"""From loose triangles to closed bodies whose normals point out of the material.

The order of a triangle's corners in a file is never trusted. A surface inside another is therefore a cavity.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from outcouple.geometry.errors import GeometryError
from outcouple.geometry.limits import check_bodies
from outcouple.solver.arrays import Array, Bools, Floats, Ints

# Corners are rounded to 0.001 nm. That joins them, and undoes single precision: 0.2 µm is 200 nm again.
DECIMALS = 3


def closed_bodies(triangles: Floats) -> list[Floats]:
    """Each body [triangle, corner, axis] with its cavities, whatever the order of triangles and corners."""
    points, corners, _ = unique_rows(np.round(triangles.reshape(-1, 3), DECIMALS) + 0.0)
    faces = _closed_faces(points, corners.reshape(-1, 3))
    edges = _edges(faces)
    order = np.argsort(edges, kind="stable")
    joined = np.flatnonzero(np.diff(edges[order]) == 0)
    left, right = order[joined], order[joined + 1]
    shell_of = _components(len(faces), left // 3, right // 3)
    check_bodies(shell_of.max() + 1)
    # Where more than two faces meet, the edge does not tell which of them continue each other.
    simple = np.isin(joined, np.concatenate([joined - 1, joined + 1]), invert=True)
    patch_of, flipped = _patches(len(faces), left[simple], right[simple])
    check_bodies(np.unique(patch_of).size)
    faces[flipped] = faces[flipped, ::-1]
    shells = [_outward(points[faces[members]], patch_of[members]) for members in _groups(shell_of)]
    return _with_cavities([shell for shell in shells if _volume(shell) > 1e-6])


def unique_rows(rows: Array) -> tuple[Array, Ints, Ints]:
    """The distinct rows, the place of each row among them, and their counts; much quicker than np.unique."""
    order = np.lexsort(rows.T)
    new = np.ones(len(rows), bool)
    new[1:] = np.any(rows[order[1:]] != rows[order[:-1]], axis=1)
    place = np.empty(len(rows), np.int64)
    place[order] = np.cumsum(new) - 1
    return rows[order[new]], place, np.bincount(place)


def _closed_faces(points: Floats, faces: Ints) -> Ints:
    """Faces with increasing corners, of which an even number meet at every edge."""
    faces = np.sort(faces, axis=1)
    faces, _, counts = unique_rows(faces[np.all(np.diff(faces, axis=1) > 0, axis=1)])
    if not len(faces):
        raise GeometryError("it encloses no volume. Check its unit.")
    # A repeated face is an exporter's slip, or the wall between two solids that touch.
    for candidate in (faces, faces[counts % 2 == 1]):
        edges, uses = np.unique(_edges(candidate), return_counts=True)
        if len(candidate) and np.all(uses % 2 == 0):
            return candidate
    edges, uses = np.unique(_edges(faces), return_counts=True)
    loose = edges[uses % 2 == 1]
    place = ", ".join(f"{value:g}" for value in points[loose[0] >> 32])
    raise GeometryError(
        f"its surface is open: {loose.size} edges border a gap, one of them at ({place}) nm. "
        "Close the surface, and export it as a watertight solid."
    )


def _edges(faces: Ints) -> Ints:
    """A number for each of a face's edges in turn. With increasing corners, the last runs backwards."""
    return np.asarray((faces[:, [0, 1, 0]] << 32) + faces[:, [1, 2, 2]]).ravel()


def _patches(count: int, left: Ints, right: Ints) -> tuple[Ints, Bools]:
    """The connected patch of each face, and which faces to flip so that every patch has one orientation."""
    # Nodes f and f + count are the two sides of face f. Neighbours agree if they run an edge opposite ways.
    disagree = (left % 3 == 2) == (right % 3 == 2)
    sides = _components(
        2 * count,
        np.concatenate([left // 3, left // 3 + count]),
        np.concatenate([right // 3 + count * disagree, right // 3 + count * ~disagree]),
    )
    front, back = sides[:count], sides[count:]
    if np.any(front == back):
        raise GeometryError(
            "its surface passes through itself, and has no inside. Repair it, and export it again."
        )
    return np.minimum(front, back), front > back


def _outward(shell: Floats, patch_of: Ints) -> Floats:
    patches = _groups(patch_of)
    if len(patches) == 1:
        return shell if _volume(shell) > 0 else shell[:, ::-1]
    from outcouple.geometry.solid_files.containment import is_inside  # loads Numba

    normals = np.cross(shell[:, 1] - shell[:, 0], shell[:, 2] - shell[:, 0])
    sizes = np.maximum(np.linalg.norm(normals, axis=1), 1e-30)
    largest = [members[sizes[members].argmax()] for members in patches]
    centres, step = shell[largest].mean(axis=1), 1e-4 * normals[largest] / sizes[largest, None]
    kept = [shell[:0]]
    for members, behind, ahead in zip(
        patches, is_inside(shell, centres - step), is_inside(shell, centres + step), strict=True
    ):
        if behind != ahead:  # or else it is a wall between two solids that touch
            kept.append(shell[members] if behind else shell[members, ::-1])
    return np.concatenate(kept)


def _with_cavities(shells: list[Floats]) -> list[Floats]:
    if not shells:
        raise GeometryError("it encloses no volume. Check its unit, and that it is a solid and not a sheet.")
    shells = sorted(shells, key=_volume, reverse=True)
    lows = np.array([shell.min(axis=(0, 1)) for shell in shells])
    highs = np.array([shell.max(axis=(0, 1)) for shell in shells])
    bodies: dict[int, list[Floats]] = {}
    for n, shell in enumerate(shells):
        around = np.flatnonzero(np.all((lows[:n] < lows[n]) & (highs[:n] > highs[n]), axis=1))
        parent = next((int(m) for m in around[::-1] if _encloses(shells[m], shell)), -1)
        if parent in bodies:
            bodies[parent].append(shell[:, ::-1])
        else:
            bodies[n] = [shell]
    return [np.concatenate(parts) for parts in bodies.values()]


def _encloses(outer: Floats, inner: Floats) -> bool:
    from outcouple.geometry.solid_files.containment import is_inside  # loads Numba

    corners = inner.reshape(-1, 3)
    return bool(is_inside(outer, corners[:: 1 + len(corners) // 10_000]).all())


def _volume(triangles: Floats) -> float:
    return float(np.linalg.det(triangles - triangles[:1, :1]).sum()) / 6


def _components(count: int, left: Ints, right: Ints) -> Ints:
    links = coo_array((np.ones(left.size, bool), (left, right)), shape=(count, count))
    return np.asarray(connected_components(links.tocsr(), directed=False)[1])


def _groups(labels: Ints) -> list[Ints]:
    order = np.argsort(labels, kind="stable")
    return list(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1))
