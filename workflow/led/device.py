"""A design as a scene, with a name and a material for each of its regions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from outcouple import geometry
from outcouple.geometry import GeometryError, Layers, Scene, Solid
from outcouple.geometry.scene.lattice import Offsets
from outcouple.geometry.scene.shapes import Shape, radius_through
from outcouple.solver.materials import Optical
from outcouple.workflow.study import Spec, SpecError, sections
from outcouple.workflow.study.errors import Mistake
from outcouple.workflow.study.sections import Crystal, Mesa

M = TypeVar("M", bound=Optical, covariant=True)


@dataclass(frozen=True)
class Device(Generic[M]):
    """The regions are the stack's layers, then any parts of a mesa, the crystal's fill and the solids."""

    scene: Scene
    stack: Layers
    names: tuple[str, ...]
    materials: tuple[M, ...]
    solid_regions: frozenset[int] = frozenset()

    @property
    def flat(self) -> "Device[M]":
        count = len(self.stack.regions)
        return Device(Scene(layers=self.stack), self.stack, self.names[:count], self.materials[:count])

    @property
    def site(self) -> Shape:
        """The hole, pillar or sphere of a crystal that has no solids after it."""
        return self.scene.solids[-1].shape

    @property
    def top_medium(self) -> M:
        return self.materials[self.stack.regions[-1]]


@lru_cache(maxsize=1024)
def refractive_index(material: Optical, wavelength: float) -> complex:
    return complex(np.sqrt(material.permittivity(wavelength)))


def build_device(spec: Spec, library: Mapping[str, M], count: int | None = None) -> Device[M]:
    """`library` has the design's materials by name, as given or as an engine needs them.

    `count` replaces the crystal's own size. An infinite crystal gives the scene round one unit cell.
    """
    names = list(spec.layer_names)
    materials = [library[layer.material] for layer in spec.stack]
    stack = Layers(interfaces=spec.interfaces, regions=tuple(range(len(names))))

    def region(name: str, material: str) -> int:
        names.append(name if name not in names else f"{name}_{len(names)}")
        materials.append(library[material])
        return len(names) - 1

    scene = Scene(layers=stack)
    key = "mesa"
    try:
        if mesa := spec.mesa:
            scene = _mesa_scene(mesa, stack, region)
        solids = list(scene.solids)
        if crystal := spec.crystal:
            key = "crystal"
            own_fill = spec.crystal_fill != spec.stack[-1].material
            fill = region("fill", spec.crystal_fill) if own_fill else stack.regions[-1]
            solids += _crystal_solids(spec, crystal, count or crystal.count, stack, fill)
        first_solid = len(names)
        for index, solid in enumerate(spec.solids):
            key = f"solids.{index}"
            own = region(f"solid_{index}", solid.material)
            solids.append(Solid(shape=shape_of(solid), region=own, offsets=(solid.position,)))
        scene = Scene(layers=scene.layers, solids=tuple(solids))
    except GeometryError as error:
        raise (Mistake if key.startswith("solids") else SpecError)(key, None, str(error)) from None
    device = Device(scene, stack, tuple(names), tuple(materials))
    return replace(device, solid_regions=frozenset(range(first_solid, len(names))))


def shape_of(solid: sections.Solid) -> Shape:
    if solid.file:
        return geometry.SolidFile.open(solid.file.unchanged(), solid.unit_nm, solid.group)
    if solid.cap:
        return geometry.Cap(width=solid.cap.width, height=solid.cap.height)
    assert solid.sphere
    return geometry.Sphere(radius=solid.sphere.radius)


def _pixels(mesa: Mesa | None, z: float = 0.0) -> Offsets:
    """Where the lit pixel and its neighbours are."""
    return geometry.lattice_offsets("square", mesa.pitch, 3, z) if mesa and mesa.pitch else ((0.0, 0.0, z),)


def _mesa_scene(mesa: Mesa, stack: Layers, region: Callable[[str, str], int]) -> Scene:
    """`region` numbers a new one, given its name and its material."""
    coats = [
        geometry.Coat(region=region(name, coat.material), thickness=coat.thickness, on_floor=on_floor)
        for name, coat, on_floor in (("passivation", mesa.passivation, True), ("mirror", mesa.mirror, False))
        if coat
    ]
    cup = None
    if own := mesa.cup:
        cup = geometry.Cup(
            region=region("cup", own.material), width=own.width, rim=mesa.rim, sidewall_deg=own.sidewall_angle
        )
    filler = region("filler", mesa.filler) if mesa.filler else None
    sizes = mesa.width, mesa.depth, mesa.sidewall_angle
    scene = geometry.mesa_scene(
        stack, mesa.shape, *sizes, coats, cup=cup, filler=filler, offsets=_pixels(mesa)
    )
    if not (lens := mesa.lens):
        return scene
    shape, offsets = geometry.Cap(width=lens.width, height=lens.height), _pixels(mesa, mesa.lens_foot)
    lenses = Solid(shape=shape, region=region("lens", lens.material), offsets=offsets)
    # They cover nothing, and the last solid is the one that the field maps cut.
    return Scene(layers=scene.layers, solids=(lenses, *scene.solids))


class CrystalSites(NamedTuple):
    offsets: Offsets  # with a mesa, those that lie wholly on it
    top: float
    bottom: float
    foot: float  # a site's radius there
    half_sides: tuple[float, float]  # of the whole field of sites

    @classmethod
    def of(cls, spec: Spec, count: int | str) -> Self:
        crystal, top = spec.crystal, 0.0 - spec.crystal_top
        assert crystal
        bottom = round(top - spec.crystal_depth, 9)
        flare = spec.crystal_depth * math.tan(math.radians(crystal.sidewall_angle))
        foot = crystal.radius + (flare if crystal.shape == "pillars" else -flare)
        reach = max(crystal.radius, foot)
        height = (top + bottom) / 2 if crystal.shape == "spheres" else 0.0
        if isinstance(count, int):
            offsets = geometry.lattice_offsets(crystal.lattice, crystal.period, count, height)
        else:
            offsets = geometry.periodic_offsets(crystal.lattice, crystal.period, reach, height)
        x, y = (float(extent) + max(crystal.period / 2, reach) for extent in np.abs(offsets).max(axis=0)[:2])
        if spec.mesa and crystal.shape == "pillars" and not _on_mesa(spec.mesa, x, y, 0.0):
            remedy = "the field of pillars is wider than the mesa. Use fewer, or a wider mesa"
            raise SpecError("crystal.count", count, remedy)
        if spec.mesa:
            offsets = tuple(site for site in offsets if _on_mesa(spec.mesa, site[0], site[1], reach))
            if not offsets:
                raise SpecError(
                    "crystal.radius", crystal.radius, "no site fits on the mesa. Use a wider mesa"
                )
        return cls(offsets, top, bottom, foot, (x, y))


def _crystal_solids(spec: Spec, crystal: Crystal, count: int | str, stack: Layers, fill: int) -> list[Solid]:
    offsets, top, bottom, foot, (x, y) = CrystalSites.of(spec, count)
    pixels = _pixels(spec.mesa)
    if len(pixels) > 1:
        offsets = tuple((u + across, v + along, z) for across, along, _ in pixels for u, v, z in offsets)
    if crystal.shape == "spheres":
        return [Solid(shape=geometry.Sphere(radius=crystal.radius), region=fill, offsets=offsets)]
    site = geometry.Frustum(z_bottom=bottom, z_top=top, radius_bottom=foot, radius_top=crystal.radius)
    if crystal.shape == "holes":
        return [Solid(shape=site, region=fill, offsets=offsets)]
    patch = geometry.Block(low=(-x, -y, bottom), high=(x, y, top))
    return [Solid(shape=patch, region=fill, offsets=pixels), Solid(shape=site, region=stack, offsets=offsets)]


def _on_mesa(mesa: Mesa, x: float, y: float, reach: float) -> bool:
    return bool(radius_through(mesa.shape, x, y) + reach <= mesa.width / 2 + 1e-6)
