"""From powers that were solved at stretched wavelengths (`stretch.py`) to those of the fitted materials.

The stretch leaves the contrast between the materials slightly off, which mostly widens or narrows the cones
that light leaves by. The planar solver gives what that does to the flat stack, and a structure is taken to
share it. What a structure does not share goes into its error bar.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from outcouple.solver.arrays import Array, Floats
from outcouple.solver.materials import Optical
from outcouple.solver.planar import FlatStack, dipole_powers
from outcouple.workflow.engines.fdtd.block import Block
from outcouple.workflow.engines.fdtd.stretch import Seen, StretchedDevice
from outcouple.workflow.engines.fdtd.two_grids import SAFETY, UNCANCELLED
from outcouple.workflow.led.record import Record

# The arrays of a record by where their power goes. Those by side have the top and the bottom second.
_CHANNELS = {
    "top": ("top", "cumulative", "normal", "window", "intensity"),
    "bottom": ("bottom",),
    "kept": ("guided", "absorbed"),
    "purcell": ("purcell",),
}
_BY_SIDE = ("zones", "normals", "polarised")
_FAINT = 1e-3  # of the work. A flat stack says nothing of a channel that gets less


@dataclass(frozen=True)
class Restorer:
    wavelengths: Floats
    ratios: dict[str, Floats]  # for each channel: its power with the fitted materials, over that as solved
    contrast: Floats  # the share by which the permittivities are off

    @classmethod
    def of(cls, block: Block, wavelengths: Floats) -> "Restorer | None":
        """None where the fitted materials were solved themselves."""
        if not isinstance(device := block.device(), StretchedDevice):
            return None
        seen = [Seen(material, device.stretch) for material in device.flat.materials]
        true, solved = (_channels(block, own, wavelengths) for own in (block.fitted().flat.materials, seen))
        ratios = {}
        for name in _CHANNELS:
            is_lit = np.minimum(true[name], solved[name]) > _FAINT * true["purcell"]
            ratios[name] = np.divide(true[name], solved[name], out=np.ones(wavelengths.size), where=is_lit)
        return cls(wavelengths, ratios, device.stretch.factor(wavelengths) ** 2 - 1)

    def __call__(self, record: Record) -> Record:
        """Its powers are over the bulk's. They add up as well as they did."""
        arrays, ratios = dict(record.arrays, wavelengths=self.wavelengths), self.ratios
        shares = {side: arrays[side] / arrays["purcell"] for side in ("top", "bottom")}
        shares["kept"] = 1 - shares["top"] - shares["bottom"]
        balance = ratios["purcell"] / sum(share * ratios[name] for name, share in shares.items())
        factors = {name: ratios[name] * balance for name in shares} | {"purcell": ratios["purcell"]}
        by_array = {name: factors[channel] for channel, names in _CHANNELS.items() for name in names}
        by_array |= dict.fromkeys(_BY_SIDE, np.column_stack([factors["top"], factors["bottom"]]))
        scaled = {name: _times(arrays[name], own) for name, own in by_array.items() if name in arrays}
        return Record(record.effort, arrays | scaled)

    def doubt(self, name: str, power: Floats, weights: Floats) -> float:
        """How far a structure's mean of this power may still be off.

        At each wavelength the whole of the correction is in doubt, or of the contrast if that is larger. It
        changes sign at the centre, so it cancels in the mean as far as the power is level.
        """
        channel = next((own for own, names in _CHANNELS.items() if name in names), "top")
        mean = float(weights @ power)
        correction, contrast, spread = (
            math.sqrt(weights @ own**2) for own in (self.ratios[channel] - 1, self.contrast, power - mean)
        )
        return SAFETY * max(correction, contrast) * max(UNCANCELLED * abs(mean), spread)


def _times(values: Array, factors: Floats) -> Array:
    return np.asarray((values.T * factors.T).T, values.dtype)


def _channels(block: Block, materials: Sequence[Optical], wavelengths: Floats) -> dict[str, Floats]:
    emitter, stack = block.spec.emitter, FlatStack(tuple(materials), tuple(block.spec.thicknesses))
    wells = [_one_well(stack, depth, tuple(wavelengths), emitter.shares) for depth in emitter.depth]
    top, bottom, purcell = np.mean(wells, axis=0)
    return {"top": top, "bottom": bottom, "kept": purcell - top - bottom, "purcell": purcell}


@lru_cache(maxsize=64)
def _one_well(
    stack: FlatStack, depth: float, wavelengths: tuple[float, ...], shares: tuple[float, float, float]
) -> tuple[Floats, Floats, Floats]:
    powers = dipole_powers(stack, depth, wavelengths, shares)
    return powers.top, powers.bottom, powers.purcell
