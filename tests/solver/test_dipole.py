"""Dipoles against closed forms, and the discrete Poynting theorem."""

import numpy as np
import pytest
from scipy.special import hankel1
from solver_scenes import BACKENDS, GAN, WAVELENGTHS, assert_close

from outcouple.solver import (
    VACUUM,
    Absorber,
    Absorption,
    Boundaries,
    Box,
    Continuous,
    Dipole,
    DipolePower,
    Execution,
    Flux,
    Grid,
    Material,
    Medium,
    Pole,
    Probe,
    Pulse,
    Settled,
    Simulation,
    Steps,
    TimeProbe,
    run,
)

PULSE = Pulse.covering(WAVELENGTHS)
TIGHT = Settled(1e-5)


def in_bulk(step, material=GAN, position=(0, 0, 0), direction="z", backend="cpu", unit=1.0):
    """The work and the flux, over the analytic n k² / 12π of a unit current moment."""
    grid = Grid.uniform((34, 34, 34), step * unit)
    dipole, wavelengths = Dipole(np.multiply(position, unit), direction), WAVELENGTHS * unit
    box = Box(*[(-5 * step * unit, 4 * step * unit)] * 3)
    monitors = {"work": DipolePower(dipole, wavelengths), "flux": Flux(box, wavelengths)}
    simulation = Simulation(
        grid, Medium.uniform(grid, material), Pulse.covering(wavelengths), [dipole], monitors
    )
    result = run(simulation, TIGHT, Execution(backend))
    exact = np.sqrt(material.permittivity(wavelengths).real) * (2 * np.pi / wavelengths) ** 2 / (12 * np.pi)
    assert result.stop_reason == "settled"
    return result["work"] / exact, result["flux"] / exact


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("material", [VACUUM, GAN, Material(3.6, poles=(Pole(1.75 * 0.0245**2, 0.0245),))])
def test_work_and_flux_match_the_analytic_dipole(material, backend):
    # The same cells per wavelength in each: on finer ones the reactive field's rounding shows in the work.
    work, flux = in_bulk(
        20 / np.sqrt(material.permittivity(460).real), material, (1, 2, 3), (1, -2, 2), backend
    )
    np.testing.assert_allclose(work, 1, rtol=0.01)
    np.testing.assert_allclose(flux, work, rtol=1e-4)


def test_the_error_is_second_order():
    coarse, fine = (in_bulk(step)[0] - 1 for step in (20.0, 10.0))
    np.testing.assert_allclose(np.log2(coarse / fine), 2, atol=0.1)


def test_the_place_in_the_cell_hardly_matters():
    powers = [in_bulk(20.0, position=(offset,) * 3)[0] for offset in (0, 5, 10)]
    assert np.ptp(powers, axis=0).max() < 0.01


def test_the_length_unit_does_not_matter():
    np.testing.assert_allclose(in_bulk(20.0, unit=1e-9)[0], in_bulk(20.0)[0], rtol=1e-5)


@pytest.mark.parametrize("direction", "xyz")
def test_a_quarter_domain_equals_the_whole(direction):
    """A unit dipole on two mirror planes stands for four, so the quarter holds four times one's power."""
    found = []
    for first in (-20, 0):
        lateral = np.arange(first, 21) * 20.0
        grid = Grid(lateral, lateral, np.arange(-20, 21) * 20.0)
        boxes = [(Box(z=(-999, 40)), GAN), (Box((-60, 60), (-40, 40), (0, 40)), VACUUM)]
        dipole = Dipole((0, 0, -50), direction)
        walls = [("pec" if name == direction else "pmc", Absorber()) for name in "xy"]
        monitors = {
            "work": DipolePower(dipole, WAVELENGTHS),
            "lid": Flux(Box((-130, 130), (-90, 90), 100), WAVELENGTHS),
        }
        boundaries = Boundaries(*walls) if first == 0 else Boundaries()
        simulation = Simulation(
            grid, Medium.from_boxes(grid, boxes, 460), PULSE, [dipole], monitors, boundaries
        )
        result = run(simulation, Steps(900))
        found.append(np.array([result["work"], result["lid"]]))
    np.testing.assert_allclose(found[1], 4 * found[0], rtol=1e-4)


def test_work_equals_flux_plus_absorption():
    grid = Grid.uniform((36, 36, 36), 20.0)
    lossy, metal = Material(4.0, 2e-3), Material(3.7, poles=(Pole(2.1e-3, 0, 2e-3), Pole(1e-4, 0.015, 3e-3)))
    boxes = [(Box(z=(-999, 60)), lossy), (Box((40, 100), (-60, 60), (-60, 0)), metal)]
    medium = Medium.from_boxes(grid, boxes, 460).with_pocket(grid, (0, 0, 0), 30, 460)
    dipole, box = Dipole((0, 0, 0), (1, 0, 1)), Box(*[(-120, 140)] * 3)
    monitors = {
        "work": DipolePower(dipole, WAVELENGTHS),
        "flux": Flux(box, WAVELENGTHS),
        "lost": Absorption(box, WAVELENGTHS),
    }
    result = run(Simulation(grid, medium, PULSE, [dipole], monitors), TIGHT)
    assert np.all(result["lost"][:, 1:3] > 0.02 * result["work"][:, None])
    np.testing.assert_allclose(result["flux"] + result["lost"].sum(axis=1), result["work"], rtol=1e-4)


def test_thinned_absorption_matches_the_whole_sum(monkeypatch):
    grid = Grid.uniform((50, 50, 36), 20.0)
    medium = Medium.uniform(grid, Material(6.0, 1e-3)).with_pocket(grid, (0, 0, 0), 30, 460)
    dipole, box = Dipole((0, 0, 0), "x"), Box((-280, 280), (-280, 280), (-140, 140))
    simulation = Simulation(grid, medium, PULSE, [dipole], {"lost": Absorption(box, WAVELENGTHS)})
    whole = run(simulation, Steps(400))["lost"]
    monkeypatch.setattr("outcouple.solver.monitors.absorption.MOST_SAMPLES", 3000)
    thinned = run(simulation, Steps(400))["lost"]
    assert not np.array_equal(thinned, whole)
    np.testing.assert_allclose(thinned, whole, rtol=0.02)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_line_current_radiates_the_hankel_function(backend):
    """Ez = -(k / 4) H0(kr), from a pulse's spectrum and from a continuous wave alike."""
    grid, k = Grid.uniform((130, 130), 1 / 40), 2 * np.pi
    points, source = np.array([(1.0, 0.0), (0.63, 0.81)]), Dipole((0, 0), "z")
    exact = -k / 4 * hankel1(0, k * np.hypot(*points.T))

    def solve(waveform, monitor, until):
        simulation = Simulation(
            grid, Medium.uniform(grid), waveform, [source], {"m": monitor}, polarization="TM"
        )
        return run(simulation, until, Execution(backend))["m"]

    assert_close(solve(Pulse(1.0), Probe(points, [1.0]), Settled())[0, :, 0], exact, 0.005)
    assert_close(solve(Continuous(1.0), TimeProbe(points), Steps(1000)).harmonic(1.0)[:, 0], exact, 0.005)


def test_the_lossy_absorber_echoes_little():
    """The work of a line current, k / 8, is the first thing that an echo changes."""
    grid, source, lossy = Grid.uniform((130, 130), 1 / 20), Dipole((0, 0), "z"), Absorber("lossy", 40)
    wavelengths, works = np.array([0.95, 1.0, 1.05]), []
    for faces in (Boundaries(lossy, lossy), Boundaries()):
        monitors = {"work": DipolePower(source, wavelengths)}
        works.append(
            run(Simulation(grid, Medium.uniform(grid), Pulse(1.0), [source], monitors, faces, "TM"))["work"]
        )
    np.testing.assert_allclose(works[1], 2 * np.pi / wavelengths / 8, rtol=0.02)
    np.testing.assert_allclose(works[0], works[1], rtol=0.005)
