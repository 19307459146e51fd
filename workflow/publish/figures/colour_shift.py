"""How the colour changes with the angle of view."""

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.publish.chromaticity import colour_table, design_colours
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import Plot
from outcouple.workflow.publish.figures.remarks import sampling_remarks
from outcouple.workflow.publish.figures.spectra import CRYSTAL_COLOUR, FLAT_COLOUR
from outcouple.workflow.publish.labels import STRUCTURES


def colour_plot(result: DesignResult) -> Plot | None:
    if not result.design.spec.emitter.emission.fwhm_nm:
        return None
    curves = {
        structure: own
        for structure, side, own in design_colours(result)
        if side == result.side and own.theta_deg.size > 1
    }
    if ("crystal" if result.crystal else "flat") not in curves:
        return None
    figure = canvas.new_figure(2.6 if canvas.is_wide() else 1.7, 4)
    axes = figure.subplots()
    for name, own in curves.items():
        colour, dashes = (CRYSTAL_COLOUR, "-") if name == "crystal" else (FLAT_COLOUR, "--")
        label = "{}: x, y = {:.3f}, {:.3f}".format(STRUCTURES[name], *own.xy[0])
        # Beside the solved normal, smoothing would show a slope as a step.
        pattern = result.structures[name].pattern if result.side == "top" else None
        shown = own.theta_deg >= (2 * pattern.blur_deg if pattern else 0)
        axes.plot(own.theta_deg[shown], own.shift[shown], dashes, color=colour, label=label)
    axes.set(
        xlabel="Polar angle θ (°)", ylabel="Colour shift Δu′v′", xlim=(0, own.theta_deg[-1]), ylim=(0, None)
    )
    canvas.legend_above(figure, axes.get_lines())
    caption = (
        f"The distance in CIE 1976 u′v′ from the colour along the normal, through the {result.side} and "
        "averaged over the azimuth. The legend gives the CIE 1931 coordinates of all the light of that side."
    )
    remarks = sampling_remarks(
        result,
        "The patterned LED's curve is a smoothed mean of random samples, which do not resolve the first few "
        "degrees. Its ripples may be noise.",
    )
    return Plot("colour_shift", "Colour against angle", caption, figure, colour_table([result]), remarks)
