"""A device's scene as the layers of one unit cell."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from outcouple.geometry import Frustum, Sphere
from outcouple.solver import rcwa
from outcouple.solver.materials import Optical
from outcouple.workflow.engines.interface import Frozen
from outcouple.workflow.led.coherence import slabs
from outcouple.workflow.led.device import Device
from outcouple.workflow.study import Spec
from outcouple.workflow.study.materials import GivenMaterial, given_materials

_CURVE_POINTS = 65


class CellLayer(Frozen):
    material: GivenMaterial
    thickness: float | None = None
    coherent: bool = True
    fill: GivenMaterial | None = None
    radii: tuple[float, ...] = ()


class Cell(Frozen):
    lattice: Literal["square", "hexagonal"]
    period: float
    pillars: bool
    layers: tuple[CellLayer, ...]
    height: float  # of its top interface over the stack's surface, where spheres stand out

    @property
    def materials(self) -> list[GivenMaterial]:
        return [own for layer in self.layers for own in (layer.material, layer.fill) if own]

    @property
    def crystal(self) -> rcwa.Crystal:
        layers = tuple(
            rcwa.Layer(
                own.material,
                own.thickness or math.inf,
                rcwa.Etch(own.fill, own.radii, self.pillars) if own.fill else None,
                own.coherent,
            )
            for own in self.layers
        )
        return rcwa.Crystal(rcwa.Lattice(self.lattice, self.period), layers)


@dataclass(frozen=True)
class NamedCell:
    cell: Cell
    regions: tuple[tuple[str, ...], tuple[str, ...]]  # the names of each layer's material, and of its fill


def is_round(device: Device[Optical]) -> bool:
    site = device.site
    return isinstance(site, Sphere) or (isinstance(site, Frustum) and site.outline == "round")


def cell_of(spec: Spec, device: Device[Optical]) -> NamedCell:
    """For a device that `is_round`."""
    crystal, site, solids = spec.crystal, device.site, device.scene.solids
    assert crystal and isinstance(site, Frustum | Sphere)
    lift = solids[-1].offsets[0][2]
    low, high = (site.bounds()[:, 2] + lift).round(9).tolist()
    fill, last = solids[0].region, len(spec.stack) - 1
    assert isinstance(fill, int)
    library = given_materials(spec)
    names = [layer.material for layer in spec.stack] + [spec.crystal_fill]
    materials = [replace(library[name], is_half_space=n in (0, last)) for n, name in enumerate(names)]

    parts = slabs(spec)
    faces = (-np.cumsum([0.0, *(slab.thickness for slab in parts[-2:0:-1])])[::-1]).round(6)
    edges = sorted({*faces.tolist(), round(low, 6), round(high, 6)})
    layers, regions = [CellLayer(material=materials[0])], [0]
    for bottom, top in pairwise(edges):
        slab = parts[int(np.searchsorted(faces, (bottom + top) / 2))]
        layer = CellLayer(
            material=materials[slab.layer], thickness=round(top - bottom, 6), coherent=slab.coherent
        )
        if low < (bottom + top) / 2 < high:
            count = 2 if isinstance(site, Frustum) else _CURVE_POINTS
            radii = (
                site.radius_at(np.linspace(bottom, top, count) - lift).round(6).clip(0, crystal.period / 2)
            )
            layer = layer.model_copy(update={"fill": materials[fill], "radii": tuple(radii.tolist())})
        layers.append(layer)
        regions.append(slab.layer)
    layers.append(CellLayer(material=materials[last]))
    regions.append(last)
    # A fill of the layers' own material is no crystal, and would leave their bound modes unseen.
    if all(layer.fill.signature == layer.material.signature for layer in layers if layer.fill):
        layers = [layer.model_copy(update={"fill": None, "radii": ()}) for layer in layers]
    cell = Cell(
        lattice=crystal.lattice,
        period=crystal.period,
        pillars=crystal.shape == "pillars",
        layers=tuple(layers),
        height=edges[-1],
    )
    return NamedCell(cell, (tuple(device.names[n] for n in regions), (device.names[fill],) * len(regions)))
