"""What the whole stack makes of the light that leaves the block. It comes back far from the structure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outcouple.solver.arrays import Array, Floats
from outcouple.solver.far_field.pattern import THETA_DEG, ZONE_EDGES_DEG
from outcouple.solver.materials import Optical
from outcouple.solver.planar import FlatStack, fates
from outcouple.workflow.engines.fdtd.block import Block
from outcouple.workflow.led.device import Device, build_device
from outcouple.workflow.led.emission import PIXEL_POWERS
from outcouple.workflow.led.record import Record
from outcouple.workflow.study.materials import given_materials

_SPACER_NM = 1.0
_LEAST_COSINE = 0.02  # nearer to the horizon, the power for each area of wave vectors is taken as level


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The flat stack far from a structure, with the block's layers as they are there."""

    stack: FlatStack
    names: tuple[str, ...]  # of its layers. The slabs of one layer share theirs
    regions: tuple[str, ...]  # the names of the block's regions, in the whole design
    ends: tuple[int, int]  # the layers above and below the block
    depth: float  # of a point in the block

    @classmethod
    def of(cls, block: Block, etched: bool, materials: Sequence[Optical] = ()) -> "Surroundings":
        """With the materials as given, unless `materials` has others for the block's regions."""
        whole, library = block.whole, given_materials(block.whole)
        device: Device[Optical] = build_device(block.spec, library)
        regions = [whole.layer_names[layer] for layer in block.layers]
        for name in device.names[len(regions) :]:
            regions.append(f"{name}_{len(regions)}" if name in whole.layer_names else name)
        own = materials or device.materials
        layers = device.scene.layers if etched else device.stack
        inner = [
            (regions[region], own[region], float(size), True)
            for region, size in zip(layers.regions[1:-1], np.diff(layers.interfaces), strict=True)
        ]
        depth = block.spec.emitter.depth[0]
        if layers != device.stack:
            # The etch may leave nothing of the block. A trace of the top medium then marks its place.
            inner.append((regions[layers.regions[-1]], own[layers.regions[-1]], _SPACER_NM, True))
            depth = _SPACER_NM / 2

        def outer(place: int) -> tuple[str, Optical, float, bool]:
            slab = block.slabs[place]
            is_half_space = place in (0, len(block.slabs) - 1)
            material: Optical = replace(
                library[whole.stack[slab.layer].material], is_half_space=is_half_space
            )
            if materials and is_half_space and place in (block.first, block.last):
                material = materials[0 if place == 0 else len(block.layers) - 1]
            return whole.layer_names[slab.layer], material, slab.thickness, slab.coherent

        below, above = range(block.first + 1), range(block.last, len(block.slabs))
        names, media, sizes, coherent = zip(*map(outer, below), *inner, *map(outer, above), strict=True)
        stack = FlatStack(media, sizes[1:-1], [place for place, is_so in enumerate(coherent) if not is_so])
        return cls(stack, names, tuple(regions), (len(below) + len(inner), block.first), block.depth + depth)

    @property
    def all_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.names, *self.regions)))


@dataclass(frozen=True, eq=False)
class Beyond:
    """Turns the record of a run with `both_sides` into that of the whole device.

    A `side` is the top or the bottom of the block, and a `kind` is s or p.
    """

    around: Surroundings
    wavelengths: Floats
    cone_deg: float

    def __call__(self, record: Record) -> Record:
        zones, names = record["zones"], self.around.all_names
        spent = np.einsum("wskz,wskzc->cw", zones, self._shares)
        arrays: dict[str, Array] = {
            name: record[name]
            for name in ("wavelengths", "purcell", "window", *PIXEL_POWERS, "theta_deg", "phi_deg")
            if name in record.arrays
        }
        arrays.update(top=spent[0], cone=spent[1], bottom=spent[2], guided=record["guided"] + spent[3])
        arrays["normal"] = np.sum(record["normals"] * self._images[0][1][..., 0], axis=(1, 2))
        if "absorbed" in record.arrays:
            absorbed = np.zeros((len(names), self.wavelengths.size))
            for own, rows in ((self.around.names, spent[4:]), (self.around.regions, record["absorbed"].T)):
                np.add.at(absorbed, [names.index(name) for name in own[: len(rows)]], rows)
            arrays["absorbed"] = absorbed.T
        if "polarised" in record.arrays:
            seen = np.stack([self._seen(record["polarised"], *image) for image in self._images], axis=1)
            arrays.update(intensity=seen[:, 0].sum(axis=1), bottom_intensity=seen[:, 1].sum(axis=1))
            arrays["round_the_rings"] = seen.mean(axis=-1)
        return Record(record.effort, arrays)

    def _index(self, layer: int) -> Floats:
        """[wavelength, 1]. A perfect conductor's does not matter, since no light is in it."""
        material = self.around.stack.materials[layer]
        eps = (
            np.ones(self.wavelengths.size)
            if material.perfect_conductor
            else material.permittivity(self.wavelengths)
        )
        return np.asarray(np.maximum(np.sqrt(eps + 0j).real, 1e-3)[:, None])

    @cached_property
    def _shares(self) -> Floats:
        """[wavelength, side, kind, zone, channel]: top, cone, bottom, guided, and then each layer's loss."""
        stack, zones = self.around.stack, ZONE_EDGES_DEG.size - 1
        rim = self._index(-1) * np.sin(np.radians(self.cone_deg))
        # A fate jumps at each critical angle, so the zones are cut there.
        jumps = np.hstack([rim, *(self._index(layer) for layer in (0, -1, *stack.incoherent))])
        rows = np.arange(self.wavelengths.size)[:, None]
        shares = np.zeros((rows.size, 2, zones, 2, 4 + len(stack.materials)))
        for side, index in enumerate(map(self._index, self.around.ends)):
            cuts = np.degrees(np.arcsin(np.minimum(jumps / index, 1)))
            edges = np.sort(np.hstack([np.tile(ZONE_EDGES_DEG, (rows.size, 1)), cuts])) / ZONE_EDGES_DEG[1]
            middles = np.minimum((edges[:, 1:] + edges[:, :-1]) / 2, zones - 1e-3)
            u = index * np.sin(np.radians(middles * ZONE_EDGES_DEG[1]))
            fate = fates(stack, self.around.depth, self.wavelengths, u)
            leaving = [fate.top[side], fate.top[side] * (u < rim), fate.bottom[side], fate.guided[side]]
            parts = np.concatenate([np.stack(leaving, axis=-1), fate.absorbed[side]], axis=-1)
            parts = parts.transpose(1, 2, 0, 3) * np.diff(edges)[..., None, None]
            np.add.at(shares[:, side], (rows, middles.astype(int)), parts)
        return shares.transpose(0, 1, 3, 2, 4)

    @cached_property
    def _images(self) -> list[tuple[Floats, Floats]]:
        """For each θ outside the top, and then the bottom: the θ [wavelength, side, θ] at which that light
        left the block, and the factor [wavelength, side, kind, θ] on its intensity."""
        images = []
        inner = np.stack([self._index(end) for end in self.around.ends], axis=1)
        cosines = np.maximum(np.cos(np.radians(THETA_DEG)), _LEAST_COSINE)
        for name, outer in (("top", self._index(-1)), ("bottom", self._index(0))):
            u = outer * np.sqrt(1 - cosines**2)
            sines = u[:, None] / inner
            passing = getattr(fates(self.around.stack, self.around.depth, self.wavelengths, u), name)
            # Refraction keeps the power for each area of wave vectors, n² cos θ dΩ.
            spread = (
                (outer[:, None] / inner) ** 2 * cosines / np.sqrt(np.maximum(1 - sines**2, _LEAST_COSINE**2))
            )
            spread *= (sines < 1) * (THETA_DEG < 90)
            theta = np.degrees(np.arcsin(np.minimum(sines, 1)))
            images.append((theta, passing.transpose(2, 0, 1, 3) * spread[:, :, None]))
        return images

    def _seen(self, polarised: Floats, theta_deg: Floats, factors: Floats) -> Floats:
        """The intensity [wavelength, kind, θ, φ] in one outer half-space."""
        place = (theta_deg / THETA_DEG[1])[:, :, None, :, None]
        below = np.minimum(place.astype(int), THETA_DEG.size - 2)
        lower, upper = (np.take_along_axis(polarised, below + n, axis=3) for n in (0, 1))
        seen = (lower + (place - below) * (upper - lower)) * factors[..., None]
        return np.asarray(seen.sum(axis=1), np.float32)
