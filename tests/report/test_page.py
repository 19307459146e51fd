from dataclasses import replace

import yaml
from made_up_results import make_result, make_results

from outcouple.workflow.publish.report import render_report
from outcouple.workflow.publish.summary import short_answer, with_error
from outcouple.workflow.study import load_study

RADII = {"crystal.radius": ["60 nm", "130 nm", "125 nm", "100 nm"]}


def test_the_answer_says_how_sure_the_winner_is(tmp_path):
    lines = short_answer(make_results(tmp_path, unconverged=[1], failed=[0], sweep=RADII))
    assert "the best of 3 designs is radius-130nm" in lines[0] and "(not converged)" in lines[0]
    assert any(line.startswith("The best converged design is radius-125nm") for line in lines)
    assert "The best design's error bar overlaps 1 other." in lines
    assert lines[-1] == "Failed (radius-60nm): the fields grew without limit"


def test_the_best_flat_design_has_the_highest_extraction(tmp_path):
    sweep = {"stack.film.thickness": ["400 nm", "600 nm", "500 nm"]}
    assert (
        "600nm: a flat LED, with extraction 6.0%"
        in short_answer(make_results(tmp_path, crystal=None, sweep=sweep))[0]
    )


def test_a_crystal_that_loses_light_does_not_beat_a_flat_design(tmp_path):
    designs = [{"name": "poor", "crystal.radius": "20 nm"}, {"name": "plain", "crystal": None}]
    lines = short_answer(make_results(tmp_path, designs=designs))
    assert "is plain: a flat LED" in lines[0] and lines[1] == "No design gives more light than the flat LED."


def test_a_value_is_rounded_to_its_error():
    assert (with_error(2.3456, 0.123), with_error(2.3456, 0.0996)) == ("2.35 ± 0.12", "2.35 ± 0.10")


def test_a_study_without_a_result_still_has_a_report(tmp_path):
    page = render_report(make_results(tmp_path, failed=[0]), [])
    assert "no design was solved" in page and "the fields grew without limit" in page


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
