"""The orders beyond those that are solved. They carry no light away, but a metal near a well absorbs them.

They see little more than what lies straight over and under a dipole: the flat stack through the etched
layers' own material, or that through the fill.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.rcwa.block import BlockSolver
from outcouple.solver.rcwa.crystal import Crystal, Wells
from outcouple.solver.rcwa.segments import Block, Film, Sheet, Slice, host_shares
from outcouple.solver.rcwa.waves import Damping, Waves

_WAVELENGTHS, _NODES = 17, 300
_LARGEST_WAVE_NUMBER = 30.0  # rad/nm, which a well a third of a nanometre from a metal needs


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
    count = len(crystal.layers)
    losses: Floats = np.zeros((len(wavelengths), len(wells.positions or [None]), 2 * count))
    etched = np.array([place for place, layer in enumerate(crystal.layers) if layer.etch], int)
    for block in blocks:
        for sheet in (sheet for sheet in block.sheets if sheet in weights):
            own, in_host = (
                replace(sheet, within=None, emitting=None),
                _under_host(crystal, wells, block, sheet),
            )
            for is_fill, shares in enumerate((in_host, 1 - in_host)):
                if not np.any(shares):
                    continue
                films = tuple(_flattened(block, sheet, own, bool(is_fill)))
                solver = BlockSolver(Block(block.below, films, (), (), block.above), waves, None, count)
                first = solver.emit(own, wells, weights[sheet] * shares)
                first.losses[..., [block.below.layer, block.above.layer]] += first.leaving.sum(axis=3)
                if is_fill:
                    first.losses[..., [*etched, *etched + count]] = first.losses[
                        ..., [*etched + count, *etched]
                    ]
                losses += first.losses
    units = np.eye(len(wavelengths))
    return lambda own: np.tensordot([np.interp(own, wavelengths, unit) for unit in units], losses, (0, 0))


def _under_host(crystal: Crystal, wells: Wells, block: Block, sheet: Sheet) -> Floats:
    """[group]: the share of the dipoles that face the layer's own material in the nearest slice."""
    slices = [part for part in block.core if isinstance(part, Slice)]
    nearest = slices[0 if sheet in block.lower else -1] if slices and not sheet.within else None
    # Right at a clear fill they would only add to the host's share of the near field, which is left out.
    is_left_out = nearest and block.is_at_etch(sheet) and not nearest.fill.is_lossy
    return host_shares(crystal, wells, None if is_left_out else nearest)


def _flattened(block: Block, sheet: Sheet, own: Sheet, is_fill: bool) -> Iterator[Film | Sheet]:
    for part in block.segments:
        if isinstance(part, Slice):
            yield Film(part.layer, part.fill if is_fill and part.is_etched else part.material, part.thickness)
        elif isinstance(part, Film) or part == sheet:
            yield part if isinstance(part, Film) else own
