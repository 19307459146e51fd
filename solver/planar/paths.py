"""Paths of integration in the complex plane of u, as straight legs."""

from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True)
class Legs:
    """Each runs from `start` to `end` as x goes from 0 to 1.

    Where an end is a branch point, u rests there, as x² does at 0. That makes √(u − end) smooth in x.
    """

    owner: Ints  # which of the integrals the leg is part of
    start: Array
    end: Array
    rests_at_start: Bools
    rests_at_end: Bools

    def at(self, x: Array, leg: Ints) -> tuple[Array, Array]:
        """u and du/dx, on the cubic with the right slopes at its two ends."""
        first, last = self.rests_at_start[leg], self.rests_at_end[leg]
        initial, final = (1.0 + last) * ~first, (1.0 + first) * ~last
        span = self.end[leg] - self.start[leg]
        a, b, c = span * initial, span * (3 - 2 * initial - final), span * (initial + final - 2)
        return self.start[leg] + x * (a + x * (b + x * c)), a + x * (2 * b + x * (3 * c))


def polylines(corners: Array, is_wanted: Bools, branch_points: Array | None = None) -> Legs:
    """One for each wanted integral, through corners[corner, integral]; branch points are laid out alike."""
    rests = np.zeros(corners.shape, bool)
    if branch_points is not None:
        rests = np.any((corners == branch_points[:, None]) & (corners != 0), axis=0)
    corner, owner = np.nonzero((corners[1:] != corners[:-1]) & is_wanted)
    start, end = (corner, owner), (corner + 1, owner)
    return Legs(owner, corners[start], corners[end], rests[start], rests[end])


def evanescent_tail(start: Floats, clearance: Floats) -> Floats:
    """Corners from `start` to where the reflected field, which decays as exp(−2 u clearance), has gone."""
    ratio = 1 + 22 / (clearance * start)
    steps = int(np.ceil(np.log(ratio.max()) / np.log(3)))
    return np.asarray(start * ratio ** np.linspace(0, 1, steps + 1)[:, None])
