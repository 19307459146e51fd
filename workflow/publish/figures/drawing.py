"""The three kinds of drawing job. Each fills a folder of its own, so that they can run side by side."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from outcouple.workflow.engines.fdtd.cross_sections import Section
from outcouple.workflow.led.emission import DesignResult
from outcouple.workflow.optical_data.fitting import MaterialFit
from outcouple.workflow.publish.figures.budget import budget_plot, design_budget_plot, shares
from outcouple.workflow.publish.figures.canvas import Plot, save, style
from outcouple.workflow.publish.figures.curves import curve_plot, ranking_plot, row_labels
from outcouple.workflow.publish.figures.device import cross_section_plot
from outcouple.workflow.publish.figures.directions import bands_plot, far_field_plot
from outcouple.workflow.publish.figures.forking import in_parallel
from outcouple.workflow.publish.figures.points import Sweep
from outcouple.workflow.publish.figures.remarks import design_notes
from outcouple.workflow.publish.figures.sheets import Sheet, design_folder, write_index
from outcouple.workflow.publish.figures.spectra import material_plot, spectra_plot
from outcouple.workflow.publish.figures.sweep_map import map_plot
from outcouple.workflow.publish.figures.well_map import well_plot
from outcouple.workflow.publish.study_results import Outcome
from outcouple.workflow.publish.summary import ranked
from outcouple.workflow.study import Figures

_MOST_CURVE_PLOTS = 12
_MOST_BUDGET_BARS = 12


def draw_design(
    result: DesignResult, sections: Sequence[Section], options: Figures, folder: Path, threads: int = 1
) -> None:
    with style(options):
        write_index(folder, _design_sheets(result, sections, options, folder, threads))


def draw_materials(fits: Iterable[tuple[str, MaterialFit]], options: Figures, folder: Path) -> None:
    with style(options):
        plots = _distinct(material_plot(name, fit) for name, fit in fits)
        write_index(folder, [save(plot, options, folder, "materials/") for plot in plots])


def draw_sweep(outcome: Outcome, folder: Path, threads: int = 1) -> None:
    """With the best designs too, in a study that is too large for a job for each design."""
    options, order = outcome.figures, ranked(outcome.results)
    best = order[: options.designs] if len(outcome.designs) > options.designs else []

    def draw(result: DesignResult) -> list[Sheet]:
        return _design_sheets(result, outcome.sections(result.design), options, folder, 1)

    with style(options):
        plots = _distinct(sweep_plots(Sweep.of(outcome.designs, outcome.results)))
        sheets = in_parallel([partial(save, plot, options, folder) for plot in plots], threads)
        designs = in_parallel([partial(draw, result) for result in best], threads)
    write_index(folder, chain(sheets, *designs), order[0].design.name if order else None)


def design_plotters(sections: Sequence[Section]) -> list[Callable[[DesignResult], Plot | None]]:
    """Each gives None if the design has nothing for it to show."""
    geometry = partial(cross_section_plot, sections=sections)
    return [geometry, spectra_plot, far_field_plot, design_budget_plot, bands_plot, well_plot]


def sweep_plots(sweep: Sweep) -> Iterator[Plot]:
    if not sweep.ranked:
        return
    if plot := map_plot(sweep):
        yield plot
    for column in sweep.columns[:_MOST_CURVE_PLOTS]:
        yield curve_plot(sweep, column)
    yield ranking_plot(sweep)
    if len(sweep.ranked) > 1:
        best = set(sweep.ranked[:_MOST_BUDGET_BARS])
        points = [
            point
            for point in (sweep.points if len(best) == len(sweep.ranked) else sweep.ranked)
            if point in best
        ]
        names, heading = row_labels(sweep, points)
        bars = [
            (name + " †" * (not point.converged), shares(result, result.crystal or result.flat))
            for name, point in zip(names, points, strict=True)
            if (result := point.result)
        ]
        cut = f"The best {len(points)} of {len(sweep.points)} designs. " * (len(points) < len(sweep.ranked))
        yield budget_plot("budget_by_design", bars, (cut + heading, *sweep.notes(points, "†", "")))


def _design_sheets(
    result: DesignResult, sections: Sequence[Section], options: Figures, folder: Path, threads: int
) -> list[Sheet]:
    name, notes = result.design.name, design_notes(result)

    def draw(plotter: Callable[[DesignResult], Plot | None]) -> Sheet | None:
        if (plot := plotter(result)) is None:
            return None
        return save(
            replace(plot, notes=(*plot.notes, *notes)), options, folder, f"{design_folder(name)}/", name
        )

    sheets = in_parallel([partial(draw, plotter) for plotter in design_plotters(sections)], threads)
    return [sheet for sheet in sheets if sheet]


def _distinct(plots: Iterable[Plot]) -> Iterator[Plot]:
    """Two of a user's names can give one file name."""
    taken: set[str] = set()
    for plot in plots:
        name, count = plot.name, 1
        while name.casefold() in taken:
            count += 1
            name = f"{plot.name}_{count}"
        taken.add(name.casefold())
        yield replace(plot, name=name)
