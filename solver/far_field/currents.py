"""The equivalent currents of a box, and their overlap with waves.

Along x and y only exp(-ikx) with |k| under a known bound is ever wanted, and a few Chebyshev points
interpolate that. So each face is first reduced to moments at those points, about π for each wavelength
however fine the grid. The reduction is linear, so slabs and ranks do it on their own shares.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, DeviceArray, Floats, Ints
from outcouple.solver.yee.axis import Axis
from outcouple.solver.yee.box_surface import Patch
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import is_staggered
from outcouple.solver.yee.taps import Share


@dataclass(frozen=True, eq=False)
class Lateral:
    """One lateral axis of the box. Positions count from the mirror plane, or else from the box's middle."""

    axis: Axis
    step: float
    mirrored: bool
    origin: float
    points: Floats

    @classmethod
    def spanning(cls, axis: Axis, low: int, high: int, largest: float) -> "Lateral":
        """For waves with K up to `largest`."""
        step, half = float(axis.nodes[low + 1] - axis.nodes[low]), (axis.nodes[high] - axis.nodes[low]) / 2
        phase = 2 / step * np.arcsin(min(largest * step / 2, 1)) * half
        count = int(phase + 4 * np.cbrt(phase)) + 4
        points = half * np.cos(np.pi * (np.arange(count) + 0.5) / count) + half * (low == 0)
        return cls(axis, step, low == 0, float(axis.nodes[low] + half * (low > 0)), points)

    def reduction(self, index: Ints, staggered: bool) -> Floats:
        """The weights [sample, point] that interpolate from the points to these samples."""
        centre, half = self.points.mean(), np.ptp(self.points) / 2 / np.cos(np.pi / 2 / self.points.size)
        samples, points = (
            np.polynomial.chebyshev.chebvander((x - centre) / half, self.points.size - 1)
            for x in (self.axis.positions(index, staggered) - self.origin, self.points)
        )
        points[:, 1:] *= 2
        return np.asarray(samples @ points.T / self.points.size)

    def phases(self, xp: Any, k: DeviceArray, positions: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
        """exp(-ikx) with its mirror image, as [..., position]: for samples on nodes, and between them."""
        angle = k[..., None] * positions
        cos, sin = xp.cos(angle).astype(np.complex64), xp.sin(angle) * np.complex64(-1j)
        if not self.mirrored:
            both = cos + sin
            return both, both
        return (2 * cos, 2 * sin) if self.axis.parity(0, False) > 0 else (2 * sin, 2 * cos)


@dataclass(frozen=True, eq=False)
class Sheet:
    """The moments of J = n × H or M = -n × E on one patch."""

    component: int  # the field component that it drives
    patch: Patch
    index: tuple[Ints, ...]
    first_slot: int
    shape: tuple[int, int]  # after the reduction, over the two axes in its plane


class Currents:
    def __init__(self, domain: Domain, patches: list[Patch], laterals: tuple[Lateral, Lateral]) -> None:
        self.domain, self.laterals = domain, laterals
        sizes = [int(np.prod(patch.shape)) for patch in patches]
        self.sheets = []
        for patch, first in zip(patches, np.cumsum([0, *sizes]), strict=False):
            lengths = [laterals[0].points.size, laterals[1].points.size, patch.shape[2]]
            rows, columns = (n for a, n in enumerate(lengths) if a != patch.axis)
            self.sheets.append(Sheet(patch.magnetic, patch, patch.magnetic_index, first, (rows, columns)))
            self.sheets.append(Sheet(patch.electric, patch, patch.index, first + sum(sizes), (rows, columns)))

    def reduced(self, share: Share) -> Array:
        """The share's part of all the sheets' moments, as [wavelength, moment]."""
        xp, parts, count = share.xp, [], share.spectra.shape[1]
        for sheet in self.sheets:
            patch, size = sheet.patch, int(np.prod(sheet.patch.shape))
            start, stop = np.searchsorted(share.slots, [sheet.first_slot, sheet.first_slot + size])
            if start == stop:
                parts.append(np.zeros((count, sheet.shape[0] * sheet.shape[1]), complex))
                continue
            matrices = [
                patch.widths[a][:, None]
                * (
                    self.laterals[a].reduction(sheet.index[a], is_staggered(sheet.component, a))
                    if a < 2
                    else np.eye(patch.shape[2])
                )
                for a in range(3)
                if a != patch.axis
            ]
            # Slabs cut x, the slowest axis, so a share is whole lines of the patch.
            line = len(matrices[1])
            first = (share.slots[start] - sheet.first_slot) // line
            left = -patch.sign * matrices[0][first : first + (stop - start) // line].T
            values = share.spectra[0, :, start:stop].reshape(count, -1, line)
            moments = xp.asarray(left + 0j) @ values @ xp.asarray(matrices[1] + 0j)
            parts.append(share.to_host(moments).reshape(count, -1))
        return np.concatenate(parts, axis=1)

    def overlaps(
        self,
        xp: Any,
        moments: DeviceArray,
        owner: DeviceArray,
        wave_vectors: list[DeviceArray],
        profiles: DeviceArray | None,
    ) -> DeviceArray:
        """Σ moment · exp(-i k·r) · profiles[component, ring, z, test], as [component, ring, azimuth, test].

        `owner` is each ring's wavelength; kx and ky are [ring, azimuth]. With no profiles, each z is a test.
        """
        tests = self.domain.axes[2].size if profiles is None else profiles.shape[-1]
        total = xp.zeros((6, *wave_vectors[0].shape, tests), np.complex64)
        # After its points, each axis has a phase for the place of each sheet that faces along it.
        phases, places = [], {}
        for a, (lateral, k) in enumerate(zip(self.laterals, wave_vectors, strict=True)):
            positions = list(lateral.points)
            for sheet in (sheet for sheet in self.sheets if sheet.patch.axis == a):
                places[sheet] = len(positions)
                positions += list(
                    lateral.axis.positions(sheet.index[a], is_staggered(sheet.component, a)) - lateral.origin
                )
            phases.append(
                lateral.phases(xp, k.astype(np.float32), xp.asarray(np.array(positions, np.float32)))
            )
        start = 0
        for sheet in self.sheets:
            c, axis, (rows, columns) = sheet.component, sheet.patch.axis, sheet.shape
            values = moments[:, start : start + rows * columns][owner].reshape(-1, rows, columns)
            start += rows * columns
            along = [phases[a][is_staggered(c, a)] for a in (0, 1)]
            z = slice(int(sheet.index[2][0]), int(sheet.index[2][-1]) + 1)
            if axis == 2:
                partly = along[0][..., :rows] @ values
                spectrum = (partly * along[1][..., :columns]).sum(axis=-1, keepdims=True)
                spectrum = spectrum if profiles is None else spectrum * profiles[c, :, z]
            else:
                values = values if profiles is None else values @ profiles[c, :, z]
                spectrum = (along[1 - axis][..., :rows] @ values) * along[axis][..., places[sheet], None]
            total[c, :, :, z if profiles is None else slice(None)] += spectrum
        return total
