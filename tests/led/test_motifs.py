"""Crystals of any shape, from the study's keys through gmsh to their voxels and wells."""

import numpy as np
import pytest
from led_designs import at
from motifs import ELL, EVEN_ELL, OLED, STACK, ZED, polygon, spec, stripe, study
from scenes import grid_over, voxels_of

from outcouple.geometry import region_at
from outcouple.solver.rcwa import radiant_intensity
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.led.device import build_device
from outcouple.workflow.led.symmetry import Operation, crystal_group, wedge_of
from outcouple.workflow.led.well import dipole_well, probe_well
from outcouple.workflow.pipeline.in_process import design_of
from outcouple.workflow.study import SpecError
from outcouple.workflow.study.materials import given_materials

ROUND, LINES = {"radius": "120 nm"}, {"lattice": "lines", "width": "140 nm"}
CYLINDER, SLAB, SLOPE = np.pi * 120**2 * 100, 300 * 100, np.tan(np.radians(15))
ELL_AREA, ELL_RIM = 220 * 90 + 90 * 80, 2 * (220 + 170)
# The volume of one site. A right-angled outline that grows by g gains g times its rim, and 4 g².
VOLUMES = {
    "cone": (ROUND | {"profile": "cone"}, CYLINDER / 3),
    "dome": (ROUND | {"profile": "dome"}, CYLINDER * 2 / 3),
    "round sine": (ROUND | {"profile": "sine"}, CYLINDER * (1 / 2 - 2 / np.pi**2)),
    "grooves": (LINES, 140 * SLAB),
    "triangles": (LINES | {"profile": "cone"}, 70 * SLAB),
    "half ellipses": (LINES | {"profile": "dome"}, 140 * np.pi / 4 * SLAB),
    "sine": ({"lattice": "lines", "profile": "sine"}, 150 * SLAB),
    "L": ({"outline": ELL}, ELL_AREA * 100),
    "48 sides": ({"outline": polygon(120, 20 - 10j)}, CYLINDER),
}


def device_of(own):
    return build_device(own, given_materials(own))


def volumes(own, folder):
    device = device_of(own)
    found = voxels_of(device.scene, grid_over(240, z=(-280, 20)), folder).volumes()
    return dict(zip(device.names, found, strict=True))


@pytest.mark.parametrize("shape", ["holes", "bumps"])
@pytest.mark.parametrize("name", VOLUMES)
def test_a_site_has_its_volume(name, shape, tmp_path):
    crystal, volume = VOLUMES[name]
    filled = volumes(spec(crystal | {"shape": shape, "count": 1, "fill": "glass"}), tmp_path)["fill"]
    assert (filled if shape == "holes" else 300 * SLAB - filled) == pytest.approx(volume, rel=2e-3)


@pytest.mark.parametrize(
    ("crystal", "volume"),
    [
        (LINES, (140 - 100 * SLOPE) * SLAB),
        ({"outline": stripe(140, 300)}, (140 - 100 * SLOPE) * SLAB),
        ({"outline": ELL}, 100 * (ELL_AREA - ELL_RIM * 50 * SLOPE + 4 / 3 * (100 * SLOPE) ** 2)),
    ],
    ids=["grooves", "a stripe", "L"],
)
def test_a_sloped_wall_moves_where_it_does_not_lie_on_a_neighbour(crystal, volume, tmp_path):
    sloped = spec(crystal | {"sidewall_angle": "15 deg", "count": 1, "fill": "glass"})
    assert volumes(sloped, tmp_path)["fill"] == pytest.approx(volume, rel=1e-5)


def test_a_pyramid_comes_to_a_point(tmp_path):
    crystal = {"outline": stripe(200, 200), "sidewall_angle": "45 deg", "count": 1, "fill": "glass"}
    assert volumes(spec(crystal), tmp_path)["fill"] == pytest.approx(200**2 * 100 / 3, rel=1e-5)


def test_two_crystals_have_their_own_fills(tmp_path):
    lower = {"outline": at(*ELL), "top": "180 nm", "depth": "50 nm", "fill": "ITO"}
    found = volumes(spec(ROUND | {"count": 1, "fill": "glass", "also": lower}), tmp_path)
    assert (found["fill"], found["fill_4"]) == pytest.approx((CYLINDER, ELL_AREA * 50), rel=2e-4)


@pytest.mark.parametrize("shape", ["holes", "pillars"])
@pytest.mark.parametrize("depth", [20, 100], ids=["shallow", "deeper than two layers"])
def test_a_conformal_crystal_keeps_the_thickness_of_the_layers_above(shape, depth, tmp_path):
    crystal = ROUND | {"shape": shape, "profile": "cone", "layer": "anode", "depth": f"{depth} nm"}
    own = spec(crystal | {"conformal": True, "count": 1}, stack=OLED, emitter={"depth": "80 nm"})
    found, cone = volumes(own, tmp_path), CYLINDER * depth / 300
    assert (found["organic"], found["cathode"]) == pytest.approx((90 * 480**2, 30 * 480**2), rel=2e-4)
    assert 100 * 480**2 - found["anode"] == pytest.approx(
        cone if shape == "holes" else 300**2 * depth - cone, rel=2e-3
    )


def test_a_well_follows_a_conformal_crystal():
    crystal = {"lattice": "lines", "profile": "sine", "layer": "anode", "depth": "60 nm", "conformal": True}
    own = spec(crystal, stack=OLED, emitter={"depth": "80 nm"})
    for well in (dipole_well(own, device_of(own)), probe_well(own, own.crystal, device_of(own))):
        x, y, z = well.sites.T
        assert z == pytest.approx(-80 - 30 * (1 + np.cos(2 * np.pi * x / 300)), abs=0.05)
        assert not y.any() and not well.lost_area and set(well.hosts) == {2}
        assert well.flat_sites[:, 2] == pytest.approx(-80)
    whole = spec(crystal | {"count": 3}, stack=OLED, emitter={"depth": "80 nm", "area": "whole"})
    with pytest.raises(SpecError, match="averaged over one cell"):
        dipole_well(whole, device_of(whole))


def test_no_gap_opens_where_the_pieces_of_a_line_meet():
    device = device_of(spec(LINES | {"count": 3}))
    along = np.column_stack([np.zeros(17), np.linspace(-400, 400, 17), np.full(17, -50)])
    assert set(region_at(device.scene, along)) == {2}


def test_a_rectangular_lattice_has_two_periods():
    own = spec(
        {"lattice": "rectangular", "period_y": "420 nm", "fill_factor": 0.3}, emitter={"depth": "50 nm"}
    )
    scene = device_of(own).scene
    assert region_at(scene, [(300, 420, -50), (0, 210, -50), (0, 300, -50)]).tolist() == [2, 1, 1]
    assert dipole_well(own, device_of(own)).lost_area == pytest.approx(0.3, abs=2e-3)


@pytest.mark.parametrize(
    ("crystal", "count", "wedge", "mirrors"),
    [
        (ROUND, 8, (0, 45), {"x", "y", "xy"}),
        (ROUND | {"lattice": "rectangular", "period_y": "400 nm"}, 4, (0, 90), {"x", "y"}),
        (LINES, 4, (0, 90), {"x", "y"}),
        ({"outline": polygon(100, 0)}, 8, (0, 45), {"x", "y", "xy"}),
        ({"outline": polygon(100, 30)}, 2, (0, 180), {"y"}),
        ({"outline": polygon(100, 150 + 150j)}, 8, (0, 45), {"xy"}),
        ({"outline": polygon(100, 0, 3), "lattice": "hexagonal"}, 6, (0, 60), {"y"}),
        ({"outline": polygon(100, 0, 4), "lattice": "hexagonal"}, 4, (0, 90), {"x", "y"}),
        ({"outline": EVEN_ELL}, 2, (45, 180), {"xy"}),
        ({"outline": ZED}, 2, (0, 180), set()),
        ({"outline": ELL}, 1, (0, 360), set()),
        (
            ROUND | {"also": {"outline": at(*EVEN_ELL), "top": "200 nm", "depth": "9 nm"}},
            2,
            (45, 180),
            {"xy"},
        ),
    ],
)
def test_symmetries_are_found_from_the_corners(crystal, count, wedge, mirrors):
    group = crystal_group(spec(crystal))
    assert (len(group), wedge_of(group)) == (count, wedge) and Operation() in group
    assert device_of(spec(crystal | {"count": 3})).scene.symmetries() == mirrors


@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize("samples", [2, 4, 6])
def test_no_dipole_lies_where_a_conformal_wall_tears_the_well(samples, shifted):
    crystal = {"lattice": "lines", "fill_factor": 0.5, "layer": "glass", "depth": "30 nm", "conformal": True}
    own = spec(crystal, stack=OLED, emitter={"depth": "80 nm", "samples": samples})
    well = dipole_well(own, device_of(own), shifted)
    x, _, z = well.sites.T
    assert abs(abs(x) - 75).min() > 10 and not well.lost_area
    assert z == pytest.approx(np.where(abs(x) < 75, -110, -80), abs=0.01)
    assert well.weights @ (z < -95) == pytest.approx(0.5)


def test_a_design_that_no_engine_takes_gets_the_reason_of_each():
    crystal = {"lattice": "lines", "profile": "sine", "layer": "glass", "depth": "40 nm", "conformal": True}
    stack = [{"material": "air"}, {"material": "glass", "thickness": "1 mm"}, *OLED[1:]]
    with pytest.raises(SpecError, match=r"For rcwa, its wells are flat.*For fdtd, .*Use a finite count"):
        plan_design(design_of(study(crystal, stack, {"depth": "80 nm"})))


def test_a_corrugation_inside_a_layer_leaves_rcwa_the_faces_above():
    stack = [*STACK[:2], *({"material": own, "thickness": "60 nm"} for own in ("ITO", "glass")), STACK[2]]
    crystal = LINES | {"top": "150 nm", "depth": "40 nm", "conformal": True}
    layers = plan_design(design_of(study(crystal, stack, {"depth": "300 nm"}))).crystal.cell.layers
    assert [own.thickness for own in layers if own.fill] == [40] * 3


def test_a_long_grating_has_few_orders_and_the_light_of_a_square_cell():
    long, angles = {"period": "900 nm"}, ([10, 35, 60], [5, 40, 80])
    crystals = long | {"lattice": "lines", "width": "400 nm"}, long | {"outline": stripe(400, 900)}
    lines, square = (plan_design(design_of(study(own))).crystal.solvers[0] for own in crystals)
    assert lines.orders < 0.7 * square.orders
    ours, theirs = (radiant_intensity(own, 460, *angles).sum(axis=1) for own in (lines, square))
    assert ours == pytest.approx(theirs, rel=0.02)
