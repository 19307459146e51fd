import numpy as np
import pytest
from made_up_results import SHARES, STUDY, UNSETTLED, design_plots, make_results

from outcouple.workflow.publish.figures.canvas import style
from outcouple.workflow.publish.figures.remarks import design_remarks
from outcouple.workflow.publish.figures.spectra import material_plot
from outcouple.workflow.publish.figures.well_map import well_plot
from outcouple.workflow.study import resolve_materials


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    materials = {"sapphire": {"library": "Ag"}, "GaN": {"n": 2.45}}
    return make_results(tmp_path_factory.mktemp("design"), unconverged=[0], materials=materials)


@pytest.fixture(scope="module")
def plots(solved):
    with style(solved.figures):
        return {plot.name: plot for plot in design_plots(solved.results[0])}


def pixel_at(axes, x, y):
    image = axes.images[0]
    (left, right, bottom, top), (rows, columns) = image.get_extent(), image.get_array().shape
    return image.get_array()[
        int((y - bottom) / (top - bottom) * rows), int((x - left) / (right - left) * columns)
    ]


def test_graded_steps_keep_an_interface_in_its_place(plots):
    index = plots["cross_sections"].figure.axes[0]
    assert (pixel_at(index, 0, -2), pixel_at(index, 0, 2)) == (2, 1)


def test_the_far_field_points_the_right_way(plots):
    """cos θ (2 + sin θ sin φ), at θ = 30°."""
    disc = plots["far_field"].figure.axes[0]
    seen = [pixel_at(disc, *place) for place in ((30, 0), (0, 30), (-30, 0), (0, -30))]
    assert seen == pytest.approx(np.cos(np.pi / 6) * np.array([2, 2.5, 2, 1.5]), rel=0.01)


def test_the_well_map_shows_the_nearest_site(solved, plots):
    mean = solved.results[0].summary["enhancement"]
    assert pixel_at(plots["well_map"].figure.axes[0], 190, -20) == pytest.approx(mean + 150 / 300)


@pytest.mark.parametrize(("shape", "edge"), [("holes", 70), ("pillars", 170)])
def test_the_well_map_leaves_out_what_a_tapered_etch_removes(tmp_path, shape, edge):
    """50 nm down a wall of 45°, from a radius of 120 nm."""
    crystal = STUDY["crystal"] | {"shape": shape, "depth": "60 nm", "sidewall_angle": "45 deg"}
    solved = make_results(tmp_path, crystal=crystal, emitter=STUDY["emitter"] | {"depth": "50 nm"})
    solved.results[0].summary["lost_area"] = 0.1
    with style(solved.figures):
        axes = well_plot(solved.results[0]).figure.axes[0]
    gone = [pixel_at(axes, edge + step, 0) is np.ma.masked for step in (-4, 4)]
    assert gone == [shape == "holes", shape == "pillars"]


def test_the_budget_names_the_layer_that_absorbs(plots):
    axes = plots["budget"].figure.axes[0]
    widths = {bars.get_label(): bars[0].get_width() / 100 for bars in axes.containers}
    assert widths == pytest.approx({key.replace("film", "absorbed in film"): SHARES[key] for key in SHARES})


def test_the_band_diagram_names_its_directions(plots):
    axes = plots["band_diagram"].figure.axes[0]
    assert (axes.get_title("left"), axes.get_title("right")) == ("← Γ–M", "Γ–X →")
    assert pixel_at(axes, 60, 460) == pytest.approx(0.5, rel=0.02)


def test_the_foot_says_what_failed(solved):
    notes = " ".join(design_remarks(solved.results[0]))
    assert UNSETTLED.partition(":")[0] in notes and "not an infinite one" in notes


def test_a_fit_is_drawn_with_its_error(solved):
    fit = resolve_materials(solved.designs[0].spec)["sapphire"]
    with style(solved.figures):
        _, extinction, error = material_plot("mirror", fit).figure.axes
    assert extinction.lines[0].get_ydata() == pytest.approx(fit.target.imag)
    assert error.lines[0].get_ydata().max() == pytest.approx(100 * fit.error)
