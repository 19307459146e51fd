"""Weighted field samples, by global index: what sources write and monitors read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Bools, Complexes, DeviceArray, Floats, Ints
from outcouple.solver.errors import SetupError
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import AXES, is_staggered

# A tap may stand for a sample up to two periods away along each axis. One byte packs the three counts.
TURNS = 5
NO_TURN = TURNS**3 // 2


@dataclass(frozen=True, eq=False)
class Taps:
    """Arrays with one entry for each tap."""

    component: Ints
    i: Ints
    j: Ints
    k: Ints
    weight: Floats
    slot: Ints  # a monitor's output that the tap adds to, or the signal that drives a source's tap
    turn: Ints
    home: Ints  # the x plane whose owner reads it: i, or i + 1 for an H paired with the E there

    @classmethod
    def of(
        cls, component: int, index: Sequence[ArrayLike], weight: ArrayLike, slot: ArrayLike, **more: ArrayLike
    ) -> "Taps":
        """From arrays that broadcast together."""
        turn, home = more.get("turn", NO_TURN), more.get("home", index[0])
        arrays = np.broadcast_arrays(component, *index, weight, slot, turn, home)
        types = (np.int8, np.int32, np.int32, np.int32, float, np.int32, np.uint8, np.int32)
        flat: list[Array] = [a.astype(kind).ravel() for a, kind in zip(arrays, types, strict=True)]
        return cls(*flat)

    @classmethod
    def joined(cls, parts: Sequence["Taps"]) -> "Taps":
        parts = parts or [cls.of(0, ([], [], []), [], [])]
        return cls(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return self.weight.size

    def __getitem__(self, chosen: Bools | Ints) -> "Taps":
        return Taps(*(getattr(self, f.name)[chosen] for f in fields(self)))

    def scaled(self, factor: float | Floats) -> "Taps":
        return replace(self, weight=self.weight * factor)

    def volumes(self, domain: Domain) -> Floats:
        """The volume that each sample stands for."""
        volumes = np.ones(len(self))
        for a, (axis, index) in enumerate(zip(domain.axes, (self.i, self.j, self.k), strict=True)):
            staggered = np.array([is_staggered(c, a) for c in range(6)])[self.component]
            volumes *= np.where(staggered, axis.widths(True)[index], axis.widths(False)[index])
        return volumes


def turn_phases(domain: Domain) -> Complexes:
    """The Bloch factor [member, turn] of each value of `Taps.turn`."""
    turns = np.indices((TURNS,) * 3).reshape(3, -1) - TURNS // 2
    return np.asarray(np.prod(domain.period_phases[:, :, None] ** turns, axis=1))


def points_of(domain: Domain, positions: ArrayLike) -> Floats:
    """Positions as [point, 3], checked against the grid. In 2-D, z may be left out."""
    points = np.atleast_2d(np.asarray(positions, dtype=float))
    if domain.grid.dimensions == 2 and points.shape[-1] in (2, 3):
        points = np.column_stack([points[:, :2], np.zeros(len(points))])
    if points.ndim != 2 or points.shape[1] != 3:
        raise SetupError(f"A position needs {domain.grid.dimensions} coordinates, not {positions!r}.")
    for name, axis, values in zip(AXES, domain.axes, points.T, strict=True):
        slack = np.inf if axis.periodic else 1e-9 * axis.length
        outside = ~(
            np.isfinite(values) & (values >= axis.nodes[0] - slack) & (values <= axis.nodes[-1] + slack)
        )
        if outside.any():
            extent = f"{axis.nodes[0]:g} to {axis.nodes[-1]:g}"
            raise SetupError(f"{name} = {values[outside][0]:g} is outside the grid, which spans {extent}.")
    return points


def interpolation(domain: Domain, component: int, points: Floats, order: int, slots: ArrayLike) -> Taps:
    """Lagrange interpolation of a component at each point, through walls and periods as needed.

    A grid slows a wave by cos(kh/2) along each axis, so a source on it emits that much too strongly. On a
    matched grid the four points make that excess alike in all directions: along a coarser axis they also
    blur, with a variance of (h² - finest h²) / 8. More blur would only bring near walls nearer.
    """
    if order not in (2, 4):
        raise SetupError(f"The interpolation order is 2 or 4, not {order!r}.")
    stored, weight, turn = [], np.ones((len(points), 1, 1, 1)), np.zeros((len(points), 1, 1, 1), int)
    if (stretch := domain.axes[2].stretch) is not None:
        cells = np.searchsorted(domain.axes[2].nodes[1:-1], points[:, 2], side="right")
        impedance = np.sqrt(stretch[1] / stretch[0])[cells].reshape(weight.shape)
        finest = np.minimum(domain.grid.steps(2)[cells], min(domain.grid.steps(a).min() for a in range(2)))
        weight = weight * impedance ** (0.5 if is_staggered(component, 2) else -0.5)
    for a, axis in enumerate(domain.axes):
        staggered, count = is_staggered(component, a), order if a < domain.grid.dimensions else 1
        if (
            axis.periodic
            and domain.bloch is not None
            and np.any(np.abs(points[:, a] - axis.nodes.mean()) > axis.length)
        ):
            raise SetupError(f"A position is far outside the periodic cell along {AXES[a]}: move it inside.")
        reach = axis.cells * (1 + int(np.abs(points[:, a] - axis.nodes[0]).max() / axis.length)) + 2
        candidates = np.arange(-reach, reach + 1)
        below = np.searchsorted(axis.positions(candidates, staggered), points[:, a], side="right") - 1
        index = candidates[below][:, None] + np.arange(count) - (count - 1) // 2
        where = axis.positions(index, staggered)
        index, factor, turns = axis.fold(index, staggered)
        for m in range(count):
            others = np.delete(where, m, axis=1)
            offsets = points[:, a, None] - others
            polynomial = offsets.prod(axis=1)
            if stretch is not None and count == 4:
                polynomial += offsets.sum(axis=1) * ((where[:, 2] - where[:, 1]) ** 2 - finest**2) / 8
            factor[:, m] *= polynomial / (where[:, m, None] - others).prod(axis=1)
        if domain.bloch is None or not domain.bloch[:, a].any():
            turns = np.zeros_like(turns)
        elif np.abs(turns).max() > TURNS // 2:
            raise SetupError(
                f"The periodic cell is too short along {AXES[a]} for order {order}: use order=2."
            )
        shape = [len(points), 1, 1, 1]
        shape[a + 1] = count
        stored.append(index.reshape(shape))
        weight = weight * factor.reshape(shape)
        turn = turn * TURNS + turns.reshape(shape) + TURNS // 2
    taps = Taps.of(component, stored, weight, np.reshape(slots, (-1, 1, 1, 1)), turn=turn)
    return taps[np.abs(taps.weight) > 1e-12]


class Share(Protocol):
    """What one slab holds of the values that some taps have recorded."""

    slots: Ints  # the recording's slots that it has taps of, in order
    spectra: DeviceArray  # [member, wavelength, those slots]

    @property
    def xp(self) -> Any:
        """NumPy or CuPy, whichever `spectra` belongs to."""

    def to_host(self, array: DeviceArray) -> Array: ...

    def scattered(self) -> Array:
        """Its spectra or samples as [member, wavelength or sample, every slot], zero where it has none."""

    def products(self, weights: Callable[[Ints], Floats], paired: bool) -> Floats:
        """Σ weights(slots)[group, s] Re(a[s] conj(b[s])), as [member, wavelength, group].

        If `paired`, a and b are the first and the second half of its slots; if not, both are all of them.
        """
