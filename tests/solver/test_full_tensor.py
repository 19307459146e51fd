"""Curved dielectric walls, with the whole of the smoothed permittivity."""

import numpy as np
import pytest
from scenes import frustum, painted, voxels_of
from solver_scenes import GAN

from outcouple.geometry import Layers, Sphere
from outcouple.solver import (
    VACUUM,
    Boundaries,
    Box,
    Current,
    Dipole,
    Execution,
    Grid,
    Material,
    Pole,
    Probe,
    Pulse,
    Simulation,
    Steps,
    TimeProbe,
    run,
)

CPU, ONE_MEDIUM, WALLS = Execution("cpu"), Layers(regions=(0,)), Boundaries("pec", "pec", "pec")


def rayleigh(contrast, fill):
    """The permittivity across a square array of cylinders: Perrins et al., Proc. R. Soc. A 369 (1979) 207."""
    t = (contrast + 1) / (contrast - 1)
    return 1 + 2 * fill / (
        t - fill - 0.305827 * fill**4 * t / (t**2 - 1.402958 * fill**8) - 0.013362 * fill**8 / t
    )


def error_in_holes(cells, tensor, folder):
    """A slow, uniform current leaves a mean E of its charge over that permittivity."""
    nodes = np.linspace(-200, 200, cells + 1)
    grid = Grid(nodes, nodes, [0, 400])
    voxels = voxels_of(painted(frustum(120, -500, 900), 1, layers=ONE_MEDIUM), grid, folder)
    line, pulse = [(x, 0, 0) for x in grid.centres(0)], Pulse(4e4, 0.3)
    simulation = Simulation(
        grid,
        voxels.medium([GAN, VACUUM], 460, tensor),
        pulse,
        [Current(Box(), "Ex")],
        {"e": Probe(line, [4e4], ["Ex"], order=2)},
        Boundaries("periodic", "periodic", "periodic"),
    )
    field = run(simulation, Steps(int(1.1 * pulse.duration / simulation.dt)), CPU)["e"].mean()
    return 4e4 / (2 * np.pi * abs(field)) / (GAN.eps_inf * rayleigh(1 / GAN.eps_inf, np.pi * 0.3**2)) - 1


@pytest.mark.parametrize("cells", [12, 18])
def test_only_the_diagonal_leaves_holes_an_error_of_first_order(cells, tmp_path):
    assert abs(error_in_holes(cells, True, tmp_path)) < 0.6 / cells**2
    assert abs(error_in_holes(cells, False, tmp_path)) > 0.1 / cells


def ball_in_a_box(material, folder):
    grid = Grid(*(np.cumsum(np.random.default_rng(a).uniform(18, 22, 13)) - 140 for a in range(3)))
    return grid, voxels_of(painted(Sphere(radius=75), 1, layers=ONE_MEDIUM), grid, folder).medium(
        [VACUUM, material], 460, tensor=True
    )


@pytest.mark.parametrize("material", [Material(25.0), Material(1.0, poles=(Pole(5e-3, 0.034),))], ids=str)
def test_a_closed_box_rings_on_without_growth(material, tmp_path):
    monitors = {"e": TimeProbe([(50, 40, 35), (-20, 60, -45)])}
    parts = Pulse(460, 0.3), [Dipole((45, -40, 40), (1, 2, 3))], monitors, WALLS
    values = run(Simulation(*ball_in_a_box(material, tmp_path), *parts), Steps(48_000), CPU)["e"].values
    early, late = (np.mean(own**2) for own in np.array_split(values, 2))
    assert late == pytest.approx(early, rel=0.1)


@pytest.mark.parametrize("material", [Material(25.0), Material(1.0, poles=(Pole(1e-2, 0.034),))], ids=str)
def test_flat_cells_are_stable_though_z_alone_sets_their_time_step(material, tmp_path):
    grid = Grid(*((np.arange(-6, 7) + 0.13) * step for step in (20, 20, 4)))
    voxels = voxels_of(painted(frustum(41, -100, 100), 1, layers=ONE_MEDIUM), grid, tmp_path)
    monitors = {"e": TimeProbe([(30, 20, 15), (-20, 30, -15)])}
    parts = Pulse(460, 0.3), [Dipole((11, -14, 9), (1, 2, 3))], monitors, WALLS
    simulation = Simulation(grid, voxels.medium([material, VACUUM], 460, tensor=True), *parts)
    early, late = np.array_split(abs(run(simulation, Steps(4000), CPU)["e"].values), 2)
    assert late.max() < 2 * early.max()


def test_dipoles_at_an_absorbing_wall_are_reciprocal(tmp_path):
    grid, medium = ball_in_a_box(Material(4.0, 0.03, (Pole(1e-3, 0.03, 0.01),)), tmp_path)
    ends, found = [((45, -40, 40), "x"), ((-30, 50, 48), "z")], []
    for source, (place, axis) in (ends, ends[::-1]):
        monitors = {"e": Probe([place], [460], [f"E{axis}"])}
        simulation = Simulation(grid, medium, Pulse(460, 0.3), [Dipole(*source)], monitors, WALLS)
        found.append(run(simulation, Steps(1500), CPU)["e"].item())
    assert found[0] == pytest.approx(found[1], rel=1e-4)


def test_walls_along_the_axes_need_no_coupling(tmp_path):
    scene = painted(frustum(53, -31, 47, outline="square"), 1, layers=ONE_MEDIUM)
    voxels = voxels_of(scene, Grid.uniform((12, 12, 12), 20.0), tmp_path)
    assert voxels.medium([VACUUM, GAN], 460, tensor=True).off_diagonal is None
