"""The dipole between its two sides: the integrands of all the powers, for each unit of u²."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Bools, Complexes, Floats, Ints
from outcouple.solver.errors import SetupError
from outcouple.solver.materials import Optical
from outcouple.solver.planar.side import Response, Side, normal_wave_number
from outcouple.solver.planar.stack import FlatStack, Shares

_BATCH = 32  # wavelengths that are solved together, which bounds the memory


@dataclass(frozen=True)
class Spectrum:
    """The real part of `direct` + `reflected` is the dipole's work."""

    direct: Complexes
    reflected: Complexes
    # Outwards through each interface, for real u.
    upwards: list[Floats]
    downwards: list[Floats]


@dataclass(frozen=True)
class Emitter:
    """Its waves are s at each wavelength, and then p at each wavelength."""

    above: Side
    below: Side
    shares: Shares

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.above, self.below

    @property
    def eps(self) -> Complexes:
        return np.asarray(self.above.eps[0])

    @cached_property
    def index(self) -> Floats:
        return np.asarray(np.sqrt(self.eps.real))

    @cached_property
    def media(self) -> Complexes:
        return np.concatenate([self.above.media, self.below.media])

    @cached_property
    def highest_index(self) -> Floats:
        return np.asarray(np.sqrt(self.media.real.max(axis=0)))

    @cached_property
    def clearance(self) -> Floats:
        return np.asarray(np.minimum(self.above.clearance, self.below.clearance))

    @cached_property
    def has_plasmons(self) -> Bools:
        return np.asarray(self.above.is_p & np.any(self.media.real <= 0, axis=0))

    @cached_property
    def is_excited(self) -> Bools:
        return np.asarray(self.above.is_p | (self.shares[0] + self.shares[1] > 0))

    @cached_property
    def near_field(self) -> Floats:
        """The u beyond which the direct field is left out: in an absorbing host its power diverges."""
        return 2 * self.index

    @cached_property
    def _strengths(self) -> tuple[Floats, Floats, Floats]:
        """In-plane in s, in-plane in p, and vertical. The second sends opposite amplitudes up and down."""
        x, y, z = self.shares
        is_p, lateral = self.above.is_p, 3 / 8 * (x + y) / self.index
        return lateral * ~is_p, lateral * is_p, 3 / 4 * z / self.index * is_p

    def spectrum(self, u: Array, wave: Ints, with_fluxes: bool = False) -> Spectrum:
        u_squared, eps = u * u, self.eps[wave]
        s, odd, vertical = (strength[wave] for strength in self._strengths)
        kz = normal_wave_number(eps, u_squared)
        admittance = kz * self.above.admittance_over_kz[0][wave]
        up, down = (side.response(u_squared, wave, kz, with_fluxes) for side in self.sides)
        even_work, odd_work = (s + vertical / eps**2 * u_squared) / admittance, odd * admittance
        direct, round_trip = even_work + odd_work, up.reflection * down.reflection
        echoes = 1 / (1 - round_trip)
        reflected = (
            2 * round_trip * direct + (up.reflection + down.reflection) * (even_work - odd_work)
        ) * echoes
        if not with_fluxes:
            return Spectrum(direct, reflected, [], [])
        even = (s + vertical / abs(eps) ** 2 * u_squared) / abs(admittance) ** 2
        resonance = abs(echoes) ** 2 / 2

        def fluxes(side: Side, ahead: Response, back: Complexes) -> list[Floats]:
            launched = (even * abs(1 + back) ** 2 + odd * abs(1 - back) ** 2) * resonance
            through = [launched * flux for flux in ahead.fluxes]
            # Neighbours of the host's own material are spared the direct near field, as the host is.
            for interface in np.flatnonzero(side.continues_host.any(axis=1)):
                is_spared = side.continues_host[interface][wave] & (u > self.near_field[wave])
                through[interface] -= (
                    is_spared * (even + odd) / 2 * admittance.real * ahead.intensities[interface]
                )
            return through

        upwards, downwards = fluxes(self.above, up, down.reflection), fluxes(self.below, down, up.reflection)
        return Spectrum(direct, reflected, upwards, downwards)

    def direct_work(self, u: Floats) -> Floats:
        """The integral of the real part of `direct` from 0 to each wave's u."""
        s, odd, vertical = self._strengths
        kz = normal_wave_number(self.eps, np.array([0 * u, u**2]))
        rest = 2 * (s + vertical) * kz + 2 / 3 * (odd - vertical) * kz**3 / self.eps
        return np.asarray((rest[0] - rest[1]).real)

    def with_metal_loss(self, angle: Floats) -> "Emitter":
        """With each wave's angle added to the loss angle of its metals."""
        above, below = (
            replace(side, eps=side.eps - 1j * angle * np.minimum(side.eps.real, 0)) for side in self.sides
        )
        return Emitter(above, below, self.shares)


def both_polarisations(of_waves: Floats) -> Floats:
    """From [wave, ...] to [wavelength, ...]."""
    s, p = np.split(of_waves, 2)
    return np.asarray(s + p)


def emitters(stack: FlatStack, depth: float, wavelengths: ArrayLike, shares: Shares) -> Iterator[Emitter]:
    """One for each batch of wavelengths, in their order."""
    samples = np.atleast_1d(np.asarray(wavelengths, dtype=float))
    if samples.ndim > 1 or not samples.size or not np.all((samples > 0) & (samples < np.inf)):
        raise SetupError("The wavelengths must be a positive number, or a list of such.")
    if not np.isfinite(depth + sum(stack.thicknesses)):
        raise SetupError("The dipole's depth and the thicknesses of the layers must be finite.")
    table = np.array([_permittivity(material, samples) for material in stack.materials])
    heights = depth - np.cumsum([0.0, *stack.thicknesses[::-1]])[::-1]  # of the interfaces, over the dipole
    host, layers = int(np.sum(heights < 0)), np.arange(len(table))
    if stack.materials[host].perfect_conductor or np.any(table[host].real <= 0):
        raise SetupError(f"The dipole at depth {depth:g} is inside a metal: move it into a dielectric.")
    for first in range(0, len(samples), _BATCH):
        batch = slice(first, first + _BATCH)
        eps, k0 = np.tile(table[:, batch], 2), np.tile(2 * np.pi / samples[batch], 2)
        above = _side(stack, layers[host:], heights[host:], eps, k0)
        below = _side(stack, layers[host::-1], -heights[:host][::-1], eps, k0)
        emitter = Emitter(above, below, shares)
        if emitter.clearance.min() < 2 * np.pi * 1e-9:
            raise SetupError(f"The dipole at depth {depth:g} is on an interface: move it into a layer.")
        yield emitter


def _permittivity(material: Optical, wavelengths: Floats) -> Complexes:
    if material.perfect_conductor:
        return np.ones(len(wavelengths), complex)  # never entered
    eps = np.asarray(material.permittivity(wavelengths), dtype=complex)
    if not np.all(np.isfinite(eps) & (eps.imag >= 0)):
        raise SetupError(f"{material} is not passive: its permittivity must be finite, with no gain.")
    return np.where(eps == 0, 1e-12, eps)  # the admittance of p is kz / ε


def _side(stack: FlatStack, layers: Ints, distances: Floats, eps: Complexes, k0: Floats) -> Side:
    if len(layers) == 1:
        # The flux into the dipole's own half-space is taken at the dipole's plane.
        layers, distances = np.repeat(layers, 2), np.zeros(1)
    walls = [place for place, layer in enumerate(layers) if stack.materials[layer].perfect_conductor]
    if walls:
        layers, distances = layers[: walls[0] + 1], distances[: walls[0]]
    is_p = np.arange(len(k0)) >= len(k0) // 2
    return Side(layers, eps[layers], np.outer(np.diff(distances, prepend=0), k0), is_p, bool(walls))
