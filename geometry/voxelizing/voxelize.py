"""From a scene's surfaces to its voxels on a grid."""

from pathlib import Path

import numpy as np

from outcouple.geometry.meshing.surfaces import Surfaces
from outcouple.geometry.scene.scene import Scene
from outcouple.geometry.voxelizing.voxels import Voxels, write_voxels
from outcouple.solver.arrays import Ints
from outcouple.solver.yee.grid import Grid


def voxelize(scene: Scene, surfaces: Surfaces, grid: Grid, path: str | Path) -> Voxels:
    """Write the fill fractions and normals at every E component to an HDF5 file, and open it."""
    from outcouple.geometry.voxelizing.planes import Slicer  # loads Numba

    slicer = Slicer(scene, surfaces, grid)
    nx, ny, nz = grid.shape
    flat = [np.broadcast_to(values, (*values.shape[:-1], ny)) for values in slicer.flat()]
    with write_voxels(Path(path), grid, scene.region_count) as table:
        flat_rows = np.full(nz, -1, np.int32)  # stored on first use: a solid may cover a whole layer
        done: dict[bytes, Ints] = {}
        for i in range(nx):
            plane = slicer.plane(i)
            key = plane.key()
            if key not in done:
                heights = slicer.heights(plane)
                for k in np.flatnonzero(flat_rows < 0):
                    if int(k) not in heights:
                        flat_rows[k] = table.number(*(values[k] for values in flat))
                done[key] = flat_rows.copy()
                if heights:
                    done[key][heights] = list(map(table.number, *slicer.voxels(plane, heights)))
            table.row_of[i] = done[key]
    return Voxels.open(path)
