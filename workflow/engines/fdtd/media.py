"""What FDTD hands to the solver: fitted materials, and a run's grid, medium and boundaries."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from outcouple.geometry import Scene, Voxels
from outcouple.solver import Absorber, Box, Grid, Medium, Result
from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.materials import Material
from outcouple.solver.yee.boundaries import Face
from outcouple.solver.yee.medium import RowTable
from outcouple.workflow.engines.fdtd.problem import Problem
from outcouple.workflow.led.device import Device, build_device
from outcouple.workflow.led.record import Effort
from outcouple.workflow.study import Spec, resolve_materials
from outcouple.workflow.study.materials import is_transparent

FittedDevice: TypeAlias = Device[Material]

_HELD_BYTES, _ROWS_AT_ONCE = 128 << 20, 512


def fitted_device(spec: Spec, count: int | None = None) -> FittedDevice:
    """With poles fitted to its materials. `count` replaces the crystal's own size."""
    device = build_device(spec, {name: fit.material for name, fit in resolve_materials(spec).items()}, count)
    top = len(spec.stack) - 1
    # A fit may leave a trace of loss.
    return (
        without_loss(device, top, spec.emitter.wavelength)
        if is_transparent(spec, spec.stack[top].material)
        else device
    )


def without_loss(device: FittedDevice, region: int, wavelength: float) -> FittedDevice:
    materials = list(device.materials)
    materials[region] = materials[region].without_loss(wavelength)
    return replace(device, materials=tuple(materials))


def visible_scene(device: FittedDevice) -> Scene:
    """Where a fill or a coat has a layer's material it takes that layer's region, and has no wall."""
    stack, solids = device.stack, []
    for solid in device.scene.solids:
        own = solid.region
        if isinstance(own, int) and own not in (*stack.regions, *device.solid_regions):
            regions = tuple(r if device.materials[r] == device.materials[own] else own for r in stack.regions)
            if set(regions) != {own}:
                solid = solid.model_copy(update={"region": stack.model_copy(update={"regions": regions})})
        solids.append(solid)
    return device.scene.model_copy(update={"solids": tuple(solids)})


def load_medium(problem: Problem, voxels_path: Path | None) -> Medium:
    """The medium of the whole domain, with one material for each region."""
    if problem.mesh:
        assert voxels_path is not None
        return Voxels.open(voxels_path).medium(problem.materials, problem.centre, tensor=True)
    # Each layer covers all above its floor, so that one that lies below a wall is simply hidden.
    layers = [
        (Box(z=(floor, np.inf)), material)
        for floor, material in zip(problem.layers.interfaces, problem.materials[1:], strict=True)
    ]
    grid = problem.domain.grid()
    if not layers:
        return Medium.uniform(grid, problem.materials[0])
    return Medium.from_boxes(grid, layers, problem.centre, background=problem.materials[0])


def crop(grid: Grid, medium: Medium, first_cells: tuple[int, int, int]) -> tuple[Grid, Medium]:
    """The part from these cells on."""
    i, j, k = first_cells
    part = Grid(*(nodes[first:] for nodes, first in zip(grid.nodes, first_cells, strict=True)))
    if rest := medium.off_diagonal:
        row_of, rows = _cropped_table(rest.row_of[i:, k:], rest.rows, j)
        rest = replace(rest, row_of=row_of, rows=rows)
    return part, Medium(medium.materials, *_cropped_table(medium.row_of[i:, k:], medium.weights, j), rest)


def _cropped_table(row_of: Ints, table: RowTable, first: int) -> tuple[Ints, RowTable]:
    """It is held in memory unless it is large: each of a run's solves would read and smooth it many times."""
    ends, (used, places) = _RowEnds(table, first), np.unique(row_of, return_inverse=True)
    if used.size * ends[used[:1]].nbytes > _HELD_BYTES:
        return row_of, ends
    blocks = np.array_split(used, -(-used.size // _ROWS_AT_ONCE))
    return places.reshape(row_of.shape).astype(np.int32), np.concatenate([ends[own] for own in blocks])


@dataclass(frozen=True)
class _RowEnds:
    table: RowTable
    first: int

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: Ints, /) -> Floats:
        return np.ascontiguousarray(self.table[rows][..., self.first :])


def face(problem: Problem, absorber_cells: int) -> Face:
    return Absorber(kind=problem.absorber, cells=absorber_cells) if absorber_cells else "pec"


def z_faces(problem: Problem) -> tuple[Face, Face]:
    domain = problem.domain

    def end_face(end: int, cells: int) -> Face:
        if domain.side_absorber or not cells or problem.absorber != "cpml":
            return face(problem, cells)
        eps = problem.materials[problem.layers.regions[end]].permittivity(problem.centre)
        step = float(np.diff(domain.z)[end])
        return Absorber.for_periodic(problem.centre / float(np.sqrt(abs(eps))) / step, cells)

    return end_face(0, domain.bottom_absorber), end_face(-1, domain.top_absorber)


def effort_of(result: Result) -> Effort:
    return Effort(
        backend=result.backend,
        device=result.device,
        devices=result.devices,
        cells=result.cells,
        steps=result.steps,
        seconds=result.seconds,
        gcells_per_s=result.gcells_per_s,
        stop_reason=result.stop_reason,
    )
