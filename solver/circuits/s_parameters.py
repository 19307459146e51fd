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
from outcouple.solver.circuits.microstrip import Line, MicrostripPort
from outcouple.solver.circuits.touchstone import touchstone_text
from outcouple.solver.errors import SetupError
from outcouple.solver.monitors.recording import Monitor, Recording, checked_wavelengths
from outcouple.solver.parallel.execution import Execution
from outcouple.solver.sources.currents import Drive, Source
from outcouple.solver.stepping.simulation import Simulation
from outcouple.solver.stepping.stopping import Settled, Steps
from outcouple.solver.stepping.time_loop import ANYWHERE, UNTIL_SETTLED, run
from outcouple.solver.waveforms import DifferentiatedGaussian
from outcouple.solver.yee.boundaries import Absorber, Boundaries
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import Grid
from outcouple.solver.yee.medium import Medium
from outcouple.solver.yee.taps import Taps

LIGHT_SPEED_M_PER_S, VACUUM_IMPEDANCE_OHM = 299_792_458.0, 376.730313
# With a frequency shift an absorber lets the lowest frequencies ring.
_DOWN_TO_DC = Absorber(alpha=0)
OVER_GROUND = Boundaries(_DOWN_TO_DC, _DOWN_TO_DC, ("pec", _DOWN_TO_DC))


@dataclass(frozen=True, eq=False)
class SParameters:
    """`s` is [frequency, to port, from port]. As in circuit theory, it is for exp(+jωt)."""

    frequencies_hz: Floats
    s: Complexes
    impedance_ohm: float
    settled: bool  # False if a solve ended at its cap or after a fixed number of steps

    def write_touchstone(self, path: str | Path) -> Path:
        """Readers take the number of ports from the file's suffix, so that is added if it is missing."""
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
    boundaries: Boundaries = OVER_GROUND,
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
    cells = wavelengths.min() / max(grid.steps(axis).max() for axis in range(3))
    if not 4 <= cells <= 1e6:
        raise SetupError(
            f"The shortest wavelength is {cells:.3g} cells: check `unit_m`, and give frequencies in Hz."
        )
    if any(port in ports[:number] for number, port in enumerate(ports)):
        raise SetupError("A port is listed twice.")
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


@dataclass(frozen=True)
class _Feed(Source):
    port: MicrostripPort

    def drive(self, domain: Domain) -> Drive:
        return Drive(Line(self.port, domain).source())


@dataclass(frozen=True, eq=False)
class _Meter(Monitor):
    """V and Z I, as [wavelength, port, 2]. They are of one size, so the stop rule weighs them alike."""

    ports: Sequence[MicrostripPort]
    wavelengths: Floats
    impedance: float  # over that of vacuum

    def recording(self, domain: Domain, sources: Sequence[Source]) -> Recording:
        parts = []
        for number, port in enumerate(self.ports):
            line = Line(port, domain)
            parts += [line.voltage(2 * number), line.current(2 * number + 1).scaled(self.impedance)]
        return _Readings(
            domain, Taps.joined(parts), len(parts), checked_wavelengths(domain, self.wavelengths)
        )


class _Readings(Recording):
    def finish(self, total: Array, xp: Any) -> Array:
        return self.for_user(total.reshape(*total.shape[:2], -1, 2))
