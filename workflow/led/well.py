"""Where in the quantum well the dipoles are."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from outcouple.geometry import region_at
from outcouple.solver.arrays import Bools, Floats, Ints
from outcouple.solver.materials import Optical
from outcouple.workflow.led.area import (
    Area,
    Outline,
    cell_sides,
    mesa_radius,
    rectangle,
    solids_outline_a_well,
    well_cutters,
    whole_area,
)
from outcouple.workflow.led.crystal_solids import followed_at, sag
from outcouple.workflow.led.device import Device, refractive_index
from outcouple.workflow.study import Spec, SpecError
from outcouple.workflow.study.crystal import Crystal

Point: TypeAlias = tuple[float, float, float]

ROUND_FOLDS = 12  # sites on each ring of a round mesa
_AREA_POINTS = 96  # a period, to measure what an etch has left
AREA_SAMPLES = 50_000  # to measure a whole device
_LOSS_SAMPLES = 400_000  # and what it has lost, to about 10⁻⁴
_SLIVER = 0.25  # the share of its patch under which a site's area goes to its neighbours
_LONGEST_PERIOD = 100  # vacuum wavelengths. No engine could hold a larger cell, or list its sites quickly


@dataclass(frozen=True)
class Well:
    """Sites that survive the etch, with weights that sum to 1."""

    sites: Floats  # [site, axis]
    weights: Floats
    hosts: Ints  # the region of each site
    lost_area: float = 0.0
    outline: Outline = ()  # of the area averaged over; empty for listed positions
    is_round: bool = False  # the sites of a ring are images of one another
    sags: Floats | float = 0.0  # how far each site has sunk into a conformal crystal

    @property
    def flat_sites(self) -> Floats:
        """Where they are in the flat LED."""
        return np.column_stack([self.sites[:, :2], (self.sites[:, 2] + self.sags).round(9)])


def is_averaged(spec: Spec) -> bool:
    if spec.emitter.positions is not None:
        return False
    if spec.crystal or spec.mesa or not spec.solids:
        return bool(spec.crystal or spec.mesa)
    return spec.emitter.area == "whole" or solids_outline_a_well(spec)


def is_whole(spec: Spec) -> bool:
    """Whether the average is over the whole of a finite device, and not over one cell."""
    if not is_averaged(spec) or (spec.crystal and spec.crystal.count == "infinite"):
        return False
    if spec.crystal and spec.emitter.area:
        return spec.emitter.area == "whole"
    return bool(spec.mesa or spec.solids)


def on_axis(spec: Spec) -> Well:
    """In a flat stack one position stands for all."""
    depths = spec.emitter.depth
    sites = np.array([(0.0, 0.0, -depth) for depth in depths])
    return Well(sites, np.full(len(depths), 1 / len(depths)), np.array([spec.layer_at(d) for d in depths]))


def dipole_well(spec: Spec, device: Device[Optical], shifted: bool = False) -> Well:
    """The listed positions, or a midpoint rule. `shifted` asks for a cell's second rule, at other sites."""
    if not is_averaged(spec):
        return _listed(spec, device)
    if not is_whole(spec):
        return _central_cell(spec, device, shifted)
    if followed_at(spec, -min(spec.emitter.depth)):
        remedy = "a well that follows a conformal crystal is averaged over one cell. Use 'area: cell'"
        raise SpecError("emitter.area", None, remedy)
    return _over_the_device(spec, device)


def probe_well(spec: Spec, crystal: Crystal, device: Device[Optical]) -> Well:
    """Sites in the unit cell of an infinite crystal, on a grid that has the lattice's symmetry."""
    period, centre = max(crystal.periods), spec.emitter.wavelength
    if period > _LONGEST_PERIOD * centre:
        remedy = f"an infinite crystal's period is at most {_LONGEST_PERIOD} wavelengths. Check its unit"
        raise SpecError("crystal.period", f"{period:g} nm", remedy)
    if not is_averaged(spec):
        return _listed(spec, device)
    index = max(refractive_index(device.materials[spec.layer_at(d)], centre).real for d in spec.emitter.depth)
    # Standing waves have 2 n / λ fringes a unit length, and the rim of a hole needs more points still.
    counts = [max(12, spec.emitter.samples, math.ceil(2.6 * index * own / centre)) for own in crystal.periods]
    lost = _central_cell(spec, device, False).lost_area
    is_rough = lost or followed_at(spec, -min(spec.emitter.depth))
    across, along = (2 * math.ceil(count * (2 if is_rough else 1) / 2) for count in counts)
    width, length = cell_sides(spec)
    hexagonal = crystal.lattice == "hexagonal"
    i, j = np.indices((across, along)).reshape(2, -1) - [[across // 2], [along // 2]]
    x, y = (
        (i + (j % 2 / 2 if hexagonal else 0.5)) * width / across,
        (j + 0.5 * (not hexagonal)) * length / along,
    )
    if crystal.lattice == "lines":
        x, y = x[j == 0], np.zeros(across)
    sites = np.concatenate([np.column_stack([x, y, np.full(x.size, -d)]) for d in spec.emitter.depth])
    kept = _survives(spec, device, sites)
    if not kept.any():
        raise _nothing_left(spec)
    sites = sites[kept].round(6)
    return _placed(spec, device, sites, np.full(len(sites), 1 / len(sites)), lost, rectangle(width, length))


def fold_into_cell(crystal_lattice: str, cell: tuple[float, float], points: Floats) -> Floats:
    """Move points [point, axis] by lattice vectors into the primitive rectangle round the origin."""
    width, length = cell[0], cell[1] / (2 if crystal_lattice == "hexagonal" else 1)
    rows = np.floor(points[:, 1] / length + 0.5 + 1e-6)
    x = points[:, 0] - (rows * width / 2 if crystal_lattice == "hexagonal" else 0.0)
    x = x - width * np.floor(x / width + 0.5 + 1e-6)
    return np.column_stack([x, points[:, 1] - rows * length, points[:, 2]])


def _sunk(spec: Spec, device: Device[Optical], sites: Floats) -> tuple[Floats, Floats]:
    """Where the flat LED's sites are in the device, and how far they have sunk."""
    sags = np.zeros(len(sites))
    for z in np.unique(sites[:, 2]).tolist():
        sags[sites[:, 2] == z] = sag(spec, device.scene, -z, sites[sites[:, 2] == z, :2])
    return (sites - np.outer(sags, (0, 0, 1))).round(9) if sags.any() else sites, sags


def _placed(
    spec: Spec, device: Device[Optical], sites: Floats, weights: Floats, lost: float, outline: Outline = ()
) -> Well:
    sites, sags = _sunk(spec, device, sites)
    return Well(sites, weights, region_at(device.scene, sites), lost, outline, sags=sags)


def _listed(spec: Spec, device: Device[Optical]) -> Well:
    positions, crystal = spec.emitter.positions or ((0.0, 0.0),), spec.crystal
    sites = np.array([(x, y, -depth) for depth in spec.emitter.depth for x, y in positions])
    if crystal and crystal.count == "infinite":
        sites = fold_into_cell(crystal.lattice, crystal.unit_cell, sites)
    hosts = region_at(device.scene, _sunk(spec, device, sites)[0])
    # A position in the user's own solid is meant to be there; one in a hole has been etched away.
    in_solid = np.isin(hosts, list(device.solid_regions))
    for site, host in zip(sites[in_solid], hosts[in_solid], strict=True):
        if device.materials[host].is_metal(spec.emitter.wavelength):
            remedy = f"the dipole is inside the metal of {device.names[host]}. Move it into a dielectric"
            raise SpecError("emitter.positions", [f"{value:g} nm" for value in site[:2]], remedy)
    kept = in_solid | _survives(spec, device, sites)
    for index in np.flatnonzero(kept & in_solid) if spec.emitter.dead_zone else ():
        area = Area(z=sites[index, 2], hosts=(hosts[index],), dead_zone=spec.emitter.dead_zone)
        kept[index] = area.emits(device.scene, sites[index, None, :2])[0]
    if not kept.any():
        raise _nothing_left(spec)
    return _placed(spec, device, sites[kept], np.full(kept.sum(), 1 / kept.sum()), float(1 - kept.mean()))


def _central_cell(spec: Spec, device: Device[Optical], shifted: bool) -> Well:
    """Each site stands for a patch of the cell, and sits at the centroid of what is left of it."""
    count, sides = spec.emitter.samples, cell_sides(spec)
    edges = np.linspace(-0.5, 0.5, count + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    if shifted:
        edges, centres = np.array([-0.5, *centres, 0.5]), edges
    patches = np.stack(np.meshgrid(centres, centres, indexing="ij"), axis=-1).reshape(-1, 2) * sides
    areas = np.outer(np.diff(edges), np.diff(edges)).ravel()
    sites, weights = [], []
    for depth in spec.emitter.depth:
        pieces: list[tuple[Floats, Floats]] = [(patches, areas)]
        spans = (own.bounds()[:, 2] for own in device.scene.solids)
        if followed_at(spec, -depth) or any(low < -depth < high for low, high in spans):
            pieces = [
                _cut_patches(spec, own, depth, edges, patches, areas) for own in _pieces(spec, device, depth)
            ] or pieces
        sites += [np.column_stack([lateral, np.full(len(lateral), -depth)]) for lateral, _ in pieces]
        weights += [weight for _, weight in pieces]
    points, area = np.concatenate(sites).round(6), np.concatenate(weights)
    if not area.size:
        raise _nothing_left(spec)
    lost = round(1 - float(area.sum()) / len(spec.emitter.depth), 9) + 0.0
    if spec.crystal and spec.crystal.lattice == "lines":
        points, alike = np.unique(points * (1, 0, 1) + 0.0, axis=0, return_inverse=True)
        area = np.bincount(alike, area).astype(float)
    return _placed(spec, device, points, area / area.sum(), lost, rectangle(*sides))


def _pieces(spec: Spec, device: Device[Optical], depth: float) -> list[Callable[[Floats], Bools]]:
    """Tests for the points of each piece of a well. A conformal crystal's straight wall tears it in two."""
    if not (relief := followed_at(spec, -depth)):
        return [partial(_survives, spec, device)]

    def is_low(points: Floats) -> Bools:
        return np.asarray(sag(spec, device.scene, depth, points[:, :2]) > relief.depth / 2)

    return [is_low, lambda points: ~is_low(points)] if relief.motif.profile == "straight" else []


def _cut_patches(
    spec: Spec, holds: Callable[[Floats], Bools], depth: float, edges: Floats, centres: Floats, areas: Floats
) -> tuple[Floats, Floats]:
    sides = cell_sides(spec)
    fine = 2 * spec.emitter.samples * math.ceil(_AREA_POINTS / 2 / spec.emitter.samples)
    line = (np.arange(fine) + 0.5) / fine - 0.5
    patch_of = np.searchsorted(edges, line) - 1
    patch = (patch_of[:, None] * (edges.size - 1) + patch_of).ravel()
    points = np.stack(np.meshgrid(line * sides[0], line * sides[1], -depth, indexing="ij"), -1).reshape(-1, 3)
    alive = holds(points)
    patch, points = patch[alive], points[alive]
    counts = np.bincount(patch, minlength=areas.size)
    left = counts / fine**2
    centroids = np.column_stack([np.bincount(patch, points[:, a], areas.size) for a in range(2)])
    lateral = np.where((left < areas - 1e-9)[:, None], centroids / np.maximum(counts, 1)[:, None], centres)
    # The centroid of a patch that wraps round a hole may lie in the hole.
    inside = holds(np.column_stack([lateral, np.full(areas.size, -depth)]))
    for stray in np.flatnonzero(~inside & (counts > 0)):
        own = points[patch == stray, :2]
        lateral[stray] = own[np.argsort(np.linalg.norm(own - lateral[stray], axis=1))[len(own) // 2]]
    kept = (left > 0) & (left >= _SLIVER * areas * (left / areas).max())
    weights = left[kept]
    for sliver in np.flatnonzero(~kept & (left > 0)):
        distance = np.linalg.norm(lateral[kept] - lateral[sliver], axis=1)
        nearest = distance < distance.min() + 1e-6
        weights += left[sliver] * nearest / nearest.sum()
    return lateral[kept], weights


def _over_the_device(spec: Spec, device: Device[Optical]) -> Well:
    """The sites of its map: rings of equal area on a round mesa, and otherwise a square grid."""
    share = (np.arange(spec.emitter.samples) + 0.5) / spec.emitter.samples
    is_round = bool(spec.mesa and spec.mesa.shape == "round")
    areas = [whole_area(spec, device, depth) for depth in spec.emitter.depth]
    sites, weights, enclosed = [], [], 0.0
    for area in areas:
        spread, left, whole = area.spread(device.scene, AREA_SAMPLES)
        enclosed += whole
        if not left:
            continue
        if is_round:
            turns = np.exp(2j * np.pi * np.arange(ROUND_FOLDS) / ROUND_FOLDS)
            radius = mesa_radius(spec, -area.z) - area.dead_zone * (-area.z < spec.mesa.depth)  # type: ignore[union-attr]
            rings = np.outer(radius * np.sqrt(share), turns).ravel()
            lateral = np.column_stack([rings.real, rings.imag])
        else:
            low, high = area.bounds
            lateral = low + np.stack(np.meshgrid(share, share, indexing="ij"), -1).reshape(-1, 2) * (
                high - low
            )
        alive = area.emits(device.scene, lateral)
        lateral = lateral[alive] if alive.any() else spread[: share.size]
        sites.append(np.column_stack([lateral, np.full(len(lateral), area.z)]))
        weights.append(np.full(len(lateral), left / len(lateral)))
    if not sites:
        raise _nothing_left(spec)
    points, weight = np.concatenate(sites), np.concatenate(weights)
    return Well(
        points,
        weight / weight.sum(),
        region_at(device.scene, points),
        _lost_share(device, areas) if weight.sum() < (1 - 1e-9) * enclosed else 0.0,
        max(areas, key=lambda area: area.bounds[1, 0]).outline,
        is_round=is_round and not (spec.solids or spec.crystal or (spec.mesa and spec.mesa.pitch)),
    )


def _lost_share(device: Device[Optical], areas: list[Area]) -> float:
    _, left, enclosed = zip(*(area.spread(device.scene, _LOSS_SAMPLES) for area in areas), strict=True)
    return round(1 - math.fsum(left) / math.fsum(enclosed), 4) + 0.0


def _survives(spec: Spec, device: Device[Optical], points: Floats) -> Bools:
    alive = np.zeros(len(points), bool)
    for z in np.unique(points[:, 2]).tolist():
        own, host = points[:, 2] == z, int(device.stack.region_at(z))
        if followed_at(spec, z):
            alive[own] = region_at(device.scene, _sunk(spec, device, points[own])[0]) == host
        else:
            area = Area(z=z, hosts=(host,), dead_zone=spec.emitter.dead_zone)
            alive[own] = area.emits(device.scene, points[own, :2])
    return alive


def _nothing_left(spec: Spec) -> SpecError:
    if spec.emitter.dead_zone:
        remedy = "no dipole is left outside the etch and this far from its walls. Use a narrower dead zone"
        return SpecError("emitter.dead_zone", None, remedy)
    if spec.solids and is_whole(spec) and not spec.mesa:
        remedy = "the solids replace all of the well within their outline. List the dipoles' positions"
        return SpecError("emitter.positions", None, remedy)
    if is_whole(spec) and set(cutters := well_cutters(spec)) - {"the etch"}:
        remedy = f"the whole well is removed by {' and '.join(cutters)}. Move the solid, or make it smaller"
        return SpecError(cutters[-1], None, remedy)
    if spec.emitter.positions or not is_averaged(spec):
        listed = [[f"{x:g} nm", f"{y:g} nm"] for x, y in spec.emitter.positions or ()]
        remedy = "the etch has removed the well at every position. Move them out of it, or etch less deep"
        return SpecError("emitter.positions", listed or None, remedy)
    return SpecError("emitter.depth", None, "the etch has removed the whole well. Etch less deep")
