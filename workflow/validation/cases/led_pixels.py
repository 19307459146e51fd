"""Pixels in arrays, and their lenses."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from outcouple.workflow.validation.cases import led_values as known
from outcouple.workflow.validation.cases.led_studies import Row, Solve, reference_study, relative

_ON_AXIS = {"orientation": "x", "positions": [["0 nm", "0 nm"]]}
_NO_BAR = {"error_estimate": False}
_EPOXY = 1.5


def _imaged(width: float, steepest: float) -> float:
    """The power in a square of an x dipole's focused image. The width is in radians of phase.

    These are the integrals of Richards and Wolf, Proc. R. Soc. A 253 (1959) 358, for a uniform medium.
    """
    from scipy.special import jv

    theta, places = (np.arange(2000) + 0.5) * steepest / 2000, width * ((np.arange(200) + 0.5) / 200 - 0.5)
    cos, sin, radii = np.cos(theta), np.sin(theta), np.linspace(0, width, 400)
    waves = np.sqrt(cos) * sin
    even, odd = (jv(n, np.outer(radii, sin)) @ (waves * (1 + sign * cos)) for n, sign in ((0, 1), (2, -1)))
    # The cross term of the two goes as cos 2φ, which has no mean over a square.
    profile = np.interp(np.hypot(places, places[:, None]), radii, even**2 + odd**2)
    return float(profile.mean() * width**2)


def _crosstalk(pitch: float, steepest: float) -> float:
    own, nine = (_imaged(2 * np.pi * _EPOXY / 460 * cells * pitch, steepest) for cells in (1, 3))
    return 1 - own / nine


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
    exact = _crosstalk(400, np.pi / 2)
    yield relative("invisible neighbours: crosstalk", summary["crosstalk"], exact, 0.005 * loose)
    on_wafer = [("air", None), ("epoxy", 100_000), *uniform[1:]]
    summary = solve(study(on_wafer, 120, mesa=hidden, objective="bottom")).summary
    exact = _crosstalk(400, math.asin(1 / _EPOXY))
    yield relative(
        "the same from below, through a wafer: crosstalk", summary["crosstalk"], exact, 0.005 * loose
    )
    if quick:
        return

    mesas = [("sapphire", None), ("GaN", 300), ("air", None)]
    shares = []
    for pitch in (480, 720, 1080):
        bare = {"shape": "square", "width": "360 nm", "depth": "300 nm", "pitch": f"{pitch} nm"}
        summary = solve(reference_study(mesas, 150, 20, mesa=bare)).summary
        shares.append((pitch, summary["crosstalk"], summary["crosstalk_error"]))
        yield Row(f"bare mesas, a pitch of {pitch}: crosstalk", summary["crosstalk"], 0.0, math.inf)
    for (near, more, first), (far, less, second) in pairwise(shares):
        label = f"bare mesas: from {near} to {far}, crosstalk falls by more than its bars"
        yield Row(label, more - less > math.hypot(first, second), 1, 0)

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
