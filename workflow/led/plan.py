"""From a design to the jobs that solve it. Nothing here touches a mesh or a field."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from outcouple.geometry import Layers, clearance
from outcouple.workflow.led import grids
from outcouple.workflow.led.device import Device, build_device, refractive_index
from outcouple.workflow.led.dipole_plan import POCKET_RADIUS, DipolePlanner, place_in_cell
from outcouple.workflow.led.jobs import (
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
from outcouple.workflow.led.wave_plan import spectral_bins, wave_runs
from outcouple.workflow.led.well import Well, dipole_well, is_averaged, on_axis, probe_well
from outcouple.workflow.study import Design, Spec, SpecError, resolve_materials

PURCELL_COUNT = 5  # holes a side of the finite crystal that gives an infinite one its Purcell factor
_LEAST_CELLS_A_WAVELENGTH = 4
_MAX_CELLS = 10**12
_MAX_WAVELENGTHS = 201
_NM_PER_FS = 299.792458


def plan_design(design: Design) -> DesignPlan:
    """Raises `SpecError`, which `Study.blame` turns into the user's message."""
    spec = design.spec
    infinite = bool(spec.crystal and spec.crystal.count == "infinite")
    device = build_device(spec)
    finite = build_device(spec, PURCELL_COUNT) if infinite else device
    wavelengths, weights = _sample_spectrum(spec, device)
    cells_a_wavelength = _check_resolution(spec, device, wavelengths)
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
        other = _GridPlanner(spec, _coarsening(cells_a_wavelength), weighted)
        second = other.waves(device) if infinite else _second_level(other, device, well)
        step_ratio = _step_ratio(device, first.domains[-1], other.domains[-1], spec.emitter.wavelength)
        solves += other.jobs()

    plan = DesignPlan(
        solves=tuple({job.key: job for job in solves}.values()),
        main=main,
        second=second,
        step_ratio=step_ratio,
        order=_order(device, spec.emitter.wavelength),
        wavelengths=wavelengths,
        weights=weights,
        regions=device.names,
        lost_area=well.lost_area,
        outline=well.outline,
        warnings=tuple(_warnings(spec, finite, well, first.domains[bool(device.scene.solids)])),
        notes=tuple(_notes(spec, device, well)),
    )
    if (cells := max(job.cells for job in plan.solves)) > _MAX_CELLS:
        remedy = f"one run would have {cells:.2g} cells. Use larger cells or a smaller device"
        raise SpecError("simulation.cell", f"{spec.simulation.cell:g} nm", remedy)
    return plan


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


def _sample_spectrum(spec: Spec, device: Device) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The wavelengths that integrate the spectrum, and those that the study lists, at no weight."""
    spectrum, centre = spec.emitter.emission, spec.emitter.wavelength
    optical_path = sum(
        thickness * refractive_index(material, centre).real
        for thickness, material in zip(spec.thicknesses, device.materials[1:], strict=False)
    )
    fringes = (spectrum.band_nm[1] - spectrum.band_nm[0]) * 2 * optical_path / centre**2
    own = spectrum.wavelengths(min(max(21, 2 * math.ceil(2.5 * fringes) + 1), _MAX_WAVELENGTHS))
    weights = dict.fromkeys(spec.simulation.wavelengths or (), 0.0)
    # The floor keeps a dark part of a measured spectrum among the samples, which must stay evenly spaced.
    weights.update(zip(own.tolist(), np.maximum(spectrum.weights(own), 1e-12).tolist(), strict=True))
    wavelengths = tuple(sorted(weights))
    return wavelengths, tuple(weights[wavelength] for wavelength in wavelengths)


def _check_resolution(spec: Spec, device: Device, wavelengths: tuple[float, ...]) -> float:
    """The fewest cells a wavelength in any material."""
    shortest, name = min(
        (
            float(np.min(wavelengths / np.maximum(np.sqrt(material.permittivity(wavelengths)).real, 1e-9))),
            name,
        )
        for material, name in zip(device.materials, device.names, strict=True)
        if not material.is_metal(spec.emitter.wavelength)
    )
    steps = {"simulation.cell": spec.simulation.cell, "simulation.cell_z": spec.simulation.cell_z or 0.0}
    for key, step in steps.items():
        if step * _LEAST_CELLS_A_WAVELENGTH > shortest:
            remedy = (
                f"too coarse: the wavelength in {name} is as short as {shortest:.0f} nm. Use "
                f"{math.floor(shortest / _LEAST_CELLS_A_WAVELENGTH * 10) / 10:g} nm at most, and "
                f"{shortest / 17:.2g} nm or less for results to a few percent"
            )
            raise SpecError(key, f"{step:g} nm", remedy)
    if spec.crystal and spec.crystal.period < 4 * spec.simulation.cell:
        remedy = f"too coarse for the crystal's period. Use {spec.crystal.period / 4:g} nm at most"
        raise SpecError("simulation.cell", f"{spec.simulation.cell:g} nm", remedy)
    return shortest / max(steps.values())


def _coarsening(cells_a_wavelength: float) -> float:
    """The steps of the second grid over those of the first: finer, if a coarser one would show only noise."""
    if cells_a_wavelength >= 16:
        return 2.0
    return 1.5 if cells_a_wavelength >= 1.5 * _LEAST_CELLS_A_WAVELENGTH else 1 / 1.5


def _step_ratio(device: Device, first: Domain, second: Domain, wavelength: float) -> float:
    """Whole numbers of cells make the ratio differ among layers; each counts by its phase error, n³ h² t."""
    cubes = np.array([refractive_index(m, wavelength).real ** 3 for m in device.materials])

    def phase_error(domain: Domain) -> float:
        z = np.array(domain.z)
        centres = (z[1:] + z[:-1]) / 2
        inside = (device.stack.interfaces[0] < centres) & (centres < 0)
        squares = 2 * np.diff(z) ** 2 + (domain.dx**2 + domain.dy**2) / 2
        return float(np.sum(cubes[device.stack.region_at(centres)] * np.diff(z) * squares * inside))

    return math.sqrt(phase_error(second) / phase_error(first))


def _order(device: Device, wavelength: float) -> int:
    """Smoothing keeps upright dielectric walls at second order, but not tilted ones or those of a metal."""
    for solid in device.scene.solids:
        shape = solid.shape
        upright = shape.kind == "block" or (
            shape.kind == "frustum" and shape.radius_top == shape.radius_bottom
        )
        low, high = solid.bounds()[:, 2]
        heights = np.linspace(low, high, 18)[1:-1]
        beside = {
            *solid.filling.region_at(heights).tolist(),
            *device.scene.layers.region_at(heights).tolist(),
        }
        if not upright or any(device.materials[region].is_metal(wavelength) for region in beside):
            return 1
    return 2


def _warnings(spec: Spec, device: Device, well: Well, domain: Domain) -> Iterable[str]:
    least = np.array([min(place_in_cell(domain, site)[0]) for site in well.sites.tolist()])
    in_plane = spec.emitter.orientation in ("x", "y", "in-plane")
    # A dipole along a flat interface drives only fields that are continuous across it.
    scene = device.scene
    if in_plane:
        scene = scene.model_copy(update={"layers": Layers()})
    if well.weights[clearance(scene, well.sites, least.max()) < 0.49 * least].sum() > 0.5:
        yield "the dipoles are within half a cell of an interface: use smaller cells"


def _notes(spec: Spec, device: Device, well: Well) -> Iterable[str]:
    crystal = spec.crystal
    if crystal and crystal.count == "infinite":
        yield f"purcell and extraction use dipoles in a crystal of {PURCELL_COUNT} periods a side"
        if spec.outputs.window:
            yield "an infinite crystal has no flux through a window: only the flat LED's is given"
    elif crystal and spec.mesa:
        yield "the crystal has only the sites that fit on the mesa"
    elif crystal:
        yield (
            f"a crystal of {crystal.count} periods is not an infinite one, as guided light leaks out over "
            "tens of µm: for a large LED use 'count: infinite'"
        )
    for name, fit in resolve_materials(spec).items():
        if not fit.within_tolerance:
            yield f"the fit of {name} is {fit.error:.1%} from its data"
    if device.scene.solids and not spec.simulation.error_estimate:
        yield "there is no error bar, as error_estimate is off: flat_error shows how far off this grid can be"
    if well.lost_area:
        yield f"the etch removes {well.lost_area:.1%} of the well: powers are for each dipole that is left"
    if any(device.materials[host].is_lossy for host in set(well.hosts.tolist())):
        yield f"the emitter's medium absorbs: its loss is off within {POCKET_RADIUS:g} nm of a dipole"
