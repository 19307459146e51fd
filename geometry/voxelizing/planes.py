"""The voxels of one plane of cells at a time, so that no array is ever the size of the grid."""

import hashlib
from dataclasses import dataclass

import numpy as np

from outcouple.geometry.errors import GeometryError
from outcouple.geometry.meshing.surfaces import Surfaces
from outcouple.geometry.scene.scene import Layers, Scene
from outcouple.geometry.voxelizing.averaging import average_plane
from outcouple.geometry.voxelizing.clipping import clip_body
from outcouple.geometry.voxelizing.painting import Canvas, Stamp
from outcouple.geometry.voxelizing.subgrid import SAME_NM, SubAxis, distinct, half_step_marks
from outcouple.solver.arrays import Bools, Floats
from outcouple.solver.yee.grid import Grid


class Body:
    """A closed surface, and where its copies are."""

    def __init__(self, triangles: Floats, offsets: Floats, filling: Layers) -> None:
        self.offsets, self.filling = offsets, filling
        lows, highs = triangles.min(axis=1), triangles.max(axis=1)
        self.low, self.high = lows.min(axis=0), highs.max(axis=0)
        flat = highs - lows < SAME_NM / 10
        self.faces = [distinct(lows[flat[:, a], a]) for a in range(3)]
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        sizes = np.linalg.norm(normals, axis=1)
        # A face normal to x or y has no prism under it, and `Canvas` finds its area.
        kept = ~flat[:, :2].any(axis=1) & (sizes > 0)
        self._triangles, self._slanted = triangles[kept], ~flat[kept, 2]
        self._normals = normals[kept] / sizes[kept, None]
        self._starts, self._ends = lows[kept, 0], highs[kept, 0]
        facing_x = abs(normals[:, 0]) > 1e-12 * sizes
        self._changes = np.sort(lows[facing_x, 0]), np.sort(highs[facing_x, 0])

    def place(self, x: Floats) -> Floats:
        """The local marks `x` [copy, mark], but one value for a stretch where the section is constant.

        The patch round a field of pillars would otherwise tell all of their planes apart.
        """
        begun = np.searchsorted(self._changes[0], x[:, -1:] + SAME_NM)
        ended = np.searchsorted(self._changes[1], x[:, :1] - SAME_NM)
        return np.where(begun == ended, begun, x)

    def stamp(self, x: Floats, y: Floats, z: Floats) -> Stamp:
        near = (self._starts < x[-1]) & (self._ends > x[0])
        return Stamp.of(*clip_body(self._triangles[near], self._normals[near], self._slanted[near], x, y, z))


@dataclass(frozen=True)
class Plane:
    """The marks along x of one plane of cells, and the copies of bodies that reach it, in painting order."""

    marks: Floats
    copies: list[tuple[int, Body, Floats]]

    def key(self) -> bytes:
        """Equal for planes that hold the same, as those a period apart do."""
        digest = hashlib.sha256()
        for number, body, offsets in self.copies:
            layout = np.hstack([body.place(self.marks - offsets[:, :1]), offsets[:, 1:]])
            digest.update(f"{number} {len(offsets)}".encode() + _rounded(layout))
        return digest.digest()


class Slicer:
    def __init__(self, scene: Scene, surfaces: Surfaces, grid: Grid) -> None:
        _check_match(scene, surfaces)
        self._layers = Layers(interfaces=surfaces.interfaces, regions=scene.layers.regions)
        self._regions = scene.region_count
        self._marks = [half_step_marks(nodes) for nodes in grid.nodes]
        start, end = (np.array([marks[n] for marks in self._marks]) for n in (0, -1))
        self._bodies: list[Body] = []
        for solid, bodies in zip(scene.solids, surfaces.solids, strict=True):
            for triangles in bodies:
                body = Body(triangles, np.array(solid.offsets), solid.filling)
                body.offsets = body.offsets[
                    _reaches(body.offsets + body.low, body.offsets + body.high, start, end)
                ]
                self._bodies.append(body)

    def plane(self, i: int) -> Plane:
        marks = self._marks[0][2 * i : 2 * i + 4]
        copies = []
        for number, body in enumerate(self._bodies):
            x = body.offsets[:, :1]
            offsets = body.offsets[_reaches(x + body.low[0], x + body.high[0], marks[0], marks[-1])]
            if len(offsets):
                copies.append((number, body, offsets))
        return Plane(marks, copies)

    def heights(self, plane: Plane) -> range:
        """The cells along z in which the plane may differ from the flat layers."""
        if not plane.copies:
            return range(0)
        low = min(offsets[:, 2].min() + body.low[2] for _, body, offsets in plane.copies)
        high = max(offsets[:, 2].max() + body.high[2] for _, body, offsets in plane.copies)
        marks = self._marks[2]
        cells = np.flatnonzero((marks[:-2:2] < high) & (marks[3::2] > low))
        return range(cells[0], cells[-1] + 1)

    def flat(self) -> tuple[Floats, ...]:
        """The fill and the normals of the layers alone, at every height, for one cell along y."""
        plane = Plane(self._marks[0][:4], [])
        return self._voxels(plane, self._marks[1][:4], self._marks[2])

    def voxels(self, plane: Plane, heights: range) -> tuple[Floats, ...]:
        return self._voxels(plane, self._marks[1], self._marks[2][2 * heights.start : 2 * heights.stop + 2])

    def _voxels(self, plane: Plane, y: Floats, z: Floats) -> tuple[Floats, ...]:
        faces: list[list[Floats]] = [[np.zeros(0)], [np.zeros(0)], [np.array(self._layers.interfaces)]]
        for _, body, offsets in plane.copies:
            faces[2].append(np.array(body.filling.interfaces))
            for a in range(3):
                faces[a].append(np.add.outer(distinct(offsets[:, a]), body.faces[a]).ravel())
        axes = tuple(
            SubAxis.cut(marks, np.concatenate(cuts))
            for marks, cuts in zip((plane.marks, y, z), faces, strict=True)
        )
        canvas = Canvas(axes, self._layers.region_at(axes[2].centres), self._regions)
        for _, body, offsets in plane.copies:
            _paint_copies(canvas, body, offsets)
        return average_plane(canvas)


def _paint_copies(canvas: Canvas, body: Body, offsets: Floats) -> None:
    edges = [axis.edges for axis in canvas.axes]
    filling = body.filling.region_at(canvas.axes[2].centres).astype(np.int32)
    starts = [np.searchsorted(edges[a][1:], offsets[:, a] + body.low[a] + SAME_NM) for a in range(3)]
    stops = [np.searchsorted(edges[a][:-1], offsets[:, a] + body.high[a] - SAME_NM) for a in range(3)]
    stamps: dict[tuple[bytes, ...], Stamp] = {}  # copies that sit alike among the sub-cells are clipped once
    for offset, start, stop in zip(offsets, np.transpose(starts), np.transpose(stops), strict=True):
        if np.all(start < stop):
            local = [edges[a][start[a] : stop[a] + 1] - offset[a] for a in range(3)]
            key = tuple(map(_rounded, local))
            if key not in stamps:
                stamps[key] = body.stamp(*local)
            canvas.paint(stamps[key], tuple(start), offset, filling)


def _reaches(low: Floats, high: Floats, start: Floats, end: Floats) -> Bools:
    return np.asarray(np.all((low < end - SAME_NM) & (high > start + SAME_NM), axis=1))


def _rounded(positions: Floats) -> bytes:
    """To 2^-24 nm, which no round decimal length is midway between."""
    return bytes(np.rint(positions * 2**24).astype(np.int64).tobytes())


def _check_match(scene: Scene, surfaces: Surfaces) -> None:
    same = surfaces.interfaces == scene.layers.interfaces and len(surfaces.solids) == len(scene.solids)
    for solid, bodies in zip(scene.solids, surfaces.solids, strict=False):
        corners = np.concatenate(bodies)
        same &= np.allclose(
            [corners.min(axis=(0, 1)), corners.max(axis=(0, 1))], solid.shape.bounds(), 0, 1e-4
        )
    if not same:
        raise GeometryError("The mesh is that of another scene. Build it again.")
