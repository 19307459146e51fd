"""The manual's examples run. Studies are checked as they are written, and solved at a coarse size."""

import re
import shlex

import nbformat
import pytest
import yaml
from pipeline import OUTCOUPLE, ROOT, call, environment

from outcouple.workflow.pipeline.planning import plan_study
from outcouple.workflow.study import Figures, load_study

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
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
    """The least search, at a wavelength so long that a few orders will do."""
    return study | {
        "materials": {"GaN": {"n": 2.45, "k": 0.2}},
        "emitter": study["emitter"] | {"wavelength": "990 nm", "fwhm": None},
        "simulation": {"accuracy": "20%", "backend": "cpu"},
        "optimize": study["optimize"] | {"designs": 1},
        "figures": study["figures"] | {"formats": ["pdf"], "designs": 0, "dpi": 50},
    }


@pytest.fixture
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("XDG_CACHE_HOME", "MPLCONFIGDIR"):
        monkeypatch.setenv(name, environment(tmp_path)[name])


def test_the_tutorial_and_the_python_api(tmp_path, in_a_folder):
    """Each step's study is planned, and the last is run. The notebook's test runs the first."""
    page, study, path = ROOT / "docs/tutorial.md", {}, tmp_path / "study.yaml"
    for _, code in blocks(page, "yaml"):
        study |= yaml.safe_load(code)
        path.write_text(yaml.safe_dump(study, sort_keys=False))
        assert not plan_study(path).study.skipped
    path.write_text(yaml.safe_dump(coarse(study), sort_keys=False))
    program, *arguments = shlex.split(blocks(page, "sh")[-1][1])
    assert program == "outcouple"
    call([*OUTCOUPLE, *arguments, "--cores", "1"], tmp_path)
    for name in ("report.html", "enhancement.tex", "figures/summary.txt", "exports/designs/*/mask.gds"):
        assert list((tmp_path / "results/my_led").glob(name))
    run_python(page)
    run_python(ROOT / "docs/python.md")


def test_the_notebook_runs_and_finds_the_tutorials_spacer(in_a_folder):
    notebook, names = nbformat.read(ROOT / "docs/cavity.ipynb", 4), {}
    nbformat.validate(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
    best = names["table"].top.idxmax()
    assert f"The best spacer is {best:g} nm" in (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    assert names["budget"].share.sum() == pytest.approx(1, abs=0.01)


def test_the_tutorial_names_figures_that_there_are():
    def text(name):
        return (ROOT / "docs" / name).read_text(encoding="utf-8")

    named = set(re.findall(r"`figures/(\w+)\.", text("tutorial.md")))
    assert named and named <= set(re.findall(r"^\| `(\w+)`", text("figures.md"), re.M))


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
