"""Snapshots for ParaView."""

from xml.etree import ElementTree

import numpy as np

from outcouple.solver import (
    Box,
    Dipole,
    Fields,
    Grid,
    Medium,
    Pulse,
    Simulation,
    Snapshots,
    Steps,
    TimeProbe,
    run,
)


def read_arrays(path):
    """Each is stored raw after the XML, behind its length in bytes."""
    head, _, tail = path.read_bytes().partition(b"<AppendedData")
    data, arrays = tail.partition(b"_")[2], {}
    for array in ElementTree.fromstring(head + b"</VTKFile>").iter("DataArray"):
        start = int(array.get("offset")) + 8
        stop = start + int.from_bytes(data[start - 8 : start], "little")
        name = array.get("Name").removesuffix("_coordinates")
        arrays[name] = np.frombuffer(data[start:stop], array.get("type").lower())
    return arrays


def test_a_complex_plane_is_written_as_two_parts(tmp_path):
    values = np.arange(12).reshape(1, 2, 3, 2, 1) * (1 + 2j)
    fields = Fields(*map(np.arange, (3, 2, 1)), ("Ex", "Ey"), values, wavelengths=np.array([460.0]))
    (frame,) = ElementTree.parse(fields.write_vtk(tmp_path / "new" / "map.1.pvd")).iter("DataSet")
    arrays = read_arrays(tmp_path / "new" / frame.get("file"))
    np.testing.assert_array_equal(arrays["Ey_real"] + 1j * arrays["Ey_imag"], values[0, 1].ravel("F"))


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
    arrays = read_arrays(tmp_path / frames[3].get("file"))
    field = arrays["Ez"].reshape(arrays["z"].size, arrays["y"].size, arrays["x"].size)
    at = field[arrays["z"] == 20, arrays["y"] == -20, arrays["x"] == 40]
    np.testing.assert_allclose(at, result["probe"].values[279, 0], rtol=1e-5)
