"""The dipole between its two sides: the integrands of all the powers, for each unit of u²."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Bools, Complexes, Floats, Ints
from outcouple.solver.errors import SetupError
from outcouple.solver.materials import Optical
from outcouple.solver.planar.bounces import Bounces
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
    """Its waves are s at each wavelength, and then p at each wavelength. Its sides span its block."""

    above: Side
    below: Side
    shares: Shares
    bounces: Bounces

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
        return replace(self, above=above, below=below)


def both_polarisations(of_waves: Floats) -> Floats:
    """From [wave, ...] to [wavelength, ...]."""
    s, p = np.split(of_waves, 2)
    return np.asarray(s + p)


def emitters(stack: FlatStack, depth: float, wavelengths: ArrayLike, shares: Shares) -> Iterator[Emitter]:
    """One for each batch of wavelengths, in their order."""
    samples = checked_wavelengths(wavelengths)
    heights, host = _heights(stack, depth)
    for first in range(0, len(samples), _BATCH):
        batch = samples[first : first + _BATCH]
        bounces, k0 = bounces_of(stack, depth, batch), np.tile(2 * np.pi / batch, 2)
        if host in bounces.conductors or np.any(bounces.eps[host].real <= 0):
            raise SetupError(f"The dipole at depth {depth:g} is inside a metal: move it into a dielectric.")
        above = _side(bounces, np.arange(host, bounces.above + 1), heights[host : bounces.above], k0)
        below = _side(
            bounces, np.arange(bounces.below, host + 1)[::-1], -heights[bounces.below : host][::-1], k0
        )
        emitter = Emitter(above, below, shares, bounces)
        if emitter.clearance.min() < 2 * np.pi * 1e-9:
            raise SetupError(f"The dipole at depth {depth:g} is on an interface: move it into a layer.")
        yield emitter


def checked_wavelengths(wavelengths: ArrayLike) -> Floats:
    samples = np.atleast_1d(np.asarray(wavelengths, dtype=float))
    if samples.ndim > 1 or not samples.size or not np.all((samples > 0) & (samples < np.inf)):
        raise SetupError("The wavelengths must be a positive number, or a list of such.")
    return samples


def bounces_of(stack: FlatStack, depth: float, wavelengths: Floats) -> Bounces:
    """Of the light that leaves the coherent block round this depth."""
    host, top = _heights(stack, depth)[1], len(stack.materials) - 1
    conductors = frozenset(i for i, material in enumerate(stack.materials) if material.perfect_conductor)
    incoherent = tuple(sorted(set(stack.incoherent) - conductors))
    if host in incoherent:
        raise SetupError(
            f"The depth {depth:g} is in an incoherent layer: give the dipole a coherent one of that material."
        )
    return Bounces(
        eps=np.tile([_permittivity(material, wavelengths) for material in stack.materials], 2),
        phase_depths=np.outer([0, *stack.thicknesses, 0], np.tile(2 * np.pi / wavelengths, 2)),
        is_p=np.arange(2 * len(wavelengths)) >= len(wavelengths),
        conductors=conductors,
        incoherent=incoherent,
        above=min((layer for layer in incoherent if layer > host), default=top),
        below=max((layer for layer in incoherent if layer < host), default=0),
    )


def _heights(stack: FlatStack, depth: float) -> tuple[Floats, int]:
    """Those of the interfaces over the dipole, and the layer that it is in."""
    if not np.isfinite(depth + sum(stack.thicknesses)):
        raise SetupError("The dipole's depth and the thicknesses of the layers must be finite.")
    heights = depth - np.cumsum([0.0, *stack.thicknesses[::-1]])[::-1]
    return heights, int(np.sum(heights < 0))


def _permittivity(material: Optical, wavelengths: Floats) -> Complexes:
    if material.perfect_conductor:
        return np.ones(len(wavelengths), complex)  # never entered
    eps = np.asarray(material.permittivity(wavelengths), dtype=complex)
    if not np.all(np.isfinite(eps) & (eps.imag >= 0)):
        raise SetupError(f"{material} is not passive: its permittivity must be finite, with no gain.")
    return np.where(eps == 0, 1e-12, eps)  # the admittance of p is kz / ε


def _side(bounces: Bounces, layers: Ints, distances: Floats, k0: Floats) -> Side:
    if len(layers) == 1:
        # The flux into the dipole's own half-space is taken at the dipole's plane.
        layers, distances = np.repeat(layers, 2), np.zeros(1)
    walls = [place for place, layer in enumerate(layers) if layer in bounces.conductors]
    if walls:
        layers, distances = layers[: walls[0] + 1], distances[: walls[0]]
    phase_depths = np.outer(np.diff(distances, prepend=0), k0)
    return Side(layers, bounces.eps[layers], phase_depths, bounces.is_p, bool(walls))
