"""A pixel's parts, as a study states them."""

import numpy as np
import pytest
from led_designs import thin

from outcouple.geometry import region_at
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.led.device import build_device
from outcouple.workflow.led.notes import design_notes
from outcouple.workflow.led.well import dipole_well
from outcouple.workflow.pipeline.in_process import design_of
from outcouple.workflow.study import SpecError, StudyError
from outcouple.workflow.study.materials import given_materials

LENS = {"material": "SiO2", "width": "1 um", "height": "400 nm"}
CUP = {"material": "Al", "width": "900 nm", "sidewall_angle": "20 deg"}


def pixel(mesa, **sections):
    return design_of(
        {
            "stack": [
                {"material": "sapphire"},
                {"material": "GaN", "thickness": "600 nm"},
                {"material": "air"},
            ],
            "mesa": {"width": "500 nm", "depth": "400 nm"} | mesa,
            "emitter": {"depth": "200 nm", "wavelength": "460 nm"},
        }
        | sections
    ).spec


def test_each_neighbour_is_a_whole_pixel_and_only_the_middle_one_emits():
    holes = {"period": "200 nm", "radius": "40 nm", "depth": "100 nm", "count": 1, "fill": "TiO2"}
    parts = {"shape": "hexagonal", "pitch": "1.1 um", "lens": LENS, "cup": CUP, "filler": "silicone"}
    spec = pixel(parts, crystal=holes)
    device = build_device(spec, given_materials(spec))
    places = {"fill": (0, -50), "GaN": (280, -50), "filler": (300, -50), "cup": (540, -50), "lens": (0, 390)}
    for centre in ((0, 0), (1100, 0), (-1100, 1100)):
        points = [(centre[0] + x, centre[1], z) for x, z in places.values()]
        assert [device.names[region] for region in region_at(device.scene, points)] == list(places)
    assert device.scene.symmetries() == {"x", "y"}
    assert abs(np.array(dipole_well(spec, device).outline)).max(axis=0) == pytest.approx([500 / 3**0.5, 250])


@pytest.mark.parametrize(
    ("mesa", "message"),
    [
        ({"pitch": "900 nm", "lens": LENS}, "mesa.lens.width.*wider than the pitch"),
        ({"pitch": "1 um", "lens": LENS | {"height": "700 nm"}}, "mesa.lens.height.*wider than the pitch"),
        ({"pitch": "550 nm", "shape": "hexagonal"}, "mesa.pitch.*mesas overlap. Use at least 578 nm"),
        ({"pitch": "800 nm", "cup": CUP}, "mesa.pitch.*cups overlap"),
        ({"cup": CUP | {"width": "700 nm"}}, "mesa.cup.width.*cuts the mesa. Use at least 792 nm"),
        ({"filler": "resin"}, "mesa.filler.*unknown material"),
    ],
)
def test_parts_that_do_not_fit_are_refused_by_name(mesa, message):
    with pytest.raises(StudyError, match=message):
        pixel(mesa)


def test_a_lens_of_air_leaves_a_whole_wells_crosstalk_as_it_is(solve):
    mesa = {"shape": "square", "width": "240 nm", "depth": "160 nm", "pitch": "400 nm"}
    lens = {"lens": {"material": "air", "width": "400 nm", "height": "200 nm"}}
    simulation = {"error_estimate": False, "accuracy": "20%"}
    bare, capped = (solve(thin(mesa=own, simulation=simulation)).summary for own in (mesa, mesa | lens))
    assert 0.1 < bare["crosstalk"] < 0.5 and capped["crosstalk"] == pytest.approx(bare["crosstalk"], rel=0.02)


@pytest.mark.parametrize(("orientation", "is_marked"), [("in-plane", False), ("z", True)])
def test_only_vertical_dipoles_mind_a_flat_interface_inside_a_mesa(orientation, is_marked):
    mesa = {"width": "400 nm", "depth": "200 nm"}
    warnings = plan_design(thin(depth=150, mesa=mesa, emitter={"orientation": orientation})).warnings
    assert any("within half a cell" in own for own in warnings) == is_marked


def test_a_solid_that_takes_all_of_a_mesas_well_is_named():
    ball = {"sphere": {"radius": "400 nm"}, "material": "SiO2", "position": ["0 nm", "0 nm", "-200 nm"]}
    spec = pixel({}, solids=[ball])
    with pytest.raises(SpecError, match=r"removed by solids\.0\. Move the solid"):
        dipole_well(spec, build_device(spec, given_materials(spec)))


def test_a_solid_that_cuts_the_well_is_named_with_the_area_that_it_takes():
    ball = {"sphere": {"radius": "100 nm"}, "material": "SiO2"}
    solids = [ball | {"position": ["0 nm", "0 nm", z]} for z in ("100 nm", "-140 nm")]
    spec = pixel({"shape": "square"}, solids=solids)
    lost = dipole_well(spec, build_device(spec, given_materials(spec))).lost_area
    assert lost == pytest.approx(np.pi * 80**2 / 500**2, abs=1e-4)
    assert next(design_notes(spec, lost)).startswith("solids.1 removes 8.0% of the well")
