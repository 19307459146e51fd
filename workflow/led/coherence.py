"""Across which parts of a stack light interferes, and across which its powers add."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from outcouple.solver.materials import Optical
from outcouple.solver.planar import FlatStack
from outcouple.workflow.led.device import shape_of
from outcouple.workflow.study import Spec
from outcouple.workflow.study.relief import reliefs

COHERENT_WAVELENGTHS = 100  # across a thicker layer, no real LED's light interferes
_CLEARANCE = (
    0.25  # between a cut and a well or an etch: in wavelengths, and at most this share of the stretch
)
_SAME_NM = 1e-6

Span: TypeAlias = tuple[float, float]  # the z of its bottom and of its top


@dataclass(frozen=True)
class Slab:
    """A layer, or a part of one."""

    layer: int  # its place in `spec.stack`
    thickness: float  # inf for a half-space, which counts as coherent
    coherent: bool


def slabs(spec: Spec) -> tuple[Slab, ...]:
    """Bottom to top, with both half-spaces. Wells and the etch lie in coherent slabs.

    Of an incoherent layer that holds some, the longest stretch without any is incoherent, and so is every
    other one of over `COHERENT_WAVELENGTHS`.
    """
    return _cut(spec, _incoherent_spans(spec))


def flat_slabs(spec: Spec) -> tuple[Slab, ...]:
    """The same physics without the etch: each incoherent slab reaches to the next well or interface."""
    etched = _incoherent_spans(spec)
    spans = {
        layer: [
            (low, high)
            for low, high in _free_spans(spec, layer, _wells(spec))
            if any(low < (bottom + top) / 2 < high for bottom, top in own)
        ]
        for layer, own in etched.items()
    }
    return _cut(spec, spans)


def flat_stack(parts: Sequence[Slab], materials: Sequence[Optical]) -> FlatStack:
    """With a layer for each slab. `materials` has one for each layer of the study."""
    return FlatStack(
        tuple(materials[slab.layer] for slab in parts),
        tuple(slab.thickness for slab in parts[1:-1]),
        tuple(place for place, slab in enumerate(parts) if not slab.coherent),
    )


def _incoherent_spans(spec: Spec) -> dict[int, list[Span]]:
    """For each incoherent layer, from the bottom up."""
    longest = COHERENT_WAVELENGTHS * spec.emitter.wavelength
    spans = {}
    for index, (layer, thickness) in enumerate(zip(spec.stack[1:], spec.thicknesses, strict=False), 1):
        if layer.coherent is False or (layer.coherent is None and thickness > longest):
            free = _free_spans(spec, index, [*_wells(spec), *_etches(spec)])
            widest = max(free, key=lambda span: span[1] - span[0], default=None)
            spans[index] = [span for span in free if span == widest or span[1] - span[0] > longest]
    return spans


def _wells(spec: Spec) -> list[Span]:
    return [(-depth, -depth) for depth in spec.emitter.depth]


def _etches(spec: Spec) -> Iterator[Span]:
    yield from (relief.span for relief in reliefs(spec))
    if spec.mesa:
        yield -spec.mesa.depth, 0.0
    for solid in spec.solids:
        low, high = (shape_of(solid).bounds()[:, 2] + solid.position[2]).tolist()
        yield low, high


def _free_spans(spec: Spec, layer: int, taken: list[Span]) -> list[Span]:
    """The layer's stretches between what is taken, each kept clear of that."""
    bottom, top = spec.interfaces[layer - 1 : layer + 1]
    # A well on the layer's face needs room too. An etch that ends there does not.
    inside = [
        (low, high)
        for low, high in sorted(taken)
        if min(high - bottom, top - low) > (_SAME_NM if high > low else -_SAME_NM)
    ]
    spans, start = [], bottom
    for place, (low, high) in enumerate([*inside, (top, top)]):
        if low - start > _SAME_NM:
            gap = _CLEARANCE * min(spec.emitter.wavelength, low - start)
            spans.append((start + gap * (place > 0), low - gap * (place < len(inside))))
        start = max(start, high)
    return spans


def _cut(spec: Spec, incoherent: dict[int, list[Span]]) -> tuple[Slab, ...]:
    inner = []
    for layer, (faces, whole) in enumerate(zip(pairwise(spec.interfaces), spec.thicknesses, strict=True), 1):
        spans = incoherent.get(layer, [])
        parts = list(pairwise(sorted({*faces, *(z for span in spans for z in span)})))
        inner += [
            Slab(layer, round(high - low, 9) if len(parts) > 1 else whole, (low, high) not in spans)
            for low, high in parts
        ]
    return Slab(0, math.inf, True), *inner, Slab(len(spec.stack) - 1, math.inf, True)
