"""A scene's layers and one copy of each solid, built and meshed by gmsh.

Cutting thousands of holes from a film takes gmsh minutes, so nothing is cut: the voxelizer paints the copies.
Curved surfaces are meshed in rings of flat facets, a quadrant at a time, which keeps every mirror symmetry.
"""

import math
from itertools import pairwise
from pathlib import Path
from typing import Any, assert_never

import numpy as np

from outcouple.geometry.errors import GeometryError
from outcouple.geometry.gmsh_session import TRIANGLE, gmsh_session
from outcouple.geometry.meshing.prisms import prism_faces
from outcouple.geometry.scene.base import SAME_NM, BaseShape
from outcouple.geometry.scene.scene import Scene
from outcouple.geometry.scene.shapes import Block, Cap, Frustum, SolidFile, Sphere, hexagon
from outcouple.geometry.scene.swept import Prism, Turned
from outcouple.solver.arrays import Floats
from outcouple.solver.atomic_write import replacing

# Facets to a quarter turn. A circle then lacks 0.01% of its area, and a sphere 0.06% of its volume.
CIRCLE_FACETS, SPHERE_FACETS = 64, 40
# A large shape gets more facets, within a limit, to keep them this close to the true surface.
SAG_NM = 0.05
# How far the blocks that stand for the unbounded layers reach beyond the solids.
MARGIN_NM = 500.0

Point = tuple[float, float, float]


def build_mesh(scene: Scene, path: str | Path) -> None:
    """Write a .msh file with the physical surfaces "layer N" and "solid N body M"."""
    with gmsh_session() as gmsh, replacing(Path(path), ".msh") as scratch:
        geo = gmsh.model.geo
        groups = {f"layer {n}": _block(geo, block) for n, block in enumerate(_layer_blocks(scene))}
        normals: dict[int, Floats] = {}
        for n, solid in enumerate(scene.solids):
            if isinstance(solid.shape, Prism):
                normals |= (own := prism_faces(geo, solid.shape))
                groups[f"solid {n} body 0"] = list(own)
            elif not isinstance(solid.shape, SolidFile):
                groups[f"solid {n} body 0"] = _parametric(geo, solid.shape)
        for faces in groups.values():
            geo.addVolume([geo.addSurfaceLoop(faces)])
        geo.synchronize()
        gmsh.model.mesh.generate(2)
        for n, solid in enumerate(scene.solids):
            if isinstance(solid.shape, SolidFile):
                for m, body in enumerate(solid.shape.bodies()):
                    groups[f"solid {n} body {m}"] = [_discrete(gmsh.model, body)]
            else:
                _turn_outward(gmsh.model.mesh, groups[f"solid {n} body 0"], solid.shape, normals)
        for name, faces in groups.items():
            gmsh.model.addPhysicalGroup(2, faces, name=name)
        try:
            gmsh.write(str(scratch))
        except Exception as error:  # gmsh raises nothing more specific
            raise GeometryError(f"The mesh {path} cannot be written: {error}") from None


def _layer_blocks(scene: Scene) -> list[Block]:
    bounds = scene.bounds()
    low, high = (np.zeros((2, 3)) if bounds is None else bounds) + np.array([[-MARGIN_NM], [MARGIN_NM]])
    interfaces = scene.layers.interfaces
    bottom = min([low[2], *(z - MARGIN_NM for z in interfaces)])
    top = max([high[2], *(z + MARGIN_NM for z in interfaces)])
    return [
        Block(low=(low[0], low[1], below), high=(high[0], high[1], above))
        for below, above in pairwise((bottom, *interfaces, top))
    ]


def _parametric(geo: Any, shape: Frustum | Block | Sphere | Cap | Turned) -> list[int]:
    if isinstance(shape, Block):
        return _block(geo, shape)
    if isinstance(shape, Sphere):
        facets = _facets(shape.radius, SPHERE_FACETS, 4 * SPHERE_FACETS)
        heights = shape.radius * np.sin(np.arange(-facets, facets + 1) / facets * np.pi / 2)
        profile = [(math.sqrt((shape.radius - z) * (shape.radius + z)), z) for z in heights]
    elif isinstance(shape, Cap):
        facets = _facets(shape.bounds()[1, 0], SPHERE_FACETS, 4 * SPHERE_FACETS)
        foot = math.atan2(shape.width / 2, shape.radius - shape.height)  # from the top, at the ball's centre
        # One that bulges has a ring at its widest.
        ends = [foot, *[math.pi / 2] * (shape.height > shape.radius + SAME_NM), 0]
        angles = [own for pair in pairwise(ends) for own in np.linspace(*pair, facets + 1)[1:].tolist()]
        rings = [
            (shape.radius * math.sin(own), shape.height - shape.radius * (1 - math.cos(own)))
            for own in angles
        ]
        profile = [(shape.width / 2, 0.0), *rings]
    elif isinstance(shape, Frustum):
        profile = [(shape.radius_bottom, shape.z_bottom), (shape.radius_top, shape.z_top)]
        if shape.outline == "square":
            return _loft(geo, [_rectangle((-r, -r), (r, r), z) for r, z in profile])
        if shape.outline == "hexagonal":
            return _loft(geo, [[(x, y, z) for x, y in hexagon(r)] for r, z in profile])
        facets = _facets(max(shape.radius_bottom, shape.radius_top), CIRCLE_FACETS, 8 * CIRCLE_FACETS)
    elif isinstance(shape, Turned):
        profile = list(zip(shape.growths, shape.heights, strict=True))
        facets = _facets(max(shape.growths), SPHERE_FACETS, 4 * SPHERE_FACETS)
    else:
        assert_never(shape)
    return _loft(geo, [[(r, 0, z), (0, r, z), (-r, 0, z), (0, -r, z)] for r, z in profile], facets)


def _facets(radius: float, fewest: int, most: int) -> int:
    return min(max(math.ceil(math.pi / 4 * math.sqrt(radius / (2 * SAG_NM))), fewest), most)


def _rectangle(low: tuple[float, ...], high: tuple[float, ...], z: float) -> list[Point]:
    return [(low[0], low[1], z), (high[0], low[1], z), (high[0], high[1], z), (low[0], high[1], z)]


def _block(geo: Any, block: Block) -> list[int]:
    return _loft(geo, [_rectangle(block.low, block.high, z) for z in (block.low[2], block.high[2])])


def _loft(geo: Any, rings: list[list[Point]], arc_facets: int = 0) -> list[int]:
    """The faces through rings of corners, joined by lines or by arcs. An end ring may be a tip."""
    faces: list[int] = []
    corners: list[list[int]] = []
    rims: list[list[list[int]]] = []
    sides = len(rings[0])
    for n, ring in enumerate(rings):
        if ring[0] == ring[2]:
            corners.append([geo.addPoint(*ring[0])] * sides)
            rims.append([[]] * sides)
            continue
        points = [geo.addPoint(*point) for point in ring]
        ends = list(pairwise([*points, points[0]]))
        if arc_facets or sides > 4:
            centre = geo.addPoint(0, 0, ring[0][2])
            edges = [_arc(geo, a, centre, b, arc_facets) if arc_facets else _line(geo, a, b) for a, b in ends]
            if n in (0, len(rings) - 1):
                spokes = [_line(geo, centre, point) for point in points]
                faces += (_patch(geo, [spokes[q], edges[q], -spokes[(q + 1) % sides]]) for q in range(sides))
        else:
            edges = [_line(geo, start, end) for start, end in ends]
            faces.append(_patch(geo, edges))
        corners.append(points)
        rims.append([[edge] for edge in edges])
    for (lower, lower_rim), (upper, upper_rim) in pairwise(zip(corners, rims, strict=True)):
        risers = [_line(geo, start, end) for start, end in zip(lower, upper, strict=True)]
        for q in range(sides):
            loop = [risers[q], *upper_rim[q], -risers[(q + 1) % sides], *(-edge for edge in lower_rim[q])]
            # gmsh meshes a face with three sides as a fan from the corner where its loop starts.
            faces.append(_patch(geo, loop if upper_rim[q] else loop[1:] + loop[:1]))
    return faces


def _line(geo: Any, start: int, end: int) -> int:
    line = geo.addLine(start, end)
    geo.mesh.setTransfiniteCurve(line, 2)
    return int(line)


def _arc(geo: Any, start: int, centre: int, end: int, facets: int) -> int:
    arc = geo.addCircleArc(start, centre, end)
    geo.mesh.setTransfiniteCurve(arc, facets + 1)
    return int(arc)


def _patch(geo: Any, loop: list[int]) -> int:
    """A face that is meshed with the nodes of its edges only."""
    face = geo.addSurfaceFilling([geo.addCurveLoop(loop)])
    geo.mesh.setTransfiniteSurface(face)
    return int(face)


def _discrete(model: Any, triangles: Floats) -> int:
    face = model.addDiscreteEntity(2)
    points, corners = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)
    first = int(model.mesh.getMaxNodeTag()) + 1
    model.mesh.addNodes(2, face, first + np.arange(len(points)), points.ravel())
    model.mesh.addElementsByType(face, TRIANGLE, [], first + corners.ravel())
    return int(face)


def _turn_outward(mesh: Any, faces: list[int], shape: BaseShape, normals: dict[int, Floats]) -> None:
    """A face that is not in `normals` belongs to a shape whose sections are convex round its axis."""
    for face in faces:
        a, b, c = (mesh.getNode(node)[0] for node in mesh.getElementsByType(TRIANGLE, face)[1][:3])
        is_level = np.ptp([a[2], b[2], c[2]]) < SAME_NM / 1e3
        away = ((a + b + c) / 3 - shape.centre) * ((0, 0, 1) if is_level else (1, 1, 0))
        if np.cross(b - a, c - a) @ normals.get(face, away) < 0:
            mesh.reverse([(2, face)])
