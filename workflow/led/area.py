"""The part of a well's plane that emits."""

import math
from functools import lru_cache

import numpy as np
from pydantic import BaseModel, ConfigDict

from outcouple.geometry import Scene, SolidFile, region_at
from outcouple.geometry.scene.shapes import hexagon
from outcouple.solver.arrays import Bools, Floats
from outcouple.solver.materials import Optical
from outcouple.workflow.led.device import Device, build_device
from outcouple.workflow.study import Spec
from outcouple.workflow.study.materials import given_materials

Outline = tuple[tuple[float, float], ...]

_ROUND_CORNERS = 96
_RASTER, _FINEST_RASTER_NM = 1000, 2.0  # points per side, on which walls are found
_LEAST_SHARE = 0.002  # of its outline. Less of a well counts as none
_BISECTIONS = 8
_CUTTER_POINTS = 50_000
_PLASTIC = 1.324717957  # x³ = x + 1: its inverse powers spread points evenly in a plane


class Area(BaseModel):
    """What is in the regions `hosts` at the height z, within a convex outline and clear of the walls."""

    model_config = ConfigDict(frozen=True, defer_build=True)
    z: float
    hosts: tuple[int, ...]
    outline: Outline = ()  # anticlockwise; empty for the whole plane
    dead_zone: float = 0.0

    def emits(self, scene: Scene, points: Floats) -> Bools:
        """For points [point, x or y]."""
        alive = self.encloses(points)
        alive[alive] = _is_host(scene, self.z, self.hosts, points[alive])
        if self.dead_zone and alive.any():
            alive[alive] = self.wall_distance(scene, points[alive]) >= self.dead_zone - 1e-2
        return alive

    def encloses(self, points: Floats) -> Bools:
        inside = np.ones(len(points), bool)
        for (x, y), (u, v) in zip(self.outline, self.outline[1:] + self.outline[:1], strict=True):
            inside &= (u - x) * (points[:, 1] - y) >= (v - y) * (points[:, 0] - x)
        return inside

    def wall_distance(self, scene: Scene, points: Floats) -> Floats:
        """Along the plane."""
        from scipy.spatial import KDTree

        return np.asarray(KDTree(_walls(scene, self.z, self.hosts)).query(points)[0])

    @property
    def bounds(self) -> Floats:
        """[low or high, x or y]"""
        return np.array([np.min(self.outline, axis=0), np.max(self.outline, axis=0)])

    def spread(self, scene: Scene, count: int) -> tuple[Floats, float, float]:
        """Those that emit of `count` even points in the bounds; their area; and the area of the outline."""
        low, high = self.bounds
        points = low + even_points(count) * (high - low)
        alive, each = self.emits(scene, points), float(np.prod(high - low)) / count
        enclosed = int(self.encloses(points).sum())
        alive &= alive.sum() > _LEAST_SHARE * enclosed
        return points[alive], each * int(alive.sum()), each * enclosed

    def sites(self, scene: Scene, count: int) -> Floats:
        """The points of `spread`, with their height."""
        points = self.spread(scene, count)[0]
        return np.column_stack([points, np.full(len(points), self.z)])


def even_points(count: int) -> Floats:
    """[point, axis] in the unit square."""
    return np.asarray((0.5 + np.arange(count)[:, None] / _PLASTIC ** np.arange(1, 3)) % 1)


def whole_area(spec: Spec, device: Device[Optical], depth: float) -> Area:
    """Of a mesa at this depth, or else of the crystal and the solids as seen from above."""
    outline = _mesa_outline(spec, depth) if spec.mesa else _footprint(spec, device)
    layer = spec.layer_at(depth)
    own, centre = spec.stack[layer].material, spec.emitter.wavelength
    solids = dict(zip(sorted(device.solid_regions), spec.solids, strict=True))
    # A solid of the layer's material carries the well on. In a layer of the top medium, it is the device.
    hosts = (layer, *(region for region, solid in solids.items() if solid.material == own))
    area = Area(z=-depth, hosts=hosts, outline=outline)
    if own == spec.stack[-1].material:
        clear = (r for r in solids if r not in hosts and not device.materials[r].is_metal(centre))
        drawn = area.model_copy(update={"hosts": tuple(clear)})
        area = drawn if drawn.spread(device.scene, 4096)[1] else area
    return area.model_copy(update={"dead_zone": spec.emitter.dead_zone})


@lru_cache(maxsize=1024)
def solids_outline_a_well(spec: Spec) -> bool:
    """For solids alone. One that takes the place of most of the well in its outline is an obstacle in it."""
    device = build_device(spec, given_materials(spec))
    for depth in spec.emitter.depth:
        area = whole_area(spec, device, depth).model_copy(update={"dead_zone": 0.0})
        _, left, outlined = area.spread(device.scene, 4096)
        if spec.layer_at(depth) not in area.hosts or left > outlined / 2:
            return True
    return False


def well_cutters(spec: Spec) -> list[str]:
    """What takes the place of a part of a whole well."""
    device, found = build_device(spec, given_materials(spec)), set[int]()
    for depth in spec.emitter.depth:
        area = whole_area(spec, device, depth)
        low, high = area.bounds
        points = low + even_points(_CUTTER_POINTS) * (high - low)
        points = np.column_stack([points, np.full(len(points), area.z)])[area.encloses(points)]
        found |= set(region_at(device.scene, points).tolist()) - set(area.hosts)
    solids = [
        f"solids.{index}" for index, region in enumerate(sorted(device.solid_regions)) if region in found
    ]
    return ["the etch"] * bool(found - device.solid_regions and (spec.mesa or spec.crystal)) + solids


def mesa_radius(spec: Spec, depth: float) -> float:
    """Half its width at this depth. Under the etch, that of its foot."""
    assert spec.mesa
    return spec.mesa.width / 2 + min(depth, spec.mesa.depth) * math.tan(
        math.radians(spec.mesa.sidewall_angle)
    )


def cell_sides(spec: Spec) -> Floats:
    """The primitive cell as a rectangle; those of a hexagonal lattice tile the plane like bricks."""
    assert spec.crystal
    width, length = spec.crystal.unit_cell
    return np.array([width, length / (2 if spec.crystal.lattice == "hexagonal" else 1)])


def rectangle(width: float, length: float) -> Outline:
    return tuple(
        (float(i * width / 2), float(j * length / 2)) for i, j in ((1, 1), (-1, 1), (-1, -1), (1, -1))
    )


def _circle(radius: float) -> Outline:
    corners = radius * np.exp(2j * np.pi * np.arange(_ROUND_CORNERS) / _ROUND_CORNERS)
    return tuple((round(z.real, 6) + 0.0, round(z.imag, 6) + 0.0) for z in corners.tolist())


def _mesa_outline(spec: Spec, depth: float) -> Outline:
    assert spec.mesa
    radius = mesa_radius(spec, depth)
    if spec.mesa.shape == "hexagonal":
        return tuple(hexagon(radius))
    return _circle(radius) if spec.mesa.shape == "round" else rectangle(2 * radius, 2 * radius)


def _footprint(spec: Spec, device: Device[Optical]) -> Outline:
    from scipy.spatial import ConvexHull

    solids, parts = device.scene.solids, []
    first = len(solids) - len(spec.solids)
    if first:
        sites = np.array(solids[first - 1].offsets)[:, None, :2]
        parts.append((sites + rectangle(*cell_sides(spec))).reshape(-1, 2))
    for solid in solids[first:]:
        shape = solid.shape
        if isinstance(shape, SolidFile):
            own = np.concatenate(shape.bodies()).reshape(-1, 3)[:, :2]
        else:
            own = np.array(_circle(shape.bounds()[1, 0]))
        parts.append(own + solid.offsets[0][:2])
    points = np.concatenate(parts).round(6) + 0.0
    return tuple((x, y) for x, y in points[ConvexHull(points).vertices].tolist())


def _is_host(scene: Scene, z: float, hosts: tuple[int, ...], points: Floats) -> Bools:
    return np.isin(region_at(scene, np.column_stack([points, np.full(len(points), z)])), hosts)


@lru_cache(maxsize=8)
def _walls(scene: Scene, z: float, hosts: tuple[int, ...]) -> Floats:
    """Points on the edge of the hosts in a plane, wherever it crosses the lines of a fine raster."""
    if (bounds := scene.bounds()) is None:
        return np.zeros((0, 2))
    step = max(float(np.ptp(bounds[:, :2], axis=0).max()) / _RASTER, _FINEST_RASTER_NM)
    lines = (np.arange(low - step / 2, high + step, step) for low, high in bounds[:, :2].T)
    raster = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)
    inside = _is_host(scene, z, hosts, raster.reshape(-1, 2)).reshape(raster.shape[:2])
    walls = []
    for axis, stride in enumerate(np.eye(2) * step):
        crossed = np.nonzero(np.diff(inside, axis=axis))
        points, side = raster[crossed], inside[crossed]
        for halving in range(1, _BISECTIONS + 1):
            further = points + stride / 2**halving
            points = np.where((_is_host(scene, z, hosts, further) == side)[:, None], further, points)
        walls.append(points + stride / 2 ** (_BISECTIONS + 1))
    return np.concatenate(walls)
