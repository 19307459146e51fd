"""From the currents to the power in each direction, mode and layer.

By reciprocity, what currents send into a wave is their overlap with the same wave arriving. On the lines of
`stack.py` the currents are shunt sources i and series sources v, and the overlap is Σ V i - I v:

    TE:  i = -(Jv + K Mz / Ω),   v = Mu;        TM:  i = -Ju,   v = K Jz / (Ω ε) - Mv.

The waves of all wavelengths are taken together, since a GPU would otherwise wait for its launches.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, Complexes, DeviceArray, Floats, Ints
from outcouple.solver.far_field.currents import Currents
from outcouple.solver.far_field.directions import Directions, bound_directions
from outcouple.solver.far_field.modes import shared_flux
from outcouple.solver.far_field.stack import Stack

VALUES_AT_ONCE = 200_000, 8_000_000  # in an array: on the CPU, and on a GPU
ABSORPTION_AZIMUTHS = 5  # in each quadrant; this term is a small correction


@dataclass(frozen=True, eq=False)
class Projection:
    xp: Any
    currents: Currents
    stack: Stack
    half_widths: list[float]
    moments: DeviceArray  # [wavelength, moment]

    def azimuths(self, in_a_quadrant: int) -> tuple[Floats, float]:
        """Midpoints over the azimuths that the mirror planes leave, and the angle that each stands for."""
        width = np.pi / 2 / in_a_quadrant
        phi = (np.arange(4 * in_a_quadrant) + 0.5) * width
        for lateral, along in zip(self.currents.laterals, (np.cos, np.sin), strict=True):
            phi = phi[along(phi) > 0] if lateral.mirrored else phi
        return phi, width

    def _parts(self, rings: int, azimuths: int, tests: int) -> list[slice]:
        points = max(lateral.points.size for lateral in self.currents.laterals)
        size = max(points * max(azimuths, points, self.stack.duals.size), 6 * azimuths * tests)
        at_once = max(1, VALUES_AT_ONCE[self.xp is not np] // size)
        return [slice(start, start + at_once) for start in range(0, rings, at_once)]

    def _on_host(self, array: DeviceArray) -> Array:
        return np.asarray(array if self.xp is np else array.get())

    def _overlaps(
        self, owner: Ints, rings: Floats, phi: Floats, profiles: DeviceArray | None
    ) -> tuple[DeviceArray, DeviceArray]:
        """`Currents.overlaps` on rings of K, and d²k / d²K."""
        laterals, xp = self.currents.laterals, self.xp
        halves = [
            xp.arcsin(xp.asarray(rings)[:, None] * xp.asarray(f(phi) * a.step / 2))
            for a, f in zip(laterals, (np.cos, np.sin), strict=True)
        ]
        vectors = [2 * half / lateral.step for half, lateral in zip(halves, laterals, strict=True)]
        overlaps = self.currents.overlaps(xp, self.moments, xp.asarray(owner), vectors, profiles)
        return overlaps, 1 / (xp.cos(halves[0]) * xp.cos(halves[1]))

    def _amplitudes(
        self, owner: Ints, rings: Floats, voltage: DeviceArray, current: DeviceArray, phi: Floats
    ) -> DeviceArray:
        """Overlaps [test, TE or TM, ring, azimuth] with waves [test, TE or TM, ring, z], per root of d²K."""
        xp, stack = self.xp, self.stack
        ratio = xp.asarray(rings / stack.omega[owner])[:, None]
        profiles = xp.zeros((6, *voltage.shape[:-1], self.currents.domain.axes[2].size + 1), np.complex64)
        nodes = profiles[..., stack.first : stack.first + voltage.shape[-1]]
        cells = profiles[..., stack.first : stack.first + current.shape[-1]]
        nodes[:2], cells[3:5] = -voltage, -current
        cells[2, :, 1] = -current[:, 1] * ratio / xp.asarray(stack.cell_eps[owner])
        nodes[5, :, 0] = -voltage[:, 0] * ratio
        profiles = xp.ascontiguousarray(profiles.reshape(6, -1, *profiles.shape[-2:]).transpose(0, 2, 3, 1))
        overlaps, jacobian = self._overlaps(owner, rings, phi, profiles)
        te, tm = overlaps[..., 0::2], overlaps[..., 1::2]
        cos, sin = xp.asarray(np.array([np.cos(phi), np.sin(phi)])[..., None])
        te = cos * (te[1] + te[3]) + sin * (te[4] - te[0]) + te[5]
        tm = cos * (tm[0] - tm[4]) + sin * (tm[1] + tm[3]) + tm[2]
        return xp.moveaxis(xp.stack([te, tm]), -1, 0) * xp.sqrt(jacobian) / (2 * np.pi)

    def _resolving_azimuths(self, largest: float) -> tuple[Floats, float]:
        """The power varies round a ring as fast as exp(2i K radius φ)."""
        return self.azimuths(int(largest * math.hypot(*self.half_widths) / 2) + 4)

    def radiated(self, found: Directions) -> tuple[Complexes, Floats, float]:
        """Amplitudes [top or bottom, TE or TM, wave, azimuth]; the azimuths; their width.

        An amplitude's square is the power for each d²K, and its phase that of E at the end of the stack.
        """
        xp, waves, parts = self.xp, found.waves, []
        phi, width = self._resolving_azimuths(max(found.wave_number.max(), self.stack.omega.max()))
        scale = waves.test_scale()[..., None]
        for some in self._parts(found.owner.size, phi.size, 4):
            voltage, current = (
                xp.asarray(own[:, :, some])[::-1] * xp.asarray(scale[:, :, some])
                for own in (waves.voltage, waves.current)
            )
            amplitudes = self._amplitudes(found.owner[some], found.wave_number[some], voltage, current, phi)
            parts.append(self._on_host(amplitudes))
        return np.concatenate(parts, axis=2), phi, width

    def guided(self, found: Directions) -> Floats:
        """[wavelength]"""
        modes = [mode for own in found.modes for mode in own]
        owner = np.repeat(np.arange(len(found.modes)), [len(own) for own in found.modes])
        if not modes:
            return np.zeros(len(found.modes))
        rings = np.array([mode.wave_number for mode in modes])
        kind = np.eye(2)[:, [mode.polarization for mode in modes]][None, :, :, None]
        voltage = self.xp.asarray(kind * np.array([mode.voltage for mode in modes]))
        current = self.xp.asarray(kind * np.array([mode.current for mode in modes]))
        phi, width = self._resolving_azimuths(rings.max())
        parts = [
            self._amplitudes(owner[some], rings[some], voltage[:, :, some], current[:, :, some], phi)
            for some in self._parts(rings.size, phi.size, 2)
        ]
        amplitudes: Complexes = self._on_host(self.xp.concatenate(parts, axis=2)).sum(axis=(0, 1))
        # How the modes interfere depends on their phases where a ray from the middle leaves the box.
        distance = np.min(np.array(self.half_widths)[:, None] / np.abs([np.cos(phi), np.sin(phi)]), axis=0)
        amplitudes = amplitudes * np.exp(1j * rings[:, None] * distance)
        powers = np.zeros(len(found.modes))
        for f in np.unique(owner):
            own = amplitudes[owner == f]
            powers[f] = np.vdot(own, shared_flux(found.modes[f]).T @ own).real * width
        return powers

    def guided_by_its_loss(self, f: int, found: Directions, largest: float) -> float:
        """What the stack takes, outside the box, from all waves beyond the light cones.

        A broad mode near its cutoff cannot be told from radiation, and this needs no mode.
        """
        bound = bound_directions(self.stack, f, found.modes[f], math.hypot(*self.half_widths), largest)
        taken = self.absorbed(bound, 2 * ABSORPTION_AZIMUTHS).sum(axis=1)
        if any(self.stack.node_eps[f, -end].imag and not self.stack.shorted[end] for end in (0, 1)):
            leaving, _, width = self.radiated(bound)
            taken += (abs(leaving) ** 2).sum(axis=(0, 1, 3)) * bound.weight * width
        # The field ends at the box, so its spectrum falls as 1 / K² from the bulk of its power.
        offsets = bound.wave_number - taken @ bound.wave_number / taken.sum()
        last = offsets > 0.7 * offsets[-1]
        tail = taken[last].sum() / (bound.weight / bound.wave_number / offsets**2)[last].sum() / offsets[-1]
        return float(taken.sum() + tail)

    def absorbed(self, found: Directions, azimuths: int = ABSORPTION_AZIMUTHS) -> Floats:
        """[wave, material]: what each material takes from these waves, outside the box."""
        stack, (phi, width) = self.stack, self.azimuths(azimuths)
        parts = self._parts(found.owner.size, phi.size, 2 * self.currents.domain.axes[2].size)
        at_nodes, in_cells = map(
            np.concatenate, zip(*(self._squares(found, own, phi) for own in parts), strict=True)
        )
        squares = (
            at_nodes * stack.duals @ stack.node_weights + in_cells * stack.steps[1:-1] @ stack.cell_weights
        )
        measure = stack.omega[found.owner] / 2 * found.weight * width / (4 * np.pi**2)
        return np.asarray(measure[:, None] * stack.material_eps[found.owner].imag * squares)

    def _squares(self, found: Directions, some: slice, phi: Floats) -> tuple[Floats, Floats]:
        """|E|² over the azimuths, as [wave, z]: the lateral part on the nodes, and Ez in the cells."""
        xp, stack, waves = self.xp, self.stack, found.waves
        owner, rings = found.owner[some], found.wave_number[some]
        spectra, jacobian = self._overlaps(owner, rings, phi, None)
        spectra = xp.concatenate([spectra, xp.zeros_like(spectra[..., :1])], axis=-1)
        jx, jy, jz, mx, my, mz = spectra[..., stack.first : stack.first + stack.duals.size]
        cos, sin = xp.asarray(np.array([np.cos(phi), np.sin(phi)])[..., None])
        omega, ratio = xp.asarray(np.array([stack.omega[owner], rings / stack.omega[owner]])[..., None, None])
        eps, steps = xp.asarray(stack.cell_eps[owner])[:, None], xp.asarray(stack.steps[1:-1])
        shunt = -xp.stack([cos * jy - sin * jx + ratio * mz, cos * jx + sin * jy])
        series = xp.stack(
            [(cos * mx + sin * my)[..., :-1], ratio * jz[..., :-1] / eps - (cos * my - sin * mx)[..., :-1]]
        )

        # Above a source the field is the solution that leaves by the top, and below it the other.
        voltage, current = (
            xp.asarray(own[:, :, some])[:, :, :, None] for own in (waves.voltage, waves.current)
        )
        terms = voltage * shunt
        terms[..., 1:] -= current * series
        upper, lower = xp.zeros_like(terms[0]), xp.cumsum(terms[1], axis=-1)
        upper[..., :-1] = xp.cumsum(terms[0, ..., :0:-1], axis=-1)[..., ::-1]
        wronskian = xp.asarray(waves.wronskian[:, some])[..., None, None]
        upper, lower = upper / wronskian, lower / wronskian
        lateral = voltage[0] * lower + voltage[1] * upper
        magnetic = current[0, 1] * lower[1, ..., :-1] + current[1, 1] * upper[1, ..., :-1]
        vertical = (jz[..., :-1] / (1j * omega * steps) - ratio * magnetic) / eps
        at_nodes = (jacobian[..., None] * xp.abs(lateral) ** 2).sum(axis=(0, 2))
        return self._on_host(at_nodes), self._on_host(
            (jacobian[..., None] * xp.abs(vertical) ** 2).sum(axis=1)
        )
