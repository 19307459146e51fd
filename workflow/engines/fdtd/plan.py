"""From a design to the FDTD runs that solve it. Nothing here touches a mesh or a field."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from outcouple.workflow.engines.fdtd import grids
from outcouple.workflow.engines.fdtd.block import Block
from outcouple.workflow.engines.fdtd.crosstalk import array_imaging
from outcouple.workflow.engines.fdtd.dipoles.plan import DipolePlanner
from outcouple.workflow.engines.fdtd.dipoles.run import DipoleRun, Measures
from outcouple.workflow.engines.fdtd.media import FittedDevice, visible_scene
from outcouple.workflow.engines.fdtd.notes import fdtd_notes, fdtd_warnings
from outcouple.workflow.engines.fdtd.problem import TOLERANCE, GridSpec, MeshJob, Problem
from outcouple.workflow.engines.fdtd.recipe import AnyRun, Ensemble, FdtdRecipe, Level
from outcouple.workflow.engines.fdtd.resolution import (
    check_resolution,
    effective_step_ratio,
    reliable_order,
    second_coarsening,
)
from outcouple.workflow.engines.fdtd.unit_cell.plan import (
    LARGER_COUNT,
    PURCELL_COUNT,
    spectral_bins,
    wave_runs,
)
from outcouple.workflow.engines.fdtd.whole_well.plan import well_run
from outcouple.workflow.engines.interface import RunGroup, Structure
from outcouple.workflow.led.spectrum import sample_count, sample_spectrum
from outcouple.workflow.led.well import Well, dipole_well, is_averaged, is_whole, on_axis, probe_well
from outcouple.workflow.study import Spec, SpecError
from outcouple.workflow.study.materials import is_transparent

_MAX_CELLS = 10**12
_NM_PER_FS = 299.792458


def plan_runs(block: Block) -> FdtdRecipe:
    spec = block.spec
    infinite = bool(spec.crystal and spec.crystal.count == "infinite")
    device = block.device()
    finite = block.device(PURCELL_COUNT) if infinite else device
    sampled = sample_spectrum(spec.emitter.emission, sample_count(spec, device), spec.simulation.wavelengths)
    wavelengths, weights = (tuple(values.tolist()) for values in sampled)
    cells_a_wavelength = check_resolution(spec, device, wavelengths)
    well = dipole_well(spec, finite)

    first = _GridPlanner(block, 1.0, wavelengths, weights)
    window = spec.outputs.window
    everything = Measures(
        far_field=True,
        absorption=True,
        fields=True,
        window=(window.width, window.height) if window else None,
        both_sides=block.wants_bottom and not infinite,
    )
    # The window is not centred on every dipole, so with one the flat LED needs the real positions too.
    sites = well.flat_sites
    spread = Well(sites, well.weights, device.stack.region_at(sites[:, 2]), is_round=well.is_round)
    (flat,) = first.dipoles(
        "flat", device.flat, everything, spread if window and not infinite else on_axis(spec)
    )
    everything = everything.model_copy(update={"pixel": array_imaging(block, device.scene)})
    main = Level(flat=flat)
    if infinite:
        (crystal,) = first.dipoles("crystal", finite, Measures(fields=True), well)
        main = first.waves(Level(flat=flat, crystal=crystal))
    elif is_whole(spec):
        main = Level(flat=flat, crystal=first.whole_well(device, everything, well))
    elif device.scene.solids:
        main = Level(flat=flat, crystal=first.dipoles("crystal", device, everything, well)[0])

    second, step_ratio, planners = None, 1.0, [first]
    if device.scene.solids and spec.simulation.error_estimate:
        weighted = tuple(w for w, weight in zip(wavelengths, weights, strict=True) if weight)
        coarsening = second_coarsening(cells_a_wavelength)
        other = _GridPlanner(block, coarsening, weighted, tuple(filter(None, weights)))
        second = _second_level(other, finite, well, infinite)
        step_ratio = effective_step_ratio(
            device, first.domains[-1], other.domains[-1], spec.emitter.wavelength
        )
        if infinite and other.coarsening > 1:
            second = other.helpers(second, well)
        elif infinite:
            main = first.helpers(main, well)
        planners.append(other)
    if is_whole(spec) and second and planners[-1].coarsening > 1:
        second = planners[-1].with_map(second, device, well)
    elif is_whole(spec):
        main = first.with_map(main, device, well)

    recipe = FdtdRecipe(
        groups=tuple({group.key: group for planner in planners for group in planner.groups()}.values()),
        main=main,
        second=second,
        step_ratio=step_ratio,
        order=reliable_order(device, spec.emitter.wavelength, cells_a_wavelength / max(step_ratio, 1)),
        wavelengths=wavelengths,
        weights=weights,
        lost_area=well.lost_area,
        outline=well.outline,
        warnings=tuple(fdtd_warnings(spec, finite, well, first.domains[bool(device.scene.solids)])),
        notes=tuple(fdtd_notes(block, device, well)),
    )
    if (cells := max(run.cells for run in recipe.runs.values())) > _MAX_CELLS:
        if widest := grids.widest_setting(spec):
            raise SpecError(widest, None, f"one run would have {cells:.2g} cells. Use a smaller one")
        remedy = f"one run would have {cells:.2g} cells. Use larger cells or a smaller device"
        raise SpecError("simulation.cell", f"{spec.simulation.cell:g} nm", remedy)
    return recipe


@dataclass
class _GridPlanner:
    """Collects a design's runs at one resolution."""

    block: Block
    coarsening: float
    wavelengths: tuple[float, ...]
    weights: tuple[float, ...]
    domains: list[GridSpec] = field(default_factory=list)
    _groups: list[RunGroup[AnyRun]] = field(default_factory=list)
    _bulk: list[DipoleRun] = field(default_factory=list)

    @property
    def spec(self) -> Spec:
        return self.block.spec

    def dipoles(
        self, structure: Structure, device: FittedDevice, measures: Measures, *wells: Well
    ) -> list[Ensemble]:
        problem = self._open_problem(device, wells)
        planner = DipolePlanner(device, problem, measures, self.spec.emitter.shares, self.weights)
        ensembles = [planner.ensemble(well) for well in wells]
        self._groups.append(_group(structure, planner.runs.values()))
        self._bulk += [run for runs in planner.bulk.values() for run in runs]
        return ensembles

    def whole_well(self, device: FittedDevice, measures: Measures, mapped: Well) -> Ensemble:
        problem = self._open_problem(device, [mapped])
        run, ensemble = well_run(self.spec, device, problem, measures, self.weights)
        self._groups.append(_group("crystal", [run]))
        return ensemble

    def with_map(self, level: Level, device: FittedDevice, well: Well) -> Level:
        measures = Measures(far_field=True, both_sides=self.block.wants_bottom, rough=True)
        return level.model_copy(update={"mapped": self.dipoles("crystal", device, measures, well)[0]})

    def waves(self, level: Level) -> Level:
        """Adds the plane waves from each side that light leaves by."""
        added: dict[str, tuple[str, ...]] = {}
        device = self.block.device()
        if is_transparent(self.spec, self.spec.stack[-1].material):
            added.update(flat_waves=self._waves(device.flat, "top"), crystal_waves=self._waves(device, "top"))
        device = self.block.device(downwards=True)
        if self._is_open_below(device.flat):
            added["flat_waves_below"] = self._waves(device.flat, "bottom")
        if self._is_open_below(device):
            added["crystal_waves_below"] = self._waves(device, "bottom")
        return level.model_copy(update=added)

    def _is_open_below(self, device: FittedDevice) -> bool:
        spec = self.spec
        return is_transparent(spec, spec.stack[0].material) and grids.floor_wall(spec, device) is None

    def _waves(self, device: FittedDevice, side: Literal["top", "bottom"]) -> tuple[str, ...]:
        spec, is_patterned = self.spec, bool(device.scene.solids)
        assert spec.crystal
        well = probe_well(spec, spec.crystal, device) if is_patterned else on_axis(spec)
        domain = grids.periodic_domain(spec, device, self.coarsening, side == "bottom")
        problem = self._problem(device, domain, spectral_bins(spec, self.wavelengths))
        runs = wave_runs(
            spec, device, problem, well, side, sparse=side == "bottom" and not self.block.wants_bottom
        )
        self._groups.append(_group("crystal" if is_patterned else "flat", runs))
        return tuple(run.key for run in runs)

    def helpers(self, level: Level, well: Well) -> Level:
        """Adds what shows how far an infinite crystal's `purcell` depends on the helper's sites and size."""
        spec, device, added = self.spec, self.block.device(PURCELL_COUNT), {}
        if is_averaged(spec):
            shifted = dipole_well(spec, device, shifted=True)
            added["shifted"] = self.dipoles("crystal", device, Measures(), shifted)[0]
        added["larger"] = self.dipoles("crystal", self.block.device(LARGER_COUNT), Measures(), well)[0]
        return level.model_copy(update=added)

    def groups(self) -> list[RunGroup[AnyRun]]:
        return [*([_group("bulk", self._bulk)] if self._bulk else []), *self._groups]

    def _open_problem(self, device: FittedDevice, wells: Sequence[Well]) -> Problem:
        sites = np.concatenate([well.sites for well in wells]).tolist()
        return self._problem(
            device, grids.open_domain(self.spec, device, sites, self.coarsening), self.wavelengths
        )

    def _problem(self, device: FittedDevice, domain: GridSpec, wavelengths: tuple[float, ...]) -> Problem:
        self.domains.append(domain)
        simulation = self.spec.simulation
        return Problem(
            domain=domain,
            layers=device.scene.layers,
            mesh=MeshJob(scene=visible_scene(device)) if device.scene.solids else None,
            materials=device.materials,
            wavelengths=wavelengths,
            centre=self.spec.emitter.wavelength,
            absorber=simulation.absorber,
            # The ringing of a unit cell is fitted down to single precision's rounding.
            precision=simulation.precision if domain.side_absorber else "single",
            tolerance=simulation.tolerance or TOLERANCE,
            max_time=simulation.max_time and simulation.max_time * _NM_PER_FS,
        )


def _group(structure: Structure, runs: Iterable[AnyRun]) -> RunGroup[AnyRun]:
    return RunGroup(structure, tuple({run.key: run for run in runs}.values()))


def _second_level(planner: _GridPlanner, device: FittedDevice, well: Well, infinite: bool) -> Level:
    spec = planner.spec
    measures = Measures(far_field=True, both_sides=planner.block.wants_bottom and not infinite)
    (flat,) = planner.dipoles("flat", device.flat, measures, on_axis(spec))
    measures = measures.model_copy(update={"pixel": array_imaging(planner.block, device.scene)})
    if infinite:
        (crystal,) = planner.dipoles("crystal", device, Measures(), well)
        return planner.waves(Level(flat=flat, crystal=crystal))
    if is_whole(spec):
        return Level(flat=flat, crystal=planner.whole_well(device, measures, well))
    if not is_averaged(spec):
        return Level(flat=flat, crystal=planner.dipoles("crystal", device, measures, well)[0])
    crystal, shifted = planner.dipoles(
        "crystal", device, measures, well, dipole_well(spec, device, shifted=True)
    )
    return Level(flat=flat, crystal=crystal, shifted=shifted)
