"""The whole budget of single samples: wavelengths and Bloch vectors, at one number of orders."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Floats
from outcouple.solver.errors import DivergedError, SetupError
from outcouple.solver.rcwa.block import BlockSolver, Pass
from outcouple.solver.rcwa.bounces import Bounces
from outcouple.solver.rcwa.core import KEPT_CROSSINGS
from outcouple.solver.rcwa.crystal import Crystal, Wells
from outcouple.solver.rcwa.far_orders import far_orders
from outcouple.solver.rcwa.fourier import Basis
from outcouple.solver.rcwa.hardware import Hardware
from outcouple.solver.rcwa.lattice import MOST_ORDERS
from outcouple.solver.rcwa.segments import Block, Sheet, Slice, cut, host_shares
from outcouple.solver.rcwa.waves import UNDAMPED, Damping, Waves


@dataclass(frozen=True)
class Samples:
    """Powers [sample, group, ...] over that of the bulk dipole. Their mean over the zone is the LED's.

    A group is all the dipoles, or those at one of the wells' `positions`. The groups add up.
    """

    work: Floats
    bound: Floats  # the part of `work` that cannot leave a block without loss. It is 0 but for a damping
    leaving: Floats  # [..., bottom or top, s or p, order]
    absorbed: Floats  # [..., the material or the fill, layer]
    guided: Floats  # trapped in incoherent layers
    directions: Floats  # [sample, order, x or y]: the lateral wave vectors of `leaving`, over that of vacuum


class BlochSolver:
    def __init__(
        self,
        crystal: Crystal,
        wells: Wells,
        orders: int,
        band: tuple[float, float],
        hardware: Hardware | None = None,
    ) -> None:
        """It takes whole shells of at least this many `orders`. `band` spans the wavelengths to come."""
        if not 1 <= orders <= MOST_ORDERS:
            raise SetupError(f"Use from 1 to {MOST_ORDERS} orders, not {orders}.")
        if np.shape(band) != (2,) or not 0 < band[0] <= band[1] < math.inf:
            raise SetupError("The band is the shortest and the longest wavelength.")
        self.crystal, self.wells, self.band, self.hardware = crystal, wells, band, hardware or Hardware()
        self._orders = crystal.lattice.orders(orders)
        self.orders = len(self._orders)
        self.reach = math.sqrt(self.orders * crystal.lattice.zone_area / math.pi)
        self._far: dict[Damping, Any] = {}

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        return cut(self.crystal, self.wells, self.reach, sum(self.band) / 2)

    @property
    def slices(self) -> int:
        return sum(isinstance(part, Slice) for block in self.blocks for part in block.core)

    @property
    def bytes_per_sample(self) -> int:
        """At most, in double precision."""
        columns = 3 * max(self.orders, len(self.wells.positions or ()))
        planes = max(len(block.segments) for block in self.blocks) + 4
        read = sum(not isinstance(part, Slice) for block in self.blocks for part in block.core)
        squares = 14 + 6 * min(self.slices, KEPT_CROSSINGS) + self.slices + 5 * read
        is_dense = bool(self.etched_wells) or not self.wells.is_symmetric
        return 32 * self.orders * (2 * self.orders * squares + 12 * columns * is_dense + 24 * planes)

    @property
    def cost(self) -> float:
        """Of a sample, in multiplications. Small matrices are bound by their memory."""
        products = 10 + 7 * self.slices + 14 * self.etched_wells
        return 4.0 * (2 * self.orders) ** 2 * (2 * self.orders + 100) * products

    @property
    def folds(self) -> int:
        """As a crystal's, for the crystal with its wells."""
        if self.wells.positions is not None:
            return 0
        return self.crystal.folds if self.wells.is_symmetric else min(self.crystal.folds, 2)

    @property
    def etched_wells(self) -> int:
        return sum(bool(sheet.within) for sheet in self.weights)

    @property
    def sheets_at_etch(self) -> list[Sheet]:
        return [
            sheet
            for block in self.blocks
            for sheet in block.sheets
            if sheet in self.weights and block.is_at_etch(sheet)
        ]

    def intensities(self, samples: Samples, wavelengths: Floats) -> Floats:
        """[sample, bottom or top, s or p, order]: the power per steradian that each wave stands for."""
        eps = np.column_stack([self.outer_permittivity(side, wavelengths) for side in (0, -1)])[:, :, None]
        slant = np.sqrt(eps * np.maximum(eps - (samples.directions**2).sum(axis=2)[:, None], 0))
        area = self.crystal.lattice.zone_area * (wavelengths[:, None, None] / (2 * np.pi)) ** 2
        return np.asarray(samples.leaving.sum(axis=1) * (slant / area)[:, :, None])

    def outer_permittivity(self, layer: int, wavelengths: ArrayLike) -> Floats:
        """Of a half-space; 0 where it has no far field."""
        medium = self.crystal.layers[layer].material
        if medium.perfect_conductor:
            return np.zeros(np.shape(wavelengths))
        eps = medium.permittivity(wavelengths)
        return np.where(eps.imag == 0, np.maximum(eps.real, 0), 0)

    def solve(self, wavelengths: ArrayLike, bloch: ArrayLike, damping: Damping = UNDAMPED) -> Samples:
        """`bloch` [sample, 2] is in rad/nm. Any batch that does not fit in memory is made smaller."""
        given = np.atleast_2d(np.asarray(bloch, float))
        is_sound = given.shape[1:] == (2,) and given.size and np.isfinite(given).all()
        if not is_sound or np.shape(wavelengths) not in ((), (1,), (len(given),)):
            raise SetupError(
                "Give one or more finite Bloch vectors (x, y), and one wavelength or one for each."
            )
        vectors = self.crystal.lattice.into_zone(given)
        lengths = np.broadcast_to(np.asarray(wavelengths, float), len(vectors))
        if not np.all((lengths >= self.band[0] * (1 - 1e-9)) & (lengths <= self.band[1] * (1 + 1e-9))):
            raise SetupError(
                f"The wavelengths must lie in the band from {self.band[0]:g} to {self.band[1]:g}."
            )
        basis = self._basis  # made before any thread needs it
        parts = self.hardware.in_batches(
            len(vectors),
            self.bytes_per_sample,
            lambda own: self._batch(basis, lengths[own], vectors[own], damping),
        )
        samples = Samples(*(np.concatenate(values) for values in zip(*parts, strict=True)))
        if not np.isfinite(samples.work).all():
            raise DivergedError("The Fourier series of the crystal is singular at one of the samples.")
        if damping not in self._far:
            self._far[damping] = far_orders(
                self.crystal, self.wells, self.blocks, self.weights, self.reach, self.band, damping
            )
        far = self._far[damping](lengths)
        absorbed = samples.absorbed + (far * self._is_lossy).reshape(samples.absorbed.shape)
        return replace(samples, work=samples.work + far.sum(axis=2), absorbed=absorbed)

    @cached_property
    def _basis(self) -> Basis:
        return Basis(
            self.crystal.lattice, self._orders, sum(self.band) / 2, self.hardware.xp, self.hardware.dtype
        )

    @cached_property
    def _travelling(self) -> int:
        """How many orders can travel in a half-space or in an incoherent layer."""
        wavelengths = np.linspace(*self.band, 33)
        media = {end.material for block in self.blocks for end in (block.below, block.above)}
        eps = [medium.permittivity(wavelengths).real for medium in media if not medium.perfect_conductor]
        reach = 1.02 * np.max(np.sqrt(np.maximum([0 * wavelengths, *eps], 0)) * 2 * np.pi / wavelengths)
        return min(self.crystal.lattice.orders_within(reach), self.orders)

    @cached_property
    def weights(self) -> dict[Sheet, Floats]:
        """Each group's share of all the dipoles that the etch has left."""
        sheets = [sheet for block in self.blocks for sheet in block.sheets]
        widest = max(
            own.radius if own and not own.outline else 0.0 for own in (sheet.emitting for sheet in sheets)
        )
        if self.wells.positions is None and widest > self.crystal.lattice.spacing / 2 + 1e-6:
            raise SetupError(
                "The dead zones of neighbouring holes overlap: list the positions that are left."
            )
        weights = {sheet: host_shares(self.crystal, self.wells, sheet.emitting) for sheet in sheets}
        total = sum(own.sum() for own in weights.values())
        if not total:
            raise SetupError("The etch has left none of the wells.")
        return {sheet: own / total for sheet, own in weights.items() if own.any()}

    @cached_property
    def _is_lossy(self) -> Array:
        """Of each account. What a damping takes from the others is not booked."""
        layers = self.crystal.layers
        media = [layer.material for layer in layers] + [layer.etch and layer.etch.fill for layer in layers]
        return np.array([bool(own and own.is_lossy) for own in media])

    def _batch(self, basis: Basis, wavelengths: Floats, bloch: Floats, damping: Damping) -> tuple[Array, ...]:
        xp, count, layers = basis.xp, self._travelling, len(self.crystal.layers)
        k0 = 2 * np.pi / wavelengths[:, None]
        ux, uy = (
            (xp.asarray(bloch[:, a : a + 1]) + xp.asarray(basis.vectors[:, a])) / xp.asarray(k0)
            for a in (0, 1)
        )
        waves = Waves(
            xp, wavelengths, ux, uy, xp.asarray(self.crystal.lattice.zone_area / k0**2) + 0 * ux, damping
        )
        solvers = [BlockSolver(block, waves, basis, layers) for block in self.blocks]
        passes: dict[int, Pass] = {}
        for place, solver in enumerate(solvers):
            if own := [
                solver.emit(s, self.wells, self.weights[s]) for s in solver.block.sheets if s in self.weights
            ]:
                passes[place] = sum(own[1:], own[0])
        work = sum(own.work.sum(axis=2) for own in passes.values())
        bound = sum(
            (own.work * _is_bound(self.blocks[place], waves)).sum(axis=2) for place, own in passes.items()
        )
        chosen = xp.asarray(np.r_[:count, self.orders : self.orders + count])
        fate = Bounces(solvers, chosen, xp.asarray(self._is_lossy)).follow(passes)
        shape = fate.guided.shape
        found = (
            work,
            bound,
            fate.leaving.reshape(*shape, 2, 2, -1),
            fate.losses.reshape(*shape, 2, -1),
            fate.guided,
        )
        directions = (bloch[:, None] + basis.vectors[:count]) / k0[:, :, None]
        return *map(self.hardware.to_host, found), directions


def _is_bound(block: Block, waves: Waves) -> Any:
    """[sample, 1, wave]. The etch couples all the waves of a sample."""
    if any(material.is_lossy for material in block.materials):
        return 0.0
    ends = [
        waves.given(end.material).real
        for end in (block.below, block.above)
        if not end.material.perfect_conductor
    ]
    is_bound = waves.u**2 > waves.xp.asarray(np.max([0 * waves.wavelengths, *ends], axis=0))[:, None]
    if block.core:
        is_bound = is_bound.all(axis=1, keepdims=True)
    return waves.both(is_bound, is_bound)[:, None]
