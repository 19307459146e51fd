"""The enhancement of each position in the quantum well."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Circle, Polygon

from outcouple.geometry import lattice_offsets
from outcouple.solver.arrays import Floats
from outcouple.workflow.figures import canvas
from outcouple.workflow.figures.canvas import PALE, Plot
from outcouple.workflow.led.results import DesignResult
from outcouple.workflow.study.sections import Crystal

_PIXELS = 200


def well_plot(result: DesignResult) -> Plot | None:
    well, crystal = result.well, result.design.spec.crystal
    if well is None:
        return None
    sites, site_of = np.unique(np.column_stack([well.x, well.y]).round(6), axis=0, return_inverse=True)
    values = np.bincount(site_of, well.enhancement) / np.bincount(site_of)  # the mean of several wells
    if len(sites) < 2 or not np.isfinite(values).all():
        return None
    side = 3.2 if canvas.is_wide() else 2.3
    figure = canvas.new_figure(side, 3)
    axes = figure.subplots()
    norm = Normalize(values.min(), values.max())
    remarks = []
    if len(well.outline):
        is_etched = result.summary.get("lost_area", 0) > 0
        _fill(axes, sites, values, well.outline, norm, is_etched)
        if len(sites) <= 64:
            axes.plot(*sites.T, ".", color="white", mec="black", mew=0.3)
            remarks.append("Dots: the positions that were sampled.")
        if is_etched:
            remarks.append(f"Grey: etched away ({result.summary['lost_area']:.0%} of the well).")
        corners = well.outline
    else:
        axes.scatter(
            sites[:, 0], sites[:, 1], c=values, norm=norm, s=40, edgecolors="black", linewidths=0.4, zorder=3
        )
        reach = max(np.ptp(sites, axis=0).max(), crystal.period if crystal else 0) * 0.6
        corners = (sites.min(axis=0) + sites.max(axis=0)) / 2 + np.array([[-reach], [reach]])
    low, high = corners.min(axis=0), corners.max(axis=0)
    low, high = low - 0.03 * (high - low), high + 0.03 * (high - low)
    if crystal:
        _draw_lattice(axes, crystal, low, high)
        remarks.append(f"Circles: the {crystal.shape}.")
    axes.set(xlabel="x (nm)", ylabel="y (nm)", xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.locator_params(nbins=5)
    bar = figure.colorbar(
        ScalarMappable(norm), cax=axes.inset_axes((1.04, 0, 0.05, 1)), label="Enhancement (× flat LED)"
    )
    if values.min() < 1 < values.max():
        bar.ax.axhline(1, color="white", linewidth=1.2)
    data = {"x_nm": sites[:, 0], "y_nm": sites[:, 1], "enhancement": values}
    caption = "The light from each position in the well, over the flat LED's. Several wells are averaged."
    return Plot("well_map", "Enhancement over the well", caption, figure, data, (" ".join(remarks),))


def _fill(
    axes: Axes, sites: Floats, values: Floats, outline: Floats, norm: Normalize, is_etched: bool
) -> None:
    """Each pixel takes its nearest site, so the map is no smoother than the sampling."""
    (left, bottom), (right, top) = outline.min(axis=0), outline.max(axis=0)
    x, y = np.linspace(left, right, _PIXELS), np.linspace(bottom, top, _PIXELS)[:, None]
    nearest, picture = np.full((_PIXELS, _PIXELS), np.inf), np.zeros((_PIXELS, _PIXELS))
    for (site_x, site_y), value in zip(sites, values, strict=True):
        squares = (x - site_x) ** 2 + (y - site_y) ** 2
        picture[squares < nearest] = value
        nearest = np.minimum(nearest, squares)
    if is_etched:
        gaps = np.linalg.norm(sites[:, None] - sites, axis=2)
        picture[np.sqrt(nearest) > 0.75 * np.median(np.sort(gaps, axis=1)[:, 1])] = np.nan
    axes.add_patch(cell := Polygon(outline, fc=PALE, ec="black", zorder=-1))
    axes.imshow(picture, extent=(left, right, bottom, top), norm=norm, interpolation="none").set_clip_path(
        cell
    )


def _draw_lattice(axes: Axes, crystal: Crystal, low: Floats, high: Floats) -> None:
    count = 5 if crystal.count == "infinite" else crystal.count
    centres = np.array(lattice_offsets(crystal.lattice, crystal.period, count))[:, :2]
    seen = np.all((centres > low - crystal.radius) & (centres < high + crystal.radius), axis=1)
    for centre in centres[seen][:400]:
        for colour, width in (("black", 1.6), ("white", 0.9)):  # one of the two shows on any colour
            axes.add_patch(Circle(centre, crystal.radius, fill=False, ec=colour, lw=width))
