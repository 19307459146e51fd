"""How planes are dealt out."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from solver_scenes import GAN, PULSE, SILVER

from outcouple.solver import (
    Box,
    DeviceError,
    Dipole,
    Execution,
    Grid,
    Medium,
    SetupError,
    Simulation,
)
from outcouple.solver.backends.devices import Gpu
from outcouple.solver.parallel import execution
from outcouple.solver.parallel.partition import deal, plane_bytes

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


def test_the_ranks_of_a_machine_take_its_gpus_in_turn(monkeypatch):
    runtime = SimpleNamespace(copy_bandwidth=lambda gpu: 3e12, free_bytes=lambda gpu: 8e10)
    found = [Gpu("large", 8e10)] * 8
    runtime.shared_bytes = lambda gpu: 227 << 10
    monkeypatch.setitem(sys.modules, "outcouple.solver.backends.cuda.runtime", runtime)
    monkeypatch.setattr(execution, "find_gpus", lambda: found)

    def taken(rank, counts, needed=0):
        ranks = SimpleNamespace(rank=rank, size=len(counts))
        return [offer.gpu for offer in execution._gpu_offers(Execution(), ranks, "node", counts, needed)]

    assert [taken(rank, {0: 3, 1: 3, 2: 2}) for rank in range(3)] == [[0, 3, 6], [1, 4, 7], [2, 5]]
    assert [taken(rank, dict.fromkeys(range(8), 2)) for rank in (0, 1)] == [[0, 0], [1, 1]]
    assert taken(9, dict.fromkeys(range(10), 1)) == [1]
    assert taken(0, {0: 1}, needed=2e11) == [0, 1, 2]
    found[:2] = Gpu("display", 4e9), Gpu("Pascal", 8e10, capability=(6, 1))
    assert taken(0, {0: 2}) == [2, 3]
    alone = SimpleNamespace(rank=0, size=1), "node", {0: 1}, 0
    assert execution._gpu_offers(Execution(gpus=[0]), *alone)[0].gpu == 0
    with pytest.raises(DeviceError, match=r"GPU 1 \(Pascal\) cannot solve: its compute capability is 6.1"):
        execution._gpu_offers(Execution(gpus=[1]), *alone)
