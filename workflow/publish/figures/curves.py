"""A column of the results against one swept parameter, and the designs in order of merit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import SubFigure
from matplotlib.lines import Line2D

from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import BLUE, GREY, MARKERS, PALETTE, VERMILION, Plot
from outcouple.workflow.publish.figures.points import (
    SIZE_COLUMN,
    Point,
    Sweep,
    grouped,
    is_number,
    label_levels,
    label_numbers,
    levels,
    tick_text,
)
from outcouple.workflow.publish.figures.sheets import file_stem
from outcouple.workflow.publish.labels import STRUCTURES, axis_label, name_and_unit, settings_text, shortened
from outcouple.workflow.study.naming import Value

_MOST_NAMED_CURVES = 6
_MOST_SHADED_CURVES = 15
_MOST_RANKED = 20
_FLAT: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.8, "zorder": 1}


@dataclass(frozen=True)
class _Curve:
    points: list[Point]
    colour: Any = BLUE
    marker: str = "o"
    label: str = ""
    joined: bool = True
    is_crowded: bool = False


def curve_plot(sweep: Sweep, column: str, into: SubFigure | None = None) -> Plot:
    """One curve for each setting of the other parameters. If those are many, the best one stands out."""
    points, others = sweep.patterned, [other for other in sweep.columns if other != column]
    values = levels(points, column)
    places = _places(column, values)
    groups = grouped(sorted(points, key=lambda point: places[point[column]]), others)
    height = 3.0 if canvas.is_wide() else 2.0
    figure = into or canvas.new_figure(height, 2.5 + 1.5 * bool(others))
    axes = figure.subplots()
    handles, title, remark = [], None, ""
    settings: list[Any] = levels(points, others[0]) if len(others) == 1 else []

    if all(len(group) == 1 for group in groups.values()):
        curves = [_Curve(points, joined=False)]
        remark = "Other parameters change too, from point to point."
    elif len(groups) <= _MOST_NAMED_CURVES:
        keys: list[tuple[Value, ...]] = [(value,) for value in settings] or list(groups)
        curves = [
            _Curve(groups[key], colour, marker, ", ".join(map(tick_text, others, key)))
            for key, colour, marker in zip(keys, PALETTE, MARKERS, strict=False)
        ]
        title = canvas.wrapped(", ".join(map(axis_label, others)), canvas.width_inch()) or None
    elif settings and len(settings) <= _MOST_SHADED_CURVES and all(map(is_number, settings)):
        darker = canvas.part_of(mpl.rcParams["image.cmap"], 0.87)  # its lightest end is faint on white
        shades = ScalarMappable(Normalize(settings[0], settings[-1]), darker)
        curves = [_Curve(groups[value,], shades.to_rgba(value), is_crowded=True) for value in settings]
        figure.colorbar(shades, ax=axes, label=canvas.wrapped(axis_label(others[0]), height), pad=0.02)
    else:
        curves = [_Curve(groups[tuple(sweep.best[other] for other in others)], label="through the best")]
        lines = [[(places[point[column]], point.value) for point in group] for group in groups.values()]
        axes.add_collection(LineCollection(lines, colors="0.8", linewidths=0.4, zorder=0.5))
        for converged, face in ((True, "0.7"), (False, "white")):
            spots = np.reshape(
                [(places[p[column]], p.value) for p in points if p.converged == converged], (-1, 2)
            )
            axes.plot(*spots.T, ".", color="0.7", mfc=face, mew=0.4, markersize=3.5, zorder=0.6)
        handles.append(Line2D([], [], color="0.7", linewidth=0.5, marker=".", markersize=2, label="others"))
        remark = f"Blue curve: {shortened(settings_text(sweep.best.design.parameters, others), 200)}."

    # Names have no order to join, so their points always stand side by side.
    step = _step_aside(curves, column, places) if any(map(is_number, values)) else 0.5 / len(curves)
    for index, curve in enumerate(curves):
        shift = step * (index - (len(curves) - 1) / 2)
        _draw(axes, curve, column, {value: place + shift for value, place in places.items()})
    handles[:0] = [Line2D([], [], color=c.colour, marker=c.marker, label=c.label) for c in curves if c.label]
    if sweep.baseline:
        axes.axhline(sweep.baseline, **_FLAT)
        # Beside the frame, where no curve can cross it.
        axes.annotate(
            "flat", (1, sweep.baseline), (2, 0), axes.get_yaxis_transform(), "offset points", **_side_label()
        )
    _label_x(axes, column, places)
    axes.set_ylabel(canvas.wrapped(sweep.quantity.axis_label, height + 0.4))
    axes.margins(y=0.08)
    canvas.in_percent(axes.yaxis, sweep.quantity)
    canvas.legend_above(figure, handles, title=title)

    name = name_and_unit(column)[0]
    caption = _bars_caption(sweep) + " The curves are offset horizontally for clarity." * (
        len(curves) > 1 and step > 0
    )
    if column == SIZE_COLUMN and "infinite" in places:
        name, remark = "crystal size", f"Dotted: the infinite crystal, with its error as a band. {remark}"
    return Plot(
        f"{sweep.quantity.column}_vs_{file_stem(column)}",
        f"{sweep.quantity.title} against {name}",
        caption,
        figure,
        sweep.data(points),
        (remark.strip(), *sweep.notes(points, "Open symbols", "Crosses on the axis")),
        sweep.caveats(points),
    )


def _bars_caption(sweep: Sweep) -> str:
    bars = "Bars are the estimated numerical error (95%), and may be smaller than the symbols."
    flat = " The dashed line is the flat LED." * bool(sweep.baseline)
    return f"{sweep.quantity.definition} {bars}{flat}".strip()


def _step_aside(curves: Sequence[_Curve], column: str, places: dict[Value, float]) -> float:
    """How far each curve is moved from the one before it: not at all, unless two error bars would meet."""
    points = [point for curve in curves for point in curve.points if math.isfinite(point.value)]
    gap = 0.02 * np.ptp([point.value for point in points] or [0])  # a shorter bar hides in its symbol
    points = [point for point in points if point.error > gap / 2]
    if not any(
        abs(first.value - second.value) < first.error + second.error + gap
        for group in grouped(points, [column]).values()
        for first, second in combinations(group if len(curves) > 1 else (), 2)
    ):
        return 0.0
    spots = np.sort(list(places.values()))
    return float(min(0.03 * np.ptp(spots), 0.6 * np.diff(spots).min() / len(curves)))


def ranking_plot(sweep: Sweep) -> Plot:
    """The drawing that suits any set of designs."""
    points = list(sweep.ranked[:_MOST_RANKED])
    points += [point for point in sweep.points if point.result is None][: _MOST_RANKED - len(points)]
    figure = canvas.new_figure(0.25, 3 + len(points))
    axes = figure.subplots()
    rows = np.arange(len(points))
    values, errors = np.array([(point.value, point.error) for point in points]).T
    axes.errorbar(
        values, rows, xerr=np.nan_to_num(errors), fmt="none", ecolor=BLUE, elinewidth=0.8, capsize=1.5
    )
    faces = [BLUE if point.converged else "white" for point in points]
    axes.scatter(values, rows, c=faces, edgecolors=BLUE, linewidths=0.8, zorder=3)
    for row, point in enumerate(points):
        if point.result is None:
            axes.plot(0, row, "x", color=VERMILION, transform=axes.get_yaxis_transform(), clip_on=False)
    if sweep.baseline:
        axes.axvline(sweep.baseline, **_FLAT)
        above: dict[str, Any] = _side_label() | {"ha": "center", "va": "bottom"}
        axes.annotate(
            "flat", (sweep.baseline, 1), (0, 2), axes.get_xaxis_transform(), "offset points", **above
        )
    names, heading = row_labels(sweep, points)
    axes.set_yticks(rows, names)
    axes.set(
        xlabel=canvas.wrapped(sweep.quantity.axis_label, 0.6 * canvas.width_inch()),
        ylim=(len(points) - 0.4, -0.6),
    )
    axes.margins(x=0.08)
    canvas.in_percent(axes.xaxis, sweep.quantity)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="y", color="0.92", linewidth=0.5)
    axes.set_axisbelow(True)
    cut = f"The best {len(points)} of {len(sweep.points)} designs. " * (len(points) < len(sweep.points))
    return Plot(
        sweep.quantity.column,
        f"{sweep.quantity.title} of each design",
        f"{_bars_caption(sweep)} The designs are in the order of their {sweep.objective.name}.",
        figure,
        sweep.data(points),
        (cut + heading, *sweep.notes(points, "Open symbols", "Crosses on the axis")),
        sweep.caveats(points),
    )


def row_labels(sweep: Sweep, points: Sequence[Point]) -> tuple[list[str], str]:
    """Each design by its settings, or by the name that the user gave it; and a note on how to read them."""
    room = canvas.letters_in(0.5 * canvas.width_inch(), 0.8)
    is_told_apart = len(grouped(sweep.patterned, sweep.columns)) == len(sweep.patterned)
    if len(sweep.points) == 1 and not points[0].design.parameters:
        return [STRUCTURES["flat" if points[0].is_flat else "crystal"]], ""
    if any(point.design.is_titled for point in points) or not (sweep.columns and is_told_apart):
        return [shortened(point.design.name, room) for point in points], ""
    names, heading = [settings_text(point.design.parameters, sweep.columns) for point in points], ""
    if max(map(len, names)) > room:
        names = [
            ", ".join(tick_text(column, point[column], True) for column in sweep.columns) for point in points
        ]
        heading = f"Rows: {', '.join(name_and_unit(column)[0] for column in sweep.columns)}."
    names = [
        name if point in sweep.patterned else STRUCTURES["flat"]
        for name, point in zip(names, points, strict=True)
    ]
    return [shortened(name, room) for name in names], heading


def _places(column: str, values: list[Value]) -> dict[Value, float]:
    """Numbers stand at their value. Infinity stands a little past the largest finite size."""
    numbers: list[Any] = [value for value in values if is_number(value)]
    if len(numbers) == len(values):
        return dict(zip(values, map(float, numbers), strict=True))
    if column == SIZE_COLUMN and numbers and values[len(numbers) :] == ["infinite"]:
        beyond = numbers[-1] + max(1, 0.25 * (numbers[-1] - numbers[0]))
        return dict(zip(values, map(float, [*numbers, beyond]), strict=True))
    return {value: float(index) for index, value in enumerate(values)}


def _draw(axes: Axes, curve: _Curve, column: str, places: dict[Value, float]) -> None:
    x, y, errors = np.array([(places[p[column]], p.value, p.error) for p in curve.points]).T
    errors = np.nan_to_num(errors)
    if curve.joined:
        on_line = [is_number(point[column]) for point in curve.points]
        axes.plot(x[on_line], y[on_line], color=curve.colour)
        for point, error in zip(curve.points, errors, strict=True):
            if (column, point[column]) == (SIZE_COLUMN, "infinite") and math.isfinite(point.value):
                axes.axhline(point.value, color=curve.colour, linestyle=":", linewidth=0.9)
                axes.axhspan(point.value - error, point.value + error, color=curve.colour, alpha=0.12, lw=0)
    is_dense = curve.is_crowded or len(x) > 30
    if errors.any():
        axes.errorbar(
            x, y, errors, fmt="none", ecolor=curve.colour, elinewidth=0.7, capsize=0 if is_dense else 1.5
        )
    converged = np.array([point.converged for point in curve.points])
    for chosen, face in ((converged, curve.colour), (~converged, "white")):
        size = mpl.rcParams["lines.markersize"] * (0.6 if is_dense else 1)
        axes.plot(x[chosen], y[chosen], curve.marker, color=curve.colour, mfc=face, markersize=size, zorder=3)
    if failed := [place for place, point in zip(x, curve.points, strict=True) if point.result is None]:
        edge = axes.get_xaxis_transform()
        axes.plot(failed, np.zeros(len(failed)), "x", color=curve.colour, transform=edge, clip_on=False)


def _label_x(axes: Axes, column: str, places: dict[Value, float]) -> None:
    inches, values = canvas.width_inch() - 0.8, list(places)
    low, high = min(places.values()), max(places.values())
    if all(map(is_number, values)):
        label_numbers(axes.xaxis, column, values, inches)
    else:
        label_levels(axes.xaxis, column, places, inches)
    margin = 0.06 * (high - low) if is_number(values[0]) else 0.5
    axes.set_xlim(low - margin, high + margin)


def _side_label() -> dict[str, Any]:
    return {"color": GREY, "size": "small", "va": "center", "annotation_clip": False}
