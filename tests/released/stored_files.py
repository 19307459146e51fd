"""The files in stored/, which release 0.1.0 wrote, and what reading each of them gives. They never change."""

import numpy as np
import released_internals as internals
from released.costly_stages import mesh_numbers, voxel_numbers
from released.summaries import HERE, summary

from outcouple import solver
from outcouple.geometry import Voxels, read_surfaces

STORED = HERE / "stored"
CACHE = "results/.cache"
TABLES = ("enhancement", "spectra", "runs", "budget", "absorption", "well")
VERSIONS = {"GEOMETRY_VERSION": 1, "SOLVER_VERSION": 1, "RUN_VERSION": 4}


def _read_voxels(path):
    voxels = Voxels.open(path)
    return {**voxel_numbers(voxels), "nodes": list(voxels.grid.nodes), "volumes": voxels.volumes()}


FILES = {
    "dipole run": (f"{CACHE}/runs/70cc128e0e65445a354b.h5", internals.read_run),
    "plane-wave run": (f"{CACHE}/runs/9cdb85dafc98683cb8b6.h5", internals.read_run),
    "voxels": (f"{CACHE}/voxelize/258af0147e4aaa05976e.h5", _read_voxels),
    "mesh": (f"{CACHE}/mesh/28dd88e3d0732996498c.msh", lambda path: mesh_numbers(read_surfaces(path))),
    "powers": ("powers.h5", internals.read_powers),
    "figure index": ("index.json", internals.read_figure_index),
    "findings": ("findings.json", internals.read_findings),
}


def contents(kind, folder=STORED):
    """By dotted path: each array's summary, and each other value itself."""
    path, read = FILES[kind]
    return dict(_flattened(read(folder / path)))


def checkpointed_solve(checkpoint=None, progress=None):
    """The problem of stored/checkpoint/. Its source is on a node, so that no rounding enters its name."""
    grid = solver.Grid.uniform((24, 24), 32.0)
    metal = solver.Material(2.0, poles=(solver.Pole(2**-12, 0.0, 2**-12),))
    simulation = solver.Simulation(
        grid,
        solver.Medium.from_boxes(grid, [(solver.Box(x=(64, 128)), metal)], 512.0),
        solver.Pulse(512.0, 0.125),
        [solver.Dipole((0, 0, 0), "z")],
        {"probe": solver.Probe([(-64, 32, 0)], [480.0, 512.0])},
        solver.Boundaries(solver.Absorber(cells=6), "pec"),
        polarization="TM",
        time_step=16.0,
    )
    return solver.run(simulation, solver.Steps(600), solver.Execution("cpu"), progress, checkpoint)


def _flattened(value, path=""):
    numbers = isinstance(value, list | tuple) and all(isinstance(item, float) for item in value)
    if numbers or isinstance(value, np.ndarray | float):
        yield path, summary(value)
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(item, f"{path}.{key}".lstrip("."))
    else:
        yield path, value
