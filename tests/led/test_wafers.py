"""FDTD with incoherent layers, and with light that goes down."""

import numpy as np
import pytest
from led_designs import CLEAR, CPU, SMALL_HOLES, THIN, at, film

from outcouple.workflow.engines import engine_of
from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.pipeline.in_process import solve_in
from outcouple.workflow.study import SpecError

AIR, FILM, WAFER, GLASS = ("air", None), ("ITO", 160), ("sapphire", 150e3), ("epoxy", 500e3)
MATERIALS = CLEAR | {"lossy": {"n": 1.78, "k": 1e-4}, "silicon": {"n": 3.0, "k": 0.1}}
HOLES = {"layer": "ITO", "count": 2}
ONE_DIPOLE = {"layer": "ITO", "positions": at((0, 0))}


def led(stack, crystal=None, cell=32, emitter=None, engine="fdtd", **sections):
    sections |= {
        "materials": MATERIALS,
        "emitter": ONE_DIPOLE | (emitter or {}),
        "simulation": {"engine": engine, "error_estimate": False} | sections.get("simulation", {}),
    }
    return film(cell, None if crystal is None else SMALL_HOLES | crystal, stack, 96, **sections)


def keys(design):
    return {run.key for run in runs_of(plan_design(design))}


def integral(theta_deg, intensity):
    theta = np.radians(theta_deg)
    return 2 * np.pi * np.trapezoid(intensity * np.sin(theta), theta)


def test_the_patterns_and_losses_among_incoherent_layers_are_the_planar_ones(solve):
    stack = [AIR, ("silver", 10), ("lossy", 150e3), FILM, GLASS, ("GaN", 50), AIR]
    emitter = {"orientation": "isotropic"}
    ours, exact = (solve(led(stack, None, 16, emitter, engine)).flat for engine in ("fdtd", "planar"))
    for side, pattern in (("top", ours.pattern), ("bottom", ours.bottom_pattern)):
        found, true = ours.polarised[side], exact.polarised[side]
        for kind in "sp":
            expected = np.interp(found.theta_deg, true.theta_deg, getattr(true, kind)[0])
            assert getattr(found, kind)[0] == pytest.approx(expected, abs=0.04 * expected.max())
        assert integral(pattern.theta_deg, pattern.intensity.mean(axis=1)) == pytest.approx(
            ours.means[side], 5e-3
        )
    assert ours.means["normal"] == pytest.approx(exact.means["normal"], rel=0.04)
    assert ours.absorbed["silver"] == pytest.approx(exact.absorbed["silver"], rel=0.04)
    # In an endless stack the wafer takes the guided light too.
    assert ours.absorbed["lossy"] + ours.means["guided"] == pytest.approx(exact.absorbed["lossy"], rel=0.02)


def test_an_index_matched_wafer_and_glass_change_nothing_but_the_depths(solve):
    bare = solve(led([("sapphire", None), FILM, ("epoxy", None)], HOLES))
    clad = solve(led([("sapphire", None), WAFER, FILM, GLASS, ("epoxy", None)], HOLES))
    for name in ("purcell", "top", "cone", "normal", "bottom", "guided"):
        assert clad.crystal.means[name] == pytest.approx(bare.crystal.means[name], rel=2e-3)
    pattern = bare.crystal.pattern.intensity
    assert clad.crystal.pattern.intensity[:89] == pytest.approx(pattern[:89], abs=2e-3 * pattern.max())
    assert clad.well.depth == pytest.approx(bare.well.depth + GLASS[1])


def test_light_that_returns_beside_a_mesa_meets_the_etched_stack(solve):
    """The etch leaves bare sapphire, in which the bounces are a geometric series."""
    mesa = {"mesa": {"width": "400 nm", "depth": "160 nm"}, "objective": "bottom"}
    bare = solve(led([("sapphire", None), FILM, AIR], **mesa)).crystal
    result = solve(led([AIR, WAFER, FILM, AIR], **mesa))
    below, n = bare.polarised["bottom"], 1.78
    outside = np.linspace(0, np.pi / 2, 400)[:-1]
    inside = np.arcsin(np.sin(outside) / n)
    a, b = np.cos(inside), np.cos(outside)
    top, bottom = bare.means["top"], 0.0
    for intensity, r in ((below.s, (n * a - b) / (n * a + b)), (below.p, (a - n * b) / (a + n * b))):
        leaving = np.interp(np.degrees(inside), below.theta_deg, intensity[0]) / (1 + r**2)
        bottom += integral(np.degrees(inside), leaving)
        top += integral(np.degrees(inside), leaving * r**2)
    assert (result.summary["top"], result.summary["bottom"]) == pytest.approx((top, bottom), rel=5e-3)
    assert result.summary["balance_error"] < 2e-3


def test_what_lies_beyond_the_block_is_in_no_key():
    first = keys(led([AIR, WAFER, FILM, GLASS, AIR], HOLES))
    others = [
        ("silver", None),
        ("epoxy", 80),
        ("sapphire", 430.1e3),
        FILM,
        ("epoxy", 77.7e3),
        ("GaN", 50),
        AIR,
    ]
    assert keys(led(others, HOLES)) == first
    assert not keys(led([AIR, ("epoxy", 150e3), FILM, GLASS, AIR], HOLES)) >= first


def test_an_opaque_wafer_is_a_half_space(solve):
    wafer, half_space = (
        solve(led([*own, FILM, AIR])).flat for own in ([AIR, ("silicon", 3e5)], [("silicon", None)])
    )
    assert wafer.means["top"] == pytest.approx(half_space.means["top"], rel=2e-3)
    assert wafer.absorbed["silicon"] == pytest.approx(half_space.absorbed["silicon"], rel=2e-3)
    assert wafer.means["bottom"] == 0


def test_a_wafer_behind_a_mirror_does_not_stop_an_infinite_crystal():
    recipe = plan_design(led([AIR, WAFER, ("silver", 200), FILM, AIR], {"count": "infinite"}))
    assert recipe.main.crystal_waves
    assert not recipe.main.crystal_waves_below


@pytest.mark.parametrize(
    ("stack", "sections", "cause"),
    [
        ([AIR, WAFER, FILM, AIR], {"crystal": {"count": "infinite"}}, "sapphire.*infinite crystal"),
        ([AIR, FILM, GLASS, AIR], {"crystal": {}}, "epoxy parts the well from the structure"),
        ([AIR, FILM, GLASS, AIR], {"mesa": {"width": "1 um", "depth": "500.1 um"}}, "reaches through epoxy"),
        ([AIR, FILM, GLASS, AIR], {"outputs": {"window": {"width": "1 um", "height": "1 um"}}}, "window"),
        (
            [AIR, FILM, WAFER, ("GaN", 99), AIR],
            {"emitter": {"layer": None, "depth": ["50 nm", "150.2 um"]}},
            "parts the wells",
        ),
    ],
)
def test_what_one_block_cannot_stand_for_is_refused(stack, sections, cause):
    with pytest.raises(SpecError, match=cause):
        plan_design(led(stack, **sections))


@pytest.mark.parametrize("mirror", ["silver", "wall"])
def test_an_led_turned_over_sends_down_what_it_sent_up(mirror, solve):
    holes = HOLES | {"layer": None, "depth": "64 nm", "fill": "air"}
    up = solve(led([(mirror, None), FILM, ("epoxy", None)], holes | {"top": "0 nm"}))
    down = solve(
        led([("epoxy", None), FILM, (mirror, None)], holes | {"top": "96 nm"}, emitter={"depth": "64 nm"})
    )
    assert down.summary["top"] == 0
    for ours, theirs in (("bottom", "top"), ("bottom_enhancement", "enhancement"), ("purcell", "purcell")):
        assert down.summary[ours] == pytest.approx(up.summary[theirs], rel=5e-3)
    pattern = up.crystal.pattern.intensity
    assert down.crystal.bottom_pattern.intensity == pytest.approx(pattern, abs=0.01 * pattern.max())
    assert down.well.enhancement == pytest.approx(up.well.enhancement, rel=5e-3)


@pytest.mark.parametrize(("above", "top"), [([GLASS, AIR], -GLASS[1]), ([("silver", None)], 0.0)])
def test_a_cross_section_counts_z_from_the_top_of_the_whole_stack(above, top, runs_folder):
    design = led([AIR, WAFER, FILM, *above], HOLES | {"fill": "air"})
    recipe = plan_design(design)
    side, _ = engine_of(recipe).cross_sections(
        design.spec, recipe, solve_in(runs_folder, runs_of(recipe), CPU)
    )
    assert side.dipole == pytest.approx((0, top - 96), abs=1e-3)
    assert side.v[np.isclose(side.index[0], 2.0)] - top == pytest.approx([-128, -96, -64, -32])


ROUNDING = pytest.mark.xfail(reason="0.6% apart: the fit of an undamped line amplifies rounding")


@pytest.mark.parametrize("k", [pytest.param(0, marks=ROUNDING), 0.01])
def test_an_infinite_crystal_turned_over_sends_down_what_it_sent_up(k, solve, monkeypatch):
    monkeypatch.setitem(MATERIALS, "ITO", {"n": 2.0, "k": k})
    holes = {"count": "infinite", "depth": "64 nm", "fill": "epoxy"}
    sections = {"simulation": {"angles": 2}, "objective": "bottom"}
    up = solve(led([("wall", None), FILM, AIR], holes, **sections))
    down = solve(
        led([AIR, FILM, ("wall", None)], holes | {"top": "96 nm"}, 32, {"depth": "64 nm"}, **sections)
    )
    assert down.summary["top"] == up.summary["bottom"] == 0
    assert down.summary["bottom"] == pytest.approx(up.summary["top"], rel=2e-3)
    assert "too sparse" in down.summary["warnings"]


def test_the_bars_of_a_flat_design_hold_its_distance_from_the_exact_one(solve):
    ours, exact = (solve(led(THIN, engine=engine)).summary for engine in ("fdtd", "planar"))
    for column in ("purcell", "top", "cone", "bottom", "extraction", "bottom_extraction"):
        error = abs(ours[column] - exact[column])
        assert error < ours[f"{column}_error"] < 2 * error + 0.005 * exact[column]


def test_the_bars_of_a_crystal_hold_a_finer_grid_s_powers(solve):
    coarse, fine = (
        solve(led(THIN, HOLES, cell, simulation={"error_estimate": cell == 20})).summary for cell in (20, 10)
    )
    for column in (
        "purcell",
        "top",
        "cone",
        "bottom",
        "extraction",
        "cone_enhancement",
        "bottom_enhancement",
    ):
        assert abs(coarse[column] - fine[column]) < coarse[f"{column}_error"] < 0.2 * fine[column]
        assert np.isnan(fine[f"{column}_error"])
