"""A measured angle-resolved spectrum beside the computed one."""

import numpy as np

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.optical_data.angle_resolved import read_angle_resolved
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import BLUE, Panel, Plot
from outcouple.workflow.publish.figures.directions import SATURATED, draw_by_wavelength, long_form
from outcouple.workflow.study.sections import Measured

_LABEL = "Intensity (arb. units)"


def measured_plot(result: DesignResult, options: Measured) -> Plot | None:
    """Both are scaled to the same total, at the measured samples that lie in the emitter's band."""
    if (bands := (result.crystal or result.flat).bands_of(result.side)) is None:
        return None
    spectrum = result.design.spec.emitter.emission
    scan = read_angle_resolved(options.file.unchanged()).within(spectrum)
    wavelengths, angles, measured = scan.wavelength_nm, scan.theta_deg, scan.intensity
    (theta, cuts), cut = bands.cuts, int(options.azimuth == "diagonal")
    by_angle = np.array([np.interp(abs(angles), theta, row) for row in cuts[..., cut]])
    computed = np.array([np.interp(wavelengths, bands.wavelength_nm, own) for own in by_angle.T]).T
    both = np.array([measured, computed * spectrum(wavelengths)[:, None]])
    sums = np.trapezoid(both, wavelengths, axis=1)
    totals = np.trapezoid(sums, angles)
    if not (totals > 0).all():
        return None
    both, sums = both / totals[:, None, None], sums / totals[:, None]
    both, sums = both / both.max(), sums / sums.max()

    figure = canvas.new_figure(4.2 if canvas.is_wide() else 2.7, 7)
    panels = figure.subplot_mosaic([["Measured", "Computed"], ["sums", "sums"]], height_ratios=(1.3, 1))
    even = np.linspace(angles[0], angles[-1], 181)
    for name, values in zip(("Measured", "Computed"), both, strict=True):
        image, extend = draw_by_wavelength(panels[name], wavelengths, angles, values, even, both)
    panels["Measured"].set_ylabel("Wavelength (nm)")
    panels["Computed"].tick_params(labelleft=False)
    bar = figure.colorbar(image, ax=[panels["Measured"], panels["Computed"]], pad=0.03, extend=extend)
    bar.set_label(_LABEL, size="small")
    axes = panels["sums"]
    axes.plot(angles, sums[0], "o", color="black", markersize=2.5, label="measured")
    axes.plot(angles, sums[1], color=BLUE, label="computed")
    axes.set(xlabel="Polar angle θ (°)", ylim=(0, None))
    axes.set_ylabel(_LABEL.replace(" (", "\n("), size="small")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)

    _, along, across, first = long_form("", wavelengths, angles, both[0])
    data = {"wavelength_nm": along, "theta_deg": across, "measured": first, "computed": both[1].ravel()}
    caption = (
        f"Through the {result.side}, at the azimuth φ = {bands.azimuths_deg[cut]:g}°, with the emitter's "
        f"spectrum. The two are scaled to the same total. {SATURATED}"
    )
    width = bands.broadening * wavelengths.mean()
    remarks = (f"The computed lines are widened by {width:.1f} nm.",) * bool(width)
    lettered = [Panel(panels[name], name) for name in ("Measured", "Computed")]
    lettered.append(Panel(axes, text="The sums of (a) and (b) over the wavelength."))
    title = "Measured and computed emission"
    return Plot("measured", title, caption, figure, data, remarks, panels=lettered)
