"""The infinite crystal by reciprocity, against the exact flat LED and against dipoles."""

import numpy as np
import pytest
from led_designs import CPU, at, thin
from motifs import EVEN_ELL, ZED

from outcouple.solver import Checkpoint
from outcouple.solver.planar import FlatStack, dipole_powers, radiant_intensity
from outcouple.workflow.engines.fdtd.media import fitted_device
from outcouple.workflow.engines.fdtd.unit_cell import batch as wave_solve
from outcouple.workflow.engines.fdtd.unit_cell import plan as wave_plan
from outcouple.workflow.engines.fdtd.unit_cell import sum as wave_sum
from outcouple.workflow.engines.fdtd.unit_cell.probes import UnitCell
from outcouple.workflow.engines.fdtd.unit_cell.run import WaveRun
from outcouple.workflow.engines.fdtd.unit_cell.sum import sum_waves
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.led.record import Record
from outcouple.workflow.led.symmetry import Operation
from outcouple.workflow.pipeline.in_process import design_of, solve_in
from outcouple.workflow.validation.cases import led_values as known
from outcouple.workflow.validation.cases.crystal_values import REAL_LEDS, matched
from outcouple.workflow.validation.cases.led_studies import reference_study

INFINITE = {"count": "infinite"}
SPECTRUM = {"fwhm": "25 nm"}
LOSSY = {"ITO": {"n": 2.0, "k": 0.1}}


def waves_of(design, structure, folder, side=""):
    """The plane waves of one structure alone, without the dipoles that give the Purcell factor."""
    plan = plan_design(design)
    keys = getattr(plan.main, f"{structure}_waves{side}")
    files = solve_in(folder, [plan.runs[key] for key in keys], CPU)
    return sum_waves(
        [(plan.runs[key], Record.read(files(key))) for key in keys], np.array(plan.wavelengths), 30.0
    )[0]


def exact_pattern(design, pattern):
    spec = design.spec
    stack, wavelengths = (
        FlatStack(fitted_device(spec).flat.materials, spec.thicknesses),
        spec.emitter.emission.wavelengths(),
    )
    intensity = radiant_intensity(
        stack,
        spec.emitter.depth[0],
        wavelengths,
        pattern.theta_deg,
        spec.emitter.orientation,
        pattern.phi_deg,
    )
    return np.tensordot(spec.emitter.emission.weights(wavelengths), intensity, 1)


@pytest.mark.parametrize(("orientation", "fwhm"), [("x", "25 nm"), ("z", "25 nm"), ("isotropic", None)])
def test_the_flat_pattern_is_the_exact_one(orientation, fwhm, runs_folder):
    design = thin(
        INFINITE, cell=16, emitter={"orientation": orientation, "fwhm": fwhm}, simulation={"angles": 14}
    )
    pattern = waves_of(design, "flat", runs_folder).pattern
    exact = exact_pattern(design, pattern)
    # Past the last ring, near 75°, the pattern is only continued to zero at the horizon.
    sampled = pattern.theta_deg <= 74
    assert pattern.intensity[sampled] == pytest.approx(exact[sampled], abs=0.04 * exact.max())
    solid_angles = np.sin(np.radians(pattern.theta_deg))
    assert solid_angles @ pattern.intensity == pytest.approx(solid_angles @ exact, rel=0.03)


def test_the_sampling_error_shows_a_line_that_falls_between_the_azimuths(monkeypatch):
    """A ridge along one azimuth is smooth from ring to ring."""
    monkeypatch.setattr(wave_sum, "_missed_of_mean_stack", lambda run, *_: np.zeros(len(run.weights)))
    plan = plan_design(thin(INFINITE, emitter=SPECTRUM))
    (run,) = (plan.runs[key] for key in plan.main.crystal_waves)
    sines = np.outer([wave.wave_number for wave in run.waves], run.problem.wavelengths) / (2 * np.pi)
    cosine, azimuths = np.sqrt(np.maximum(1 - sines**2, 0)), np.array([w.azimuth_deg for w in run.waves])

    def top_and_bar(by_wave):
        intensity = np.repeat((by_wave[:, None] * cosine**2 / (cosine + 0.4))[:, None], 8, axis=1)
        arrays = {"intensity": intensity, "cosine": cosine, "sites": cosine[:, :1], "drift": 0 * azimuths}
        batches = [(run, Record(None, arrays))]
        emission, errors = sum_waves(batches, np.array(plan.wavelengths), 30.0)
        return emission.means["top"], errors["top"]

    even, bar = top_and_bar(np.ones(azimuths.size))
    assert bar < 1e-3 * even
    images = [np.array([-own, own, 90 - own]) for own in range(46)]
    lines = [np.exp(-(((azimuths[:, None] - own) / 2) ** 2)).sum(axis=1) for own in images]
    tops, bars = np.array([top_and_bar(1 + line) for line in lines]).T
    errors = tops - even * (1 + 2 * np.sqrt(np.pi) / 45)
    assert np.mean(abs(errors) <= bars) >= 0.95
    assert np.linalg.norm(bars) < 4 * np.linalg.norm(errors)


def test_plane_waves_from_below_give_the_exact_bottom(runs_folder):
    design = thin(INFINITE, cell=16, emitter=SPECTRUM | {"orientation": "isotropic"}, objective="bottom")
    spec, wavelengths = design.spec, design.spec.emitter.emission.wavelengths()
    stack = FlatStack(fitted_device(spec).flat.materials, spec.thicknesses)
    exact = (
        spec.emitter.emission.weights(wavelengths)
        @ dipole_powers(stack, 110, wavelengths, "isotropic").bottom
    )
    assert waves_of(design, "flat", runs_folder, "_below").means["top"] == pytest.approx(exact, rel=0.015)


def test_an_empty_hexagonal_crystal_gives_the_flat_pattern_of_an_x_dipole(runs_folder):
    crystal = INFINITE | {"lattice": "hexagonal", "period": "80 nm", "radius": "25 nm", "fill": "ITO"}
    emitter = SPECTRUM | {"orientation": "x", "positions": at((13, 21))}
    design = thin(crystal, cell=20, emitter=emitter, simulation={"angles": 5, "error_estimate": False})
    pattern = waves_of(design, "crystal", runs_folder).pattern
    exact = exact_pattern(design, pattern)
    assert pattern.intensity[:31] == pytest.approx(exact[:31], abs=0.08 * exact.max())


TWO_GRIDS = pytest.mark.xfail(strict=True, reason="4.6% apart on 40 nm cells: only the unit cell is narrowed")


@pytest.mark.xdist_group("reciprocity")
@pytest.mark.parametrize("is_narrowed", [pytest.param(True, marks=TWO_GRIDS), False])
def test_reciprocity_agrees_with_a_dipole_where_loss_keeps_the_light_from_the_edge(
    is_narrowed, solve, tmp_path, monkeypatch
):
    """The dipole is off every mirror plane, so its pattern also shows that no direction is reversed."""
    if not is_narrowed:
        monkeypatch.setattr(UnitCell, "_narrowing", 1.0)
    emitter = SPECTRUM | {"orientation": "x", "positions": at((80, 40))}
    sections = {"emitter": emitter, "materials": LOSSY, "simulation": {"angles": 8, "error_estimate": False}}
    dipoles = solve(thin({"count": 9}, **sections))
    finite = dipoles.crystal
    flat, infinite = (waves_of(thin(INFINITE, **sections), name, tmp_path) for name in ("flat", "crystal"))
    for name in ("top", "cone", "normal"):
        enhancement = finite.means[name] / dipoles.flat.means[name]
        assert infinite.means[name] / flat.means[name] == pytest.approx(enhancement, rel=0.03)
    ours, theirs = infinite.pattern.intensity[15, ::5], finite.pattern.intensity[30, ::3]
    assert np.corrcoef(ours, theirs)[0, 1] > 0.95
    assert np.corrcoef(np.roll(ours, 12), theirs)[0, 1] < 0.8


def test_the_map_has_the_symmetry_of_the_lattice_and_the_mean_of_top(runs_folder):
    design = thin(
        INFINITE, emitter=SPECTRUM, materials=LOSSY, simulation={"angles": 3, "error_estimate": False}
    )
    emission = waves_of(design, "crystal", runs_folder)
    cell = emission.site_top.reshape(12, 12)
    assert cell == pytest.approx(cell.T, rel=1e-3)
    assert cell == pytest.approx(cell[::-1], rel=1e-3)
    assert np.ptp(cell) > 0.05 * cell.mean()
    assert cell.mean() == pytest.approx(emission.means["top"], rel=1e-5)


@pytest.mark.parametrize("corners", [EVEN_ELL, ZED], ids=["a diagonal mirror", "a half turn"])
def test_the_wedge_of_an_outline_stands_for_all_directions(corners, runs_folder, monkeypatch):
    def diagonals(ring, first_deg, wedge_deg):
        return [own for own in (45.0, 135.0, 225.0, 315.0) if 0 <= own - first_deg <= wedge_deg]

    monkeypatch.setattr(wave_plan, "_azimuths", diagonals)
    crystal = INFINITE | {"radius": None, "outline": at(*corners)}
    emitter = SPECTRUM | {"orientation": "x", "positions": at((80, 40))}
    design = thin(
        crystal, emitter=emitter, materials=LOSSY, simulation={"angles": 2, "error_estimate": False}
    )
    wedge = waves_of(design, "crystal", runs_folder)
    monkeypatch.setattr(wave_plan, "crystal_group", lambda spec: (Operation(),))
    whole = waves_of(design, "crystal", runs_folder)
    assert wedge.means["top"] == pytest.approx(whole.means["top"], rel=1e-3)
    ours, theirs = wedge.pattern.intensity, whole.pattern.intensity
    assert 0 < abs(ours - theirs).max() < 1e-3 * theirs.max()
    assert abs(np.roll(ours, 60, 1) - theirs).max() > 0.05 * theirs.max()


def test_a_crystal_that_still_rings_at_the_step_cap_is_marked(solve):
    simulation = {"angles": 1, "error_estimate": False, "max_time": "120 fs"}
    result = solve(thin(INFINITE, emitter=SPECTRUM | {"samples": 1}, simulation=simulation))
    assert not result.summary["converged"]
    assert "step cap" in result.summary["warnings"]
    assert np.isnan(result.crystal.means["guided"])


def test_a_batch_gives_the_same_in_parts_and_repeats_none_after_a_kill(tmp_path, monkeypatch):
    plan = plan_design(thin(INFINITE, emitter=SPECTRUM, simulation={"angles": 3}))
    run, execution = plan.runs[plan.main.flat_waves[0]], type(CPU)(backend="cpu", threads=1)
    whole = wave_solve.solve_waves(run, None, execution)
    monkeypatch.setattr(wave_solve, "_CELLS_A_THREAD", 1)
    solved, solve_part = [], wave_solve._solve_part

    def dying_once(cell, medium, waves, *rest):
        solved.append(waves)
        if len(solved) == 2:
            raise KeyboardInterrupt
        return solve_part(cell, medium, waves, *rest)

    monkeypatch.setattr(wave_solve, "_solve_part", dying_once)
    with pytest.raises(KeyboardInterrupt):
        wave_solve.solve_waves(run, None, execution, checkpoint=Checkpoint(tmp_path))
    parts = wave_solve.solve_waves(run, None, execution, checkpoint=Checkpoint(tmp_path))
    assert solved.count(solved[0]) == 1
    assert parts["intensity"] == pytest.approx(whole["intensity"], abs=1e-3 * float(whole["intensity"].max()))


def test_a_guided_resonance_keeps_its_wavelength_on_a_coarse_grid(runs_folder):
    """Coupled-wave analysis with 101 orders has this line at 476.7 nm. Plain widths put it at 483.5 nm."""
    crystal, emitter = known.HOLES | INFINITE, SPECTRUM | {"samples": 1}
    study = reference_study(*known.FLAT_STACKS["film"], 20, crystal=crystal, emitter=emitter)
    plan = plan_design(design_of(study))
    run = plan.runs[plan.main.crystal_waves[0]]
    run = WaveRun.model_validate(run.model_dump() | {"waves": run.waves[:1]})
    intensity = Record.read(solve_in(runs_folder, [run], CPU)(run.key))["intensity"][0].mean(axis=0)
    bins = np.array(run.problem.wavelengths)
    assert bins[np.argmax(intensity * (bins > 460))] == pytest.approx(476.7, abs=2)


def test_wells_in_rods_are_read_on_their_own_side_of_the_wall(runs_folder):
    """Coupled-wave analysis gives 0.786. Fields read across the jump in normal E give 15% more."""
    study = REAL_LEDS["rods"][0] | {"simulation": {"engine": "fdtd", "angles": 1, "error_estimate": False}}
    flat, rods = (waves_of(design_of(study), name, runs_folder) for name in ("flat", "crystal"))
    assert rods.means["normal"] / flat.means["normal"] == pytest.approx(0.786, rel=0.02)


@pytest.mark.parametrize("orientation", ["in-plane", "z"])
def test_half_the_light_leaves_a_film_that_is_matched_to_its_glass(orientation, runs_folder):
    """Its intensity does not fall to zero at the horizon, where no wave is solved."""
    study = matched(orientation, 1.46) | {"simulation": {"engine": "fdtd", "cell": "25 nm"}}
    assert waves_of(design_of(study), "flat", runs_folder).means["top"] == pytest.approx(0.5, rel=0.02)
