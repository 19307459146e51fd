"""Which material is where, stored as a table of distinct rows.

A row is the line of cells along y at one (x, z). Layered and periodic devices have few distinct rows, so
the table is small: it stays in the processor's cache, and no process needs an array the size of the grid.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from outcouple.solver.arrays import Array, Bools, Floats, Ints
from outcouple.solver.errors import SetupError, require_kind
from outcouple.solver.materials import VACUUM, Material
from outcouple.solver.yee.grid import AXES, Box, Grid, is_staggered
from outcouple.solver.yee.smoothing import smoothed_weights


class RowTable(Protocol):
    """An array [row, E component, material, y] of weights, which may live in a file."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Ints, /) -> Floats:
        """Read the rows with these distinct, increasing numbers."""


@dataclass(frozen=True, eq=False)
class OffDiagonal:
    """Entry (c, c + 1 + n) of the inverse permittivity at component c is rows[row_of[i, k], c, n, j]."""

    row_of: Ints
    rows: RowTable
    wavelength: float  # at which it holds

    @cached_property
    def counts(self) -> Ints:
        """Of each row's entries that are not zero."""
        blocks = _blocks(np.arange(len(self.rows)))
        return np.concatenate([np.count_nonzero(self.rows[block], axis=(1, 2, 3)) for block in blocks])


@dataclass(frozen=True, eq=False)
class Medium:
    """Component c of cell (i, j, k) sees ε = Σ weights[row_of[i, k], c, m, j] ε[m] over the materials m."""

    materials: tuple[Material, ...]
    row_of: Ints
    weights: RowTable
    off_diagonal: OffDiagonal | None = None

    def __post_init__(self) -> None:
        for material in self.materials:
            require_kind("material", material, Material)

    @classmethod
    def uniform(cls, grid: Grid, material: Material = VACUUM) -> "Medium":
        nx, ny, nz = grid.shape
        return cls((material,), np.zeros((nx, nz), np.int32), np.ones((1, 3, 1, ny), np.float32))

    @classmethod
    def from_weights(cls, materials: Sequence[Material], weights: Floats) -> "Medium":
        """From a full array [E component, material, x, y, z]."""
        _, count, nx, ny, nz = weights.shape
        if count != len(materials):
            raise SetupError(f"There are weights for {count} materials, but {len(materials)} materials.")
        rows = weights.transpose(2, 4, 0, 1, 3).reshape(nx * nz, 3, count, ny).astype(np.float32)
        table, row_of = distinct_rows(rows)
        return cls(tuple(materials), row_of.reshape(nx, nz), table)

    @classmethod
    def from_boxes(
        cls,
        grid: Grid,
        boxes: Sequence[tuple[Box, Material]],
        wavelength: float,
        background: Material = VACUUM,
        periodic: str = "",
    ) -> "Medium":
        """Layers, blocks and sheets, later ones over earlier ones, with their faces on the nearest nodes.

        A box that is a plane is a thin sheet, and must be a perfect conductor. `materials` of the result
        is the background followed by one entry for each box. `periodic` names the periodic axes, such as
        "xy", so that a face on the low end of one is averaged with the cell at its other end.
        """
        materials = [background, *(material for _, material in boxes)]
        spans = np.array([[box.node_range(grid, a) for a in range(3)] for box, _ in boxes]).reshape(-1, 3, 2)
        # Cells along x differ only beside a face, so one of each run stands for the others.
        marks = np.unique(
            np.clip([0, 1, *spans[:, 0].ravel(), *(spans[:, 0].ravel() + 1)], 0, grid.shape[0] - 1)
        )
        planes = [_boxes_in_plane(grid, int(i), spans, materials, wavelength, periodic) for i in marks]
        table, row_of = distinct_rows(np.concatenate(planes))
        run = np.searchsorted(marks, np.arange(grid.shape[0]), side="right") - 1
        return cls(tuple(materials), row_of.reshape(marks.size, -1)[run], table)

    def rows(self, numbers: Ints) -> tuple[Floats, Ints]:
        """Read only the given rows: a table, and where each number is in it."""
        wanted, place = np.unique(numbers, return_inverse=True)
        return np.asarray(self.weights[wanted]), place.reshape(np.shape(numbers))

    def at(self, component: int, i: Ints, j: Ints, k: Ints) -> Floats:
        """The weights [point, material] of an E component in the given cells."""
        numbers = self.row_of[i, k]
        found = np.zeros((numbers.size, len(self.materials)))
        for block in _blocks(np.unique(numbers)):
            here = np.flatnonzero((numbers >= block[0]) & (numbers <= block[-1]))
            found[here] = self.weights[block][np.searchsorted(block, numbers[here]), component, :, j[here]]
        return found

    @cached_property
    def row_contents(self) -> Bools:
        """Whether each row holds each material, as [row, material]."""
        blocks = _blocks(np.arange(len(self.weights)))
        return np.concatenate([np.any(self.weights[block] > 0, axis=(1, 3)) for block in blocks])

    def with_pocket(self, grid: Grid, centre: Sequence[float], radius: float, wavelength: float) -> "Medium":
        """Switch off the loss of dielectrics within a sphere, where a dipole's near field would diverge.

        The transparent counterparts are appended to `materials`.
        """
        near = [np.flatnonzero(abs(grid.centres(a) - centre[a]) < radius + grid.steps(a)) for a in (0, 2)]
        i, k = (index.ravel() for index in np.meshgrid(*near, indexing="ij"))
        table, place = self.rows(self.row_of[i, k])
        lossy = [
            m
            for m, material in enumerate(self.materials)
            if material.is_lossy and not material.is_metal(wavelength) and table[:, :, m].any()
        ]
        if not lossy:
            return self
        rows = np.pad(table[place], ((0, 0), (0, 0), (0, len(lossy)), (0, 0)))
        for c in range(3):
            x, y, z = (grid.coordinates(c, a) - centre[a] for a in range(3))
            distance = np.sqrt(x[i, None] ** 2 + y**2 + z[k, None] ** 2)
            # The edge is blurred over a fixed share of the radius, so the pocket is the same on any grid.
            inside = np.clip(2.5 - 2 * distance / radius, 0, 1)[:, None]
            rows[:, c, len(self.materials) :] = rows[:, c, lossy] * inside
            rows[:, c, lossy] *= 1 - inside
        row_of = self.row_of.copy()
        row_of[i, k] = len(self.weights) + np.arange(i.size)
        twins = (self.materials[m].without_loss(wavelength) for m in lossy)
        return Medium((*self.materials, *twins), row_of, ExtendedRows(self.weights, rows), self.off_diagonal)


def distinct_rows(rows: Array) -> tuple[Array, Ints]:
    """The distinct entries along the first axis, and the number of each entry among them."""
    seen: dict[bytes, int] = {}
    numbers = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in rows], np.int32)
    return rows[np.unique(numbers, return_index=True)[1]], numbers


def _blocks(numbers: Ints, size: int = 512) -> Iterator[Ints]:
    return (numbers[start : start + size] for start in range(0, numbers.size, size))


@dataclass(frozen=True)
class ExtendedRows:
    """A table with more rows, which may have more materials."""

    base: RowTable
    extra: Floats

    def __len__(self) -> int:
        return len(self.base) + len(self.extra)

    def __getitem__(self, rows: Ints, /) -> Floats:
        found = np.zeros((rows.size, *self.extra.shape[1:]), np.float32)
        old = rows < len(self.base)
        if old.any():
            part = self.base[rows[old]]
            found[old, :, : part.shape[2]] = part
        found[~old] = self.extra[rows[~old] - len(self.base)]
        return found


def _boxes_in_plane(
    grid: Grid, i: int, spans: Ints, materials: list[Material], wavelength: float, periodic: str
) -> Floats:
    """The weights [z, component, material, y] of plane i. A component averages the cells it edges."""
    _, ny, nz = grid.shape
    cells = [np.array([i - 1, i]), np.arange(-1, ny), np.arange(-1, nz)]
    cells = [
        at % n if name in periodic else at.clip(0)
        for at, n, name in zip(cells, grid.shape, AXES, strict=True)
    ]
    owner = np.zeros([index.size for index in cells], int)
    for m, span in enumerate(spans, 1):
        owner[
            np.ix_(*((lo <= index) & (index < hi) for index, (lo, hi) in zip(cells, span, strict=True)))
        ] = m
    perfect = [m for m, material in enumerate(materials) if material.perfect_conductor]
    weights = np.zeros((nz, 3, len(materials), ny), np.float32)
    for c in range(3):
        fill = np.eye(len(materials))[owner]
        for a in range(3):
            fill = np.moveaxis(fill, a, 0)
            step = grid.steps(a)[cells[a]][:, None, None, None]
            mean = (fill[1:] * step[1:] + fill[:-1] * step[:-1]) / (step[1:] + step[:-1])
            fill = np.moveaxis(fill[1:] if is_staggered(c, a) else mean, 0, a)
        fill = fill[0].transpose(1, 2, 0)
        for m, span in enumerate(spans, 1):
            if np.any(span[:, 0] == span[:, 1]):
                if m not in perfect:
                    raise SetupError(
                        "A box thinner than a cell must be a perfect conductor: refine the grid."
                    )
                x, y, z = (
                    (span[a, 0] <= cells[a][1:]) & (cells[a][1:] + is_staggered(c, a) <= span[a, 1])
                    for a in range(3)
                )
                fill[:, m] += x & y & z[:, None]
        # Every edge of a perfectly conducting cell is conducting, at a corner too.
        fill[:, perfect] = fill[:, perfect] > 0
        weights[:, c] = smoothed_weights(fill, np.zeros((nz, ny)), materials, wavelength)
    return weights
