"""Small scenes, and their voxels as full arrays."""

import numpy as np

from outcouple.geometry import Frustum, Layers, Scene, Solid, build_mesh, read_surfaces, voxelize
from outcouple.solver.yee.grid import Grid

SUBSTRATE, FILM, AIR, OTHER = range(4)
STACK = Layers(interfaces=(0, 200), regions=(SUBSTRATE, FILM, AIR))


def grid_over(half_width=200.0, step=20.0, z=(-100.0, 300.0)):
    lateral = np.arange(-half_width, half_width + step / 2, step)
    return Grid(lateral, lateral, np.arange(z[0], z[1] + step / 2, step))


def frustum(radius=100.0, bottom=100.0, top=200.0, radius_bottom=None, outline="round"):
    radius_bottom = radius if radius_bottom is None else radius_bottom
    return Frustum(
        outline=outline, z_bottom=bottom, z_top=top, radius_bottom=radius_bottom, radius_top=radius
    )


def frustum_volume(shape):
    a, b = shape.radius_bottom, shape.radius_top
    return (
        (np.pi if shape.outline == "round" else 4)
        * (shape.z_top - shape.z_bottom)
        * (a * a + a * b + b * b)
        / 3
    )


def painted(shape, region=OTHER, offsets=((0, 0, 0),), layers=STACK):
    return Scene(layers=layers, solids=(Solid(shape=shape, region=region, offsets=offsets),))


def voxels_of(scene, grid, folder):
    mesh = folder / f"{scene.fingerprint()}.msh"
    if not mesh.exists():
        build_mesh(scene, mesh)
    return voxelize(scene, read_surfaces(mesh), grid, folder / f"{len(list(folder.iterdir()))}.h5")


def full_arrays(voxels):
    """fill [component, region, x, y, z] and normal_squared [component, x, y, z]."""
    fill, normal_squared = voxels.rows(np.arange(voxels.row_count))
    return fill[voxels.row_of].transpose(2, 3, 0, 4, 1), normal_squared[voxels.row_of].transpose(2, 0, 3, 1)
