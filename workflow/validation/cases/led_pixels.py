"""Pixels in arrays, and their lenses."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from outcouple.workflow.validation.cases import led_values as known
from outcouple.workflow.validation.cases.led_studies import Row, Solve, reference_study, relative

_ON_AXIS = {"orientation": "x", "positions": [["0 nm", "0 nm"]]}
_NO_BAR = {"error_estimate": False}


def _through_a_square(width: float, height: float) -> float:
    """The share of an x dipole's power. In a uniform medium its mean flux is radial at any distance."""
    x, y = width * ((np.indices((400, 400)) + 0.5) / 400 - 0.5)
    squared = x**2 + y**2 + height**2
    return float(3 / (8 * np.pi) * width**2 * np.mean((1 - x**2 / squared) * height / squared**1.5))


def pixels(solve: Solve, quick: bool) -> Iterator[Row]:
    cell, loose = (20, 4) if quick else (10, 1)
    # Every part of this array has the index of what is round it.
    hidden = {
        "shape": "hexagonal",
        "width": "240 nm",
        "depth": "160 nm",
        "pitch": "400 nm",
        "filler": "epoxy",
    }
    hidden_lens = {"lens": {"material": "epoxy", "width": "400 nm", "height": "114 nm"}}
    uniform = [("epoxy", None), ("epoxy", 200), ("epoxy", None)]
    study = partial(reference_study, cell=cell, emitter=_ON_AXIS, simulation=_NO_BAR)
    summary = solve(study(uniform, 120, mesa=hidden | hidden_lens)).summary
    yield relative("invisible neighbours: enhancement", summary["enhancement"], 1.0, 0.002 * loose)
    own, nine = (_through_a_square(width, 120 + 114 + 46) for width in (400, 1200))
    yield relative("invisible neighbours: crosstalk", summary["crosstalk"], 1 - own / nine, 0.005 * loose)
    if quick:
        return

    ball = {
        "cap": {"width": "0 nm", "height": "300 nm"},
        "material": "GaN",
        "position": ["0 nm", "0 nm", "-300 nm"],
    }
    listed = _NO_BAR | {"wavelengths": [f"{own} nm" for own in known.WAVELENGTHS]}
    result = solve(study([("air", None), ("air", 300), ("air", None)], 150, solids=[ball], simulation=listed))
    assert result.crystal
    for wavelength, mie in zip(known.WAVELENGTHS, known.SPHERE_PURCELL["centre"], strict=True):
        purcell = result.crystal.powers["purcell"][np.searchsorted(result.wavelengths, wavelength)]
        yield relative(f"a cap closed to a ball: purcell at {wavelength:g} nm", purcell, mie, 0.015)
