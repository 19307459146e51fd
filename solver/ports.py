"""Microstrip ports and S-parameters.

A port measures its line's voltage and current on one plane. One solve for each port gives the matrices V and
I, as [port, solve], and S = (V - Z I)(V + Z I)⁻¹ for the reference impedance Z. That holds whatever ends the
lines, so neither an echo from the absorber nor the lines' own impedance enters S.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Complexes, Floats
from outcouple.solver.boundaries import Absorber, Boundaries
from outcouple.solver.domain import Domain
from outcouple.solver.errors import SetupError
from outcouple.solver.execution import Execution
from outcouple.solver.grid import AXES, Box, Grid
from outcouple.solver.medium import Medium
from outcouple.solver.monitors.recording import Monitor, Recording, checked_wavelengths
from outcouple.solver.simulation import ABSORBING, Simulation
from outcouple.solver.sources import Drive, Source
from outcouple.solver.stopping import Settled, Steps
from outcouple.solver.taps import Taps
from outcouple.solver.time_loop import ANYWHERE, UNTIL_SETTLED, run
from outcouple.solver.touchstone import touchstone_text
from outcouple.solver.waveforms import DifferentiatedGaussian

LIGHT_SPEED_M_PER_S, VACUUM_IMPEDANCE_OHM = 299_792_458.0, 376.730313
# The source's near field must have died away at the port's plane: this many substrate heights from it.
LEAST_FEED = 5


@dataclass(frozen=True)
class MicrostripPort:
    """A plane across a strip that comes out of an absorber and runs in `direction` into the circuit.

    `strip` is the line in which the plane cuts the strip, as Box(x=(left, right), y=plane, z=height).
    """

    strip: Box
    direction: str
    ground: float = 0.0  # its z


@dataclass(frozen=True, eq=False)
class SParameters:
    """`s` is [frequency, to port, from port]. As in circuit theory, it is for fields that vary as exp(+jωt)."""

    frequencies_hz: Floats
    s: Complexes
    impedance_ohm: float
    settled: bool  # False if a solve ended at its cap or after a fixed number of steps

    def write_touchstone(self, path: str | Path) -> Path:
        """Write a Touchstone file. Readers take the number of ports from its suffix, which is added if missing."""
        path, suffix = Path(path), f".s{self.s.shape[1]}p"
        if path.suffix.lower() != suffix:
            path = path.with_name(path.name + suffix)
        path.write_text(touchstone_text(self.frequencies_hz, self.s, self.impedance_ohm), encoding="ascii")
        return path


def s_parameters(
    grid: Grid,
    medium: Medium,
    ports: Sequence[MicrostripPort],
    frequencies_hz: ArrayLike,
    *,
    unit_m: float,
    boundaries: Boundaries = ABSORBING,
    impedance_ohm: float = 50.0,
    until: Steps | Settled = UNTIL_SETTLED,
    execution: Execution = ANYWHERE,
) -> SParameters:
    """Drive each port in turn. `unit_m` is the grid's unit of length, such as 1e-3 for mm."""
    frequencies = np.atleast_1d(np.asarray(frequencies_hz, dtype=float))
    if frequencies.ndim != 1 or not (frequencies.size and np.all(np.diff([0, *frequencies, np.inf]) > 0)):
        raise SetupError("`frequencies_hz` must be a list of positive numbers that increase.")
    if not (ports and 0 < unit_m < np.inf and 0 < impedance_ohm < np.inf):
        raise SetupError("S-parameters need a port, and a positive `unit_m` and `impedance_ohm`.")
    if execution.communicator is not None:
        raise SetupError("S-parameters are solved in one process: use `devices` in place of a communicator.")
    wavelengths = LIGHT_SPEED_M_PER_S / unit_m / frequencies
    # The highest frequency lies 2.5 standard deviations out, where the spectrum has a fifth of its peak.
    waveform = DifferentiatedGaussian(2.5 * wavelengths.min() / (2 * np.pi))
    meter = _Meter(ports, wavelengths, impedance_ohm / VACUUM_IMPEDANCE_OHM)
    results = [
        run(Simulation(grid, medium, waveform, [_Feed(port)], {"ports": meter}, boundaries), until, execution)
        for port in ports
    ]
    # Each is [frequency, solve, port], the transpose of the matrix in the formula.
    voltage, drop = np.moveaxis(np.stack([result["ports"] for result in results], axis=1), -1, 0)
    s = np.linalg.solve(voltage + drop, voltage - drop).swapaxes(1, 2)
    settled = all(result.stop_reason == "settled" for result in results)
    return SParameters(frequencies, s.conj(), impedance_ohm, settled)


class _Line:
    """A port on the grid. Indices are given as (across, along, z)."""

    def __init__(self, port: MicrostripPort, domain: Domain) -> None:
        if port.direction not in ("+x", "-x", "+y", "-y") or domain.grid.dimensions != 3:
            raise SetupError(f"{port} needs a 3-D grid, and a direction of '+x', '-x', '+y' or '-y'.")
        self.domain, self.along = domain, AXES.index(port.direction[1])
        self.across, self.forward = 1 - self.along, 1 if port.direction[0] == "+" else -1
        spans = (port.strip.node_range(domain.grid, a) for a in (self.across, self.along, 2))
        (self.left, self.right), (self.plane, far), (self.height, top) = spans
        self.ground = domain.grid.nearest_node(2, port.ground)
        if self.plane != far or self.height != top or not self.ground < self.height < domain.axes[2].interior[1]:
            raise SetupError(f"{port}: give the strip one {AXES[self.along]}, and one z above the ground.")
        first, last = domain.axes[self.across].interior
        if not first < self.left <= self.right < last:
            raise SetupError(f"{port}: the strip must lie inside the grid, clear of the absorbers at its sides.")
        axis, end = domain.axes[self.along], int(self.forward < 0)
        if not isinstance(axis.faces[end], Absorber):
            raise SetupError(f"{port}: its line must come out of an absorber, not a {axis.faces[end]!r} face.")
        self.feed = axis.interior[end] + self.forward
        least = LEAST_FEED * (domain.axes[2].nodes[self.height] - domain.axes[2].nodes[self.ground])
        clear = self.forward * (axis.nodes[self.plane] - axis.nodes[self.feed]) >= least
        if not (clear and axis.interior[0] < self.plane < axis.interior[1]):
            raise SetupError(f"{port}: put its plane between the absorbers, {least:g} or more from its own.")
        self._check_strip(port)

    def _check_strip(self, port: MicrostripPort) -> None:
        cells = np.arange(min(self.feed, self.plane - 1), max(self.feed, self.plane + 1))
        nodes = np.arange(self.left - 1, self.right + 2)
        taps, medium = self.taps(self.along, nodes[:, None], cells, self.height, 1, 0), self.domain.medium
        metals = [material.is_metal(1 / self.domain.waveform.centre) for material in medium.materials]
        metal = (medium.at(self.along, taps.i, taps.j, taps.k) @ metals > 0).reshape(nodes.size, -1)
        if not metal[1:-1].all() or metal[[0, -1]].any():
            raise SetupError(f"{port}: the medium has no strip of just this width from the absorber to its plane.")

    def taps(
        self, component: int, across: ArrayLike, along: ArrayLike, z: ArrayLike, weight: ArrayLike, slot: int
    ) -> Taps:
        return Taps.of(component, (across, along, z) if self.along else (along, across, z), weight, slot)

    def voltage(self, slot: int) -> Taps:
        """-∫ Ez dz from the ground to the middle of the strip."""
        middle = np.array([[(self.left + self.right) // 2], [(self.left + self.right + 1) // 2]])
        cells = np.arange(self.ground, self.height)
        return self.taps(2, middle, self.plane, cells, -self.domain.grid.steps(2)[cells] / 2, slot)

    def current(self, slot: int) -> Taps:
        """∮ H·dl half a cell outside the strip, interpolated from the two planes of H beside the port's."""
        planes, nodes = np.array([[self.plane - 1], [self.plane]]), np.arange(self.left, self.right + 1)
        steps = self.domain.grid.steps(self.along)[planes]
        share = steps[::-1] / steps.sum() * self.forward * (1 if self.along else -1)
        widths = share * self.domain.axes[self.across].widths(False)[nodes]
        rise = share * self.domain.axes[2].widths(False)[self.height]
        return Taps.joined(
            [
                self.taps(3 + self.across, nodes, planes, self.height, widths, slot),
                self.taps(3 + self.across, nodes, planes, self.height - 1, -widths, slot),
                self.taps(5, self.left - 1, planes, self.height, rise, slot),
                self.taps(5, self.right, planes, self.height, -rise, slot),
            ]
        )


@dataclass(frozen=True)
class _Feed(Source):
    """A vertical current under the strip, a cell from the absorber. Waves pass through it."""

    port: MicrostripPort

    def drive(self, domain: Domain) -> Drive:
        line = _Line(self.port, domain)
        nodes, cells = np.arange(line.left, line.right + 1), np.arange(line.ground, line.height)
        return Drive(line.taps(2, nodes[:, None], line.feed, cells, 1, 0))


@dataclass(frozen=True, eq=False)
class _Meter(Monitor):
    """V and Z I, as [wavelength, port, 2]. They are of one size, so the stop rule weighs them alike."""

    ports: Sequence[MicrostripPort]
    wavelengths: Floats
    impedance: float  # over that of vacuum

    def recording(self, domain: Domain, sources: Sequence[Source]) -> Recording:
        parts = []
        for number, port in enumerate(self.ports):
            line = _Line(port, domain)
            parts += [line.voltage(2 * number), line.current(2 * number + 1).scaled(self.impedance)]
        return _Readings(domain, Taps.joined(parts), len(parts), checked_wavelengths(domain, self.wavelengths))


class _Readings(Recording):
    def finish(self, total: Array, xp: Any) -> Array:
        return self.for_user(total.reshape(*total.shape[:2], -1, 2))
