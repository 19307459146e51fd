"""A search's progress, the objective round its winner, and the winner under the tolerances."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator

from outcouple.workflow.enhancement.columns import error_column
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import BLUE, GREY, ORANGE, VERMILION, Panel, Plot
from outcouple.workflow.publish.figures.points import is_number, tick_text
from outcouple.workflow.publish.figures.sheets import file_stem
from outcouple.workflow.publish.labels import axis_label, name_and_unit, shortened
from outcouple.workflow.publish.quantities import Quantity, quantity
from outcouple.workflow.search.findings import Findings, Slice, Yield

_HEIGHT_INCH = 2.0
_STAGES = {
    "exploring": ("Exploring", GREY, "o"),
    "searching": ("Searching", BLUE, "o"),
    "final": ("Finalists", ORANGE, "s"),
    "again": ("Solved again", VERMILION, "D"),
}


def search_plots(findings: Findings, best: DesignResult) -> Iterator[Plot]:
    if findings.tried:
        yield progress_plot(findings)
    for own in findings.slices:
        if len(set(own.values)) > 1:
            yield _around(findings, own, best)
    if findings.tolerances:
        yield _tolerances(findings.tolerances, quantity(findings.objective))


def _label(findings: Findings) -> str:
    label = quantity(findings.objective).axis_label + ", mean under the tolerances" * findings.is_robust
    return canvas.wrapped(label, _HEIGHT_INCH)


def progress_plot(findings: Findings, into: SubFigure | None = None) -> Plot:
    figure = into or canvas.new_figure(_HEIGHT_INCH, 4.5)
    axes, tried = figure.subplots(), findings.tried
    values, errors = np.array([(own.value, own.error) for own in tried]).T
    numbers, stages = np.arange(1, len(tried) + 1), np.array([own.stage for own in tried])
    so_far = np.where([own.is_repeat for own in tried], np.nan, np.fmax.accumulate(values))
    axes.errorbar(numbers, values, np.nan_to_num(errors), fmt="none", ecolor="0.75", elinewidth=0.5, zorder=1)
    handles = [
        axes.plot(
            numbers[stages == stage], values[stages == stage], marker, color=colour, ms=2.5, label=name
        )[0]
        for stage, (name, colour, marker) in _STAGES.items()
        if stage in stages
    ]
    handles += axes.step(numbers, so_far, where="post", color="black", linewidth=0.8, label="Best so far")
    axes.set(xlabel="Designs solved", ylabel=_label(findings))
    canvas.in_percent(axes.yaxis, quantity(findings.objective))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    canvas.legend_above(figure, handles)
    data = {"design": [own.design for own in tried], "stage": stages.tolist(), "value": values}
    failed = int(np.isnan(values).sum())
    return Plot(
        "search_progress",
        "Progress of the search",
        "The designs are in the order of solving, with their numerical errors as bars. The last is the "
        f"winner, solved again with fresh samples. {quantity(findings.objective).definition}".strip(),
        figure,
        data | {"value_error": errors, "best_so_far": so_far},
        (f"{failed} of {len(tried)} designs failed." * bool(failed),),
    )


def _around(findings: Findings, own: Slice, best: DesignResult) -> Plot:
    figure = canvas.new_figure(_HEIGHT_INCH, 3.5)
    axes, mean, error = figure.subplots(), np.array(own.mean), np.array(own.error)
    winner = next(tried for tried in findings.tried if tried.design == findings.winner)
    place = best.design.parameters[own.column]
    if all(map(is_number, own.values)):
        axes.fill_between(
            own.values, (mean - error).clip(0), mean + error, color=BLUE, alpha=0.18, linewidth=0
        )
        handles = axes.plot(own.values, mean, color=BLUE, label="Surrogate")
    else:
        places, place = np.arange(len(mean)), own.values.index(place)
        axes.errorbar(places, mean, error, fmt="none", ecolor=BLUE, elinewidth=0.8, capsize=2)
        handles = axes.plot(places, mean, "o", color=BLUE, label="Surrogate")
        axes.set_xticks(
            places, [tick_text(own.column, value) for value in own.values], rotation=35 * (len(mean) > 4)
        )
        axes.set_xlim(-0.5, len(mean) - 0.5)
    at = np.array([place], float)
    axes.errorbar(at, winner.value, np.nan_to_num(winner.error), fmt="none", ecolor=VERMILION, clip_on=False)
    handles += axes.plot(at, winner.value, "D", color=VERMILION, clip_on=False, zorder=3, label="Best design")
    axes.set(xlabel=axis_label(own.column), ylabel=_label(findings))
    canvas.legend_above(figure, handles)
    column = findings.objective
    canvas.in_percent(axes.yaxis, quantity(column))
    return Plot(
        f"around_{file_stem(own.column)}",
        f"Round the best design, along {name_and_unit(own.column)[0]}",
        f"The other parameters are held at the best design's values. {quantity(column).definition}".strip(),
        figure,
        {own.column: own.values, column: mean, error_column(column): error},
        ("The surrogate interpolates between solved designs, and its band or bars are a 95% interval.",),
    )


def _tolerances(own: Yield, objective: Quantity) -> Plot:
    count = len(own.shares)
    figure = canvas.new_figure(1.6, 9 + 1.2 * count)
    rows = figure.add_gridspec(2, 1, height_ratios=(2.2, 0.5 + 0.2 * count))
    above, below = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
    spread, shares = above.subplots(), below.subplots()
    percent = np.arange(1, 100)
    spread.plot(own.percentiles, percent, color=BLUE)
    marks = (("As designed", own.nominal, "black", "-"), ("Mean", own.mean, BLUE, "--"))
    handles = [
        spread.axvline(value, color=colour, linestyle=line, linewidth=0.8, label=name)
        for name, value, colour, line in (*marks, ("5th percentile", own.percentiles[4], VERMILION, ":"))
    ]
    spread.set(xlabel=objective.axis_label, ylabel="Devices below it (%)", ylim=(0, 100))
    spread.locator_params(axis="x", nbins=5)
    canvas.in_percent(spread.xaxis, objective)
    room = canvas.letters_in(0.5 * canvas.width_inch(), 0.85)
    names = [shortened(f"{name_and_unit(key)[0]} ± {sigma}", room) for key, sigma in own.sigmas.items()]
    shares.barh(
        np.arange(count), 100 * np.array(list(own.shares.values())), 0.6, color=BLUE, tick_label=names
    )
    shares.set(xlabel="Share of the variance (%)", xlim=(0, 100), ylim=(count - 0.4, -0.6))
    canvas.legend_above(figure, handles)
    return Plot(
        "tolerances",
        f"{objective.title} under the tolerances",
        objective.definition,
        figure,
        {"percentile": percent, objective.column: own.percentiles},
        (f"From a surrogate through {own.solved} solved designs. Each ± is one standard deviation.",),
        panels=(
            Panel(spread, text="Its distribution for normal errors in the best design."),
            Panel(shares, text="What causes its variance."),
        ),
    )
