"""The far field by wavelength and polarisation."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Polarised
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import BLUE, VERMILION, Panel, Plot
from outcouple.workflow.publish.figures.directions import (
    INTENSITY,
    SATURATED,
    draw_by_wavelength,
    lit_sides,
    long_form,
)
from outcouple.workflow.publish.figures.remarks import sampling_remarks
from outcouple.workflow.publish.labels import BULK_POWER

_NAMES = {"s": "s (TE)", "p": "p (TM)"}
_ANGLES = np.linspace(0, 90, 181)


def polarisation_plot(result: DesignResult) -> Plot | None:
    known = (result.crystal or result.flat).polarised
    sides = {side: known[side] for side in lit_sides(result) if side in known}
    if not sides:
        return None
    height = 2.0 if canvas.is_wide() else 1.35
    figure = canvas.new_figure(height * len(sides), 2.5 + 1.5 * len(sides))
    is_spectrum = all(own.wavelength_nm.size >= 3 for own in sides.values())
    grid = figure.subplots(len(sides), 1 + is_spectrum, sharex=True, sharey="row", squeeze=False)
    lettered = []
    for panels, (side, own) in zip(grid, sides.items(), strict=True):
        if is_spectrum:
            lettered += _draw_maps(figure, list(panels), side, own)
        else:
            lettered.append(_draw_curves(panels[0], side, own, result.design.spec.emitter.wavelength))
    for axes in grid[-1]:
        axes.set(xlabel="Polar angle θ (°)", xlim=(0, 90), xticks=(0, 30, 60, 90))
    if not is_spectrum:
        canvas.legend_above(figure, grid[0, 0].get_legend_handles_labels()[0])

    blocks = [
        (*long_form(side, own.wavelength_nm, own.theta_deg, own.s), own.p.ravel())
        for side, own in sides.items()
    ]
    columns = ("side", "wavelength_nm", "theta_deg", "s_per_sr", "p_per_sr")
    data = dict(zip(columns, map(np.concatenate, zip(*blocks, strict=True)), strict=True))
    caption = (
        "The radiant intensity I is a mean over the azimuth, without the emitter's spectrum. θ is from each "
        f"side's normal. {BULK_POWER}"
    ) + f" {SATURATED}" * is_spectrum
    title = "Far field by wavelength and polarisation"
    remarks = sampling_remarks(
        result,
        "These are local means of random samples. Near the normal, where s and p are equal, their blotches "
        "are noise.",
    )
    return Plot("polarisation", title, caption, figure, data, remarks, panels=lettered)


def _draw_maps(figure: Figure, panels: list[Axes], side: str, own: Polarised) -> list[Panel]:
    """Both polarisations share one scale."""
    both = np.array([own.s, own.p])
    for axes, intensity in zip(panels, both, strict=True):
        image, extend = draw_by_wavelength(axes, own.wavelength_nm, own.theta_deg, intensity, _ANGLES, both)
    panels[0].set_ylabel("Wavelength (nm)")
    bar = figure.colorbar(image, ax=panels, pad=0.03, extend=extend)
    bar.set_label(INTENSITY, size="small")
    return [
        Panel(axes, f"{side.capitalize()}, {name}")
        for axes, name in zip(panels, _NAMES.values(), strict=True)
    ]


def _draw_curves(axes: Axes, side: str, own: Polarised, centre_nm: float) -> Panel:
    row = int(np.argmin(abs(own.wavelength_nm - centre_nm)))
    axes.plot(own.theta_deg, own.s[row], color=BLUE, label=_NAMES["s"])
    axes.plot(own.theta_deg, own.p[row], "--", color=VERMILION, label=_NAMES["p"])
    axes.set_ylabel(INTENSITY, size="small")
    axes.set_ylim(0, None)
    return Panel(axes, f"{side.capitalize()}, at {own.wavelength_nm[row]:.4g} nm")
