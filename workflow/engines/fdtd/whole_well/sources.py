"""Sets of dipoles whose powers, averaged, are those of the well.

With random signs the cross terms between dipoles average to zero. They are small in each run already if the
dipoles are further apart than the light that escapes can tell, or further apart in time than it is coherent.
A small device has so few modes that it is cheaper to drive each of a complete set of patterns once.

Mirror planes need no symmetric source: the mean over electric and magnetic walls is the power of one dipole.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from outcouple.geometry import region_at
from outcouple.solver import Dipoles
from outcouple.solver.arrays import Bools, Floats
from outcouple.workflow.led.area import even_points

if TYPE_CHECKING:
    from outcouple.workflow.engines.fdtd.whole_well.run import Sheet, WellRun

_SPACING = 1.15  # of a lattice, in wavelengths of the top medium. The far fields of neighbours are orthogonal
_GAP = 1.77  # between two lattices in time, in units of 1 / (2π × the spectrum's standard deviation)
_MOST_SLOTS = 16
_INCOHERENT = 0.01  # the degree of coherence that counts as none
_FEWEST_DIPOLES = 16  # of a sheet, in a run
_SCATTER = 0.15  # of one solve with delays, times the side of the solved area in wavelengths
_SUBCELLS = 4  # a side, to measure the area that a node stands for
_PAST_THE_LIGHT_LINE = 1.25  # walls scatter waves that cannot travel. So far out, 0.2% of the power is left
_OVERSAMPLING = 1.5  # of the waves from which the patterns are made
_ROUNDING = 1e-18  # of a sheet's strength
_CONCENTRATION = 0.05  # a wave pattern with less of its square on the well is left to the random remainder


@dataclass(frozen=True)
class Sources:
    run: WellRun

    @cached_property
    def classes(self) -> list[str]:
        """For each choice of walls on the mirror planes, the axes whose wall is electric."""
        return ["".join(own) for own in product(*(("", axis) for axis in self.run.mirrors))]

    @cached_property
    def delays(self) -> Floats:
        """As many as double a run's time, and as its wavelengths can tell apart."""
        run = self.run
        own = np.array(run.weights) > 0
        frequencies, weights = 1 / np.array(run.problem.wavelengths)[own], np.array(run.weights)[own]
        if weights.size < 2:
            return np.zeros(1)
        gap = _GAP / (2 * np.pi * math.sqrt(weights @ (frequencies - weights @ frequencies) ** 2))
        longest = min(run.expected_time, 1 / abs(np.diff(frequencies)).max() - gap)
        return gap * np.arange(max(1, min(_MOST_SLOTS, int(longest / gap) + 1)))

    @cached_property
    def is_incoherent(self) -> bool:
        """By the end of the shortest solve. Until then a resonance may make a faint source a bright one."""
        run = self.run
        times = np.linspace(0.5, 0.6, 20) * run.expected_time
        coherence = abs(np.exp(2j * np.pi * times[:, None] / run.problem.wavelengths) @ run.weights)
        return all(run.weights) and bool(coherence.max() < _INCOHERENT)  # A listed wavelength never is.

    def scattered(self, random: np.random.Generator) -> Dipoles:
        """For each sheet and each delay a hexagonal lattice, at a random place and angle."""
        parts = []
        for sheet in self.run.sheets:
            points, delays = self._lattices(sheet, random)
            while not len(points):
                points, delays = self._lattices(sheet, random)
            signs = random.choice((-1.0, 1.0), len(points))
            parts.append((sheet, self.snapped(sheet, points), signs / math.sqrt(len(points)), delays))
        return self._joined(parts)

    def _lattices(self, sheet: Sheet, random: np.random.Generator) -> tuple[Floats, Floats]:
        problem, (low, high) = self.run.problem, self._solved_bounds(sheet)
        index = math.sqrt(
            max(float(problem.materials[problem.layers.regions[-1]].permittivity(problem.centre).real), 1)
        )
        area = sheet.size / len(self.classes) * self.delays.size / _FEWEST_DIPOLES
        spacing = min(_SPACING * problem.centre / index, math.sqrt(area / math.sin(math.pi / 3)))
        reach = math.ceil(math.dist(low, high) / spacing / math.sqrt(3)) + 1
        # The lattices of one run fill one another's gaps.
        shifts = (even_points(self.delays.size) + random.random(2)) % 1
        i, j = (
            np.indices((2 * reach + 1,) * 2).reshape(2, 1, -1)
            - reach
            + random.permutation(shifts).T[..., None]
        )
        turned = (spacing * (i + j * np.exp(1j * np.pi / 3)) * np.exp(2j * np.pi * random.random())).ravel()
        points = np.column_stack([turned.real, turned.imag]) + (low + high) / 2
        kept = np.all(points >= low, axis=1) & self.emits(sheet, points)
        return points[kept], np.repeat(self.delays, i.shape[1])[kept]

    @cached_property
    def expected_draws(self) -> float:
        """Of scattered dipoles, to reach the accuracy. It is a first guess, which their scatter replaces."""
        solved = max(sheet.size for sheet in self.run.sheets) / len(self.classes) / self.run.problem.centre**2
        return (2 * _SCATTER / self.run.accuracy) ** 2 / solved * (1 if self.delays.size > 1 else 4)

    @cached_property
    def expected_patterns(self) -> float:
        """Over all sheets and classes, by Weyl's law."""
        roots = self._band_limit * np.sqrt([sheet.size for sheet in self.run.sheets])
        return float(np.sum(roots**2 / (4 * np.pi) + roots * math.sqrt(len(self.classes)) / 2))

    @cached_property
    def patterns(self) -> list[tuple[str, int, int]]:
        """The class, the sheet and the column of each."""
        return [(*key, column) for key, basis in self._bases.items() for column in range(basis.shape[1])]

    def pattern(self, electric: str, number: int, column: int) -> Dipoles:
        nodes, shares = self._nodes[number]
        amplitudes = np.sqrt(shares) * self._bases[electric, number][:, column]
        return self._joined([(self.run.sheets[number], nodes, amplitudes, 0 * shares)])

    def remainder(self, electric: str, random: np.random.Generator) -> Dipoles:
        """Random signs on all nodes, less their part in the patterns."""
        parts = []
        for number, (nodes, shares) in enumerate(self._nodes):
            basis, signs = self._bases[electric, number], random.choice((-1.0, 1.0), len(nodes))
            amplitudes = np.sqrt(shares) * (signs - basis @ (signs @ basis))
            parts.append((self.run.sheets[number], nodes, amplitudes, 0 * shares))
        return self._joined(parts)

    def is_silent(self, source: Dipoles, electric: str) -> bool:
        """In a well of a few nodes, the patterns may leave nothing, or only dipoles that a wall cancels."""
        positions, moments = np.asarray(source.positions), np.asarray(source.moments)
        counts = np.linalg.norm(moments, axis=1) ** 2 > _ROUNDING * min(
            own.strength for own in self.run.sheets
        )
        for axis in map("xy".index, electric):
            counts &= (positions[:, axis] != 0) | (moments[:, axis] != 0)
        return not counts.any()

    def emits(self, sheet: Sheet, points: Floats) -> Bools:
        """A point whose nearest node is in a metal is left out."""
        problem, alive = self.run.problem, sheet.area.emits(self.run.scene, points)
        is_metal = np.array([material.is_metal(problem.centre) for material in problem.materials])
        if is_metal.any():
            nodes = np.column_stack([self.snapped(sheet, points[alive]), np.full(alive.sum(), sheet.area.z)])
            alive[alive] = ~is_metal[region_at(self.run.scene, nodes)]
        return alive

    def snapped(self, sheet: Sheet, points: Floats) -> Floats:
        """To where the grid has the field along the dipoles, so that all have the same bulk power."""
        offsets = [0.5 * (sheet.axis == axis) for axis in "xy"]
        return np.asarray((np.floor(points / self._steps - offsets + 0.5) + offsets) * self._steps)

    @property
    def _steps(self) -> Floats:
        return np.array([self.run.problem.domain.dx, self.run.problem.domain.dy])

    @property
    def _band_limit(self) -> float:
        return _PAST_THE_LIGHT_LINE * 2 * math.pi * self.run.problem.highest_index / self.run.problem.centre

    def _solved_bounds(self, sheet: Sheet) -> Floats:
        bounds = sheet.area.bounds
        bounds[0, [axis in self.run.mirrors for axis in "xy"]] = 0
        return bounds

    @cached_property
    def _nodes(self) -> list[tuple[Floats, Floats]]:
        """For each sheet: the nodes, and the share of its area that is nearest to each."""
        found: list[tuple[Floats, Floats]] = []
        fine = self._steps / _SUBCELLS
        for sheet in self.run.sheets:
            low, high = self._solved_bounds(sheet) / fine
            lines = (np.arange(math.floor(a), math.ceil(b)) + 0.5 for a, b in zip(low, high, strict=True))
            points = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, 2) * fine
            nearest = self.snapped(sheet, points[self.emits(sheet, points)])
            nodes, counts = np.unique(nearest, axis=0, return_counts=True)
            found.append((nodes, counts / counts.sum()))
        return found

    @cached_property
    def _bases(self) -> dict[tuple[str, int], Floats]:
        """Orthonormal columns over a sheet's nodes, which span the waves that can travel in the stack."""
        bases = {}
        for electric, (number, sheet) in product(self.classes, enumerate(self.run.sheets)):
            (nodes, shares), waves, squares = self._nodes[number], [], []
            for axis, along, (low, high) in zip("xy", nodes.T, sheet.area.bounds.T, strict=True):
                step = min(2 * np.pi / (_OVERSAMPLING * (high - low)), self._band_limit / 3)
                numbers = np.arange(step / 2, self._band_limit, step)
                is_even = (axis in electric) == (axis == sheet.axis)
                shapes = [np.cos if is_even else np.sin] if axis in self.run.mirrors else [np.cos, np.sin]
                phases = np.outer(along, numbers)
                waves.append(
                    np.hstack([shape(phases) for shape in shapes]) * math.sqrt(2 * step / np.pi / len(shapes))
                )
                squares.append(np.tile(numbers**2, len(shapes)))
            first, second = np.nonzero(np.add.outer(*squares) < self._band_limit**2)
            columns = (
                waves[0][:, first]
                * waves[1][:, second]
                * np.sqrt(shares * sheet.size / len(self.classes))[:, None]
            )
            concentrations, mixes = np.linalg.eigh(columns.T @ columns)
            kept = np.flatnonzero(concentrations > _CONCENTRATION)[::-1]
            bases[electric, number] = columns @ (mixes[:, kept] / np.sqrt(concentrations[kept]))
        return bases

    def _joined(self, parts: list[tuple[Sheet, Floats, Floats, Floats]]) -> Dipoles:
        """From each sheet's points, amplitudes and delays."""
        rows = [
            (
                np.column_stack([points, np.full(len(points), sheet.area.z)]),
                np.outer(amplitudes * math.sqrt(sheet.strength), np.eye(3)["xyz".index(sheet.axis)]),
                delays,
                np.full(len(points), sheet.permittivity),
            )
            for sheet, points, amplitudes, delays in parts
        ]
        positions, moments, delays, hosts = map(np.concatenate, zip(*rows, strict=True))
        return Dipoles(positions, moments, delays, self.run.order, hosts)
