"""RCWA as an engine. The flat LED is its limit without an etch, in which it is the planar solver's."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np

from outcouple.solver.materials import Optical
from outcouple.solver.rcwa.lattice import MOST_ORDERS
from outcouple.solver.rcwa.segments import host_share
from outcouple.workflow.engines.interface import (
    EXACT_POWERS,
    Files,
    Frozen,
    Remedies,
    Run,
    RunGroup,
    Solution,
)
from outcouple.workflow.engines.planar.engine import HOST_NOTE, near_field_warnings
from outcouple.workflow.engines.planar.flat import flat_deviation, flat_emission, flat_run
from outcouple.workflow.engines.planar.run import PlanarRun
from outcouple.workflow.engines.rcwa.cell import all_cuts, cell_of
from outcouple.workflow.engines.rcwa.cross_sections import cross_sections
from outcouple.workflow.engines.rcwa.light import Reader
from outcouple.workflow.engines.rcwa.run import RcwaRun
from outcouple.workflow.engines.rcwa.sites import map_sites
from outcouple.workflow.led.crystal_solids import followed_at
from outcouple.workflow.led.device import Device, build_device
from outcouple.workflow.led.emission import Emission, Section, WellMap, emits_downwards
from outcouple.workflow.led.record import Record
from outcouple.workflow.study import Spec, SpecError
from outcouple.workflow.study.materials import given_materials
from outcouple.workflow.study.relief import reliefs

_MOST_SPECTRAL_SAMPLES = 41
_LOOSEST_LINE = 0.05
_WIDE_CONE_DEG = 15  # too few samples fall in a narrower one, unless they are aimed at it
_FDTD_ERROR = 0.03  # at its default cell: a series that has come nearer than this keeps its design
_UNSETTLED = {
    "order_cap": "the Fourier series of this pattern has not converged: use a looser simulation.accuracy, or "
    "try 'engine: fdtd'",
    "missed_lines": "the samples have missed sharp resonances that hold {missed:.0%} of the power: give the "
    "layers their real loss, or use a finer simulation.accuracy",
    "sample_cap": "the error bar is over simulation.accuracy at the limit on samples: a finer accuracy "
    "raises that limit",
}


class RcwaRecipe(Frozen):
    fits_materials: ClassVar[bool] = False
    engine: Literal["rcwa"] = "rcwa"
    flat: PlanarRun
    crystal: RcwaRun
    lines: tuple[RcwaRun, ...]  # of `simulation.wavelengths`
    regions: tuple[tuple[str, ...], tuple[str, ...]]
    lost_area: float
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def groups(self) -> tuple[RunGroup[Run], ...]:
        return RunGroup("flat", (self.flat,)), RunGroup("crystal", (self.crystal, *self.lines))


class Rcwa:
    name = "rcwa"

    def unused_keys(self, spec: Spec) -> tuple[str, ...]:
        return (
            *(
                f"simulation.{key}"
                for key in (
                    "cell",
                    "cell_z",
                    "dispersion",
                    "error_estimate",
                    "tolerance",
                    "max_time",
                    "margin",
                )
            ),
            *(
                f"simulation.{key}"
                for key in ("angles", "absorber", "precision", "devices", "ranks", "halo", "scheme")
            ),
        )

    def remedies(self, spec: Spec) -> Remedies:
        return Remedies(
            flat="compare with 'engine: fdtd'",
            balance="compare with 'engine: fdtd'",
            extraction="move the well away from the interfaces of its absorbing layer",
            unsettled="did not reach simulation.accuracy",
            error_parts={"sampling": "use a finer simulation.accuracy", "orders": "try 'engine: fdtd'"},
        )

    def refusal(self, spec: Spec, device: Device[Optical]) -> str | None:
        if not (spec.crystal and spec.crystal.count == "infinite"):
            return "it solves infinite crystals only"
        if spec.outputs.window:
            return "it gives far fields, and not the flux through outputs.window"
        if followed_at(spec, -min(spec.emitter.depth)):
            return "its wells are flat, and this one follows the conformal crystal"
        spans = sorted(cut.span for cut in all_cuts(spec, device))
        if any(lower[1] > upper[0] + 1e-6 for lower, upper in pairwise(spans)):
            return "the conformal crystal is deeper than a layer is thick, so three materials share a height"
        if any(own.perfect_conductor for own in _etched(spec, device)):
            return "a perfect conductor in the etch has no Fourier series"
        if _dead_zones_overlap(spec):
            return "the dead zones of neighbouring holes overlap"
        return None

    def doubt(self, spec: Spec, device: Device[Optical]) -> str | None:
        if any(own.is_metal(spec.emitter.wavelength) for own in _etched(spec, device)):
            return "a Fourier series converges too slowly on curved metal"
        return None

    def plan(self, spec: Spec, device: Device[Optical]) -> RcwaRecipe:
        assert spec.crystal
        named, flat, sites = cell_of(spec, device), flat_run(spec), map_sites(spec, device)
        accuracy, positions = spec.simulation.accuracy, spec.emitter.positions
        bare = RcwaRun(
            cell=named.cell,
            emitter=flat.emitter.model_copy(
                update={"positions": positions, "dead_zone": spec.emitter.dead_zone}
            ),
            accuracy=accuracy,
            seed=spec.simulation.seed,
        )
        listed = [line for line in spec.simulation.wavelengths or () if bare.band != (line, line)]
        # Each of many is solved more loosely, so that all of them take about as long as three.
        looser = max(accuracy, min(accuracy * math.sqrt(len(listed) / 3), _LOOSEST_LINE))
        lines = tuple(bare.model_copy(update={"line": line, "accuracy": looser}) for line in listed)
        views = {"count": min(flat.count, _MOST_SPECTRAL_SAMPLES), "sites": sites.solved}
        is_narrow = spec.outputs.cone < _WIDE_CONE_DEG
        cone = spec.outputs.cone if spec.objective_power == "cone" or is_narrow else None
        run = bare.model_copy(update={**views, "cone_deg": cone})
        if not all(own.solvers for own in (run, *lines[:1])):
            remedy = f"so long a period needs over {MOST_ORDERS:,} orders. Use a shorter one"
            raise SpecError("crystal.period", None, remedy)
        sheets = [sheet for block in run.solvers[0].blocks for sheet in block.sheets]
        left = float(np.mean([host_share(run.solvers[0].crystal, sheet.emitting) for sheet in sheets]))
        lossy = [sheet for sheet in sheets if sheet.material.is_lossy]
        notes = [HOST_NOTE] * bool(lossy)
        if any(sheet in lossy for sheet in run.solvers[0].sheets_at_etch):
            notes = [
                "the well is in an absorbing layer, at the etch or between two: purcell is that of the layer "
                "without its loss"
            ]
        return RcwaRecipe(
            flat=flat,
            crystal=run,
            lines=lines,
            regions=named.regions,
            lost_area=sites.well.lost_area if positions else round(1 - left, 9) + 0.0,
            warnings=tuple(near_field_warnings(spec, flat.materials))[:1],
            notes=tuple(notes),
        )

    def surrender(self, recipe: RcwaRecipe, files: Files) -> str | None:
        path = files(recipe.crystal.key)
        if not path.exists() or Record.read_effort(path).stop_reason != "order_cap":
            return None
        record = Record.read(path)
        names = "purcell", max(("top", "bottom"), key=lambda side: float(record[f"mean_{side}"]))
        error = max(np.linalg.norm(record[f"orders_{name}"]) / record[f"mean_{name}"] for name in names)
        return None if error < _FDTD_ERROR else "the Fourier series of this pattern did not converge"

    def solution(self, spec: Spec, recipe: RcwaRecipe, records: Mapping[str, Record]) -> Solution:
        exact, record = records[recipe.flat.key], records[recipe.crystal.key]
        wavelengths, weights = exact["wavelengths"], exact["weights"]
        flat, reader = flat_emission(spec, recipe.flat, exact), Reader(recipe.regions, spec.outputs.cone)
        lines = {run.line: records[run.key] for run in recipe.lines if run.line}
        crystal = reader.emission(record, wavelengths, weights, lines)
        return Solution(
            wavelengths,
            weights,
            flat,
            {name: flat.powers[name] for name in EXACT_POWERS},
            crystal=crystal,
            deviations=(flat_deviation(recipe.flat, exact, flat), *reader.deviations(record)),
            well=_well_map(spec, record, flat, crystal),
            warnings=tuple(dict.fromkeys(_warnings([record, *lines.values()]))),
            sampled_balance=abs(float(record["balance"])),
        )

    def cross_sections(self, spec: Spec, recipe: RcwaRecipe, files: Files) -> list[Section]:
        return cross_sections(spec, build_device(spec, given_materials(spec)))

    def size_lines(self, run: Run) -> tuple[str, ...]:
        return ()

    def too_large(self, spec: Spec, run: Run, available_bytes: float, shortage: str) -> SpecError:
        remedy = f"one sample {shortage}. Use a shorter period, or a larger machine"
        return SpecError("crystal.period", None, remedy)


def _etched(spec: Spec, device: Device[Optical]) -> Iterator[Optical]:
    for layer in cell_of(spec, device).cell.layers:
        yield from (layer.material, layer.fill) if layer.fill else ()


def _dead_zones_overlap(spec: Spec) -> bool:
    """Of round holes."""
    assert spec.crystal
    if not spec.emitter.dead_zone or spec.emitter.positions:
        return False
    room = min(spec.crystal.periods) / 2 + 1e-6 - spec.emitter.dead_zone
    return any(
        own.bottom < -depth < own.top and own.growth_at(np.array(-depth)) > room
        for own in reliefs(spec)
        if not (own.is_pillars or own.outline)
        for depth in spec.emitter.depth
    )


def _warnings(records: list[Record]) -> Iterator[str]:
    for record in records:
        if text := _UNSETTLED.get(record.effort.stop_reason):
            yield text.format(missed=abs(float(record["balance"])))


def _well_map(spec: Spec, record: Record, flat: Emission, crystal: Emission) -> WellMap:
    sites = map_sites(spec, build_device(spec, given_materials(spec)))
    side = "bottom" if spec.objective_power == "bottom" or emits_downwards(crystal.means) else "top"
    well, light = sites.well, record["sites"][sites.images, int(side == "top")]
    gain = crystal.means[side] / flat.means[side] if flat.means[side] > 0 else math.nan
    (x, y, z), outline = well.sites.T, np.array(well.outline).reshape(-1, 2)
    enhancement = light * gain / max(float(well.weights @ light), 1e-300)
    return WellMap(x, y, -z, well.weights, enhancement, np.full(x.size, np.nan), outline)
