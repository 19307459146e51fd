"""A design as a scene, with a name and a material for each of its regions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Generic, TypeVar

import numpy as np

from outcouple import geometry
from outcouple.geometry import GeometryError, Layers, Scene, Solid
from outcouple.geometry.scene.lattice import Offsets
from outcouple.geometry.scene.shapes import Shape
from outcouple.solver.materials import Optical
from outcouple.workflow.led.crystal_solids import relief_solids
from outcouple.workflow.study import Spec, SpecError, sections
from outcouple.workflow.study.errors import Mistake
from outcouple.workflow.study.relief import reliefs
from outcouple.workflow.study.sections import Mesa

M = TypeVar("M", bound=Optical, covariant=True)


@dataclass(frozen=True)
class Device(Generic[M]):
    """The regions are the stack's layers, then any parts of a mesa, the crystal's fills and the solids."""

    scene: Scene
    stack: Layers
    names: tuple[str, ...]
    materials: tuple[M, ...]
    solid_regions: frozenset[int] = frozenset()
    fills: tuple[int, ...] = ()  # the region of each of the crystal's reliefs

    @property
    def flat(self) -> "Device[M]":
        count = len(self.stack.regions)
        return Device(Scene(layers=self.stack), self.stack, self.names[:count], self.materials[:count])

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
    key, fills = "mesa", []
    try:
        if mesa := spec.mesa:
            scene = _mesa_scene(mesa, stack, region)
        solids = list(scene.solids)
        for relief in reliefs(spec):
            assert spec.crystal
            key, is_own = relief.key, relief.fill != spec.stack[-1].material
            fills.append(region("fill", relief.fill) if is_own else stack.regions[-1])
            solids += relief_solids(
                spec, relief, count or spec.crystal.count, stack, fills[-1], _pixels(mesa)
            )
        first_solid = len(names)
        for index, solid in enumerate(spec.solids):
            key = f"solids.{index}"
            own = region(f"solid_{index}", solid.material)
            solids.append(Solid(shape=shape_of(solid), region=own, offsets=(solid.position,)))
        scene = Scene(layers=scene.layers, solids=tuple(solids))
    except GeometryError as error:
        raise (Mistake if key.startswith("solids") else SpecError)(key, None, str(error)) from None
    device = Device(scene, stack, tuple(names), tuple(materials))
    return replace(device, solid_regions=frozenset(range(first_solid, len(names))), fills=tuple(fills))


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
