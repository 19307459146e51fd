"""A device's scene as the layers of one unit cell."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from outcouple.solver import rcwa
from outcouple.solver.materials import Optical
from outcouple.solver.outline import Outline
from outcouple.workflow.engines.interface import Frozen
from outcouple.workflow.led.coherence import slabs
from outcouple.workflow.led.crystal_solids import Cut, cuts_of
from outcouple.workflow.led.device import Device
from outcouple.workflow.study import Spec
from outcouple.workflow.study.limits import MAX_PERIOD_RATIO
from outcouple.workflow.study.materials import GivenMaterial, given_materials
from outcouple.workflow.study.outlines import stripe
from outcouple.workflow.study.relief import reliefs

_CURVE_POINTS = 65


class CellLayer(Frozen):
    material: GivenMaterial
    thickness: float | None = None
    coherent: bool = True
    fill: GivenMaterial | None = None
    radii: tuple[float, ...] = ()
    pillars: bool = False
    outline: Outline | None = None


class Cell(Frozen):
    lattice: Literal["square", "hexagonal", "rectangular"]
    period: float
    period_y: float | None = None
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
                rcwa.Etch(own.fill, own.radii, own.pillars, own.outline) if own.fill else None,
                own.coherent,
            )
            for own in self.layers
        )
        return rcwa.Crystal(rcwa.Lattice(self.lattice, self.period, self.period_y), layers)


@dataclass(frozen=True)
class NamedCell:
    cell: Cell
    regions: tuple[tuple[str, ...], tuple[str, ...]]  # the names of each layer's material, and of its fill


def all_cuts(spec: Spec, device: Device[Optical]) -> list[Cut]:
    """Without those of a layer into itself."""
    pairs = zip(reliefs(spec), device.fills, strict=True)
    cuts = (cut for relief, fill in pairs for cut in cuts_of(relief, device.stack, fill))
    return [
        cut
        for cut in cuts
        if not (cut.relief.motif.conformal and device.stack.region_at(cut.span[0] + 1e-6) == cut.fill)
    ]


def cell_of(spec: Spec, device: Device[Optical]) -> NamedCell:
    """For a crystal that has one etch at any height."""
    crystal, last, library = spec.crystal, len(spec.stack) - 1, given_materials(spec)
    assert crystal
    materials = [
        replace(library[own.material], is_half_space=n in (0, last)) for n, own in enumerate(spec.stack)
    ]
    cuts, parts = all_cuts(spec, device), slabs(spec)
    faces = (-np.cumsum([0.0, *(slab.thickness for slab in parts[-2:0:-1])])[::-1]).round(6)
    edges = sorted({*faces.tolist(), *(round(z, 6) for cut in cuts for z in cut.span)})
    spans = list(pairwise(edges))
    own_slabs = [parts[int(np.searchsorted(faces, (bottom + top) / 2))] for bottom, top in spans]
    layers = [
        CellLayer(material=materials[slab.layer], thickness=round(top - bottom, 6), coherent=slab.coherent)
        for slab, (bottom, top) in zip(own_slabs, spans, strict=True)
    ]
    regions = [slab.layer for slab in own_slabs]
    fills, length = regions.copy(), crystal.periods[1]
    if crystal.lattice == "lines":  # any period along them will do, and a short one has fewer orders
        length = min(length, max(spec.emitter.wavelength, length / MAX_PERIOD_RATIO))
    for cut in cuts:
        inner = replace(library[cut.relief.fill], is_half_space=False)
        fill = materials[cut.fill] if cut.fill <= last else inner
        places = [place for place, span in enumerate(spans) if cut.span[0] < sum(span) / 2 < cut.span[1]]
        # A fill of the layers' own material is no crystal, and would leave their bound modes unseen.
        if all(fill.signature == layers[place].material.signature for place in places):
            continue
        for place in places:
            section = _section(cut, *spans[place], min(crystal.periods))
            if cut.relief.motif.width is not None:
                section["outline"] = stripe(cut.relief.motif.width, length)
            layers[place], fills[place] = layers[place].model_copy(update={"fill": fill, **section}), cut.fill
    cell = Cell(
        lattice="rectangular" if crystal.lattice == "lines" else crystal.lattice,
        period=crystal.period,
        period_y=length if crystal.folds == 2 else None,
        layers=(CellLayer(material=materials[0]), *layers, CellLayer(material=materials[last])),
        height=edges[-1],
    )
    own, filling = (tuple(device.names[n] for n in (0, *column, last)) for column in (regions, fills))
    return NamedCell(cell, (own, filling))


def _section(cut: Cut, bottom: float, top: float, period: float) -> dict[str, object]:
    relief = cut.relief
    is_straight = relief.motif.shape != "spheres" and len(relief.profile[0]) == 2
    radii = relief.growth_at(np.linspace(bottom, top, 2 if is_straight else _CURVE_POINTS) - cut.rise).round(
        6
    )
    radii = radii if relief.outline else radii.clip(0, period / 2)
    return {"radii": tuple(radii.tolist()), "pillars": relief.is_pillars, "outline": relief.outline}
