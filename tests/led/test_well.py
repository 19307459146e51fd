import math

import numpy as np
import pytest
from led_designs import at, film

from outcouple.workflow.engines.fdtd.media import fitted_device
from outcouple.workflow.led.symmetry import Operation, dihedral_group, mirror_group
from outcouple.workflow.led.well import dipole_well, probe_well

DISC = math.pi * 120**2 / 400**2


def well_of(design, shifted=False):
    return dipole_well(design.spec, fitted_device(design.spec), shifted)


def test_operations_compose_and_invert_like_the_maps_that_they_are():
    for first in dihedral_group(6):
        assert first.inverse.after(first) == Operation()
        for second in dihedral_group(4):
            assert second.after(first).apply(3, 1) == pytest.approx(
                second.apply(*first.apply(3, 1)), abs=1e-5
            )
    assert set(mirror_group(frozenset({"x", "xy"}))) == set(dihedral_group(4))


def test_the_two_rules_err_in_opposite_senses_on_the_first_fringe_that_they_miss():
    design = film(crystal={})
    for shifted, sign in ((False, -1), (True, 1)):
        well = well_of(design, shifted)
        means = [well.weights @ np.cos(2 * np.pi * order * well.sites[:, 0] / 400) for order in range(5)]
        assert means == pytest.approx([1, 0, 0, 0, sign], abs=1e-9)


@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize(
    ("crystal", "lost"),
    [
        ({}, DISC),
        ({"count": 4}, DISC),
        ({"lattice": "hexagonal"}, DISC * 2 / math.sqrt(3)),
        ({"shape": "pillars"}, 1 - DISC),
        ({"sidewall_angle": "10 deg"}, DISC * (1 - 300 * math.tan(math.radians(10)) / 120) ** 2),
    ],
)
def test_the_lost_area_is_that_of_the_etch_at_the_well(crystal, lost, shifted):
    well = well_of(film(crystal={"depth": "400 nm"} | crystal), shifted)
    assert well.lost_area == pytest.approx(lost, abs=0.003)
    assert well.weights.sum() == pytest.approx(1)
    assert set(well.hosts) == {1}


def test_sites_and_weights_integrate_over_what_is_left():
    well = well_of(film(crystal={"depth": "400 nm"}, emitter={"samples": 8}))
    second_moment = (400**4 / 6 - math.pi * 120**4 / 2) / (400**2 - math.pi * 120**2)
    assert well.weights @ np.sum(well.sites[:, :2] ** 2, axis=1) == pytest.approx(second_moment, rel=0.02)


def test_wells_count_by_the_area_that_each_has_left():
    well = well_of(film(crystal={}, emitter={"depth": ["150 nm", "300 nm"]}))
    assert well.lost_area == pytest.approx(DISC / 2, abs=0.002)
    assert well.weights[well.sites[:, 2] == -150].sum() == pytest.approx((1 - DISC) / (2 - DISC), abs=0.002)


def test_a_listed_position_in_a_hole_is_dropped():
    well = well_of(film(crystal={"depth": "400 nm"}, emitter={"positions": at((0, 0), (200, 0))}))
    assert well.sites.tolist() == [[200, 0, -300]]
    assert well.lost_area == 0.5


@pytest.mark.parametrize(("shape", "moment"), [("round", 1 / 2), ("square", 2 / 3)])
def test_a_mesa_is_sampled_evenly_over_its_width_at_the_well(shape, moment):
    mesa = {"shape": shape, "width": "1 um", "depth": "400 nm", "sidewall_angle": "45 deg"}
    well = well_of(film(mesa=mesa, emitter={"samples": 10}))
    assert well.weights @ np.sum(well.sites[:, :2] ** 2, axis=1) == pytest.approx(moment * 800**2, rel=0.011)


@pytest.mark.parametrize("lattice", ["square", "hexagonal"])
def test_probes_avoid_the_holes_of_an_infinite_crystal(lattice):
    spec = film(crystal={"depth": "400 nm", "count": "infinite", "lattice": lattice}).spec
    well = probe_well(spec, spec.crystal, fitted_device(spec))
    assert np.hypot(*well.sites[:, :2].T).min() >= 120
    assert len(well.sites) / 24**2 == pytest.approx(1 - well.lost_area, abs=0.02)
