"""A corner that cannot be built is skipped and named, and so is a key that the engine does not use."""

import pytest
from led_designs import film
from pipeline import run, write_flat_study, write_study
from study_files import STUDY, changed, load, refusal

from outcouple.workflow import load_results
from outcouple.workflow.engines import ENGINES
from outcouple.workflow.pipeline.forecast import forecast
from outcouple.workflow.pipeline.planning import plan_study
from outcouple.workflow.study import Spec, StudyError

SWEEP = "crystal.radius: [100 nm, 120 nm]"


def checked(path):
    return forecast(path, path.parent / "results", 1)


@pytest.mark.parametrize(
    ("line", "name", "cause"),
    [
        ("crystal.radius: [250 nm, 100 nm, 0.25 um]", "radius-250nm", "radius = 250 nm: the holes overlap"),
        ("crystal.fill_factor: [0.3, 0.8]", "fill_factor-0.8", "overlap"),
        ("crystal.sidewall_angle: [0, 60 deg]", "sidewall_angle-60deg", "come to a point"),
        ("stack.film.thickness: [250 nm, 500 nm]", "film.thickness-250nm", "outside its layer"),
        ("emitter.wavelength: [200 nm, 460 nm]", "wavelength-200nm", "sapphire covers"),
    ],
)
def test_the_rest_of_a_sweep_loads(tmp_path, line, name, cause):
    study = load(tmp_path, f"{STUDY}  layer: film\nsweep:\n  {line}\n")
    (design,), (skipped,) = study.designs, study.skipped
    assert skipped.name == name and cause in skipped.cause
    assert skipped.parameters.keys() == design.parameters.keys()
    assert load(tmp_path, study.text) == study


@pytest.mark.parametrize(
    "line",
    [
        "crystal.radius: [100 nm, 120]",
        "crystal.radius: [250 nm, 300 nm]",
        "crystal.fill: [air, SiO3]",
        "crystal.layer: [film, flim]",
        "emitter.layer: [film, flim]",
        "materials.GaN: [{n: 2.4}, {file: absent.csv}]",
        "materials.GaN: [{n: 2.4}, {file: study.yaml}]",
    ],
)
def test_a_fault_of_writing_or_of_every_design_refuses_the_study(tmp_path, line):
    assert refusal(tmp_path, f"{STUDY}sweep:\n  {line}\n").line == 19


def test_a_fault_of_writing_is_found_in_a_skipped_design_too(tmp_path):
    designs = "designs: [{}, {crystal.fill_factor: 0.9, crystal.layer: flim}]\n"
    assert refusal(tmp_path, STUDY + designs).key == "crystal.layer"
    assert refusal(tmp_path, changed("120 nm", "250 nm") + "sweep: {crystal.count: [3, 5]}").line == 11


@pytest.mark.parametrize(
    ("line", "name", "cause"),
    [
        ("crystal.depth: [200 nm, 80 nm]", "depth-200nm", "emitter.positions"),
        ("simulation.engine: [fdtd, planar]", "engine-planar", "flat stacks only"),
    ],
)
def test_check_names_what_an_engine_refuses(tmp_path, line, name, cause):
    text = checked(write_study(tmp_path, (SWEEP, line)))
    (said,) = [line for line in text.splitlines() if line.startswith("Skipped")]
    assert f"({name})" in said and cause in said and "designs  1 (and 1 skipped)" in text


def test_an_engine_that_refuses_all_that_is_left_refuses_the_study(tmp_path):
    with pytest.raises(StudyError, match=r"simulation\.cell"):
        plan_study(write_study(tmp_path, ("120 nm]", "300 nm]"), ("cell: 40 nm", "cell: 120 nm")))


def test_a_skipped_design_changes_only_what_is_published(tmp_path):
    before, after = (plan_study(write_flat_study(tmp_path, own)).entries() for own in ([99], [99, 900]))
    assert {stage for stage in after if after[stage] != before[stage]} == {
        "tables",
        "exports",
        "draw",
        "figures",
        "report",
    }


def test_a_run_names_a_skipped_design_everywhere(tmp_path):
    path = write_flat_study(tmp_path, [900, 100, 120])
    path.write_text(path.read_text().replace("designs: 1", "designs: 0") + "simulation: {cell: 5 nm}\n")
    said, folder = run(tmp_path).stderr, tmp_path / "results/flat"
    assert said.count("Note: unused by the planar engine: simulation.cell.") == 1
    for text in (said, (folder / "summary.txt").read_text("utf-8")):
        assert "Skipped (depth-900nm): emitter.depth = 900 nm" in text
    page = (folder / "report.html").read_text("utf-8")
    assert "Skipped (well depth 900 nm): emitter.depth = 900 nm" in page and ">skipped</td>" in page
    assert "900 & skipped" in (folder / "enhancement.tex").read_text()
    rows = load_results(folder).enhancement.set_index("emitter.depth_nm")
    assert set(rows.loc[900].dropna().index) == {"design", "converged", "warnings"}
    assert rows.loc[900, "warnings"].startswith("skipped: ") and rows.loc[[100, 120], "purcell"].notna().all()


def test_check_names_the_keys_that_are_set_and_unused(tmp_path):
    assert "unused" not in checked(write_flat_study(tmp_path, [100])).replace(str(tmp_path), "")
    text = checked(
        write_study(tmp_path, ("[100 nm, 120 nm]", "[0 nm, 100 nm, 120 nm]"), ("cpu", "cpu, accuracy: 2%"))
    )
    (note,) = [line for line in text.splitlines() if line.startswith("Note")]
    planar, fdtd = note.split("; ")
    assert "planar engine (1 of 3 designs)" in planar and "simulation.cell," in planar
    assert "margin" not in planar and "accuracy" not in planar
    assert fdtd == "unused by the fdtd engine (2 of 3 designs): simulation.accuracy."


@pytest.mark.parametrize("engine", ENGINES)
def test_unused_keys_are_keys(engine):
    for section, key in (dotted.split(".") for dotted in ENGINES[engine].unused_keys(film().spec)):
        assert key in Spec.model_fields[section].annotation.model_fields
