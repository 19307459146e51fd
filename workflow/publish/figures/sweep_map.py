"""A column of the results over two swept parameters, with a panel for each value of a third."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle

from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import PALE, VERMILION, Panel, Plot
from outcouple.workflow.publish.figures.points import Point, Sweep, grouped, label_levels, levels
from outcouple.workflow.publish.labels import settings_text, shortened
from outcouple.workflow.study.naming import Value

_MOST_PANELS = 6


def map_plot(sweep: Sweep) -> Plot | None:
    """None if the designs do not fill enough of a grid. Further parameters keep the best design's values."""
    if len(sweep.columns) < 2:
        return None
    by_size = sorted(sweep.columns, key=lambda column: -len(levels(sweep.patterned, column)))
    across, up = sorted(by_size[:2], key=sweep.columns.index)
    split = [column for column in by_size[2:] if len(levels(sweep.patterned, column)) <= _MOST_PANELS][:1]
    fixed = [column for column in by_size[2:] if column not in split]
    points = [point for point in sweep.patterned if all(point[c] == sweep.best[c] for c in fixed)]
    xs, ys, panels = levels(points, across), levels(points, up), grouped(points, split)
    cells = len(xs) * len(ys) * len(panels)
    values = [point.value for point in points if math.isfinite(point.value)]
    if min(len(xs), len(ys)) < 2 or len(points) <= cells / 2 or not values:
        return None

    columns = min(len(panels), 3 if canvas.is_wide() and len(panels) != 4 else 2)
    rows = math.ceil(len(panels) / columns)
    width = (canvas.width_inch() - 1.1) / columns
    height = min(0.9 * width, 3.6)
    figure = canvas.new_figure(rows * height, 3 + rows * bool(split) * 1.5)
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    spare = 0.0 if min(values) < max(values) else 0.01
    shades = ScalarMappable(Normalize(min(values) - spare, max(values) + spare))
    lettered = []
    for index, (axes, own) in enumerate(zip(grid.flat, panels.values(), strict=False)):
        _panel(axes, sweep, own, (across, up), (xs, ys), shades, (width / len(xs), height / len(ys)))
        label_levels(axes.xaxis, across, {value: float(n) for n, value in enumerate(xs)}, width)
        label_levels(axes.yaxis, up, {value: float(n) for n, value in enumerate(ys)}, height)
        is_lowest = index + columns >= len(panels)
        axes.tick_params(labelbottom=is_lowest)
        axes.xaxis.label.set_visible(is_lowest)
        axes.yaxis.label.set_visible(index % columns == 0)
        if split:
            title = shortened(settings_text(own[0].design.parameters, split), 60) or "none"
            lettered.append(Panel(axes, canvas.wrapped(title, width - 0.25, 0.85)))
    for axes in grid.flat[len(panels) :]:
        axes.set_axis_off()
    label = canvas.wrapped(sweep.quantity.axis_label, rows * height + 0.5)
    bar = figure.colorbar(shades, ax=grid, label=label, pad=0.02, aspect=20 * math.sqrt(rows))
    canvas.in_percent(bar.ax.yaxis, sweep.quantity)
    remarks = [f"The best design by {sweep.objective.name} is framed."]
    if sweep.baseline and min(values) < sweep.baseline < max(values):
        bar.ax.axhline(sweep.baseline, color="white", linewidth=1.2)
        remarks.append("The white line is the flat LED's level.")
    if errors := [
        point.error / abs(point.value) for point in points if point.error > 1e-3 * abs(point.value) > 0
    ]:
        remarks.append(f"The error bars are up to {max(errors):.1%} of the values.")
    if fixed:
        remarks.append(f"In common: {shortened(settings_text(sweep.best.design.parameters, fixed), 150)}.")
    return Plot(
        f"{sweep.quantity.column}_map",
        f"{sweep.quantity.title} map",
        f"{sweep.quantity.definition} Each cell is one design, and nothing is interpolated.".strip(),
        figure,
        sweep.data(points),
        (" ".join(remarks), *sweep.notes(points, "Dots", "Crosses")),
        sweep.caveats(points),
        lettered,
    )


def _panel(
    axes: Axes,
    sweep: Sweep,
    points: Sequence[Point],
    columns: tuple[str, str],
    ticks: tuple[list[Value], list[Value]],
    shades: ScalarMappable,
    cell_inch: tuple[float, float],
) -> None:
    xs, ys = ({value: n for n, value in enumerate(own)} for own in ticks)
    places = {point: (xs[point[columns[0]]], ys[point[columns[1]]]) for point in points}
    values = np.full((len(xs), len(ys)), np.nan)
    for point, place in places.items():
        values[place] = point.value
    axes.set_facecolor(PALE)
    low, high = shades.get_clim()
    axes.imshow(values.T, vmin=low, vmax=high, aspect="auto", interpolation="none")
    if sweep.baseline:
        axes.add_collection(
            LineCollection(
                _flat_level(values / sweep.baseline), colors="white", linewidths=1.2, capstyle="projecting"
            )
        )
    em = canvas.em_inch()
    has_room = cell_inch[0] > 2.5 * em and cell_inch[1] > 1.3 * em
    dots = []
    for point, (x, y) in places.items():
        if math.isfinite(point.value):
            is_light = np.dot(shades.to_rgba(np.array(point.value))[:3], (0.3, 0.6, 0.1)) > 0.5
            ink = "black" if is_light else "white"
            if has_room:
                text = _cell_text(
                    point, sweep.quantity.kind == "share", cell_inch[0] > 3 * em and cell_inch[1] > 2.3 * em
                )
                axes.text(x, y, text, color=ink, size="x-small", ha="center", va="center", in_layout=False)
            if not point.converged:
                dots.append((x + 0.38 * has_room, y + 0.36 * has_room, ink))
    if dots:
        across, up, inks = zip(*dots, strict=True)
        axes.scatter(across, up, s=min(5, (20 * min(cell_inch)) ** 2), c=list(inks), linewidths=0)
    if failed := [place for point, place in places.items() if point.result is None]:
        axes.plot(*np.transpose(failed), "x", color="black", markersize=min(5, 40 * min(cell_inch)))
    if sweep.best in places:
        x, y = places[sweep.best]
        frame = Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, ec=VERMILION, lw=1.4, zorder=4, clip_on=False)
        axes.add_patch(frame)
    axes.set(xlim=(-0.5, len(xs) - 0.5), ylim=(-0.5, len(ys) - 0.5))


def _cell_text(point: Point, is_share: bool, with_error: bool) -> str:
    scale, unit = (100, "%") if is_share else (1, "")
    value, error = scale * point.value, scale * point.error
    decimals = 3 if value < 0.3 else 2 if value < 10 else 1
    shows = with_error and error > 0.1 * 10.0**-decimals
    bar = f"\n±{max(error, 10.0**-decimals):.{decimals}f}{unit}" if shows else ""
    return f"{value:.{decimals}f}{unit}{bar}"


def _flat_level(values: np.ndarray) -> list[list[tuple[float, float]]]:
    """The edges between a cell that beats the flat LED and one that does not."""
    sides = np.sign(values - 1)
    upright, level = np.argwhere(sides[1:] * sides[:-1] < 0), np.argwhere(sides[:, 1:] * sides[:, :-1] < 0)
    return [
        *([(x + 0.5, y - 0.5), (x + 0.5, y + 0.5)] for x, y in upright),
        *([(x - 0.5, y + 0.5), (x + 0.5, y + 0.5)] for x, y in level),
    ]
