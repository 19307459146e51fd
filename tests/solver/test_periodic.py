"""Bloch walls, batches and plane waves."""

import numpy as np
import pytest
from solver_scenes import BACKENDS, GAN, WAVELENGTHS, assert_close

from outcouple.solver import (
    VACUUM,
    Absorber,
    Boundaries,
    Box,
    CurrentSheet,
    Dipole,
    Execution,
    Flux,
    Grid,
    Material,
    Medium,
    PlaneWave,
    Probe,
    Pulse,
    Settled,
    Simulation,
    Steps,
    TimeProbe,
    run,
)

PULSE = Pulse.covering(WAVELENGTHS)
CELL = Boundaries("periodic", "periodic", Absorber.for_periodic(23))
POINTS = [(10, 20, -90), (195, 3, -50), (0, 160, 30)]  # two of them reach through a wall


def crystal(bloch, cells=1, source=None, loss=2e-3):
    grid = Grid(np.arange(10 * cells + 1) * 20.0, np.arange(9) * 20.0, np.arange(-32, 29) * 20.0)
    holes = [(Box((40 + 200 * n, 140 + 200 * n), (20, 100), (-60, 0)), VACUUM) for n in range(cells)]
    medium = Medium.from_boxes(grid, [(Box(z=(-160, 0)), Material(6.0, loss)), *holes], 460)
    monitors = {"field": Probe(POINTS, WAVELENGTHS)}
    return Simulation(
        grid, medium, PULSE, [source or CurrentSheet(120, (1, 0.5))], monitors, CELL, bloch=bloch
    )


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("source", [None, Dipole((5, 150, -100), (1, 1, 1))])
def test_bloch_walls_at_zero_phase_are_periodic(source, backend):
    real, bloch = (
        run(crystal(k, source=source), Settled(1e-5), Execution(backend))["field"] for k in (None, (0, 0, 0))
    )
    assert_close(bloch[0], real, 1e-4)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_supercell_equals_the_cell(backend):
    one, two = (run(crystal((0.006, -0.003, 0), n), Steps(2000), Execution(backend))["field"] for n in (1, 2))
    assert_close(two, one)


@pytest.mark.parametrize("backend", BACKENDS)
def test_members_retire_alone_and_match_their_own_runs(backend):
    vectors = [(0, 0, 0), (0.007, 0, 0), (0.004, 0.005, 0)]
    batch = run(crystal(vectors, loss=1e-3), execution=Execution(backend))
    assert batch.settled.all() and len(set(batch.member_steps)) > 1
    for member, vector in enumerate(vectors):
        alone = run(crystal(vector, loss=1e-3), execution=Execution(backend))
        assert alone.steps == batch.member_steps[member]
        assert_close(batch["field"][member], alone["field"][0])


def test_guided_modes_near_their_cutoff_do_not_grow():
    """A lossless slab at Bloch vectors either side of the light line. With a plain PML some grow."""
    grid = Grid(np.arange(3) * 20.0, np.arange(3) * 20.0, np.arange(-34, 27) * 20.0)
    medium = Medium.from_boxes(grid, [(Box(z=(-160, 0)), GAN)], 460)
    vectors = [(k, 0, 0) for k in np.linspace(0.004, 0.018, 12)]

    def growth(absorber):
        faces, monitors = Boundaries("periodic", "periodic", absorber), {"field": TimeProbe([(0, 0, -20)])}
        simulation = Simulation(
            grid, medium, Pulse(560, 0.2), [CurrentSheet(60, (1, 1))], monitors, faces, bloch=vectors
        )
        field = np.abs(run(simulation, Steps(12_000))["field"].values)
        quarters = [part.max(axis=(1, 2, 3)) for part in np.array_split(field, 4, axis=1)]
        return (quarters[3] / np.maximum(quarters[1], 0.01 * quarters[0])).max()

    assert growth(Absorber.for_periodic(23)) < 1.05
    assert growth(Absorber(cells=20)) > 3


def test_oblique_transmission_follows_fresnel():
    """Each wavelength has its own angle. A sheet of unit s current makes E = -1 / (2 cos θ)."""
    grid, kx = Grid(np.arange(3) * 4.0, np.arange(3) * 4.0, np.arange(-40, 41) * 4.0), 0.008
    medium = Medium.from_boxes(grid, [(Box(z=(-999, 0)), GAN)], 460)
    monitors = {"field": Probe([(0, 0, 0)], WAVELENGTHS, ["Ey"], order=2)}
    faces = Boundaries("periodic", "periodic", (Absorber.for_periodic(47), Absorber.for_periodic(115)))
    result = run(
        Simulation(grid, medium, PULSE, [CurrentSheet(60, (0, 1))], monitors, faces, bloch=(kx, 0, 0))
    )
    k = 2 * np.pi / WAVELENGTHS
    above, below = np.sqrt(k**2 - kx**2), np.sqrt(GAN.eps_inf * k**2 - kx**2)
    exact = -k / (2 * above) * np.exp(60j * above) * 2 * above / (above + below)
    assert_close(result["field"][0, :, 0, 0], exact, 0.003)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("direction", "polarization"),
    [("+x", "y"), ("-x", "z"), ("+y", "x"), ("-y", "z"), ("+z", "y"), ("-z", "x")],
)
def test_a_plane_wave_stays_in_its_box(direction, polarization, backend):
    grid, thin = Grid.uniform((26, 26, 26), 20.0), Absorber(cells=4)
    wave = PlaneWave(Box(*[(-80, 100)] * 3), direction, polarization)
    outside = np.concatenate([140 * np.eye(3), -120 * np.eye(3)])
    lid = Box(**{name: 0 if name == direction[1] else (-50, 50) for name in "xyz"})
    monitors = {"outside": Probe(outside, WAVELENGTHS, order=2), "power": Flux(lid, WAVELENGTHS)}
    simulation = Simulation(
        grid, Medium.uniform(grid, Material(2.25)), PULSE, [wave], monitors, Boundaries(thin, thin, thin)
    )
    result = run(simulation, Steps(700), Execution(backend))
    assert np.abs(result["outside"]).max() < 1e-5
    # On the grid, the flux of a unit wave is n cos(kΔ/2) / 2.
    exact = 1.5 / 2 * np.cos(1.5 * np.pi * 20 / WAVELENGTHS) * 100**2 * int(direction[0] + "1")
    np.testing.assert_allclose(result["power"], exact, rtol=0.005)


def test_a_block_is_the_same_wherever_the_cell_is_cut():
    grid, works = Grid(np.arange(11) * 20.0, np.arange(11) * 20.0), []
    for left in (0, 60, 120):
        medium = Medium.from_boxes(
            grid, [(Box((left, left + 80), (left, left + 80)), GAN)], 460, periodic="xy"
        )
        source = Dipole((left + 30, left + 30), "z")
        monitors = {"field": TimeProbe([(left + 50, left + 10)])}
        simulation = Simulation(
            grid, medium, PULSE, [source], monitors, Boundaries("periodic", "periodic"), "TM"
        )
        works.append(run(simulation, Steps(400))["field"].values)
    assert_close(works[0], works[1])
    assert_close(works[2], works[1])
