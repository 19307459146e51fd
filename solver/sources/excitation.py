"""All the sources of a problem as one list of taps, and the signals that drive them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outcouple.solver.arrays import Complexes, Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.sources.currents import SHARED_SIGNALS, IncidentLine, Source
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.taps import Taps


class Excitation:
    def __init__(self, domain: Domain, sources: Sequence[Source], level: float = 1.0) -> None:
        """`level` is the most that a step of the sources may change the stored fields by."""
        self.domain = domain
        self.lines: list[tuple[int, IncidentLine]] = []  # with the number of each line's first signal
        drives = [source.drive(domain) for source in sources]
        # The delayed copies of the waveform come after the shared signals, and the lines' after those.
        self.delays = np.unique([delay for own in drives if own.delays is not None for delay in own.delays])
        self.duration = domain.waveform.duration + self.delays.max(initial=0)
        self.signal_count = SHARED_SIGNALS + self.delays.size
        parts, factors = [], []
        for drive in drives:
            taps = drive.taps
            if drive.delays is not None:
                signals = SHARED_SIGNALS + np.searchsorted(self.delays, drive.delays).astype(np.int32)
                taps = replace(taps, slot=signals[taps.slot])
            if drive.line is not None:
                taps = replace(taps, slot=taps.slot + self.signal_count)
                self.lines.append((self.signal_count, drive.line))
                self.signal_count += 2 * drive.line.magnetic_gain.size + 1
            parts.append(taps)
            factors.append(np.ones((domain.members, len(taps))) if drive.factors is None else drive.factors)
        self.taps = Taps.joined(parts)
        changes = -domain.dt * self.taps.weight * np.concatenate(factors, axis=1)
        if not 0 < np.abs(changes).max(initial=0) < np.inf:
            raise SetupError(
                "The sources drive nothing. A dipole along an electric wall is cancelled by its image."
            )
        if domain.bloch is None and np.iscomplexobj(changes) and changes.imag.any():
            raise SetupError(
                "A complex amplitude needs complex fields: give the simulation a `bloch` vector."
            )
        # The fields are scaled, so that they suit their type's range whatever the length unit.
        self.scale = float(np.abs(changes).max()) / level
        self.changes: Complexes = changes / self.scale + 0j  # [member, tap], for a unit signal in vacuum
        # After these steps nothing is driven.
        self.steps = np.inf if self.lines else np.ceil(self.duration / domain.dt)

    def signals(self, first_step: int, count: int) -> Floats:
        """The shared and the delayed signals [step, signal]."""
        waveform, dt = self.domain.waveform, self.domain.dt
        times = (first_step + np.arange(count) + 0.5) * dt
        if self.domain.bloch is None:
            delayed = waveform(times[:, None] - self.delays)
            return np.column_stack([waveform(times), waveform(times + dt / 2), delayed])
        return np.column_stack([waveform.analytic(times).real, waveform.analytic(times).imag])

    def spectrum(self, wavelengths: Floats) -> Complexes:
        """Σ waveform(t) exp(iωt) dt, over the steps as they are taken."""
        waveform, dt = self.domain.waveform, self.domain.dt
        times = (np.arange(np.ceil(waveform.duration / dt)) + 0.5) * dt
        values = waveform(times) if self.domain.bloch is None else waveform.analytic(times)
        spectrum = np.exp(2j * np.pi * times / wavelengths[:, None]) @ values * dt
        weak = np.abs(spectrum) < 1e-4 * np.abs(values).sum() * dt
        if weak.any():
            raise SetupError(
                f"{waveform} has almost nothing at the wavelength {wavelengths[weak][0]:g}: widen it."
            )
        return np.asarray(spectrum)

    def resolving_stride(self, wavelengths: Floats) -> int:
        """The most steps between samples at which nothing in the waveform aliases onto these wavelengths."""
        waveform = self.domain.waveform
        lowest = -waveform.highest if self.domain.bloch is None else waveform.lowest_analytic
        rate = max(waveform.highest - 1 / wavelengths.max(), 1 / wavelengths.min() - lowest)
        return max(1, int(1 / (rate * self.domain.dt)))
