"""What FDTD solves: a grid, its geometry files and materials. A `key` hashes only what matters."""

import math
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from outcouple.geometry import Layers, Scene, build_mesh, read_surfaces, voxelize
from outcouple.solver import SOLVER_VERSION
from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.materials import Material
from outcouple.solver.yee.grid import Grid
from outcouple.workflow.cache.store import digest
from outcouple.workflow.engines.fdtd.matching import matched_kz_squared
from outcouple.workflow.engines.interface import Files, Frozen

# Raise this whenever the same run would store other numbers.
RUN_VERSION = 10
TOLERANCE = 1e-3  # of the stop rule


class GridSpec(Frozen):
    """A whole grid, before mirror planes cut it. x = y = 0 is on node `nx // 2`, `ny // 2`."""

    dx: float
    dy: float
    nx: int
    ny: int
    z: tuple[float, ...]
    side_absorber: int  # cells; none makes the sides periodic
    bottom_absorber: int  # cells; none makes the bottom a conducting wall
    top_absorber: int  # likewise
    core: tuple[float, float]  # the nodes along z between which lies all that is not a half-space

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.nx, self.ny, len(self.z) - 1

    def grid(self) -> Grid:
        x, y = ((np.arange(n + 1) - n // 2) * step for n, step in ((self.nx, self.dx), (self.ny, self.dy)))
        return Grid(x, y, self.z)


class MeshJob(Frozen):
    stage: ClassVar[str] = "mesh"
    cells: ClassVar[int] = 0
    needs: ClassVar[None] = None
    scene: Scene

    @cached_property
    def key(self) -> str:
        return digest(self.scene.fingerprint())

    def write(self, files: Files, output: Path) -> None:
        build_mesh(self.scene, output)


class VoxelJob(Frozen):
    stage: ClassVar[str] = "voxelize"
    mesh: MeshJob
    domain: GridSpec

    @cached_property
    def key(self) -> str:
        return digest(self.mesh.key, self.domain.model_dump_json(include={"dx", "dy", "nx", "ny", "z"}))

    @property
    def cells(self) -> int:
        return math.prod(self.domain.shape)

    @property
    def needs(self) -> MeshJob:
        return self.mesh

    def write(self, files: Files, output: Path) -> None:
        voxelize(self.mesh.scene, read_surfaces(files(self.mesh.key)), self.domain.grid(), output)


class Problem(Frozen):
    """What the runs of one structure on one grid have in common."""

    domain: GridSpec
    layers: Layers  # the flat stack at the sides
    mesh: MeshJob | None = None  # none if the layers are all there is
    materials: tuple[Material, ...]
    wavelengths: tuple[float, ...]
    centre: float  # the wavelength at which interfaces are smoothed and fields are kept
    absorber: Literal["cpml", "lossy"] = "cpml"
    precision: Literal["single", "half"] = "single"
    tolerance: float = TOLERANCE
    max_time: float | None = None  # as the distance that light travels
    bulk_kz_squared: float | None = None  # of a bulk run, which is matched as its dipole's own cell is

    @cached_property
    def voxels(self) -> VoxelJob | None:
        return VoxelJob(mesh=self.mesh, domain=self.domain) if self.mesh else None

    @cached_property
    def key(self) -> str:
        mesh = self.mesh.key if self.mesh else None
        return digest(SOLVER_VERSION, RUN_VERSION, mesh, self.model_dump_json(exclude={"mesh"}))

    def kz_squared_in(self, cells: Ints) -> Floats:
        """Of the wave that crosses each of these cells along z without error."""
        if self.bulk_kz_squared is not None:
            return np.full(cells.size, self.bulk_kz_squared)
        domain, z = self.domain, np.array(self.domain.z)
        scene = self.mesh.scene if self.mesh else Scene(layers=self.layers)
        sides = None if domain.side_absorber else np.array([domain.nx * domain.dx, domain.ny * domain.dy])
        return matched_kz_squared(scene, self.materials, self.centre, (z[cells] + z[cells + 1]) / 2, sides)

    @cached_property
    def kz_squared(self) -> tuple[float, ...]:
        return tuple(self.kz_squared_in(np.arange(self.domain.shape[2])).tolist())

    @cached_property
    def time_step(self) -> float:
        """Nearly the one that the solver will choose, unless a material's poles ask for less."""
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
