"""A mesh becomes fill fractions and normals on a grid."""

from pathlib import Path

from outcouple.workflow.cache.store import writing
from outcouple.workflow.engines import geometry_from_json
from outcouple.workflow.stages.files import cached_files
from outcouple.workflow.stages.job import Job


def voxelize(job: Job) -> list[Path]:
    geometry, path = geometry_from_json(job.work), job.cache.file(job.stage, job.key)
    print(f"Voxelizing {geometry.cells:,} cells.", flush=True)
    with writing(path) as partial:
        geometry.write(cached_files(job.cache, geometry=geometry), partial)
    return [path]
