"""The stop rule, stability, and what bad problems are told."""

import numpy as np
import pytest
from solver_scenes import GAN, SILVER, WAVELENGTHS, monitored_led

from outcouple.solver import (
    Absorber,
    Boundaries,
    Box,
    Continuous,
    DeviceError,
    Dipole,
    DipolePower,
    DivergedError,
    Execution,
    Flux,
    Grid,
    Material,
    Medium,
    Pole,
    Probe,
    Pulse,
    Settled,
    SetupError,
    Simulation,
    Steps,
    TimeProbe,
    run,
)
from outcouple.solver.backends import devices

PULSE = Pulse.covering(WAVELENGTHS)


def test_a_settled_run_is_near_a_much_longer_one():
    seen = []
    settled = run(monitored_led(), Settled(1e-3), progress=seen.append)
    longer = run(monitored_led(), Steps(4 * settled.steps))
    assert (settled.stop_reason, longer.stop_reason) == ("settled", "fixed")
    np.testing.assert_allclose(settled["work"], longer["work"], rtol=2e-3)
    np.testing.assert_allclose(settled["far"].top, longer["far"].top, rtol=2e-3)
    assert seen[0].seconds_left > 0 and seen[0].gcells_per_s > 0
    assert seen[-1].steps == seen[-1].expected_steps == settled.steps


def test_a_floor_is_the_size_of_the_powers_under_it_and_of_no_other():
    led = monitored_led()
    led.monitors = {"work": led.monitors["work"]}
    whole = run(led, Settled(1e-5, min_time=0))
    under, over, alike = (
        run(led, Settled(tolerance, min_time=0, floor=share * whole["work"].min())).steps
        for tolerance, share in ((1e-5, 0.1), (1e-5, 1e3), (1e-6, 1e4))
    )
    assert over == alike < under == whole.steps


def test_the_run_waits_for_far_echoes():
    """A line current between magnetic walls, 9.6 µm from a mirror, with a weaker one just behind it."""
    grid, source = Grid(np.arange(511) * 20.0, np.arange(3) * 20.0), Dipole((600, 20), "z")
    medium = Medium.from_boxes(grid, [(Box(x=(400, 440)), GAN)], 460)
    faces, monitors = Boundaries((Absorber(), "pec"), "pmc"), {"work": DipolePower(source, WAVELENGTHS)}
    simulation = Simulation(grid, medium, PULSE, [source], monitors, faces, "TM")
    np.testing.assert_allclose(run(simulation)["work"], run(simulation, Steps(40_000))["work"], atol=2e-5)


def test_no_run_ends_or_diverges_during_its_pulse():
    grid, dipole = Grid.uniform((30, 30, 30), 20.0), Dipole((0, 0, 0), "x")
    simulation = Simulation(
        grid, Medium.uniform(grid), PULSE, [dipole], {"work": DipolePower(dipole, WAVELENGTHS)}
    )
    result = run(simulation, Settled(min_time=0, window=100))
    assert result.stop_reason == "settled" and result.steps * simulation.dt >= PULSE.duration


def test_a_cavity_that_rings_for_ever_reaches_the_cap():
    grid, dipole = Grid.uniform((16, 16, 12), 20.0), Dipole((10, 10, 0), "z")
    monitors = {"field": Probe([(50, 30, 0)], WAVELENGTHS)}
    simulation = Simulation(
        grid, Medium.uniform(grid), PULSE, [dipole], monitors, Boundaries("pec", "pec", "pec")
    )
    result = run(simulation, Settled(max_time=40_000))
    assert result.stop_reason == "step_cap" and not result.settled.any()


def test_growth_is_an_error_with_no_result(monkeypatch):
    monkeypatch.setattr("outcouple.solver.yee.domain.COURANT_SHARE", 1.02)
    grid = Grid.uniform((30, 30, 30), 20.0)
    with pytest.raises(DivergedError, match="grew without bound"):
        run(Simulation(grid, Medium.uniform(grid), PULSE, [Dipole((0, 0, 0), "x")]), Steps(3000))


ALUMINIUM = Material(1.0, poles=(Pole((14.98 / 197.327) ** 2, 0, 0.6 / 197.327),))
MIRRORS = {
    "half-space": [(Box(z=(-999, 200)), GAN), (Box(z=(-999, 0)), SILVER)],
    "thin film": [(Box(z=(-999, 200)), GAN), (Box(z=(-20, 0)), SILVER)],
    "gap": [(Box(z=(-999, 200)), SILVER), (Box(z=(0, 100)), GAN)],
    "aluminium": [(Box(z=(-999, 200)), GAN), (Box(z=(-999, 0)), ALUMINIUM)],
}


@pytest.mark.parametrize("name", MIRRORS)
def test_a_mirror_in_the_absorber_stays_stable(name):
    """For about twenty times the usual run, with plasmons driven hard from 40 nm away."""
    lateral = np.arange(21) * 20.0
    grid = Grid(lateral, lateral, np.arange(-14, 23) * 20.0)
    walls = Boundaries(("pmc", Absorber()), ("pmc", Absorber()))
    monitors = {"field": TimeProbe([(60, 0, 10), (180, 180, 10)], ["Hy", "Hx"])}
    medium = Medium.from_boxes(grid, MIRRORS[name], 460)
    field = np.abs(
        run(Simulation(grid, medium, PULSE, [Dipole((0, 0, 40), "z")], monitors, walls), Steps(40_000))[
            "field"
        ].values
    )
    assert field[-len(field) // 10 :].max() < 1e-5 * field.max()


def test_the_step_is_stable_with_fine_cells_in_a_dense_layer():
    """The limit is taken height by height, which is longer than vacuum's on the finest cells."""
    z = np.concatenate([np.arange(-5, 0) * 20.0, np.arange(20) * 5.0, 100 + np.arange(6) * 20.0])
    grid = Grid(np.arange(9) * 20.0, np.arange(9) * 20.0, z)
    medium = Medium.from_boxes(grid, [(Box(z=(-40, 140)), GAN)], 460)
    monitors = {"field": TimeProbe([(70, 70, 50)])}
    simulation = Simulation(
        grid,
        medium,
        Pulse(200.0, 0.5),
        [Dipole((50, 60, 0), (1, 2, 3))],
        monitors,
        Boundaries("pec", "pmc", "pec"),
    )
    field = np.abs(run(simulation, Steps(20_000))["field"].values)
    assert simulation.dt > 2 / np.sqrt(1 / 25 + 2 / 400)
    assert field[len(field) // 2 :].max() < 2 * field[: len(field) // 2].max()


GRID = Grid.uniform((30, 30, 30), 20.0)
CENTRE = Dipole((0, 0, 0), "x")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sources": [Dipole((0, 0, 900), "x")]}, "outside the grid"),
        ({"sources": [Dipole((0, 0, 200), "x")]}, "in the absorber"),
        ({"sources": [Dipole((0, 0, 0), "w")]}, "direction"),
        ({"sources": []}, "no source"),
        ({"time_step": 50.0}, "not stable"),
        ({"polarization": "TM"}, "3-D grid takes none"),
        ({"bloch": (0.1, 0, 0)}, "not periodic"),
        ({"boundaries": Boundaries(z=Absorber(cells=15))}, "absorbers fill"),
        ({"medium": Medium.uniform(Grid.uniform((30, 31, 30), 20.0))}, "another grid"),
        ({"monitors": {"work": DipolePower(CENTRE, [2000.0])}}, "almost nothing"),
        ({"monitors": {}}, "no monitor"),
        ({"monitors": {"work": DipolePower(CENTRE, [0.46])}}, "too coarse"),
        ({"monitors": {"work": DipolePower(Dipole((5, 0, 0), "x"), WAVELENGTHS)}}, "not among the sources"),
        ({"monitors": {"flux": Flux(Box((-60, 60), (-60, 60)), WAVELENGTHS)}}, "into an absorber"),
        (
            {
                "monitors": {"flux": Flux(Box((-300, 60), (-60, 60), (-60, 60)), WAVELENGTHS)},
                "boundaries": Boundaries("periodic"),
            },
            "one periodic end",
        ),
        ({"sources": CENTRE}, "must be Sequence"),
        ({"waveform": Continuous(460.0)}, "needs a pulse"),
    ],
)
def test_a_bad_problem_is_refused_with_its_cause(changes, message):
    monitors = {"work": DipolePower(CENTRE, WAVELENGTHS)}
    problem = {
        "grid": GRID,
        "medium": Medium.uniform(GRID),
        "waveform": PULSE,
        "sources": [CENTRE],
        "monitors": monitors,
    }
    with pytest.raises(SetupError, match=message):
        run(Simulation(**problem | changes))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Dipole((0, 0, 0), "x", 1j),
        lambda: Absorber(cells=10.0),
        lambda: Execution(devices=2.0),
        lambda: Box((0, 1, 2)),
        lambda: Medium.uniform(GRID, 2.45),
        lambda: Pulse.covering([]),
        lambda: Settled(min_time=np.nan),
        lambda: Settled(floor=-1),
        lambda: Grid.uniform((4, 4, 4), (1, 2)),
        lambda: run(monitored_led(), 100),
    ],
)
def test_an_argument_of_the_wrong_kind_is_refused(make):
    with pytest.raises(SetupError):
        make()


def test_a_problem_too_large_is_refused_with_its_size():
    grid = Grid.uniform((6000, 6000, 2000), 20.0)
    with pytest.raises(DeviceError, match=r"needs 1\d\d\d\.\d GiB"):
        run(Simulation(grid, Medium.uniform(grid), PULSE, [CENTRE]), Steps(1), Execution("cpu"))


def test_an_unusable_gpu_is_not_passed_over(monkeypatch):
    monkeypatch.setattr(
        devices, "_ask_the_driver", lambda: ((), "its driver fails to start with CUDA error 803")
    )
    with pytest.raises(DeviceError, match="error 803"):
        devices.resolve_backend("auto")
    monkeypatch.setattr(devices, "_ask_the_driver", lambda: ((devices.Gpu("H100", 2**36),), ""))
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(DeviceError, match="CuPy is not installed"):
        devices.resolve_backend("auto")
    assert devices.resolve_backend("cpu") == "cpu"
