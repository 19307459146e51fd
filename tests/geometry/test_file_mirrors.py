"""A solid from a file has the mirror planes that it was drawn with, and no others."""

import pytest

from outcouple.geometry import Scene, Solid, SolidFile

DOME = "Sphere(1) = {300, 0, 0, 200, 0, Pi / 2};"
BRICK = "Box(1) = {-800, -1000, 0, 2200, 2000, 300};"
CUT = "BooleanDifference(3) = {Volume{1}; Delete;}{Volume{2}; Delete;};"


@pytest.mark.parametrize(
    ("script", "mirrors"),
    [
        (DOME, {"x", "y", "xy"}),
        (DOME + "Box(2) = {380, -10, 0, 20, 20, 6};" + CUT, {"y"}),
        (BRICK, {"x", "y"}),
        (BRICK + "Box(2) = {-100, 200, 0, 800, 0.5, 200};" + CUT, {"x"}),
    ],
    ids=["dome", "dented", "brick", "with a slit thinner than the slack"],
)
def test_mirrors_are_found_though_the_facets_have_none(script, mirrors, tmp_path):
    (path := tmp_path / "solid.geo").write_text(f'SetFactory("OpenCASCADE"); {script}\n')
    shape = SolidFile.open(path, 1)
    centred, aside = (Scene(solids=(Solid(shape=shape, region=1, offsets=((x, 0, 0),)),)) for x in (-300, 0))
    assert centred.symmetries() == mirrors
    assert aside.symmetries() == mirrors & {"y"}
