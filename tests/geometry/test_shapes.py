"""What each shape states of itself, against its signed distance."""

from typing import get_args

import numpy as np
import pytest
from scenes import frustum, painted

from outcouple.geometry import Block, Cap, SolidFile, Sphere, build_mesh
from outcouple.geometry.scene.shapes import Shape

SHAPES = {
    "cylinder": frustum(),
    "cone": frustum(radius_bottom=0),
    "prism": frustum(outline="square"),
    "pyramid": frustum(radius_bottom=40, outline="square"),
    "square block": Block(low=(-50, -50, 0), high=(50, 50, 30)),
    "shifted square block": Block(low=(10, -20, 0), high=(110, 80, 30)),
    "oblong block": Block(low=(-50, -30, 0), high=(50, 30, 30)),
    "sphere": Sphere(radius=70),
    "hexagonal pyramid": frustum(radius_bottom=40, outline="hexagonal"),
    "shallow cap": Cap(width=200, height=30),
    "bulging cap": Cap(width=60, height=120),
}
each_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def points_round(shape):
    low, high = shape.bounds()
    return np.random.default_rng(7).uniform(low - 10, high + 10, (2000, 3))


def is_mirrored(shape, azimuth_deg, through):
    points, angle = points_round(shape), np.radians(azimuth_deg)
    normal = np.array([-np.sin(angle), np.cos(angle), 0])
    images = points - 2 * np.outer((points - through) @ normal, normal)
    return np.allclose(shape.signed_distance(images), shape.signed_distance(points), atol=1e-9)


def test_every_kind_of_shape_is_checked():
    assert {SolidFile, *map(type, SHAPES.values())} == set(get_args(get_args(Shape)[0]))


@each_shape
def test_mirror_planes(shape):
    for azimuth in np.arange(-180, 360, 7.5):
        assert shape.has_mirror(azimuth) == is_mirrored(shape, azimuth, shape.centre), azimuth


@each_shape
@pytest.mark.parametrize("folds", [2, 3, 4, 6, 24])
def test_polygon_mirrors(shape, folds):
    found = all(is_mirrored(shape, 180 * plane / folds, np.zeros(3)) for plane in range(folds))
    assert shape.has_polygon_mirrors(folds) == found


@each_shape
def test_a_scene_has_the_mirrors_of_its_shape(shape):
    planes = {"x": 90, "y": 0, "xy": 45}
    assert painted(shape).symmetries() == {n for n in planes if is_mirrored(shape, planes[n], np.zeros(3))}


@each_shape
def test_convexity(shape):
    points = points_round(shape)
    inside = points[shape.signed_distance(points) < 0]
    between = np.vstack([(inside + inside[::-1]) / 2, shape.centre])
    assert shape.is_convex == (shape.signed_distance(between) < 0).all()


def test_a_shape_that_is_not_convex_is_not_meshed_as_if_it_were(tmp_path, monkeypatch):
    monkeypatch.setattr(Block, "is_convex", False)
    with pytest.raises(NotImplementedError, match="not convex"):
        build_mesh(painted(SHAPES["oblong block"]), tmp_path / "block.msh")
