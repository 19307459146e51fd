"""Cross-sections of the voxelized device, beside the field of its well or of one dipole."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage

from outcouple.solver.arrays import Floats
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Section
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import VERMILION, Plot
from outcouple.workflow.publish.labels import shortened
from outcouple.workflow.study import Spec

_MOST_SAMPLES = 400  # along an axis: what a panel shows at 300 dpi
_MOST_SAMPLES_LISTED = 160  # keeps the CSV file near a megabyte
_DECADES, _BRIGHT_QUANTILE = 4, 0.995
_METAL = "#8C8C8C"


def cross_section_plot(result: DesignResult, sections: Sequence[Section]) -> Plot | None:
    if not sections:
        return None
    spec, listed = result.design.spec, [_thinned(section, _MOST_SAMPLES_LISTED) for section in sections]
    sections = [_thinned(section, _MOST_SAMPLES) for section in sections]
    fields = [section.field for section in sections if section.field is not None]
    unit, scale = ("µm", 1e-3) if max(np.ptp(section.u) for section in sections) > 1500 else ("nm", 1.0)
    true_shapes = [float(np.ptp(section.v) / np.ptp(section.u)) for section in sections]
    shapes = [min(max(shape, 0.4), 1.5) for shape in true_shapes]
    side = (canvas.width_inch() - 6 * canvas.em_inch()) / 2
    figure = canvas.new_figure(side * (sum(shapes) + 0.05), 5.7)
    columns = 2 if fields else 1
    grid = figure.subplots(
        len(sections), columns, sharex=True, sharey="row", squeeze=False, height_ratios=shapes
    )
    indices = np.concatenate([section.index[np.isfinite(section.index)] for section in sections])
    blues = ListedColormap(mpl.colormaps["Blues"](np.linspace(0, 0.62, 128))).with_extremes(bad=_METAL)
    shading = {"cmap": blues, "vmin": min(1, indices.min()), "vmax": max(1.1, indices.max())}
    # The field at the dipole itself grows without limit as cells shrink, and would leave all else dark.
    peak = max((float(np.quantile(field, _BRIGHT_QUANTILE)) for field in fields), default=0.0)

    for row, (panels, section) in enumerate(zip(grid, sections, strict=True)):
        left, right = panels[0], panels[-1]
        for axes in panels:
            axes.set_box_aspect(shapes[row])
            axes.ticklabel_format(style="plain", useOffset=False)  # under a thick glass, z is large
            axes.locator_params(nbins=5 if canvas.is_wide() else 4)
        device = _show(left, section, section.index, scale, **shading)
        left.set_ylabel(f"{section.plane[1]} ({unit})")
        if section.field is not None and peak > 0:
            level = np.log10(np.maximum(section.field / peak, 10.0**-_DECADES))
            field = _show(right, section, level, scale, vmin=-_DECADES, vmax=0)
            if section.plane == "xz":
                _outline(right, section, scale)
            if row == 0:
                canvas.colour_bar(field, right, "log₁₀ |E|² (relative)", range(-_DECADES, 1))
        if row == 0:
            canvas.colour_bar(device, left, "Refractive index")
        if section.sheet is not None:
            left.axhline(section.sheet * scale, color=VERMILION, ls="--", lw=0.8)
        if section.dipole:
            left.plot(*np.multiply(section.dipole, scale), "*", color=VERMILION, mec="white", mew=0.3, ms=6)
        if section.plane == "xz":
            _name_layers(left, spec, section, scale, side * shapes[row])
    for axes in grid[-1]:
        axes.set_xlabel(f"x ({unit})")

    remarks = ["Star: the dipole." if sections[0].sheet is None else "Dashed: the well."]
    if any(np.isnan(section.index).any() for section in sections):
        remarks.append("Grey: metal.")
    if not (sections[0].v[0] < spec.interfaces[0] and sections[0].v[-1] > 0) and not fields:
        remarks.append("The stack goes on beyond the incoherent layer.")
    if fields and spec.crystal and spec.crystal.count == "infinite":
        remarks.append("This is the finite crystal that gives the Purcell factor.")
    if not np.allclose(shapes, true_shapes, rtol=0.05):
        remarks.append("The two axes differ in scale.")
    source = "one dipole's" if sections[0].dipole else "the whole well's"
    caption = (
        f"The device as the solver saw it, without the absorbers, and {source} field at the central "
        "wavelength. The horizontal cut is through the pattern."
        if fields
        else "The device as the solver saw it, at the central wavelength."
    )
    return Plot(
        "cross_sections",
        "Geometry" + " and field" * bool(fields),
        caption,
        figure,
        _data(listed, peak),
        (" ".join(remarks),),
    )


def _thinned(section: Section, most: int) -> Section:
    across, up = (slice(None, None, math.ceil(own.size / most)) for own in (section.u, section.v))
    field = None if section.field is None else section.field[across, up]
    return replace(
        section, u=section.u[across], v=section.v[up], index=section.index[across, up], field=field
    )


def _show(axes: Axes, section: Section, values: Floats, scale: float, **shading: Any) -> AxesImage:
    """As an image, which is small in a vector file. Graded steps are resampled to the nearest node."""
    picks, extent = [], []
    for nodes in (section.u, section.v):
        steps = np.diff(nodes)
        count = nodes.size if np.allclose(steps, steps[0]) else 2 * _MOST_SAMPLES
        even, half = np.linspace(nodes[0], nodes[-1], count), np.ptp(nodes) / (count - 1) / 2
        picks.append(np.searchsorted(nodes[:-1] + steps / 2, even))
        extent += [scale * (nodes[0] - half), scale * (nodes[-1] + half)]
    left, right, bottom, top = extent
    picture = values[np.ix_(*picks)].T
    return axes.imshow(
        picture, extent=(left, right, bottom, top), aspect="auto", interpolation="none", **shading
    )


def _outline(axes: Axes, section: Section, scale: float) -> None:
    """Of the metal, and halfway up the range of indices: more levels would draw one step twice."""
    metal = np.isnan(section.index)
    for values in (metal.astype(float), np.ma.masked_array(section.index, metal)):
        if (low := values.min()) + 0.05 < (high := values.max()):
            line: dict[str, Any] = {"colors": "white", "linewidths": 0.3, "alpha": 0.7}
            axes.contour(scale * section.u, scale * section.v, values.T, [(low + high) / 2], **line)


def _name_layers(axes: Axes, spec: Spec, section: Section, scale: float, height_inch: float) -> None:
    faces = np.clip([-np.inf, *spec.interfaces, np.inf], section.v[0], section.v[-1])
    for layer, low, high in zip(spec.stack, faces[:-1], faces[1:], strict=True):
        if (high - low) / np.ptp(section.v) * height_inch > 0.7 * canvas.em_inch():
            name, place = shortened(layer.material, 12), axes.get_yaxis_transform()
            axes.text(
                0.02,
                scale * (low + high) / 2,
                name,
                transform=place,
                size="x-small",
                va="center",
                in_layout=False,
            )


def _data(sections: Sequence[Section], peak: float) -> dict[str, np.ndarray]:
    blocks = [
        (
            np.full(section.index.size, section.plane),
            np.repeat(section.u, section.v.size),
            np.tile(section.v, section.u.size),
            section.index.ravel(),
            np.full(section.index.size, np.nan)
            if section.field is None
            else section.field.ravel() / (peak or 1),
        )
        for section in sections
    ]
    names = ("plane", "x_nm", "y_or_z_nm", "index", "relative_intensity")
    return dict(zip(names, map(np.concatenate, zip(*blocks, strict=True)), strict=True))
