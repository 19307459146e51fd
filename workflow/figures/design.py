"""Figures of one design."""

import numpy as np
from matplotlib.figure import Figure

from outcouple.workflow.led.results import DesignResult
from outcouple.workflow.led.sections import Section


def spectra_figure(result: DesignResult) -> Figure:
    figure = Figure()
    axes = figure.subplots()
    for label, emission in (("flat", result.flat), ("crystal", result.crystal)):
        if emission:
            axes.plot(result.wavelengths, emission.powers["top"], ".-", label=label)
    axes.plot(result.wavelengths, result.exact["top"], "k:", label="flat, exact")
    axes.set(xlabel="Wavelength (nm)", ylabel="Power out of the top / bulk power", title=result.design.name)
    axes.legend()
    return figure


def far_field_figure(result: DesignResult) -> Figure:
    figure = Figure()
    axes = figure.subplots()
    for label, emission in (("flat", result.flat), ("crystal", result.crystal)):
        if emission and emission.pattern:
            axes.plot(emission.pattern.theta_deg, emission.pattern.intensity.mean(axis=1), label=label)
    axes.set(xlabel="Angle from the normal (°)", ylabel="Intensity (1/sr)", title=result.design.name)
    axes.legend()
    return figure


def cross_section_figure(sections: list[Section]) -> Figure:
    figure = Figure(figsize=(7.2, 2.6 * len(sections)))
    for section, row in zip(sections, figure.subplots(len(sections), 2, squeeze=False), strict=True):
        panels = [("Refractive index", section.index)]
        if section.field is not None:
            panels.append(
                ("log₁₀ |E|² / max", np.log10(np.maximum(section.field / section.field.max(), 1e-6)))
            )
        for axes, (label, values) in zip(row, panels, strict=False):
            figure.colorbar(axes.pcolormesh(section.u, section.v, values.T, rasterized=True), label=label)
            axes.set(xlabel=f"{section.plane[0]} (nm)", ylabel=f"{section.plane[1]} (nm)", aspect="equal")
    return figure
