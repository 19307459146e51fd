"""Scenes, lattices and what is known of them without a mesh."""

import subprocess
import sys

import numpy as np
import pytest
from scenes import AIR, FILM, OTHER, STACK, SUBSTRATE, frustum, painted
from scipy.spatial.distance import pdist

from outcouple.geometry import (
    Block,
    Coat,
    GeometryError,
    Layers,
    Scene,
    Sphere,
    clearance,
    cross_section,
    lattice_offsets,
    mesa_scene,
    region_at,
)

COATED = mesa_scene(
    STACK, "round", 200, 150, 30, [Coat(region=3, thickness=20, on_top=True), Coat(region=4, thickness=50)]
)


def test_a_scene_survives_json():
    again = Scene.model_validate_json(COATED.model_dump_json())
    assert (again, hash(again), again.fingerprint()) == (COATED, hash(COATED), COATED.fingerprint())
    assert painted(frustum(100)).fingerprint() != painted(frustum(100.001)).fingerprint()


def test_planning_loads_no_mesher():
    script = """
import sys
from outcouple.geometry import *
scene = mesa_scene(Layers(interfaces=(0,), regions=(0, 1)), "round", 900, 300)
scene.symmetries(), scene.fingerprint(), region_at(scene, (0, 0, 0)), clearance(scene, (0, 0, 0))
print(*{"gmsh", "meshio", "numba"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


@pytest.mark.parametrize(
    ("lattice", "count", "sites", "symmetries"),
    [
        ("square", 4, 16, {"x", "y", "xy"}),
        ("square", 5, 25, {"x", "y", "xy"}),
        ("hexagonal", 3, 7, {"x", "y"}),
        ("hexagonal", 4, 14, {"x"}),
        ("hexagonal", 5, 23, {"x", "y"}),
    ],
)
def test_lattices(lattice, count, sites, symmetries):
    offsets = lattice_offsets(lattice, 455, count)
    scene = painted(frustum(), offsets=offsets)
    assert (len(offsets), scene.symmetries()) == (sites, symmetries)
    assert pdist(offsets).min() == pytest.approx(455)
    assert ((0, 0, 0) in offsets) == (count % 2 == 1)
    np.testing.assert_allclose(scene.bounds()[:, :2].sum(axis=0), 0, atol=1e-9)
    assert scene.bounds()[1, 0] == pytest.approx(455 * (count - 1) / 2 + 100)


def test_a_solid_off_the_axis_breaks_a_symmetry():
    assert painted(Sphere(radius=5), offsets=[(9, 0, 0)]).symmetries() == {"y"}
    assert painted(Block(low=(-1, -2, 0), high=(1, 2, 1))).symmetries() == {"x", "y"}


def test_regions_at_points():
    scene = painted(frustum(100, radius_bottom=50), offsets=lattice_offsets("square", 400, 3))
    points = [(400, 0, 150), (474, 0, 150), (476, 0, 150), (0, 0, 99), (0, 0, 201), (0, 0, -1), (800, 0, 150)]
    assert list(region_at(scene, points)) == [OTHER, OTHER, FILM, FILM, AIR, SUBSTRATE, FILM]
    assert cross_section(scene, [0, 200], 0, [-5, 150, 250]).tolist() == [
        [SUBSTRATE, OTHER, AIR],
        [SUBSTRATE, FILM, AIR],
    ]


def test_coats_are_as_thick_as_stated_on_the_wall_the_top_and_the_floor():
    depths = np.arange(0.5, 100)
    tilt = np.radians(30)
    wall = np.array([100 + 60 * np.tan(tilt), 0, 140]) + np.outer(depths, [np.cos(tilt), 0, np.sin(tilt)])
    top, floor = (np.array(start) + np.outer(depths, [0, 0, 1]) for start in ([0, 0, 200], [900, 0, 50]))
    thicknesses = [
        np.bincount(region_at(COATED, line), minlength=5)[3:].tolist() for line in (wall, top, floor)
    ]
    assert thicknesses == [[20, 50], [20, 0], [20, 50]]
    assert list(region_at(COATED, [(0, 0, 199), (0, 0, 60), (900, 0, 49)])) == [FILM] * 3


def test_no_interface_is_within_the_clearance():
    random = np.random.default_rng(0)
    points = random.uniform(-300, 300, (3000, 3))
    directions = random.normal(size=(40, 1, 3))
    reach = (
        0.999
        * clearance(COATED, points)[:, None]
        * directions
        / np.linalg.norm(directions, axis=2, keepdims=True)
    )
    assert np.all(region_at(COATED, points + reach) == region_at(COATED, points))
    assert clearance(painted(frustum()), [(0, 0, 70), (130, 0, 150), (0, 0, 160)]) == pytest.approx(
        [30, 30, 40]
    )


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: frustum(radius_bottom=-5), "walls steeper"),
        (lambda: frustum(bottom=200), "no height"),
        (lambda: Sphere(radius=0), "must be positive"),
        (lambda: Layers(interfaces=(5, 5), regions=(0, 1, 2)), "must rise"),
        (lambda: mesa_scene(STACK, "round", 100, 200, -45), "walls steeper"),
        (lambda: mesa_scene(STACK, "round", 100, 200, 90), "under 90"),
        (lambda: lattice_offsets("square", 400, 10**9), "the limit of 250,000"),
    ],
)
def test_impossible_geometry_is_refused(make, cause):
    with pytest.raises(GeometryError, match=cause):
        make()
