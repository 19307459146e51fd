"""How an array of pixels is imaged, and where that image is sharpest."""

import math

import numpy as np

from outcouple.geometry import Scene
from outcouple.solver import Imaging
from outcouple.solver.arrays import Floats
from outcouple.workflow.engines.fdtd.block import Block
from outcouple.workflow.led.emission import PIXEL_POWERS
from outcouple.workflow.study.materials import central_permittivity, is_transparent

_HEIGHTS_PER_PITCH = 16
_SPARE_HEIGHTS = 8  # beyond the structure, at each end


def array_imaging(block: Block, scene: Scene) -> Imaging | None:
    """Of the lit cell and of all nine, at every height where the light may seem to come from."""
    spec, whole, bounds = block.spec, block.whole, scene.bounds()
    if not (spec.mesa and spec.mesa.pitch) or bounds is None:
        return None
    is_below = whole.objective_power == "bottom" or not is_transparent(whole, whole.stack[-1].material)
    lowest = -math.fsum(spec.thicknesses) if is_below else -max(spec.mesa.depth, *spec.emitter.depth)
    step = spec.mesa.pitch / _HEIGHTS_PER_PITCH
    first, last = math.floor(lowest / step), math.ceil(round(bounds[1, 2] / step, 6))
    heights = step * np.arange(first - _SPARE_HEIGHTS, last + _SPARE_HEIGHTS + 1)
    aperture = None
    if (block.first > 0) if is_below else (block.last < len(block.slabs) - 1):
        # Steeper waves do not get out of the incoherent layer.
        outside = central_permittivity(whole, whole.stack[0 if is_below else -1].material)
        aperture = round(math.sqrt(max(outside.real, 1)), 3)
    widths = spec.mesa.pitch, 3 * spec.mesa.pitch
    return Imaging(widths, tuple(heights.tolist()), "bottom" if is_below else "top", aperture)


def in_focus(pixel: Floats, neighbours: Floats, weights: Floats) -> dict[str, Floats]:
    """From their spectra [wavelength, height], those at the one height where the crosstalk is least."""
    dark, lit = weights @ neighbours, weights @ pixel
    shares = dark / np.maximum(dark + lit, 1e-300)
    middle = int(np.clip(np.argmin(shares), 1, shares.size - 2))
    below, at, above = shares[middle - 1 : middle + 2]
    # The vertex of the parabola through these three, and Lagrange's weights for it.
    t = float(np.clip((below - above) / max(2 * (below - 2 * at + above), 1e-12), -1, 1))
    blend = np.array([t * (t - 1) / 2, 1 - t**2, t * (t + 1) / 2])
    spectra = (own[:, middle - 1 : middle + 2] @ blend for own in (pixel, neighbours))
    return dict(zip(PIXEL_POWERS, spectra, strict=True))
