"""Infinite crystals on the RCWA engine, from the study's keys to its results."""

from dataclasses import replace

import numpy as np
import pytest
from led_designs import CPU, at, film

from outcouple.geometry.scene.probing import region_at
from outcouple.solver.rcwa import BlochSolver, convergence, radiant_intensity
from outcouple.workflow.engines import change_of_engine, engine_of
from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.enhancement.checks import OFF_BALANCE
from outcouple.workflow.enhancement.plan import hand_over, plan_design
from outcouple.workflow.led.device import build_device
from outcouple.workflow.pipeline.in_process import solve_design, solve_in
from outcouple.workflow.publish.report.tables import _checks as report_checks
from outcouple.workflow.study import SpecError
from outcouple.workflow.study.materials import given_materials

AIR, FILM, WAFER = ("air", None), ("GaN", 300), ("sapphire", 150e3)
HOLES = {"period": "220 nm", "radius": "70 nm", "depth": "100 nm", "count": "infinite"}
SPHERES = {"shape": "spheres", "depth": None, "fill": "epoxy"}
PATTERNS = {
    "holes": {},
    "tapered pillars": {"shape": "pillars", "sidewall_angle": "12 deg", "lattice": "triangular"},
    "buried and filled": {"top": "30 nm", "fill": "epoxy", "sidewall_angle": "-10 deg"},
    "through the film": {"depth": "340 nm", "sidewall_angle": "5 deg"},
    "spheres on the surface": SPHERES,
    "spheres across the surface": SPHERES | {"top": "-40 nm"},
}


def led(crystal=(), stack=(("sapphire", None), FILM, AIR), emitter=(), simulation=(), index=None, **sections):
    return film(
        20,
        HOLES | dict(crystal),
        stack,
        180,
        materials={"GaN": index or {"n": 2.45, "k": 0.02}},
        emitter={"fwhm": "20 nm", **dict(emitter)},
        simulation={"engine": "auto", "accuracy": "10%", **dict(simulation)},
        **sections,
    )


def flux(theta_deg, intensity):
    theta = np.radians(theta_deg)
    return 2 * np.pi * np.trapezoid(intensity * np.sin(theta), theta)


@pytest.mark.parametrize("name", PATTERNS)
def test_the_cell_holds_what_the_scene_does(name):
    design = led(PATTERNS[name])
    recipe, device = plan_design(design), build_device(design.spec, given_materials(design.spec))
    cell, points = (
        recipe.crystal.cell,
        np.random.default_rng(0).uniform((-110, -90, -350), (110, 90, 150), (2000, 3)),
    )
    crystal, names = cell.crystal, []
    for x, y, z in points:
        place = crystal.layer_at(cell.height - z)
        layer, is_fill = crystal.layers[place], False
        if layer.etch:
            radius = layer.etch.radius_at((z - cell.height - crystal.heights[place - 1]) / layer.thickness)
            is_fill = (crystal.lattice.distance_to_site(np.array([[x, y]]))[0] < radius) != layer.etch.pillars
        names.append(recipe.regions[int(is_fill)][place])
    assert np.mean(np.array(device.names)[region_at(device.scene, points)] != names) < 0.002


def test_a_crystal_has_its_whole_budget_and_all_its_views(solve):
    result = solve(led(stack=[AIR, WAFER, FILM, AIR], emitter={"iqe": 0.8}, simulation={"accuracy": "2%"}))
    row, light = result.summary, result.crystal
    assert (row["engine"], row["crystal_size"], row["converged"]) == ("rcwa", "infinite", True)
    for column in ("purcell", "top", "bottom", "extraction", "bottom_extraction", "enhancement"):
        assert 0 < row[f"{column}_error"] < 0.02 * row[column]
    assert np.hypot(row["sampling_error"], row["orders_error"]) == pytest.approx(
        row["enhancement_error"], 0.02
    )
    assert row["orders_error"] > 0 < row["eqe_error"] and row["cone_enhancement_error"] > 0
    spent = sum(light.powers[name] for name in ("top", "bottom", "guided", "absorbed"))
    assert spent == pytest.approx(light.powers["purcell"], rel=1e-3)
    assert result.weights @ light.powers["top"] == pytest.approx(row["top"])
    assert list(light.absorbed) == ["GaN"]
    for pattern, side in ((light.pattern, "top"), (light.bottom_pattern, "bottom")):
        assert flux(pattern.theta_deg, pattern.intensity.mean(axis=1)) == pytest.approx(row[side])
        assert light.polarised[side].s.min() >= 0 < light.polarised[side].p.max()
    # The pattern and the cone come from different sums, and the normal from solves of its own.
    pattern, inside = light.pattern, light.pattern.theta_deg <= 30
    assert flux(pattern.theta_deg[inside], pattern.intensity[inside].mean(axis=1)) == pytest.approx(
        row["cone"], 0.05
    )
    bands = light.bands
    along_normal = np.interp(
        result.wavelengths, bands.wavelength_nm, bands.intensity[:, len(bands.theta_deg) // 2]
    )
    assert result.weights @ along_normal == pytest.approx(light.means["normal"], rel=0.2)
    assert result.well.weight @ result.well.enhancement == pytest.approx(row["enhancement"])


def test_the_map_shows_what_a_dipole_at_each_place_gives(solve):
    well = solve(led(emitter={"depth": "110 nm"})).well
    assert np.ptp(well.enhancement) > 0.5
    for site in (well.enhancement.argmin(), well.enhancement.argmax()):
        row = solve(led(emitter={"depth": "110 nm", "positions": at((well.x[site], well.y[site]))})).summary
        assert well.enhancement[site] == pytest.approx(row["enhancement"], rel=0.15)


def test_a_listed_wavelength_is_solved_on_its_own_and_changes_no_sum(solve):
    plain, listed = (solve(led(simulation=own)) for own in ({}, {"wavelengths": ["520 nm"]}))
    line = solve(led(emitter={"wavelength": "520 nm", "fwhm": None})).summary
    assert listed.summary["top"] == plain.summary["top"]
    assert listed.crystal.powers["top"][listed.wavelengths == 520] == pytest.approx([line["top"]])


def test_a_crystal_turned_over_sends_down_what_it_sent_up(solve):
    mirror, glass = ("silver", None), ("epoxy", None)
    up = solve(led({"fill": "epoxy"}, [mirror, FILM, glass])).summary
    down = solve(led({"fill": "epoxy", "top": "200 nm"}, [glass, FILM, mirror], {"depth": "120 nm"})).summary
    assert down["converged"] and down["top"] == 0
    assert down["bottom_enhancement"] == pytest.approx(up["enhancement"], abs=up["enhancement_error"])


def test_a_fill_of_the_films_own_material_is_the_flat_led(solve):
    row = solve(led({"fill": "GaN"}, simulation={"accuracy": "3%"})).summary
    for column in ("enhancement", "cone_enhancement", "bottom_enhancement"):
        assert abs(row[column] - 1) < 2 * row[f"{column}_error"] < 0.2
    assert row["normal_enhancement"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("k", [0, 0.02])
def test_purcell_is_continuous_where_the_etch_reaches_the_well(k, solve):
    clear, *others = (
        solve(led(emitter={"depth": f"{depth} nm"}, index={"n": 2.45, "k": k})).summary
        for depth in (113, 101, 100)
    )
    for row in others:
        assert row["converged"] and row["purcell"] == pytest.approx(clear["purcell"], rel=0.2)
        assert np.isnan(row["balance_error"]) == bool(k)


def test_a_narrow_cone_holds_the_intensity_along_the_normal(solve):
    result = solve(led(outputs={"cone": "2 deg"}))
    row, solid_angle = result.summary, 2 * np.pi * (1 - np.cos(np.radians(2)))
    assert row["cone"] == pytest.approx(solid_angle * result.crystal.means["normal"], rel=0.1)
    assert 0 < row["cone_error"] < 0.1 * row["cone"]


def test_the_far_field_has_the_shape_that_direct_solves_give(solve):
    design = led(emitter={"orientation": "x", "fwhm": None}, simulation={"accuracy": "3%"})
    pattern, solver = solve(design).crystal.pattern, plan_design(design).crystal.solvers[0]
    exact = radiant_intensity(solver, 460, pattern.theta_deg[::4, None], np.arange(3, 90, 6)).sum(axis=2)
    assert 0 < pattern.blur_deg < 15
    assert pattern.intensity[::4].mean(axis=1) == pytest.approx(exact.mean(axis=1), abs=0.15 * exact.max())


def test_the_report_does_not_fail_a_sampled_total_that_is_within_its_noise(solve):
    result = solve(led())
    row = result.summary | {"balance_error": 0.05}
    assert row["converged"] and not report_checks(replace(result, summary=row))[1].is_bad
    row |= {"converged": False, "warnings": f"{OFF_BALANCE} by 5%"}
    assert report_checks(replace(result, summary=row))[1].is_bad


def test_an_etch_through_the_well_removes_its_share():
    assert plan_design(led({"depth": "250 nm"})).lost_area == pytest.approx(np.pi * 70**2 / 220**2)


def test_fdtds_keys_and_a_wide_cone_change_no_run():
    other = led(simulation={"cell": "7 nm", "angles": 3, "error_estimate": False}, outputs={"cone": "20 deg"})
    assert plan_design(other).crystal.key == plan_design(led()).crystal.key
    assert plan_design(led(simulation={"accuracy": "5%"})).crystal.key != plan_design(led()).crystal.key


def test_a_thicker_film_costs_no_more():
    thin, thick = (plan_design(led(stack=[("sapphire", None), ("GaN", own), AIR])) for own in (300, 30_000))
    assert thin.crystal.cost == thick.crystal.cost


@pytest.mark.parametrize(
    ("design", "words"),
    [
        ({"crystal": {"count": 3}}, "infinite crystals only"),
        ({"crystal": {"fill": "wall"}}, "perfect conductor"),
        ({"outputs": {"window": {"width": "1 um", "height": "100 nm"}}}, "outputs.window"),
        ({"crystal": {"period": "3.6 um"}}, "over 2,000 orders"),
    ],
)
def test_what_it_cannot_solve_goes_to_fdtd(design, words):
    assert plan_design(led(**design)).engine == "fdtd"
    with pytest.raises(SpecError, match=f"{words}.*use 'engine: fdtd'"):
        plan_design(led(simulation={"engine": "rcwa"}, **design))


@pytest.mark.parametrize("engine", ["auto", "rcwa"])
def test_a_period_in_the_wrong_unit_is_refused(engine):
    with pytest.raises(SpecError, match="at most 100 wavelengths"):
        plan_design(led({"period": "400 um", "radius": "120 um"}, simulation={"engine": engine}))


def test_auto_leaves_a_metal_pattern_to_fdtd():
    recipe = plan_design(led({"fill": "silver"}))
    assert recipe.engine == "fdtd" and "curved metal" in change_of_engine(recipe)
    assert plan_design(led({"fill": "silver"}, simulation={"engine": "rcwa"})).engine == "rcwa"


def test_a_series_that_does_not_converge_is_marked_or_handed_over(monkeypatch, tmp_path):
    monkeypatch.setattr(convergence, "_MOST_COST", 1e11)
    monkeypatch.setattr(convergence, "_MOST_SAMPLES", 0)
    named, auto = (led({"fill": "silver"}, simulation={"engine": own}) for own in ("rcwa", "auto"))
    row = solve_design(named, tmp_path, CPU).summary
    assert not row["converged"] and "series of this pattern has not converged" in row["warnings"]
    recipe = plan_design(named)
    files = solve_in(tmp_path, runs_of(recipe), CPU)
    assert hand_over(named, recipe, files) is recipe
    assert "did not converge" in hand_over(auto, recipe, files).notes[0]


def test_the_cross_sections_show_the_holes():
    design = led()
    recipe = plan_design(design)
    sections = {own.plane: own for own in engine_of(recipe).cross_sections(design.spec, recipe, None)}
    assert np.unique(sections["xz"].index) == pytest.approx([1, 1.78, 2.45])
    above = sections["xy"]
    assert np.mean(above.index < 1.5) == pytest.approx(9 * np.pi * 70**2 / (2.8 * 220) ** 2, rel=0.02)


@pytest.mark.parametrize(("shape", "dead_nm"), [("holes", 25), ("pillars", 30)])
def test_a_dead_zone_leaves_the_mean_of_the_positions_outside_it(shape, dead_nm):
    crystal, line = {"shape": shape, "depth": "240 nm"}, (np.arange(30) - 14.5) * 220 / 30
    recipe = plan_design(led(crystal, emitter={"dead_zone": f"{dead_nm} nm", "orientation": "isotropic"}))
    disc = np.pi * (70 + dead_nm * (1 if shape == "holes" else -1)) ** 2 / 220**2
    assert recipe.lost_area == pytest.approx(disc if shape == "holes" else 1 - disc)

    base = recipe.crystal.solvers[1]
    sheet, listed, whole = (
        BlochSolver(base.crystal, replace(base.wells, **own), base.orders, base.band)
        .solve(np.array([455.0, 465.0]), np.array([(0.002, 0.001), (0.007, 0.004)]))
        .leaving.sum(axis=(1, 3, 4))
        for own in ({}, {"positions": [(x, y) for x in line for y in line]}, {"dead_zone": 0})
    )
    assert sheet == pytest.approx(listed, rel=0.02)
    assert sheet != pytest.approx(whole, rel=0.05)


def test_dead_zones_that_overlap_go_to_fdtd():
    assert plan_design(led({"depth": "240 nm"}, emitter={"dead_zone": "50 nm"})).engine == "fdtd"
