"""Plane waves in the layers on one side of the dipole.

An amplitude is that of the tangential E for s and of the tangential H for p. Each polarisation is then a
transmission line, whose admittance is kz for s and kz / ε for p, and a lone wave carries Re(admittance) times
its squared amplitude. A *wave* is one polarisation at one wavelength.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from outcouple.solver.arrays import Array, Bools, Complexes, Floats, Ints


def normal_wave_number(eps: Complexes, u_squared: Array) -> Complexes:
    """The root that decays or travels outwards, continued across the real axis of u.

    It is nudged off zero, where the integrands are 0 / 0. Real arithmetic is three times as fast as np.sqrt.
    """
    square = eps - u_squared
    larger = np.sqrt((abs(square) + abs(square.real)) / 2)
    larger[larger == 0] = 1e-8
    smaller, travels = square.imag / (2 * larger), square.real >= 0
    kz = np.empty(square.shape, complex)
    kz.real, kz.imag = np.where(travels, larger, smaller), np.where(travels, smaller, larger)
    return kz


@dataclass(frozen=True)
class Response:
    """To a unit wave that leaves the dipole's plane. The lists run over the interfaces, outwards."""

    reflection: Complexes
    intensities: list[Floats]  # the squared amplitude of the outgoing wave just behind the interface
    fluxes: list[Floats]


@dataclass(frozen=True)
class Side:
    """From the dipole's layer outwards, up to a half-space, an incoherent layer or a perfect conductor."""

    layers: Ints  # their places in the stack
    eps: Complexes  # [layer, wave]
    phase_depths: Floats  # [layer, wave]: k0 times the thickness, for all but the last
    is_p: Bools
    ends_in_conductor: bool

    @cached_property
    def admittance_over_kz(self) -> Complexes:
        return np.where(self.is_p, 1 / self.eps, 1)

    @cached_property
    def media(self) -> Complexes:
        """The permittivities of the layers that light can enter."""
        return self.eps[:-1] if self.ends_in_conductor else self.eps

    @cached_property
    def continues_host(self) -> Bools:
        """[interface, wave]: whether there is nothing but the host's material up to and behind it."""
        same: Bools = np.logical_and.accumulate(self.eps[1:] == self.eps[0])
        same[-1] &= not self.ends_in_conductor
        return same

    @cached_property
    def clearance(self) -> Floats:
        """k0 times the distance to the first interface that reflects."""
        distances = np.where(self.continues_host, np.inf, np.cumsum(self.phase_depths, axis=0))
        return np.asarray(distances.min(axis=0))

    @cached_property
    def light_line(self) -> Floats:
        """The u beyond which the last layer is evanescent; 0 for a metal."""
        return np.asarray(np.sqrt(np.maximum(self.eps[-1].real, 0)) * (not self.ends_in_conductor))

    def response(self, u_squared: Array, wave: Ints, host_kz: Complexes, with_fluxes: bool) -> Response:
        def kz_in(layer: int) -> Complexes:
            is_host = self.layers[layer] == self.layers[0]
            return host_kz if is_host else normal_wave_number(self.eps[layer][wave], u_squared)

        last = len(self.phase_depths)
        reflection = np.zeros(host_kz.shape, complex)
        outer = None if self.ends_in_conductor else kz_in(last) * self.admittance_over_kz[last][wave]
        gains, fluxes = [], []
        for layer in reversed(range(last)):
            kz = kz_in(layer)
            admittance = kz * self.admittance_over_kz[layer][wave]
            phase = np.exp(kz * (1j * self.phase_depths[layer][wave]))
            if outer is None:
                reflection = np.where(self.is_p[wave], 1, -1) * phase * phase
                gains.append(np.zeros(kz.shape))
                fluxes.append(np.zeros(kz.shape))
            else:
                field, dual = 1 + reflection, outer * (1 - reflection)
                matched = admittance * field
                passage = phase / (matched + dual)
                reflection = (matched - dual) * passage * phase
                if with_fluxes:
                    gains.append(4 * abs(admittance * passage) ** 2)
                    fluxes.append((dual * field.conj()).real)
            outer = admittance
        if not with_fluxes:
            return Response(reflection, [], [])
        intensities = list(accumulate(reversed(gains), np.multiply))
        return Response(
            reflection, intensities, [i * f for i, f in zip(intensities, fluxes[::-1], strict=True)]
        )
