"""The material coefficients of a range of planes, for each distinct row.

With J and P of each pole in units of E (q and p), a step of E is

    q ← keep · q + drive · E - restore · p,    p ← p + q,    E ← E - loss · E + gain · dt curl H - Σ q.
"""

from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.errors import SetupError
from outcouple.solver.yee.absorbers import added_loss
from outcouple.solver.yee.domain import Domain

# `struct Pole` in cuda/cell.cu. Bit n of `held` is set if the row's n-th run of 2^`shift` cells has the pole.
POLE = np.dtype([("keep", "f4"), ("restore", "f4"), ("held", "u4"), ("shift", "i4")])
_RUNS, _LEAST_SHIFT = 32, 3  # A run is whole vectors on both back ends.


@dataclass(frozen=True, eq=False)
class Coefficients:
    rows: (
        Ints  # [plane, z, (distinct row, 2 × its poles + whether it is lossy, first pole, first memory row)]
    )
    gain: Floats  # [distinct row, component, y]
    loss: Floats  # likewise
    poles: Ints  # [pole of a distinct row, the four words of a POLE]
    drive: Floats  # [pole of a distinct row, component, y]
    memory_rows: Ints  # [plane + 1]: the first row of pole memory of each plane


def memory_rows_by_material(domain: Domain) -> Ints:
    """A Drude pole remembers q; a Lorentz pole p too."""
    return np.array([sum(1 + (p.resonance > 0) for p in m.poles) for m in domain.medium.materials], int)


def coefficients(domain: Domain, planes: Ints, row_length: int) -> Coefficients:
    medium, dt = domain.medium, domain.dt
    electric = [c for c in domain.components if c < 3]
    stored = [planes.clip(0, domain.axes[0].size - 1), *(np.arange(axis.size) for axis in domain.axes[1:])]
    i, j, k = (np.minimum(index, n - 1) for index, n in zip(stored, domain.grid.shape, strict=True))

    # Rows differ by what is in them, and by their depth in a lossy absorber.
    rates = [
        np.array([added_loss(axis, a == c, domain.face_indices(a))[stored[a]] for c in electric]).T
        for a, axis in enumerate(domain.axes)
    ]
    (rate_x, class_x), (rate_z, class_z) = (np.unique(rates[a], axis=0, return_inverse=True) for a in (0, 2))
    kinds = (len(medium.weights), len(rate_x), len(rate_z))
    keys = np.ravel_multi_index((medium.row_of[np.ix_(i, k)], class_x.reshape(-1, 1), class_z.ravel()), kinds)
    distinct, row = np.unique(keys, return_inverse=True)
    row = row.reshape(keys.shape)
    number, in_x, in_z = np.unravel_index(distinct, kinds)
    table, place = medium.rows(number)
    weights = table[:, electric][..., j][place]
    rate = (rate_x[in_x] + rate_z[in_z])[:, :, None] + rates[1].T

    def mixed(values: list[float]) -> Floats:
        return np.asarray(np.einsum("rcmy,m->rcy", weights, np.array(values, dtype=float)))

    eps = mixed([m.eps_inf for m in medium.materials])
    if not np.all(eps > 0):
        raise SetupError("The medium has cells that hold no material.")
    conductivity = mixed([m.conductivity for m in medium.materials]) + rate * eps
    gain = (mixed([m.perfect_conductor for m in medium.materials]) == 0) / (eps + conductivity * dt / 2)
    loss = conductivity * dt * gain

    # Materials that share a pole share its memory.
    shapes = sorted({(p.resonance, p.damping) for m in medium.materials for p in m.poles})
    drive = np.zeros((len(distinct), len(shapes), *gain.shape[1:]))
    poles = np.zeros((len(shapes), 2))
    for n, (resonance, damping) in enumerate(shapes):
        strengths = [
            sum(p.strength for p in m.poles if (p.resonance, p.damping) == (resonance, damping))
            for m in medium.materials
        ]
        drive[:, n] = gain * dt**2 * mixed(strengths) / (1 + damping * dt / 2)
        poles[n] = np.array([1 - damping * dt / 2, (resonance * dt) ** 2]) / (1 + damping * dt / 2)
    present = drive.any(axis=(2, 3))
    count = present.sum(axis=1)
    memory = (present @ (1 + (poles[:, 1] > 0)))[row].ravel()
    first_memory = np.concatenate([[0], np.cumsum(memory)])
    described = [row, (2 * count + loss.any(axis=(1, 2)))[row], (np.cumsum(count) - count)[row]]
    rows = np.stack([*described, first_memory[:-1].reshape(row.shape)], axis=-1)

    def padded(values: Floats) -> Floats:
        return np.pad(values, ((0, 0), (0, 0), (0, row_length - j.size))).astype(np.float32)

    drive = padded(drive[present])
    entries = _pole_table(poles[np.nonzero(present)[1]], drive)
    return Coefficients(
        rows.astype(np.int32), padded(gain), padded(loss), entries, drive, first_memory[:: k.size]
    )


def _pole_table(shapes: Floats, drive: Floats) -> Ints:
    """Where nothing drives a pole its memory stays zero, so the kernels step over it."""
    length, table = drive.shape[-1], np.zeros(len(shapes), POLE)
    shift = max(_LEAST_SHIFT, ((length - 1) // _RUNS).bit_length())
    held = np.logical_or.reduceat(drive.any(axis=1), np.arange(0, length, 1 << shift), axis=1)
    table["keep"], table["restore"] = shapes.T
    table["held"], table["shift"] = held @ (1 << np.arange(held.shape[1])), shift
    return table.view(np.int32).reshape(-1, 4)
