"""Cross-sections of the voxelized device, beside the field of its well or of one dipole."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.image import AxesImage

from outcouple.solver.arrays import Floats
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Section
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.canvas import VERMILION, Panel, Plot
from outcouple.workflow.publish.figures.layers import SideView, origin_of
from outcouple.workflow.study import Spec

_MOST_SAMPLES = 400  # along an axis: what a panel shows at 300 dpi
_MOST_SAMPLES_LISTED = 160  # keeps the CSV file near a megabyte
_DECADES, _BRIGHT_QUANTILE = 4, 0.995
_METAL = "#8C8C8C"


def cross_section_plot(
    result: DesignResult, sections: Sequence[Section], into: SubFigure | None = None
) -> Plot | None:
    if not sections:
        return None
    spec, listed = result.design.spec, [_thinned(section, _MOST_SAMPLES_LISTED) for section in sections]
    origin, at_origin = origin_of(spec, sections[0])
    sections = [_from_height(_thinned(section, _MOST_SAMPLES), origin) for section in sections]
    fields = [section.field for section in sections if section.field is not None]
    unit, scale = ("µm", 1e-3) if max(np.ptp(section.u) for section in sections) > 1500 else ("nm", 1.0)
    true_shapes = [float(np.ptp(section.v) / np.ptp(section.u)) for section in sections]
    shapes = [min(max(shape, 0.4), 0.6 if into else 1.5) for shape in true_shapes]
    columns = 2 if fields else 1
    side = (canvas.width_inch() - 10 * canvas.em_inch()) / (columns if into else 2)
    figure = into or canvas.new_figure(side * (sum(shapes) + 0.05), 5.7 + len(sections))
    grid = figure.subplots(
        len(sections), columns, sharex=True, sharey="row", squeeze=False, height_ratios=shapes
    )
    stack = SideView(spec, sections[0], origin, side * shapes[0], may_break=not fields)
    indices = np.concatenate(
        [*(own.index.ravel() for own in sections), *(own.indices for own in stack.bands)]
    )
    blues = canvas.part_of("Blues", 0.62).with_extremes(bad=_METAL)
    shading = {"cmap": blues, "vmin": np.nanmin(indices, initial=1), "vmax": np.nanmax(indices, initial=1.1)}
    # The field at the dipole itself grows without limit as cells shrink, and would leave all else dark.
    peak = max((float(np.quantile(field, _BRIGHT_QUANTILE)) for field in fields), default=0.0)

    lettered = []
    for row, (panels, section) in enumerate(zip(grid, sections, strict=True)):
        left, right = panels[0], panels[-1]
        for axes in panels:
            axes.set_box_aspect(shapes[row])
            axes.locator_params(nbins=5 if canvas.is_wide() else 4)
        device = _show(left, section, section.index, scale, **shading)
        left.set_ylabel(f"{section.plane[1]} ({unit})")
        cut = _cut_text(section)
        view = "from the side" if section.plane == "xz" else "from above"
        lettered.append(Panel(left, cut, f"The refractive index {view}{f', at {cut}' * bool(cut)}."))
        if section.field is not None and peak > 0:
            level = np.log10(np.maximum(section.field / peak, 10.0**-_DECADES))
            field = _show(right, section, level, scale, vmin=-_DECADES, vmax=0)
            lettered.append(Panel(right, text="The field in that plane."))
            _outline(right, section, scale)
            _mark_the_source(right, spec, section, scale)
            if row == 0:
                canvas.colour_bar(field, right, "log₁₀ |E|² (relative)", range(-_DECADES, 1))
        if row == 0:
            canvas.colour_bar(device, left, "Refractive index")
        _mark_the_source(left, spec, section, scale)
        if section.plane == "xz":
            stack.draw_bands(left, device, scale)
            stack.name_layers(right, scale)
    for axes in grid[-1]:
        axes.set_xlabel(f"x ({unit})")

    remarks = [*_source_remarks(sections, spec, bool(fields))]
    if np.isnan(indices).any():
        remarks.append("Grey: metal.")
    if not fields:
        remarks += stack.remarks()
    if fields and spec.crystal and spec.crystal.count == "infinite":
        remarks.append("This is the finite crystal that gives the Purcell factor.")
    if stack.bands or not np.allclose(shapes, true_shapes, rtol=0.05):
        remarks.append("The two axes differ in scale.")
    caption = f"z is the height over {at_origin}." + " White lines outline the device." * bool(fields)
    title = "Geometry" + " and field" * bool(fields)
    return Plot(
        "cross_sections", title, caption, figure, _data(listed, peak), (" ".join(remarks),), (), lettered
    )


def _nm(length: float) -> str:
    return f"{round(length, 1) + 0.0:g} nm".replace("-", "−")


def _cut_text(section: Section) -> str:
    return "" if section.cut is None else f"{'y' if section.plane == 'xz' else 'z'} = {_nm(section.cut)}"


def _off_the_cut(section: Section) -> float:
    """How far the source is above the plane, or behind it."""
    return 0.0 if section.cut is None or section.source is None else round(section.source - section.cut, 1)


def _mark_the_source(axes: Axes, spec: Spec, section: Section, scale: float) -> None:
    depths = spec.emitter.depth
    for z in () if section.sheet is None else section.sheet + depths[0] - np.array(depths):
        if section.v[0] < z < section.v[-1]:
            axes.axhline(z * scale, color=VERMILION, ls="--", lw=0.8 / len(depths) ** 0.5)
    if section.dipole:
        inks = (
            {"mfc": "white", "mec": VERMILION}
            if _off_the_cut(section)
            else {"mfc": VERMILION, "mec": "white"}
        )
        axes.plot(*np.multiply(section.dipole, scale), "*", mew=0.5, ms=7, **inks)  # type: ignore[arg-type]


def _source_remarks(sections: Sequence[Section], spec: Spec, has_field: bool) -> Iterator[str]:
    first = sections[0]
    source = "one dipole" if first.dipole else "the whole well's dipoles"
    source += f" along {' and '.join(first.axis)}" * bool(first.axis)
    yield f"{f'The field is that of {source}, at' if has_field else 'At'} λ = {_nm(spec.emitter.wavelength)}."
    if first.sheet is not None:
        yield f"Dashed: the well{'s' * (len(spec.emitter.depth) > 1)}."
    for section in sections:
        if section.dipole and (gap := _off_the_cut(section)):
            where = ("in front of", "behind") if section.plane == "xz" else ("below", "above")
            yield f"Open star: the dipole, {_nm(abs(gap))} {where[gap > 0]} the cut."
    if any(section.dipole and not _off_the_cut(section) for section in sections):
        yield "Filled star: the dipole" + ", in the cut" * (len(sections) > 1) + "."


def _thinned(section: Section, most: int) -> Section:
    across, up = (slice(None, None, math.ceil(own.size / most)) for own in (section.u, section.v))
    field = None if section.field is None else section.field[across, up]
    return replace(
        section, u=section.u[across], v=section.v[up], index=section.index[across, up], field=field
    )


def _from_height(section: Section, origin: float) -> Section:
    def moved(z: float | None) -> float | None:
        return None if z is None else z - origin

    if section.plane == "xy":
        return replace(section, cut=moved(section.cut), source=moved(section.source))
    dipole = section.dipole and (section.dipole[0], section.dipole[1] - origin)
    return replace(section, v=section.v - origin, dipole=dipole, sheet=moved(section.sheet))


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
