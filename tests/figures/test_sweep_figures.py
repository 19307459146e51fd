"""What is drawn is read back from the figure, and compared with the function that made up the results."""

import numpy as np
import pytest
from made_up_results import enhancement_of, make_results

from outcouple.workflow.publish.figures.canvas import style
from outcouple.workflow.publish.figures.drawing import sweep_plots
from outcouple.workflow.publish.labels import axis_label

RADII = ["80 nm", "160 nm", "120 nm"]


def plots_of(solved):
    with style(solved.figures):
        return {plot.name: plot for plot in sweep_plots(solved)}


def symbols(axes, is_open):
    lines = [
        line for line in axes.lines if line.get_marker() == "o" and (line.get_mfc() == "white") == is_open
    ]
    return {x: y for line in lines for x, y in line.get_xydata() if np.isfinite(y)}


def test_a_curve_has_each_value_its_error_bar_and_the_flat_line(tmp_path):
    solved = make_results(tmp_path, sweep={"crystal.radius": RADII})
    plot = plots_of(solved)["enhancement_vs_crystal_radius_nm"]
    axes = plot.figure.axes[0]
    expected = {design.spec.crystal.radius: enhancement_of(design.spec) for design in solved.designs}
    assert symbols(axes, is_open=False) == expected
    assert list(axes.lines[0].get_xdata()) == [80, 120, 160]
    for (x, low), (_, high) in axes.containers[0].lines[2][0].get_segments():
        assert (low, high) == pytest.approx((0.96 * expected[x], 1.04 * expected[x]))
    assert any(list(line.get_ydata()) == [1, 1] for line in axes.lines)
    assert axes.get_xlabel() == "Radius (nm)"
    assert (
        "With 5 periods per side, the crystal misses guided light that a large one reaches." in plot.caveats
    )


def test_the_objective_and_the_extraction_stand_beside_the_enhancement(tmp_path):
    solved = make_results(tmp_path, sweep={"crystal.radius": RADII})
    plots = plots_of(solved)
    for column in ("top", "extraction", "enhancement"):
        expected = {own.design.spec.crystal.radius: own.summary[column] for own in solved.results}
        axes = plots[f"{column}_vs_crystal_radius_nm"].figure.axes[0]
        assert symbols(axes, is_open=False) == pytest.approx(expected)


def test_unconverged_and_failed_designs_are_marked_and_explained(tmp_path):
    solved = make_results(tmp_path, unconverged=[0], failed=[1], sweep={"crystal.radius": RADII})
    plot = plots_of(solved)["enhancement_vs_crystal_radius_nm"]
    axes = plot.figure.axes[0]
    assert (list(symbols(axes, is_open=True)), list(symbols(axes, is_open=False))) == ([80], [120])
    assert [list(line.get_xdata()) for line in axes.lines if line.get_marker() == "x"] == [[160]]
    notes = " ".join(plot.notes)
    assert "had not settled at the step cap" in notes and "1 of 3 failed" in notes
    assert plot.data["converged"] == [False, False, True]


def test_a_map_puts_each_design_under_its_ticks(tmp_path):
    solved = make_results(tmp_path, sweep={"crystal.radius": RADII, "crystal.depth": ["250 nm", "100 nm"]})
    axes = plots_of(solved)["enhancement_map"].figure.axes[0]
    radii, depths = (
        [float(t.get_text()) for t in own] for own in (axes.get_xticklabels(), axes.get_yticklabels())
    )
    assert (radii, depths) == ([80, 120, 160], [100, 250]) and axes.images[0].origin == "lower"
    for design in solved.designs:
        cell = depths.index(design.spec.crystal.depth), radii.index(design.spec.crystal.radius)
        assert axes.images[0].get_array()[cell] == enhancement_of(design.spec)


def test_the_infinite_crystal_is_the_limit_of_the_sizes(tmp_path):
    solved = make_results(tmp_path, sweep={"crystal.count": ["infinite", 3, 9]})
    axes = plots_of(solved)["enhancement_vs_crystal_count"].figure.axes[0]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["3", "9", "∞"]
    assert list(axes.lines[0].get_xdata()) == [3, 9]
    (limit,) = (line for line in axes.lines if line.get_linestyle() == ":")
    assert list(limit.get_ydata()) == [enhancement_of(solved.designs[0].spec)] * 2


def test_the_objective_is_plotted_beside_the_enhancement(tmp_path):
    solved = make_results(tmp_path, sweep={"crystal.radius": RADII})
    plots = plots_of(solved)
    assert list(plots)[:2] == ["top_vs_crystal_radius_nm", "top"] and "enhancement" in plots
    axes = plots["top_vs_crystal_radius_nm"].figure.axes[0]
    expected = {design.spec.crystal.radius: 0.05 * enhancement_of(design.spec) for design in solved.designs}
    assert symbols(axes, is_open=False) == pytest.approx(expected)
    assert any(list(line.get_ydata()) == [0.05, 0.05] for line in axes.lines)
    assert plots["top"].data["top_error"] == pytest.approx(0.04 * np.array(plots["top"].data["top"]))


def test_a_flat_study_shows_its_extraction(tmp_path):
    solved = make_results(tmp_path, crystal=None, sweep={"stack.film.thickness": ["400 nm", "600 nm"]})
    axes = plots_of(solved)["extraction_vs_stack_film_thickness_nm"].figure.axes[0]
    assert symbols(axes, is_open=False) == {400: 0.04, 600: 0.06}
    ticks = [label.get_text().removesuffix("%") for label in axes.get_yticklabels()]
    assert [float(tick) for tick in ticks] == pytest.approx(100 * axes.get_yticks())
    assert len({len(tick.partition(".")[2]) for tick in ticks}) == 1


def test_a_list_of_designs_is_ranked_by_name(tmp_path):
    designs = [
        {"name": "plain", "crystal": None},
        {"name": "small", "crystal.radius": "80 nm"},
        {"name": "usual"},
    ]
    axes = plots_of(make_results(tmp_path, designs=designs))["enhancement"].figure.axes[0]
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["usual", "small", "plain"]


def test_designs_without_names_go_by_their_settings(tmp_path):
    plots = plots_of(make_results(tmp_path, sweep={"crystal.radius": RADII}))
    ticks = [tick.get_text() for tick in plots["enhancement"].figure.axes[0].get_yticklabels()]
    assert ticks == ["radius 120 nm", "radius 160 nm", "radius 80 nm"]
    assert set(plots["budget_by_design"].data["bar"]) == {f"radius-{own}nm" for own in (80, 120, 160)}


@pytest.mark.parametrize(("depth", "is_offset"), [("205 nm", True), ("20 nm", False)])
def test_curves_step_aside_where_their_bars_would_meet(tmp_path, depth, is_offset):
    sweep = {"crystal.radius": ["110 nm", "130 nm", "150 nm"], "crystal.depth": ["200 nm", depth]}
    plot = plots_of(make_results(tmp_path, sweep=sweep))["enhancement_vs_crystal_radius_nm"]
    bars = {line[0, 0] for own in plot.figure.axes[0].containers for line in own.lines[2][0].get_segments()}
    assert len(bars) == 3 + 3 * is_offset and ("offset" in plot.caption) == is_offset
    assert sorted(set(plot.data["crystal.radius_nm"])) == [110, 130, 150]


def test_four_parameters_give_panels_through_the_best_design(tmp_path):
    sweep = {"crystal.radius": RADII, "crystal.depth": ["100 nm", "250 nm"]}
    sweep |= {"crystal.lattice": ["square", "hexagonal"], "crystal.count": [3, 9]}
    solved = make_results(tmp_path, sweep=sweep)
    plots = plots_of(solved)
    assert sum(name.startswith("enhancement_vs_") for name in plots) == 4
    assert set(plots["enhancement_map"].data["crystal.count"]) == {9}
    assert sum(len(axes.images) for axes in plots["enhancement_map"].figure.axes) == 2
    best = max(enhancement_of(design.spec) for design in solved.designs)
    assert max(symbols(plots["enhancement_vs_crystal_radius_nm"].figure.axes[0], False).values()) == best


def test_nothing_is_drawn_if_all_designs_failed(tmp_path):
    assert plots_of(make_results(tmp_path, failed=[0])) == {}


@pytest.mark.parametrize(
    ("column", "label"),
    [
        ("stack.film.thickness_nm", "Film thickness (nm)"),
        ("stack.pGaN.thickness_nm", "pGaN thickness (nm)"),
        ("stack.0.material", "Layer 0 material"),
        ("mesa.sidewall_angle_deg", "Mesa sidewall angle (°)"),
        ("materials.mirror.drude.plasma_eV", "Mirror drude plasma (eV)"),
    ],
)
def test_an_axis_has_the_unit_of_its_column(column, label):
    assert axis_label(column) == label
