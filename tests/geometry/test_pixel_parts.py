"""Caps, hexagons and cups through gmsh and the voxelizer, against their volumes."""

import numpy as np
import pytest
from scenes import OTHER, frustum, grid_over, painted, voxels_of

from outcouple.geometry import Cap, Cup, Layers, mesa_scene

GRID = grid_over(440, z=(-220, 300))


def cone(first, second, height):
    """From the areas of its ends."""
    return height / 3 * (first + second + np.sqrt(first * second))


@pytest.mark.parametrize(("width", "height"), [(400, 15), (200, 100), (120, 180), (0, 150)])
def test_a_cap_has_its_volume(width, height, tmp_path):
    scene = painted(Cap(width=width, height=height))
    volume = voxels_of(scene, GRID, tmp_path).volumes()[OTHER]
    assert volume == pytest.approx(np.pi * height * (3 * width**2 / 4 + height**2) / 6, rel=2e-3)


@pytest.mark.parametrize("radius", [0, 40])
def test_a_hexagon_has_its_volume(radius, tmp_path):
    scene = painted(shape := frustum(radius_bottom=radius, outline="hexagonal"))
    areas = 2 * np.sqrt(3) * np.array([radius, shape.radius_top]) ** 2
    volume = voxels_of(scene, GRID, tmp_path).volumes()[OTHER]
    assert volume == pytest.approx(cone(*areas, shape.z_top - shape.z_bottom), rel=1e-5)


def test_a_filler_takes_what_each_mesa_leaves_of_its_cup(tmp_path):
    stack, cup = (
        Layers(interfaces=(-300, 0), regions=(0, 1, 2)),
        Cup(region=3, width=400, rim=50, sidewall_deg=20),
    )
    scene = mesa_scene(stack, "square", 150, 200, cup=cup, filler=4, offsets=((-210, 0, 0), (210, 0, 0)))
    opening = cone(400**2, (400 - 2 * 250 * np.tan(np.radians(20))) ** 2, 250)
    volume = voxels_of(scene, GRID, tmp_path).volumes()[4]
    assert volume == pytest.approx(2 * (opening - 150**2 * 200), rel=1e-5)
