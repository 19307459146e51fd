"""Dipoles in finite structures: invariants that hold on any grid."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from led_designs import CLEAR, CPU, SMALL_HOLES, THIN, at, film, thin

from outcouple.workflow.engines.fdtd.cross_sections import cross_sections
from outcouple.workflow.engines.fdtd.dipoles import plan as dipole_plan
from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.led.symmetry import Operation
from outcouple.workflow.pipeline.in_process import design_of, solve_design, solve_in
from outcouple.workflow.validation.cases.led_studies import reference_study
from outcouple.workflow.validation.cases.led_values import FLAT_STACKS

DATA = Path(__file__).with_name("data")
NAMES = ("purcell", "top", "cone", "bottom", "guided")


def solve_without_symmetry(solve, design, monkeypatch):
    monkeypatch.setattr(dipole_plan, "symmetries", lambda *_: set())
    assert not any(run.mirrors for job in plan_design(design).groups[1:] for run in job.runs)
    return solve(design)


def assert_same_light(ours, theirs, names=NAMES):
    assert [ours.means[name] for name in names] == pytest.approx(
        [theirs.means[name] for name in names], rel=3e-3
    )
    assert ours.pattern.intensity == pytest.approx(
        theirs.pattern.intensity, abs=0.01 * theirs.pattern.intensity.max()
    )


@pytest.mark.parametrize("axis", "xyz")
def test_a_quarter_domain_equals_the_whole(axis, solve, monkeypatch):
    window = {"window": {"width": "900 nm", "height": "80 nm"}}
    design = thin({}, emitter={"orientation": axis, "positions": at((0, 0))}, outputs=window)
    quarter = solve(design)
    whole = solve_without_symmetry(solve, design, monkeypatch)
    assert_same_light(quarter.crystal, whole.crystal, (*NAMES, "window"))
    assert_same_light(quarter.flat, whole.flat, (*NAMES, "window"))


def test_the_image_of_a_run_equals_the_run_of_the_image(solve, monkeypatch):
    design = thin({}, emitter={"orientation": "y", "positions": at((-50, 110))})
    assert plan_design(design).main.crystal.terms[0].operation != Operation()
    image = solve(design).crystal
    direct = solve_without_symmetry(solve, design, monkeypatch).crystal
    assert np.ptp(direct.pattern.intensity[40]) > 0.3 * direct.pattern.intensity[40].max()
    assert_same_light(image, direct)


def test_positions_and_orientations_add_as_powers(solve):
    def means(orientation, *points):
        crystal = solve(thin({}, emitter={"orientation": orientation, "positions": at(*points)})).crystal
        return np.array([crystal.means[name] for name in NAMES])

    parts = [means(axis, point) for axis in "xy" for point in ((0, 0), (160, 0))]
    assert means("in-plane", (0, 0), (160, 0)) == pytest.approx(np.mean(parts, axis=0))


def test_holes_of_the_films_own_index_change_nothing(solve):
    summary = solve(thin({"fill": "ITO"}, emitter={"samples": 2})).summary
    assert summary["enhancement"] == pytest.approx(1, abs=0.01)
    assert summary["purcell"] == pytest.approx(summary["purcell_flat"], rel=0.01)


def test_the_pattern_integrates_to_top_and_the_sites_to_the_enhancement(solve):
    result = solve(thin({"depth": "160 nm"}, emitter={"samples": 2}))
    pattern, well = result.crystal.pattern, result.well
    theta = np.radians(pattern.theta_deg)
    total = 2 * np.pi * np.trapezoid(pattern.intensity.mean(axis=1) * np.sin(theta), theta)
    assert total == pytest.approx(result.crystal.means["top"], rel=0.01)
    assert well.weight @ well.enhancement == pytest.approx(result.summary["enhancement"])
    assert result.summary["lost_area"] == pytest.approx(np.pi * 100**2 / 320**2, abs=0.003)


def test_the_flat_budget_matches_the_exact_one(solve):
    stack, depth = FLAT_STACKS["contact"]
    result = solve(film(stack=stack, depth=depth))
    assert list(result.flat.absorbed) == ["ITO"]
    assert result.flat.means["bottom"] == pytest.approx(result.exact["bottom"][0], rel=0.06)
    assert result.summary["balance_error"] < 0.01


MESA = {
    "width": "480 nm",
    "depth": "160 nm",
    "sidewall_angle": "15 deg",
    "passivation": {"material": "epoxy", "thickness": "40 nm"},
    "mirror": {"material": "silver", "thickness": "60 nm"},
}
PARTICLES = {"shape": "spheres", "fill": "silver", "radius": "60 nm", "depth": None}
BURIED = {"shape": "pillars", "top": "20 nm", "fill": "epoxy", "lattice": "hexagonal"}


@pytest.mark.parametrize(
    ("sections", "absorbing"),
    [({"mesa": MESA}, ["mirror"]), ({"crystal": PARTICLES}, ["fill"]), ({"crystal": BURIED}, [])],
    ids=["mesa", "particles", "buried"],
)
def test_every_device_keeps_its_energy_balance(sections, absorbing, solve):
    result = solve(thin(emitter={"positions": at((0, 0))}, **sections))
    assert result.summary["balance_error"] < 0.02
    assert list(result.crystal.absorbed) == absorbing
    assert abs(result.summary["enhancement"] - 1) > 0.02


@pytest.mark.parametrize("orientation", ["in-plane", "z"])
def test_a_strongly_absorbing_host_has_the_exact_powers(orientation, solve):
    result = solve(
        thin(cell=20, materials={"ITO": {"n": 2.0, "k": 0.2}}, emitter={"orientation": orientation})
    )
    for name in ("purcell", "top", "bottom"):
        assert result.flat.means[name] == pytest.approx(result.exact[name][0], rel=0.03)
    assert result.summary["converged"] and result.summary["balance_error"] < 0.02


def test_a_lossy_film_that_barely_guides_absorbs_what_it_should(solve):
    """Its loss pushes its one mode under the cut-off, so no mode accounts for that light."""
    stack = [("sapphire", None), ("film", 500), ("air", None)]
    sections = {"materials": {"film": {"n": 1.8, "k": 0.003}}, "emitter": {"wavelength": "560 nm"}}
    ours, exact = (
        solve(design_of(reference_study(stack, 292, 28, simulation={"engine": engine}, **sections)))
        for engine in ("fdtd", "planar")
    )
    kept = ours.flat.means["absorbed"] + ours.flat.means["guided"]
    assert kept == pytest.approx(exact.flat.means["absorbed"], rel=0.03)
    assert ours.summary["converged"] and ours.summary["balance_error"] < 0.02


def test_a_weak_loss_beside_a_wall_leaves_purcell_as_it_is(solve):
    """There the near field in the host is far from that in the bulk, and it takes a third of the work."""
    sections = {"crystal": {"depth": "160 nm"}, "cell": 20, "emitter": {"positions": at((104, 0))}}
    clear, lossy = (solve(thin(materials={"ITO": {"n": 2.0, "k": k}}, **sections)) for k in (0, 0.01))
    assert lossy.summary["purcell"] == pytest.approx(clear.summary["purcell"], rel=0.02)


def test_a_vertical_dipole_under_holes_of_the_films_own_index_is_the_flat_led(solve):
    emitter = {"orientation": "z", "positions": at((0, 0))}
    assert solve(thin({"fill": "ITO", "depth": "80 nm"}, emitter=emitter)).summary[
        "enhancement"
    ] == pytest.approx(1, abs=1e-3)


FOIL = {"count": 1, "top": "20 nm", "depth": "10 nm", "fill": "wall"}
SLIT = {"count": 1, "radius": "12 nm", "depth": "80 nm"}
UNDER_SILVER = [("sapphire", None), ("epoxy", 160), ("silver", 80), ("air", None)]


@pytest.mark.parametrize(
    ("crystal", "stack", "cell_z", "missed"),
    [
        (FOIL, THIN, 40, "fill"),
        (FOIL, THIN, 10, None),
        (SLIT, UNDER_SILVER, 20, "air"),
        (SLIT | {"radius": "100 nm"}, UNDER_SILVER, 20, None),
    ],
)
def test_a_feature_that_the_grid_loses_is_named(crystal, stack, cell_z, missed, solve):
    simulation = {"cell_z": f"{cell_z} nm", "error_estimate": False}
    sections = {"materials": CLEAR, "emitter": {"orientation": "x", "positions": at((0, 0))}}
    summary = solve(film(40, SMALL_HOLES | crystal, stack, 130, simulation=simulation, **sections)).summary
    assert ("misses a part of" in summary["warnings"]) == bool(missed)
    assert not missed or f"a part of {missed} " in summary["warnings"]


@pytest.mark.parametrize("crystal", [None, {"count": "infinite"}])
def test_runs_too_narrow_for_the_split_take_fewer_slabs(crystal, solve, tmp_path):
    design = thin(crystal, emitter={"samples": 1}, simulation={"angles": 1, "error_estimate": False})
    split = solve_design(design, tmp_path, replace(CPU, devices=9))
    assert len({run["devices"] for run in split.runs}) > 1
    assert split.summary["extraction"] == pytest.approx(solve(design).summary["extraction"], rel=1e-3)


def test_under_an_opaque_cap_there_is_no_enhancement(solve):
    stack = [("sapphire", None), ("epoxy", 160), ("wall", 40), ("air", None)]
    summary = solve(film(40, {"count": 1, "depth": "20 nm"}, stack, 120, emitter={"samples": 1})).summary
    assert np.isnan([summary["enhancement"], summary["enhancement_error"]]).all()
    assert np.isfinite([summary[name] for name in ("bottom_enhancement_error", "flat_error")]).all()


def test_under_a_thick_metal_the_checks_and_the_well_map_look_down(solve):
    stack = [("sapphire", None), ("epoxy", 200), ("Al", 160), ("air", None)]
    sections = {"emitter": {"samples": 1}, "simulation": {"error_estimate": False}}
    result = solve(film(40, {"count": 1, "depth": "40 nm"}, stack, 260, **sections))
    assert 0 < result.summary["top_flat"] < 1e-6 and result.summary["flat_error"] < 0.2
    assert result.well.weight @ result.well.enhancement == pytest.approx(result.summary["bottom_enhancement"])


def test_a_run_that_is_cut_short_is_marked(solve):
    result = solve(film(40, simulation={"max_time": "20 fs"}))
    assert not result.summary["converged"]
    assert "step cap" in result.summary["warnings"]


def test_a_grid_too_coarse_for_a_mirror_fails_the_flat_check(solve):
    stack = [("silver", None), ("GaN", 1200), ("air", None)]
    for simulation, remedy in (({}, "a smaller cell"), ({"cell_z": "40 nm"}, "a smaller cell and cell_z")):
        result = solve(film(40, stack=stack, depth=280, emitter={"fwhm": "25 nm"}, simulation=simulation))
        assert not result.summary["converged"]
        assert any("exact solution" in own and own.endswith(remedy) for own in result.warnings)


def test_an_oled_whose_fit_has_a_sharp_pole_outside_the_band_settles(solve):
    """Such a pole can make the fields grow in the absorber."""
    materials = {name: {"file": str(DATA / f"oled_{name}.csv")} for name in ("emitter", "ito")}
    stack = [("Al", None), ("emitter", 110), ("ito", 100), ("glass", None)]
    emitter = {"wavelength": "600 nm", "fwhm": "100 nm"}
    ours, exact = (
        solve(film(25, None, stack, 160, materials=materials, emitter=emitter, simulation=own)).summary
        for own in ({"cell_z": "10 nm"}, {"engine": "planar"})
    )
    assert ours["converged"]
    assert [ours["top"], ours["purcell"]] == pytest.approx([exact["top"], exact["purcell"]], rel=0.02)


@pytest.mark.parametrize(("below", "above", "out"), [("silver", "air", "top"), ("air", "silver", "bottom")])
def test_an_absorbing_well_may_lie_closer_to_a_mirror_than_an_absorber_is_thick(solve, below, above, out):
    """The mirror's own grid error is the same with and without the loss, and cancels in their ratio."""
    stack = [(below, None), ("ITO", 160), (above, None)]

    def powers(engine, k):
        sections = {"materials": {"ITO": {"n": 2.0, "k": k}}, "simulation": {"engine": engine}}
        means = solve(film(20, stack=stack, depth=80, **sections)).flat.means
        return np.array([means["purcell"], means[out]])

    ours, exact = (powers(engine, 0.02) / powers(engine, 0) for engine in ("fdtd", "planar"))
    assert ours == pytest.approx(exact, rel=0.01)


def test_cross_sections_show_the_holes_and_the_dipole_where_they_are(runs_folder):
    plan = plan_design(thin({}, emitter={"orientation": "x", "positions": at((160, 0))}))
    side, above = cross_sections(plan, solve_in(runs_folder, runs_of(plan), CPU))

    def index(section, u, v):
        return section.index[abs(section.u - u).argmin(), abs(section.v - v).argmin()]

    assert [index(side, 0, -40), index(side, 160, -40), index(side, 0, -300)] == pytest.approx([1, 2, 1.78])
    assert [index(above, -320, 320), index(above, 160, 160)] == pytest.approx([1, 2])
    u, v = np.unravel_index(side.field.argmax(), side.field.shape)
    assert (side.u[u], side.v[v]) == pytest.approx(side.dipole, abs=40)
