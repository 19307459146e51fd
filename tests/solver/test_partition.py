"""How planes are dealt out."""

import numpy as np
import pytest
from solver_scenes import GAN, PULSE, SILVER

from outcouple.solver import Box, DeviceError, Dipole, Grid, Medium, SetupError, Simulation
from outcouple.solver.partition import deal, plane_bytes

EVEN, ROOMY = np.ones(120), [1e9] * 3


def test_faster_devices_get_more():
    assert [len(span) for span in deal(EVEN, EVEN, [1, 2, 3], ROOMY)] == [20, 40, 60]


def test_a_small_device_gets_only_what_it_holds():
    assert [len(span) for span in deal(EVEN, EVEN, [1, 1, 1], [1e9, 10, 1e9])] == [55, 10, 55]


def test_absorber_and_metal_planes_cost_more():
    grid = Grid.uniform((120, 40, 40), 10.0)
    medium = Medium.from_boxes(grid, [(Box(x=(200, 999)), SILVER)], 460, GAN)
    cost = sum(plane_bytes(Simulation(grid, medium, PULSE, [Dipole((0, 0, 0), "x")])._domain))
    absorbing, plain, metal = (len(span) for span in deal(cost, cost, [1, 1, 1], ROOMY))
    assert metal < absorbing < plain


def test_what_cannot_be_dealt_is_refused():
    with pytest.raises(DeviceError, match="GiB is free"):
        deal(EVEN, EVEN, [1, 1, 1], [30, 30, 30])
    with pytest.raises(SetupError, match="at most 2"):
        deal(EVEN[:8], EVEN[:8], [1, 1, 1], ROOMY)
