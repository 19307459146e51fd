"""The enhancement of each position in the quantum well."""

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.patches import Polygon
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree

from outcouple.geometry import cross_section
from outcouple.solver.arrays import Bools, Floats
from outcouple.solver.outline import Outline
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.enhancement.sides import on_side
from outcouple.workflow.led.crystal_solids import followed_at, sites_of
from outcouple.workflow.led.device import build_device
from outcouple.workflow.led.emission import is_dark
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import PALE, Plot
from outcouple.workflow.publish.figures.remarks import sampling_remarks
from outcouple.workflow.publish.quantities import quantity
from outcouple.workflow.study import Spec
from outcouple.workflow.study.materials import given_materials
from outcouple.workflow.study.relief import Relief, reliefs

_PIXELS = 300
_MOST_SITES, _MOST_AT_ONCE = 400, 2000
_CIRCLE = np.exp(2j * np.pi * np.arange(96) / 96).view(float).reshape(-1, 2)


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
        picture = _interpolated(sites, values, x, y)
        if lost := result.summary.get("lost_area"):
            picture[_etched(spec, x, y[:, 0])] = np.nan
            grey = " (grey)" * np.isnan(picture).any().item()
            dead = " or in the dead zone" * bool(spec.emitter.dead_zone)
            remarks.append(f"{lost:.0%} of the well is etched away{grey}{dead}.")
        axes.add_patch(cell := Polygon(well.outline, fc=PALE, ec="black", zorder=-1))
        extent = low[0], high[0], low[1], high[1]
        axes.imshow(picture, extent=extent, norm=norm, interpolation="none").set_clip_path(cell)
        axes.plot(*sites.T, ".", color="white", mec="black", mew=0.25, ms=min(3.8, 30 / len(sites) ** 0.5))
        remarks.append("Dots: the positions that were solved. The colours between them are interpolated.")
    else:
        axes.scatter(sites[:, 0], sites[:, 1], 40, values, norm=norm, edgecolors="black", lw=0.4, zorder=3)
        reach = 0.6 * max(np.ptp(sites, axis=0).max(), max(spec.crystal.periods) if spec.crystal else 0)
        middle = (sites.min(axis=0) + sites.max(axis=0)) / 2
        low, high = middle - reach, middle + reach
    remarks += sampling_remarks(result, "Each value is from random samples, and uncertain by a few percent.")
    for relief in reliefs(spec):
        if relief.motif.width == max(spec.crystal.periods if spec.crystal else ()):
            continue  # its edges are those of the cell
        rim = relief.outline or Outline((tuple(map(tuple, relief.motif.radius * _CIRCLE)),))
        walls = np.concatenate([rim.walls + centre for centre in _centres(spec, relief, low, high)] or [[]])
        for colour, width in (("black", 1.6), ("white", 0.9)):  # one of the two shows on any colour
            axes.add_collection(
                LineCollection(list(walls), colors=colour, linewidths=width, capstyle="round")
            )
        remarks += ["Outlines: the crystal's walls, seen from above."] * bool(len(walls))
    axes.set(xlabel="x (nm)", ylabel="y (nm)", xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.locator_params(nbins=5)
    shown = quantity(on_side("enhancement", result.side))
    place = axes.inset_axes((1.04, 0, 0.05, 1))
    bar = figure.colorbar(ScalarMappable(norm), cax=place, label=canvas.wrapped(shown.axis_label, 2.4))
    if values.min() < 1 < values.max():
        bar.ax.axhline(1, color="white", linewidth=1.2)
        remarks.append("The line in the colour bar is the flat LED.")
    data = {"x_nm": sites[:, 0], "y_nm": sites[:, 1], shown.column: values}
    caption = "The light from each position in the well, over the flat LED's."
    caption += " The wells are averaged." * (len(spec.emitter.depth) > 1)
    return Plot(
        "well_map", f"{shown.title} over the well", caption, figure, data, (" ".join(dict.fromkeys(remarks)),)
    )


def _interpolated(sites: Floats, values: Floats, x: Floats, y: Floats) -> Floats:
    """[y, x]: through every sample, within their range. A grating's lie on one line, and hold along it."""
    scale = np.array([1, np.ptp(sites[:, 1]) > 0]) / np.median(KDTree(sites).query(sites, [2])[0])
    nearest = 12 if len(sites) > _MOST_AT_ONCE else None
    # The smoothing keeps two samples that nearly coincide from making waves.
    surface = RBFInterpolator(sites * scale, values, nearest, 1e-3, "multiquadric", epsilon=1)
    points = np.stack(np.broadcast_arrays(x, y), -1)
    return np.asarray(
        surface(points.reshape(-1, 2) * scale).reshape(points.shape[:2]).clip(min(values), max(values))
    )


def _centres(spec: Spec, relief: Relief, low: Floats, high: Floats) -> Floats:
    """Of the sites that reach into the view."""
    assert spec.crystal
    centres = np.array(sites_of(spec, relief, spec.crystal.count))[:, :2]
    is_seen = np.all((centres > low - relief.reach) & (centres < high + relief.reach), axis=1)
    return np.asarray(centres[is_seen][:_MOST_SITES])


def _etched(spec: Spec, x: Floats, y: Floats) -> Bools:
    """[y, x]: where the crystal leaves none of the wells."""
    bare = spec.model_copy(update={"solids": ()})
    scene = build_device(bare, given_materials(spec)).scene
    gone = [
        (cross_section(scene, x, y, -depth) != spec.layer_at(depth)) & (not followed_at(spec, -depth))
        for depth in spec.emitter.depth
    ]
    return np.asarray(np.all(gone, axis=0).T)
