"""Power dissipated in a volume, material by material."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Floats, Ints
from outcouple.solver.monitors.recording import Monitor, Recording, checked_wavelengths, with_floor
from outcouple.solver.sources.currents import Dipole, Source
from outcouple.solver.sources.dipoles import Dipoles
from outcouple.solver.yee.box_surface import enclosed
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import Box
from outcouple.solver.yee.taps import Share, Taps, points_of

# A spectrum in every lossy cell would take forty times the memory of the fields. Past this many samples of
# a component, they are thinned.
MOST_SAMPLES = 50_000
NEAR_CELLS = 8  # the near field is within this of a dipole, and is thinned last
GOLDEN = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class Absorption(Monitor):
    """½ ω Im(ε) |E|², summed over the box; in a large one, over an even sample of its cells."""

    box: Box
    wavelengths: ArrayLike

    def recording(self, domain: Domain, sources: Sequence[Source]) -> Recording:
        medium = domain.medium
        lossy = np.array([material.is_lossy for material in medium.materials])
        dipoles = [
            point
            for own in sources
            if isinstance(own, Dipole | Dipoles)
            for point in points_of(domain, own.position if isinstance(own, Dipole) else own.positions)
        ]
        parts, shares, count = [], [], 0
        for c in (c for c in domain.components if c < 3):
            index, strides = self._samples(domain, c, medium.row_contents @ lossy, dipoles)
            cells = (np.minimum(at, n - 1) for at, n in zip(index, domain.grid.shape, strict=True))
            weights = medium.at(c, *cells) * lossy
            kept = weights.any(axis=1)
            taps = Taps.of(c, [at[kept] for at in index], 1, count + np.arange(kept.sum()))
            count += len(taps)
            parts.append(taps)
            shares.append(weights[kept].T * strides[kept] * taps.volumes(domain))
        wavelengths = checked_wavelengths(domain, self.wavelengths)
        return _Dissipation(domain, Taps.joined(parts), count, wavelengths, np.concatenate(shares, axis=1))

    def _samples(
        self, domain: Domain, component: int, lossy_rows: Array, dipoles: list[Floats]
    ) -> tuple[list[Ints], Floats]:
        """Cells to sample, and how many each stands for.

        Each row is sampled at a stride that grows with its distance from the dipoles, where the intensity
        varies fastest. The rows start at low-discrepancy offsets, so the sum is unbiased.
        """
        from scipy.spatial import KDTree

        along_x, along_y, along_z = enclosed(domain, self.box, component)
        i, k = (at.ravel() for at in np.meshgrid(along_x, along_z, indexing="ij"))
        nx, _, nz = domain.grid.shape
        kept = lossy_rows[domain.medium.row_of[np.minimum(i, nx - 1), np.minimum(k, nz - 1)]]
        i, k = i[kept], k[kept]
        x, z = domain.axes[0].nodes[i], domain.axes[2].nodes[k]
        step = domain.grid.steps(1).min()
        distance = np.ones(i.size)
        if dipoles:
            distance += KDTree(np.array(dipoles)[:, ::2]).query(np.column_stack([x, z]))[0] / step
        strides, spread = np.ones(i.size), 1 / np.max(distance, initial=1)
        while np.sum(along_y.size / strides) > MOST_SAMPLES:
            spread *= 1.2
            strides = np.maximum(np.floor(spread * distance * np.minimum(distance / NEAR_CELLS, 1) ** 2), 1)
        offsets = (i * GOLDEN + k * np.sqrt(2)) % 1
        counts = np.ceil(along_y.size / strides - offsets).astype(int)
        row = np.repeat(np.arange(i.size), counts)
        place = np.arange(row.size) - np.repeat(np.cumsum(counts) - counts, counts)
        j = np.minimum(((place + offsets[row]) * strides[row]).astype(int), along_y.size - 1)
        return [i[row], along_y[j], k[row]], strides[row]


@dataclass(eq=False)
class _Dissipation(Recording):
    volumes: Floats  # [material, slot]

    def partial(self, share: Share) -> Array:
        assert self.wavelengths is not None
        dt = self.domain.dt
        omega = 2 / dt * np.sin(np.pi * dt / self.wavelengths)
        loss = [omega / 2 * m.permittivity(self.wavelengths, dt).imag for m in self.domain.medium.materials]
        return np.asarray(
            share.products(lambda slots: self.volumes[:, slots], paired=False) * np.transpose(loss)
        )

    def finish(self, total: Array, xp: Any) -> Array:
        return self.for_user(total)

    def watch(self, total: Array) -> tuple[Array, Array]:
        return total, with_floor(total.sum(axis=-1, keepdims=True))
