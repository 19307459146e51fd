"""The far field of everything in a box, through the flat stack round it."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Bools, Complexes, Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.far_field.currents import Currents, Lateral
from outcouple.solver.far_field.directions import Directions, directions
from outcouple.solver.far_field.image import Imaging, Pupil
from outcouple.solver.far_field.pattern import (
    PHI_DEG,
    THETA_DEG,
    ZONE_EDGES_DEG,
    pattern,
    round_the_rings,
    zone_powers,
)
from outcouple.solver.far_field.projection import Projection
from outcouple.solver.far_field.radiation import Radiation
from outcouple.solver.far_field.stack import Stack
from outcouple.solver.monitors.flux import SurfaceRecording
from outcouple.solver.monitors.recording import Monitor, Recording, checked_wavelengths, with_floor
from outcouple.solver.sources.currents import Source
from outcouple.solver.yee.box_surface import closed_surface, paired_taps
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import AXES, Box
from outcouple.solver.yee.taps import Share, Taps

_STRONG_LOSS = 0.006  # Im ε over |ε|, or over twice the step in ε that guides
_PAST_THE_MODES = 1.5
_MODES_SUFFICE = 0.01  # of the flux. If the modes leave more of it unexplained, the costly integral is taken
# The runs of one structure share their stack's waves. The latest come last.
_recent_directions: dict[bytes, Directions] = {}
_KEPT_BYTES = 400e6  # of those, besides the latest


@dataclass(frozen=True, eq=False)
class FarField(Monitor):
    box: Box
    wavelengths: ArrayLike
    both_sides: bool = False
    imaging: Imaging | None = None

    def recording(self, domain: Domain, sources: Sequence[Source]) -> Recording:
        if domain.grid.dimensions == 2 or any(axis.periodic for axis in domain.axes):
            raise SetupError("A far field needs a 3-D grid with no periodic axis.")
        wavelengths = checked_wavelengths(domain, self.wavelengths)
        spans = [self.box.node_range(domain.grid, a) for a in range(3)]
        driven = Taps.joined([source.drive(domain).taps for source in sources])
        for a, (axis, (low, high), at) in enumerate(
            zip(domain.axes, spans, (driven.i, driven.j, driven.k), strict=True)
        ):
            first, last = axis.interior
            if not (first < low or low == first == 0) or not (
                high < last or (a == 2 and high == last == axis.cells)
            ):
                raise SetupError(
                    f"The far-field box must stay a cell clear of the absorbers along {AXES[a]}."
                )
            if at.min() < low or at.max() > high:
                raise SetupError(
                    f"A source is not well inside the far-field box along {AXES[a]}: widen the box."
                )
            steps = domain.grid.steps(a)[max(low - 1, 0) : high + 1]
            if a < 2 and np.ptp(steps) > 1e-6 * steps.max():
                raise SetupError(f"The steps along {AXES[a]} must be equal throughout the far-field box.")
        stack = Stack.beside(domain, (spans[0][1], spans[1][1]), int(np.median(driven.k)), wavelengths)
        step = max(domain.grid.steps(a)[spans[a][1]] for a in (0, 1))
        if max(stack.light_line(0).max(), stack.light_line(1).max()) * step / 2 >= 0.95:
            raise SetupError("The cells are too coarse for light in the half-spaces: make them smaller.")
        patches = closed_surface(domain, self.box)
        taps = paired_taps(patches)
        found = _FarField(domain, taps, len(taps), wavelengths, patches, stack, spans, 1.9 / step, self)
        # The quadrature over the waves resolves the box, and no more.
        if self.imaging and max(self.imaging.widths) > 2 * min(found.half_widths):
            raise SetupError("An image's square must be no wider than the far field's box.")
        return found


@dataclass(eq=False)
class _FarField(SurfaceRecording):
    stack: Stack
    spans: list[tuple[int, int]]
    largest_on_grid: float
    asked: FarField

    def groups(self) -> Floats:
        """The whole box, its lid, and for both sides its floor too."""
        ways = (1, -1) if self.asked.both_sides else (1,)
        faces = [[patch.axis == 2 and patch.outward * way > 0 for patch in self.patches] for way in ways]
        return np.array([np.ones(len(self.patches)), *faces])

    def partial_watch(self, share: Share) -> Array:
        # The flux through the lid stands in for the far field: it settles when that does, and costs less.
        return self.fluxes(share)

    def watch(self, total: Array) -> tuple[Array, Array]:
        return total, np.maximum(with_floor(total), 0.01 * np.abs(total[..., :1]))

    @cached_property
    def half_widths(self) -> list[float]:
        ends = [
            (axis.nodes[low], axis.nodes[high], low == 0)
            for axis, (low, high) in zip(self.domain.axes, self.spans[:2], strict=False)
        ]
        return [float(high - low) / (1 if mirrored else 2) for low, high, mirrored in ends]

    @property
    def _aperture(self) -> float:
        return (self.asked.imaging and self.asked.imaging.aperture) or math.inf

    @cached_property
    def _directions(self) -> Directions:
        sizes = math.hypot(*self.half_widths), min(self.half_widths), self.largest_on_grid, self._aperture
        key = b"".join(
            np.asarray(part).tobytes() for part in (*astuple(self.stack), np.array(sizes, np.float32))
        )
        found = _recent_directions.pop(key, None) or directions(self.stack, *sizes)
        while sum(own.nbytes for own in _recent_directions.values()) > _KEPT_BYTES:
            del _recent_directions[next(iter(_recent_directions))]
        return _recent_directions.setdefault(key, found)

    @cached_property
    def _largest_bound(self) -> float:
        """The K up to which a strongly absorbing stack's bound waves are integrated; 0 for any other."""
        eps = self.stack.cell_eps
        cutoff = (np.maximum(self.stack.light_line(0), self.stack.light_line(1)) / self.stack.omega) ** 2
        if not np.any(eps.imag > _STRONG_LOSS * np.minimum(abs(eps), 2 * abs(eps - cutoff[:, None]))):
            return 0.0
        densest = float((self.stack.omega * np.sqrt(np.maximum(eps.real, 1).max(axis=1))).max())
        return min(_PAST_THE_MODES * max(densest, self._largest_mode), self.largest_on_grid)

    @property
    def _largest_mode(self) -> float:
        return max((mode.wave_number for own in self._directions.modes for mode in own), default=0.0)

    @cached_property
    def _currents(self) -> Currents:
        largest = max(self._directions.wave_number.max(), self._largest_mode, self._largest_bound)
        x, y = (Lateral.spanning(self.domain.axes[a], *self.spans[a], largest) for a in (0, 1))
        return Currents(self.domain, self.patches, (x, y))

    def partial(self, share: Share) -> Array:
        return np.column_stack([self.fluxes(share)[0, :, 0], self._currents.reduced(share)])

    def finish(self, total: Array, xp: Any) -> Radiation:
        stack, found, flux = self.stack, self._directions, total[:, 0].real
        # Scaled, so that single precision has the range for them whatever the length unit.
        scale = float(np.abs(total[:, 1:]).max()) or 1.0
        moments = xp.asarray((total[:, 1:] / scale).astype(np.complex64))
        projection = Projection(xp, self._currents, stack, self.half_widths, moments)
        starts = np.searchsorted(found.owner, np.arange(flux.size))
        amplitudes, phi, width = projection.radiated(found)
        amplitudes *= scale
        density = abs(amplitudes) ** 2
        leaving = np.add.reduceat(density.sum(axis=(1, 3)) * found.weight * width, starts, axis=1)
        guided, absorbed = projection.guided(found) * scale**2, np.zeros(stack.material_eps.shape)
        if stack.is_lossy:
            absorbed = np.add.reduceat(projection.absorbed(found), starts) * scale**2
        for end, node in enumerate((-1, 0)):
            lossy = stack.node_eps[:, node].imag > 0  # An absorbing half-space has no far field.
            loss = stack.node_weights[node] * stack.material_eps[lossy].imag
            absorbed[lossy] += leaving[end, lossy, None] * loss / loss.sum(axis=1, keepdims=True)
            leaving[end, lossy] = 0
        unexplained = abs(flux - leaving.sum(axis=0) - absorbed.sum(axis=1) - guided)
        for f in (
            np.flatnonzero(unexplained > _MODES_SUFFICE * abs(flux)).tolist() if self._largest_bound else ()
        ):
            with np.errstate(all="ignore"):  # across a very thick layer, bound waves overflow
                again = projection.guided_by_its_loss(f, found, self._largest_bound) * scale**2
            guided[f] = again if np.isfinite(again) else guided[f]
        patterns = self._patterns(density, phi, width, leaving)
        imaged = None
        if imaging := self.asked.imaging:
            end = int(imaging.side == "bottom")
            imaged = self._imaged(xp, imaging, amplitudes[end] * width, phi, leaving[end] > 0)
        powers = leaving[0], leaving[1], guided, absorbed, flux
        return Radiation(*powers, THETA_DEG, PHI_DEG, *patterns, imaged)

    def _imaged(self, xp: Any, imaging: Imaging, amplitudes: Complexes, phi: Floats, is_lit: Bools) -> Floats:
        found, stack, is_top = self._directions, self.stack, imaging.side == "top"
        end = self.domain.axes[2].nodes[stack.first + is_top * (stack.duals.size - 1)]
        ahead = (np.asarray(imaging.heights, float) - end) * (1 if is_top else -1)
        imaged = np.zeros((is_lit.size, len(imaging.widths), ahead.size))
        for f in np.flatnonzero(is_lit).tolist():
            line = float(stack.light_line(int(is_top))[f])
            rim = min(line, self._aperture * stack.omega[f])
            own = np.flatnonzero((found.owner == f) & (found.wave_number < rim))
            fields = amplitudes[:, own] * found.weight[own, None]
            pupil = Pupil(xp, self._currents.laterals, line, found.wave_number[own], phi, fields)
            imaged[f] = [pupil.powers_within(width, ahead) for width in imaging.widths]
        return imaged

    def _patterns(
        self, density: Floats, phi: Floats, width: float, leaving: Floats
    ) -> tuple[Floats, Floats, Floats | None, Floats | None]:
        """The fields of `Radiation` from `cumulative` to `zones`."""
        found, count = self._directions, leaving.shape[1]
        to_phi = round_the_rings(phi, [lateral.mirrored for lateral in self._currents.laterals])
        lines = self.stack.light_line(1), self.stack.light_line(0)
        intensity = np.zeros((count, THETA_DEG.size, PHI_DEG.size))
        cumulative, polarised = np.zeros(intensity.shape[:2]), np.zeros((count, 2, 2, *intensity.shape[1:]))
        zones = np.zeros((count, 2, 2, ZONE_EDGES_DEG.size - 1))
        for end, f in np.argwhere(leaving[: 1 + self.asked.both_sides] > 0).tolist():
            own, line = found.of(f), lines[end][f]
            sines = found.wave_number[own] / line
            if not end:
                within, shape = pattern(density[0, :, own].sum(axis=0), sines, to_phi)
                cumulative[f], intensity[f] = within * leaving[0, f], shape * line**2
            for kind, part in enumerate(density[end, :, own]) if self.asked.both_sides else ():
                polarised[f, end, kind] = pattern(part, sines, to_phi)[1] * line**2
                zones[f, end, kind] = zone_powers(part.sum(axis=1) * width, found.weight[own], line)
        return (
            (cumulative, intensity, polarised, zones)
            if self.asked.both_sides
            else (cumulative, intensity, None, None)
        )
