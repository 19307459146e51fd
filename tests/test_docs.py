"""The manual's examples run. Studies are checked as they are written, and solved at a coarse size."""

import re
import shlex

import pytest
import yaml
from made_up_results import design_plots, make_results
from pipeline import OUTCOUPLE, ROOT, call, environment

from outcouple.workflow.publish.figures.canvas import style
from outcouple.workflow.publish.figures.drawing import sweep_plots
from outcouple.workflow.study import Figures, load_study

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
RUN_WITH_THE_TUTORIAL = ("tutorial.md", "python.md")
# What the example of ports describes in its comment, and takes as given.
MICROSTRIP_LINE = """
import numpy as np
from outcouple.solver import *
half = np.cumsum([0, 0.6, 0.6, 0.8, *[1.3] * 13])
grid = Grid(np.append(-half[:0:-1], half), np.arange(-22.0, 23), np.cumsum([0, 0.4, 0.4, 0.6, *[1.3] * 13]))
boxes = [(Box(z=(0, 0.8)), Material(2.2)), (Box(x=(-1.2, 1.2), z=0.8), PERFECT_CONDUCTOR)]
medium = Medium.from_boxes(grid, boxes, 30.0)
"""


def blocks(page, language=r"\w+"):
    """(language, code) of each fenced block."""
    return re.findall(rf"^```({language})\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)


def run_python(page):
    names = {}
    for _, code in blocks(page, "python"):
        if "MicrostripPort(" in code:
            exec(MICROSTRIP_LINE, names)
        exec(compile(code, page.name, "exec"), names)


def coarse(study):
    """One dipole under one hole of one design, at a long wavelength."""
    emitter = {"wavelength": "1200 nm", "orientation": "x", "positions": [["0 nm", "0 nm"]]}
    return study | {
        "crystal": study["crystal"] | {"count": 1},
        "emitter": study["emitter"] | emitter,
        "simulation": {"cell": "60 nm", "margin": "300 nm", "error_estimate": False, "backend": "cpu"},
        "figures": {"formats": "png", **study.get("figures", {}), "designs": 0, "dpi": 50},
        "sweep": {"crystal.radius": ["100 nm"]},
    }


def test_the_tutorial_and_the_python_api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("XDG_CACHE_HOME", "MPLCONFIGDIR"):
        monkeypatch.setenv(name, environment(tmp_path)[name])
    page, study = ROOT / "docs/tutorial.md", {}
    for language, code in blocks(page):
        if language == "yaml":
            study |= yaml.safe_load(code)
        elif language == "python":
            exec(code, {})
        else:
            for program, *arguments in map(shlex.split, code.splitlines()):
                assert program == "outcouple"
                solves = arguments[0] == "run"
                text = yaml.safe_dump(coarse(study) if solves else study, sort_keys=False)
                (tmp_path / "study.yaml").write_text(text)
                call([*OUTCOUPLE, *arguments, "--cores", "1"], tmp_path)
    for name in ("report.html", "enhancement.tex", "figures/enhancement.pdf"):
        assert (tmp_path / "results/my_led" / name).is_file()
    run_python(ROOT / "docs/python.md")


def test_the_tutorials_last_study_has_the_figures_that_it_names(tmp_path):
    page, study = ROOT / "docs/tutorial.md", {}
    for _, code in blocks(page, "yaml"):
        study |= yaml.safe_load(code)
    solved = make_results(tmp_path, **study)
    with style(solved.figures):
        plots = [
            *sweep_plots(solved),
            *design_plots(solved.results[0]),
        ]
    named = set(re.findall(r"`figures/(\w+)\.", page.read_text(encoding="utf-8")))
    assert named and named <= {plot.name for plot in plots}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.name not in RUN_WITH_THE_TUTORIAL],
    ids=lambda page: page.name,
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_python(page)


def test_whole_studies_load(tmp_path):
    texts = [code for page in PAGES for _, code in blocks(page, "yaml")]
    studies = [text for text in texts if {"stack", "emitter"} <= set(yaml.safe_load(text))]
    assert studies
    for text in studies:
        (tmp_path / "study.yaml").write_text(text, encoding="utf-8")
        assert load_study(tmp_path / "study.yaml").designs


def test_the_figure_options_are_all_shown_with_their_defaults():
    ((_, text),) = blocks(ROOT / "docs/figures.md", "yaml")
    shown = yaml.safe_load(text)["figures"]
    assert set(shown) == set(Figures.model_fields) and Figures.model_validate(shown) == Figures()


def test_links_lead_to_files():
    links = [
        (page, target)
        for page in PAGES
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text(encoding="utf-8"))
    ]
    assert links and [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []
