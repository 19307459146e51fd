"""Where the power of a source goes within one coherent block."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from outcouple.solver.arrays import DeviceArray, Floats
from outcouple.solver.rcwa.core import ABOVE, BELOW, Core, Response
from outcouple.solver.rcwa.crystal import Wells
from outcouple.solver.rcwa.dipoles import Drive, flat_drives
from outcouple.solver.rcwa.etched_dipoles import etched_drive
from outcouple.solver.rcwa.films import Fields, Films
from outcouple.solver.rcwa.fourier import Basis
from outcouple.solver.rcwa.near_field import direct_field, direct_remainder
from outcouple.solver.rcwa.segments import Block, Probe, Sheet, Slice
from outcouple.solver.rcwa.waves import Waves, power


@dataclass(frozen=True)
class Pass:
    """Powers [sample, group, ...] until the light has left the block."""

    leaving: DeviceArray  # [..., below or above, wave]
    losses: DeviceArray  # [..., account]
    work: DeviceArray  # [..., wave]; a well in the core has it all on the first

    def __add__(self, other: "Pass") -> "Pass":
        return Pass(self.leaving + other.leaving, self.losses + other.losses, self.work + other.work)


@dataclass(frozen=True)
class _Lit:
    """What reaches a run of films from the core, as moments [sample, group, wave] of its amplitudes."""

    squared: DeviceArray
    with_source: DeviceArray | None = None


class BlockSolver:
    def __init__(self, block: Block, waves: Waves, basis: Basis | None, layers: int) -> None:
        self.block, self.waves, self.basis, self._layers = block, waves, basis, layers
        self.core = None
        if block.core:
            assert basis
            self.runs = [
                Films(waves, block.below, block.lower, None),
                Films(waves, None, block.upper, block.above),
            ]
            reflections = self.runs[BELOW].from_above.v[:, -1], self.runs[ABOVE].from_below.v[:, 0]
            self.core = Core(basis, waves, block.core, reflections)
        else:
            self.runs = [Films(waves, block.below, block.lower, block.above)]
        self._each_wave: dict[int, tuple[Response, list[DeviceArray]]] = {}

    def emit(self, sheet: Sheet, wells: Wells, weights: Floats) -> Pass:
        """`weights` are the shares of all dipoles that each group of this well has."""
        if sheet.within:
            return self._emit_in_core(sheet, wells, weights)
        orders = self.basis.vectors if self.basis else None
        first, *others = (
            self._emit(sheet, own) for own in flat_drives(self.waves, sheet, wells, weights, orders)
        )
        total = sum(others, first)
        if self.basis:
            remainder = self.waves.xp.asarray(direct_remainder(self.waves, sheet, wells)[:, None] * weights)
            total.work[..., 0] += remainder
            total.losses[..., sheet.layer] += remainder
        return total

    def receive(self, side: int, chosen: DeviceArray) -> Pass:
        """Of a unit power that comes in from one side. Each of the chosen waves is a group."""
        xp, run = self.waves.xp, self.runs[-side]
        incident = power(run.ends[side], 2 - run.ends[side])
        strengths = xp.eye(incident.shape[1])[chosen] / xp.where(incident > 1e-12, incident, xp.inf)[:, None]
        fields = run.from_above if side == ABOVE else run.from_below
        own = power(*fields)
        return self._spread(side if self.core else 0, fields, own, Drive(False, strengths))[0]

    def _emit(self, sheet: Sheet, drive: Drive) -> Pass:
        place = int(sheet not in self.block.lower)
        run, waves = self.runs[place], self.waves
        segment = run.segments.index(sheet)
        fields = run.respond(segment, int(drive.is_vertical), int(not drive.is_vertical))
        direct_work, direct_fluxes = direct_field(waves, run.segments, segment, drive.is_vertical)
        spread, lit = self._spread(place, fields, power(*fields) - direct_fluxes, drive)
        # A vertical dipole works against E_z, which has 1 / ε where the jump that it makes has 1 / ε*.
        eps = waves.medium(sheet.material)[0]
        turn = eps.conj() / eps if drive.is_vertical else 1
        met = fields[drive.is_vertical][:, segment]
        work = ((met * turn).real - direct_work)[:, None] * drive.strengths
        if lit:
            echo = (run.from_below if place == ABOVE else run.from_above)[drive.is_vertical][:, segment]
            work += ((echo * turn)[:, None] * lit.with_source).real
        spread.losses[..., sheet.layer] += work.sum(axis=2)
        return Pass(spread.leaving, spread.losses, work)

    def _spread(self, place: int, fields: Fields, own: DeviceArray, drive: Drive) -> tuple[Pass, _Lit | None]:
        """Of a source in a run of films. `fields` and their fluxes `own` are for a unit jump and no core."""
        if not self.core:
            fluxes = drive.strengths @ own.swapaxes(1, 2)
            ends = [own[:, None, end] * drive.strengths for end in (0, -1)]
            return self._book([fluxes], ends, {}, {}), None
        arriving, groups = fields.v[:, 0 if place == ABOVE else -1], drive.strengths.shape[1]
        if drive.columns is None:
            response, squared = self._respond_to_each_wave(place)
            weights = drive.strengths * power(arriving, arriving)[:, None]
            lower = weights.astype(squared[0].dtype)
            lit = [_Lit(lower @ side.swapaxes(1, 2)) for side in squared]
            echo = (response.leaving[place].diagonal(axis1=1, axis2=2) * arriving)[:, None] * drive.strengths
        else:
            response, weights = self.core.from_port(place, arriving[:, :, None] * drive.columns), groups
            lit = [_Lit(_by_group(power(side, side), groups)) for side in response.leaving]
            echo = _by_group(response.leaving[place] * drive.columns.conj(), groups)
        lit[place] = _Lit(lit[place].squared, echo)
        return self._through_films(response, weights, lit, (place, fields, own, drive.strengths)), lit[place]

    def _emit_in_core(self, sheet: Sheet, wells: Wells, weights: Floats) -> Pass:
        assert self.core and self.basis
        groups = len(weights)
        v_jump, i_jump, met = etched_drive(self.basis, self.waves, sheet, wells, weights)
        response, v, i = self.core.from_sheet(self.block.core.index(sheet), v_jump, i_jump)
        lit = [_Lit(_by_group(power(side, side), groups)) for side in response.leaving]
        spread = self._through_films(response, groups, lit, None)
        work = _by_group(power(v, i_jump) + power(i, met), groups).sum(axis=2)
        spread.work[..., 0] = work
        spread.losses[..., sheet.layer] += work
        return spread

    def _respond_to_each_wave(self, side: int) -> tuple[Response, list[DeviceArray]]:
        assert self.core
        if side not in self._each_wave:
            response = self.core.from_port(side, None)
            self._each_wave[side] = response, [abs(own) ** 2 for own in response.leaving]
        return self._each_wave[side]

    def _through_films(self, response: Response, weights: Any, lit: list[_Lit], source: Any) -> Pass:
        """`weights` [sample, group, column] add up the columns; or they are a number of equal groups."""
        fluxes, ends = [], []
        for side, run in enumerate(self.runs):
            echo = run.from_below if side == ABOVE else run.from_above
            terms = [(lit[side].squared, power(*echo))]
            if source and source[0] == side:
                _, fields, own, strengths = source
                terms += [
                    (strengths, own),
                    (lit[side].with_source, echo.v * fields.i.conj() + echo.i * fields.v.conj()),
                ]
            fluxes.append(sum((moment @ unit.swapaxes(1, 2)).real for moment, unit in terms))
            ends.append(sum((moment * unit[:, None, -side]).real for moment, unit in terms))

        def grouped(values: DeviceArray) -> DeviceArray:
            if isinstance(weights, int):
                return values.reshape(len(values), weights, -1, values.shape[2]).sum(axis=2)
            return weights @ values

        inner = {plane: grouped(flux[:, :, None])[..., 0] for plane, flux in response.fluxes.items()}
        return self._book(
            fluxes, ends, inner, {plane: grouped(loss) for plane, loss in response.losses.items()}
        )

    def _book(
        self, fluxes: list[Any], ends: list[Any], inner: dict[int, Any], probes: dict[int, Any]
    ) -> Pass:
        """Each segment keeps what enters it and does not leave."""
        xp, block = self.waves.xp, self.block
        losses = xp.zeros((*fluxes[0].shape[:2], 2 * self._layers))
        for side, (run, flux) in enumerate(zip(self.runs, fluxes, strict=True)):
            accounts = np.zeros((len(run.segments), 2 * self._layers))
            for row, part in zip(accounts[1:-1], run.segments[1:-1], strict=True):
                row[part.layer] = 1  # type: ignore[union-attr]
            accounts[0, block.below.layer] = side == 0
            accounts[-1, block.above.layer] = side == len(fluxes) - 1
            losses -= xp.diff(flux, axis=2) @ xp.asarray(accounts)
        if self.core:
            planes = {0: fluxes[BELOW][..., -2]} | {plane: inner[plane] for plane in self.core.watched}
            planes[len(block.core)] = fluxes[ABOVE][..., 1]
            for low, high in pairwise(planes):
                self._share(losses, low, high, planes[low] - planes[high], probes)
        leaving = xp.stack([-ends[0], ends[1]], 2)
        return Pass(leaving, losses, xp.zeros_like(ends[0]))

    def _share(self, losses: Any, low: int, high: int, kept: Any, probes: dict[int, Any]) -> None:
        """Between a layer's material and its fill."""
        parts = self.block.core[low:high]
        first, in_fill = parts[0], 0.0
        if own := [probes[plane] for plane, part in enumerate(parts, low) if isinstance(part, Probe)]:
            densities = self.waves.xp.maximum(sum(own), 0)
            in_fill = densities[..., 1] / (densities.sum(axis=2) + 1e-30)
        elif isinstance(first, Slice):
            in_fill = float(first.fill.is_lossy)
        losses[..., first.layer] += kept * (1 - in_fill)
        losses[..., self._layers + first.layer] += kept * in_fill


def _by_group(values: DeviceArray, groups: int) -> DeviceArray:
    """[sample, group, wave], from [sample, wave, group × column]."""
    return values.reshape(*values.shape[:2], groups, -1).sum(axis=3).swapaxes(1, 2)
