"""The three kinds of drawing job. Each fills a folder of its own, so that they can run side by side."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.enhancement.result_file import read_sections
from outcouple.workflow.enhancement.sides import on_side
from outcouple.workflow.led.emission import Section
from outcouple.workflow.optical_data.fitting import MaterialFit
from outcouple.workflow.publish.figures.budget import Bar, budget_plot, design_budget_plot
from outcouple.workflow.publish.figures.canvas import Plot, save, style
from outcouple.workflow.publish.figures.colour_shift import colour_plot
from outcouple.workflow.publish.figures.curves import curve_plot, ranking_plot, row_labels
from outcouple.workflow.publish.figures.device import cross_section_plot
from outcouple.workflow.publish.figures.directions import bands_plot, far_field_plot, lit_sides
from outcouple.workflow.publish.figures.measured import measured_plot
from outcouple.workflow.publish.figures.overview import MOST_FONT_SIZE, summary_plot
from outcouple.workflow.publish.figures.points import Sweep
from outcouple.workflow.publish.figures.polarisation import polarisation_plot
from outcouple.workflow.publish.figures.remarks import design_remarks
from outcouple.workflow.publish.figures.search import search_plots
from outcouple.workflow.publish.figures.sheets import design_folder, write_index
from outcouple.workflow.publish.figures.spectra import material_plot, spectra_plot
from outcouple.workflow.publish.figures.sweep_map import map_plot
from outcouple.workflow.publish.figures.wave_vectors import wave_vector_plot
from outcouple.workflow.publish.figures.well_map import well_plot
from outcouple.workflow.publish.ranking import ranked, study_objective, study_side
from outcouple.workflow.publish.study_results import StudyResults
from outcouple.workflow.study import Figures
from outcouple.workflow.study.sections import Measured

_MOST_CURVE_PLOTS = 12
_MOST_BUDGET_BARS = 12


def draw_design(result: DesignResult, sections: Sequence[Section], options: Figures, folder: Path) -> None:
    name, caveats = result.design.name, design_remarks(result)
    with style(options):
        plots = (replace(plot, caveats=caveats) for plot in design_plots(result, sections, options.measured))
        write_index(folder, [save(plot, options, folder, f"{design_folder(name)}/", name) for plot in plots])


def draw_materials(fits: Iterable[tuple[str, MaterialFit]], options: Figures, folder: Path) -> None:
    with style(options):
        plots = _distinct(material_plot(name, fit) for name, fit in fits)
        write_index(folder, [save(plot, options, folder, "materials/") for plot in plots])


def draw_sweep(study: StudyResults, folder: Path) -> None:
    options, order = study.figures, ranked(study.results)
    with style(options):
        plots = _distinct(sweep_plots(study))
        sheets = [save(plot, options, folder) for plot in plots]
    if order:
        sweep = Sweep.of(study.designs, study.results, study_objective(study.results))
        sections = read_sections(study.powers_files[order[0].design.name])
        panel = {"width": "single", "font_size": min(options.font_size, MOST_FONT_SIZE)}
        with style(options.model_copy(update=panel)):
            sheets.append(save(summary_plot(sweep, sections, study.findings), options, folder))
    write_index(folder, sheets, order[0].design.name if order else None)


def design_plots(
    result: DesignResult, sections: Sequence[Section], measured: Measured | None = None
) -> Iterator[Plot]:
    """A plotter gives None if the design has nothing for it to show."""
    plotters: tuple[Callable[[DesignResult], Plot | None], ...] = (
        partial(cross_section_plot, sections=sections),
        spectra_plot,
        *(partial(far_field_plot, side=side) for side in lit_sides(result)),
        *(design_budget_plot, bands_plot, polarisation_plot, colour_plot, well_plot, wave_vector_plot),
        *([partial(measured_plot, options=measured)] if measured else []),
    )
    return filter(None, (plotter(result) for plotter in plotters))


def sweep_plots(study: StudyResults) -> Iterator[Plot]:
    """Of the objective and the extraction, and of the enhancement unless all the designs are flat."""
    results = study.results
    if study.findings and (order := ranked(results)):
        yield from search_plots(study.findings, order[0])
    beside = ["enhancement"] * any(result.crystal for result in results) + ["extraction"]
    columns = dict.fromkeys(
        [study_objective(results), *(on_side(own, study_side(results)) for own in beside)]
    )
    sweeps = [sweep for column in columns if (sweep := Sweep.of(study.designs, results, column)).ranked]
    for sweep in sweeps:
        if plot := map_plot(sweep):
            yield plot
        for column in sweep.columns[:_MOST_CURVE_PLOTS]:
            yield curve_plot(sweep, column)
        yield ranking_plot(sweep)
    if sweeps and len(sweeps[0].ranked) > 1:
        yield _budgets(sweeps[0])


def _budgets(sweep: Sweep) -> Plot:
    best = set(sweep.ranked[:_MOST_BUDGET_BARS])
    points = [
        point for point in (sweep.points if len(best) == len(sweep.ranked) else sweep.ranked) if point in best
    ]
    names, heading = row_labels(sweep, points)
    bars = [
        Bar.of(point.design.name, name + " †" * (not point.converged), result, result.crystal or result.flat)
        for name, point in zip(names, points, strict=True)
        if (result := point.result)
    ]
    cut = f"The best {len(points)} of {len(sweep.points)} designs. " * (len(points) < len(sweep.ranked))
    plot = budget_plot("budget_by_design", bars, (cut + heading, *sweep.notes(points, "†", "")))
    return replace(plot, caveats=sweep.caveats(points))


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
