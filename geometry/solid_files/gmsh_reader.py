"""The program that turns a STEP, .geo or .msh file into triangles, one array for each of its volumes.

`read` runs it as: gmsh_reader PATH KIND UNIT_NM GROUP ANSWER.npz
"""

import math
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np

from outcouple.geometry.errors import GeometryError
from outcouple.geometry.gmsh_session import gmsh_session
from outcouple.geometry.limits import check_bodies, check_triangles
from outcouple.geometry.solid_files.orientation import unique_rows
from outcouple.geometry.solid_files.step_units import step_unit_mm
from outcouple.solver.arrays import Floats, Ints

# With this many facets to a full turn, a meshed sphere lacks 0.1% of its volume.
FACETS_TO_A_TURN = 128
SMALLEST_FACET_NM = 0.25  # the curvature at a tip is infinite
OCC_UNITS_MM = {"UM": 1e-3, "MM": 1.0, "CM": 10.0, "INCH": 25.4, "FT": 304.8, "M": 1e3, "KM": 1e6}
_LARGEST_UNIT_NM = 1e8
_DRAW_LARGER = "OpenCASCADE loses lengths under 1e-7, so draw in µm or nm, and give that unit."
_PIECE = re.compile(
    rb"\b(?:Box|Sphere|Cylinder|Cone|Torus|Wedge|Point|Extrude|Boolean\w+|For|Duplicata|Include)\b"
)
SEGMENT = 1  # gmsh's number for the element type


def read_parts(path: Path, kind: str, unit_nm: float, group: str) -> list[Floats]:
    with gmsh_session() as gmsh:
        scale = 1.0
        try:
            if kind == "STEP":
                scale = _import_step(gmsh, path, unit_nm)
            else:
                gmsh.option.setNumber("Geometry.AutoCoherence", 1)  # gmsh's default, which scripts expect
                gmsh.merge(str(path))
            if kind != ".msh":
                _mesh_surfaces(gmsh, unit_nm * scale)
        except Exception as error:  # gmsh raises nothing more specific
            reason = "".join(c for c in str(error)[:300] if c.isprintable()) or "no reason given"
            remedy = "Correct it, or export it again."
            if kind == ".geo" and unit_nm > _LARGEST_UNIT_NM:
                remedy = _DRAW_LARGER
            raise GeometryError(f"gmsh cannot use it as a {kind} file ({reason}). {remedy}") from None
        # What it loses between two pieces leaves no trace in the model.
        script = path.read_bytes() if kind == ".geo" and unit_nm > _LARGEST_UNIT_NM else b""
        if b'"OpenCASCADE"' in script and len(_PIECE.findall(script)) > 1:
            raise GeometryError(f"it is drawn in metres. {_DRAW_LARGER}")
        parts = _chosen_faces(gmsh.model, kind, group)
        check_triangles(sum(map(len, parts)))
        tags, coordinates, _ = gmsh.model.mesh.getNodes()
        order = np.argsort(tags)
        points = coordinates.reshape(-1, 3)[order] * scale
        return [points[np.searchsorted(tags[order], faces)] for faces in parts]


def _import_step(gmsh: Any, path: Path, unit_nm: float) -> float:
    """The factor back to the numbers as they are written, since the user's unit applies to those."""
    written = step_unit_mm(path.read_bytes())
    # OpenCASCADE takes what is under 1e-7 for a point, so a drawing in metres is enlarged.
    wanted = written * (1e-6 if unit_nm > _LARGEST_UNIT_NM else 1)
    name = min(OCC_UNITS_MM, key=lambda own: abs(math.log(OCC_UNITS_MM[own] / wanted)))
    gmsh.option.setString("Geometry.OCCTargetUnit", name)
    gmsh.model.occ.importShapes(str(path), highestDimOnly=False, format="step")
    gmsh.model.occ.synchronize()
    return OCC_UNITS_MM[name] / written


def _mesh_surfaces(gmsh: Any, unit_nm: float) -> None:
    gmsh.option.setNumber("General.NumThreads", 1)
    gmsh.option.setNumber("Mesh.MeshSizeFromCurvature", FACETS_TO_A_TURN)
    gmsh.option.setNumber("Mesh.MinimumCirclePoints", FACETS_TO_A_TURN)
    gmsh.option.setNumber("Mesh.MeshSizeMin", SMALLEST_FACET_NM / unit_nm)
    gmsh.option.setNumber("Mesh.MeshSizeExtendFromBoundary", 0)  # flat faces need no small triangles
    built_in = set(gmsh.model.getEntities(2)) - set(gmsh.model.occ.getEntities(2))
    if any(gmsh.model.getType(*own) == "Surface" for own in built_in):
        # That kernel's curvature is unbounded at a patch's corners, so the facets follow the edges instead.
        gmsh.option.setNumber("Mesh.MeshSizeFromCurvature", 0)
        gmsh.option.setNumber("Mesh.MinimumCurvePoints", FACETS_TO_A_TURN // 2)
        _size_the_patches(gmsh.model, built_in)
    gmsh.model.mesh.generate(2)


def _size_the_patches(model: Any, surfaces: set[tuple[int, int]]) -> None:
    """Each curved one gets facets as long as those of its coarsest curved edge."""
    model.mesh.generate(1)
    steps = {}
    for _, curve in model.getEntities(1):
        if model.getType(1, curve) != "Line":
            ends = model.mesh.getElementsByType(SEGMENT, curve)[1].reshape(-1, 2)
            lengths = [math.dist(*(model.mesh.getNode(node)[0] for node in pair)) for pair in ends]
            steps[curve] = max(lengths, default=math.inf)
    sizes = {}
    for surface in (own for own in surfaces if model.getType(*own) == "Surface"):
        edges = [curve for _, curve in model.getBoundary([surface], oriented=False)]
        sizes[surface] = max((steps[curve] for curve in edges if curve in steps), default=math.inf)
        sizes |= {(1, curve): min(sizes[surface], sizes.get((1, curve), math.inf)) for curve in edges}
    model.mesh.clear()
    model.mesh.setSizeCallback(lambda *at: min(at[-1], sizes.get(at[:2], math.inf)))


def _chosen_faces(model: Any, kind: str, group: str) -> list[Ints]:
    volumes = [
        tag for _, tag in model.getEntities(3) if kind != ".msh" or len(model.mesh.getElementTypes(3, tag))
    ]
    if not volumes:
        surfaces = _members(model, 2, group) if group else [tag for _, tag in model.getEntities(2)]
        parts = [_surface_faces(model.mesh, surfaces)]
    else:
        untagged = [tag for tag in volumes if not len(model.getPhysicalGroupsForEntity(3, tag))]
        # A drawing with no groups at all is plainly one solid. A mesh often includes the air round it.
        if untagged and (kind == ".msh" or len(untagged) < len(volumes)):
            raise GeometryError(
                f"it has untagged volumes ({', '.join(map(str, untagged[:10]))}), so their material is "
                "unknown. Put every volume in a Physical Volume."
            )
        if group or not untagged:
            volumes = [tag for tag in _members(model, 3, group) if tag in volumes]
        check_bodies(len(volumes))
        parts = [_volume_faces(model, tag, kind) for tag in volumes]
    if not parts or not all(map(len, parts)):
        raise GeometryError("it holds no solid. Export closed volumes, or their surfaces.")
    return parts


def _members(model: Any, dimension: int, group: str) -> list[int]:
    tags = [tag for _, tag in model.getPhysicalGroups(dimension)]
    names = [model.getPhysicalName(dimension, tag) or str(tag) for tag in tags]
    chosen = [tag for tag, name in zip(tags, names, strict=True) if group in ("", name, str(tag))]
    if len(chosen) != 1:
        problem = f"it has no physical group {group!r}" if group else "it has several physical volumes"
        remedy = f"Set the group to one of: {', '.join(names[:20])}." if names else "Leave the group out."
        raise GeometryError(f"{problem}. {remedy}")
    return list(model.getEntitiesForPhysicalGroup(dimension, chosen[0]))


def _volume_faces(model: Any, volume: int, kind: str) -> Ints:
    if kind != ".msh":
        return _surface_faces(model.mesh, [abs(tag) for _, tag in model.getBoundary([(3, volume)])])
    triangles = []
    for corners in (3, 4):
        types = model.mesh.getElementTypes(3, volume)
        nodes = [model.mesh.getElementFaceNodes(element, corners, volume, primary=True) for element in types]
        faces = np.concatenate(nodes).reshape(-1, corners).astype(np.uint64)
        _, place, counts = unique_rows(np.sort(faces, axis=1))
        triangles.append(_split(faces[counts[place] == 1]))
    return np.concatenate(triangles)


def _surface_faces(mesh: Any, surfaces: list[int]) -> Ints:
    triangles: list[Ints] = [np.zeros((0, 3), np.uint64)]
    for surface in surfaces:
        for element, _, nodes in zip(*mesh.getElements(2, surface), strict=True):
            _, _, _, count, _, corners = mesh.getElementProperties(element)
            triangles.append(_split(nodes.reshape(-1, count)[:, :corners]))
    return np.concatenate(triangles)


def _split(polygons: Ints) -> Ints:
    return np.concatenate([polygons[:, [0, n, n + 1]] for n in range(1, polygons.shape[1] - 1)])


def main(path: str, kind: str, unit_nm: str, group: str, answer: str) -> None:
    try:
        np.savez(answer, *read_parts(Path(path), kind, float(unit_nm), group))
    except GeometryError as error:
        np.savez(answer, refusal=str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
