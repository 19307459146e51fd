"""Where a design's light goes in the two half-spaces: the far-field patterns and the band diagram."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.image import AxesImage
from matplotlib.patches import Circle

from outcouple.solver.arrays import Floats
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Pattern, Side
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import Panel, Plot
from outcouple.workflow.publish.figures.remarks import sampling_remarks
from outcouple.workflow.publish.figures.spectra import CRYSTAL_COLOUR, FLAT_COLOUR
from outcouple.workflow.publish.labels import BULK_POWER, STRUCTURES

INTENSITY = "Intensity I / P₀ (sr⁻¹)"
SATURATED = "The colours saturate in the brightest 0.5% of the samples."
_DOWNWARDS = "Through the bottom: θ is from the downward normal."
_PIXELS = 241
# By their azimuths. Hexagonal nearest neighbours lie along x.
_SYMMETRY_POINTS = {
    "square": {0: "X", 45: "M"},
    "hexagonal": {0: "K", 30: "M"},
    "rectangular": {0: "X", 90: "Y"},
}


def lit_sides(result: DesignResult) -> list[Side]:
    """Those that the design's light leaves through, with the one that its objective looks at first."""
    return sorted((result.crystal or result.flat).lit_sides, key=lambda side: side != result.side)


def far_field_plot(result: DesignResult, side: Side, into: SubFigure | None = None) -> Plot | None:
    patterns = {
        structure: pattern
        for structure, emission in reversed(result.structures.items())
        if (pattern := emission.pattern_of(side))
    }
    if ("crystal" if result.crystal else "flat") not in patterns:
        return None
    height = 2.4 if canvas.is_wide() else 1.2
    figure = into or canvas.new_figure(height, 6.3)
    disc, cut = figure.subplots(1, 2, width_ratios=(1, 1.5) if canvas.is_wide() else (1.1, 1))
    structure, pattern = next(iter(patterns.items()))
    disc.set_box_aspect(1)
    image = _draw_disc(disc, pattern, result.design.spec.outputs.cone if side == "top" else None)
    canvas.colour_bar(image, disc, canvas.wrapped(INTENSITY, height + 0.5, 0.85))

    for name, own in patterns.items():
        colour, dashes = (CRYSTAL_COLOUR, "-") if name == "crystal" else (FLAT_COLOUR, "--")
        cut.plot(own.theta_deg, own.intensity.mean(axis=1), dashes, color=colour, label=STRUCTURES[name])
        cut.fill_between(
            own.theta_deg,
            own.intensity.min(axis=1),
            own.intensity.max(axis=1),
            color=colour,
            alpha=0.15,
            lw=0,
        )
    cut.set(xlabel="Polar angle θ (°)", xlim=(0, 90), xticks=(0, 30, 60, 90), ylim=(0, None))
    cut.set_ylabel(canvas.wrapped(INTENSITY, height + 0.5, 0.85), size="small")
    cut.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    cut.legend(loc="lower right", bbox_to_anchor=(1.02, 1), ncols=1 + canvas.is_wide())

    blocks = [long_form(name, own.theta_deg, own.phi_deg, own.intensity) for name, own in patterns.items()]
    data = dict(
        zip(
            ("structure", "theta_deg", "phi_deg", "intensity_per_sr"),
            map(np.concatenate, zip(*blocks, strict=True)),
            strict=True,
        )
    )
    cone = f"from above, with the collection cone of {result.design.spec.outputs.cone:g}° dashed"
    whose = "patterned LED" if structure == "crystal" else "flat LED"
    panels = (
        Panel(disc, text=f"The disc shows the {whose} {cone if side == 'top' else 'in the bottom medium'}."),
        Panel(cut, text="The curves are means over the azimuth φ, and their bands span its range."),
    )
    caption = f"The radiant intensity I is weighted by the emitter's spectrum. {BULK_POWER}"
    remarks = sampling_remarks(
        result,
        f"The patterned LED's intensity is a mean of random samples, smoothed over ±{pattern.blur_deg:.0f}°.",
    )
    if remarks and result.crystal and side == "top":
        cut.plot(0, result.crystal.means["normal"], "o", color=CRYSTAL_COLOUR, ms=3, clip_on=False, zorder=3)
        cut.set_ylim(0, max(cut.get_ylim()[1], 1.05 * result.crystal.means["normal"]))
        remarks += (
            "The dot is solved along the normal itself, where the smoothing may hide a dip or a peak.",
        )
    if side == "top":
        return Plot("far_field", "Far field", caption, figure, data, remarks, panels=panels)
    title, remarks = "Far field through the bottom", (_DOWNWARDS, *remarks)
    return Plot("far_field_bottom", title, caption, figure, data, remarks, panels=panels)


def bands_plot(result: DesignResult) -> Plot | None:
    emission = result.crystal or result.flat
    side = next((side for side in lit_sides(result) if emission.bands_of(side)), None)
    if side is None or (bands := emission.bands_of(side)) is None or bands.wavelength_nm.size < 3:
        return None
    order = np.argsort(bands.wavelength_nm)
    wavelengths, intensity = bands.wavelength_nm[order], bands.intensity[order]
    figure = canvas.new_figure(3.2 if canvas.is_wide() else 2.1, 4)
    axes = figure.subplots()
    angles = np.linspace(-90, 90, 361)
    image, extend = draw_by_wavelength(axes, wavelengths, bands.theta_deg, intensity, angles, intensity)
    figure.colorbar(image, label=INTENSITY, pad=0.02, extend=extend)
    axes.axvline(0, color="white", linewidth=0.5)
    axes.set(xlabel="Polar angle θ (°)", ylabel="Wavelength (nm)", xticks=range(-90, 91, 30))
    crystal = result.design.spec.crystal
    names = []
    for azimuth in bands.azimuths_deg:
        point = _SYMMETRY_POINTS.get(crystal.lattice, {}).get(round(azimuth)) if crystal else None
        names.append(f"Γ–{point}" if point else f"φ = {azimuth:g}°")
    axes.set_title(f"← {names[1]}", loc="left", size="small")
    axes.set_title(f"{names[0]} →", loc="right", size="small")
    _, along, theta, values = long_form("", wavelengths, bands.theta_deg, intensity)
    azimuths = np.where(theta < 0, bands.azimuths_deg[1], bands.azimuths_deg[0])
    data = {"wavelength_nm": along, "theta_deg": theta, "phi_deg": azimuths, "intensity_per_sr": values}
    caption = (
        f"The radiant intensity I through the {side}, without the emitter's spectrum. The white line parts "
        f"the two azimuths. {BULK_POWER} {SATURATED}"
    )
    remarks = [_DOWNWARDS] * (side == "bottom")
    if width := bands.broadening * wavelengths.mean():
        remarks.append(f"Lines are widened by {width:.1f} nm, and the whole is scaled to the true power.")
    title = "Band diagram" if crystal else "Angle-resolved spectrum"
    return Plot("band_diagram", title, caption, figure, data, tuple(remarks))


def draw_by_wavelength(
    axes: Axes, wavelengths: Floats, theta_deg: Floats, intensity: Floats, angles: Floats, scale: Floats
) -> tuple[AxesImage, str]:
    """`intensity` [wavelength, θ] at even `angles`, coloured to suit `scale`. With its bar's `extend`."""
    # One sharp resonance would otherwise leave all the rest dark.
    ceiling = float(np.quantile(scale, 0.995))
    order = np.argsort(wavelengths)
    rows = np.array([np.interp(angles, theta_deg, row) for row in intensity[order]])
    even = np.linspace(wavelengths.min(), wavelengths.max(), max(400, wavelengths.size))
    picture = np.array([np.interp(even, wavelengths[order], column) for column in rows.T]).T
    extent = (angles[0], angles[-1], even[0], even[-1])
    image = axes.imshow(picture, extent=extent, aspect="auto", vmin=0, vmax=ceiling, interpolation="none")
    return image, "max" if scale.max() > 1.02 * ceiling else "neither"


def _draw_disc(axes: Axes, pattern: Pattern, cone_deg: float | None) -> AxesImage:
    x, y = np.meshgrid(*[np.linspace(-90, 90, _PIXELS)] * 2)
    theta = np.interp(np.hypot(x, y), pattern.theta_deg, np.arange(pattern.theta_deg.size))
    phi = (np.degrees(np.arctan2(y, x)) - pattern.phi_deg[0]) % 360 * pattern.phi_deg.size / 360
    padded = np.pad(np.pad(pattern.intensity, ((0, 1), (0, 0)), "edge"), ((0, 0), (0, 2)), "wrap")
    (row, up), (column, on) = ((own.astype(int), own % 1) for own in (theta, phi))
    inner, outer = ((1 - on) * padded[row + n, column] + on * padded[row + n, column + 1] for n in (0, 1))
    image = axes.imshow(
        (1 - up) * inner + up * outer, extent=(-90, 90, -90, 90), vmin=0, interpolation="none"
    )
    image.set_clip_path(Circle((0, 0), 90, transform=axes.transData))
    if cone_deg:
        axes.add_patch(Circle((0, 0), cone_deg, fill=False, ec="white", ls="--", lw=0.6))
    ticks = (-90, 0, 90)
    axes.set(xlabel="θ cos φ (°)", ylabel="θ sin φ (°)", xticks=ticks, yticks=ticks, anchor="S")
    axes.spines[["top", "right"]].set_visible(False)
    return image


def long_form(name: str, first: Floats, second: Floats, values: Floats) -> tuple[np.ndarray, ...]:
    return (
        np.full(values.size, name),
        np.repeat(first, second.size),
        np.tile(second, first.size),
        values.ravel(),
    )
