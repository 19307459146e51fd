"""Emission from the fields that a current sheet in a half-space drives in the well.

By reciprocity, a unit dipole along u at r puts the field u·E(r) / J on the sheet's plane, for each lateral
wave vector, where E is the response to the sheet current J at the opposite wave vector. That field carries
Y |u·E / J|² / 8π² for a unit area of wave vectors, Y being the admittance of the half-space. The Yee grid is
reciprocal too, so this is exact on it if Y and the angle come from its own dispersion relation.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from outcouple.solver import Grid, Pulse
from outcouple.solver.arrays import Array, Complexes, Floats, Ints
from outcouple.workflow.engines.fdtd.unit_cell.detuning import Orders
from outcouple.workflow.engines.fdtd.unit_cell.ringing import Ringing, share_to_come
from outcouple.workflow.led.well import fold_into_cell

if TYPE_CHECKING:
    from outcouple.workflow.engines.fdtd.unit_cell.run import Wave, WaveRun

GRAZING_COSINE = 0.12  # nearer to the horizon, the absorber reflects too much for a wave to be of use
# Probes all over the cell, which tell its modes apart where the well's own cannot.
_SPREAD_PROBES = 40
_PLASTIC = 1.2207440846  # x⁴ = x + 1: its inverse powers spread points evenly in three dimensions
_WATCHED_CHANNELS = 12
_FAINT_TAIL = 0.03
_MOST_DETUNED = 0.01  # light from this far beyond the bins may belong in them
_SLOWING = 1.0  # The longest-lived modes outlast the rest, so a crowd's tail may be this much larger again.


def spread_points(count: int) -> Floats:
    """[point, axis] in the unit cube."""
    return np.asarray((0.5 + np.arange(1, count + 1)[:, None] / _PLASTIC ** np.arange(1, 4)) % 1)


@dataclass(frozen=True)
class UnitCell:
    run: WaveRun

    @cached_property
    def pulse(self) -> Pulse:
        """Narrow, so that it rings few modes outside the band."""
        low, high = 1 / max(self.run.problem.wavelengths), 1 / min(self.run.problem.wavelengths)
        least = 0.025 if self.run.problem.mesh else 0.1  # a flat stack has few modes in any band
        return Pulse(2 / (low + high), max(least, (high - low) / (high + low) / 2.2))

    @property
    def sheet_z(self) -> float:
        domain = self.run.problem.domain
        return domain.z[-domain.top_absorber - 2 if self._end else domain.bottom_absorber + 1]

    @property
    def _end(self) -> int:
        """The sheet's half-space, as a place in a list that runs upwards."""
        return -1 if self.run.side == "top" else 0

    @cached_property
    def _images(self) -> tuple[Floats, Ints]:
        """The probes in the well, and which of them is [operation, site] taken back by the operation."""
        run, domain = self.run, self.run.problem.domain
        points = np.array([(*op.inverse.apply(x, y), z) for op in run.group for x, y, z in run.sites])
        points = fold_into_cell(run.lattice, (domain.nx * domain.dx, domain.ny * domain.dy), points)
        _, first, place = np.unique(points.round(2) + 0.0, axis=0, return_index=True, return_inverse=True)
        return points[first], place.reshape(-1, len(run.sites))

    @cached_property
    def _narrowing(self) -> float:
        """What the cells' widths along x and y are multiplied by, so that trapped light keeps its phase.

        The grid takes k for k (1 - k²h² / 24), which shifts every guided resonance to the red. This is the
        mean of that over the azimuths, and over the directions in the host that neither half-space takes.
        """
        problem, domain, host = self.run.problem, self.run.problem.domain, self._host_eps.mean()
        ends = [problem.materials[problem.layers.regions[end]] for end in (0, -1)]
        outer = max(
            0 if own.is_metal(problem.centre) else own.permittivity(problem.centre).real for own in ends
        )
        lateral_squared = (2 * host + min(outer, host)) / 3 * (2 * np.pi / problem.centre) ** 2
        return 1 - bool(problem.mesh) * 0.75 * float(lateral_squared) * domain.dx * domain.dy / 24

    @property
    def _steps(self) -> Floats:
        domain = self.run.problem.domain
        return np.array([self._narrowing * domain.dx, self._narrowing * domain.dy])

    @property
    def grid(self) -> Grid:
        x, y, z = self.run.problem.domain.grid().nodes
        return Grid(self._narrowing * x, self._narrowing * y, z)

    @cached_property
    def probes(self) -> Floats:
        domain = self.run.problem.domain
        unit = spread_points(_SPREAD_PROBES)
        sides = domain.nx * domain.dx, domain.ny * domain.dy, domain.core[1] - domain.core[0]
        unit[:, 2] = unit[:, 2] if self._end else 1 - unit[:, 2]  # as the waves see them
        unit[:, :2] = unit[:, :2] if self.run.problem.mesh else 0.5
        points = np.concatenate([self._images[0], (unit - (0.5, 0.5, 0)) * sides + (0, 0, domain.core[0])])
        return np.asarray(points * (self._narrowing, self._narrowing, 1))

    @property
    def probe_hosts(self) -> Floats:
        """The real permittivity round each probe. The spread ones may read anything."""
        hosts = np.ones(len(self.probes))
        hosts[self._images[1]] = self._host_eps
        return hosts

    def bloch_vector(self, wave: Wave) -> Floats:
        azimuth = np.radians(wave.azimuth_deg)
        return np.asarray(-wave.wave_number * np.array([np.cos(azimuth), np.sin(azimuth), 0.0]))

    def current(self, wave: Wave) -> Floats:
        """Along the grid's own lateral wave vector for p, and across it for s."""
        x, y = self._on_grid(wave) if wave.wave_number else (1.0, 0.0)
        return np.asarray(np.divide([x, y] if wave.polarization == "p" else [-y, x], math.hypot(x, y)))

    def ringing(self, times: Floats, values: Complexes) -> Ringing:
        """From the samples [time, probe, component] of one wave."""
        first_free, carrier = self._first_free(times), 2 * np.pi / self.pulse.wavelength
        return Ringing.fit(values.reshape(len(values), -1), float(times[1] - times[0]), carrier, first_free)

    def emission(self, wave: Wave, ringing: Ringing, dt: float) -> dict[str, Array]:
        """`intensity` [operation, bin] along the images of the wave, `cosine` [bin], and `sites` [site]."""
        run, (probes, images) = self.run, self._images
        omega, weights = self._quadrature(ringing, _MOST_DETUNED * bool(run.problem.mesh))
        density, cosine = self._density(wave, omega, dt)
        fields = ringing.first(3 * len(probes)).transform(omega)
        detuning, gain = self._correction(wave, omega, fields)
        binning = self._binning(omega, weights, detuning) * gain
        x, y, z = (fields[:, c::3] for c in range(3))
        products = np.array([abs(x) ** 2, abs(y) ** 2, (x * y.conj()).real, abs(z) ** 2])
        factors = np.vstack(
            [
                binning * density * self._solid_angle(omega, cosine, dt),
                run.blurred_weights @ binning * density,
            ]
        )
        tensor = factors @ products  # [product, bin or the whole spectrum, probe]
        by_site = []
        for operation, own in zip(run.group, images, strict=True):
            mix = np.array([0.0, 0.0, 0.0, run.shares[2]])
            for share, axis in zip(run.shares, ((1, 0), (0, 1)), strict=False):
                u, v = operation.inverse.apply(*axis)
                mix[:3] += share * np.array([u * u, v * v, 2 * u * v])
            by_site.append(np.tensordot(mix, tensor[:, :, own], 1) / self._bulk_power)
        power = np.array(by_site)
        return {
            "intensity": power[:, :-1].mean(axis=2).astype(np.float32),
            "sites": power[:, -1].mean(axis=0).astype(np.float32),
            "cosine": self._density(wave, 2 * np.pi / np.array(run.problem.wavelengths), dt)[1],
        }

    def watched_intensity(self, wave: Wave, times: Floats, values: Complexes, dt: float) -> float:
        """What the stop rule follows. Fitting the modes is costly, and a faint tail does not need it.

        Crowded modes are followed without their tail, so that the run goes on until that is small.
        """
        samples, first_free = values.reshape(len(values), -1) @ self._mixtures, self._first_free(times)
        to_come = share_to_come(samples, first_free)
        if to_come > _FAINT_TAIL and not (fit := self.ringing(times, values)).is_crowded(first_free):
            return self._rough_intensity(wave, fit.projected(self._mixtures), dt)
        mixed = Ringing.cut_off(samples, float(times[1] - times[0]), 2 * np.pi / self.pulse.wavelength)
        return self._rough_intensity(wave, mixed, dt) * (1 + (to_come if to_come <= _FAINT_TAIL else 0))

    def final_ringing(self, wave: Wave, times: Floats, values: Complexes, dt: float) -> tuple[Ringing, float]:
        """The middle one of three fits to records of different length, and how far their intensities differ.

        Now and then a single fit finds a line that is not there. Fits of crowded modes err upwards, and so
        does their fading beside a wave's cut-off, where the tail is no sum of modes: the lesser is taken.
        """

        def intensity(ringing: Ringing) -> float:
            return self._rough_intensity(wave, ringing.projected(self._mixtures), dt)

        fits = [self.ringing(times, values[: max(len(values) - less, 1)]) for less in (0, 3, 6)]
        found = np.array([intensity(fit) for fit in fits])
        if sum(fit.is_crowded(self._first_free(times)) for fit in fits) > 1:
            cut_off = Ringing.cut_off(fits[0].samples, fits[0].interval, fits[0].carrier)
            fading = cut_off.fading(self._first_free(times))
            if (faded := intensity(fading)) < np.median(found):
                return fading, _SLOWING * (faded - intensity(cut_off))
        return fits[int(np.argsort(found)[1])], math.copysign(np.ptp(found) / 2, found[0] - found[-1])

    def _first_free(self, times: Floats) -> int:
        return int(np.searchsorted(times, self.pulse.duration))

    def _rough_intensity(self, wave: Wave, mixed: Ringing, dt: float) -> float:
        """A quick stand-in for the spectrum-weighted intensity, from a few fixed mixtures of the probes."""
        omega, weights = self._quadrature(mixed)
        binning = self._binning(omega, weights)
        density, cosine = self._density(wave, omega, dt)
        power = np.sum(abs(mixed.transform(omega)) ** 2, axis=1) / self._bulk_power.mean()
        return float(
            self.run.blurred_weights @ binning @ (power * density * self._solid_angle(omega, cosine, dt))
        )

    @cached_property
    def typical_intensity(self) -> float:
        """Of one polarisation along the normal of a bare half-space, but for its reflection."""
        contrast = float(self._outer_eps(2 * np.pi / self.run.problem.centre) / self._host_eps.mean())
        return 3 / (8 * math.pi) * math.pow(contrast, 1.5)

    @cached_property
    def _mixtures(self) -> Complexes:
        count, (x, y, z) = len(self._images[0]), self.run.shares
        size = np.zeros((len(self.probes), 3, 1))
        size[:count, :, 0] = np.sqrt(np.array([(x + y) / 2, (x + y) / 2, z]) / count / _WATCHED_CHANNELS)
        phases = np.random.default_rng(0).random((len(self.probes), 3, _WATCHED_CHANNELS))
        return np.asarray((size * np.exp(2j * np.pi * phases)).reshape(-1, _WATCHED_CHANNELS))

    @cached_property
    def _host_eps(self) -> Floats:
        problem = self.run.problem
        return np.array([float(m.permittivity(problem.centre).real) for m in problem.materials])[
            list(self.run.hosts)
        ]

    @cached_property
    def _bulk_power(self) -> Floats:
        """Of each site's dipole in its own medium, over ω², with the excess that its stencil leaves."""
        domain = self.run.problem.domain
        dz = np.diff(domain.z)[np.searchsorted(domain.z, np.array(self.run.sites)[:, 2]) - 1]
        steps = np.array(np.broadcast_arrays(*self._steps, dz))
        squares = (np.mean if self.run.order == 2 else np.min)(steps**2, axis=0)
        excess = self._host_eps * (2 * np.pi / self.run.problem.centre) ** 2 * squares / 8
        return np.asarray(np.sqrt(self._host_eps) / (12 * np.pi) * (1 + excess))

    def _outer_eps(self, omega: Floats | float, dt: float = 0.0) -> Floats:
        problem = self.run.problem
        return problem.materials[problem.layers.regions[self._end]].permittivity(2 * np.pi / omega, dt).real

    def _on_grid(self, wave: Wave) -> Floats:
        return np.asarray(2 / self._steps * np.sin(self.bloch_vector(wave)[:2] * self._steps / 2))

    def _density(self, wave: Wave, omega: Floats, dt: float) -> tuple[Floats, Floats]:
        """The power for a unit area of wave vectors and a unit |transform|², over ω²; and cos θ."""
        domain, lateral = self.run.problem.domain, self._on_grid(wave)
        on_grid, index = 2 / dt * np.sin(omega * dt / 2), np.sqrt(self._outer_eps(omega, dt))
        cosine = np.sqrt(np.maximum(1 - lateral @ lateral / (index * on_grid) ** 2, 0))
        held = np.maximum(cosine, GRAZING_COSINE / 2)
        admittance = index * (held if wave.polarization == "s" else 1 / held)
        # E and H are half a cell apart, which the matched widths undo at one angle. The grid's wave vectors
        # crowd together away from the normal.
        step = np.diff(domain.z)[self._end]
        half_phases = np.broadcast_arrays(index * on_grid * cosine * step, *(lateral * self._steps))
        along_z, along_x, along_y = np.sqrt(np.maximum(1 - np.square(half_phases) / 4, 0))
        along_z = along_z / math.sqrt(1 - self.run.problem.kz_squared[self._end] * step**2 / 4)
        width = self.pulse.bandwidth * 2 * np.pi / self.pulse.wavelength
        source = 2 * np.pi / width**2 * np.exp(-(((omega - 2 * np.pi / self.pulse.wavelength) / width) ** 2))
        density = admittance * along_z / (along_x * along_y * 8 * np.pi**2 * source * on_grid**2)
        return density * (cosine > GRAZING_COSINE / 2), cosine

    def _solid_angle(self, omega: Floats, cosine: Floats, dt: float) -> Floats:
        """The area of wave vectors for each steradian."""
        return np.asarray(self._outer_eps(omega, dt) * (2 / dt * np.sin(omega * dt / 2)) ** 2 * cosine)

    def _correction(self, wave: Wave, omega: Floats, fields: Complexes) -> tuple[Floats, Floats]:
        run, domain, (probes, images) = self.run, self.run.problem.domain, self._images
        if not run.problem.mesh:
            return np.ones(omega.size), np.ones(omega.size)
        steps, bloch = np.array([domain.dx, domain.dy]), self._narrowing * self.bloch_vector(wave)[:2]
        orders = Orders(bloch, steps * domain.shape[:2], steps, self._narrowing, run.lattice == "hexagonal")
        x, y, z = run.shares
        at_sites = fields.reshape(omega.size, -1, 3)[:, images[0]] * np.sqrt([(x + y) / 2, (x + y) / 2, z])
        return orders.correction(probes[images[0]], self._host_eps, omega, at_sites)

    def _quadrature(self, ringing: Ringing, margin: float = 0.0) -> tuple[Floats, Floats]:
        bins = self.run.problem.wavelengths
        spacing = np.pi * (bins[1] - bins[0]) / bins[-1] ** 2
        low, high = 2 * np.pi / bins[-1] * (1 - margin), 2 * np.pi / bins[0] * (1 + margin)
        return ringing.quadrature(low, high, spacing)

    def _binning(self, omega: Floats, weights: Floats, detuning: Floats | float = 1.0) -> Floats:
        """The matrix [bin, frequency] that averages over triangular bins, once the light is moved."""
        bins = np.array(self.run.problem.wavelengths)

        def shares(wavelengths: Floats) -> Floats:
            near = np.maximum(1 - abs(wavelengths - bins[:, None]) / (bins[1] - bins[0]), 0)
            return np.asarray(near * weights / omega**2)

        on_grid = 2 * np.pi / omega
        return np.asarray(shares(on_grid / detuning) / shares(on_grid).sum(axis=1, keepdims=True))
