from dataclasses import replace

import numpy as np
import pytest
from made_up_results import SHARES, STUDY, UNSETTLED, design_plots, make_results, make_sections

from outcouple.workflow.led.emission import Polarised
from outcouple.workflow.publish.figures.budget import design_budget_plot
from outcouple.workflow.publish.figures.canvas import style
from outcouple.workflow.publish.figures.colour_shift import colour_plot
from outcouple.workflow.publish.figures.device import cross_section_plot
from outcouple.workflow.publish.figures.directions import far_field_plot
from outcouple.workflow.publish.figures.polarisation import polarisation_plot
from outcouple.workflow.publish.figures.remarks import design_remarks
from outcouple.workflow.publish.figures.spectra import material_plot
from outcouple.workflow.publish.figures.well_map import well_plot
from outcouple.workflow.publish.tables import make_tables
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


def test_a_smoothed_colour_shift_is_not_joined_to_the_solved_normal(solved):
    result = solved.results[0]
    crystal = replace(result.crystal, pattern=replace(result.crystal.pattern, blur_deg=3.5))
    with style(solved.figures):
        lines = colour_plot(replace(result, crystal=crystal)).figure.axes[0].lines
    starts = {line.get_label().split()[0]: line.get_xdata()[0] for line in lines}
    assert starts == {"Flat": 0, "Patterned": 8}


def test_graded_steps_keep_an_interface_in_its_place(plots):
    index = plots["cross_sections"].figure.axes[0]
    assert (pixel_at(index, 0, -2), pixel_at(index, 0, 2)) == (2, 1)


def test_the_far_field_points_the_right_way(plots):
    """cos θ (2 + sin θ sin φ), at θ = 30°."""
    disc = plots["far_field"].figure.axes[0]
    seen = [pixel_at(disc, *place) for place in ((30, 0), (0, 30), (-30, 0), (0, -30))]
    assert seen == pytest.approx(np.cos(np.pi / 6) * np.array([2, 2.5, 2, 1.5]), rel=0.01)


def test_a_faint_far_field_has_its_power_of_ten_in_the_ticks(solved):
    result = solved.results[0]
    faint = replace(result.flat.pattern, intensity=1e-4 * result.flat.pattern.intensity)
    with style(solved.figures):
        plot = far_field_plot(replace(result, crystal=None, flat=replace(result.flat, pattern=faint)), "top")
        plot.figure.draw_without_rendering()
    bar = plot.figure.axes[0].child_axes[0].xaxis
    assert not bar.get_offset_text().get_text() and "1e−4" in [own.get_text() for own in bar.get_ticklabels()]


def test_a_sampled_far_field_says_so_and_shows_the_true_intensity_along_the_normal(solved, plots):
    result = solved.results[0]
    crystal = replace(result.crystal, pattern=replace(result.crystal.pattern, blur_deg=4.0))
    crystal = replace(crystal, means=crystal.means | {"normal": 1.25})
    with style(solved.figures):
        sampled = {plot.name: plot for plot in design_plots(replace(result, crystal=crystal))}
    for name in ("far_field", "polarisation", "spectra"):
        assert "random samples" in sampled[name].legend() and "random" not in plots[name].legend()
    assert sampled["far_field"].figure.axes[1].lines[-1].get_xydata().tolist() == [[0, 1.25]]


def test_the_bottom_has_a_far_field_of_its_own(plots):
    """cos θ (2 − sin θ sin φ), at θ = 30°. The collection cone is the top's."""
    disc = plots["far_field_bottom"].figure.axes[0]
    seen = [pixel_at(disc, *place) for place in ((0, 30), (0, -30))]
    assert seen == pytest.approx(np.cos(np.pi / 6) * np.array([1.5, 2.5]), rel=0.01)
    assert not disc.patches


def test_each_polarisation_of_each_side_has_its_panel(plots):
    """s is λ / 500 nm upwards and three times that downwards, and p is cos² θ of it."""
    seen = {heading: pixel_at(axes, 60, 450) for axes, heading, _ in plots["polarisation"].panels}
    expected = {"Top, s (TE)": 0.9, "Top, p (TM)": 0.225, "Bottom, s (TE)": 2.7, "Bottom, p (TM)": 0.675}
    assert seen == pytest.approx(expected, rel=0.01)
    data = plots["polarisation"].data
    spot = (data["side"] == "bottom") & (data["wavelength_nm"] == 450) & (data["theta_deg"] == 60)
    assert [*data["s_per_sr"][spot], *data["p_per_sr"][spot]] == pytest.approx([2.7, 0.675])


def test_one_wavelength_gives_a_curve_for_each_polarisation(solved):
    result, theta = solved.results[0], np.linspace(0, 90, 4)
    only = {"top": Polarised(np.array([460.0]), theta, np.ones((1, 4)), theta[None] / 90)}
    with style(solved.figures):
        (axes,) = polarisation_plot(
            replace(result, crystal=replace(result.crystal, polarised=only))
        ).figure.axes
    assert {line.get_label(): line.get_ydata()[1] for line in axes.lines} == {"s (TE)": 1, "p (TM)": 1 / 3}


@pytest.mark.parametrize(("objective", "top"), [("bottom_extraction", 0.2), (None, 0.0)])
def test_figures_look_down_for_a_bottom_objective_or_a_dark_top(tmp_path, objective, top):
    solved = make_results(tmp_path, objective=objective)
    (result,) = solved.results
    result.crystal.means["top"] = result.flat.means["top"] = top
    with style(solved.figures):
        plots = {plot.name: plot for plot in design_plots(result)}
    assert pixel_at(plots["band_diagram"].figure.axes[0], 60, 460) == pytest.approx(1.5, rel=0.02)
    assert plots["spectra"].figure.axes[0].lines[0].get_ydata() == pytest.approx(SHARES["bottom"])
    assert "bottom_enhancement" in plots["well_map"].data
    assert "far_field_bottom" in plots and ("far_field" in plots) == bool(top)
    assert ("top" in plots["polarisation"].data["side"]) == bool(top)


def test_the_layers_of_a_bragg_mirror_are_drawn_by_material(tmp_path):
    pair = [{"material": name, "thickness": "50 nm"} for name in ("ITO", "GaN")]
    wafer = {"name": "wafer", "material": "sapphire", "thickness": "150 um"}
    stack = [{"material": "air"}, *pair * 20, wafer, *STUDY["stack"][1:]]
    solved = make_results(tmp_path, stack=stack)
    (result,) = solved.results
    losses = dict.fromkeys(result.design.spec.layer_names[1:41], 0.002) | {"wafer": 0.01, "film": 0.06}
    result.crystal.absorbed.update({layer: np.full(9, share) for layer, share in losses.items()})
    with style(solved.figures):
        axes = design_budget_plot(result).figure.axes[0]
    widths = {
        bars.get_label().removeprefix("absorbed in "): bars[0].get_width() for bars in axes.containers[3:]
    }
    assert widths == pytest.approx({"film": 6, "20 layers of ITO": 4, "20 layers of GaN": 4, "wafer": 1})
    table = make_tables([result])["budget"].query("structure == 'crystal' and channel == 'absorbed'")
    by_material = table.groupby("material").share.sum().to_dict()
    assert by_material == pytest.approx({"GaN": 0.1, "ITO": 0.04, "sapphire": 0.01})


def test_the_well_map_is_smooth_and_marks_its_samples(solved, plots):
    """The made-up enhancement rises by x / 300 nm."""
    mean, axes = solved.results[0].summary["enhancement"], plots["well_map"].figure.axes[0]
    across = np.arange(-150, 151, 25)
    assert [pixel_at(axes, x, -20) for x in across] == pytest.approx(mean + across / 300, abs=0.03)
    assert len(axes.lines[0].get_xdata()) == 16


def test_a_field_map_says_what_it_shows(plots):
    plot = plots["cross_sections"]
    side, above = (axes.lines[0] for axes in plot.figure.axes[::2])
    assert side.get_mfc() != above.get_mfc() == "white"
    for fact in ("one dipole along x, at λ = 460 nm", "(c) ", "at z = −40 nm", "60 nm below the cut"):
        assert fact in plot.legend()
    assert not any(axes.texts for axes in plot.figure.axes)


def side_view(folder, *below):
    solved = make_results(folder, stack=[*below, *STUDY["stack"][1:]])
    with style(solved.figures):
        return cross_section_plot(solved.results[0], [replace(own, field=None) for own in make_sections()])


def names_downwards(plot):
    beside = plot.figure.axes[0].child_axes[-1]
    names = zip(beside.get_yticks(), (own.get_text() for own in beside.get_yticklabels()), strict=True)
    return {name: height for height, name in sorted(names, reverse=True)}


def test_a_wafer_and_its_mirror_are_drawn_past_a_break(tmp_path):
    plot = side_view(tmp_path, {"material": "Ag"}, {"material": "sapphire", "thickness": "150 um"})
    axes, bottom = plot.figure.axes[0], make_sections()[0].v[0]
    names = names_downwards(plot)
    assert list(names) == ["air", "film", "500 nm in all", "sapphire, 150 µm", "Ag"] and not axes.texts
    assert axes.get_ylim()[0] < names["Ag"] < names["500 nm in all"] < bottom <= min(axes.get_yticks())
    assert len(set(axes.patches[-1].get_facecolor()[:3])) == 1 and "Grey: metal." in plot.legend()
    assert "not to scale" in plot.legend()


def test_layers_that_would_crowd_the_view_are_only_listed(tmp_path):
    layers = [{"material": "sapphire", "thickness": f"{size} um"} for size in range(1, 7)]
    plot = side_view(tmp_path, {"name": "mirror", "material": "Ag"}, *layers)
    assert list(names_downwards(plot)) == ["air", "film"]
    assert "Below this view, from the bottom: Ag (mirror), 1 µm of sapphire, 2 µm" in plot.legend()


def test_a_bragg_mirror_is_one_band(tmp_path):
    pair = [{"material": "TiO2", "thickness": "45 nm"}, {"material": "SiO2", "thickness": "77 nm"}]
    plot = side_view(tmp_path, {"material": "SiO2"}, {"repeat": 9, "layers": pair})
    assert list(names_downwards(plot))[-3:] == ["500 nm in all", "9 × TiO2/SiO2", "SiO2"]


def test_a_bragg_mirror_in_which_the_view_ends_is_named_once(tmp_path):
    pair = [{"material": "TiO2", "thickness": "45 nm"}, {"material": "SiO2", "thickness": "80 nm"}]
    stack = [{"material": "Ag"}, {"repeat": 8, "layers": pair}, {"material": "GaN", "thickness": "50 nm"}]
    emitter = STUDY["emitter"] | {"depth": "20 nm"}
    solved = make_results(tmp_path, stack=[*stack, {"material": "air"}], crystal=None, emitter=emitter)
    with style(solved.figures):
        plot = cross_section_plot(solved.results[0], [replace(make_sections()[0], field=None)])
    assert list(names_downwards(plot)) == ["air", "GaN", "8 × TiO2/SiO2", "1 µm in all", "Ag"]


def test_heights_under_a_thick_cover_count_from_the_film(tmp_path):
    stack = [
        *STUDY["stack"][:2],
        {"name": "cap", "material": "SiO2", "thickness": "1 mm"},
        {"material": "air"},
    ]
    solved = make_results(tmp_path, stack=stack, crystal=None, emitter=STUDY["emitter"] | {"layer": "film"})
    side = make_sections()[0]
    with style(solved.figures):
        plot = cross_section_plot(solved.results[0], [replace(side, v=side.v - 1e6, dipole=(0, -1e6 - 100))])
    axes = plot.figure.axes[0]
    assert (pixel_at(axes, 0, -2), pixel_at(axes, 0, 2), *axes.lines[0].get_ydata()) == (2, 1, -100)
    assert "z is the height over the bottom of cap." in plot.legend()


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
    labels = "out of the top", "out of the bottom", "guided", "absorbed in film"
    assert widths == pytest.approx(dict(zip(labels, SHARES.values(), strict=True)))


def test_the_budget_tells_close_extractions_apart(solved):
    result = solved.results[0]
    crystal, flat = (replace(result.flat, means=result.flat.means | {"top": own}) for own in (0.06, 0.056))
    with style(solved.figures):
        (beside,) = design_budget_plot(replace(result, crystal=crystal, flat=flat)).figure.axes[0].child_axes
    assert [own.get_text() for own in beside.get_yticklabels()] == ["6.00%", "5.60%"]


def test_the_band_diagram_names_its_directions(plots):
    axes = plots["band_diagram"].figure.axes[0]
    assert (axes.get_title("left"), axes.get_title("right")) == ("← Γ–M", "Γ–X →")
    assert pixel_at(axes, 60, 460) == pytest.approx(0.5, rel=0.02)


def test_the_foot_says_what_failed(solved):
    notes = " ".join(design_remarks(solved.results[0]))
    assert UNSETTLED.partition(":")[0] in notes and "With 5 periods per side" in notes


def test_a_fit_is_drawn_with_its_error(solved):
    fit = resolve_materials(solved.designs[0].spec)["sapphire"]
    with style(solved.figures):
        _, extinction, error = material_plot("mirror", fit).figure.axes
    assert extinction.lines[0].get_ydata() == pytest.approx(fit.target.imag)
    assert error.lines[0].get_ydata().max() == pytest.approx(100 * fit.error)
