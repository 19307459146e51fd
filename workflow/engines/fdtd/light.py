"""The light of one structure on one grid, from its dipoles and its plane waves."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.fdtd.beyond import Beyond, Surroundings
from outcouple.workflow.engines.fdtd.block import Block
from outcouple.workflow.engines.fdtd.dipoles.sum import spectral_error, sum_dipoles
from outcouple.workflow.engines.fdtd.recipe import Ensemble, FdtdRecipe, Level
from outcouple.workflow.engines.fdtd.unit_cell.run import WaveRun
from outcouple.workflow.engines.fdtd.unit_cell.sum import ring_scatter, sum_waves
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

    def dipoles(self, ensemble: Ensemble, etched: bool) -> Light:
        spec, records = self.block.whole, self.records
        around = Surroundings.of(self.block, etched)
        regions = around.regions
        if "zones" in records[ensemble.terms[0].run].arrays:
            beyond, regions = Beyond(around, self.wavelengths, spec.outputs.cone), around.all_names
            keys = {term.run for term in ensemble.terms}
            records = ChainMap({key: beyond(records[key]) for key in keys}, dict(records))
        azimuth_deg = 30.0 if spec.crystal and spec.crystal.lattice == "hexagonal" else 45.0
        emission = sum_dipoles(ensemble, records, self.weights, regions, spec.outputs.cone, azimuth_deg)
        tolerance = self.recipe.runs[ensemble.terms[0].run].problem.tolerance
        stop = {name: 2 * tolerance * mean for name, mean in emission.means.items()}
        sampling = {name: spectral_error(power, self.weights) for name, power in emission.powers.items()}
        return Light(replace(emission, stop_error=stop["top"]), self.weights, sampling, stop)

    def waves(self, keys: tuple[str, ...]) -> Light:
        """With the side that they came from as the top. Without waves, that side is dark."""
        if not keys:
            zeros = dict.fromkeys(UPWARD, 0.0)
            return Light(Emission(dict.fromkeys(UPWARD, 0 * self.weights), zeros), self.weights, zeros, zeros)
        runs, cone_deg = self.recipe.runs, self.block.whole.outputs.cone
        batches = [(run, self.records[key]) for key in keys if isinstance(run := runs[key], WaveRun)]
        emission = sum_waves(batches, self.wavelengths, cone_deg)
        sampling = {
            "top": max(emission.sampling_error, ring_scatter(batches, 90.0)),
            "cone": ring_scatter(batches, cone_deg),
            "normal": 0.0,
        }
        share = emission.stop_error / max(emission.means["top"], 1e-300)
        stop = {name: share * emission.means[name] for name in UPWARD}
        return Light(replace(emission, sampling_error=sampling["top"]), self.weights, sampling, stop)


def lights_of(
    block: Block, recipe: FdtdRecipe, level: Level, records: Mapping[str, Record], listed_too: bool
) -> Lights:
    """The second grid leaves out the wavelengths that are listed only for spectra.csv."""
    kept = (np.array(recipe.weights) > 0) | listed_too
    adder = _Adder(block, recipe, records, np.array(recipe.wavelengths)[kept], np.array(recipe.weights)[kept])
    assert level.flat
    flat = adder.dipoles(level.flat, etched=False)
    crystal, shifted, larger = (
        adder.dipoles(ensemble, etched=True) if ensemble else None
        for ensemble in (level.crystal, level.shifted, level.larger)
    )
    if not (crystal and block.whole.crystal and block.whole.crystal.count == "infinite"):
        return Lights(flat, crystal, shifted, larger)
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
    return Lights(
        flat, crystal, shifted, larger, flat_below.emission.means["top"] if level.flat_waves_below else None
    )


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
