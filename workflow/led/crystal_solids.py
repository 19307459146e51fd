"""A crystal's motifs as the solids of a scene."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from outcouple.geometry import Block, Layers, Scene, Solid, region_at
from outcouple.geometry.scene.lattice import Offsets
from outcouple.geometry.scene.shapes import radius_through
from outcouple.solver.arrays import Floats
from outcouple.workflow.study import Spec, SpecError
from outcouple.workflow.study.relief import Relief, reliefs

_BISECTIONS = 24


class Cut(NamedTuple):
    """A relief, or the copy of a conformal one in a face above it. The region `fill` sinks into it."""

    relief: Relief
    rise: float
    fill: int

    @property
    def span(self) -> tuple[float, float]:
        return round(self.relief.bottom + self.rise, 9), round(self.relief.top + self.rise, 9)


def cuts_of(relief: Relief, stack: Layers, fill: int) -> list[Cut]:
    """From the bottom up."""
    if not relief.motif.conformal:
        return [Cut(relief, 0.0, fill)]
    faces = relief.top, *filter(relief.is_followed_at, stack.interfaces)
    return [Cut(relief, round(z - relief.top, 9), int(stack.region_at(z))) for z in faces]


def sites_of(spec: Spec, relief: Relief, count: int | str) -> Offsets:
    """With a mesa, those that lie wholly on it."""
    assert spec.crystal
    offsets = spec.crystal.offsets(count, float(relief.reach.max()), relief.lift)
    if not (mesa := spec.mesa):
        return offsets
    if (
        relief.is_pillars
        and radius_through(mesa.shape, *_half_sides(spec, relief, offsets)) > mesa.width / 2 + 1e-6
    ):
        remedy = "the field of pillars is wider than the mesa. Use fewer, or a wider mesa"
        raise SpecError("crystal.count", count, remedy)
    outline = relief.outline and relief.outline.grown(relief.widest)
    corners, radius = (outline.corners, 0.0) if outline else (np.zeros((1, 2)), relief.widest)
    room = mesa.width / 2 + 1e-6 - radius
    offsets = tuple(
        own for own in offsets if radius_through(mesa.shape, *(corners + own[:2]).T).max() <= room
    )
    if not offsets:
        key, value = (relief.key, None) if outline else (f"{relief.key}.radius", radius)
        raise SpecError(key, value, "no site fits on the mesa. Use a wider mesa")
    return offsets


def _half_sides(spec: Spec, relief: Relief, offsets: Offsets) -> tuple[float, float]:
    """Of the whole field of sites."""
    assert spec.crystal
    x, y = np.abs(offsets).max(axis=0)[:2] + np.maximum(np.divide(spec.crystal.periods, 2), relief.reach)
    return float(x), float(y)


def relief_solids(
    spec: Spec, relief: Relief, count: int | str, stack: Layers, fill: int, pixels: Offsets
) -> Iterator[Solid]:
    """The last is the motif itself, or a layer's copy of it. Each of the `pixels` has a crystal."""
    offsets = sites_of(spec, relief, count)
    x, y = _half_sides(spec, relief, offsets)
    if len(pixels) > 1:
        offsets = tuple((u + across, v + along, z) for across, along, _ in pixels for u, v, z in offsets)

    def copy(cut: Cut, region: int | Layers) -> Solid:
        raised = tuple((u, v, cut.rise) for u, v, _ in offsets) if cut.rise else offsets
        return Solid(shape=relief.shape, region=region, offsets=raised)

    first, *above = cuts = cuts_of(relief, stack, fill)
    if not relief.is_pillars:
        yield from (copy(cut, cut.fill) for cut in cuts)
        return
    lowered = Layers(interfaces=tuple(cut.span[0] for cut in above), regions=tuple(cut.fill for cut in cuts))
    patch = Block(low=(-x, -y, relief.bottom), high=(x, y, cuts[-1].span[1]))
    yield Solid(shape=patch, region=lowered if above else first.fill, offsets=pixels)
    yield from (copy(cut, cut.fill - 1) for cut in above[::-1])
    yield copy(first, stack)


def followed_at(spec: Spec, z: float) -> Relief | None:
    """The conformal crystal that the plane at this height of the flat stack sinks into."""
    return next((own for own in reliefs(spec) if own.is_followed_at(z)), None)


def sag(spec: Spec, scene: Scene, depth: float, points: Floats) -> Floats:
    """How far the flat stack's plane at this depth has sunk at each of the points [point, x or y]."""
    if not (relief := followed_at(spec, -depth)):
        return np.zeros(len(points))
    layer = spec.layer_at(depth)
    etched = scene.model_copy(update={"solids": scene.solids[: len(scene.solids) - len(spec.solids)]})
    least, most = np.zeros(len(points)), np.full(len(points), relief.depth)
    for _ in range(_BISECTIONS):
        middle = (least + most) / 2
        is_over = region_at(etched, np.column_stack([points, spec.interfaces[layer] - middle])) > layer
        least, most = np.where(is_over, middle, least), np.where(is_over, most, middle)
    return np.asarray(((least + most) / 2).round(3))
