"""Parameters to solids, surfaces and fill fractions on a Yee grid. Lengths are in nm.

gmsh, meshio and Numba are imported by the functions that need them, so that planning a sweep stays quick.
"""

from outcouple.geometry.errors import GeometryError
from outcouple.geometry.gmsh_session import check_gmsh
from outcouple.geometry.meshing.build import build_mesh
from outcouple.geometry.meshing.surfaces import Surfaces, read_surfaces
from outcouple.geometry.scene.lattice import lattice_offsets, periodic_offsets, unit_cell
from outcouple.geometry.scene.mesa import Coat, Cup, mesa_scene
from outcouple.geometry.scene.probing import clearance, cross_section, region_at
from outcouple.geometry.scene.scene import GEOMETRY_VERSION, Layers, Scene, Solid
from outcouple.geometry.scene.shapes import Block, Cap, Frustum, SolidFile, Sphere
from outcouple.geometry.voxelizing.voxelize import voxelize
from outcouple.geometry.voxelizing.voxels import Voxels

__all__ = [
    "GEOMETRY_VERSION",
    "Block",
    "Cap",
    "Coat",
    "Cup",
    "Frustum",
    "GeometryError",
    "Layers",
    "Scene",
    "Solid",
    "SolidFile",
    "Sphere",
    "Surfaces",
    "Voxels",
    "build_mesh",
    "check_gmsh",
    "clearance",
    "cross_section",
    "lattice_offsets",
    "mesa_scene",
    "periodic_offsets",
    "read_surfaces",
    "region_at",
    "unit_cell",
    "voxelize",
]
