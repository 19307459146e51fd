"""Light that crosses incoherent layers. It keeps its Bloch vector, so its bounces are one linear system."""

from collections.abc import Sequence
from dataclasses import dataclass

from outcouple.solver.arrays import DeviceArray
from outcouple.solver.rcwa.block import BlockSolver, Pass
from outcouple.solver.rcwa.core import ABOVE, BELOW

_LEAK = 1e-9  # of each pass: light that is trapped where nothing absorbs leaves sideways in the end


@dataclass(frozen=True)
class Fate:
    """Powers [sample, group, ...] after all bounces."""

    leaving: DeviceArray  # [..., bottom or top, chosen wave]
    losses: DeviceArray  # [..., account]
    guided: DeviceArray


class Bounces:
    """A *state* is the power in one wave that leaves one side of a block. All that travel are `chosen`."""

    def __init__(self, blocks: Sequence[BlockSolver], chosen: DeviceArray, is_lossy: DeviceArray) -> None:
        self._blocks, self._chosen, self._is_lossy = blocks, chosen, is_lossy
        self._xp = blocks[0].waves.xp

    def follow(self, passes: dict[int, Pass]) -> Fate:
        """From the first passes of the wells, by their blocks."""
        xp, count, width = self._xp, len(self._blocks), len(self._chosen)
        total: DeviceArray = sum(self._outcomes(place, own) for place, own in passes.items())
        inner = slice(width, (2 * count - 1) * width)
        if count > 1:
            sides = [(place, side) for place in range(count) for side in (BELOW, ABOVE)][1:-1]
            steps = xp.concatenate([self._crossing(*side) for side in sides], 1)
            visits = xp.linalg.inv(xp.eye(steps.shape[1]) - steps[..., inner])
            total = total + total[..., inner] @ visits @ steps
        leaving = xp.stack([total[..., :width], total[..., inner.stop : inner.stop + width]], 2)
        return Fate(leaving, total[..., 2 * count * width : -1], total[..., -1])

    def _outcomes(self, place: int, own: Pass) -> DeviceArray:
        """[sample, group, every state and then every account and `guided`]"""
        xp, solver, width = self._xp, self._blocks[place], len(self._chosen)
        first = 2 * len(self._blocks) * width
        outcomes = xp.zeros((*own.losses.shape[:2], first + own.losses.shape[2] + 1))
        outcomes[..., first:-1] = own.losses
        for side, medium in enumerate((solver.block.below, solver.block.above)):
            travelling = own.leaving[:, :, side][..., self._chosen] * self._travels(place, side)[:, None]
            outcomes[..., (2 * place + side) * width :][..., :width] = travelling
            outcomes[..., first + medium.layer] += own.leaving[:, :, side].sum(axis=2) - travelling.sum(
                axis=2
            )
        outcomes[..., first:-1] *= self._is_lossy
        return outcomes

    def _travels(self, place: int, side: int) -> DeviceArray:
        """[sample, chosen wave]. What enters an absorbing half-space reaches no far field."""
        waves, block = self._blocks[place].waves, self._blocks[place].block
        medium = block.above if side == ABOVE else block.below
        if medium.material.perfect_conductor:
            return waves.both(False, False)[:, self._chosen]
        eps = waves.medium(medium.material, True)[0]
        travels = waves.u**2 < eps.real
        if medium.thickness == float("inf"):
            travels &= eps.imag == 0
        return waves.both(travels, travels)[:, self._chosen]

    def _crossing(self, place: int, side: int) -> DeviceArray:
        """The outcomes of each state of one side: across the layer, and through the block that it meets."""
        xp, solver = self._xp, self._blocks[place]
        waves, medium = solver.waves, solver.block.above if side == ABOVE else solver.block.below
        ahead = place + (1 if side == ABOVE else -1)
        met = self._blocks[ahead].receive(1 - side, self._chosen)
        met.losses[..., medium.layer] += 1  # the inlet, which is booked to this layer, has brought as much
        outcomes = self._outcomes(ahead, met)
        decay = xp.zeros_like(waves.u)
        if not medium.material.perfect_conductor:
            decay = 2 * medium.thickness * waves.k0 * waves.medium(medium.material, True)[1].imag
        passing = xp.exp(-waves.both(decay, decay))[:, self._chosen] * self._travels(place, side)
        # Rounding must not make light, which thousands of bounces would multiply.
        totals = outcomes.sum(axis=2)
        totals = xp.maximum(totals, 1) if waves.damping.share else xp.where(totals > 0.5, totals, xp.inf)
        outcomes *= ((1 - _LEAK) * passing / totals)[..., None]
        outcomes[..., medium.layer - 1 - len(self._is_lossy)] += (1 - passing) * self._is_lossy[medium.layer]
        outcomes[..., -1] = 1 - outcomes.sum(axis=2)
        return outcomes
