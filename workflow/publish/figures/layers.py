"""The stack in a side view: the names of its layers, and a band for each that lies beyond the view."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from outcouple.solver.arrays import Floats
from outcouple.workflow.led.emission import Section
from outcouple.workflow.publish.figures import canvas
from outcouple.workflow.publish.labels import shortened, thickness_text
from outcouple.workflow.study import Spec
from outcouple.workflow.study.materials import central_permittivity

_MOST_OF_THE_HEIGHT = 0.55  # that the bands may take; with more layers, a remark names them
_BREAK = 0.3  # of a band's height


@dataclass(frozen=True)
class Band:
    """A layer that is drawn out of scale."""

    place: int
    low: float
    high: float
    """In the section's nm."""
    index: float
    text: str


def bands_beyond(spec: Spec, section: Section, height_inch: float) -> list[Band]:
    """Each is one line of text high. A finite layer in which the view ends has one too."""
    faces, last = _faces(spec), len(spec.stack) - 1
    below = [place for place in range(last, -1, -1) if faces[place + (place == 0)] < section.v[0]]
    above = [place for place in range(last + 1) if faces[place + (place < last)] > section.v[-1]]
    share = canvas.em_inch() / height_inch
    taken = share * (len(below + above) + _BREAK * (bool(below) + bool(above)))
    if taken > _MOST_OF_THE_HEIGHT:
        return []
    step, bands = float(share * np.ptp(section.v) / (1 - taken)), []
    for places, end, sign in ((below, section.v[0], -1), (above, section.v[-1], 1)):
        for count, place in enumerate(places):
            low, high = sorted(float(end + sign * step * (_BREAK + count + edge)) for edge in (0, 1))
            layer = spec.stack[place]
            permittivity = central_permittivity(spec, layer.material)
            index = np.nan if permittivity.real <= 0 else float(np.sqrt(permittivity).real)
            size = f"{thickness_text(layer.thickness)} of " if layer.thickness else ""
            rest = " in all" * bool(size and count == 0)
            bands.append(Band(place, low, high, index, size + shortened(layer.material, 20) + rest))
    return bands


def draw_bands(axes: Axes, shading: AxesImage, section: Section, scale: float, bands: Sequence[Band]) -> None:
    """Past a break in the z axis, whose ticks stay in the section."""
    if not bands:
        return
    ends = scale * section.v[[0, -1]]
    axes.set_yticks([tick for tick in axes.get_yticks() if ends[0] <= tick <= ends[1]])
    for band in bands:
        colour = tuple(shading.to_rgba(np.ma.masked_invalid([band.index]))[0])
        axes.axhspan(scale * band.low, scale * band.high, color=colour, lw=0)
        middle, across = scale * (band.low + band.high) / 2, axes.get_yaxis_transform()
        axes.text(0.5, middle, band.text, transform=across, ha="center", va="center_baseline", size="x-small")
    low, high = scale * min(own.low for own in bands), scale * max(own.high for own in bands)
    axes.set_ylim(min(low, ends[0]), max(high, ends[1]))


def beyond_the_view(spec: Spec, section: Section, bands: Sequence[Band]) -> Iterator[str]:
    faces = _faces(spec)
    if bands:
        yield "Past the white break, the layers are not to scale."
    elif (hidden := np.flatnonzero((faces[1:] < section.v[0]) | (faces[:-1] > section.v[-1]))).size:
        yield f"Beyond this view: {shortened(', '.join(spec.layer_names[place] for place in hidden), 80)}."


def name_layers(
    axes: Axes, spec: Spec, section: Section, scale: float, height_inch: float, bands: Sequence[Band]
) -> None:
    """Beside the frame, at a flat part. A name that would touch one of a thicker layer is left out."""
    faces = np.clip(_faces(spec), section.v[0], section.v[-1])
    room = 0.7 * canvas.em_inch() / height_inch * np.ptp(axes.get_ylim()) / scale
    places = {
        (band.low + band.high) / 2: band.place
        for band in bands
        if spec.stack[band.place].name and faces[band.place] == faces[band.place + 1]
    }
    is_whole = ~(np.ptp(section.index, axis=0) > 1e-3)  # the heights that nothing is etched at
    for place in np.argsort(-np.diff(faces))[: np.count_nonzero(np.diff(faces))]:
        rows = section.v[is_whole & (faces[place] < section.v) & (section.v < faces[place + 1])]
        for height in np.quantile(rows if rows.size > 1 else faces[place : place + 2], [0.5, 0.15, 0.85]):
            if all(abs(height - taken) > room for taken in places):
                places[float(height)] = int(place)
                break
    names = [shortened(spec.stack[own].name or spec.stack[own].material, 10) for own in places.values()]
    axes.secondary_yaxis("right").set_ticks(scale * np.array(list(places)), names, size="x-small")


def _faces(spec: Spec) -> Floats:
    return np.array([-np.inf, *spec.interfaces, np.inf])
