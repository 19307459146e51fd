"""What each shape states of itself, against its signed distance."""

from typing import get_args

import numpy as np
import pytest
from motifs import EVEN_ELL, stripe
from scenes import frustum, painted

from outcouple.geometry import Block, Cap, SolidFile, Sphere
from outcouple.geometry.scene.shapes import Shape
from outcouple.geometry.scene.swept import Prism, Turned
from outcouple.solver.outline import Outline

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
    "bell": Turned(heights=(0, 10, 50, 60), growths=(90, 50, 30, 0)),
    "L": Prism(outline=Outline((EVEN_ELL,)), heights=(0, 40), growths=(-10, 0)),
    "ridge": Prism(outline=Outline((stripe(80, 80),), (0, 2)), heights=(0, 40), growths=(0, -40)),
}
each_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def points_round(shape):
    low, high = shape.bounds()
    return np.random.default_rng(7).uniform(low - 10, high + 10, (2000, 3))


def is_mirrored(shape, azimuth_deg, through):
    points, angle = points_round(shape), np.radians(azimuth_deg)
    normal = np.array([-np.sin(angle), np.cos(angle), 0])
    images = points - 2 * np.outer((points - through) @ normal, normal)
    return np.allclose(shape.signed_distance(images), shape.signed_distance(points), atol=1e-3)


def test_every_kind_of_shape_is_checked():
    assert {SolidFile, *map(type, SHAPES.values())} == set(get_args(get_args(Shape)[0]))


@each_shape
def test_mirror_planes(shape):
    for azimuth in np.arange(-180, 360, 7.5):
        assert shape.has_mirror(azimuth) == is_mirrored(shape, azimuth, shape.centre), azimuth


@each_shape
def test_a_scene_has_the_mirrors_of_its_shape(shape):
    planes = {"x": 90, "y": 0, "xy": 45}
    assert painted(shape).symmetries() == {n for n in planes if is_mirrored(shape, planes[n], np.zeros(3))}


@each_shape
def test_no_surface_is_nearer_than_the_signed_distance(shape):
    points, turns = points_round(shape), np.random.default_rng(1).normal(size=(2000, 3))
    distance = shape.signed_distance(points)
    reached = points + 0.98 * distance[:, None] * turns / np.linalg.norm(turns, axis=1, keepdims=True)
    assert (shape.contains(reached) == (distance < 0)).all() and np.median(abs(distance)) > 2
