"""Parameters to solids, surfaces and fill fractions on a Yee grid. Lengths are in nm.

gmsh, meshio and Numba are imported by the functions that need them, so that planning a sweep stays quick.
"""

from outcouple.geometry.errors import GeometryError
from outcouple.geometry.lattice import lattice_offsets, periodic_offsets, unit_cell
from outcouple.geometry.mesa import Coat, mesa_scene
from outcouple.geometry.probing import clearance, cross_section, region_at
from outcouple.geometry.scene import GEOMETRY_VERSION, Layers, Scene, Solid
from outcouple.geometry.shapes import Block, Frustum, SolidFile, Sphere
