"""The orders beyond those that are solved. They carry no light away, but a metal near a well absorbs them.

They are taken from the flat stack in which each slice is one uniform material.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Complexes, Floats
from outcouple.solver.materials import Optical
from outcouple.solver.rcwa.block import BlockSolver
from outcouple.solver.rcwa.crystal import Crystal, Wells
from outcouple.solver.rcwa.segments import Block, Film, Sheet, Slice, host_share
from outcouple.solver.rcwa.waves import Damping, Waves

_WAVELENGTHS, _NODES = 17, 300
_LARGEST_WAVE_NUMBER = 30.0  # rad/nm, which a well a third of a nanometre from a metal needs


@dataclass(frozen=True)
class _Mixture:
    first: Optical
    second: Optical
    share: float  # of the first
    perfect_conductor: bool = False

    @property
    def is_lossy(self) -> bool:
        return self.first.is_lossy or self.second.is_lossy

    def permittivity(self, wavelengths: ArrayLike) -> Complexes:
        return self.share * self.first.permittivity(wavelengths) + (
            1 - self.share
        ) * self.second.permittivity(wavelengths)

    def is_metal(self, wavelength: float) -> bool:
        return complex(self.permittivity(wavelength)).real <= 0


def far_orders(
    crystal: Crystal,
    wells: Wells,
    blocks: Sequence[Block],
    weights: Mapping[Sheet, Floats],
    reach: float,
    band: tuple[float, float],
    damping: Damping,
) -> Callable[[Floats], Floats]:
    """From wavelengths to the losses [wavelength, group, account] beyond the wave number `reach`."""
    wavelengths = np.unique(np.linspace(*band, _WAVELENGTHS))
    # The nodes are densest at the start, where a plasmon's line may lie.
    edges = reach * max(_LARGEST_WAVE_NUMBER / reach, 2) ** (np.linspace(0, 1, _NODES + 1) ** 2)
    k0 = 2 * np.pi / wavelengths[:, None]
    u = np.sqrt(edges[1:] * edges[:-1]) / k0
    waves = Waves(np, wavelengths, u, 0 * u, np.pi * np.diff(edges**2) / k0**2, damping)
    losses: Floats = np.zeros((len(wavelengths), len(wells.positions or [None]), 2 * len(crystal.layers)))
    for block in blocks:
        for sheet in (sheet for sheet in block.sheets if sheet in weights):
            own = Sheet(sheet.layer, sheet.material, sheet.well)
            flat = Block(block.below, tuple(_flattened(crystal, block, sheet, own)), (), (), block.above)
            first = BlockSolver(flat, waves, None, len(crystal.layers)).emit(own, wells, weights[sheet])
            losses += first.losses
            losses[..., [block.below.layer, block.above.layer]] += first.leaving.sum(axis=3)
    for place, layer in enumerate(crystal.layers):
        if layer.etch and layer.etch.fill.is_lossy and not layer.material.is_lossy:
            losses[..., [place, len(crystal.layers) + place]] = losses[
                ..., [len(crystal.layers) + place, place]
            ]
    units = np.eye(len(wavelengths))
    return lambda own: np.tensordot([np.interp(own, wavelengths, unit) for unit in units], losses, (0, 0))


def _flattened(crystal: Crystal, block: Block, sheet: Sheet, own: Sheet) -> list[Film | Sheet]:
    """Round a well in the etch, the slices are its host."""
    parts: list[Film | Sheet] = []
    for part in block.segments:
        if isinstance(part, Slice):
            is_host = sheet.within and part.material == sheet.material
            mixture = _Mixture(part.material, part.fill, host_share(crystal, part))
            parts.append(Film(part.layer, part.material if is_host else mixture, part.thickness))
        elif isinstance(part, Film) or part == sheet:
            parts.append(part if isinstance(part, Film) else own)
    return parts
