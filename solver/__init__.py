"""A general FDTD solver, on CUDA or the CPU. docs/solver-api.md describes it."""

from outcouple.solver.boundaries import Absorber, Boundaries
from outcouple.solver.checkpoint import Checkpoint
from outcouple.solver.devices import find_gpus, resolve_backend
from outcouple.solver.errors import DeviceError, DivergedError, SetupError, SolverError
from outcouple.solver.execution import Execution
from outcouple.solver.far_field.radiation import Radiation
from outcouple.solver.grid import Box, Grid
from outcouple.solver.materials import PERFECT_CONDUCTOR, VACUUM, Material, Pole
from outcouple.solver.medium import Medium
from outcouple.solver.microstrip import MicrostripPort
from outcouple.solver.monitors.absorption import Absorption
from outcouple.solver.monitors.far_field import FarField
from outcouple.solver.monitors.flux import Flux
from outcouple.solver.monitors.maps import FieldMap, Fields, Snapshots
from outcouple.solver.monitors.probes import DipolePower, Probe, TimeProbe, TimeSeries
from outcouple.solver.partition import memory_needed
from outcouple.solver.plane_wave import PlaneWave
from outcouple.solver.ports import SParameters, s_parameters
from outcouple.solver.progress import Progress, ProgressBar
from outcouple.solver.simulation import Simulation
from outcouple.solver.sources import Current, CurrentSheet, Dipole
from outcouple.solver.stopping import Settled, Steps
from outcouple.solver.time_loop import Result, run
from outcouple.solver.version import SOLVER_VERSION
from outcouple.solver.waveforms import Continuous, DifferentiatedGaussian, Gaussian, Pulse

__all__ = [
    "PERFECT_CONDUCTOR",
    "SOLVER_VERSION",
    "VACUUM",
    "Absorber",
    "Absorption",
    "Boundaries",
    "Box",
    "Checkpoint",
    "Continuous",
    "Current",
    "CurrentSheet",
    "DeviceError",
    "DifferentiatedGaussian",
    "Dipole",
    "DipolePower",
    "DivergedError",
    "Execution",
    "FarField",
    "FieldMap",
    "Fields",
    "Flux",
    "Gaussian",
    "Grid",
    "Material",
    "Medium",
    "MicrostripPort",
    "PlaneWave",
    "Pole",
    "Probe",
    "Progress",
    "ProgressBar",
    "Pulse",
    "Radiation",
    "Result",
    "SParameters",
    "Settled",
    "SetupError",
    "Simulation",
    "Snapshots",
    "SolverError",
    "Steps",
    "TimeProbe",
    "TimeSeries",
    "find_gpus",
    "memory_needed",
    "resolve_backend",
    "run",
    "s_parameters",
]
