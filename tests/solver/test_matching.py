"""Cells that are matched to a wave along z."""

import numpy as np
import pytest
from solver_scenes import GAN, SILVER

from outcouple.solver import (
    Absorber,
    Boundaries,
    Box,
    CurrentSheet,
    Dipole,
    DipolePower,
    Execution,
    Flux,
    Grid,
    Medium,
    PlaneWave,
    Probe,
    Pulse,
    Settled,
    SetupError,
    Simulation,
    run,
)

K0, CPU = 2 * np.pi / 460, Execution("cpu")


def reflection_at_45_degrees(polarization, matched):
    """Of 1 µm of GaN on silver, at 7.5 cells per wavelength: its phase, against that of the recursion."""
    grid = Grid([0, 8], [0, 8], np.arange(-1200, 1001, 25.0))
    medium = Medium.from_boxes(grid, [(Box(z=(-2e3, 0)), GAN), (Box(z=(-2e3, -1000)), SILVER)], 460)
    eps = np.array([1, GAN.eps_inf, complex(SILVER.permittivity(460))])
    kz = K0 * np.sqrt(eps - 0.5)
    layer = np.digitize(-grid.centres(2), [0, 1000])
    simulation = Simulation(
        grid,
        medium,
        Pulse(460, 0.03),
        [CurrentSheet(400, [polarization == "p", polarization == "s"])],
        {"e": Probe([(0, 0, 100), (0, 0, 250)], [460], ["Ey" if polarization == "s" else "Ex"], order=2)},
        Boundaries("periodic", "periodic", ("pec", Absorber(cells=20))),
        bloch=(K0 * np.sqrt(0.5), 0, 0),
        kz_squared=(kz**2).real[layer] if matched else None,
    )
    fields = run(simulation, Settled(1e-4), CPU)["e"].ravel()
    down, up = np.linalg.solve(np.exp(1j * kz[0] * np.outer([100, 250], [-1, 1])), fields)
    admittance = kz if polarization == "s" else eps / kz
    surface, mirror = -np.diff(admittance) / (admittance[1:] + admittance[:-1])
    echo = mirror * np.exp(2000j * kz[1])
    return abs(np.angle(up / down * (1 + surface * echo) / (surface + echo)))


@pytest.mark.parametrize("polarization", ["s", "p"])
def test_the_matched_wave_returns_with_its_true_phase(polarization):
    assert reflection_at_45_degrees(polarization, True) < 0.02
    assert reflection_at_45_degrees(polarization, False) > 1


@pytest.mark.parametrize(("axis", "place"), [("x", 0), ("x", 6), ("z", 0), ("z", 10)])
def test_a_dipole_has_the_excess_of_the_finest_step_alone(axis, place):
    """At nine cells per wavelength along x and y, and nineteen along z."""
    grid = Grid(*(np.arange(-count, count + 1) * step for count, step in ((13, 20), (13, 20), (22, 10))))
    dipole = Dipole((place, place, place), axis)
    parts = grid, Medium.uniform(grid, GAN), Pulse(460, 0.15), [dipole], {"work": DipolePower(dipole, [460])}
    thin = Absorber(cells=7)

    def power(kz_squared):
        """Over the exact one at the frequency that the time step leaves."""
        simulation = Simulation(*parts, Boundaries(thin, thin, thin), kz_squared=kz_squared)
        omega = K0 * np.sinc(simulation.dt / 460)
        return run(simulation, execution=CPU)["work"][0] / (2.45 * omega**2 / (12 * np.pi))

    assert power(5.5 * K0**2) == pytest.approx(1 + (2.45 * K0 * 10) ** 2 / 8, abs=0.005)
    assert power(None) > 1.03


@pytest.mark.parametrize("direction", ["+z", "-z"])
def test_a_plane_wave_stays_in_its_box(direction):
    grid, thin = Grid.uniform((18, 18, 18), 30.0), Absorber(cells=4)
    monitors = {"out": Flux(Box(z=120), [460]), "in": Flux(Box(z=0), [460])}
    wave = PlaneWave(Box(*[(-60, 60)] * 3), direction, "x")
    parts = grid, Medium.uniform(grid), Pulse(460, 0.15), [wave], monitors, Boundaries(thin, thin, thin)
    result = run(Simulation(*parts, kz_squared=np.linspace(0, 6, 18) * K0**2), execution=CPU)
    assert abs(result["out"][0]) < 1e-8 * abs(result["in"][0])


@pytest.mark.parametrize(
    ("shape", "kz_squared"), [((30, 30), 1e-3), ((30,) * 3, [1, 2]), ((30,) * 3, np.nan)]
)
def test_unusable_wave_numbers_are_refused(shape, kz_squared):
    grid = Grid.uniform(shape, 20.0)
    parts = grid, Medium.uniform(grid), Pulse(460, 0.15), [Dipole((0, 0, 0), "z")]
    with pytest.raises(SetupError, match="kz_squared"):
        Simulation(*parts, polarization="TM" if len(shape) == 2 else None, kz_squared=kz_squared)
