"""The whole budget of one flat LED."""

import math
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from outcouple.solver import Checkpoint, Execution, Progress
from outcouple.solver.arrays import Array, Floats
from outcouple.solver.backends.devices import processor_name
from outcouple.solver.planar import FlatStack, power_budget
from outcouple.workflow.cache.store import content_key
from outcouple.workflow.engines.interface import Cost, Files, Frozen
from outcouple.workflow.led.coherence import Slab, flat_stack
from outcouple.workflow.led.record import Effort, Record
from outcouple.workflow.led.spectrum import sample_spectrum
from outcouple.workflow.study.emitter import Emitter
from outcouple.workflow.study.materials import GivenMaterial

# Raise this whenever the same run would store other numbers.
PLANAR_VERSION = 1
CHANNELS = ("purcell", "top", "bottom", "guided", "absorbed")
MOST_WAVELENGTHS = 1601
_QUADRATURE_TOLERANCE = 1e-5  # ten times more would save a tenth of the time, and lose faint lines
_FAINT = 1e-3  # of the emitted power: a fainter channel need not settle to a share of its own
_WORK = 100_000  # of one well at one wavelength, for each layer


class PlanarRun(Frozen):
    needs: ClassVar[None] = None
    label: ClassVar[str] = "plane waves of a flat stack"
    kind: Literal["planar"] = "planar"
    materials: tuple[GivenMaterial, ...]  # of the study's layers
    slabs: tuple[Slab, ...]  # without the half-spaces
    emitter: Emitter
    count: int  # of the wavelengths that it starts with
    listed: tuple[float, ...] | None
    spectral_tolerance: float  # of a mean, against that over half as many wavelengths

    @cached_property
    def key(self) -> str:
        # A file counts by its contents, and a library material by its values.
        described = self.model_dump(mode="json", exclude_defaults=True, context={"contents": True})
        return content_key(PLANAR_VERSION, described, [material.signature for material in self.materials])

    @cached_property
    def cost(self) -> Cost:
        samples = len(self.emitter.emission.wavelengths(self.count)) + len(self.listed or ())
        work = _WORK * samples * len(self.emitter.depth) * (len(self.slabs) + 2) * self.count // 21
        return Cost(100_000_000, work, backends=("cpu",), shares_job=True)

    @property
    def stack(self) -> FlatStack:
        return flat_stack(self._all_slabs, self.materials)

    @property
    def _all_slabs(self) -> tuple[Slab, ...]:
        return Slab(0, math.inf, True), *self.slabs, Slab(len(self.materials) - 1, math.inf, True)

    def solve(
        self,
        files: Files,
        execution: Execution,
        progress: Callable[[Progress], None] | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> Record:
        """Doubles the wavelengths until the means settle: a cavity's lines are narrower than its fringes."""
        started, spectrum, count = time.perf_counter(), self.emitter.emission, self.count
        solved: dict[float, list[Array]] = {}
        while True:
            wavelengths, weights = sample_spectrum(spectrum, count, self.listed)
            new = [wavelength for wavelength in wavelengths.tolist() if wavelength not in solved]
            solved.update(zip(new, map(list, zip(*self._budget(new), strict=True)), strict=True))
            columns = zip(*(solved[wavelength] for wavelength in wavelengths.tolist()), strict=True)
            powers = dict(zip(CHANNELS, map(np.array, columns), strict=True))
            watched = {name: powers[name] for name in ("purcell", "top", "bottom")}
            floor = _FAINT * weights @ powers["purcell"]
            settled = all(
                abs(shift) <= self.spectral_tolerance * max(weights @ powers[name], floor)
                for name, shift in self.spectral_shifts(wavelengths, weights, watched).items()
            )
            if settled or (count := 2 * count - 1) > MOST_WAVELENGTHS:
                break
        seconds, reason = time.perf_counter() - started, "settled" if settled else "sample_cap"
        arrays = {"wavelengths": wavelengths, "weights": weights}
        return Record(Effort("cpu", processor_name(), 1, 0, 0, seconds, 0.0, reason), arrays | powers)

    def spectral_shifts(
        self, wavelengths: Floats, weights: Floats, spectra: Mapping[str, Array]
    ) -> dict[str, float]:
        """What dropping every other wavelength does to each mean.

        That can cancel by accident, so its size is taken as at least what the samples' roughness would give.
        """
        own = np.flatnonzero(weights)
        change = -weights
        change[own[::2]] += self.emitter.emission.weights(wavelengths[own[::2]])
        shifts = {}
        for name, values in spectra.items():
            shift = float(change @ values)
            roughness = float(np.linalg.norm(weights[own][2:-2] * np.diff(values[own], 4) / 16))
            shifts[name] = math.copysign(max(abs(shift), roughness), shift)
        return shifts

    def _budget(self, wavelengths: list[float]) -> list[Array]:
        """Each of `CHANNELS`, as the mean over the wells. The slabs of one layer add their losses."""
        stack, shares = self.stack, self.emitter.shares
        wells = [
            power_budget(stack, depth, wavelengths, shares, _QUADRATURE_TOLERANCE)
            for depth in self.emitter.depth
        ]
        *leaving, absorbed = (np.mean([getattr(well, name) for well in wells], axis=0) for name in CHANNELS)
        firsts = np.searchsorted([slab.layer for slab in self._all_slabs], range(len(self.materials)))
        return [*leaving, np.add.reduceat(absorbed, firsts, axis=1)]
