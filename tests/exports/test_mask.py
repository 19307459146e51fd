"""Masks are read back, and measured."""

import math

import gdstk
import numpy as np
import pytest
import yaml
from led_designs import at
from made_up_results import STUDY
from motifs import ELL
from scipy.spatial import KDTree

from outcouple.workflow.publish.exports.mask import write_mask
from outcouple.workflow.study import StudyError, load_study


def study_with(folder, mask, crystal=(), **sections):
    own = None if crystal is None else STUDY["crystal"] | dict(crystal)
    sections = STUDY | {"crystal": own, "exports": {"mask": mask}} | sections
    (folder / "study.yaml").write_text(yaml.safe_dump(sections))
    return load_study(folder / "study.yaml")


def read_back(study):
    path = study.path.with_name("mask.gds")
    write_mask(study.designs[0].spec, study.exports.mask, path)
    (die,) = gdstk.read_gds(path, unit=1e-9).top_level()
    return die


def centres(polygons):
    return np.array([polygon.points.mean(axis=0) for polygon in polygons])


@pytest.mark.parametrize(("lattice", "neighbours"), [("square", 4), ("hexagonal", 6)])
@pytest.mark.parametrize(("period", "radius"), [(400, 120), (455, 227), (133, 31.4)])
def test_the_array_has_the_period_and_the_area_and_fills_the_die(
    tmp_path, lattice, neighbours, period, radius
):
    crystal = {"lattice": lattice, "period": f"{period} nm", "radius": f"{radius} nm"}
    die = read_back(study_with(tmp_path, {"die": ["9 um", "6 um"], "layer": 7}, crystal))
    (array,), (outline,) = die.references, die.polygons
    holes = die.get_polygons(layer=7, datatype=0)
    assert array.repetition.size * (neighbours // 2 - 1) == len(holes)
    assert outline.layer == 9 and outline.area() == pytest.approx(9000 * 6000)
    assert [hole.area() for hole in holes] == pytest.approx([math.pi * radius**2] * len(holes), rel=2e-3)
    places = centres(holes)
    distances, nearest = KDTree(places).query(places[np.hypot(*places.T).argmin()], neighbours + 2)
    assert distances[1:-1] == pytest.approx(period, abs=0.7) and distances[-1] > 1.4 * period
    assert np.sum(abs(places[nearest[1:-1], 1] - places[nearest[0], 1]) < 1e-3) == 2  # along x
    margins = [4500, 3000] - abs(np.concatenate([hole.points for hole in holes])).max(axis=0)
    assert (margins >= 0).all() and (margins < period).all()


def test_a_large_die_is_a_small_file_with_its_period_on_the_grid(tmp_path):
    die = read_back(study_with(tmp_path, {"die": "10 mm", "grid": "0.1 nm"}, {"period": "455.37 nm"}))
    assert die.references[0].repetition.spacing == pytest.approx((455.4, 455.4), abs=1e-6)
    assert np.ptp(die.references[0].bounding_box(), axis=0) == pytest.approx(1e7, abs=500)
    assert (tmp_path / "mask.gds").stat().st_size < 4000


@pytest.mark.parametrize(("shape", "area", "holes"), [("round", math.pi / 4, 13), ("square", 1, 25)])
def test_a_mesa_has_the_holes_that_lie_on_it(tmp_path, shape, area, holes):
    mesa = {"shape": shape, "width": "1900 nm", "depth": "400 nm"}
    die = read_back(study_with(tmp_path, {"die": "3 um"}, {"count": 7}, mesa=mesa))
    (outline,) = die.get_polygons(layer=2, datatype=0)
    assert outline.area() == pytest.approx(area * 1900**2, rel=1e-4)
    assert len(die.get_polygons(layer=1, datatype=0)) == holes


@pytest.mark.parametrize("crystal", [None, {"radius": "0 nm"}, {"depth": "0 nm"}])
def test_a_flat_led_has_only_its_outline(tmp_path, crystal):
    assert [
        own.layer for own in read_back(study_with(tmp_path, {"die": "3 um"}, crystal)).get_polygons()
    ] == [3]


@pytest.mark.parametrize(
    ("mask", "crystal", "message"),
    [
        ({"die": "1 um"}, {}, "exports.mask.die = 1 um: the die must hold three periods"),
        ({"die": "10 mm"}, {"period": "250 nm"}, "at most 32,767 columns"),
        ({"die": "9 um", "grid": "50 nm"}, {}, "exports.mask.grid = 50 nm: it cannot draw"),
        ({"die": "300"}, {}, "exports.mask.die = 300: .*unit"),
        ({"die": ["9 um"]}, {}, r"one side, or \[width, height\]"),
        ({"layer": 1}, {}, "exports.mask.die: .*missing"),
    ],
)
def test_a_mask_that_cannot_be_drawn_is_refused_with_the_study(tmp_path, mask, crystal, message):
    with pytest.raises(StudyError, match=message):
        study_with(tmp_path, mask, crystal)


def drawn_as(tmp_path, **crystal):
    return read_back(study_with(tmp_path, {"die": "3 um"}, {"radius": None, "period": "300 nm"} | crystal))


def test_an_outline_is_drawn_the_right_way_round(tmp_path):
    die = drawn_as(tmp_path, outline=at(*ELL))
    (site,) = die.references[0].cell.get_polygons()
    assert set(map(tuple, site.points.round())) == set(ELL)
    assert abs(np.concatenate([own.points for own in die.get_polygons()])).max() == pytest.approx(1500)


@pytest.mark.parametrize(("size", "width"), [({"width": "131 nm"}, 131), ({"profile": "sine"}, 150)])
def test_the_pieces_of_a_line_meet(tmp_path, size, width):
    pieces = drawn_as(tmp_path, lattice="lines", **size).get_polygons(layer=1, datatype=0)
    lines = gdstk.boolean(pieces, [], "or")
    assert len(lines) ** 2 == len(pieces) > 60
    assert np.ptp(lines[0].points, axis=0) == pytest.approx((width, 300 * len(lines)))


def test_a_second_crystal_has_a_layer_of_its_own(tmp_path):
    lower = {"radius": "60 nm", "top": "350 nm", "depth": "50 nm"}
    die = drawn_as(tmp_path, radius="100 nm", lattice="rectangular", period_y="420 nm", also=lower)
    first, second = (die.get_polygons(layer=layer, datatype=0) for layer in (1, 4))
    assert (first[0].area(), second[0].area()) == pytest.approx((math.pi * 100**2, math.pi * 60**2), rel=2e-3)
    assert centres(first) == pytest.approx(centres(second), abs=0.1)
    assert die.references[0].repetition.spacing == pytest.approx((300, 420))
