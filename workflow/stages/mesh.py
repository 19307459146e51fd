"""The jobs that build a device: its mesh, and its voxels. Each returns the files that it wrote."""

import errno
import os
from pathlib import Path

from outcouple.workflow.cache.store import writing
from outcouple.workflow.engines.fdtd.problem import MeshJob, VoxelJob
from outcouple.workflow.engines.fdtd.solving import make_mesh, make_voxels
from outcouple.workflow.stages.main import Job


def mesh(job: Job) -> list[Path]:
    path = job.cache.file("mesh", job.key, ".msh")
    with writing(path) as partial:
        make_mesh(MeshJob.model_validate(job.read()["work"]["job"]), partial)
        if not partial.read_bytes().rstrip().endswith(b"$EndElements"):  # gmsh does not check its writes
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return [path]


def voxelize(job: Job) -> list[Path]:
    voxels = VoxelJob.model_validate(job.read()["work"]["job"])
    path = job.cache.file("voxelize", job.key)
    print(f"Voxelizing {voxels.cells:,} cells.", flush=True)
    with writing(path) as partial:
        make_voxels(voxels, job.cache.file("mesh", voxels.mesh.key, ".msh"), partial)
    return [path]
