"""The keys of a crystal's shape, and GDSII cells."""

import gdstk
import numpy as np
import pytest
import yaml
from motifs import ELL, OLED, polygon, stripe, study
from study_files import load, refusal, spec_of

from outcouple.workflow.study import Spec
from outcouple.workflow.study.relief import reliefs
from outcouple.workflow.study.search import Constraints

ROUND, LINES = {"radius": "100 nm"}, {"lattice": "lines", "width": "140 nm"}
LOWER = {"radius": "50 nm", "top": "200 nm", "depth": "40 nm"}
SLANTED = ((-150, -50), (150, -20), (150, 80), (-150, 50))


def text(crystal, **sections):
    return yaml.safe_dump(study(crystal, **sections))


def outline(folder, crystal):
    return reliefs(spec_of(folder, text(crystal)))[0].outline


@pytest.mark.parametrize(
    ("crystal", "key", "words"),
    [
        (
            {"outline": ((0, 0), (90, 90), (90, 0), (0, 90))},
            "outline",
            "crosses or touches itself at [45 nm, 45",
        ),
        ({"outline": stripe(320, 100)}, "outline", "crosses its neighbour"),
        ({"outline": stripe(200, 280), "lattice": "hexagonal"}, "outline", "crosses its neighbour"),
        ({"outline": polygon(50, 5000)}, "outline", "from its site"),
        ({"outline": ((0, 0), (90, 0))}, "outline", "three or more"),
        ({"outline": ((0, 0), (40, 40), (90, 90))}, "outline", "no area"),
        ({"outline": polygon(90, 0, 1001)}, "outline", "limit of 1,000"),
        ({"outline": ELL, "radius": "90 nm"}, "outline", "gives the size too"),
        ({"outline": ELL, "sidewall_angle": "30 deg"}, "sidewall_angle", "two of their walls meet"),
        ({"outline": ELL, "sidewall_angle": "30 deg", "shape": "pillars"}, "sidewall_angle", "overlap"),
        ({"outline": stripe(100, 100), "sidewall_angle": "45 deg"}, "sidewall_angle", "at most 50 nm"),
        ({"outline": SLANTED, "sidewall_angle": "9 deg"}, "sidewall_angle", "a part of one of its edges"),
        (LINES | {"profile": "trapezoid"}, "profile", "'sidewall_angle'"),
        (ROUND | {"layer": "sapphire", "depth": None}, "depth", "half-space"),
        ({"outline": ELL, "profile": "dome"}, "profile", "straight walls"),
        ({"outline": ELL, "lattice": "lines"}, "outline", "'width'"),
        (ROUND | {"lattice": "lines"}, "radius", "'width'"),
        ({"width": "90 nm"}, "width", "'lattice: lines'"),
        (LINES | {"width": "310 nm"}, "width", "at most 300 nm"),
        (ROUND | {"profile": "cone", "sidewall_angle": "5 deg"}, "sidewall_angle", "its own slope"),
        ({"profile": "sine"}, "radius", "missing"),
        (ROUND | {"lattice": "rectangular"}, "period_y", "missing"),
        (ROUND | {"period_y": "400 nm"}, "period_y", "'lattice: rectangular'"),
        (ROUND | {"lattice": "rectangular", "period_y": "180 nm"}, "radius", "at most 90 nm"),
        (ROUND | {"lattice": "rectangular", "period_y": "4 um"}, "period_y", "'lattice: lines'"),
        (ROUND | {"conformal": True, "fill": "glass"}, "fill", "the layers above"),
        (ROUND | {"conformal": True, "sidewall_angle": "-5 deg"}, "sidewall_angle", "overhang"),
        (ROUND | {"also": [LOWER | {"top": "80 nm"}]}, "also.0", "0 to 100 nm deep"),
        (ROUND | {"also": [LOWER | {"radius": "160 nm"}]}, "also.0.radius", "overlap"),
        (ROUND | {"also": LOWER | {"radius": "160 nm"}}, "also.radius", "overlap"),
        (ROUND | {"also": [LOWER | {"period": "200 nm"}]}, "also.0.period", "unknown key"),
        (ROUND | {"also": [LOWER | {"fill": "cheese"}]}, "also.0.fill", "unknown material"),
    ],
)
def test_a_shape_that_cannot_be_is_refused_by_name(tmp_path, crystal, key, words):
    error = refusal(tmp_path, text(crystal))
    assert error.key == f"crystal.{key}" and words in str(error)


def test_an_outline_is_the_same_from_any_corner_in_either_sense(tmp_path):
    closed = (*ELL[2::-1], (-110, 0), *ELL[:2:-1], ELL[2])
    assert outline(tmp_path, {"outline": closed}) == outline(tmp_path, {"outline": ELL})


@pytest.mark.parametrize(
    "crystal",
    [
        {"outline": ELL},
        {"lattice": "lines", "profile": "sine", "also": LOWER | {"radius": None, "width": "9 nm"}},
    ],
)
def test_a_design_reaches_its_jobs_unchanged(tmp_path, crystal):
    spec = spec_of(tmp_path, text(crystal))
    assert Spec.model_validate_json(spec.model_dump_json()) == spec


def test_a_swept_size_replaces_the_studys_own(tmp_path):
    designs = [{"crystal.radius": "70 nm"}, {"crystal.also.0.fill_factor": 0.2}]
    first, second = load(tmp_path, text({"outline": ELL, "also": [LOWER]}, designs=designs)).designs
    assert (first.spec.crystal.outline, first.spec.crystal.radius) == (None, 70)
    assert second.spec.crystal.also[0].radius == pytest.approx(np.sqrt(0.2 / np.pi) * 300)


def test_a_sweep_of_the_period_skips_the_outlines_that_do_not_fit(tmp_path):
    found = load(tmp_path, text({"outline": ELL}, sweep={"crystal.period": ["200 nm", "300 nm"]}))
    assert len(found.designs) == len(found.skipped) == 1


@pytest.mark.parametrize(
    ("crystal", "feature", "wall"),
    [({"outline": ELL}, 90, 80), (LINES, 140, 160), (ROUND | {"profile": "cone"}, 200, 100)],
)
def test_the_fabs_limits_hold_for_any_shape(tmp_path, crystal, feature, wall):
    spec = spec_of(tmp_path, text(crystal))
    assert not Constraints(feature=f"{feature} nm", wall=f"{wall} nm", aspect_ratio=100 / feature).breach(
        spec
    )
    assert Constraints(feature=f"{feature + 1} nm").breach(spec) == "feature"
    assert Constraints(wall=f"{wall + 1} nm").breach(spec) == "wall"
    assert Constraints(aspect_ratio=98 / feature).breach(spec) == "aspect_ratio"


def test_a_conformal_crystal_spans_the_layers_above_it(tmp_path):
    crystal = ROUND | {"layer": "anode", "conformal": True, "also": LOWER | {"top": "10 nm"}}
    assert "shares heights" in str(refusal(tmp_path, text(crystal, stack=OLED)))


@pytest.fixture
def layout(tmp_path):
    """In µm, as layouts are."""
    library = gdstk.Library()
    arm = library.new_cell("ARM").add(gdstk.rectangle((-0.11, -0.02), (-0.02, 0.06), layer=3))
    ell = library.new_cell("ELL").add(gdstk.rectangle((-0.11, -0.11), (0.11, -0.02), layer=3))
    ell.add(gdstk.Reference(arm), gdstk.rectangle((-0.15, -0.15), (0.15, 0.15), layer=9))
    rim, hole = (gdstk.rectangle((-size, -size), (size, size)) for size in (0.1, 0.04))
    library.new_cell("RING").add(*gdstk.boolean(rim, hole, "not"), gdstk.rectangle((0.11, 0), (0.13, 0.05)))
    library.new_cell("BOW").add(gdstk.Polygon([(0, 0), (0.09, 0.09), (0.09, 0), (0, 0.05)]))
    library.new_cell("DIE").add(gdstk.Reference(ell, columns=30_000, rows=30_000, spacing=(0.3, 0.3)))
    library.write_gds(tmp_path / "cells.gds")
    (tmp_path / "cut.gds").write_bytes((tmp_path / "cells.gds").read_bytes()[:300])
    (tmp_path / "text.gds").write_text("no layout\n" * 30)
    return tmp_path


def test_a_gdsii_cell_is_its_outline(layout):
    drawn = outline(layout, {"gds": {"file": "cells.gds", "cell": "ELL", "layer": 3}})
    assert drawn == outline(layout, {"outline": ELL})


def test_a_gdsii_cell_may_have_holes_and_pieces(layout):
    ring = outline(layout, {"gds": {"file": "cells.gds", "cell": "RING"}})
    assert (len(ring.loops), ring.area) == (3, pytest.approx(200**2 - 80**2 + 20 * 50))


@pytest.mark.parametrize(
    ("source", "key", "words"),
    [
        ({"cell": "EL"}, ".cell", "no such cell. It has ARM, ELL"),
        ({}, ".cell", "3 top cells"),
        ({"cell": "ELL", "layer": 4}, ".layer", "nothing on this layer. It has 3, 9"),
        ({"cell": "ELL"}, ".layer", "several layers"),
        ({"cell": "ELL", "layer": 3, "datatype": 1}, ".datatype", "It has 0"),
        ({"cell": "DIE"}, ".cell", "not the array"),
        ({"cell": "BOW"}, "", "crosses itself"),
        ({"file": "cut.gds"}, ".file", "not a whole GDSII file"),
        ({"file": "text.gds"}, ".file", "not a GDSII file"),
    ],
)
def test_what_a_gdsii_file_lacks_is_named(layout, source, key, words):
    error = refusal(layout, text({"gds": {"file": "cells.gds"} | source}))
    assert error.key == f"crystal.gds{key}" and words in str(error)


@pytest.mark.parametrize("crystal", [{"outline": ELL}, LINES])
def test_only_a_round_site_has_a_tolerance_of_its_radius(tmp_path, crystal):
    assert "has no radius" in str(refusal(tmp_path, text(crystal, tolerances={"crystal.radius": "5 nm"})))


def test_a_key_that_is_written_briefly_can_be_swept_inside(tmp_path):
    library = gdstk.Library(unit=1e-9, precision=1e-10)
    for name, side in (("small", 50), ("large", 90)):
        library.new_cell(name).add(gdstk.rectangle((0, 0), (side, side)))
    library.write_gds(tmp_path / "two.gds")
    sweep = {"crystal.gds.cell": ["small", "large"], "crystal.also.0.radius": ["40 nm"]}
    designs = load(tmp_path, text({"gds": "two.gds", "also": LOWER}, sweep=sweep)).designs
    assert [reliefs(own.spec)[0].outline.area for own in designs] == pytest.approx([50**2, 90**2])
    assert {own.spec.crystal.also[0].radius for own in designs} == {40}
