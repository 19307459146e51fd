"""`Dipoles`, dipoles beside walls, their static field, and modes that outlast a run."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from solver_scenes import BACKENDS, GAN, SCENES, WAVELENGTHS

from outcouple.solver import (
    VACUUM,
    Boundaries,
    Box,
    Dipole,
    DipolePower,
    Dipoles,
    Execution,
    Flux,
    Grid,
    Material,
    Medium,
    Probe,
    Pulse,
    Settled,
    SetupError,
    Simulation,
    Steps,
    TimeProbe,
    run,
)
from outcouple.solver.near_field import static_shares
from outcouple.solver.planar import FlatStack, dipole_powers
from outcouple.solver.stepping.simulation import driven_anew

PULSE = Pulse.covering(WAVELENGTHS)
GRID = Grid.uniform((36, 36, 36), 20.0)
POINTS, MOMENTS = [(-50, 13, 0), (40, -27, 35)], [(1, 0, 2), (0, -1, 1)]


def fields_and_flux(source, backend):
    monitors = {
        "field": Probe([(10, 90, -70)], WAVELENGTHS),
        "flux": Flux(Box(*[(-120, 120)] * 3), WAVELENGTHS),
        "work": DipolePower(source, WAVELENGTHS),
    }
    simulation = Simulation(GRID, Medium.uniform(GRID, GAN), PULSE, [source], monitors)
    return run(simulation, Settled(1e-4), Execution(backend))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("delay", [0.0, 1234.0])
def test_the_fields_of_dipoles_add_with_the_phases_of_their_delays(delay, backend):
    first, second = (
        fields_and_flux(Dipole(point, moment, float(np.linalg.norm(moment))), backend)["field"]
        for point, moment in zip(POINTS, MOMENTS, strict=True)
    )
    both = fields_and_flux(Dipoles(POINTS, MOMENTS, [0, delay]), backend)
    expected = first + second * np.exp(2j * np.pi * delay / WAVELENGTHS)[:, None, None]
    np.testing.assert_allclose(both["field"], expected, atol=1e-3 * abs(expected).max())
    np.testing.assert_allclose(both["work"], both["flux"], rtol=1e-3)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("change", [{"moments": MOMENTS[::-1]}, {"positions": POINTS[::-1]}, {"host": 2.0}])
def test_a_domain_that_is_driven_anew_keeps_nothing_of_its_last_source(change, backend):
    def work(make, source):
        simulation = make([source], {"work": DipolePower(source, WAVELENGTHS)})
        return run(simulation, Steps(300), Execution(backend))["work"]

    used, source = SCENES["slopes"](), Dipoles(POINTS, MOMENTS)
    before = work(partial(driven_anew, used), source)
    after, fresh = (
        work(partial(driven_anew, own), replace(source, **change)) for own in (used, SCENES["slopes"]())
    )
    np.testing.assert_allclose(after, fresh, rtol=1e-4)
    assert abs(after / before - 1).max() > 0.01


@pytest.mark.parametrize(
    "source",
    [
        Dipoles(POINTS, [(1, 0, 0)] * 3),
        Dipoles(POINTS, MOMENTS, [0, -1]),
        Dipoles(POINTS, MOMENTS, host=-2.0),
        Dipoles([(0, 0, 300)], (1, 0, 0)),
    ],
)
def test_bad_dipoles_are_refused(source):
    with pytest.raises(SetupError):
        run(Simulation(GRID, Medium.uniform(GRID), PULSE, [source]), Steps(1))


def half_space(axis, step, cells=36):
    """GaN on the low side of a wall through the origin."""
    grid = Grid.uniform((cells,) * 3, step)
    return grid, Medium.from_boxes(grid, [(Box(**{"xyz"[axis]: (-9999, 0)}), GAN)], 460)


def error_beside_a_wall(axis, gap, step, host):
    """Of the power of a dipole that points across the wall, over that in the bulk."""
    (grid, medium), works = half_space(axis, step, 48), []
    for own, given in ((medium, host), (Medium.uniform(grid, GAN), None)):
        source = Dipoles([-gap * np.eye(3)[axis]], np.eye(3)[axis], host=given)
        works.append(run(Simulation(grid, own, PULSE, [source], {"w": DipolePower(source, [460.0])}))["w"][0])
    exact = dipole_powers(FlatStack([GAN, GAN, VACUUM], [100.0]), gap, [460.0], "z").purcell[0]
    return abs(works[0] / works[1] - exact)


@pytest.mark.parametrize(("axis", "gap"), [(0, 4.0), (2, 12.0)])
def test_a_dipole_whose_stencil_crosses_a_wall_has_the_exact_power(axis, gap):
    assert error_beside_a_wall(axis, gap, 10.0, GAN.eps_inf) < 0.01


def test_on_the_wall_the_error_falls_with_the_step_only_if_the_host_is_given():
    """The normal D has a kink there, so the order is the first."""
    (coarse, fine), (_, plain) = (
        [error_beside_a_wall(0, 0.01, step, host) for step in (20.0, 10.0)] for host in (GAN.eps_inf, None)
    )
    assert fine < 0.55 * coarse and fine < plain / 20


def test_a_probe_reads_each_side_of_the_jump_in_the_normal_field():
    grid, medium = half_space(0, 10.0, 48)
    points = [(-0.01, 40, 0), (0.01, 40, 0)]
    monitors = {"both": TimeProbe(points, ["Ex", "Ey"], host=[GAN.eps_inf, 1.0])}
    inside, outside = np.moveaxis(
        run(Simulation(grid, medium, PULSE, [Dipole((-60, -30, 0), (1, 1, 0))], monitors), Steps(900))[
            "both"
        ].values,
        1,
        0,
    )
    np.testing.assert_allclose(outside, inside * (GAN.eps_inf, 1), atol=0.01 * abs(outside).max())


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 1, 0)])
@pytest.mark.parametrize("gap", [3.0, 18.0, 100.0])
def test_the_static_field_gives_what_a_weak_loss_takes_beside_a_wall(gap, direction):
    """At so long a wavelength, the work is nearly all loss in the near field."""
    grid, lossy, long = Grid.uniform((40, 40, 40), 10.0), Material(6.0, 4e-4), Pulse(1500.0, 0.3)
    source, works = Dipoles([(-gap, 2, 3)], direction, host=6.0), []
    for walled in (False, True):
        for material in (Material(6.0), lossy):
            medium = Medium.from_boxes(grid, [(Box(x=(0, 9999)), VACUUM)] * walled, 1500, material)
            simulation = Simulation(grid, medium, long, [source], {"w": DipolePower(source, [1500.0])})
            works.append(run(simulation)["w"][0])
    share = static_shares(simulation, source)[0, 0]
    assert share == pytest.approx((works[3] - works[2]) / (works[1] - works[0]), rel=0.015)


def leaky_cavity(wavelengths):
    """A line current in a closed box of Q near 3,000."""
    grid, source = Grid.uniform((60, 50), 20.0), Dipole((137, 71), "z")
    medium = Medium.uniform(grid, Material(1.0, 5e-6))
    monitors = {"work": DipolePower(source, wavelengths), "field": Probe([(-210, 90)], wavelengths)}
    return Simulation(grid, medium, PULSE, [source], monitors, Boundaries("pec", "pec"), "TM")


@pytest.mark.parametrize("backend", BACKENDS)
def test_modes_that_still_ring_are_summed_in_closed_form(backend):
    cavity, execution = leaky_cavity(WAVELENGTHS), Execution(backend)
    whole = run(cavity, Steps(330_000), execution)
    cut, closed = (
        run(cavity, Settled(1e-2, max_time=15e4, sum_ringing=so), execution) for so in (False, True)
    )
    assert (cut.stop_reason, closed.stop_reason) == ("step_cap", "settled")
    assert np.abs(cut["field"] / whole["field"] - 1).max() > 0.1
    np.testing.assert_allclose(closed["field"], whole["field"], rtol=2e-3)
    np.testing.assert_allclose(closed["work"], whole["work"], rtol=0.02)


def test_a_record_too_short_for_its_modes_is_not_called_settled():
    assert run(leaky_cavity(WAVELENGTHS), Settled(max_time=2e4, sum_ringing=True)).stop_reason == "step_cap"


def test_a_weighted_sum_settles_long_before_its_wavelengths_do():
    wavelengths = np.linspace(420, 500, 321)
    weights = np.exp(-(((wavelengths - 460) / 12) ** 2))
    cavity = leaky_cavity(wavelengths)
    cavity.monitors["field"] = DipolePower(cavity.sources[0], [451.0], holds_the_run=False)
    pooled, each = (run(cavity, Settled(max_time=2e5, weights=own)) for own in (weights, None))
    assert (pooled.stop_reason, each.stop_reason) == ("settled", "step_cap")
    assert weights @ pooled["work"] == pytest.approx(weights @ each["work"], rel=2e-3)
