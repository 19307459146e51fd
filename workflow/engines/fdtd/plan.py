"""From a design to the jobs that solve it. Nothing here touches a mesh or a field."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from outcouple.workflow.engines.fdtd import grids
from outcouple.workflow.engines.fdtd.dipoles.plan import DipolePlanner
from outcouple.workflow.engines.fdtd.problem import (
    TOLERANCE,
    DesignPlan,
    DipoleRun,
    Domain,
    Ensemble,
    Level,
    Measures,
    MeshJob,
    Problem,
    SolveJob,
    Structure,
    WaveRun,
)
from outcouple.workflow.engines.fdtd.resolution import (
    check_resolution,
    effective_step_ratio,
    reliable_order,
    sample_spectrum,
    second_coarsening,
)
from outcouple.workflow.engines.fdtd.unit_cell.plan import PURCELL_COUNT, spectral_bins, wave_runs
from outcouple.workflow.led.device import Device, build_device
from outcouple.workflow.led.notes import design_notes, design_warnings
from outcouple.workflow.led.well import Well, dipole_well, is_averaged, on_axis, probe_well
from outcouple.workflow.study import Design, Spec, SpecError

_MAX_CELLS = 10**12
_NM_PER_FS = 299.792458


def plan_design(design: Design) -> DesignPlan:
    """Raises `SpecError`, which `Study.blame` turns into the user's message."""
    spec = design.spec
    if spec.crystal and not (spec.crystal.radius and spec.crystal_depth):
        spec = spec.model_copy(update={"crystal": None})  # a sweep that starts from no crystal at all
    infinite = bool(spec.crystal and spec.crystal.count == "infinite")
    device = build_device(spec)
    finite = build_device(spec, PURCELL_COUNT) if infinite else device
    if not infinite:
        _refuse_a_pierced_conductor(spec, device)
    wavelengths, weights = sample_spectrum(spec, device)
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
    solves = first.jobs()

    second, step_ratio = None, 1.0
    if device.scene.solids and spec.simulation.error_estimate:
        weighted = tuple(w for w, weight in zip(wavelengths, weights, strict=True) if weight)
        other = _GridPlanner(spec, second_coarsening(cells_a_wavelength), weighted)
        second = other.waves(device) if infinite else _second_level(other, device, well)
        step_ratio = effective_step_ratio(
            device, first.domains[-1], other.domains[-1], spec.emitter.wavelength
        )
        solves += other.jobs()

    plan = DesignPlan(
        solves=tuple({job.key: job for job in solves}.values()),
        main=main,
        second=second,
        step_ratio=step_ratio,
        order=reliable_order(device, spec.emitter.wavelength, cells_a_wavelength / max(step_ratio, 1)),
        wavelengths=wavelengths,
        weights=weights,
        regions=device.names,
        lost_area=well.lost_area,
        outline=well.outline,
        warnings=tuple(design_warnings(spec, finite, well, first.domains[bool(device.scene.solids)])),
        notes=tuple(design_notes(spec, device, well)),
    )
    if (cells := max(job.cells for job in plan.solves)) > _MAX_CELLS:
        remedy = f"one run would have {cells:.2g} cells. Use larger cells or a smaller device"
        raise SpecError("simulation.cell", f"{spec.simulation.cell:g} nm", remedy)
    return plan


def _refuse_a_pierced_conductor(spec: Spec, device: Device) -> None:
    """The far field is projected through the flat stack, in which a perfect conductor ends the world."""
    layers, bounds = device.scene.layers, device.scene.bounds()
    for (low, high), region in zip(pairwise(layers.interfaces), layers.regions[1:], strict=False):
        through = bounds is not None and bounds[0, 2] <= low and high <= bounds[1, 2]
        if through and device.materials[region].perfect_conductor and region < len(spec.stack):
            remedy = (
                "light that gets through a perfect conductor cannot be measured. Use a real metal, such as Al"
            )
            raise SpecError(f"stack.{region}.material", None, remedy)


@dataclass
class _GridPlanner:
    """Collects a design's jobs at one resolution."""

    spec: Spec
    coarsening: float
    wavelengths: tuple[float, ...]
    domains: list[Domain] = field(default_factory=list)
    _solves: list[SolveJob] = field(default_factory=list)
    _bulk: list[DipoleRun] = field(default_factory=list)

    def dipoles(
        self, structure: Structure, device: Device, measures: Measures, *wells: Well
    ) -> list[Ensemble]:
        sites = np.concatenate([well.sites for well in wells]).tolist()
        domain = grids.open_domain(self.spec, device, sites, self.coarsening)
        problem = self._problem(device, domain, self.wavelengths)
        planner = DipolePlanner(device, problem, measures, self.spec.emitter.orientation)
        ensembles = [planner.ensemble(well) for well in wells]
        self._solves.append(_job(structure, planner.runs.values()))
        self._bulk += planner.bulk.values()
        return ensembles

    def waves(self, device: Device, flat: Ensemble | None = None, crystal: Ensemble | None = None) -> Level:
        spec, keys = self.spec, []
        assert spec.crystal
        cases: tuple[tuple[Structure, Device, Well], ...] = (
            ("flat", device.flat, on_axis(spec)),
            ("crystal", device, probe_well(spec, spec.crystal, device)),
        )
        for structure, own, well in cases:
            domain = grids.periodic_domain(spec, own, self.coarsening)
            runs = wave_runs(
                spec, own, self._problem(own, domain, spectral_bins(spec, self.wavelengths)), well
            )
            self._solves.append(_job(structure, runs))
            keys.append(tuple(run.key for run in runs))
        return Level(flat=flat, crystal=crystal, flat_waves=keys[0], crystal_waves=keys[1])

    def jobs(self) -> list[SolveJob]:
        return [*([_job("bulk", self._bulk)] if self._bulk else []), *self._solves]

    def _problem(self, device: Device, domain: Domain, wavelengths: tuple[float, ...]) -> Problem:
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


def _job(structure: Structure, runs: Iterable[DipoleRun | WaveRun]) -> SolveJob:
    return SolveJob(structure=structure, runs=tuple({run.key: run for run in runs}.values()))


def _second_level(planner: _GridPlanner, device: Device, well: Well) -> Level:
    spec, measures = planner.spec, Measures(far_field=True)
    (flat,) = planner.dipoles("flat", device.flat, measures, on_axis(spec))
    if not is_averaged(spec):
        return Level(flat=flat, crystal=planner.dipoles("crystal", device, measures, well)[0])
    crystal, shifted = planner.dipoles(
        "crystal", device, measures, well, dipole_well(spec, device, shifted=True)
    )
    return Level(flat=flat, crystal=crystal, shifted=shifted)
