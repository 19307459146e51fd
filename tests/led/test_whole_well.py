"""The average over all of a finite device's well."""

import math
from dataclasses import replace

import numpy as np
import pytest
from led_designs import CPU, at, film, thin

from outcouple.solver import Checkpoint
from outcouple.workflow.engines.fdtd.cross_sections import cross_sections
from outcouple.workflow.engines.fdtd.media import fitted_device
from outcouple.workflow.engines.fdtd.whole_well import average
from outcouple.workflow.engines.fdtd.whole_well.sources import Sources
from outcouple.workflow.engines.fdtd.whole_well.tally import Tally
from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.led.area import whole_area
from outcouple.workflow.led.record import Effort, Record
from outcouple.workflow.led.well import dipole_well
from outcouple.workflow.pipeline.in_process import solve_in
from outcouple.workflow.study import SpecError

MESA = {"shape": "square", "width": "480 nm", "depth": "160 nm"}
WIDE = {"shape": "round", "width": "2 um", "depth": "400 nm"}
NAMES = ("purcell", "top", "bottom")


def small(accuracy=0.01, crystal=None, mesa=MESA, **emitter):
    simulation = {"accuracy": accuracy, "error_estimate": False}
    return thin(crystal, mesa=mesa, emitter={"samples": 1} | emitter, simulation=simulation)


def well_run(design):
    plan = plan_design(design)
    return plan.runs[plan.main.crystal.terms[0].run]


def ball(material, depth=300, radius=200):
    return {
        "sphere": {"radius": f"{radius} nm"},
        "material": material,
        "position": ["0 nm", "0 nm", f"{-depth} nm"],
    }


@pytest.mark.parametrize(
    ("sections", "size"),
    [
        ({"mesa": WIDE}, math.pi * 1000**2),
        ({"mesa": WIDE, "emitter": {"dead_zone": "100 nm"}}, math.pi * 900**2),
        ({"mesa": WIDE | {"depth": "200 nm"}, "emitter": {"dead_zone": "100 nm"}}, math.pi * 1000**2),
        ({"mesa": WIDE | {"shape": "square", "sidewall_angle": "45 deg"}}, 2600**2),
        ({"mesa": WIDE, "crystal": {"count": 3, "depth": "400 nm"}}, math.pi * (1000**2 - 9 * 120**2)),
        (
            {"crystal": {"count": 3, "depth": "400 nm"}, "emitter": {"area": "whole", "dead_zone": "30 nm"}},
            1200**2 - 9 * math.pi * 150**2,
        ),
        ({"solids": [ball("silver", -200)]}, math.pi * 200**2),
        (
            {"solids": [ball("GaN", 200)], "stack": [("sapphire", None), ("air", 500), ("air", None)]},
            math.pi * 3e4,
        ),
    ],
)
def test_the_well_has_the_area_that_the_device_leaves(sections, size):
    assert well_run(film(**sections)).sheets[0].size == pytest.approx(size, rel=0.003)


def test_several_wells_count_by_their_areas():
    run = well_run(film(mesa=WIDE | {"sidewall_angle": "45 deg"}, emitter={"depth": ["100 nm", "300 nm"]}))
    assert [sheet.share for sheet in run.sheets] == pytest.approx(np.array([1.21, 1.69]) / 2.9, rel=1e-3)


@pytest.mark.parametrize(
    ("sections", "is_whole"),
    [
        ({"crystal": {}}, False),
        ({"solids": [ball("sapphire", -200)]}, True),
        ({"solids": [ball("sapphire", 290)]}, False),
        ({"crystal": {"count": 3}, "mesa": WIDE}, True),
        ({"crystal": {"count": 3}, "mesa": WIDE, "emitter": {"area": "cell"}}, False),
        ({"mesa": WIDE, "emitter": {"positions": at((0, 0))}}, False),
    ],
)
def test_what_is_averaged_by_default(sections, is_whole):
    assert (well_run(film(**sections)).kind == "well") == is_whole


def test_a_dead_zone_drops_listed_positions_and_part_of_a_cell():
    crystal = {"depth": "400 nm"}
    listed = film(crystal=crystal, emitter={"dead_zone": "30 nm", "positions": at((149, 0), (151, 0))}).spec
    assert dipole_well(listed, fitted_device(listed)).sites[:, 0].tolist() == [151]
    cell = film(crystal=crystal, emitter={"dead_zone": "30 nm"}).spec
    assert dipole_well(cell, fitted_device(cell)).lost_area == pytest.approx(
        math.pi * 150**2 / 400**2, abs=0.003
    )
    with pytest.raises(SpecError) as refusal:
        plan_design(film(mesa=WIDE, emitter={"dead_zone": "1 um"}))
    assert refusal.value.key == "emitter.dead_zone"


def test_scattered_dipoles_cover_the_well_evenly():
    design = film(mesa=WIDE, emitter={"dead_zone": "100 nm", "fwhm": "25 nm", "orientation": "isotropic"})
    sources, random = Sources(well_run(design)), np.random.default_rng(0)
    drawn = [sources.scattered(random) for _ in range(200)]
    squares = np.concatenate([own.moments for own in drawn]) ** 2
    radii = np.hypot(*np.concatenate([own.positions for own in drawn]).T[:2])
    assert squares.sum(axis=0) / squares.sum() == pytest.approx([2 / 3, 0, 1 / 3])
    assert np.average(radii**2, weights=squares.sum(axis=1)) == pytest.approx(900**2 / 2, rel=0.01)
    assert not whole_area(design.spec, fitted_device(design.spec), 300).emits(
        sources.run.scene, np.array([[901.0, 0]])
    )


def test_a_tallys_bar_holds_the_mean_19_times_in_20():
    random, effort, held = np.random.default_rng(1), Effort("cpu", "", 1, 1, 1, 1.0, 1.0, "settled"), []
    for _ in range(600):
        tally = Tally(4)
        for draw in range(12):
            value = random.normal(draw % 4, 0.5, 1)
            tally.add_draw(Record(effort, {"top": value, "pooled": np.array(True)}))
        held.append(
            abs(tally.mean()["top"][0] - 1.5) < np.linalg.norm([own["top"] for own in tally.shifts()])
        )
    assert np.mean(held) == pytest.approx(0.95, abs=0.025)


def test_random_signs_agree_with_the_complete_patterns_within_their_bar(tmp_path, monkeypatch):
    def record_of(run):
        return Record.read(solve_in(tmp_path, [run], CPU)(run.key))

    run = well_run(small(fwhm="25 nm"))
    complete = record_of(run)
    monkeypatch.setattr(Sources, "expected_patterns", 1e9)
    monkeypatch.setattr(average, "MOST_SOLVES", 96)
    scattered = record_of(well_run(small(0.011, fwhm="25 nm")))
    for name in NAMES:
        exact, bar = complete[name] @ run.weights, np.linalg.norm(scattered[f"shift_{name}"] @ run.weights)
        assert abs(scattered[name] @ run.weights - exact) < bar < 0.09 * exact


def test_patterns_that_settle_as_a_sum_give_the_sum_of_those_that_settle_alone(tmp_path, monkeypatch):
    """This disc rings: solves that stopped as soon as they might would be 3% off in `top`."""
    sections = {
        "materials": {"ITO": {"n": 2.6}, "sapphire": {"n": 1.2}},
        "mesa": {"shape": "round", "width": "400 nm", "depth": "200 nm"},
        "emitter": {"samples": 1, "fwhm": "40 nm"},
        "simulation": {"accuracy": 0.03, "error_estimate": False},
    }
    run = well_run(film(38, None, [("sapphire", None), ("ITO", 200), ("air", None)], 100, **sections))
    files = solve_in(tmp_path, [run], CPU)
    found = Record.read(files(run.key))
    monkeypatch.setattr(Sources, "is_incoherent", False)
    each_alone = run.solve(files, CPU)
    assert found.effort.steps < 0.7 * each_alone.effort.steps
    for name in NAMES:
        assert found[name] @ run.weights == pytest.approx(each_alone[name] @ run.weights, rel=2e-3)


@pytest.mark.parametrize(
    ("fwhm", "listed", "is_incoherent"),
    [(None, None, False), ("5 nm", None, False), ("50 nm", ["451 nm"], False), ("50 nm", None, True)],
)
def test_patterns_settle_alone_while_a_resonance_could_brighten_a_faint_one(fwhm, listed, is_incoherent):
    design = thin(mesa=MESA, emitter={"fwhm": fwhm}, simulation={"wavelengths": listed})
    assert Sources(well_run(design)).is_incoherent == is_incoherent


def coarse_mesa(fwhm):
    mesa = MESA | {"width": "240 nm"}
    return thin(cell=32, mesa=mesa, emitter={"samples": 2, "fwhm": fwhm}, simulation={"accuracy": "3%"})


@pytest.mark.xfail(
    raises=AssertionError,
    strict=True,
    reason="It is 14%: at 5 to 7 cells per wavelength, the powers move by some 5% with the walls' places",
)
def test_a_coarse_mesas_bar_on_the_bottom_is_under_a_tenth(solve):
    summary = solve(coarse_mesa(None)).summary
    assert summary["bottom_error"] < 0.1 * summary["bottom"]


@pytest.mark.parametrize("fwhm", [None, "20 nm"])
def test_a_whole_well_has_its_bars_and_its_map_from_the_second_grid(fwhm, solve):
    coarse = solve(coarse_mesa(fwhm))
    summary, well = coarse.summary, coarse.well
    assert 0 < summary["positions_error"] < 0.03 * summary["enhancement"]
    assert summary["purcell_error"] < 0.1 * summary["purcell"]
    assert all(0.01 < summary[f"{name}_error"] / summary[name] < 0.2 for name in NAMES)
    assert well.weight @ well.enhancement == pytest.approx(summary["enhancement"], rel=0.3)


def test_a_well_that_reaches_a_mirror_is_marked_and_has_no_dipole_in_it():
    mirrored = WIDE | {"mirror": {"material": "silver", "thickness": "60 nm"}}
    assert "quenches" in plan_design(film(mesa=mirrored)).warnings[0]
    assert not plan_design(film(mesa=mirrored, emitter={"dead_zone": "20 nm"})).warnings
    sources, random = Sources(well_run(film(mesa=mirrored))), np.random.default_rng(0)
    assert max(np.hypot(*sources.scattered(random).positions.T[:2]).max() for _ in range(100)) <= 1000
    assert sources.run.order == 2


def test_an_invisible_crystal_leaves_a_mesa_as_it_is(solve):
    holes = {"period": "160 nm", "radius": "50 nm", "depth": "40 nm", "count": 2, "fill": "ITO"}
    bare, holed = (solve(small(crystal=own)).crystal.means for own in (None, holes))
    assert [holed[name] for name in NAMES] == pytest.approx([bare[name] for name in NAMES], rel=0.01)


def test_the_near_field_of_an_absorbing_well_is_left_out_up_to_the_walls(solve):
    simulation = {"error_estimate": False}
    lossy = thin(
        mesa=MESA, emitter={"samples": 1}, simulation=simulation, materials={"ITO": {"n": 2.0, "k": 0.02}}
    )
    result = solve(lossy).summary
    assert result["purcell"] == pytest.approx(solve(small()).summary["purcell"], rel=0.02)
    assert result["balance_error"] < 0.02


def test_a_wells_field_map_names_the_dipoles_that_were_solved(tmp_path):
    plan = plan_design(small(0.1, orientation="isotropic", dead_zone="200 nm"))
    sections = cross_sections(plan, solve_in(tmp_path, runs_of(plan), CPU))
    assert [own.axis for own in sections] == ["xz", "xz"]


def test_an_average_that_is_cut_off_is_marked(solve, monkeypatch):
    monkeypatch.setattr(average, "MOST_SOLVES", 12)
    summary = solve(small(0.011)).summary
    assert "12 solves leave" in summary["notes"]
    assert "has not reached simulation.accuracy" in summary["warnings"]


def test_an_average_does_not_look_nearly_done_at_the_end_of_each_round(tmp_path, monkeypatch):
    design, reports = small(0.011), []
    plan = plan_design(design)
    files = solve_in(tmp_path, [plan.runs[plan.main.mapped.terms[0].run]], CPU)
    monkeypatch.setattr(Sources, "expected_patterns", 1e9)
    monkeypatch.setattr(average, "MOST_SOLVES", 16)
    well_run(design).solve(files, CPU, reports.append)
    shares = [own.steps / own.expected_steps for own in reports]
    assert np.diff(shares).min() > -1 / 16
    assert shares[-1] == 1
    assert np.diff([own.steps for own in reports]).min() > 0
    assert [own.seconds_left > 0 for own in reports[-2:]] == [True, False]


def test_a_killed_average_goes_on_where_it_was(tmp_path, monkeypatch):
    design = small(0.05)
    plan, run = plan_design(design), well_run(design)
    files = solve_in(tmp_path, [run, plan.runs[plan.main.mapped.terms[0].run]], CPU)
    whole, solved, calls = Record.read(files(run.key)), average.Average._solved, []

    def dying_once(*arguments):
        calls.append(None)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return solved(*arguments)

    monkeypatch.setattr(average.Average, "_solved", dying_once)
    checkpoint = replace(Checkpoint(tmp_path / "kept"), every_s=0.5)
    monkeypatch.setattr(average, "_SAVES_A_CHECKPOINT", 1e9)
    with pytest.raises(KeyboardInterrupt):
        run.solve(files, CPU, checkpoint=checkpoint)
    resumed = run.solve(files, CPU, checkpoint=checkpoint)
    assert resumed["top"] == pytest.approx(whole["top"], rel=1e-4)
    assert len(calls) == 1 + int(whole["solves"])


def test_a_well_of_a_few_nodes_is_like_a_dipole_at_its_centre(solve):
    """Here some random sources are wholly cancelled by the patterns, or by a mirror plane."""
    mesa = MESA | {"shape": "round"}
    whole, centre = solve(small(mesa=mesa, dead_zone="215 nm")), solve(small(mesa=mesa, positions=at((0, 0))))
    for name in NAMES:
        assert whole.crystal.means[name] == pytest.approx(centre.crystal.means[name], rel=0.05)
