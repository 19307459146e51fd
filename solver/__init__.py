"""A general FDTD solver, on CUDA or the CPU. docs/solver-api.md describes it."""

from outcouple.solver.backends.devices import find_gpus, resolve_backend
from outcouple.solver.circuits.microstrip import MicrostripPort
from outcouple.solver.circuits.s_parameters import SParameters, s_parameters
from outcouple.solver.errors import DeviceError, DivergedError, SetupError, SolverError
from outcouple.solver.far_field.image import Imaging
from outcouple.solver.far_field.radiation import Radiation
from outcouple.solver.materials import PERFECT_CONDUCTOR, VACUUM, Material, Pole
from outcouple.solver.monitors.absorption import Absorption
from outcouple.solver.monitors.far_field import FarField
from outcouple.solver.monitors.flux import Flux
from outcouple.solver.monitors.maps import FieldMap, Fields, Snapshots
from outcouple.solver.monitors.probes import DipolePower, Probe, TimeProbe, TimeSeries
from outcouple.solver.parallel.execution import Execution
from outcouple.solver.parallel.partition import memory_needed
from outcouple.solver.sources.currents import Current, CurrentSheet, Dipole
from outcouple.solver.sources.dipoles import Dipoles
from outcouple.solver.sources.plane_wave import PlaneWave
from outcouple.solver.stepping.checkpoint import Checkpoint
from outcouple.solver.stepping.progress import Progress, ProgressBar
from outcouple.solver.stepping.simulation import Simulation
from outcouple.solver.stepping.stopping import Settled, Steps
from outcouple.solver.stepping.time_loop import Result, run
from outcouple.solver.version import SOLVER_VERSION
from outcouple.solver.waveforms import Continuous, DifferentiatedGaussian, Gaussian, Pulse
from outcouple.solver.yee.boundaries import Absorber, Boundaries
from outcouple.solver.yee.grid import Box, Grid
from outcouple.solver.yee.medium import Medium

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
    "Dipoles",
    "DivergedError",
    "Execution",
    "FarField",
    "FieldMap",
    "Fields",
    "Flux",
    "Gaussian",
    "Grid",
    "Imaging",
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
