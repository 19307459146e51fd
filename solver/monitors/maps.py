"""Fields over a region, interpolated onto its nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Floats
from outcouple.solver.errors import SetupError, require_count
from outcouple.solver.monitors.probes import chosen_components, sample_times
from outcouple.solver.monitors.recording import Monitor, Recording, checked_wavelengths, with_floor
from outcouple.solver.monitors.vtk import write_series
from outcouple.solver.sources.currents import Source
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import COMPONENTS, Box, is_staggered
from outcouple.solver.yee.taps import TURNS, Taps


@dataclass(frozen=True, eq=False)
class Fields:
    """`values` is [wavelength or sample, component, x, y, z]."""

    x: Floats
    y: Floats
    z: Floats
    components: tuple[str, ...]
    values: Array
    wavelengths: Floats | None = None
    times: Floats | None = None  # of E; H is half a step earlier

    def write_vtk(self, path: str | Path) -> Path:
        """Write a ParaView collection (.pvd), with a .vtr file beside it for each time or wavelength."""
        if self.values.ndim != 5:
            raise SetupError("These are the fields of a batch: pick one member's `values` first.")
        labels = self.times if self.times is not None else self.wavelengths
        assert labels is not None
        return write_series(Path(path), (self.x, self.y, self.z), self.components, self.values, labels)


@dataclass(frozen=True, eq=False)
class FieldMap(Monitor):
    box: Box
    wavelengths: ArrayLike
    components: Sequence[str] | None = None

    def recording(self, domain: Domain, sources: Sequence[Source]) -> Recording:
        return _region(domain, self.box, self.components, checked_wavelengths(domain, self.wavelengths), 0)


@dataclass(frozen=True, eq=False)
class Snapshots(Monitor):
    box: Box
    every: int
    components: Sequence[str] | None = None

    def recording(self, domain: Domain, sources: Sequence[Source]) -> Recording:
        require_count("every", self.every)
        return _region(domain, self.box, self.components, None, self.every)


def _region(
    domain: Domain, box: Box, names: Sequence[str] | None, wavelengths: Floats | None, every: int
) -> Recording:
    components = chosen_components(domain, names)
    spans = [box.node_range(domain.grid, a) if a < domain.grid.dimensions else (0, 0) for a in range(3)]
    nodes = [np.arange(low, high + 1) for low, high in spans]
    slots = np.arange(len(components) * int(np.prod([n.size for n in nodes])))
    parts = []
    for c, slot in zip(components, slots.reshape(len(components), *(n.size for n in nodes)), strict=True):
        between = [is_staggered(c, a) and a < domain.grid.dimensions for a in range(3)]
        for back in np.ndindex(*(1 + b for b in between)):
            folded = [domain.axes[a].fold(nodes[a] - back[a], is_staggered(c, a)) for a in range(3)]
            index, signs, turns = (np.ix_(*arrays) for arrays in zip(*folded, strict=True))
            turn = sum((t + TURNS // 2) * TURNS ** (2 - a) for a, t in enumerate(turns))
            weight = signs[0] * signs[1] * signs[2] / 2 ** sum(between)
            parts.append(Taps.of(c, index, weight, slot, turn=turn))
    coordinates = [axis.nodes[n] for axis, n in zip(domain.axes, nodes, strict=True)]
    return _Region(domain, Taps.joined(parts), slots.size, wavelengths, components, coordinates, every)


@dataclass(eq=False)
class _Region(Recording):
    components: list[int]
    coordinates: list[Floats]
    every: int

    holds_the_run = False

    def stride(self, resolving: int) -> int:
        return self.every or resolving

    def finish(self, total: Array, xp: Any) -> Fields:
        x, y, z = self.coordinates
        values = total.reshape(*total.shape[:2], len(self.components), x.size, y.size, z.size)
        times = sample_times(total.shape[1], self.every, self.domain.dt, [0])[:, 0] if self.every else None
        names = tuple(COMPONENTS[c] for c in self.components)
        return Fields(x, y, z, names, self.for_user(values), self.wavelengths, times)

    def watch(self, total: Array) -> tuple[Array, Array]:
        energy = np.sum(np.abs(total) ** 2, axis=(1, 2) if self.every else 2).reshape(len(total), -1)
        return energy, with_floor(energy)
