"""One slab's share of one monitor: it samples during a round, and adds to the spectra after it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, DeviceArray, Floats, Ints
from outcouple.solver.backends.slab import Sampling, Slab
from outcouple.solver.monitors.recording import Recording
from outcouple.solver.yee.taps import turn_phases


class Recorder:
    def __init__(self, recording: Recording, slab: Slab, stride: int, round_steps: int) -> None:
        self.recording, self.slab, self.stride = recording, slab, stride
        domain, taps = slab.domain, recording.taps
        if len(slab.span) < domain.axes[0].size:
            taps = taps[(taps.home >= slab.span.start) & (taps.home < slab.span.stop)]
        if np.any(np.diff(taps.slot) < 0):
            taps = taps[np.argsort(taps.slot, kind="stable")]
        first = np.flatnonzero(np.diff(taps.slot, prepend=-1))
        self.slots: Ints = taps.slot[first]
        arrays = (
            np.append(first, len(taps)).astype(np.int32),
            slab.flat_index(taps, taps.i - slab.planes[0]),
            taps.weight.astype(np.float32),
            taps.turn,
            turn_phases(domain).astype(np.complex64),
        )
        self.sampling = Sampling(*(slab.upload(array) for array in arrays))
        self.magnetic = slab.upload((taps.component[first] >= 3).astype(np.uint8))
        self.samples = slab.zeros(
            (-(-round_steps // stride), domain.members, domain.parts, first.size), np.float32
        )
        self.series: list[Array] = []  # [member, sample, slot], round by round
        self.window: Array | None = None  # [sample, wavelength], once the run is being closed
        self._weights: DeviceArray = None
        wavelengths = recording.wavelengths
        self.spectra: DeviceArray = None
        if wavelengths is not None:
            if not recording.beside_a_source:
                self.spectra = slab.zeros((domain.members, wavelengths.size, first.size), np.complex128)
            self._normalisation = (
                slab.excitation.scale * stride * domain.dt / slab.excitation.spectrum(wavelengths)
            )

    @property
    def xp(self) -> Any:
        return self.slab.xp

    def to_host(self, array: DeviceArray) -> Array:
        return self.slab.to_host(array)

    def warm_up(self) -> None:
        """Load the kernels, by adding nothing."""
        if self.slots.size:
            self.slab.sample(self.sampling, self.samples[0])
            if self.spectra is not None:
                self.slab.accumulate(
                    self.samples[:1], 0 * self._phases(np.zeros(1, int)), self.magnetic, self.spectra
                )

    def after_step(self, round_start: int, steps_done: int) -> None:
        if steps_done % self.stride == 0 and self.slots.size:
            self.slab.sample(
                self.sampling, self.samples[steps_done // self.stride - round_start // self.stride - 1]
            )

    def after_round(self, round_start: int, steps_done: int, stepped: Ints) -> None:
        """`stepped` are the members that were stepped in it."""
        steps = self.stride * np.arange(round_start // self.stride + 1, steps_done // self.stride + 1)
        samples = self.samples[: steps.size]
        if self.spectra is None:
            parts = self.to_host(samples).astype(float) * self.slab.excitation.scale
            parts[:, np.setdiff1d(np.arange(parts.shape[1]), stepped)] = 0
            values = parts[:, :, 0] + 1j * parts[:, :, 1] if parts.shape[2] == 2 else parts[:, :, 0]
            self.series.append(values.swapaxes(0, 1))
        elif steps.size and self.slots.size:
            window = 1 if self.window is None else self.window[steps // self.stride - 1]
            self.slab.accumulate(samples, self._phases(steps) * window, self.magnetic, self.spectra)

    def _phases(self, steps: Ints) -> Array:
        """What the samples after these steps are multiplied by, as [E or H, sample, wavelength]."""
        times = (steps - np.array([[0], [0.5]])) * self.slab.domain.dt
        return np.asarray(
            np.exp(2j * np.pi * times[..., None] / self.recording.wavelengths) * self._normalisation
        )

    def _spectra_without_static(self, series: Array) -> Array:
        """Rounding leaves a little charge at a source. Its field is huge there and never decays, so a sum
        that just stops would ripple. Holding the last sample for ever, in closed form, takes it out."""
        phases = self._phases(self.stride * np.arange(series.shape[1] + 2))[0]
        changes = np.diff(series, axis=1, prepend=0) / self.slab.excitation.scale
        window = 1 if self.window is None else self.window.take(range(series.shape[1]), axis=0, mode="clip")
        return np.asarray((phases[1:-1] * window).T @ changes / (1 - phases[1] / phases[0])[:, None])

    def values(self) -> Array:
        """The spectra or the samples, on the host, as [member, wavelength or sample, own slot]."""
        if self.spectra is not None:
            return self.to_host(self.spectra)
        domain = self.slab.domain
        empty = np.zeros((domain.members, 0, self.slots.size), complex if domain.parts == 2 else float)
        self.series = [np.concatenate([empty, *self.series], axis=1)]
        return self.series[0]

    def scattered(self) -> Array:
        values = self.values()
        if self.recording.beside_a_source:
            values = self._spectra_without_static(values)
        if self.slots.size == self.recording.slot_count:
            return values.copy() if self.slab.xp is np else values
        whole = np.zeros((*values.shape[:2], self.recording.slot_count), values.dtype)
        whole[..., self.slots] = values
        return whole

    def products(self, weights: Callable[[Ints], Floats], paired: bool) -> Floats:
        shift = self.slots.size // 2 if paired else 0
        if self._weights is None:
            self._weights = self.slab.upload(np.ascontiguousarray(weights(self.slots[: shift or None])))
        return self.slab.products(self.spectra, self._weights, shift)
