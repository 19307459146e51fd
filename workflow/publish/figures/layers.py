"""The stack in a side view: the names of its layers, and bands for those that lie beyond the view."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from outcouple.solver.arrays import Floats
from outcouple.workflow.led.emission import Section
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.labels import shortened
from outcouple.workflow.publish.stack_words import Part, listed, parts_of, thickness_text
from outcouple.workflow.study import Spec
from outcouple.workflow.study.materials import central_permittivity

_MOST_OF_THE_HEIGHT = 0.55  # that the bands may take; with more, a remark lists the layers
_BREAK = 0.3  # of a band's height
_FAR = 5  # heights of the view, beyond which the surface is no useful origin


@dataclass(frozen=True)
class Band:
    """A part of the stack that is drawn out of scale, one line of text high."""

    low: float
    high: float
    """In the section's nm."""
    indices: tuple[float, ...]
    """Of its stripes, from the bottom; NaN for a metal."""
    text: str


def origin_of(spec: Spec, section: Section) -> tuple[float, str]:
    """The z from which a side view's heights count, and what lies there."""
    place = int(np.searchsorted(spec.interfaces, section.v[-1])) - 1
    if place < 0 or -section.v[-1] < _FAR * np.ptp(section.v):
        return 0.0, "the surface"
    return spec.interfaces[place], f"the bottom of {shortened(spec.layer_names[place + 1], 30)}"


@dataclass(frozen=True)
class SideView:
    spec: Spec
    section: Section
    """Its heights count from `origin`."""
    origin: float
    height_inch: float
    may_break: bool

    @cached_property
    def _parts(self) -> list[Part]:
        return parts_of(self.spec)

    @cached_property
    def _faces(self) -> Floats:
        """Of the parts."""
        faces = np.array([-np.inf, *self.spec.interfaces, np.inf]) - self.origin
        return np.asarray(faces[np.cumsum([0, *(len(own.layers) * own.copies for own in self._parts)])])

    @cached_property
    def _ends(self) -> list[int]:
        """The places of the lowest and the highest part in view."""
        return [int(place) - 1 for place in np.searchsorted(self._faces, self.section.v[[0, -1]])]

    @property
    def _hidden(self) -> tuple[list[Part], list[Part]]:
        """Below the view and above it, each from the bottom."""
        return self._parts[: self._ends[0]], self._parts[self._ends[1] + 1 :]

    @cached_property
    def bands(self) -> list[Band]:
        """Before the hidden parts comes the rest of the one in which the view ends."""
        (below, above), v = self._hidden, self.section.v
        sides = [
            ([self._parts[place], *parts], end, sign)
            for parts, place, end, sign in zip(
                (below[::-1], above), self._ends, v[[0, -1]], (-1, 1), strict=True
            )
            if parts
        ]
        share = canvas.em_inch() / self.height_inch
        taken = share * sum(len(parts) + _BREAK for parts, *_ in sides)
        if not self.may_break or taken > _MOST_OF_THE_HEIGHT:
            return []
        step, bands = share * np.ptp(v) / (1 - taken), []
        for parts, end, sign in sides:
            for count, part in enumerate(parts):
                low, high = sorted(float(end + sign * step * (_BREAK + count + edge)) for edge in (0, 1))
                indices = tuple(self._index(own.material) for own in part.layers)
                bands.append(Band(low, high, indices * min(part.copies, 2), _label(part, is_rest=count == 0)))
        return bands

    def _index(self, material: str) -> float:
        permittivity = central_permittivity(self.spec, material)
        return float(np.sqrt(permittivity).real) if permittivity.real > 0 else np.nan

    def remarks(self) -> Iterator[str]:
        if self.bands:
            yield "Past the white break, the layers are not to scale."
            return
        for parts, where in zip(self._hidden, ("Below", "Above"), strict=True):
            if parts:
                yield f"{where} this view{', from the bottom' * (len(parts) > 1)}: {listed(parts)}."

    def draw_bands(self, axes: Axes, shading: AxesImage, scale: float) -> None:
        """Past a break in the z axis, whose ticks stay in the section."""
        if not self.bands:
            return
        ends = scale * self.section.v[[0, -1]]
        axes.set_yticks([tick for tick in axes.get_yticks() if ends[0] <= tick <= ends[1]])
        for band in self.bands:
            colours = shading.to_rgba(np.ma.masked_invalid(band.indices))
            edges = scale * np.linspace(band.low, band.high, len(colours) + 1)
            for colour, low, high in zip(colours, edges, edges[1:], strict=False):
                axes.axhspan(low, high, color=tuple(colour), lw=0)
        low, high = scale * min(own.low for own in self.bands), scale * max(own.high for own in self.bands)
        axes.set_ylim(min(low, ends[0]), max(high, ends[1]))

    def name_layers(self, axes: Axes, scale: float) -> None:
        """Beside the frame, at a flat part. A name that would touch one of a thicker layer is left out."""
        v = self.section.v
        faces = np.clip(self._faces, v[0], v[-1])
        room = 0.7 * canvas.em_inch() / self.height_inch * np.ptp(axes.get_ylim()) / scale
        names = {(band.low + band.high) / 2: band.text for band in self.bands}
        is_whole = ~(np.ptp(self.section.index, axis=0) > 1e-3)  # the heights that nothing is etched at
        for place in np.argsort(-np.diff(faces))[: np.count_nonzero(np.diff(faces))]:
            rows = v[is_whole & (faces[place] < v) & (v < faces[place + 1])]
            for height in np.quantile(rows if rows.size > 1 else faces[place : place + 2], [0.5, 0.15, 0.85]):
                if all(abs(height - taken) > room for taken in names):
                    names[float(height)] = _name(self._parts[place])
                    break
        beside = axes.secondary_yaxis("right")
        beside.set_ticks(scale * np.array(list(names)), list(names.values()), size="x-small")


def _name(part: Part) -> str:
    if part.copies > 1:
        return f"{part.copies} × {shortened('/'.join(layer.material for layer in part.layers), 12)}"
    return shortened(part.layers[0].name or part.layers[0].material, 10)


def _label(part: Part, is_rest: bool) -> str:
    if not (thickness := part.copies * sum(layer.thickness or 0 for layer in part.layers)):
        return _name(part)
    if is_rest:
        return f"{thickness_text(thickness)} in all"
    return _name(part) + f", {thickness_text(thickness)}" * (part.copies == 1)
