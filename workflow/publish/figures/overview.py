"""One figure for a paper: the best device, the objective over the sweep, the far field and the budget."""

from collections.abc import Sequence
from dataclasses import replace

from matplotlib.figure import Figure

from outcouple.workflow.led.emission import Section
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.budget import design_budget_plot
from outcouple.workflow.publish.figures.canvas import Panel, Plot
from outcouple.workflow.publish.figures.curves import curve_plot
from outcouple.workflow.publish.figures.device import cross_section_plot
from outcouple.workflow.publish.figures.directions import far_field_plot
from outcouple.workflow.publish.figures.points import Sweep, levels
from outcouple.workflow.publish.figures.remarks import design_remarks
from outcouple.workflow.publish.figures.search import progress_plot
from outcouple.workflow.publish.figures.sheets import SUMMARY
from outcouple.workflow.publish.figures.spectra import spectra_plot
from outcouple.workflow.publish.labels import BULK_POWER
from outcouple.workflow.publish.stack_words import listed, parts_of
from outcouple.workflow.search.findings import Findings
from outcouple.workflow.study import Spec
from outcouple.workflow.study.relief import reliefs

MOST_FONT_SIZE = 10  # points. Larger labels of neighbouring panels run into each other


def summary_plot(sweep: Sweep, sections: Sequence[Section], findings: Findings | None) -> Plot:
    """Four figures of one column each, so it is drawn in that style. `sections` are the best design's."""
    best, line = sweep.ranked[0].result, 1.5 * canvas.em_inch()
    assert best
    heights = 1.7 + 5 * line, 1.15 + 5.5 * line
    figure = Figure(figsize=(canvas.WIDTHS_INCH["double"], sum(heights)), layout="constrained")
    grid = figure.add_gridspec(2, 2, height_ratios=heights)
    device, objective, far_field, budget = map(figure.add_subfigure, [grid[n] for n in range(4)])
    if findings and findings.tried:
        second = progress_plot(findings, objective)
    elif sweep.columns:
        second = curve_plot(
            sweep, max(sweep.columns, key=lambda own: len(levels(sweep.patterned, own))), objective
        )
    else:
        second = spectra_plot(best, objective)
    parts = (
        cross_section_plot(best, [replace(own, field=None) for own in sections[:1]], device),
        second,
        far_field_plot(best, best.side, far_field),
        design_budget_plot(best, budget),
    )
    panels = [
        Panel(own.figure, text=f"{own.title}. {own.legend(lettered=False).replace(f' {BULK_POWER}', '')}")
        for own in parts
        if own and not isinstance(own.figure, Figure)
    ]
    caption = BULK_POWER + " All but the sweep are of the best design." * (len(sweep.points) > 1)
    spec = best.design.spec
    caption += _stack_text(spec) + _crystal_text(spec) + _emitter_text(spec)
    if spec.emitter.iqe:
        caption += f" The internal quantum efficiency is {100 * spec.emitter.iqe:.4g}%."
    return Plot(SUMMARY, "Summary", caption, figure, second.data, (), design_remarks(best), panels)


def _stack_text(spec: Spec) -> str:
    return f" From the bottom, the stack is: {listed(parts_of(spec))}."


def _emitter_text(spec: Spec) -> str:
    width, vertical = spec.emitter.emission.fwhm_nm, spec.emitter.shares[2]
    spectrum = f"a FWHM of {width:.3g} nm" if width else "a single wavelength"
    dipoles = f"{100 * vertical:.3g}% of its dipoles are vertical" if vertical else "its dipoles are in-plane"
    return f" The emitter has {spectrum}, and {dipoles}."


def _crystal_text(spec: Spec) -> str:
    if not (spec.crystal and (etches := reliefs(spec))):
        return ""
    crystal, relief = spec.crystal, etches[0]
    lattice = "triangular" if crystal.lattice == "hexagonal" else crystal.lattice
    kind = "grating" if lattice == "lines" else f"{lattice} lattice of {relief.motif.shape}"
    radius = f", a radius of {relief.motif.radius:.4g} nm" * (not relief.outline)
    sizes = f"a period of {crystal.period:g} nm{radius} and a depth of {relief.depth:.4g} nm"
    return f" The crystal is a {kind}, with {sizes}."
