"""What a user sees before paying for a study: its pictures, and its cost on a GPU that is not there."""

import re

import numpy as np
import pytest
from led_designs import film
from matplotlib.colors import to_rgb
from pipeline import write_study

from outcouple.solver import SetupError
from outcouple.workflow.pipeline.forecast import forecast
from outcouple.workflow.pipeline.in_process import design_of
from outcouple.workflow.pipeline.previews import draw_previews
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.preview import Preview
from outcouple.workflow.study import Figures, StudyError

ON_A_GPU = ("backend: cpu", "backend: cuda")


def test_the_well_is_drawn_where_it_emits():
    study = {
        "stack": [{"material": "Ag"}, {"material": "GaN", "thickness": "600 nm"}, {"material": "air"}],
        "mesa": {"width": "1 um", "depth": "400 nm"},
        "emitter": {"depth": "200 nm", "wavelength": "460 nm", "dead_zone": "100 nm"},
    }
    with canvas.style(Figures()):
        side, above, view = (axes.images[0] for axes in Preview(design_of(study).spec).figure("mesa").axes)
    left, right, *_ = above.get_extent()
    is_well = [np.isclose(own.get_array(), to_rgb(canvas.VERMILION)).all(axis=2) for own in (side, above)]
    assert is_well[0].any(axis=0).mean() * (right - left) == pytest.approx(800, abs=5)
    assert is_well[1].mean() * (right - left) ** 2 == pytest.approx(np.pi * 400**2, rel=0.01)
    red, _, blue = np.moveaxis(view.get_array(), 2, 0)
    assert 0.01 < np.mean(red > blue + 0.5) < 0.2


def test_the_legend_leaves_out_a_mirror_that_is_too_deep_to_show():
    layers = ("Al", None), ("sapphire", "150 um"), ("GaN", "600 nm"), ("air", None)
    study = {
        "stack": [{"material": name, "thickness": size} for name, size in layers],
        "emitter": {"depth": "200 nm", "wavelength": "460 nm"},
    }
    with canvas.style(Figures()):
        (legend,) = Preview(design_of(study).spec).figure("wafer").legends
    assert [text.get_text() for text in legend.texts] == ["air", "sapphire", "GaN", "emitting well"]


def test_the_cut_shows_the_well_of_a_crystal_with_no_site_in_its_middle():
    with canvas.style(Figures()):
        view = Preview(film(crystal={"count": 4}).spec).figure("even").axes[2].images[0]
    red, _, blue = np.moveaxis(view.get_array(), 2, 0)
    assert np.mean(red > blue + 0.5) > 0.003


def test_a_preview_solves_nothing_and_replaces_only_its_own_pictures(tmp_path):
    path, folder = write_study(tmp_path, ("cell: 40 nm", "cell: 0.1 nm")), tmp_path / "tiny/preview"
    assert list(draw_previews(path, tmp_path, 1))[-1] == "1 more are not drawn: raise --designs."
    (folder / "mine.png").write_text("mine")
    list(draw_previews(write_study(tmp_path, ("[100 nm, 120 nm]", "[0 nm]")), tmp_path, 1))
    assert {file.name for file in folder.iterdir()} == {"mine.png", "radius-0nm.png"}
    assert not (tmp_path / ".cache").exists()


def test_check_judges_a_study_by_the_gpu_that_is_named(tmp_path):
    path = write_study(tmp_path, ON_A_GPU, ("cell: 40 nm", "cell: 0.8 nm"))
    with pytest.raises(StudyError, match="the GPU has 14"):
        forecast(path, tmp_path, 1, "t4")
    one, four = (forecast(path, tmp_path, 1, name) for name in ("H200", "4 x h200"))
    seconds = [
        float(time[1]) * {"s": 1, "min": 60, "h": 3600}[time[2]]
        for time in (re.search(r"about ([\d.]+) (\w+) on \d H200", said) for said in (one, four))
    ]
    assert 3 < seconds[0] / seconds[1] <= 4.2
    with pytest.raises(SetupError, match="use one of H200"):
        forecast(path, tmp_path, 1, "Voodoo")


def test_the_parts_of_the_largest_grid_add_up_to_it(tmp_path):
    said = forecast(write_study(tmp_path), tmp_path, 1)
    shape = re.search(r"largest run \((\d+) x (\d+) x (\d+)\)", said).groups()
    for axis, count in zip("xyz", map(int, shape), strict=True):
        parts = re.search(rf" {axis}: .* = (.*)", said)[1]
        assert sum(int(own.split()[0]) for own in parts.split(" + ")) == count * (1 + ("halved" in parts))
