"""A crystal cut into what the method solves: flat films, upright slices, and planes of no thickness.

Loss is booked to accounts: each layer's own material, and then each layer's fill.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.materials import VACUUM, Optical
from outcouple.solver.outline import Outline
from outcouple.solver.rcwa.crystal import Crystal, Etch, Wells

_PROFILE_POINTS = 257
_STEP = 1.4  # the mean change of the radius over a slice, times the largest wave number of the orders
_NEAR = 12.0  # nm. Further from the etch, its image's near field leaves next to nothing in the host
_PROBE_PHASE = 1.5  # between the planes at which the loss of two materials is told apart, in radians


@dataclass(frozen=True)
class Film:
    layer: int
    material: Optical
    thickness: float


@dataclass(frozen=True)
class Slice:
    layer: int
    material: Optical
    thickness: float
    fill: Optical
    radius: float
    pillars: bool
    outline: Outline | None = None  # whose walls are then moved outwards by the radius

    @property
    def is_etched(self) -> bool:
        return bool(self.radius or self.outline)


@dataclass(frozen=True)
class Sheet:
    """A well. In an etched layer it has the slice round it."""

    layer: int
    material: Optical
    well: int
    within: Slice | None = None
    emitting: Slice | None = None  # that slice, with its walls moved to the end of the dead zone


@dataclass(frozen=True)
class Probe:
    """A plane that stands for the thickness of `within`, to share its loss between material and fill."""

    layer: int
    within: Slice


Segment: TypeAlias = Film | Slice | Sheet | Probe


@dataclass(frozen=True)
class Block:
    """Coherent segments between two media that are half-spaces to them. `core` spans its etches."""

    below: Film
    lower: tuple[Film | Sheet, ...]
    core: tuple[Slice | Sheet | Probe, ...]
    upper: tuple[Film | Sheet, ...]
    above: Film

    @property
    def segments(self) -> tuple[Segment, ...]:
        return *self.lower, *self.core, *self.upper

    @property
    def sheets(self) -> list[Sheet]:
        return [segment for segment in self.segments if isinstance(segment, Sheet)]

    def is_at_etch(self, sheet: Sheet) -> bool:
        """In it, or so near that an absorbing host would take its near field almost without bound."""
        for side in (self.lower[::-1], self.upper):
            if sheet in side:
                between = side[: side.index(sheet)]
                return (
                    bool(self.core) and sum(own.thickness for own in between if isinstance(own, Film)) < _NEAR
                )
        return True

    @property
    def materials(self) -> set[Optical]:
        own = {
            part.material for part in (self.below, *self.segments, self.above) if not isinstance(part, Probe)
        }
        return own | {part.fill for part in self.core if isinstance(part, Slice)}


def cut(crystal: Crystal, wells: Wells, reach: float, wavelength: float) -> tuple[Block, ...]:
    """From bottom to top. `reach` is the largest wave number of the orders: sloped walls are cut to match."""
    layers = crystal.layers
    gaps = [place for place, layer in enumerate(layers) if layer.thickness == math.inf or not layer.coherent]
    blocks = []
    for low, high in pairwise(gaps):
        lower: list[Segment] = []
        core: list[Segment] = []
        upper: list[Segment] = []
        etched = [place for place in range(low + 1, high) if layers[place].etch]
        for place in range(low + 1, high):
            # A flat layer between two etches is a slice with no hole.
            is_between = etched and etched[0] < place < etched[-1]
            etch = layers[place].etch or (Etch(VACUUM, (0.0,)) if is_between else None)
            part = core if etch else upper if core else lower
            part += _layer_segments(crystal, place, etch, wells, reach, wavelength)
        below, above = (Film(end, layers[end].material, layers[end].thickness) for end in (low, high))
        blocks.append(Block(below, tuple(lower), tuple(core), tuple(upper), above))  # type: ignore[arg-type]
    return tuple(blocks)


def host_share(crystal: Crystal, within: Slice | None) -> float:
    """The share of the cell that the layer's own material covers."""
    if within is None:
        return 1.0
    area = within.outline.grown(within.radius).area if within.outline else math.pi * within.radius**2
    site = area / crystal.lattice.cell_area
    return site if within.pillars else (1 - site) * (site < 1 - 1e-7)


def host_shares(crystal: Crystal, wells: Wells, within: Slice | None) -> Floats:
    """[group]: the share of its dipoles that are in line with the layer's own material."""
    if wells.positions is None or within is None:
        return np.full(len(wells.positions or [None]), host_share(crystal, within))
    points, lattice = np.array(wells.positions), crystal.lattice
    if within.outline:
        is_in_site = within.outline.grown(within.radius).covers(lattice.vectors, points)
    else:
        is_in_site = lattice.distance_to_site(points) < within.radius - 1e-9
    return np.asarray(is_in_site == within.pillars, float)


def _layer_segments(
    crystal: Crystal, place: int, etch: Etch | None, given: Wells, reach: float, wavelength: float
) -> Iterator[Segment]:
    layer, bottom = crystal.layers[place], crystal.heights[place - 1]
    # Each is kept just inside, so that a slice or a film lies on both sides of it.
    inset = min(1e-4 / layer.thickness, 0.25)
    wells = [
        (float(np.clip((-depth - bottom) / layer.thickness, inset, 1 - inset)), well)
        for well, depth in enumerate(given.depths)
        if crystal.host_of(depth) == place
    ]
    is_mixed = bool(etch and layer.material.is_lossy and etch.fill.is_lossy)
    edges = _edges(etch, reach) if etch else [0.0, 1.0]
    if is_mixed:
        index = max(complex(own.permittivity(wavelength)).real for own in (layer.material, etch.fill))  # type: ignore[union-attr]
        phase = 2 * math.pi / wavelength * math.sqrt(max(index, 1)) * layer.thickness
        edges = [*edges, *np.linspace(0, 1, min(math.ceil(phase / _PROBE_PHASE), 12) + 1)]
    edges = sorted({round(float(edge), 12) for edge in (*edges, *(height for height, _ in wells))})
    for low, high in pairwise(edges):
        thickness = round((high - low) * layer.thickness, 6)
        if etch:
            radii = etch.radius_at(np.linspace(low, high, 33)[1::2])
            radius = round(float(radii.mean()) if etch.outline else math.sqrt(np.mean(radii**2)), 6)
            own = Slice(place, layer.material, thickness, etch.fill, radius, etch.pillars, etch.outline)
            half = replace(own, thickness=thickness / 2)
            yield from (half, Probe(place, own), half) if is_mixed else (own,)
        else:
            yield Film(place, layer.material, thickness)
        for height, well in wells:
            if round(height, 12) == high:
                within = replace(own, radius=round(float(etch.radius_at(height)), 6)) if etch else None
                emitting = within and _without_dead_zone(crystal, within, given.dead_zone)
                yield Sheet(place, layer.material, well, within, emitting)


def _without_dead_zone(crystal: Crystal, within: Slice, width: float) -> Slice:
    if not (width and within.is_etched):
        return within
    width = -width if within.pillars else width
    if not within.outline:
        return replace(within, radius=max(within.radius + width, 0.0))
    outline = within.outline.grown(within.radius).widened(crystal.lattice.vectors, width)
    return replace(within, radius=0.0, outline=outline)


def _edges(etch: Etch, reach: float) -> list[float]:
    """As shares of the height. Each slice misplaces about as much material."""
    heights = np.linspace(0, 1, _PROFILE_POINTS)
    changes = abs(np.diff(etch.radius_at(heights), prepend=etch.radii[0]))
    count, measure = math.ceil(changes.sum() * reach / _STEP), np.cumsum(np.sqrt(changes))
    return [0.0, *np.interp(np.linspace(0, measure[-1], count + 1)[1:-1], measure, heights), 1.0]
