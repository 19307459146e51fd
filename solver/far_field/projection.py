"""From the currents of one wavelength to the power in each direction, mode and layer.

By reciprocity, what currents send into a wave is their overlap with the same wave arriving. On the lines of
`stack.py` the currents are shunt sources i and series sources v, and the overlap is Σ V i - I v:

    TE:  i = -(Jv + K Mz / Ω),   v = Mu;        TM:  i = -Ju,   v = K Jz / (Ω ε) - Mv.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, Complexes, DeviceArray, Floats
from outcouple.solver.far_field.currents import Currents
from outcouple.solver.far_field.directions import Directions, bound_directions
from outcouple.solver.far_field.modes import shared_flux
from outcouple.solver.far_field.stack import Stack

PHASES_AT_ONCE = 4_000_000
ABSORPTION_AZIMUTHS = 5  # in each quadrant; this term is a small correction


@dataclass(frozen=True, eq=False)
class Projection:
    xp: Any
    currents: Currents
    stack: Stack
    half_widths: list[float]

    def azimuths(self, in_a_quadrant: int) -> tuple[Floats, float]:
        """Midpoints over the azimuths that the mirror planes leave, and the angle that each stands for."""
        width = np.pi / 2 / in_a_quadrant
        phi = (np.arange(4 * in_a_quadrant) + 0.5) * width
        for lateral, along in zip(self.currents.laterals, (np.cos, np.sin), strict=True):
            phi = phi[along(phi) > 0] if lateral.mirrored else phi
        return phi, width

    def _overlaps(
        self, moments: DeviceArray, rings: Floats, phi: Floats, profiles: Array | None
    ) -> tuple[Array, Floats]:
        """`Currents.overlaps` on rings of K, and d²k / d²K."""
        laterals, xp = self.currents.laterals, self.xp
        halves = [
            np.arcsin(rings[:, None] * f(phi) * a.step / 2)
            for a, f in zip(laterals, (np.cos, np.sin), strict=True)
        ]
        kx, ky = (2 * half / lateral.step for half, lateral in zip(halves, laterals, strict=True))
        at_once = max(1, PHASES_AT_ONCE // (phi.size * max(lateral.points.size for lateral in laterals)))
        parts = []
        for some in (slice(start, start + at_once) for start in range(0, rings.size, at_once)):
            tests = None if profiles is None else xp.asarray(np.ascontiguousarray(profiles[:, some]))
            part = self.currents.overlaps(xp, moments, kx[some], ky[some], tests)
            parts.append(part if xp is np else part.get())
        return np.concatenate(parts, axis=1), 1 / (np.cos(halves[0]) * np.cos(halves[1]))

    def amplitudes(
        self, f: int, moments: DeviceArray, rings: Floats, voltage: Complexes, current: Complexes, phi: Floats
    ) -> Complexes:
        """Overlaps [test, TE or TM, ring, azimuth] with waves [test, TE or TM, ring, z], per root of d²K."""
        stack, ratio = self.stack, rings[:, None] / self.stack.omega[f]
        profiles = np.zeros((6, *voltage.shape[:-1], self.currents.domain.axes[2].size + 1), np.complex64)
        nodes = profiles[..., stack.first : stack.first + voltage.shape[-1]]
        cells = profiles[..., stack.first : stack.first + current.shape[-1]]
        nodes[:2], cells[3:5] = -voltage, -current
        cells[2, :, 1], nodes[5, :, 0] = -current[:, 1] * ratio / stack.cell_eps[f], -voltage[:, 0] * ratio
        profiles = profiles.reshape(6, -1, *profiles.shape[-2:]).transpose(0, 2, 3, 1)
        overlaps, jacobian = self._overlaps(moments, rings, phi, profiles)
        te, tm = overlaps[..., 0::2], overlaps[..., 1::2]
        cos, sin = np.cos(phi)[:, None], np.sin(phi)[:, None]
        te = cos * (te[1] + te[3]) + sin * (te[4] - te[0]) + te[5]
        tm = cos * (tm[0] - tm[4]) + sin * (tm[1] + tm[3]) + tm[2]
        return np.asarray(np.moveaxis(np.array([te, tm]), -1, 0) * np.sqrt(jacobian) / (2 * np.pi))

    def _resolving_azimuths(self, largest: float) -> tuple[Floats, float]:
        """The power varies round a ring as fast as exp(2i K radius φ)."""
        return self.azimuths(int(largest * math.hypot(*self.half_widths) / 2) + 4)

    def radiated(self, f: int, moments: DeviceArray, found: Directions) -> tuple[Floats, Floats, float]:
        """The power for each d²K, as [top or bottom, TE or TM, ring, azimuth]; the azimuths; their width."""
        phi, width = self._resolving_azimuths(max(found.wave_number[-1], self.stack.omega[f]))
        scale = found.waves.test_scale()[..., None]
        voltage, current = found.waves.voltage[::-1] * scale, found.waves.current[::-1] * scale
        amplitudes = self.amplitudes(f, moments, found.wave_number, voltage, current, phi)
        return np.abs(amplitudes) ** 2, phi, width

    def guided(self, f: int, moments: DeviceArray, found: Directions) -> float:
        if not found.modes:
            return 0.0
        rings = np.array([mode.wave_number for mode in found.modes])
        own = np.eye(2)[:, [mode.polarization for mode in found.modes]][None, :, :, None]
        voltage, current = (
            np.array([m.voltage for m in found.modes]),
            np.array([m.current for m in found.modes]),
        )
        phi, width = self._resolving_azimuths(rings.max())
        amplitudes = self.amplitudes(f, moments, rings, own * voltage, own * current, phi).sum(axis=(0, 1))
        # How the modes interfere depends on their phases where a ray from the middle leaves the box.
        distance = np.min(np.array(self.half_widths)[:, None] / np.abs([np.cos(phi), np.sin(phi)]), axis=0)
        amplitudes = amplitudes * np.exp(1j * rings[:, None] * distance)
        return float(np.vdot(amplitudes, shared_flux(found.modes).T @ amplitudes).real * width)

    def guided_by_its_loss(self, f: int, moments: DeviceArray, found: Directions, largest: float) -> float:
        """What the stack takes, outside the box, from all waves beyond the light cones.

        A broad mode near its cutoff cannot be told from radiation, and this needs no mode.
        """
        bound = bound_directions(self.stack, f, found.modes, math.hypot(*self.half_widths), largest)
        taken = self.absorbed(f, moments, bound, 2 * ABSORPTION_AZIMUTHS).sum(axis=1)
        if any(self.stack.node_eps[f, -end].imag and not self.stack.shorted[end] for end in (0, 1)):
            leaving, _, width = self.radiated(f, moments, bound)
            taken += leaving.sum(axis=(0, 1, 3)) * bound.weight * width
        # The field ends at the box, so its spectrum falls as 1 / K² from the bulk of its power.
        offsets = bound.wave_number - taken @ bound.wave_number / taken.sum()
        last = offsets > 0.7 * offsets[-1]
        tail = taken[last].sum() / (bound.weight / bound.wave_number / offsets**2)[last].sum() / offsets[-1]
        return float(taken.sum() + tail)

    def absorbed(
        self, f: int, moments: DeviceArray, found: Directions, azimuths: int = ABSORPTION_AZIMUTHS
    ) -> Floats:
        """[wave, material]: what each material takes from these waves, outside the box."""
        stack, waves, omega = self.stack, found.waves, self.stack.omega[f]
        phi, width = self.azimuths(azimuths)
        spectra, jacobian = self._overlaps(moments, found.wave_number, phi, None)
        spectra = np.pad(spectra, ((0, 0), (0, 0), (0, 0), (0, 1)))
        jx, jy, jz, mx, my, mz = spectra[..., stack.first : stack.first + stack.duals.size]
        cos, sin, ratio = np.cos(phi)[:, None], np.sin(phi)[:, None], found.wave_number[:, None, None] / omega
        eps, steps = stack.cell_eps[f], stack.steps[1:-1]
        shunt = -np.array([cos * jy - sin * jx + ratio * mz, cos * jx + sin * jy])
        series = np.array(
            [(cos * mx + sin * my)[..., :-1], ratio * jz[..., :-1] / eps - (cos * my - sin * mx)[..., :-1]]
        )

        # Above a source the field is the solution that leaves by the top, and below it the other.
        voltage, current = waves.voltage[:, :, :, None], waves.current[:, :, :, None]
        terms = voltage * shunt
        terms[..., 1:] -= current * series
        upper, lower = np.zeros_like(terms[0]), np.cumsum(terms[1], axis=-1)
        upper[..., :-1] = np.cumsum(terms[0, ..., :0:-1], axis=-1)[..., ::-1]
        upper, lower = (sums / waves.wronskian[..., None, None] for sums in (upper, lower))
        lateral = voltage[0] * lower + voltage[1] * upper
        magnetic = current[0, 1] * lower[1, ..., :-1] + current[1, 1] * upper[1, ..., :-1]
        vertical = (jz[..., :-1] / (1j * omega * steps) - ratio * magnetic) / eps

        measure = found.weight[:, None] * jacobian * width / (4 * np.pi**2)
        at_nodes = np.einsum("ra,praz->rz", measure, np.abs(lateral) ** 2) * stack.duals
        in_cells = np.einsum("ra,raz->rz", measure, np.abs(vertical) ** 2) * steps
        squares = at_nodes @ stack.node_weights + in_cells @ stack.cell_weights
        return np.asarray(omega / 2 * stack.material_eps[f].imag * squares)
