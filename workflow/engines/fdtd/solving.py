"""The work of each stage. A function reads the files that it is given, and writes one."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from outcouple import geometry, solver
from outcouple.solver.parallel.partition import FEWEST_PLANES
from outcouple.workflow.engines.fdtd.dipoles.run import dipole_record, dipole_simulation, dipole_stop
from outcouple.workflow.engines.fdtd.problem import DipoleRun, MeshJob, Run, SolveJob, VoxelJob
from outcouple.workflow.engines.fdtd.unit_cell.run import solve_waves


def make_mesh(job: MeshJob, output: Path) -> None:
    geometry.build_mesh(job.scene, output)


def make_voxels(job: VoxelJob, mesh_path: Path, output: Path) -> None:
    geometry.voxelize(job.mesh.scene, geometry.read_surfaces(mesh_path), job.domain.grid(), output)


def solve_run(
    job: SolveJob,
    run: Run,
    voxels_path: Path | None,
    output: Path,
    execution: solver.Execution,
    progress: Callable[[solver.Progress], None] | None = None,
    checkpoint: solver.Checkpoint | None = None,
) -> None:
    """Under MPI every rank calls this, and the first writes the file."""
    world = execution.communicator
    is_first_rank = world is None or world.rank == 0
    # A study's split is meant for its large runs. A bulk run or a unit cell may be too narrow for it.
    most = max(1, run.shape[0] // FEWEST_PLANES)
    execution = replace(execution, devices=min(execution.devices, most), precision=run.problem.precision)
    if world is not None and world.size > most:
        if not is_first_rank:
            return
        execution = replace(execution, communicator=None)
    if isinstance(run, DipoleRun):
        simulation = dipole_simulation(run, voxels_path)
        result = solver.run(simulation, dipole_stop(run), execution, progress, checkpoint)
        if is_first_rank:
            dipole_record(run, simulation, result).write(output)
    elif record := solve_waves(run, voxels_path, execution, progress, checkpoint):
        record.write(output)
