"""Sums over the spectrum and the Brillouin zone, by scrambled Sobol points.

Each sum is taken `REPLICATES` times with independent scrambles, whose scatter gives its error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.rcwa.bloch import BlochSolver, Samples
from outcouple.solver.rcwa.waves import Damping

REPLICATES = 16
# The columns of a tally. The cone is the top's power within each whole degree, and the accounts follow it.
WORK, BOUND, BOTTOM, TOP, GUIDED = range(5)
CONE = slice(5, 95)
ACCOUNTS = slice(95, None)
_FLATTENING = 0.6  # wavelengths are drawn by this power of the spectrum, so that its tails get some
_SPECTRUM_POINTS = 2049
_CHUNK = 512  # points of each replicate that are solved at once
_BLOCK = 16  # points that are pooled for a covariance, so that it shows the lines and not the trend
_POOLED = 500  # samples for a point of a spectrum
_KEPT_SAMPLES = 16_384

# One wavelength; or ascending wavelengths, and the power per unit of wavelength at each.
Spectrum: TypeAlias = float | tuple[ArrayLike, ArrayLike]


class Wavelengths:
    """Draws from a spectrum."""

    def __init__(self, spectrum: Spectrum) -> None:
        lengths, density = (
            np.atleast_1d(np.asarray(own, float))
            for own in (spectrum if isinstance(spectrum, tuple) else (spectrum, 1))
        )
        is_sound = lengths.shape == density.shape and np.all(np.diff(lengths) > 0) and np.all(density >= 0)
        if not (is_sound and 0 < lengths[0] <= lengths[-1] < math.inf and 0 < density.max() < math.inf):
            raise SetupError("A spectrum is a wavelength, or ascending wavelengths with a power for each.")
        self.band = float(lengths[0]), float(lengths[-1])
        self._edges = np.linspace(*self.band, _SPECTRUM_POINTS)
        power = np.interp((self._edges[1:] + self._edges[:-1]) / 2, lengths, density)
        drawn = np.maximum(power, 1e-6 * power.max()) ** _FLATTENING
        self._cumulative = np.r_[0, np.cumsum(drawn)] / drawn.sum()
        centre = np.average(self._edges[1:], weights=power)
        self.width = float(
            np.sqrt(np.average((self._edges[1:] / centre - 1) ** 2, weights=power))
        )  # relative
        self._weights = power / power.sum() / (drawn / drawn.sum())

    @property
    def is_line(self) -> bool:
        return self.band[0] == self.band[1]

    def draw(self, shares: Floats) -> tuple[Floats, Floats]:
        """Wavelengths, and weights whose mean is 1."""
        bins = np.searchsorted(self._cumulative[1:-1], shares, side="right")
        return np.interp(shares, self._cumulative, self._edges), self._weights[bins]


@dataclass(frozen=True)
class Points:
    wavelengths: Floats
    bloch: Floats
    in_spectrum: Floats  # the weights, each with a mean of 1
    in_zone: Floats

    @classmethod
    def of(
        cls, unit: Floats, solver: BlochSolver, spectrum: Wavelengths, cone_deg: float | None = None
    ) -> "Points":
        """From [point, 3] in the unit cube. Half of them fall near the light cone, however small it is.

        With a narrow `cone_deg`, a third fall near that cone, and a third near the rest of the light cone.
        """
        lattice, shortest = solver.crystal.lattice, spectrum.band[0]
        media = [float(solver.outer_permittivity(side, shortest)) for side in (0, -1)]
        scale = (2 * math.pi / shortest / lattice.zone_inradius) ** 2
        areas = [0, min(min(filter(None, media), default=math.inf) * scale, 0.5), 1]
        aimed = media[1] * scale * math.sin(math.radians(math.ceil(cone_deg or 0))) ** 2
        if 0 < aimed < areas[1] / 3:
            areas.insert(1, aimed)
        parts = len(areas) - 1
        outwards = np.interp(unit[:, 0] * parts, range(parts + 1), areas)
        wavelengths, weights = spectrum.draw(unit[:, 2])
        bloch = lattice.zone_points(outwards, unit[:, 1], solver.folds == lattice.folds)
        return cls(wavelengths, bloch, weights, parts * np.diff(areas)[(unit[:, 0] * parts).astype(int)])


def sobol(seed: Sequence[int]) -> Any:
    from scipy.stats import qmc

    return qmc.Sobol(3, seed=np.random.default_rng(seed))


class Stream:
    """Solves the same points in several ways, its `terms`, and keeps their sums apart."""

    def __init__(
        self,
        terms: Sequence[tuple[BlochSolver, Damping]],
        spectrum: Wavelengths,
        seed: Sequence[int],
        grid: Floats | None = None,
        cone_deg: float | None = None,
    ) -> None:
        """With a `grid` of wavelengths, it also keeps spectra and its first samples."""
        self.terms, self._spectrum, self._grid, self._cone_deg = terms, spectrum, grid, cone_deg
        self._sequences = [sobol([*seed, replicate]) for replicate in range(REPLICATES)]
        self.count = 0  # of each replicate
        columns = ACCOUNTS.start + 2 * len(terms[0][0].crystal.layers)
        self._sums = np.zeros((len(terms), REPLICATES, columns))
        self._with_total = np.zeros(columns)
        self._blocks, self._block_sums = 0, np.zeros(columns)
        self._spectra = np.zeros((len(terms), 0 if grid is None else len(grid), columns))
        self._coverage = np.zeros(self._spectra.shape[1])
        self.kept: list[tuple[Points, Samples]] = []

    @property
    def cost(self) -> float:
        """Of one more point in each replicate."""
        return REPLICATES * sum(solver.cost for solver, _ in self.terms)

    @property
    def means(self) -> Floats:
        """[term, replicate, column]"""
        return self._sums / self.count

    @property
    def spectra(self) -> Floats:
        """[term, wavelength, column]: means round each wavelength of the grid, wider where few fell."""
        places = np.arange(len(self._coverage))
        kernels = np.maximum(1 - abs(places[:, None] - places) / (places[:, None, None] + 1), 0)
        is_enough = kernels @ self._coverage >= min(_POOLED, self._coverage.sum() / 5)
        chosen = kernels[is_enough.argmax(axis=0), places]
        return np.asarray(chosen @ self._spectra / np.maximum(chosen @ self._coverage, 1e-300)[:, None])

    @property
    def covariance(self) -> Floats:
        """Of each column with the total, in the first term."""
        mean = self._block_sums / self._blocks
        return np.asarray(self._with_total / self._blocks - mean * total(mean))

    def grow_to(self, count: int) -> None:
        while self.count < count:
            added = min(count - self.count, _CHUNK)
            unit = np.concatenate([sequence.random(added) for sequence in self._sequences])
            self._add(Points.of(unit, self.terms[0][0], self._spectrum, self._cone_deg))
            self.count += added

    def _add(self, points: Points) -> None:
        tallies = []
        for solver, damping in self.terms:
            samples = solver.solve(points.wavelengths, points.bloch, damping)
            tallies.append(_tally(solver, samples, points.wavelengths) * points.in_zone[:, None])
        if self._grid is not None:
            nearness = np.array(
                [np.interp(points.wavelengths, self._grid, own) for own in np.eye(len(self._grid))]
            )
            self._spectra += [nearness @ tally for tally in tallies]
            self._coverage += nearness @ points.in_zone
            if len(self.terms) == 1 and self.count * REPLICATES < _KEPT_SAMPLES:
                self.kept.append((points, samples))
        weighted = (np.array(tallies) * points.in_spectrum[:, None]).reshape(
            len(tallies), REPLICATES, -1, self._sums.shape[2]
        )
        self._sums += weighted.sum(axis=2)
        own = weighted[0]
        blocks = own.reshape(-1, math.gcd(_BLOCK, own.shape[1]), own.shape[2]).mean(axis=1)
        self._blocks += len(blocks)
        self._block_sums += blocks.sum(axis=0)
        self._with_total += total(blocks) @ blocks


def total(tally: Floats) -> Floats:
    """The sum of the channels."""
    return np.asarray(tally[..., [BOTTOM, TOP, GUIDED]].sum(axis=-1) + tally[..., ACCOUNTS].sum(axis=-1))


def _tally(solver: BlochSolver, samples: Samples, wavelengths: Floats) -> Floats:
    """[sample, column]"""
    count, degrees = len(wavelengths), CONE.stop - CONE.start
    leaving = samples.leaving.sum(axis=(1, 3))
    sample, order = np.nonzero(leaving[:, 1])
    sines = np.hypot(*samples.directions[sample, order].T) / np.sqrt(
        solver.outer_permittivity(-1, wavelengths)[sample]
    )
    degree = np.minimum(np.degrees(np.arcsin(np.minimum(sines, 1))).astype(int), degrees - 1)
    cone = np.bincount(sample * degrees + degree, leaving[sample, 1, order], count * degrees)
    return np.column_stack(
        [
            *(own.sum(axis=1) for own in (samples.work, samples.bound)),
            leaving.sum(axis=2),
            samples.guided.sum(axis=1),
            cone.reshape(count, degrees).cumsum(axis=1),
            samples.absorbed.sum(axis=1).reshape(count, -1),
        ]
    )
