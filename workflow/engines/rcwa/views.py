"""What a run records beside the budget: the light by direction, and by its place in the well."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from outcouple.solver import rcwa
from outcouple.solver.arrays import Array, Floats
from outcouple.solver.rcwa.convergence import effort
from outcouple.solver.rcwa.far_field import Rays, band_diagram
from outcouple.solver.rcwa.sampling import Points, Spectrum, Wavelengths, sobol

SIDES = ("bottom", "top")
THETA_DEG = np.linspace(0, 90, 46)
PHI_DEG = np.arange(0, 360, 3.0)
BAND_THETA_DEG = np.linspace(0, 90, 181)
# At an accuracy of 1%.
_NORMAL_SAMPLES, _MAP_SAMPLES = 256, 512
_MOST_NORMAL_COST = 6e12  # multiplications: a tenth of the budget's limit, whose last rungs take few samples
_BAND_STEP = 0.005  # of the wavelength
_MOST_BAND_ROWS = 61
_GROUP_INDEX = 2.5  # a line moves by one row while the wave vector moves by this many times the step


def normal(budget: rcwa.CrystalBudget, spectrum: Spectrum, accuracy: float) -> dict[str, Array]:
    """The intensity along the upward normal, with its errors from the wavelengths and from the orders."""
    drawn = Wavelengths(spectrum)
    count = 1 if drawn.is_line else 16 * math.ceil(_NORMAL_SAMPLES / 16 * min(math.sqrt(effort(accuracy)), 8))
    pairs, most = list(pairwise(budget.streams.solvers)), _MOST_NORMAL_COST * max(effort(accuracy), 1)
    solver, finer = [pairs[0], *(own for own in pairs if count * own[0].cost <= most)][-1]
    wavelengths, weights = drawn.draw((np.arange(count) + 0.5) / count)
    weights, few = weights / weights.sum(), slice(min(8, count - 1), None, 16)
    values, better = (
        rcwa.radiant_intensity(own, at, 0).sum(axis=1)
        for own, at in ((solver, wavelengths), (finer, wavelengths[few]))
    )
    rough = np.linalg.norm(weights[1:-1] * np.diff(values, 2)) / 2
    change = np.average(better - values[few], weights=weights[few]) / (1 - solver.orders / finer.orders)
    return {
        "normal_wavelengths": wavelengths,
        "normal": values,
        "normal_mean": np.array([weights @ values, rough, change]),
    }


def directions(budget: rcwa.CrystalBudget, accuracy: float) -> dict[str, Array]:
    """For each half-space that gets light."""
    solver, wavelengths, arrays = budget.streams.solvers[0], budget.wavelengths, {}
    lit = [side for side, name in enumerate(SIDES) if getattr(budget.powers, name) > 0]
    for side in lit:
        rays = Rays.of(solver, budget.streams.base.kept, side)
        arrays[f"{SIDES[side]}_pattern"] = rays.pattern(THETA_DEG, PHI_DEG).astype(np.float32)
        arrays[f"{SIDES[side]}_blur"] = np.array(rays.blur_deg)
        arrays[f"{SIDES[side]}_polarised"] = rays.polarised(wavelengths, THETA_DEG).astype(np.float32)
    if len(wavelengths) == 1 or not lit:
        return arrays
    low, high = wavelengths[[0, -1]]
    span = 2 * (high - low) / (high + low)
    rows = np.linspace(
        low,
        high,
        int(np.clip(span / _BAND_STEP * min(effort(accuracy), 4) ** 0.25, 4, _MOST_BAND_ROWS - 1)) + 1,
    )
    step = max(span / (len(rows) - 1), _BAND_STEP / 2)
    own = max(
        eps.imag / eps.real
        for sheet in solver.weights
        for eps in [complex(sheet.material.permittivity(rows.mean()))]
    )
    loss = max(1.2 * step - own, 0.0)
    azimuths = np.array([0, 180 / solver.crystal.lattice.folds])
    first, second = (
        band_diagram(solver, rows, BAND_THETA_DEG, phi, _GROUP_INDEX * step, loss) for phi in azimuths
    )
    for side in lit:
        arrays[f"{SIDES[side]}_bands"] = np.hstack([second[side, :, :0:-1], first[side]]).astype(np.float32)
    return arrays | {"band_wavelengths": rows, "band_azimuths": azimuths, "band_loss": np.array(loss)}


def site_powers(budget: rcwa.CrystalBudget, spectrum: Spectrum, sites: Floats, accuracy: float) -> Floats:
    """[site, bottom or top]. All sites share their samples, so the noise is mostly a common factor."""
    base, drawn = budget.streams.solvers[0], Wavelengths(spectrum)
    depths, powers = np.unique(-sites[:, 2]), np.zeros((len(sites), 2))
    if len(sites) == 1:
        return powers + 1
    count = 2 ** round(math.log2(max(32, _MAP_SAMPLES * min(effort(accuracy), 4) / math.sqrt(len(depths)))))
    for depth in depths:
        own = -sites[:, 2] == depth
        wells = replace(
            base.wells, depths=(depth,), positions=tuple(map(tuple, sites[own, :2].tolist())), dead_zone=0.0
        )
        solver = rcwa.BlochSolver(base.crystal, wells, base.orders, base.band, base.hardware)
        points = Points.of(sobol([0]).random(count), solver, drawn)
        leaving = solver.solve(points.wavelengths, points.bloch).leaving.sum(axis=(3, 4))
        powers[own] = np.tensordot(points.in_spectrum * points.in_zone, leaving, 1) * own.sum() / count
    return powers
