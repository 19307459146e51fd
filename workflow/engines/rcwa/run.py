"""The whole budget of one infinite crystal."""

import time
from collections.abc import Callable
from dataclasses import fields
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from outcouple.solver import Checkpoint, Execution, Progress, find_gpus, rcwa, resolve_backend
from outcouple.solver.arrays import Array
from outcouple.solver.backends.devices import processor_name
from outcouple.solver.rcwa.budget import first_solvers
from outcouple.solver.rcwa.convergence import effort
from outcouple.solver.rcwa.sampling import Spectrum
from outcouple.workflow.cache.store import content_key
from outcouple.workflow.engines.interface import Cost, Files, Frozen
from outcouple.workflow.engines.rcwa.cell import Cell
from outcouple.workflow.engines.rcwa.views import directions, normal, site_powers
from outcouple.workflow.led.record import Effort, Record
from outcouple.workflow.led.well import Point
from outcouple.workflow.study.emitter import Emitter

# Raise this whenever the same run would store other numbers.
RCWA_VERSION = 4
_SPECTRUM_POINTS = 1001
_WORK = 0.008  # of one multiplication, in updates of a grid's cell
_TYPICAL_SAMPLES = 16_000, 400, 80  # on the first rungs, at an accuracy of 1%
_BATCH_BYTES = 500_000_000  # enough to work well. A batch takes more where there is more


class RcwaRun(Frozen):
    needs: ClassVar[None] = None
    kind: Literal["rcwa"] = "rcwa"
    cell: Cell
    emitter: Emitter
    accuracy: float
    cone_deg: float | None = None  # of a cone that must meet the accuracy too
    count: int = 1  # of the wavelengths of its spectra
    sites: tuple[Point, ...] = ()  # of the map over the well
    seed: int = 0
    line: float | None = None  # a wavelength to solve in place of the spectrum, without the views

    @property
    def label(self) -> str:
        return "Bloch vectors of an infinite crystal" + (f" at {self.line:g} nm" if self.line else "")

    @cached_property
    def key(self) -> str:
        described = self.model_dump(mode="json", exclude_defaults=True, context={"contents": True})
        return content_key(RCWA_VERSION, described, [material.signature for material in self.cell.materials])

    @property
    def wells(self) -> rcwa.Wells:
        emitter = self.emitter
        return rcwa.Wells(
            tuple(d + self.cell.height for d in emitter.depth),
            emitter.shares,
            emitter.positions,
            emitter.dead_zone,
        )

    @property
    def band(self) -> tuple[float, float]:
        return (self.line, self.line) if self.line else self.emitter.emission.band_nm

    @cached_property
    def solvers(self) -> list[rcwa.BlochSolver]:
        """Those that it starts with; none if the cell is too large."""
        return first_solvers(self.cell.crystal, self.wells, self.band, self.accuracy)

    @cached_property
    def cost(self) -> Cost:
        products = sum(
            count * solver.cost for count, solver in zip(_TYPICAL_SAMPLES, self.solvers, strict=False)
        )
        memory = max(_BATCH_BYTES, self.solvers[-1].bytes_per_sample)
        return Cost(memory, int(_WORK * products * effort(self.accuracy)), threaded=True, shares_job=True)

    def solve(
        self,
        files: Files,
        execution: Execution,
        progress: Callable[[Progress], None] | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> Record:
        backend = resolve_backend(execution.backend)
        hardware = rcwa.Hardware(backend, execution.threads)
        hardware.start()
        started = time.perf_counter()

        def report(share: float) -> None:
            if progress:
                left = (time.perf_counter() - started) * (1 / max(share, 0.05) - 1)
                progress(Progress(int(100 * share), 100, 0.0, left))

        try:
            budget = rcwa.crystal_budget(
                self.cell.crystal,
                self.wells,
                self.spectrum,
                self.accuracy,
                cone_deg=self.cone_deg,
                spectrum_points=self.count,
                hardware=hardware,
                seed=self.seed,
                progress=report,
            )
            arrays = {
                "wavelengths": budget.wavelengths,
                **_stored(budget),
                **normal(budget, self.spectrum, self.accuracy),
            }
            if not self.line:
                arrays |= directions(budget, self.accuracy)
                sites = np.array(self.sites) - (0, 0, self.cell.height)
                arrays["sites"] = site_powers(budget, self.spectrum, sites, self.accuracy)
        finally:
            hardware.release()
        device = find_gpus()[0].name if backend == "cuda" else processor_name()
        seconds = time.perf_counter() - started
        return Record(Effort(backend, device, 1, 0, budget.samples, seconds, 0.0, budget.outcome), arrays)

    @property
    def spectrum(self) -> Spectrum:
        low, high = self.band
        fine = np.linspace(low, high, _SPECTRUM_POINTS)
        return low if low == high else (fine, self.emitter.emission(fine))


def _stored(budget: rcwa.CrystalBudget) -> dict[str, Array]:
    parts = {
        "mean": budget.powers,
        "sampling": budget.sampling_errors,
        "orders": budget.order_errors,
        "spectrum": budget.spectra,
    }
    arrays = {
        f"{part}_{f.name}": np.asarray(getattr(own, f.name))
        for part, own in parts.items()
        for f in fields(own)
    }
    return arrays | {"balance": np.array(budget.balance), "orders": np.array(budget.orders)}
