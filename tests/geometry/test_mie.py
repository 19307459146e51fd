"""The voxels of a curved surface, through the solver, against the Mie series."""

import numpy as np
import pytest
from scenes import painted, voxels_of

from outcouple.geometry import Layers, Sphere
from outcouple.solver import (
    Absorber,
    Boundaries,
    Dipole,
    DipolePower,
    Execution,
    Grid,
    Material,
    Medium,
    Pulse,
    Simulation,
    run,
)


def test_a_radial_dipole_beside_a_sphere(tmp_path):
    """n = 2.45, radius 150 nm, dipole at 230 nm. A nanometre of radius moves this by up to 5%."""
    wavelengths, mie = [440.0, 460.0, 480.0], [0.86829, 1.06021, 1.39855]
    quarter = np.arange(0, 361, 10.0)
    grid = Grid(quarter, quarter, np.arange(-360, 431, 10.0))
    voxels = voxels_of(painted(Sphere(radius=150), 1, layers=Layers()), grid, tmp_path)
    dipole, mirror = Dipole((0, 0, 230), "z"), ("pmc", Absorber())

    def power(medium):
        monitors = {"work": DipolePower(dipole, wavelengths)}
        simulation = Simulation(
            grid, medium, Pulse.covering(wavelengths), [dipole], monitors, Boundaries(x=mirror, y=mirror)
        )
        return run(simulation, execution=Execution(backend="cpu"))["work"]

    beside = power(voxels.medium([Material(), Material(2.45**2)], 460))
    assert beside / power(Medium.uniform(grid)) == pytest.approx(mie, rel=0.04)
