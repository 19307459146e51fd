"""The exact emission of a dipole in a flat stack, as a Sommerfeld integral over plane waves.

A wave is labelled by u, its lateral wave number over that of vacuum; kz = √(ε − u²) is in the same unit.
Amplitudes are those of the tangential E, so each polarisation is a transmission line, with the admittance kz
for s and ε / kz for p. Powers are relative to the same dipole in the unbounded host without its loss.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Complexes, Floats, Ints
from outcouple.solver.errors import SetupError
from outcouple.solver.materials import Material

# The share of the ensemble's dipoles along x, y and z.
_SHARES = {
    "x": (1.0, 0.0, 0.0),
    "y": (0.0, 1.0, 0.0),
    "z": (0.0, 0.0, 1.0),
    "in-plane": (1 / 2, 1 / 2, 0.0),
    "isotropic": (1 / 3, 1 / 3, 1 / 3),
}
_DETOUR = 0.05  # how far the contour passes below the poles of the guided modes
_GRAZING = np.radians(89.999)  # at 90° the intensity is 0 / 0
_TOLERANCE = 1e-9
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)


@dataclass(frozen=True)
class FlatStack:
    """Materials from bottom to top, and the thicknesses of all but the two half-spaces."""

    materials: Sequence[Material]
    thicknesses: Sequence[float] = ()

    def __post_init__(self) -> None:
        if len(self.materials) != len(self.thicknesses) + 2 or not all(t > 0 for t in self.thicknesses):
            raise SetupError(
                "A flat stack needs two half-spaces, and a positive thickness for each other layer."
            )


@dataclass(frozen=True)
class PlanarPowers:
    """For each wavelength. What enters an absorbing half-space is in neither `top` nor `bottom`."""

    purcell: Floats
    top: Floats
    cone: Floats
    bottom: Floats


def dipole_powers(
    stack: FlatStack,
    depth: float,
    wavelengths: ArrayLike,
    orientation: str = "in-plane",
    cone_deg: float = 30.0,
) -> PlanarPowers:
    """`depth` is measured down from the top interface; the dipole may be in either half-space."""
    dipole = _Dipole(stack, depth, wavelengths, orientation)
    cone = np.radians(cone_deg)
    inside = dipole.radiated(dipole.above, dipole.below, 0, cone)
    top = inside + dipole.radiated(dipole.above, dipole.below, cone, np.pi / 2)
    return PlanarPowers(dipole.work(), top, inside, dipole.radiated(dipole.below, dipole.above, 0, np.pi / 2))


def radiant_intensity(
    stack: FlatStack,
    depth: float,
    wavelengths: ArrayLike,
    theta_deg: ArrayLike,
    orientation: str = "in-plane",
    phi_deg: ArrayLike | None = None,
) -> Floats:
    """Power for each steradian in the top medium: [wavelength, θ] as a mean over φ, or [wavelength, θ, φ]."""
    dipole = _Dipole(stack, depth, wavelengths, orientation)
    theta = np.minimum(abs(np.radians(np.atleast_1d(theta_deg))), _GRAZING)
    s, p, vertical = dipole.intensities(dipole.above, dipole.below, theta, np.arange(len(dipole.k0))[:, None])
    x, y, z = dipole.shares
    if phi_deg is None:
        return np.asarray((x + y) * (s + p) + z * vertical)
    phi = np.radians(np.atleast_1d(phi_deg))
    along = x * np.cos(phi) ** 2 + y * np.sin(phi) ** 2
    return np.asarray(2 * (x + y - along) * s[..., None] + 2 * along * p[..., None] + z * vertical[..., None])


@dataclass(frozen=True)
class _Side:
    """The layers from the dipole's own outwards. All but the last have a thickness."""

    eps: list[Complexes]
    thicknesses: list[float]
    ends_in_conductor: bool

    def response(self, u: Array, k0: Floats, which: Ints) -> tuple[Complexes, Complexes]:
        """The reflection at the dipole's plane and the transmission to the half-space, as [(s, p), ...]."""
        outer = self.eps[-1][which]
        kz_outer = _kz(outer, u)
        reflection = np.zeros((2, *kz_outer.shape), complex)
        transmission = np.ones_like(reflection)
        for layer in reversed(range(len(self.thicknesses))):
            eps = self.eps[layer][which]
            kz = _kz(eps, u)
            near, far = np.array([kz, eps * kz_outer]), np.array([kz_outer, outer * kz])
            is_wall = self.ends_in_conductor and layer == len(self.thicknesses) - 1
            fresnel = -1.0 if is_wall else (near - far) / (near + far)
            phase = np.exp(1j * kz * k0[which] * self.thicknesses[layer])
            echoes = 1 / (1 + fresnel * reflection)
            transmission = transmission * (1 + fresnel) * echoes * phase
            reflection = (fresnel + reflection) * echoes * phase**2
            outer, kz_outer = eps, kz
        return reflection, transmission


class _Dipole:
    """`which` holds the index of the wavelength that each u or θ belongs to."""

    def __init__(self, stack: FlatStack, depth: float, wavelengths: ArrayLike, orientation: str) -> None:
        if orientation not in _SHARES:
            raise SetupError(f"The orientation {orientation!r} is not one of {', '.join(_SHARES)}.")
        self.shares = _SHARES[orientation]
        samples = np.atleast_1d(np.asarray(wavelengths, dtype=float))
        self.k0 = 2 * np.pi / samples
        heights = (
            depth - np.cumsum([0.0, *stack.thicknesses[::-1]])[::-1]
        )  # of the interfaces, over the dipole
        host = int(np.sum(heights < 0))
        self.above = _side(stack.materials[host:], heights[host:], samples)
        self.below = _side(stack.materials[host::-1], -heights[:host][::-1], samples)
        self.eps = self.above.eps[0]
        if stack.materials[host].perfect_conductor or np.any(self.eps.real <= 0):
            raise SetupError(f"The dipole at depth {depth:g} is inside a metal: move it into a dielectric.")
        self.clearance = min(self.above.thicknesses[:1] + self.below.thicknesses[:1], default=np.inf)
        if self.clearance < 1e-9 * samples.min():
            raise SetupError(f"The dipole at depth {depth:g} is on an interface: move it into a layer.")
        self.index = np.sqrt(self.eps.real)

    def work(self) -> Floats:
        """The reflected field's part is integrated; the direct one gives 1."""
        if self.clearance == np.inf:
            return np.ones(len(self.k0))
        x, y, z = self.shares

        def integrand(u: Array, which: Ints) -> Array:
            up, down = (side.response(u, self.k0, which)[0] for side in (self.above, self.below))
            eps, both = self.eps[which], up * down
            kz = _kz(eps, u)
            even, odd = ((2 * both + sign * (up + down)) / (1 - both) for sign in (1, -1))
            lateral = 3 / 4 * (even[0] / kz + even[1] * kz / eps)
            return np.asarray(u * ((x + y) * lateral + z * 3 / 2 * odd[1] * u**2 / (eps * kz)))

        return np.asarray(1 + _integrate(integrand, self._contour(), len(self.k0)) / self.index)

    def _contour(self) -> Complexes:
        """Guided modes are poles on or above the real axis, up to the highest index; plasmons lie beyond."""
        eps = np.array(self.above.eps + self.below.eps)
        edge = np.sqrt(eps.real.max()) + 4 * _DETOUR
        end = edge + 20 / (self.k0.min() * self.clearance)
        # A plasmon can be a backward wave, with its pole below the axis, so loss has to keep it off the path.
        has_sharp_plasmon = np.any((eps.real < 0) & (eps.imag < 1e-6 * abs(eps)))
        tail = np.geomspace(edge + _DETOUR, end + 2 * _DETOUR, 16) - (
            1j * _DETOUR if has_sharp_plasmon else 0
        )
        return np.concatenate([[0], np.linspace(_DETOUR, edge, 16) - 1j * _DETOUR, tail])

    def intensities(self, ahead: _Side, behind: _Side, theta: Array, which: Ints) -> Floats:
        """Mean over φ in the half-space ahead: of an in-plane dipole in s and in p, and of a vertical one."""
        outer = ahead.eps[-1][which]
        is_open = (outer.imag == 0) & (outer.real > 0) & (not ahead.ends_in_conductor)
        index = np.sqrt(np.where(is_open, outer.real, 0.5))
        u, eps = index * np.sin(theta), self.eps[which]
        kz = _kz(eps, u)
        (forward, transmission), (back, _) = (side.response(u, self.k0, which) for side in (ahead, behind))
        escape = transmission / (1 - forward * back)
        # The flux of each wave is Re(admittance) |E|², and u du = n² cos θ dΩ / 2π.
        s = 3 / 8 * abs((1 + back[0]) * escape[0] / kz * np.cos(theta)) ** 2
        p = 3 / 8 * abs((1 + back[1]) * escape[1] * kz / eps) ** 2
        vertical = 3 / 4 * abs((1 - back[1]) * escape[1] * u / eps) ** 2
        return np.asarray(np.array([s, p, vertical]) * is_open * index**3 / (2 * np.pi * self.index[which]))

    def radiated(self, ahead: _Side, behind: _Side, first: float, last: float) -> Floats:
        x, y, z = self.shares

        def integrand(theta: Array, which: Ints) -> Array:
            s, p, vertical = self.intensities(ahead, behind, np.minimum(theta, _GRAZING), which)
            return np.asarray(2 * np.pi * np.sin(theta) * ((x + y) * (s + p) + z * vertical))

        # About one panel for each interference fringe.
        waves = sum(ahead.thicknesses + behind.thicknesses) * self.k0.max() / (2 * np.pi)
        return _integrate(integrand, np.linspace(first, last, 6 + min(int(4 * waves), 2000)), len(self.k0))


def _side(materials: Sequence[Material], distances: Floats, wavelengths: Floats) -> _Side:
    """Joins neighbours of one material, and drops what lies behind a perfect conductor."""
    kept, interfaces = [materials[0]], [0.0]
    for material, distance in zip(materials[1:], distances, strict=True):
        if material != kept[-1] and not kept[-1].perfect_conductor:
            kept.append(material)
            interfaces.append(float(distance))
    eps = [material.permittivity(wavelengths) for material in kept]
    return _Side(eps, np.diff(interfaces).tolist(), kept[-1].perfect_conductor)


def _kz(eps: Complexes, u: Array) -> Complexes:
    """The root that decays, or travels outwards. It is nudged off zero, where the integrands are 0 / 0."""
    kz = np.sqrt(eps - u**2)
    return np.asarray(np.where(kz.imag < 0, -kz, kz) + 1e-8 * (kz == 0))


def _integrate(integrand: Callable[[Array, Ints], Array], corners: Array, count: int) -> Floats:
    """The real part of `count` integrals along a polyline. A panel is split until its halves agree."""

    def panels(start: Array, width: Array, which: Ints) -> Floats:
        points = start[:, None] + width[:, None] * (_NODES + 1) / 2
        return np.asarray((integrand(points, which[:, None]) @ _WEIGHTS * width / 2).real)

    start, width = np.tile(corners[:-1], count), np.tile(np.diff(corners), count)
    which = np.repeat(np.arange(count), len(corners) - 1)
    coarse = panels(start, width, which)
    tolerance = _TOLERANCE * np.maximum(np.bincount(which, abs(coarse), count), 1e-3)
    total = np.zeros(count)
    for _ in range(40):
        start, width, which = np.append(start, start + width / 2), np.tile(width / 2, 2), np.tile(which, 2)
        halves = panels(start, width, which)
        is_open = np.tile(abs(halves.reshape(2, -1).sum(0) - coarse), 2) > tolerance[which]
        total += np.bincount(which[~is_open], halves[~is_open], count)
        start, width, which, coarse = start[is_open], width[is_open], which[is_open], halves[is_open]
        if not 0 < len(which) < 20_000 * count:
            break
    return np.asarray(total + np.bincount(which, coarse, count))
