"""The part of a design that FDTD solves: the coherent block that holds its wells and its structure."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from outcouple.solver.materials import Optical
from outcouple.workflow.engines.fdtd.grids import floor_wall, opaque_depth
from outcouple.workflow.engines.fdtd.media import FittedDevice, fitted_device, without_loss
from outcouple.workflow.engines.fdtd.stretch import stretched
from outcouple.workflow.led.coherence import COHERENT_WAVELENGTHS, Slab, slabs
from outcouple.workflow.led.device import Device, refractive_index
from outcouple.workflow.study import Spec
from outcouple.workflow.study.materials import given_materials, is_transparent

_SAME_NM = 1e-5
_WEAK_K = 0.01  # a loss under this hardly changes the reflection at a layer's face


@dataclass(frozen=True)
class Block:
    """The slabs between `first` and `last`, with those two as its half-spaces. Its own top is at z = 0."""

    whole: Spec
    slabs: tuple[Slab, ...]
    first: int
    last: int

    @classmethod
    def of(cls, spec: Spec) -> "Block":
        own = slabs(spec)
        if _is_hidden(spec, own):
            sizes = (math.inf, *spec.thicknesses, math.inf)
            own = tuple(Slab(layer, size, True) for layer, size in enumerate(sizes))
        ends = [0, *(place for place, slab in enumerate(own) if not slab.coherent), len(own) - 1]
        last = next(end for end in ends[1:] if _depth_of(own, end - 1) < spec.emitter.depth[0])
        return cls(spec, own, ends[ends.index(last) - 1], last)

    @property
    def has_bounces(self) -> bool:
        return not all(slab.coherent for slab in self.slabs)

    @property
    def depth(self) -> float:
        """Of its top, below that of the whole stack."""
        return _depth_of(self.slabs, self.last - 1)

    @property
    def layers(self) -> list[int]:
        """The place in the whole stack of each of its layers."""
        return [slab.layer for slab in self.slabs[self.first : self.last + 1]]

    @cached_property
    def wants_bottom(self) -> bool:
        """Whether the light that goes down is of as much interest as that which goes up."""
        is_capped = not is_transparent(self.whole, self.whole.stack[-1].material)
        is_asked = self.whole.objective_power == "bottom" or self.whole.outputs.polarisation
        return self.has_bounces or is_asked or is_capped

    @cached_property
    def spec(self) -> Spec:
        """The block as a design. Nothing beyond it shows in this, nor therefore in the keys of its runs."""
        whole, names = self.whole, self.whole.layer_names
        if not self.has_bounces:
            return whole

        def lifted(depth: float) -> float:
            return round(depth - self.depth, 6) + 0.0

        stack = []
        for place, slab in enumerate(self.slabs[self.first : self.last + 1], self.first):
            is_end = place in (self.first, self.last)
            name = names[slab.layer] + " (beyond)" * (is_end and self.layers.count(slab.layer) > 1)
            changes = {
                "name": name,
                "thickness": None if is_end else round(slab.thickness, 6),
                "coherent": True,
            }
            stack.append(whole.stack[slab.layer].model_copy(update=changes))
        motifs = whole.crystal.motifs.values() if whole.crystal else ()
        placed: list[dict[str, Any]] = [
            {
                "layer": None,
                "top": lifted(whole.top_of(own)),
                "depth": None if own.shape == "spheres" else whole.depth_of(own),
                "fill": None if own.conformal else whole.fill_of(own),
            }
            for own in motifs
        ]
        solids = tuple(
            solid.model_copy(update={"position": (*solid.position[:2], 0.0 - lifted(-solid.position[2]))})
            for solid in whole.solids
        )
        parts = whole.mesa.parts.values() if whole.mesa else ()
        used = {
            whole.mesa and whole.mesa.filler,
            *(own.material for own in parts),
            *(own["fill"] for own in placed),
        }
        used |= {layer.material for layer in stack} | {solid.material for solid in solids}
        return whole.model_copy(
            update={
                "materials": {name: own for name, own in whole.materials.items() if name in used},
                "stack": tuple(stack),
                "crystal": whole.crystal and whole.crystal.with_motifs(placed),
                "solids": solids,
                "emitter": whole.emitter.model_copy(
                    update={"depth": tuple(map(lifted, whole.emitter.depth))}
                ),
            }
        )

    def device(self, count: int | None = None, downwards: bool = False) -> FittedDevice:
        """As it is solved."""
        return stretched(self.spec, self.fitted(count, downwards))

    def fitted(self, count: int | None = None, downwards: bool = False) -> FittedDevice:
        """As `fitted_device`. A half-space whose far field is wanted has no loss, which is counted later."""
        device, centre = fitted_device(self.spec, count), self.spec.emitter.wavelength
        for region, place in ((0, self.first), (len(self.layers) - 1, self.last)):
            slab = self.slabs[place]
            wanted = (self.wants_bottom or downwards) and is_transparent(
                self.spec, self.spec.stack[region].material
            )
            if wanted or not (slab.coherent or self._swallows(slab)):
                device = without_loss(device, region, centre)
        return device

    def refusal(self, device: Device[Optical]) -> str | None:
        """Why the block does not stand for the design. `device` is the whole of it."""
        whole, names = self.whole, self.whole.layer_names
        if thick := self._etched_through():
            return (
                f"the structure reaches through {thick}, across which light is not coherent. Etch less deep, "
                "or make that layer the first or the last one, a half-space"
            )
        if not self.has_bounces:
            return None
        neighbours = [self.slabs[end] for end in (self.first, self.last) if not self.slabs[end].coherent]
        if whole.crystal and whole.crystal.count == "infinite":
            return (
                f"light comes back across the incoherent layer {names[neighbours[0].layer]}, and it cannot "
                "follow that under an infinite crystal. Use a finite count, or make that layer a half-space"
            )
        bounds = device.scene.bounds()
        for what, depths in (
            ("the wells from one another", whole.emitter.depth),
            ("the well from the structure", () if bounds is None else -bounds[:, 2]),
        ):
            if between := self._crossed(min(depths, default=None), max(depths, default=None)):
                return (
                    f"the incoherent layer {names[between.layer]} parts {what}, and it solves one coherent "
                    "block. Depths count from the top of the whole stack: put both on one side of that layer"
                )
        if whole.outputs.window and not self.slabs[self.last].coherent:
            return f"outputs.window lies beyond the incoherent layer {names[self.layers[-1]]}, off its grid"
        for slab in neighbours:
            if self._material(slab).is_metal(whole.emitter.wavelength) and not self._swallows(slab):
                return f"{names[slab.layer]} is a metal that passes light, so it must be coherent"
        return None

    def _crossed(self, least: float | None, most: float | None) -> Slab | None:
        """The neighbour into or past which these depths reach."""
        if least is None or most is None:
            return None
        if not self.slabs[self.last].coherent and least < self.depth - _SAME_NM:
            return self.slabs[self.last]
        if not self.slabs[self.first].coherent and most > _depth_of(self.slabs, self.first) + _SAME_NM:
            return self.slabs[self.first]
        return None

    def _etched_through(self) -> str | None:
        """The name of a thick layer that is coherent only because the structure fills its height."""
        longest = COHERENT_WAVELENGTHS * self.whole.emitter.wavelength
        for slab in slabs(self.whole)[1:-1]:
            if slab.coherent and slab.thickness > longest and not self.whole.stack[slab.layer].coherent:
                return self.whole.layer_names[slab.layer]
        return None

    def _material(self, slab: Slab) -> Optical:
        return given_materials(self.whole)[self.whole.stack[slab.layer].material]

    def _swallows(self, slab: Slab) -> bool:
        """Whether it absorbs so strongly that it acts as a half-space, with its loss."""
        material = self._material(slab)
        is_strong = (
            material.perfect_conductor
            or refractive_index(material, self.whole.emitter.wavelength).imag > _WEAK_K
        )
        return is_strong and opaque_depth(self.whole, material) < slab.thickness


def _depth_of(own: tuple[Slab, ...], place: int) -> float:
    """Of the top of a slab."""
    return round(math.fsum(slab.thickness for slab in own[place + 1 : -1]), 9)


def _is_hidden(spec: Spec, own: tuple[Slab, ...]) -> bool:
    """Whether there are incoherent layers, and the grid ends in a mirror before it reaches any."""
    highest = max((slab.layer for slab in own if not slab.coherent), default=None)
    if highest is None:
        return False
    # A fit takes time, and another engine may solve the design: first see if there is a mirror at all.
    given = given_materials(spec)
    depths = [opaque_depth(spec, given[layer.material]) for layer in spec.stack[highest:-1]]
    if min(depths) > 2 * spec.emitter.wavelength:
        return False
    device = fitted_device(spec)
    walls = [floor_wall(spec, structure) for structure in (device, device.flat)]
    return all(wall is not None and spec.interfaces[highest - 1] <= wall for wall in walls)
