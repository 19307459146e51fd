"""gmsh builds a device, and meshes its surfaces."""

import errno
import os
from pathlib import Path

from outcouple.workflow.cache.store import writing
from outcouple.workflow.engines import geometry_from_json
from outcouple.workflow.stages.files import cached_files
from outcouple.workflow.stages.job import Job


def mesh(job: Job) -> list[Path]:
    geometry, path = geometry_from_json(job.work), job.cache.file(job.stage, job.key)
    with writing(path) as partial:
        geometry.write(cached_files(job.cache, geometry=geometry), partial)
        if not partial.read_bytes().rstrip().endswith(b"$EndElements"):  # gmsh does not check its writes
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return [path]
