"""An LED under a metal, from its solve to its report."""

import pytest
import yaml

from outcouple.solver import Execution
from outcouple.workflow.enhancement.result_file import write_powers
from outcouple.workflow.pipeline.in_process import solve_design
from outcouple.workflow.publish.figures.canvas import style
from outcouple.workflow.publish.figures.drawing import sweep_plots
from outcouple.workflow.publish.latex import latex_table
from outcouple.workflow.publish.ranking import study_objective, study_side
from outcouple.workflow.publish.report import render_report
from outcouple.workflow.publish.study_results import StudyResults
from outcouple.workflow.publish.summary import short_answer
from outcouple.workflow.study import StudyError, load_study

OLED = {
    "materials": {"metal": {"n": 1.0, "k": 6.9}, "organic": {"n": 1.7}, "glass": {"n": 1.5}},
    "stack": [
        {"material": "glass"},
        {"material": "organic", "thickness": "150 nm"},
        {"material": "metal", "thickness": "150 nm"},
        {"material": "air"},
    ],
    "emitter": {"depth": "210 nm", "wavelength": "565 nm"},
    "sweep": {"emitter.orientation": ["z", "in-plane", "isotropic"]},
}


def load(folder, **sections):
    (folder / "oled.yaml").write_text(yaml.safe_dump(OLED | sections))
    return load_study(folder / "oled.yaml")


def solved_study(folder, **sections):
    study = load(folder, **sections)
    files = {design.name: folder / f"{design.name}.h5" for design in study.designs}
    for design in study.designs:
        write_powers(files[design.name], solve_design(design, folder, Execution("cpu")), [])
    return StudyResults(study.name, study.text, study.figures, study.designs, files, {})


@pytest.mark.parametrize(
    ("sections", "column", "name"),
    [
        ({}, "bottom", "bottom-emitted power"),
        ({"emitter": OLED["emitter"] | {"iqe": 0.8}}, "bottom_eqe", "bottom EQE"),
        ({"objective": "bottom_extraction"}, "bottom_extraction", "bottom extraction"),
    ],
)
def test_all_that_is_published_speaks_of_the_bottom(tmp_path, sections, column, name):
    study = solved_study(tmp_path, **sections)
    table = study.tables["enhancement"]
    assert table.converged.all() and table.top.max() < 1e-6
    assert table["rank"].tolist() == table[column].rank(ascending=False).tolist() == [3, 1, 2]
    assert f"is orientation-in-plane: a flat LED, with {name} " in short_answer(study)[0]
    share = f"{100 * table.bottom_extraction[1]:.1f}"
    latex = latex_table(
        table.to_dict("records"), [], study_objective(study.results), study_side(study.results)
    )
    assert "Bottom extraction" in latex and share in latex and "Extraction" not in latex
    page = render_report(study, [])
    assert f">{share}%<" in page and "through the bottom" in page and "through the top" not in page
    with style(study.figures):
        names = {plot.name for plot in sweep_plots(study)} - {"budget_by_design"}
    assert f"{column}_vs_emitter_orientation" in names and all(own.startswith("bottom") for own in names)


def test_an_objective_on_the_dark_side_is_kept_with_a_note(tmp_path):
    lines = short_answer(solved_study(tmp_path, objective="extraction", sweep=None))
    assert "with extraction 0.0" in lines[0] and "'objective: bottom'" in lines[1]


def test_the_objective_cannot_be_swept(tmp_path):
    with pytest.raises(StudyError, match="one objective ranks all the designs"):
        load(tmp_path, sweep={"objective": ["top", "bottom"]})
