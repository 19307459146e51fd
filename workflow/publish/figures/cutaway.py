"""A block of voxels seen from above and in front, by casting parallel rays."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from outcouple.solver.arrays import Floats, Ints

EMPTY = -1
_AZIMUTH, _ELEVATION = np.radians(-58), np.radians(28)
_TO_THE_EYE = np.array(
    [*np.cos(_ELEVATION) * np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH)]), np.sin(_ELEVATION)]
)
_RIGHT = np.array([-np.sin(_AZIMUTH), np.cos(_AZIMUTH), 0])
_UP = np.cross(_TO_THE_EYE, _RIGHT)
_LIGHT = np.array([0.2, -0.55, 0.81])
_PIXELS_A_VOXEL = 2


@dataclass(frozen=True)
class Cutaway:
    """`colours` [x, y, z] are places in a palette, or `EMPTY`. The picture's unit is the voxel."""

    colours: Ints

    def projected(self, points: Floats) -> Floats:
        """[point, right or up]"""
        return np.asarray(points @ np.column_stack([_RIGHT, _UP]))

    @property
    def extent(self) -> tuple[float, float, float, float]:
        corners = self.projected(np.indices((2, 2, 2)).reshape(3, -1).T * np.array(self.colours.shape, float))
        (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
        return left, right, bottom, top

    def picture(self, palette: Floats) -> Floats:
        """[row from the bottom, column, red to blue], on white."""
        (left, right, bottom, top), shape = self.extent, np.array(self.colours.shape)
        across, up = np.meshgrid(
            *(np.arange(a, b, 1 / _PIXELS_A_VOXEL) for a, b in ((left, right), (bottom, top)))
        )
        starts = np.outer(across, _RIGHT) + np.outer(up, _UP)
        # Each ray goes from where it enters the block to where it leaves it.
        ends = np.sort([-starts / _TO_THE_EYE, (shape - starts) / _TO_THE_EYE], axis=0)
        last, distance = ends[0].max(axis=1), ends[1].min(axis=1) - 1e-3
        hits, rays = np.full((len(starts), 3), EMPTY), np.arange(len(starts))
        while (rays := rays[distance[rays] > last[rays]]).size:
            voxels = (starts[rays] + np.outer(distance[rays], _TO_THE_EYE)).astype(int).clip(0, shape - 1)
            is_hit = self.colours[*voxels.T] != EMPTY
            hits[rays[is_hit]], rays = voxels[is_hit], rays[~is_hit]
            distance[rays] -= 0.5
        picture, is_seen = np.ones((len(starts), 3)), hits[:, 0] != EMPTY
        picture[is_seen] = palette[self.colours[*hits[is_seen].T]] * self._brightness(hits[is_seen])[:, None]
        return picture.reshape(*across.shape, 3)

    def _brightness(self, voxels: Ints) -> Floats:
        filled = gaussian_filter(np.pad(self.colours != EMPTY, 1).astype(np.float32), 1.3, mode="constant")
        normals = np.column_stack(
            [filled[*(voxels + 1 - step).T] - filled[*(voxels + 1 + step).T] for step in np.eye(3, dtype=int)]
        )
        facing = normals @ _LIGHT / np.maximum(np.linalg.norm(normals, axis=1), 1e-9)
        return np.asarray(0.62 + 0.45 * facing.clip(0, 0.84))
