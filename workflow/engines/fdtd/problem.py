"""What there is to compute. Each job and run has a `key` that hashes only what its output depends on."""

import hashlib
import math
from functools import cached_property
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from outcouple.geometry import Layers, Scene
from outcouple.solver import SOLVER_VERSION, memory_needed
from outcouple.solver.materials import Material
from outcouple.solver.yee.grid import Grid
from outcouple.workflow.led.symmetry import Operation

# Raise this whenever the same run would store other numbers.
RUN_VERSION = 4
TOLERANCE = 1e-3  # of the stop rule

Structure: TypeAlias = Literal["bulk", "flat", "crystal"]
Point: TypeAlias = tuple[float, float, float]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def _digest(*parts: object) -> str:
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:20]


class Domain(Frozen):
    """A whole grid, before mirror planes cut it. x = y = 0 is on node `nx // 2`, `ny // 2`."""

    dx: float
    dy: float
    nx: int
    ny: int
    z: tuple[float, ...]
    side_absorber: int  # cells; none makes the sides periodic
    bottom_absorber: int  # cells; none makes the bottom a conducting wall
    top_absorber: int
    core: tuple[float, float]  # the nodes along z between which lies all that is not a half-space

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.nx, self.ny, len(self.z) - 1

    def grid(self) -> Grid:
        x, y = ((np.arange(n + 1) - n // 2) * step for n, step in ((self.nx, self.dx), (self.ny, self.dy)))
        return Grid(x, y, self.z)


class MeshJob(Frozen):
    scene: Scene

    @cached_property
    def key(self) -> str:
        return _digest(self.scene.fingerprint())


class VoxelJob(Frozen):
    mesh: MeshJob
    domain: Domain

    @cached_property
    def key(self) -> str:
        return _digest(self.mesh.key, self.domain.model_dump_json(include={"dx", "dy", "nx", "ny", "z"}))

    @property
    def cells(self) -> int:
        return math.prod(self.domain.shape)


class Problem(Frozen):
    """What the runs of one structure on one grid have in common."""

    domain: Domain
    layers: Layers  # the flat stack at the sides
    mesh: MeshJob | None = None  # none if the layers are all there is
    materials: tuple[Material, ...]
    wavelengths: tuple[float, ...]
    centre: float  # the wavelength at which interfaces are smoothed and fields are kept
    absorber: Literal["cpml", "lossy"] = "cpml"
    precision: Literal["single", "half"] = "single"
    tolerance: float = TOLERANCE
    max_time: float | None = None  # as the distance that light travels

    @cached_property
    def voxels(self) -> VoxelJob | None:
        return VoxelJob(mesh=self.mesh, domain=self.domain) if self.mesh else None

    @cached_property
    def key(self) -> str:
        mesh = self.mesh.key if self.mesh else None
        return _digest(SOLVER_VERSION, RUN_VERSION, mesh, self.model_dump_json(exclude={"mesh"}))

    @cached_property
    def time_step(self) -> float:
        """The one that the solver will choose, unless a material's poles ask for less."""
        domain, z = self.domain, np.array(self.domain.z)
        centres = (z[1:] + z[:-1]) / 2
        eps = np.array([np.inf if m.perfect_conductor else m.eps_inf for m in self.materials])
        least = eps[self.layers.region_at(centres)]
        for solid in self.mesh.scene.solids if self.mesh else ():
            low, high = solid.bounds()[:, 2]
            within = (low < centres) & (centres < high)
            least[within] = np.minimum(least, eps[solid.filling.region_at(centres)])[within]
        return 0.99 * float(np.sqrt(least / (domain.dx**-2 + domain.dy**-2 + np.diff(z) ** -2)).min())

    @cached_property
    def pole_share(self) -> float:
        """The mean number of poles in a cell of the layers."""
        poles = np.array([len(material.poles) for material in self.materials])
        return float(poles[self.layers.region_at(self.domain.z)].mean())

    @cached_property
    def highest_index(self) -> float:
        return math.sqrt(max(1.0, *(float(m.permittivity(self.centre).real) for m in self.materials)))


class _Run(Frozen):
    problem: Problem

    @cached_property
    def key(self) -> str:
        return _digest(self.problem.key, self.model_dump_json(exclude={"problem"}))

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        return self.problem.domain.shape

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def expected_time(self) -> float:
        """A rough guess, for the user and the scheduler. The stop rule decides."""
        raise NotImplementedError

    @cached_property
    def expected_steps(self) -> int:
        time = min(self.expected_time, self.problem.max_time or math.inf)
        return math.ceil(time / self.problem.time_step)

    @property
    def cell_updates(self) -> int:
        return self.cells * self.expected_steps


class Measures(Frozen):
    """What a dipole run records beside the dipole's work."""

    far_field: bool = False
    absorption: bool = False
    fields: bool = False
    window: tuple[float, float] | None = None  # width and height


class DipoleRun(_Run):
    kind: Literal["dipole"] = "dipole"
    position: Point
    axis: str
    order: int
    mirrors: str = ""  # the axes whose negative half a mirror plane stands for
    pocket: float = 0.0  # the radius within which the host's loss is switched off
    measures: Measures = Measures()
    time_step: float | None = (
        None  # of a bulk run, which must share the error in time of the run it normalises
    )

    @property
    def label(self) -> str:
        return f"{self.axis} dipole at ({', '.join(f'{value:.5g}' for value in self.position)}) nm"

    @property
    def section_planes(self) -> tuple[float, float]:
        """The y and z of the field maps: through the dipole, unless they would miss the structure."""
        _, y, z = self.position
        if self.problem.mesh is None:
            return y, z
        solid = self.problem.mesh.scene.solids[-1]
        low, high = solid.shape.bounds()
        centres = np.array(solid.offsets) + (low + high) / 2
        nearest = centres[np.argmin(abs(centres[:, 1] - y) - 1e-6 * centres[:, 1])]
        misses = abs(nearest - self.position) >= (high - low) / (2, 3, 2)
        _, y, z = np.where(misses, nearest, self.position).tolist()
        return y, z

    @property
    def first_cells(self) -> tuple[int, int, int]:
        """Where the solved part starts in the whole domain."""
        i, j, k = (
            n // 2 * (a in self.mirrors) for a, n in zip("xyz", self.problem.domain.shape, strict=True)
        )
        return i, j, k

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        nx, ny, nz = (n - first for n, first in zip(self.problem.domain.shape, self.first_cells, strict=True))
        return nx, ny, nz

    @property
    def expected_time(self) -> float:
        domain = self.problem.domain
        across = max(domain.nx * domain.dx, domain.ny * domain.dy) + domain.core[1] - domain.core[0]
        return 15 * self.problem.centre + 2 * self.problem.highest_index * across

    @property
    def memory_bytes(self) -> int:
        nx, ny, nz = self.shape
        # Four components on the box, and the thinned samples of the lossy cells.
        samples = (
            8 * (nx * ny + ny * nz + nz * nx) * self.measures.far_field + 150_000 * self.measures.absorption
        )
        values = samples * len(self.problem.wavelengths)
        return memory_needed(self.shape, pole_share=self.problem.pole_share, monitor_values=values)


class Wave(Frozen):
    """A plane wave from the top medium, by its lateral wave vector."""

    wave_number: float
    azimuth_deg: float
    polarization: Literal["s", "p"]


class WaveRun(_Run):
    """A batch of plane waves on one unit cell. `problem.wavelengths` are the centres of spectral bins."""

    kind: Literal["waves"] = "waves"
    waves: tuple[Wave, ...]
    lattice: Literal["square", "hexagonal", "none"]
    sites: tuple[Point, ...]  # of equal weight
    hosts: tuple[int, ...]  # the region of each site
    shares: Point  # of x, y and z dipoles
    order: int
    weights: tuple[float, ...]  # of the bins in the spectrum
    binned: bool  # otherwise the wavelengths are points

    @property
    def label(self) -> str:
        return f"{len(self.waves)} plane waves"

    @property
    def cells(self) -> int:
        """A complex cell counts as two."""
        return 2 * len(self.waves) * math.prod(self.shape)

    @property
    def expected_time(self) -> float:
        return (200 if self.problem.mesh else 45) * self.problem.centre

    @property
    def memory_bytes(self) -> int:
        return memory_needed(self.shape, pole_share=self.problem.pole_share, lanes=2 * len(self.waves))


Run: TypeAlias = Annotated[DipoleRun | WaveRun, Field(discriminator="kind")]


class SolveJob(Frozen):
    """The runs of one structure on one grid."""

    structure: Structure
    runs: tuple[Run, ...]

    @cached_property
    def key(self) -> str:
        return _digest(*sorted(run.key for run in self.runs))

    @property
    def voxels(self) -> VoxelJob | None:
        return self.runs[0].problem.voxels

    @property
    def cells(self) -> int:
        return max(run.cells for run in self.runs)

    @property
    def cell_updates(self) -> int:
        return sum(run.cell_updates for run in self.runs)

    @property
    def memory_bytes(self) -> int:
        return max(run.memory_bytes for run in self.runs)


class Term(Frozen):
    """One dipole of an ensemble: the image under `operation` of the dipole that a run solved."""

    site: int
    share: float
    run: str
    bulk: str
    operation: Operation


class Ensemble(Frozen):
    """Dipoles whose powers add. The weights of the sites sum to 1, and so do the shares of each site."""

    sites: tuple[Point, ...]
    weights: tuple[float, ...]
    terms: tuple[Term, ...]


class Level(Frozen):
    """How the runs on one grid combine. Plane waves are listed by the keys of their runs."""

    flat: Ensemble | None = None
    crystal: Ensemble | None = None
    shifted: Ensemble | None = None  # other positions in the same well, for the sampling error
    flat_waves: tuple[str, ...] = ()
    crystal_waves: tuple[str, ...] = ()


class DesignPlan(Frozen):
    solves: tuple[SolveJob, ...]
    main: Level
    second: Level | None  # the grid of the error estimate
    step_ratio: float  # its steps over those of the main grid
    order: int  # at which the grid's error can be relied on to fall
    wavelengths: tuple[float, ...]
    weights: tuple[float, ...]  # in the spectrum; zero where a wavelength is only there for spectra.csv
    regions: tuple[str, ...]
    lost_area: float
    outline: tuple[tuple[float, float], ...]  # of the area that is averaged over; empty for listed positions
    warnings: tuple[str, ...]  # reasons not to trust the result
    notes: tuple[str, ...]

    @cached_property
    def runs(self) -> dict[str, DipoleRun | WaveRun]:
        return {run.key: run for job in self.solves for run in job.runs}

    @property
    def voxels(self) -> tuple[VoxelJob, ...]:
        return tuple({job.voxels.key: job.voxels for job in self.solves if job.voxels}.values())

    @property
    def meshes(self) -> tuple[MeshJob, ...]:
        return tuple({job.mesh.key: job.mesh for job in self.voxels}.values())
