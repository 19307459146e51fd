"""A design's spectra, and the fits of its materials."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.optical_data.fitting import MaterialFit
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import BLUE, GREEN, GREY, VERMILION, Panel, Plot
from outcouple.workflow.publish.figures.remarks import sampling_remarks
from outcouple.workflow.publish.figures.sheets import file_stem
from outcouple.workflow.publish.labels import BULK_POWER, STRUCTURES, shortened
from outcouple.workflow.study import emission_spectrum

FLAT_COLOUR, CRYSTAL_COLOUR = VERMILION, BLUE
_WAVELENGTH = "Wavelength (nm)"


def spectra_plot(result: DesignResult, into: SubFigure | None = None) -> Plot:
    wavelengths = result.wavelengths
    figure, panels = _panels(2, into)
    data = {"wavelength_nm": wavelengths, "emitter": emission_spectrum(result.design.spec)(wavelengths)}
    few = wavelengths.size < 8
    labels = {result.side: "Extracted power\nP / P₀", "purcell": "Purcell factor"}
    for axes, (name, label) in zip(panels, labels.items(), strict=True):
        for structure, emission, colour, dashes, marker in (
            ("crystal", result.crystal, CRYSTAL_COLOUR, "-", "o"),
            ("flat", result.flat, FLAT_COLOUR, "--", "s"),
        ):
            if emission:
                data[f"{name}_{structure}"] = emission.powers[name]
                axes.plot(
                    wavelengths,
                    emission.powers[name],
                    dashes,
                    color=colour,
                    marker=marker * few,
                    label=STRUCTURES[structure],
                )
        data[f"{name}_exact"] = result.exact[name]
        if not np.array_equal(result.exact[name], result.flat.powers[name]):
            axes.plot(wavelengths, result.exact[name], "k:", marker="+" * few, label="Flat LED, exact")
        axes.set_ylabel(label)
        axes.margins(y=0.12)
        if not few:
            shade = data["emitter"] * 0.95
            axes.fill_between(
                wavelengths,
                shade,
                color="0.92",
                lw=0,
                transform=axes.get_xaxis_transform(),
                label="Emitter's spectrum",
            )
            axes.set_xlim(wavelengths[0], wavelengths[-1])
    panels[0].set_ylim(0, panels[0].get_ylim()[1])
    if wavelengths.size == 1:
        panels[0].set_xticks(wavelengths)
    canvas.legend_above(figure, panels[0].get_legend_handles_labels()[0])
    texts = f"The power P that leaves through the {result.side}.", "All the emitted power, over P₀."
    caption = BULK_POWER + " The emitter's spectrum is shaded, and has not been multiplied in." * (not few)
    lettered = [Panel(axes, text=text) for axes, text in zip(panels, texts, strict=True)]
    remark = "The patterned LED's curves are local means of random samples: their ripples may be noise."
    remarks = () if few else sampling_remarks(result, remark)
    return Plot("spectra", "Spectra", caption, figure, data, remarks, panels=lettered)


def material_plot(name: str, fit: MaterialFit) -> Plot:
    wavelengths, target, fitted = fit.wavelengths_nm, fit.target, fit.fitted
    errors = 100 * abs(fitted / target - 1)
    parts = {"Index n": (target.real, fitted.real)}
    if target.imag.any() or fitted.imag.any():
        parts["Extinction k"] = target.imag, fitted.imag
    figure, panels = _panels(len(parts) + 1)
    for axes, (label, (given, model)) in zip(panels, parts.items(), strict=False):
        axes.plot(wavelengths, given, "o", color=GREY, mfc="white", markevery=4, label="data")
        axes.plot(wavelengths, model, color=BLUE, label=f"fit: {fit.model}")
        axes.set_ylabel(label)
        # The rounding of a constant would otherwise fill the panel.
        low, high = min(given.min(), model.min()), max(given.max(), model.max())
        margin = max(0.15 * (high - low), 0.004 * high)
        axes.set_ylim(low - margin, high + margin)
    panels[-1].plot(wavelengths, errors, color=GREEN)
    panels[-1].set(ylabel="Error (%)", ylim=(0, max(1.15 * errors.max(), 0.01)))
    title = shortened(name, 40)
    canvas.legend_above(figure, panels[0].get_legend_handles_labels()[0], title=title)
    verdict = f"The largest error is {100 * fit.error:.2g}% of |n + ik|."
    if not fit.within_tolerance:
        verdict += " No passive model came within the tolerance."
    data = {
        "wavelength_nm": wavelengths,
        **{"n": target.real, "k": target.imag, "n_fit": fitted.real, "k_fit": fitted.imag},
        "error_percent": errors,
    }
    source = f"Data: {shortened(fit.source, 200)}"
    return Plot(
        f"fit_{file_stem(name)}",
        f"{title}: {fit.model}",
        "The data, the model that FDTD was given, and its relative error.",
        figure,
        data,
        (verdict, source),
        panels=list(map(Panel, panels)),
    )


def _panels(count: int, into: SubFigure | None = None) -> tuple[Figure | SubFigure, list[Axes]]:
    """Over one wavelength axis: side by side in two columns, and stacked in one."""
    wide = canvas.is_wide()
    figure = into or canvas.new_figure(4.0 / count if wide else 0.45 + count, 5.5)
    panels = list(figure.subplots(*((1, count) if wide else (count, 1)), sharex=True))
    for axes in panels if wide else panels[-1:]:
        axes.set_xlabel(_WAVELENGTH)
    if not wide:
        figure.align_ylabels()
    return figure, panels
