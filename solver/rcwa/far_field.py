"""A crystal's light by direction. `side` is 0 for the bottom half-space and 1 for the top."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.rcwa.bloch import BlochSolver, Samples
from outcouple.solver.rcwa.sampling import Points
from outcouple.solver.rcwa.waves import Damping

_PIXELS = 91  # across the disc of θ (cos φ, sin φ), which makes them 2°
_POOLED = 150  # waves that are averaged for a point of a smoothed view


def radiant_intensity(
    solver: BlochSolver,
    wavelengths: ArrayLike,
    theta_deg: ArrayLike,
    phi_deg: ArrayLike = 0.0,
    side: str = "top",
) -> Floats:
    """[..., s or p]: the power per steradian in each direction. The arguments are broadcast together."""
    if side not in ("top", "bottom"):
        raise SetupError(f"The side is top or bottom, not {side!r}.")
    lengths, theta, phi = np.broadcast_arrays(
        np.asarray(wavelengths, float), np.radians(theta_deg), np.radians(phi_deg)
    )
    if not (theta.size and np.all(abs(theta) <= np.pi / 2)):
        raise SetupError("Give one or more polar angles, from -90° to 90°.")
    lengths, place, phi = lengths.ravel(), int(side == "top"), phi + np.pi * (theta < 0)
    # Beside the normal, s and p are those of the azimuth.
    sines = np.sqrt(solver.outer_permittivity(-place, lengths)) * np.clip(
        abs(np.sin(theta.ravel())), 1e-7, 1 - 1e-9
    )
    wanted = sines[:, None] * np.column_stack([np.cos(phi.ravel()), np.sin(phi.ravel())])
    samples = solver.solve(lengths, wanted * (2 * np.pi / lengths[:, None]))
    order = np.linalg.norm(samples.directions - wanted[:, None], axis=2).argmin(axis=1)
    found = solver.intensities(samples, lengths)[np.arange(len(order)), place, :, order]
    return np.asarray(found.reshape(*theta.shape, 2))


def band_diagram(
    solver: BlochSolver, wavelengths: Floats, theta_deg: Floats, azimuth_deg: float, step: float, loss: float
) -> Floats:
    """[side, wavelength, θ] along a mirror line of the lattice, in steps of that much of the vacuum's k.

    All the orders along the line come from one sample. A `loss` widens lines that would fall between them.
    """
    lattice, along = (
        solver.crystal.lattice,
        np.array([math.cos(math.radians(azimuth_deg)), math.sin(math.radians(azimuth_deg))]),
    )
    vectors = lattice.orders(49)[1:] @ lattice.reciprocal
    repeat = float(np.linalg.norm(vectors[abs(vectors @ (along[::-1] * (1, -1))) < 1e-9][0]))
    eps = np.array([solver.outer_permittivity(layer, wavelengths) for layer in (0, -1)])
    # With mirror planes, the image of the line's other half is of the same light.
    last = min(repeat / (1 + bool(solver.folds)), float(np.max(np.sqrt(eps) * 2 * np.pi / wavelengths)))
    count = max(4, math.ceil(last / (step * 2 * np.pi / wavelengths.mean())))
    lengths = np.repeat(wavelengths, count)
    bloch = np.tile((np.arange(count) + 0.5) / count * last, len(wavelengths))[:, None] * along
    samples = solver.solve(lengths, bloch, Damping(loss))
    intensities = solver.intensities(samples, lengths).sum(axis=2).reshape(len(wavelengths), count, 2, -1)
    ahead, aside = (
        samples.directions.reshape(len(wavelengths), count, -1, 2) @ axis
        for axis in (along, along[::-1] * (1, -1))
    )
    ahead = abs(ahead) if solver.folds else ahead
    diagram = np.zeros((2, len(wavelengths), len(theta_deg)))
    for side, row in zip(*np.nonzero(eps), strict=True):
        is_seen = (abs(aside[row]) < 1e-7) & (ahead[row] >= 0) & (ahead[row] ** 2 < eps[side, row])
        angles = np.degrees(np.arcsin(ahead[row][is_seen] / math.sqrt(eps[side, row])))
        order = np.argsort(angles)
        seen = intensities[row, :, side][is_seen][order]
        diagram[side, row] = np.interp(theta_deg, [*angles[order], 90], [*seen, 0])
    return diagram


@dataclass(frozen=True)
class Rays:
    """The waves that random samples have sent into one half-space. Views are their local means."""

    images: int  # the turns of the lattice that they stand for, each with its mirror image; 0 for none
    wavelengths: Floats
    theta: Floats
    phi: Floats
    intensities: Floats  # [ray, s or p]
    in_spectrum: Floats
    in_zone: Floats

    @classmethod
    def of(cls, solver: BlochSolver, kept: Sequence[tuple[Points, Samples]], side: int) -> "Rays":
        parts = []
        for points, samples in kept:
            eps = solver.outer_permittivity(-side, points.wavelengths)
            sample, order = np.nonzero((samples.directions**2).sum(axis=2) < eps[:, None])
            ux, uy = samples.directions[sample, order].T
            theta = np.arcsin(np.hypot(ux, uy) / np.sqrt(eps[sample]))
            intensities = solver.intensities(samples, points.wavelengths)[sample, side, :, order]
            own = points.wavelengths[sample], theta, np.arctan2(uy, ux), intensities
            parts.append((*own, points.in_spectrum[sample], points.in_zone[sample]))
        return cls(solver.folds, *(np.concatenate(own) for own in zip(*parts, strict=True)))

    @property
    def blur_deg(self) -> float:
        """The standard deviation of the window over which `pattern` averages."""
        return max(1.4, 180 * math.sqrt(_POOLED / (16 * self.theta.size * max(2 * self.images, 1) + 1)))

    def pattern(self, theta_deg: Floats, phi_deg: Floats) -> Floats:
        """[θ, φ], weighted by the spectrum."""
        from scipy.ndimage import map_coordinates

        turns = 2 * np.pi * np.arange(self.images)[:, None] / max(self.images, 1)
        phi = np.concatenate([turns + self.phi, turns - self.phi]) if self.images else self.phi[None]
        middle = (_PIXELS - 1) / 2
        places = [middle * (1 + self.theta / (np.pi / 2) * own(phi)) for own in (np.cos, np.sin)]
        width = self.blur_deg * middle / 90
        weights = self.in_spectrum * self.in_zone
        picture = _local_mean(places, (_PIXELS,) * 2, (width, width), weights, self._radiances.sum(axis=1))
        wanted = [
            middle * (1 + np.outer(theta_deg / 90, own(np.radians(phi_deg)))) for own in (np.cos, np.sin)
        ]
        return np.asarray(
            map_coordinates(picture, wanted, order=1, mode="nearest") * _slant(theta_deg)[:, None]
        )

    def polarised(self, wavelengths: Floats, theta_deg: Floats) -> Floats:
        """[s or p, wavelength, θ] as a mean over φ. Both grids are even, and θ runs from 0 to 90°."""
        shape = len(wavelengths), len(theta_deg)
        places = [
            np.interp(self.wavelengths, wavelengths, np.arange(shape[0])),
            self.theta / (np.pi / 2) * (shape[1] - 1),
        ]
        share = (
            math.sqrt(_POOLED / (40 * self.theta.size + 1))
            if shape[0] > 1
            else _POOLED / (4 * self.theta.size + 1)
        )
        widths = [max(0.5, share * size) for size in shape]
        means = [_local_mean(places, shape, widths, self.in_zone, own) for own in self._radiances.T]
        return np.asarray(np.array(means) * _slant(theta_deg))

    @property
    def _radiances(self) -> Floats:
        """They are per area of wave vectors, as the rays are, and vary far less than the intensities."""
        return np.asarray(self.intensities / np.maximum(np.cos(self.theta), 0.02)[:, None])


def _local_mean(
    places: Sequence[Floats], shape: Sequence[int], widths: Sequence[float], weights: Floats, values: Floats
) -> Floats:
    from scipy.ndimage import gaussian_filter

    pixel = np.ravel_multi_index([np.rint(own).astype(int) for own in places], tuple(shape), mode="clip")
    sums, counts = (
        gaussian_filter(
            np.bincount(pixel.ravel(), np.broadcast_to(own, pixel.shape).ravel(), math.prod(shape)).reshape(
                shape
            ),
            widths,
            mode="constant",
            truncate=10,
        )
        for own in (weights * values, weights)
    )
    return np.asarray(sums / np.maximum(counts, 1e-300))


def _slant(theta_deg: Floats) -> Floats:
    return np.asarray(np.sin(np.radians(90 - theta_deg)))
