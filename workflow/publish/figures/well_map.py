"""The enhancement of each position in the quantum well."""

import math

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Circle, Polygon

from outcouple.geometry import lattice_offsets
from outcouple.solver.arrays import Floats
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.enhancement.sides import on_side
from outcouple.workflow.led.emission import is_dark
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import PALE, Plot
from outcouple.workflow.publish.quantities import quantity
from outcouple.workflow.study import Spec

_PIXELS = 300
_MOST_DOTS = 64
_MOST_CIRCLES = 400


def well_plot(result: DesignResult) -> Plot | None:
    well, spec = result.well, result.design.spec
    if well is None or is_dark(result.flat.means, result.side):
        return None
    sites, site_of = np.unique(np.column_stack([well.x, well.y]).round(6), axis=0, return_inverse=True)
    values = np.bincount(site_of, well.enhancement) / np.bincount(site_of)  # the mean of several wells
    if len(sites) < 2 or not np.isfinite(values).all():
        return None
    figure = canvas.new_figure(3.2 if canvas.is_wide() else 2.0, 3)
    axes = figure.subplots()
    norm, remarks = Normalize(values.min(), values.max()), []
    if len(well.outline):
        low, high = well.outline.min(axis=0), well.outline.max(axis=0)
        x, y = np.linspace(low[0], high[0], _PIXELS), np.linspace(low[1], high[1], _PIXELS)[:, None]
        picture = _nearest(sites, values, x, y)
        if lost := result.summary.get("lost_area"):
            picture[_etched(spec, _centres(spec, low, high), x, y)] = np.nan
            grey = " (grey)" * np.isnan(picture).any().item()
            dead = " or in the dead zone" * bool(spec.emitter.dead_zone)
            remarks.append(f"{lost:.0%} of the well is etched away{grey}{dead}.")
        axes.add_patch(cell := Polygon(well.outline, fc=PALE, ec="black", zorder=-1))
        extent = low[0], high[0], low[1], high[1]
        axes.imshow(picture, extent=extent, norm=norm, interpolation="none").set_clip_path(cell)
        if len(sites) <= _MOST_DOTS:
            axes.plot(*sites.T, ".", color="white", mec="black", mew=0.3)
            remarks.append("Dots: the positions that were sampled.")
    else:
        axes.scatter(sites[:, 0], sites[:, 1], 40, values, norm=norm, edgecolors="black", lw=0.4, zorder=3)
        reach = 0.6 * max(np.ptp(sites, axis=0).max(), spec.crystal.period if spec.crystal else 0)
        middle = (sites.min(axis=0) + sites.max(axis=0)) / 2
        low, high = middle - reach, middle + reach
    if spec.crystal:
        for centre in _centres(spec, low, high)[:_MOST_CIRCLES]:
            for colour, width in (("black", 1.6), ("white", 0.9)):  # one of the two shows on any colour
                axes.add_patch(Circle(centre, spec.crystal.radius, fill=False, ec=colour, lw=width))
        remarks.append(f"Circles: the {spec.crystal.shape}.")
    axes.set(xlabel="x (nm)", ylabel="y (nm)", xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.locator_params(nbins=5)
    shown = quantity(on_side("enhancement", result.side))
    place = axes.inset_axes((1.04, 0, 0.05, 1))
    bar = figure.colorbar(ScalarMappable(norm), cax=place, label=canvas.wrapped(shown.axis_label, 2.4))
    if values.min() < 1 < values.max():
        bar.ax.axhline(1, color="white", linewidth=1.2)
    data = {"x_nm": sites[:, 0], "y_nm": sites[:, 1], shown.column: values}
    caption = "The light from each position in the well, over the flat LED's. Several wells are averaged."
    return Plot("well_map", f"{shown.title} over the well", caption, figure, data, (" ".join(remarks),))


def _nearest(sites: Floats, values: Floats, x: Floats, y: Floats) -> Floats:
    """Each pixel takes its nearest site, so the map is no smoother than the sampling."""
    least, picture = np.full((y.size, x.size), np.inf), np.zeros((y.size, x.size))
    for (site_x, site_y), value in zip(sites, values, strict=True):
        squares = (x - site_x) ** 2 + (y - site_y) ** 2
        picture[squares < least] = value
        least = np.minimum(least, squares)
    return picture


def _centres(spec: Spec, low: Floats, high: Floats) -> Floats:
    """Of the holes that reach into the view."""
    if (crystal := spec.crystal) is None:
        return np.empty((0, 2))
    count = 5 if crystal.count == "infinite" else crystal.count
    centres = np.array(lattice_offsets(crystal.lattice, crystal.period, count))[:, :2]
    return np.asarray(
        centres[np.all((centres > low - crystal.radius) & (centres < high + crystal.radius), 1)]
    )


def _etched(spec: Spec, centres: Floats, x: Floats, y: Floats) -> np.ndarray:
    """Where the crystal leaves none of the wells."""
    distance = np.full((y.size, x.size), np.inf)
    for centre_x, centre_y in centres[:_MOST_CIRCLES]:
        distance = np.minimum(distance, np.hypot(x - centre_x, y - centre_y))
    gone = np.full(distance.shape, True)
    for depth in spec.emitter.depth:
        if not (crystal := spec.crystal) or not 0 < (down := depth - spec.crystal_top) < spec.crystal_depth:
            return np.full(distance.shape, False)
        flare = down * math.tan(math.radians(crystal.sidewall_angle))
        if crystal.shape == "pillars":
            gone &= distance > crystal.radius + flare
        elif crystal.shape == "holes":
            gone &= distance < crystal.radius - flare
        else:
            gone &= np.hypot(distance, down - crystal.radius) < crystal.radius
    return gone
