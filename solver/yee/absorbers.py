"""The per-axis tables of the update: inverse steps and absorber filters.

A PML stretches an axis by s = κ + σ / (α - iω). Dividing by s is a first-order filter in time, here by the
bilinear transform, which is second order and keeps the grid's Courant limit:

    out = gain · in + ψ,    ψ ← decay · ψ + feed · in.

A CPML filters the two derivatives along its axis. A UPML is a uniaxial medium: it filters the two tangential
components of the curl by 1/s, and the normal one by s.
"""

from collections.abc import Iterator

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.yee.axis import Axis
from outcouple.solver.yee.boundaries import Absorber

# The lines of a table, as the kernels number them.
INVERSE, DECAY, FEED, GAIN, NORMAL_DECAY, NORMAL_FEED, NORMAL_GAIN = range(7)
LINES = 7


def is_uniaxial(axis: Axis) -> bool:
    return any(isinstance(face, Absorber) and face.kind == "upml" for face in axis.faces)


def filtered_ends(axis: Axis) -> tuple[int, int]:
    """How many cells at each end are PML."""
    low, high = (f.cells if isinstance(f, Absorber) and f.kind != "lossy" else 0 for f in axis.faces)
    return low, high


def _layers(axis: Axis, staggered: bool) -> Iterator[tuple[int, Absorber, Floats, float]]:
    """Each absorber's end, itself, the relative depth of every sample in it, and its thickness."""
    positions = axis.positions(np.arange(axis.size), staggered)
    for end, face in enumerate(axis.faces):
        if isinstance(face, Absorber):
            inner, outer = axis.nodes[axis.interior[end]], axis.nodes[-end]
            yield end, face, np.clip((positions - inner) / (outer - inner), 0, 1), abs(outer - inner)


def _filter(
    axis: Axis, staggered: bool, indices: tuple[float, float], omega: float, dt: float, *, divide: bool
) -> tuple[Floats, Floats, Floats]:
    sigma, kappa, alpha = np.zeros(axis.size), np.ones(axis.size), np.zeros(axis.size)
    for end, face, depth, thickness in _layers(axis, staggered):
        if face.kind != "lossy":
            peak = face.sigma * 0.8 * (face.grading + 1) * face.cells / (thickness * indices[end])
            sigma += peak * depth**face.grading
            kappa += (face.kappa - 1) * depth**face.grading
            alpha += face.alpha * omega * (1 - depth) * (depth > 0)
    plain = np.array([alpha + 2 / dt, alpha - 2 / dt])
    stretched = kappa * plain + sigma
    numerator, denominator = (plain, stretched) if divide else (stretched, plain)
    gain, decay = numerator[0] / denominator[0], -denominator[1] / denominator[0]
    feed = np.where(sigma > 0, numerator[1] / denominator[0] + decay * gain, 0)
    return np.where(sigma > 0, decay, 0), feed, gain


def axis_table(axis: Axis, indices: tuple[float, float], omega: float, dt: float) -> Floats:
    """[field, line, sample], E first. `indices` are the lowest refractive indices on the two faces."""
    table = np.zeros((2, LINES, axis.size))
    for lines, staggered in zip(table, (False, True), strict=True):
        lines[INVERSE] = dt * axis.inverse_widths(staggered)
        lines[[DECAY, FEED, GAIN]] = _filter(axis, staggered, indices, omega, dt, divide=True)
        if is_uniaxial(axis):
            lines[NORMAL_DECAY:] = _filter(axis, not staggered, indices, omega, dt, divide=False)
        else:  # The gain moves into the inverse step, which saves the kernels a load.
            lines[INVERSE] *= lines[GAIN]
            lines[FEED] /= lines[GAIN]
    return table


def added_loss(axis: Axis, staggered: bool, indices: tuple[float, float]) -> Floats:
    """Conductivity over permittivity in the lossy absorbers: a round trip at `sigma` = 1 keeps exp(-10)."""
    rate = np.zeros(axis.size)
    for end, face, depth, thickness in _layers(axis, staggered):
        if face.kind == "lossy":
            rate += 10 * face.sigma * (face.grading + 1) / (thickness * indices[end]) * depth**face.grading
    return rate
