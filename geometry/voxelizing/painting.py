"""Painting solids over one another in a block of sub-cells, and finding the interfaces that stay visible."""

from dataclasses import dataclass

import numpy as np

from outcouple.geometry.voxelizing.clipping import AREA, CENTROID, MOMENTS, NORMAL, NORMAL_SQUARED, PURE
from outcouple.geometry.voxelizing.subgrid import SubAxis
from outcouple.solver.arrays import Bools, Floats, Ints

# Surfaces in one sub-cell whose shares differ by less than this coincide.
COINCIDENT = 1e-3


@dataclass(frozen=True)
class Stamp:
    """One body in a block of sub-cells: those that it fills, and those that it cuts."""

    full: Bools  # [x, y, z]
    cut: tuple[Ints, ...]
    share: Floats
    moments: Floats

    @classmethod
    def of(cls, share: Floats, rows: Ints, moments: Floats) -> "Stamp":
        full = share >= 1 - PURE
        cut = np.unravel_index(np.flatnonzero((share > PURE) & ~full), share.shape)
        # A cut with no moments, row -1, is a flat face that misses the sub-cells' edge by a rounding error.
        return cls(full, cut, share[cut], np.vstack([moments, np.zeros(MOMENTS)])[rows[cut]])


@dataclass(frozen=True)
class Interfaces:
    """Small pieces of the surfaces between different regions."""

    position: Floats  # [piece, axis]
    area: Floats
    normal_squared: Floats  # [piece, axis]
    normal: Floats  # likewise


class Canvas:
    """Sub-cell (i, j, k) holds the regions in the shares `palette[colour[i, j, k]]`, once it is finished."""

    def __init__(self, axes: tuple[SubAxis, ...], background: Ints, regions: int) -> None:
        self.axes = axes
        self.colour = np.empty([axis.edges.size - 1 for axis in axes], np.int32)
        self.colour[:] = background
        self.palette = np.eye(regions)
        self._strokes = 0
        self._filled_by = np.zeros(self.colour.shape, np.int32)
        self._cuts: list[tuple[Ints, Ints, Ints, Floats, Floats]] = []

    def paint(self, stamp: Stamp, corner: tuple[int, ...], offset: Floats, filling: Ints) -> None:
        """`corner` is the stamp's first sub-cell, and `filling` the region that it leaves at each height."""
        self._strokes += 1
        window = tuple(
            slice(start, start + size) for start, size in zip(corner, stamp.full.shape, strict=True)
        )
        np.copyto(self.colour[window], filling[window[2]], where=stamp.full)
        np.copyto(self._filled_by[window], self._strokes, where=stamp.full)
        i, j, k = (index + start for index, start in zip(stamp.cut, corner, strict=True))
        moments = stamp.moments.copy()
        moments[:, CENTROID : CENTROID + 3] += moments[:, AREA, None] * offset
        cells = np.ravel_multi_index((i, j, k), self.colour.shape)
        self._cuts.append((cells, np.full(i.size, self._strokes), filling[k], stamp.share, moments))

    def finish(self) -> Interfaces:
        """Mix the sub-cells that are cut, and collect the interfaces."""
        pieces = self._mix() if self._cuts else []
        pieces += (self._flat_face(axis, edge) for axis in range(3) for edge in self.axes[axis].faces)
        return Interfaces(
            np.concatenate([np.zeros((0, 3)), *(piece.position for piece in pieces)]),
            np.concatenate([np.zeros(0), *(piece.area for piece in pieces)]),
            np.concatenate([np.zeros((0, 3)), *(piece.normal_squared for piece in pieces)]),
            np.concatenate([np.zeros((0, 3)), *(piece.normal for piece in pieces)]),
        )

    def _mix(self) -> list[Interfaces]:
        cells, strokes, regions, shares, moments = map(np.concatenate, zip(*self._cuts, strict=True))
        colour = self.colour.ravel()
        live = np.flatnonzero(strokes > self._filled_by.ravel()[cells])
        live = live[np.argsort(cells[live], kind="stable")]
        mixed, starts, depths = np.unique(cells[live], return_index=True, return_counts=True)
        mixtures = np.empty((mixed.size, len(self.palette)))
        visible = np.zeros(cells.size)
        for depth in np.unique(depths):
            these = np.flatnonzero(depths == depth)
            cuts = live[starts[these, None] + np.arange(depth)]
            normals = moments[cuts, NORMAL : NORMAL + 3] / np.maximum(moments[cuts, AREA, None], 1e-30)
            mixtures[these], visible[cuts] = _overlay(
                colour[mixed[these]], regions[cuts], shares[cuts], normals, self.palette
            )
        colour[mixed] = len(self.palette) + np.arange(mixed.size)
        self.palette = np.vstack([self.palette, mixtures])
        seen = np.flatnonzero(visible * moments[:, AREA] > 0)
        means = moments[seen] / moments[seen, AREA, None]
        area = visible[seen] * moments[seen, AREA]
        position, normal = means[:, CENTROID : CENTROID + 3], means[:, NORMAL : NORMAL + 3]
        return [Interfaces(position, area, means[:, NORMAL_SQUARED:], normal)]

    def _flat_face(self, axis: int, edge: int) -> Interfaces:
        """The face is an interface as far as the skins on its two sides differ."""
        before, after = (self.colour[(slice(None),) * axis + (n,)] for n in (edge - 1, edge))
        differing = np.nonzero(before != after)
        area = abs(self.palette[before[differing]] - self.palette[after[differing]]).sum(axis=1) / 2
        position = np.full((area.size, 3), self.axes[axis].edges[edge])
        for other, index in zip((a for a in range(3) if a != axis), differing, strict=True):
            position[:, other] = self.axes[other].centres[index]
            area *= np.diff(self.axes[other].edges)[index]
        normal = np.broadcast_to(np.eye(3)[axis], position.shape)
        return Interfaces(position, area, normal, normal)


def _overlay(
    base: Ints, regions: Ints, shares: Floats, normals: Floats, pure: Floats
) -> tuple[Floats, Floats]:
    """The mixture [cell, region] that solids [cell, solid] leave, and how visible each surface stays.

    Shares alone do not say how solids overlap, but their normals do. A coat on a wall, or two solids side by
    side, have parallel surfaces; those that cross cover each other in proportion.
    """
    mixture, visible = _crossing(base, regions, shares, pure)
    if shares.shape[1] == 1:
        return mixture, visible
    cosine = np.einsum("csa,ca->cs", normals[:, :-1], normals[:, -1])
    # A ramp, and not a threshold, so that rounding never decides.
    parallel = np.clip((abs(cosine).min(axis=1, keepdims=True) - 0.3) / 0.3, 0, 1)
    facing = np.pad(cosine < 0, ((0, 0), (0, 1)))
    layered, visible_layered = _parallel(base, regions, shares, facing, pure)
    return mixture + parallel * (layered - mixture), visible + parallel * (visible_layered - visible)


def _crossing(base: Ints, regions: Ints, shares: Floats, pure: Floats) -> tuple[Floats, Floats]:
    mixture, visible = pure[base], np.zeros(shares.shape)
    for s in range(shares.shape[1]):
        share, paint = shares[:, s, None], pure[regions[:, s]]
        visible *= 1 - share
        visible[:, s] = 1 - (mixture * paint).sum(axis=1)
        mixture = mixture + share * (paint - mixture)
    return mixture, visible


def _parallel(
    base: Ints, regions: Ints, shares: Floats, facing: Bools, pure: Floats
) -> tuple[Floats, Floats]:
    """Across the sub-cell, a solid fills from 0 to its surface, or from there to 1 if it is `facing`."""
    surfaces = np.where(facing, 1 - shares, shares)

    def region_at(places: Floats) -> Ints:
        found = np.broadcast_to(base[:, None], places.shape)
        for s in range(shares.shape[1]):
            found = np.where(
                (places < surfaces[:, s, None]) != facing[:, s, None], regions[:, s, None], found
            )
        return found

    ends = np.pad(np.sort(surfaces, axis=1), ((0, 0), (1, 1)), constant_values=(0, 1))
    mixture = np.einsum("cs,csr->cr", np.diff(ends), pure[region_at((ends[:, 1:] + ends[:, :-1]) / 2)])
    separates = region_at(surfaces - COINCIDENT) != region_at(surfaces + COINCIDENT)
    coinciding = (abs(surfaces[:, :, None] - surfaces[:, None, :]) < COINCIDENT).sum(axis=2)
    return mixture, separates / coinciding
