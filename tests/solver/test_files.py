"""Snapshots for ParaView."""

import base64
from xml.etree import ElementTree

import numpy as np

from outcouple.solver import Box, Dipole, Grid, Medium, Pulse, Simulation, Snapshots, Steps, TimeProbe, run


def test_snapshots_hold_what_a_probe_sees(tmp_path):
    grid = Grid.uniform((30, 26, 24), 20.0)
    monitors = {
        "film": Snapshots(Box((-60, 80), (-40, 40), (0, 20)), 70, ["Ez", "Hy"]),
        "probe": TimeProbe([(40, -20, 20)], ["Ez"], order=2, every=1),
    }
    result = run(
        Simulation(grid, Medium.uniform(grid), Pulse(460.0), [Dipole((0, 0, 0), "z")], monitors), Steps(300)
    )
    frames = ElementTree.parse(result["film"].write_vtk(tmp_path / "film")).findall(".//DataSet")
    np.testing.assert_allclose([float(f.get("timestep")) for f in frames], result["probe"].times[69::70, 0])
    arrays = {
        array.get("Name"): np.frombuffer(base64.b64decode(array.text)[8:], "<f4")
        for array in ElementTree.parse(tmp_path / frames[3].get("file")).iter("DataArray")
    }
    field = arrays["Ez"].reshape(arrays["z"].size, arrays["y"].size, arrays["x"].size)
    at = field[arrays["z"] == 20, arrays["y"] == -20, arrays["x"] == 40]
    np.testing.assert_allclose(at, result["probe"].values[279, 0], rtol=1e-5)
