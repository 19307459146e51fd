"""Where in the quantum well the dipoles are."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from outcouple.geometry import region_at, unit_cell
from outcouple.solver.arrays import Bools, Floats, Ints
from outcouple.solver.materials import Optical
from outcouple.workflow.led.device import Device, refractive_index
from outcouple.workflow.study import Spec, SpecError
from outcouple.workflow.study.sections import Crystal, Mesa

Point: TypeAlias = tuple[float, float, float]

ROUND_FOLDS = 12  # sites on each ring of a round mesa
_AREA_POINTS = 96  # a period, to measure what an etch has left
_SLIVER = 0.25  # the share of its patch under which a site's area goes to its neighbours
_LONGEST_PERIOD = 100  # vacuum wavelengths. No engine could hold a larger cell, or list its sites quickly


@dataclass(frozen=True)
class Well:
    """Sites that survive the etch, with weights that sum to 1."""

    sites: Floats  # [site, axis]
    weights: Floats
    hosts: Ints  # the region of each site
    lost_area: float = 0.0
    outline: tuple[tuple[float, float], ...] = ()  # of the area averaged over; empty for listed positions
    is_round: bool = False  # the sites of a ring are images of one another


def is_averaged(spec: Spec) -> bool:
    return spec.emitter.positions is None and bool(spec.crystal or spec.mesa)


def on_axis(spec: Spec) -> Well:
    """In a flat stack one position stands for all."""
    depths = spec.emitter.depth
    sites = np.array([(0.0, 0.0, -depth) for depth in depths])
    return Well(sites, np.full(len(depths), 1 / len(depths)), np.array([spec.layer_at(d) for d in depths]))


def dipole_well(spec: Spec, device: Device[Optical], shifted: bool = False) -> Well:
    """The listed positions, or a midpoint rule. `shifted` asks for a second rule, with other positions."""
    if not is_averaged(spec):
        return _listed(spec, device)
    if spec.crystal:
        return _central_cell(spec, spec.crystal, device, shifted)
    assert spec.mesa
    return _mesa(spec, spec.mesa, device, spec.emitter.samples + shifted)


def probe_well(spec: Spec, crystal: Crystal, device: Device[Optical]) -> Well:
    """Sites in the unit cell of an infinite crystal, on a grid that has the lattice's symmetry."""
    period, centre = crystal.period, spec.emitter.wavelength
    if period > _LONGEST_PERIOD * centre:
        remedy = f"an infinite crystal's period is at most {_LONGEST_PERIOD} wavelengths. Check its unit"
        raise SpecError("crystal.period", f"{period:g} nm", remedy)
    if not is_averaged(spec):
        return _listed(spec, device)
    index = max(refractive_index(device.materials[spec.layer_at(d)], centre).real for d in spec.emitter.depth)
    # Standing waves have 2 n / λ fringes a unit length, and the rim of a hole needs more points still.
    count = max(12, spec.emitter.samples, math.ceil(2.6 * index * period / centre))
    lost = _central_cell(spec, crystal, device, False).lost_area
    count = 2 * math.ceil(count * (2 if lost else 1) / 2)
    width, length = _cell_sides(crystal)
    hexagonal = crystal.lattice == "hexagonal"
    i, j = (index.ravel() - count // 2 for index in np.indices((count, count)))
    x, y = (
        (i + (j % 2 / 2 if hexagonal else 0.5)) * width / count,
        (j + 0.5 * (not hexagonal)) * length / count,
    )
    sites = np.concatenate([np.column_stack([x, y, np.full(x.size, -d)]) for d in spec.emitter.depth])
    kept = _survives(device, sites)
    if not kept.any():
        raise _nothing_left(spec)
    sites = sites[kept].round(6)
    weights = np.full(len(sites), 1 / len(sites))
    return Well(sites, weights, region_at(device.scene, sites), lost, _rectangle(width, length))


def fold_into_cell(crystal_lattice: str, cell: tuple[float, float], points: Floats) -> Floats:
    """Move points [point, axis] by lattice vectors into the primitive rectangle round the origin."""
    width, length = cell[0], cell[1] / (2 if crystal_lattice == "hexagonal" else 1)
    rows = np.floor(points[:, 1] / length + 0.5 + 1e-6)
    x = points[:, 0] - (rows * width / 2 if crystal_lattice == "hexagonal" else 0.0)
    x = x - width * np.floor(x / width + 0.5 + 1e-6)
    return np.column_stack([x, points[:, 1] - rows * length, points[:, 2]])


def _listed(spec: Spec, device: Device[Optical]) -> Well:
    positions, crystal = spec.emitter.positions or ((0.0, 0.0),), spec.crystal
    sites = np.array([(x, y, -depth) for depth in spec.emitter.depth for x, y in positions])
    if crystal and crystal.count == "infinite":
        sites = fold_into_cell(crystal.lattice, unit_cell(crystal.lattice, crystal.period), sites)
    hosts = region_at(device.scene, sites)
    # A position in the user's own solid is meant to be there; one in a hole has been etched away.
    in_solid = np.isin(hosts, list(device.solid_regions))
    for site, host in zip(sites[in_solid], hosts[in_solid], strict=True):
        if device.materials[host].is_metal(spec.emitter.wavelength):
            remedy = f"the dipole is inside the metal of {device.names[host]}. Move it into a dielectric"
            raise SpecError("emitter.positions", [f"{value:g} nm" for value in site[:2]], remedy)
    kept = in_solid | _survives(device, sites)
    if not kept.any():
        raise _nothing_left(spec)
    return Well(sites[kept], np.full(kept.sum(), 1 / kept.sum()), hosts[kept], float(1 - kept.mean()))


def _central_cell(spec: Spec, crystal: Crystal, device: Device[Optical], shifted: bool) -> Well:
    """Each site stands for a patch of the cell, and sits at the centroid of what is left of it."""
    count, sides = spec.emitter.samples, _cell_sides(crystal)
    edges = np.linspace(-0.5, 0.5, count + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    if shifted:
        edges, centres = np.array([-0.5, *centres, 0.5]), edges
    patches = np.stack(np.meshgrid(centres, centres, indexing="ij"), axis=-1).reshape(-1, 2) * sides
    areas = np.outer(np.diff(edges), np.diff(edges)).ravel()
    sites, weights = [], []
    for depth in spec.emitter.depth:
        lateral: Floats = patches
        weight: Floats = areas
        if any(low[2] < -depth < high[2] for low, high in (solid.bounds() for solid in device.scene.solids)):
            lateral, weight = _etched_patches(spec, device, depth, edges, sides, patches, areas)
        sites.append(np.column_stack([lateral, np.full(len(lateral), -depth)]))
        weights.append(weight)
    points, area = np.concatenate(sites).round(6), np.concatenate(weights)
    if not area.size:
        raise _nothing_left(spec)
    lost = round(1 - float(area.sum()) / len(spec.emitter.depth), 9) + 0.0
    return Well(points, area / area.sum(), region_at(device.scene, points), lost, _rectangle(*sides))


def _etched_patches(
    spec: Spec,
    device: Device[Optical],
    depth: float,
    edges: Floats,
    sides: Floats,
    centres: Floats,
    areas: Floats,
) -> tuple[Floats, Floats]:
    fine = 2 * spec.emitter.samples * math.ceil(_AREA_POINTS / 2 / spec.emitter.samples)
    line = (np.arange(fine) + 0.5) / fine - 0.5
    patch_of = np.searchsorted(edges, line) - 1
    patch = (patch_of[:, None] * (edges.size - 1) + patch_of).ravel()
    points = np.stack(np.meshgrid(line * sides[0], line * sides[1], -depth, indexing="ij"), -1).reshape(-1, 3)
    alive = _survives(device, points)
    patch, points = patch[alive], points[alive]
    counts = np.bincount(patch, minlength=areas.size)
    left = counts / fine**2
    centroids = np.column_stack([np.bincount(patch, points[:, a], areas.size) for a in range(2)])
    lateral = np.where((left < areas - 1e-9)[:, None], centroids / np.maximum(counts, 1)[:, None], centres)
    # The centroid of a patch that wraps round a hole may lie in the hole.
    inside = _survives(device, np.column_stack([lateral, np.full(areas.size, -depth)]))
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


def _mesa(spec: Spec, mesa: Mesa, device: Device[Optical], count: int) -> Well:
    """Rings of equal area on a round mesa, and a square grid on a square one."""
    share = (np.arange(count) + 0.5) / count
    if mesa.shape == "round":
        turns = np.exp(2j * np.pi * np.arange(ROUND_FOLDS) / ROUND_FOLDS)
        unit, rim = np.outer(np.sqrt(share), turns).ravel(), np.exp(2j * np.pi * np.arange(48) / 48)
    else:
        unit, rim = (2 * (share[:, None] + 1j * share) - 1 - 1j).ravel(), (1 + 1j) * 1j ** np.arange(4)
    slope = math.tan(math.radians(mesa.sidewall_angle))
    radii = np.array([mesa.width / 2 + min(depth, mesa.depth) * slope for depth in spec.emitter.depth])
    lateral = np.outer(radii, unit).ravel()
    sites = np.column_stack([lateral.real, lateral.imag, -np.repeat(spec.emitter.depth, unit.size)])
    area, kept = np.repeat(radii**2, unit.size), _survives(device, sites)
    if not kept.any():
        raise _nothing_left(spec)
    return Well(
        sites[kept],
        area[kept] / area[kept].sum(),
        region_at(device.scene, sites[kept]),
        float(area[~kept].sum() / area.sum()),
        tuple((float(z.real), float(z.imag)) for z in rim * radii.max()),
        is_round=mesa.shape == "round" and not spec.solids,
    )


def _survives(device: Device[Optical], points: Floats) -> Bools:
    return np.asarray(region_at(device.scene, points) == device.stack.region_at(points[:, 2]))


def _cell_sides(crystal: Crystal) -> Floats:
    """The primitive cell as a rectangle; those of a hexagonal lattice tile the plane like bricks."""
    width, length = unit_cell(crystal.lattice, crystal.period)
    return np.array([width, length / (2 if crystal.lattice == "hexagonal" else 1)])


def _rectangle(width: float, length: float) -> tuple[tuple[float, float], ...]:
    return tuple(
        (float(i * width / 2), float(j * length / 2)) for i, j in ((1, 1), (-1, 1), (-1, -1), (1, -1))
    )


def _nothing_left(spec: Spec) -> SpecError:
    if spec.emitter.positions or not is_averaged(spec):
        listed = [[f"{x:g} nm", f"{y:g} nm"] for x, y in spec.emitter.positions or ()]
        remedy = "the etch has removed the well at every position. Move them out of it, or etch less deep"
        return SpecError("emitter.positions", listed or None, remedy)
    return SpecError("emitter.depth", None, "the etch has removed the whole well. Etch less deep")
