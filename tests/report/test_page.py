import math
import re
from dataclasses import replace

import pytest
import yaml
from made_up_results import STUDY, make_result, make_results

from outcouple.workflow.publish.labels import settings_text
from outcouple.workflow.publish.quantities import quantity
from outcouple.workflow.publish.ranking import flat_level
from outcouple.workflow.publish.report import render_report
from outcouple.workflow.publish.report.tables import results_table
from outcouple.workflow.publish.summary import short_answer
from outcouple.workflow.study import load_study

RADII = {"crystal.radius": ["60 nm", "130 nm", "125 nm", "100 nm"]}


def test_the_answer_says_how_sure_the_winner_is(tmp_path):
    lines = short_answer(make_results(tmp_path, unconverged=[1], failed=[0], sweep=RADII))
    assert "the best of 3 designs is radius-130nm" in lines[0] and "(not converged)" in lines[0]
    assert any(line.startswith("The best converged design is radius-125nm") for line in lines)
    assert "The best design's error bar overlaps 1 other, that of radius-125nm." in lines
    assert lines[-1] == "Failed (radius-60nm): the fields grew without limit"


def test_the_best_flat_design_has_the_highest_extraction(tmp_path):
    sweep = {"stack.film.thickness": ["400 nm", "600 nm", "500 nm"]}
    assert (
        "600nm: a flat LED, with extracted power 0.060, extraction 6.00% and Purcell factor 1.000"
        in short_answer(make_results(tmp_path, crystal=None, sweep=sweep))[0]
    )


def test_a_crystal_that_loses_light_does_not_beat_a_flat_design(tmp_path):
    designs = [{"name": "poor", "crystal.radius": "20 nm"}, {"name": "plain", "crystal": None}]
    lines = short_answer(make_results(tmp_path, designs=designs))
    assert "is plain: a flat LED" in lines[0] and lines[1] == "No design gives more light than the flat LED."


@pytest.mark.parametrize(("radius", "is_said"), [("61 nm", True), ("120 nm", False)])
def test_a_gain_within_its_bar_of_none_is_named(tmp_path, radius, is_said):
    study = make_results(tmp_path, crystal=STUDY["crystal"] | {"radius": radius, "count": 9})
    assert (1 < study.results[0].summary["enhancement"] < 1.04) == is_said
    assert ("The gain over the flat LED is within its error bar of none." in short_answer(study)) == is_said


@pytest.mark.parametrize(
    ("column", "value", "error", "text"),
    [
        ("enhancement", 2.3456, 0.123, "2.35 ± 0.12"),
        ("enhancement", 2.3456, 0.0996, "2.35 ± 0.10"),
        ("extraction", 0.12345, 0.0021, "12.35% ± 0.21%"),
        ("top", 0.06298, 1e-9, "0.063"),
        ("top", 0.000312, math.nan, "0.00031"),
    ],
)
def test_a_value_is_rounded_to_its_error(column, value, error, text):
    assert quantity(column).text({column: value, f"{column}_error": error}) == text


@pytest.mark.parametrize(
    ("objective", "order"), [(None, ["bright", "dim"]), ("enhancement", ["dim", "bright"])]
)
def test_a_dim_flat_led_wins_only_the_enhancement(tmp_path, objective, order):
    """The made-up flat LED is as bright as its film is thick."""
    designs = [
        {"name": "dim"},
        {"name": "bright", "crystal.radius": "100 nm", "stack.film.thickness": "2 um"},
    ]
    solved = make_results(tmp_path, designs=designs, objective=objective)
    lines = short_answer(solved)
    assert f"is {order[0]}: {objective or 'extracted power'} " in lines[0]
    assert any(
        "flat LEDs differ, with top_flat from 0.05 to 0.2" in line and "of dim" in line for line in lines
    )
    assert solved.tables["enhancement"].set_index("rank").design.to_dict() == dict(enumerate(order, 1))


def test_one_flat_led_on_two_engines_is_not_called_two(tmp_path):
    solved = make_results(tmp_path, sweep={"crystal.count": [1, "infinite"]})
    finite, infinite = solved.results
    finite.summary["top_flat"], infinite.summary["flat_error"] = 0.051, 0.0
    assert flat_level(solved.results, "top") is None
    assert any("flat LEDs differ" in line for line in short_answer(solved))
    finite.exact["top"] = infinite.exact["top"]
    assert flat_level(solved.results, "top") == 0.05
    assert not any("flat LEDs differ" in line for line in short_answer(solved))


@pytest.mark.parametrize(("count", "text"), [(1, "1 period per side"), (11, "11 periods per side")])
def test_a_crystal_has_one_period_or_several(count, text):
    assert settings_text({"crystal.count": count}) == text


def test_the_answer_quotes_no_ratio_to_a_dark_flat_led(tmp_path):
    solved = make_results(tmp_path)
    assert "enhancement" in short_answer(solved)[0]
    solved.results[0].flat.means["top"] = 1e-12
    (line,) = short_answer(solved)
    assert "extraction" in line and "enhancement" not in line


def test_a_failed_design_has_no_rank_and_equal_flat_leds_get_no_remark(tmp_path):
    solved = make_results(tmp_path, failed=[0], sweep=RADII)
    assert solved.tables["enhancement"]["rank"].fillna(0).tolist() == [1, 2, 3, 0]
    assert not any("differ" in line for line in short_answer(solved))


def test_the_report_calls_designs_by_their_values_unless_they_have_names(tmp_path):
    page = render_report(make_results(tmp_path, unconverged=[1], failed=[0], sweep=RADII), [])
    seen = re.sub(r"<[^>]*>", " ", page)
    assert "radius-" not in seen and "Failed (radius 60 nm)" in seen and "that of radius 125 nm" in seen
    designs = [{"name": "wide", "crystal.radius": "130 nm"}, {"name": "narrow", "crystal.radius": "60 nm"}]
    assert "Failed (narrow)" in render_report(make_results(tmp_path, failed=[1], designs=designs), [])


def test_a_named_design_keeps_its_name_as_the_best_and_when_it_is_skipped(tmp_path):
    designs = [
        {"name": "wide", "crystal.radius": "130 nm"},
        {"name": "thin", "stack.film.thickness": "50 nm"},
    ]
    solved = make_results(tmp_path, designs=designs)
    page = render_report(replace(solved, skipped=load_study(tmp_path / "study.yaml").skipped), [])
    assert "The design: wide, with radius 130 nm" in page and "Skipped (thin)" in page


def test_flat_designs_have_no_columns_that_compare_them_with_themselves(tmp_path):
    solved = make_results(tmp_path, crystal=None)
    heads = results_table(solved, solved.results).heads
    assert heads == ["Design", "Extracted power", "Extraction", "Purcell factor", "Engine", "Status"]


def test_only_the_best_designs_notes_lead_the_report(tmp_path):
    solved = make_results(tmp_path, sweep=RADII)
    vars(solved)["results"] = [replace(own, notes=(f"of {own.design.name}",)) for own in solved.results]
    top, _, rest = render_report(solved, []).partition("</header>")
    assert re.findall(r"Note [^:]*: of ([\w-]+)", top) == ["radius-130nm"]
    assert sorted(re.findall(r"Note [^:]*: of radius-(\d+)", rest)) == ["100", "125", "60"]


def test_a_study_without_a_result_still_has_a_report(tmp_path):
    page = render_report(make_results(tmp_path, failed=[0]), [])
    assert "No design was solved" in page and "the fields grew without limit" in page


def test_a_thousand_designs_take_under_a_kilobyte_each(tmp_path):
    solved = make_results(tmp_path)
    study = yaml.safe_load((tmp_path / "study.yaml").read_text())
    study["sweep"] = {"crystal.radius": {"from": "50 nm", "to": "149.9 nm", "step": "0.1 nm"}}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    solved = replace(solved, designs=load_study(tmp_path / "study.yaml").designs)
    vars(solved)["results"] = list(map(make_result, solved.designs))
    page = render_report(solved, [])
    assert all(design.name in page for design in solved.designs) and len(solved.designs) == 1000
    assert len(page) < 1e6
