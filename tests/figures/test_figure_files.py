import csv
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from led_designs import film
from made_up_results import design_plots, enhancement_of, make_results
from PIL import Image
from pydantic_core import to_json

from outcouple.workflow.cache.store import Cache, writing
from outcouple.workflow.led.emission import WaveVectors
from outcouple.workflow.pipeline.planning import plan_study
from outcouple.workflow.publish.figures.canvas import save, style
from outcouple.workflow.publish.figures.drawing import sweep_plots
from outcouple.workflow.publish.figures.overview import _crystal_text, _stack_text
from outcouple.workflow.publish.figures.sheets import collect, drawing_folder
from outcouple.workflow.publish.figures.wave_vectors import wave_vector_plot
from outcouple.workflow.stages.draw import draw
from outcouple.workflow.stages.job import Job

MATHTEXT, FORMULA = r"_$\frac{光$", "=1+1"


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def save_curve(solved, folder):
    with style(solved.figures):
        plot = next(plot for plot in sweep_plots(solved) if plot.name.startswith("enhancement"))
        save(plot, solved.figures, folder)
    return folder / "files" / plot.name


@pytest.mark.parametrize(("width", "millimetres"), [("single", 89), ("double", 183)])
def test_files_are_fit_for_a_journal(tmp_path, width, millimetres):
    solved = make_results(tmp_path, sweep={"crystal.radius": ["80 nm", "120 nm"]}, figures={"width": width})
    stem = save_curve(solved, tmp_path)
    with Image.open(stem.with_suffix(".png")) as image:
        assert image.info["dpi"][0] == pytest.approx(300, abs=0.01)
        assert image.width / 300 * 25.4 == pytest.approx(millimetres, abs=0.2)
    pdf = stem.with_suffix(".pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/Subtype /Image" not in pdf
    assert float(re.search(rb"MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) / 72 * 25.4 == pytest.approx(
        millimetres, abs=0.2
    )
    assert ElementTree.parse(stem.with_suffix(".svg")).getroot().tag.endswith("svg")
    values = [float(row["enhancement"]) for row in read_csv(stem.with_suffix(".csv"))]
    assert values == pytest.approx([enhancement_of(design.spec) for design in solved.designs])


def test_a_figure_drawn_twice_has_the_same_bytes(tmp_path):
    solved = make_results(tmp_path, figures={"formats": ["pdf", "svg"]})
    first, second = (save_curve(solved, tmp_path / name) for name in "ab")
    for suffix in (".pdf", ".svg"):
        assert first.with_suffix(suffix).read_bytes() == second.with_suffix(suffix).read_bytes()


@pytest.mark.parametrize("options", [{}, {"width": "double", "font": "serif", "font_size": 10}])
def test_no_label_is_clipped_or_on_the_notes(tmp_path, options):
    sweep = {"crystal.radius": ["80 nm", "120 nm", "160 nm"], "crystal.lattice": ["square", "hexagonal"]}
    figures = {"formats": "png", "dpi": 100, **options}
    solved = make_results(tmp_path, unconverged=[0], failed=[5], sweep=sweep, figures=figures)
    with style(solved.figures):
        plots = sweep_plots(solved)
        for plot in (*plots, *design_plots(solved.results[0])):
            save(plot, solved.figures, tmp_path)
            figure = plot.figure
            panels = [own for own in figure.axes if own.get_label() != "<colorbar>"]
            assert len(panels) == 1 or all(re.match(r"\([a-z]\)", own.get_title("left")) for own in panels)
            page = figure.bbox.padded(1)
            floor = max((text.get_window_extent().y1 for text in figure.texts), default=0)
            for part in (*figure.axes, *figure.legends, *figure.texts):
                box = part.get_tightbbox()
                assert page.contains(*box.p0) and page.contains(*box.p1), (plot.name, part)
                assert part in figure.texts or box.y0 >= floor - 1, (plot.name, part)


def test_a_users_text_stays_text(tmp_path):
    materials = {"GaN": {"n": 2.45}, "sapphire": {"n": 1.78}, MATHTEXT: {"n": 1.5}, FORMULA: {"n": 1.6}}
    sweep = {"crystal.radius": ["80 nm", "120 nm"], "crystal.fill": [MATHTEXT, FORMULA]}
    solved = make_results(tmp_path, materials=materials, sweep=sweep, figures={"formats": "svg"})
    with style(solved.figures):
        plots = {plot.name: plot for plot in sweep_plots(solved)}
        plot = plots["enhancement_vs_crystal_radius_nm"]
        save(plot, solved.figures, tmp_path)  # as mathtext, the label would not parse
    assert [text.get_text() for text in plot.figure.legends[0].texts] == [MATHTEXT, FORMULA]
    rows = read_csv(tmp_path / "files" / f"{plot.name}.csv")
    assert {row["crystal.fill"] for row in rows} == {MATHTEXT, f"'{FORMULA}"}


def test_a_logarithmic_axis_has_plain_numbers(tmp_path):
    solved = make_results(tmp_path, figures={"formats": "png", "dpi": 50})
    (result,), u = solved.results, np.linspace(0, 3, 30)
    density = WaveVectors(460.0, u, np.exp(-3 * u), np.exp(-2 * u), 0.0, {"air": 1.0})
    with style(solved.figures):
        plot = wave_vector_plot(replace(result, flat=replace(result.flat, wave_vectors=density)))
        save(plot, solved.figures, tmp_path)
        assert {"0.01", "1"} <= {tick.get_text() for tick in plot.figure.axes[0].get_yticklabels()}


def test_the_summary_names_no_crystal_for_one_of_no_size():
    holes, none = (film(crystal={"radius": own}).spec for own in ("120 nm", "0 nm"))
    assert "square lattice of holes, with a period of 400 nm" in _crystal_text(holes)
    assert _crystal_text(none) == ""
    lines = film(crystal={"lattice": "lines", "radius": None, "width": "100 nm"}).spec
    assert "a radius of 120 nm" in _crystal_text(holes) and "radius" not in _crystal_text(lines)


def test_the_summary_names_each_layers_material(tmp_path):
    stack = [
        {"material": "sapphire"},
        {"name": "film", "material": "GaN", "thickness": "4 um"},
        {"material": "GaN", "thickness": "70 nm"},
        {"material": "air"},
    ]
    text = _stack_text(make_results(tmp_path, stack=stack).designs[0].spec)
    assert text.endswith("sapphire, 4 µm of GaN (film), 70 nm of GaN, air.")


def test_a_large_study_draws_only_its_best_designs(tmp_path):
    radii = ["60 nm", "130 nm", "190 nm", "110 nm"]
    options = {"formats": "png", "dpi": 50, "designs": 2}
    solved = make_results(tmp_path, sweep={"crystal.radius": radii}, figures=options)
    graph, cache = plan_study(tmp_path / "study.yaml"), Cache(tmp_path)
    for name, path in solved.powers_files.items():
        with writing(cache.file("powers", graph.powers[name].key)) as partial:
            path.rename(partial)
    for task in graph.tasks["draw"].values():
        draw(Job(cache, "draw", task.key, work=json.loads(to_json(task.work))))
    figures = tmp_path / "figures"
    collect([drawing_folder(cache, key) for key in graph.tasks["draw"]], figures)
    assert {path.name for path in (figures / "designs").iterdir()} == {"radius-130nm", "radius-110nm"}
    assert (figures / "budget.csv").read_text() == (figures / "designs/radius-130nm/budget.csv").read_text()
    assert all(path.with_suffix(own).is_file() for path in figures.rglob("*.png") for own in (".csv", ".txt"))
    caption = (figures / "summary.txt").read_text(encoding="utf-8")
    assert re.search(r"\(a\) Geometry.*\(b\) Extracted power.*\(c\) Far.*\(d\) Power budget", caption)
    assert "radius 130 nm" in caption and caption.count("P₀ is") == 1
