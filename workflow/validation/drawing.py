"""A case's figure, from its findings."""

import math
from collections.abc import Sequence
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullFormatter

from outcouple.workflow.cache.store import writing
from outcouple.workflow.validation.findings import Bars, Findings, Map, Plot, Row

PANEL_INCHES, COLUMNS, DPI = (3.7, 3.0), 3, 140
# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7")
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "pdf.fonttype": 42,
}
LINES: dict[str, dict[str, Any]] = {
    "line": {},
    "points": {"linestyle": "none", "marker": "o", "markersize": 4, "markerfacecolor": "white"},
    "both": {"marker": "o", "markersize": 4},
    "guide": {"linestyle": "--", "linewidth": 0.9, "color": "0.45"},
}


def draw_case(title: str, findings: Findings, stem: Path) -> list[Path]:
    paths = [stem.with_suffix(suffix) for suffix in (".png", ".pdf")]
    checks = [row for row in findings.rows if row.is_check]
    with mpl.rc_context(STYLE):
        figure = _panels(findings.panels) if findings.panels else _row_chart(checks)
        figure.suptitle(title, fontweight="bold")
        for path in paths:
            with writing(path) as partial:
                figure.savefig(partial, dpi=DPI)
    return paths


def _panels(panels: Sequence[Plot | Map | Bars]) -> Figure:
    columns, lines = min(len(panels), COLUMNS), math.ceil(len(panels) / COLUMNS)
    figure = Figure(
        (max(columns, 1.5) * PANEL_INCHES[0], lines * PANEL_INCHES[1] + 0.4), layout="constrained"
    )
    for number, panel in enumerate(panels):
        letter = f"({ascii_lowercase[number]}) " * (len(panels) > 1)
        axes = figure.add_subplot(lines, columns, number + 1, title=letter + panel.title)
        if isinstance(panel, Bars):
            _bars(axes, panel)
            continue
        axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
        if isinstance(panel, Plot):
            _plot(axes, panel)
        else:
            _map(figure, axes, panel)
    return figure


def _plot(axes: Axes, plot: Plot) -> None:
    for number, curve in enumerate(plot.curves):
        colour = COLOURS[(number if curve.colour is None else curve.colour) % len(COLOURS)]
        style: dict[str, Any] = {"color": colour, "linewidth": 1.3} | LINES[curve.style]
        axes.plot(curve.x, curve.y, label=curve.label, **style)
    if plot.log:
        axes.set(xscale="log", yscale="log")
        ticks = sorted({x for curve in plot.curves for x in curve.x})
        axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="0.92")
    axes.legend()


def _map(figure: Figure, axes: Axes, data: Map) -> None:
    values, (low, high) = np.array(data.values), data.limits
    x, y = (range(len(data.x)), range(len(data.y))) if data.mark else (data.x, data.y)
    mesh = axes.pcolormesh(x, y, values.T, vmin=low, vmax=high, cmap="viridis", rasterized=True)
    figure.colorbar(mesh, label=data.label)
    if data.mark is None:
        axes.set_aspect("equal")
        return
    axes.set_xticks(x, [f"{value:g}" for value in data.x])
    axes.set_yticks(y, [f"{value:g}" for value in data.y])
    for (i, j), value in np.ndenumerate(values):
        ink = "black" if value > low + 0.6 * (high - low) else "white"
        axes.text(i, j, f"{value:.0f}".replace("-", "−"), ha="center", va="center", color=ink, fontsize=7.5)
    corner = data.x.index(data.mark[0]) - 0.5, data.y.index(data.mark[1]) - 0.5
    axes.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor=COLOURS[1], linewidth=2, clip_on=False))


def _bars(axes: Axes, bars: Bars) -> None:
    places, height = np.arange(len(bars.names)), 0.8 / len(bars.groups)
    for number, (name, values) in enumerate(bars.groups.items()):
        drawn = axes.barh(
            places + (number + 0.5) * height - 0.4, values, height, label=name, color=COLOURS[number]
        )
        axes.bar_label(drawn, fmt="%.3g", padding=2, fontsize=7.5)
    axes.set_yticks(places, bars.names)
    axes.set(xlabel=bars.label, ylim=(places.size - 0.5, -0.5 - 0.15 * places.size))
    axes.margins(x=0.2)
    axes.legend(loc="upper center", ncols=len(bars.groups))


def _row_chart(rows: Sequence[Row]) -> Figure:
    """Each row's error, as a share of what it is allowed."""
    figure = Figure((8.5, 1.2 + 0.17 * len(rows)), layout="constrained")
    axes = figure.add_subplot(xlabel="error over tolerance")
    shares = np.array([(row.value - row.reference) / (row.tolerance or math.nan) for row in rows])
    places, colours = range(len(rows)), [COLOURS[not row.passed] for row in rows]
    axes.axvspan(-1, 1, color="0.93")
    axes.axvline(0, color="0.45", linewidth=0.8)
    axes.scatter(shares.clip(-1.9, 1.9), places, s=16, c=colours, zorder=3)
    axes.set(xlim=(-2, 2), ylim=(len(rows) - 0.4, -0.6))
    axes.set_yticks(places, [row.quantity for row in rows], fontsize=7.5)
    numbers = [f"{row.value:.4g} against {row.reference:.4g} ± {row.tolerance:.2g}" for row in rows]
    axes.secondary_yaxis("right").set_yticks(places, numbers, fontsize=7.5)
    return figure
