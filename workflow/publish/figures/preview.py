"""A design as it is described, before any grid or solve: two sections and a view with the well laid open."""

from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from outcouple.geometry import cross_section, region_at
from outcouple.solver.arrays import Bools, Floats, Ints
from outcouple.solver.materials import Optical
from outcouple.workflow.led.area import Area, whole_area
from outcouple.workflow.led.crystal_solids import followed_at, sag
from outcouple.workflow.led.device import Device, build_device
from outcouple.workflow.led.well import Well, dipole_well, is_whole
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.figures.cutaway import EMPTY, Cutaway
from outcouple.workflow.publish.labels import shortened
from outcouple.workflow.study import Spec
from outcouple.workflow.study.materials import given_materials

_PERIODS_SHOWN = 5  # of an infinite crystal
_SECTION_POINTS, _VOXELS = 600, 180  # a side
_MOST_DEPTH = 12  # in wavelengths, from the wells and the structure to an interface that is shown
_SHAPES = 0.35, 1.0  # the least and the most height over width
_DIELECTRICS = ("#9ECAE9", "#A8DDB5", "#F3E6A1", "#D4B9DA", "#5B9BC8", "#62B08A", "#C9A86A", "#A58AC4")
_STAR: dict[str, Any] = {
    "marker": "*",
    "ls": "",
    "color": canvas.VERMILION,
    "mec": "white",
    "mew": 0.3,
    "ms": 9,
}
_METALS = ("#8C8C8C", "#4D4D4D", "#BDBDBD")


@dataclass(frozen=True)
class Preview:
    spec: Spec

    @cached_property
    def _is_infinite(self) -> bool:
        return bool(self.spec.crystal and self.spec.crystal.count == "infinite")

    @cached_property
    def _device(self) -> Device[Optical]:
        return build_device(
            self.spec, given_materials(self.spec), _PERIODS_SHOWN if self._is_infinite else None
        )

    @cached_property
    def _well(self) -> Well:
        return dipole_well(self.spec, self._device)

    @cached_property
    def _points(self) -> Floats:
        """The dipoles, where they are no sheet."""
        is_sheet = self._well.outline or not (self.spec.emitter.positions or self._device.scene.solids)
        return self._well.sites[:0] if is_sheet else self._well.sites

    def _emits(self, depth: float, x: Floats, y: Floats) -> Bools:
        """[x, y]"""
        spec, points = self.spec, np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1)
        outline = () if self._is_infinite else self._well.outline
        area = Area(
            z=-depth, hosts=(spec.layer_at(depth),), outline=outline, dead_zone=spec.emitter.dead_zone
        )
        area = whole_area(spec, self._device, depth) if is_whole(spec) else area
        flat = points.reshape(-1, 2)
        alive = area.encloses(flat) if followed_at(spec, -depth) else area.emits(self._device.scene, flat)
        return np.asarray(alive.reshape(points.shape[:2]) & (not len(self._points)))

    def _height(self, depth: float, x: Floats, y: Floats) -> Floats:
        """[x, y]: the z of a well."""
        points = np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1).reshape(-1, 2)
        return -depth - sag(self.spec, self._device.scene, depth, points).reshape(x.size, y.size)

    @cached_property
    def _box(self) -> Floats:
        """[low or high, axis]: what is shown. It is square from above."""
        spec, bounds, wavelength = self.spec, self._device.scene.bounds(), self.spec.emitter.wavelength
        corners = np.vstack([self._well.sites, *([] if bounds is None else [bounds])])
        low, high = corners.min(axis=0), corners.max(axis=0)
        half = max(0.6 * (high - low)[:2].max(), wavelength / 2)
        half = 1.5 * max(spec.crystal.periods) if spec.crystal and self._is_infinite else half
        reach = _MOST_DEPTH * wavelength
        heights = [low[2], high[2], *(z for z in spec.interfaces if low[2] - reach < z < high[2] + reach)]
        bottom, top = min(heights), max(heights)
        margin = 0.12 * max(top - bottom, wavelength / 2)
        return np.column_stack([(low + high)[:2] / 2 + [[-half], [half]], [bottom - margin, top + margin]])

    @cached_property
    def _shape(self) -> float:
        width, _, height = np.ptp(self._box, axis=0)
        return float(np.clip(height / width, *_SHAPES))

    @cached_property
    def _colours(self) -> tuple[Ints, dict[str, str]]:
        """The place of each region's colour, and the colours by name. The well's is the last."""
        spec, library = self.spec, given_materials(self.spec)
        names = [next(name for name in library if library[name] == own) for own in self._device.materials]
        kinds = cycle(_DIELECTRICS), cycle(_METALS)
        colours = {names[len(spec.stack) - 1]: "#FFFFFF"} if self._is_open else {}
        for name in names:
            colours[name] = colours.get(name) or next(kinds[library[name].is_metal(spec.emitter.wavelength)])
        return np.array([list(colours).index(name) for name in names]), colours

    @property
    def _is_open(self) -> bool:
        return not self._device.top_medium.is_metal(self.spec.emitter.wavelength)

    @cached_property
    def _palette(self) -> Floats:
        return np.array([to_rgb(own) for own in (*self._colours[1].values(), canvas.VERMILION)])

    @cached_property
    def _planes(self) -> tuple[float, float]:
        """The y of the side view, through the structure's middle; and the z of the view from above."""
        if not (solids := self._device.scene.solids):
            return float(self._well.sites[0, 1]), float(self._well.sites[0, 2])
        centres = np.array(solids[-1].offsets) + solids[-1].shape.centre
        # Of two rows that are equally near, the far one, so that the cut lays the well open.
        _, y, z = centres[np.argmin(abs(centres[:, 1] - 1e-3))].tolist()
        low, high = solids[-1].bounds()[:, 2]
        return y, next((-depth for depth in self.spec.emitter.depth if low < -depth < high), z)

    def _axes(self, *counts: int) -> list[Floats]:
        low, high = self._box
        return [a + (np.arange(n) + 0.5) / n * (b - a) for a, b, n in zip(low, high, counts, strict=True)]

    def figure(self, title: str) -> Figure:
        figure = canvas.new_figure(0.44 * canvas.width_inch() * (1 + self._shape), 8)
        grid = figure.add_gridspec(2, 2, height_ratios=(self._shape, 1), width_ratios=(1, 1.25))
        side, above = (figure.add_subplot(grid[row, 0]) for row in range(2))
        shown = self._sections(side, above) | self._view(figure.add_subplot(grid[:, 1]))
        names = (*(shortened(name, 24) for name in self._colours[1]), "emitting well")
        patches = [
            Patch(fc=own, ec=canvas.GREY, lw=0.4, label=name)
            for place, (name, own) in enumerate(zip(names, self._palette, strict=True))
            if place in shown or place == len(names) - 1
        ]
        canvas.legend_above(figure, patches, title=canvas.wrapped(title, canvas.width_inch()))
        return figure

    def _sections(self, side: Axes, above: Axes) -> set[int]:
        """Returns the places of the colours that it draws, as `_view` does."""
        (x, y, z), (row, height) = self._axes(*[_SECTION_POINTS] * 3), self._planes
        scene, places = self._device.scene, self._colours[0]
        upright, level = places[cross_section(scene, x, row, z)], places[cross_section(scene, x, y, height)]
        for depth in self.spec.emitter.depth:
            is_near = abs(z - self._height(depth, x, np.array([row]))) < np.ptp(z) / (150 * self._shape)
            upright[self._emits(depth, x, np.array([row])) & is_near] = -1
            if depth == -height and not followed_at(self.spec, height):
                level[self._emits(depth, x, y)] = -1
        unit, scale = ("µm", 1e-3) if np.ptp(x) > 1500 else ("nm", 1.0)
        for axes, values, axis, cut in (
            (side, upright, 2, f"(a) Section at y = {round(row, 1) + 0.0:g}"),
            (above, level, 1, f"(b) Section at z = {round(height, 1) + 0.0:g}"),
        ):
            left, right, bottom, top = scale * self._box[:, [0, axis]].T.ravel()
            axes.imshow(
                self._palette[values.T], extent=(left, right, bottom, top), origin="lower", aspect="auto"
            )
            axes.plot(*scale * self._points[:, [0, axis]].T, **_STAR)
            axes.set_box_aspect(self._shape if axis == 2 else 1)
            axes.set(
                xlabel=f"x ({unit})", ylabel=f"{'xyz'[axis]} ({unit})", title=f"{cut} nm".replace("-", "−")
            )
            axes.ticklabel_format(style="plain", useOffset=False)
        return set(np.union1d(upright, level).tolist())

    def _view(self, axes: Axes) -> set[int]:
        counts = _VOXELS, _VOXELS, round(self._shape * _VOXELS)
        x, y, z = self._axes(*counts)
        voxels = self._colours[0][
            region_at(self._device.scene, np.stack(np.meshgrid(x, y, z, indexing="ij"), -1))
        ]
        voxels[(voxels == 0) & self._is_open] = EMPTY
        well = len(self._palette) - 1
        for depth in sorted(self.spec.emitter.depth, reverse=True):
            planes = np.argmin(abs(z - self._height(depth, x, y)[..., None]), axis=2)
            i, j = np.nonzero(self._emits(depth, x, y))
            voxels[i, j, planes[i, j]] = well
        is_cut = np.outer(np.arange(_VOXELS) >= _VOXELS // 2, y < self._planes[0])
        voxels[is_cut[..., None] & (np.arange(z.size) > planes[..., None])] = EMPTY
        view, (width, _, height) = Cutaway(voxels), np.ptp(self._box, axis=0)
        axes.imshow(view.picture(self._palette), extent=view.extent, origin="lower")
        dipoles = view.projected((self._points - self._box[0]) / (width, width, height) * counts)
        axes.plot(*dipoles.T, **_STAR)
        stretch = self._shape * width / height
        scale = f"\nHeights are drawn {stretch:.2g} times their size" * bool(abs(stretch - 1) > 0.05)
        axes.set_title("(c) One quarter is cut away down to the well" + scale)
        axes.set_axis_off()
        return set(np.unique(voxels).tolist())
