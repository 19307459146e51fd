"""From a design to the FDTD runs that solve it. Nothing here touches a mesh or a field."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from outcouple.workflow.engines.fdtd import grids
from outcouple.workflow.engines.fdtd.dipoles.plan import DipolePlanner
from outcouple.workflow.engines.fdtd.dipoles.run import DipoleRun, Measures
from outcouple.workflow.engines.fdtd.media import FittedDevice, fitted_device
from outcouple.workflow.engines.fdtd.notes import fdtd_notes, fdtd_warnings
from outcouple.workflow.engines.fdtd.problem import TOLERANCE, GridSpec, MeshJob, Problem
from outcouple.workflow.engines.fdtd.recipe import Ensemble, FdtdRecipe, Level
from outcouple.workflow.engines.fdtd.resolution import (
    check_resolution,
    effective_step_ratio,
    reliable_order,
    second_coarsening,
)
from outcouple.workflow.engines.fdtd.unit_cell.plan import PURCELL_COUNT, spectral_bins, wave_runs
from outcouple.workflow.engines.fdtd.unit_cell.run import WaveRun
from outcouple.workflow.engines.interface import RunGroup, Structure
from outcouple.workflow.led.spectrum import sample_count, sample_spectrum
from outcouple.workflow.led.well import Well, dipole_well, is_averaged, on_axis, probe_well
from outcouple.workflow.study import Spec, SpecError

_MAX_CELLS = 10**12
_NM_PER_FS = 299.792458


def plan_runs(spec: Spec) -> FdtdRecipe:
    infinite = bool(spec.crystal and spec.crystal.count == "infinite")
    device = fitted_device(spec)
    finite = fitted_device(spec, PURCELL_COUNT) if infinite else device
    sampled = sample_spectrum(spec.emitter.emission, sample_count(spec, device), spec.simulation.wavelengths)
    wavelengths, weights = (tuple(values.tolist()) for values in sampled)
    cells_a_wavelength = check_resolution(spec, device, wavelengths)
    well = dipole_well(spec, finite)

    first = _GridPlanner(spec, 1.0, wavelengths)
    window = spec.outputs.window
    everything = Measures(
        far_field=True, absorption=True, fields=True, window=(window.width, window.height) if window else None
    )
    # The window is not centred on every dipole, so with one the flat LED needs the real positions too.
    spread = Well(well.sites, well.weights, device.stack.region_at(well.sites[:, 2]), is_round=well.is_round)
    (flat,) = first.dipoles(
        "flat", device.flat, everything, spread if window and not infinite else on_axis(spec)
    )
    main = Level(flat=flat)
    if infinite:
        (crystal,) = first.dipoles("crystal", finite, Measures(fields=True), well)
        main = first.waves(device, flat, crystal)
    elif device.scene.solids:
        main = Level(flat=flat, crystal=first.dipoles("crystal", device, everything, well)[0])
    groups = first.groups()

    second, step_ratio = None, 1.0
    if device.scene.solids and spec.simulation.error_estimate:
        weighted = tuple(w for w, weight in zip(wavelengths, weights, strict=True) if weight)
        other = _GridPlanner(spec, second_coarsening(cells_a_wavelength), weighted)
        second = other.waves(device) if infinite else _second_level(other, device, well)
        step_ratio = effective_step_ratio(
            device, first.domains[-1], other.domains[-1], spec.emitter.wavelength
        )
        groups += other.groups()

    recipe = FdtdRecipe(
        groups=tuple({group.key: group for group in groups}.values()),
        main=main,
        second=second,
        step_ratio=step_ratio,
        order=reliable_order(device, spec.emitter.wavelength, cells_a_wavelength / max(step_ratio, 1)),
        wavelengths=wavelengths,
        weights=weights,
        regions=device.names,
        lost_area=well.lost_area,
        outline=well.outline,
        warnings=tuple(fdtd_warnings(spec, finite, well, first.domains[bool(device.scene.solids)])),
        notes=tuple(fdtd_notes(spec, device, well)),
    )
    if (cells := max(run.cells for run in recipe.runs.values())) > _MAX_CELLS:
        remedy = f"one run would have {cells:.2g} cells. Use larger cells or a smaller device"
        raise SpecError("simulation.cell", f"{spec.simulation.cell:g} nm", remedy)
    return recipe


@dataclass
class _GridPlanner:
    """Collects a design's runs at one resolution."""

    spec: Spec
    coarsening: float
    wavelengths: tuple[float, ...]
    domains: list[GridSpec] = field(default_factory=list)
    _groups: list[RunGroup[DipoleRun | WaveRun]] = field(default_factory=list)
    _bulk: list[DipoleRun] = field(default_factory=list)

    def dipoles(
        self, structure: Structure, device: FittedDevice, measures: Measures, *wells: Well
    ) -> list[Ensemble]:
        sites = np.concatenate([well.sites for well in wells]).tolist()
        domain = grids.open_domain(self.spec, device, sites, self.coarsening)
        problem = self._problem(device, domain, self.wavelengths)
        planner = DipolePlanner(device, problem, measures, self.spec.emitter.shares)
        ensembles = [planner.ensemble(well) for well in wells]
        self._groups.append(_group(structure, planner.runs.values()))
        self._bulk += planner.bulk.values()
        return ensembles

    def waves(
        self, device: FittedDevice, flat: Ensemble | None = None, crystal: Ensemble | None = None
    ) -> Level:
        spec, keys = self.spec, []
        assert spec.crystal
        cases: tuple[tuple[Structure, FittedDevice, Well], ...] = (
            ("flat", device.flat, on_axis(spec)),
            ("crystal", device, probe_well(spec, spec.crystal, device)),
        )
        for structure, own, well in cases:
            domain = grids.periodic_domain(spec, own, self.coarsening)
            runs = wave_runs(
                spec, own, self._problem(own, domain, spectral_bins(spec, self.wavelengths)), well
            )
            self._groups.append(_group(structure, runs))
            keys.append(tuple(run.key for run in runs))
        return Level(flat=flat, crystal=crystal, flat_waves=keys[0], crystal_waves=keys[1])

    def groups(self) -> list[RunGroup[DipoleRun | WaveRun]]:
        return [*([_group("bulk", self._bulk)] if self._bulk else []), *self._groups]

    def _problem(self, device: FittedDevice, domain: GridSpec, wavelengths: tuple[float, ...]) -> Problem:
        self.domains.append(domain)
        simulation = self.spec.simulation
        return Problem(
            domain=domain,
            layers=device.scene.layers,
            mesh=MeshJob(scene=device.scene) if device.scene.solids else None,
            materials=device.materials,
            wavelengths=wavelengths,
            centre=self.spec.emitter.wavelength,
            absorber=simulation.absorber,
            # The ringing of a unit cell is fitted down to single precision's rounding.
            precision=simulation.precision if domain.side_absorber else "single",
            tolerance=simulation.tolerance or TOLERANCE,
            max_time=simulation.max_time and simulation.max_time * _NM_PER_FS,
        )


def _group(structure: Structure, runs: Iterable[DipoleRun | WaveRun]) -> RunGroup[DipoleRun | WaveRun]:
    return RunGroup(structure, tuple({run.key: run for run in runs}.values()))


def _second_level(planner: _GridPlanner, device: FittedDevice, well: Well) -> Level:
    spec, measures = planner.spec, Measures(far_field=True)
    (flat,) = planner.dipoles("flat", device.flat, measures, on_axis(spec))
    if not is_averaged(spec):
        return Level(flat=flat, crystal=planner.dipoles("crystal", device, measures, well)[0])
    crystal, shifted = planner.dipoles(
        "crystal", device, measures, well, dipole_well(spec, device, shifted=True)
    )
    return Level(flat=flat, crystal=crystal, shifted=shifted)
