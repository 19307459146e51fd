"""The light of one structure on one grid, from its dipoles and its plane waves."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.fdtd.beyond import Beyond, Surroundings
from outcouple.workflow.engines.fdtd.block import Block
from outcouple.workflow.engines.fdtd.dipoles.powers import PATTERNS, Bulk, relative
from outcouple.workflow.engines.fdtd.dipoles.sum import run_shares, spectral_error, sum_dipoles
from outcouple.workflow.engines.fdtd.recipe import Ensemble, FdtdRecipe, Level, Term
from outcouple.workflow.engines.fdtd.restoring import Restorer
from outcouple.workflow.engines.fdtd.unit_cell.run import WaveRun
from outcouple.workflow.engines.fdtd.unit_cell.sum import sum_waves
from outcouple.workflow.led.emission import Emission
from outcouple.workflow.led.record import Record

UPWARD = ("top", "cone", "normal")


@dataclass(frozen=True)
class Light:
    """An emission, with the errors of its means that one grid can show."""

    emission: Emission
    weights: Floats
    sampling: dict[str, float] = field(default_factory=dict)
    stop: dict[str, float] = field(default_factory=dict)
    scatter: tuple[dict[str, float], ...] = ()  # the shifts that a whole well's random sources leave possible
    is_binned: bool = False  # whether its spectra are means round each wavelength

    @cached_property
    def means(self) -> dict[str, float]:
        """Those that have an error bar. A loss that was not recorded is what the other powers leave."""
        means = {name: mean for name, mean in self.emission.means.items() if name != "window"}
        means["absorbed"] = float(self.weights @ self._spectra["absorbed"])
        return {name: mean for name, mean in means.items() if np.isfinite(mean)}

    def spectrum(self, name: str) -> Floats:
        """At the wavelengths that have a weight, which the two grids share."""
        return np.asarray(self._spectra[name][self.weights > 0])

    @cached_property
    def _spectra(self) -> dict[str, Floats]:
        powers = self.emission.powers
        return powers | {"absorbed": powers["purcell"] - powers["top"] - powers["bottom"] - powers["guided"]}


@dataclass(frozen=True)
class Lights:
    """Those of a `Level`."""

    flat: Light
    crystal: Light | None = None
    shifted: Light | None = None
    larger: Light | None = None
    mapped: Light | None = None
    flat_below: float | None = None  # the flat LED's mean `bottom` by plane waves

    @property
    def control(self) -> dict[str, float]:
        """The flat LED's means, each by the method that gives the crystal's."""
        return self.flat.means | ({} if self.flat_below is None else {"bottom": self.flat_below})


@dataclass(frozen=True)
class _Adder:
    block: Block
    recipe: FdtdRecipe
    records: Mapping[str, Record]
    wavelengths: Floats
    weights: Floats
    restorer: Restorer | None

    def dipoles(self, ensemble: Ensemble, etched: bool) -> Light:
        spec, weights = self.block.whole, self.weights
        records = {
            key: self._relative(term) for key, term in {own.run: own for own in ensemble.terms}.items()
        }
        around, first = Surroundings.of(self.block, etched), records[ensemble.terms[0].run]
        beyond = Beyond(around, self.wavelengths, spec.outputs.cone) if "zones" in first.arrays else None
        azimuth_deg = 180 / spec.crystal.folds if spec.crystal else 45.0

        def summed(own: Mapping[str, Record]) -> Emission:
            for change in (self.restorer, beyond):
                own = {key: change(record) for key, record in own.items()} if change else own
            regions = around.all_names if beyond else around.regions
            return sum_dipoles(ensemble, own, weights, regions, spec.outputs.cone, azimuth_deg)

        emission, shares = summed(records), run_shares(ensemble)
        missed, stored = (
            sum(share * float(weights @ records[key][name]) for key, share in shares.items())
            for name in ("missed", "stored")
        )
        is_binned = all(record["pooled"] for record in records.values())
        means, purcell = emission.means, emission.means["purcell"]
        tolerance = self.recipe.runs[ensemble.terms[0].run].problem.tolerance
        leaving = np.nansum([means["top"], means["bottom"] if beyond else 0]) or purcell
        sampling, stop = {}, {}
        for name, mean in means.items():
            # Between none and all of a resonance that was stepped over is light that leaves.
            unseen = missed * (1 if name == "purcell" else min(mean / leaving, 1) / 2)
            sampling[name] = math.hypot(
                0 if is_binned else spectral_error(emission.powers[name], weights), unseen
            )
            stop[name] = 2 * mean * math.hypot(tolerance, stored / purcell * (1 - min(mean / purcell, 1)))
            if self.restorer and etched:
                doubt = self.restorer.doubt(name, emission.powers[name], weights)
                sampling[name] = math.hypot(sampling[name], doubt)
        light = Light(
            replace(emission, sampling_error=sampling["top"], stop_error=stop["top"]), weights, sampling, stop
        )
        moved = (Light(summed({ensemble.terms[0].run: own}), weights).means for own in _shifted(first))
        scatter = tuple({name: own[name] - mean for name, mean in light.means.items()} for own in moved)
        is_mean = any(record["pooled"] for record in records.values())
        return replace(light, scatter=scatter, is_binned=is_mean)

    def _relative(self, term: Term) -> Record:
        record = self.records[term.run]
        if not term.bulk:
            return record
        bulk = Bulk.of([self.records[key] for key in term.bulk], record.arrays.get("near_field", np.zeros(1)))
        return Record(record.effort, relative(record.arrays, bulk, self.weights))

    def waves(self, keys: tuple[str, ...]) -> Light:
        """With the side that they came from as the top. Without waves, that side is dark."""
        if not keys:
            zeros = dict.fromkeys(UPWARD, 0.0)
            return Light(Emission(dict.fromkeys(UPWARD, 0 * self.weights), zeros), self.weights, zeros, zeros)
        runs, cone_deg = self.recipe.runs, self.block.whole.outputs.cone
        batches = [(run, self.records[key]) for key in keys if isinstance(run := runs[key], WaveRun)]
        emission, sampling = sum_waves(batches, self.wavelengths, cone_deg)
        share = emission.stop_error / max(emission.means["top"], 1e-300)
        stop = {name: share * emission.means[name] for name in UPWARD}
        return Light(emission, self.weights, sampling, stop)


def _shifted(record: Record) -> Iterator[Record]:
    """A whole well's record without its patterns, moved by each row of its shifts."""
    shifts = {
        name.removeprefix("shift_"): rows for name, rows in record.arrays.items() if name.startswith("shift_")
    }
    rest = {name: own for name, own in record.arrays.items() if name not in PATTERNS}
    for row in range(len(shifts.get("purcell", ()))):
        yield Record(record.effort, rest | {name: record[name] + rows[row] for name, rows in shifts.items()})


def lights_of(
    block: Block, recipe: FdtdRecipe, level: Level, records: Mapping[str, Record], listed_too: bool
) -> Lights:
    """The second grid leaves out the wavelengths that are listed only for spectra.csv."""
    kept = (np.array(recipe.weights) > 0) | listed_too
    wavelengths, weights = np.array(recipe.wavelengths)[kept], np.array(recipe.weights)[kept]
    adder = _Adder(block, recipe, records, wavelengths, weights, Restorer.of(block, wavelengths))
    assert level.flat
    flat = adder.dipoles(level.flat, etched=False)
    crystal, shifted, larger, mapped = (
        adder.dipoles(ensemble, etched=True) if ensemble else None
        for ensemble in (level.crystal, level.shifted, level.larger, level.mapped)
    )
    if not (crystal and block.whole.crystal and block.whole.crystal.count == "infinite"):
        return Lights(flat, crystal, shifted, larger, mapped)
    # The plane waves say what leaves, and the dipoles all the rest. The flat LED's dipoles know its `bottom`.
    flat_below, below = adder.waves(level.flat_waves_below), adder.waves(level.crystal_waves_below)
    flat = _with_lower_far_field(_with_waves(flat, adder.waves(level.flat_waves)), flat_below.emission)
    crystal = _with_lower_far_field(_with_waves(crystal, adder.waves(level.crystal_waves)), below.emission)
    emission = replace(
        crystal.emission,
        powers=crystal.emission.powers | {"bottom": below.emission.powers["top"]},
        means=crystal.emission.means | {"bottom": below.emission.means["top"]},
        site_bottom=below.emission.site_top,
    )
    sampling, stop = (
        crystal.sampling | {"bottom": below.sampling["top"]},
        crystal.stop | {"bottom": below.stop["top"]},
    )
    crystal = Light(emission, adder.weights, sampling, stop)
    control = flat_below.emission.means["top"] if level.flat_waves_below else None
    return Lights(flat, crystal, shifted, larger, flat_below=control)


def _with_waves(dipoles: Light, waves: Light) -> Light:
    ours, theirs = dipoles.emission, waves.emission
    emission = replace(
        theirs,
        powers=ours.powers | theirs.powers,
        means=ours.means | theirs.means,
        absorbed=ours.absorbed,
        site_purcell=ours.site_purcell,
    )
    return Light(emission, dipoles.weights, dipoles.sampling | waves.sampling, dipoles.stop | waves.stop)


def _with_lower_far_field(light: Light, below: Emission) -> Light:
    polarised = light.emission.polarised | ({"bottom": below.polarised["top"]} if below.polarised else {})
    emission = replace(
        light.emission, bottom_pattern=below.pattern, bottom_bands=below.bands, polarised=polarised
    )
    return replace(light, emission=emission)
