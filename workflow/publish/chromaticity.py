"""The colour of the light that leaves, for the CIE 1931 2° observer."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from types import ModuleType

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Emission
from outcouple.workflow.optical_data.spectrum import Spectrum

_VISIBLE_NM = 380, 780
_SAMPLES = 1001
_STEP_DEG, _STEEPEST_DEG = 2, 80  # nearer the horizon there is too little light for a colour
COLUMNS = ("design", "structure", "side", "theta_deg", "x", "y", "u_prime", "v_prime", "shift")


@dataclass(frozen=True)
class Colours:
    """The first row is that of all the side's light, and has no angle. The second is along the normal."""

    theta_deg: Floats
    xy: Floats  # [row, 2]
    uv: Floats  # CIE 1976

    @property
    def shift(self) -> Floats:
        """Δu′v′ from the normal, or from the first angle that has light."""
        lit = np.flatnonzero(np.isfinite(self.uv[1:, 0]))
        return np.asarray(np.linalg.norm(self.uv - (self.uv[1 + lit[0]] if lit.size else np.nan), axis=1))


@cache
def colour_science() -> ModuleType:
    """Its import changes how NumPy prints, and warns of optional packages."""
    with np.printoptions(), warnings.catch_warnings(action="ignore"):
        import colour
    return colour


def colours(spectrum: Spectrum, wavelengths: Floats, emission: Emission, side: str) -> Colours | None:
    """`wavelengths` are those of the emission's powers. Light that is mostly invisible has no colour."""
    fine = spectrum.wavelengths(_SAMPLES)
    density = spectrum(fine)
    seen = density * ((fine >= _VISIBLE_NM[0]) & (fine <= _VISIBLE_NM[1]))
    if seen.sum() < density.sum() / 2:
        return None
    angles, powers = [np.nan], [np.interp(fine, wavelengths, emission.powers[side])]
    if spectra := emission.spectra_of(side):
        angles += range(0, _STEEPEST_DEG + 1, _STEP_DEG)
        at_angles = np.array([np.interp(angles[1:], spectra.theta_deg, row) for row in spectra.intensity])
        powers += [np.interp(fine, spectra.wavelength_nm, column) for column in at_angles.T]
        if side == "top" and emission.pattern and emission.pattern.blur_deg:
            # Few random samples fall near the normal, and it has been solved on its own.
            powers[1] = np.interp(fine, wavelengths, emission.powers["normal"])
    colour = colour_science()
    observer = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"]
    matching = np.array([np.interp(fine, observer.wavelengths, own) for own in observer.values.T])
    xyz = np.maximum(powers, 0) * seen @ matching.T
    is_lit = xyz.sum(axis=1) > 1e-9 * xyz.sum(axis=1).max()
    xy = np.where(is_lit[:, None], colour.XYZ_to_xy(xyz), np.nan)
    return Colours(np.array(angles), xy, np.where(is_lit[:, None], colour.xy_to_Luv_uv(xy), np.nan))


def design_colours(result: DesignResult) -> Iterator[tuple[str, str, Colours]]:
    """With their structure and side."""
    for structure, emission in result.structures.items():
        for side in emission.lit_sides:
            if found := colours(result.design.spec.emitter.emission, result.wavelengths, emission, side):
                yield structure, side, found


def colour_table(results: Iterable[DesignResult]) -> dict[str, list[object]]:
    rows = [
        (result.design.name, structure, side, *row)
        for result in results
        for structure, side, own in design_colours(result)
        for row in np.column_stack([own.theta_deg, own.xy, own.uv, own.shift]).tolist()
    ]
    return {name: [row[place] for row in rows] for place, name in enumerate(COLUMNS)}
