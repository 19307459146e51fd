"""Fill fractions and normals on a Yee grid, in an HDF5 file that is read a few rows at a time.

As in the solver's `Medium`, a row is the line of cells along y at one (x, z), and each is kept once.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from outcouple.geometry.errors import GeometryError
from outcouple.geometry.voxelizing.subgrid import half_step_marks
from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.atomic_write import replacing
from outcouple.solver.materials import Material
from outcouple.solver.yee.grid import AXES, Grid
from outcouple.solver.yee.medium import Medium, OffDiagonal, RowTable
from outcouple.solver.yee.smoothing import off_diagonal, smoothed_weights

FORMAT, FORMAT_VERSION = "outcouple voxels", 1
CHUNK_BYTES = 2**17  # rows are compressed together up to this size
BLOCK_BYTES = 2**23  # and worked on together up to this one


@dataclass(frozen=True, eq=False)
class Voxels:
    """Cell (i, j, k) is entry j of row `row_of[i, k]`. No file stays open."""

    path: Path
    grid: Grid
    region_count: int
    row_count: int
    row_of: Ints
    has_slopes: bool = (
        False  # whether any wall is not along an axis. Files without `normal_products` have none
    )

    @classmethod
    def open(cls, path: str | Path) -> "Voxels":
        path = Path(path).absolute()
        with _reading(path) as file:
            if (file.attrs.get("format"), file.attrs.get("format_version")) != (FORMAT, FORMAT_VERSION):
                raise GeometryError(
                    f"{path} does not hold voxels of format {FORMAT_VERSION}. Voxelize again."
                )
            grid = Grid(*(file[axis][()] for axis in AXES[: file.attrs["dimensions"]]))
            rows, _, regions, _ = file["fill"].shape
            return cls(path, grid, regions, rows, file["row_of"][()], bool(file.attrs.get("has_slopes")))

    def rows(self, numbers: Ints) -> tuple[Floats, Floats]:
        """`fill` [row, component, region, y] and `normal_squared` [row, component, y] of increasing rows."""
        with _reading(self.path) as file:
            return _read(file["fill"], numbers), _read(file["normal_squared"], numbers)

    def medium(self, materials: Sequence[Material], wavelength: float, tensor: bool = False) -> Medium:
        """What the solver sees with one material for each region, smoothed at `wavelength`.

        Without `tensor`, only the diagonal of the smoothed permittivity is kept.
        """
        if len(materials) < self.region_count:
            raise GeometryError(
                f"The voxels have {self.region_count} regions, but {len(materials)} materials."
            )
        rest = None
        if tensor and self.has_slopes:
            rows = self._held_if_small(_OffDiagonalRows(self, tuple(materials), wavelength))
            rest = OffDiagonal(self.row_of, rows, wavelength)
        weights = self._held_if_small(_SmoothedRows(self, tuple(materials), wavelength))
        return Medium(tuple(materials), self.row_of, weights, rest)

    def _held_if_small(self, table: RowTable) -> RowTable:
        return table[np.arange(self.row_count)] if self.row_count <= self.rows_in_block else table

    def section(self, axis: int | Literal["x", "y", "z"], position: float) -> Floats:
        """The fill [region, u, v] in the cells at `position` along `axis`; u and v are the other axes.

        It is that of the component along `axis`, which lies on the nodes of u and v.
        """
        c = AXES.index(axis) if isinstance(axis, str) else axis
        n = int(np.searchsorted(self.grid.nodes[c][1:-1], position + 1e-6))
        numbers = self.row_of if c == 1 else self.row_of.take(n, axis=c // 2)
        wanted, place = np.unique(numbers, return_inverse=True)
        along_y = n if c == 1 else slice(None)
        table = np.concatenate(
            [self.rows(block)[0][:, c, :, along_y].copy() for block in self.blocks(wanted)]
        )
        return table[place.reshape(numbers.shape)].transpose(((1, 2, 0), (2, 0, 1), (1, 0, 2))[c])

    def volumes(self) -> Floats:
        """The volume of each region in the boxes of Ez. These start half a step before the x and y nodes."""
        dx, dy = (np.diff(half_step_marks(self.grid.nodes[a])[::2]) for a in (0, 1))
        areas = np.bincount(self.row_of.ravel(), np.outer(dx, self.grid.steps(2)).ravel())
        parts = [
            areas[block] @ (self.rows(block)[0][:, 2] @ dy)
            for block in self.blocks(np.arange(self.row_count))
        ]
        return np.asarray(np.sum(parts, axis=0))

    @property
    def rows_in_block(self) -> int:
        return max(1, BLOCK_BYTES // _row_bytes(self.region_count, self.grid))

    def blocks(self, numbers: Ints) -> Iterator[Ints]:
        size = self.rows_in_block
        return (numbers[start : start + size] for start in range(0, numbers.size, size))


@dataclass(frozen=True)
class _SmoothedRows:
    voxels: Voxels
    materials: tuple[Material, ...]
    wavelength: float

    def __len__(self) -> int:
        return self.voxels.row_count

    def __getitem__(self, rows: Ints, /) -> Floats:
        regions = self.voxels.region_count
        weights = np.zeros((rows.size, 3, len(self.materials), self.voxels.grid.shape[1]), np.float32)
        for places in self.voxels.blocks(np.arange(rows.size)):
            fill, normal_squared = self.voxels.rows(rows[places])
            # Nearly all boxes hold one material, whose weight is its fill.
            row, c, j = np.nonzero(fill.max(axis=2) < 1)
            fill[row, c, :, j] = smoothed_weights(
                fill[row, c, :, j].T, normal_squared[row, c, j], self.materials[:regions], self.wavelength
            ).T
            weights[places, :, :regions] = fill
        return weights


class _OffDiagonalRows(_SmoothedRows):
    def __getitem__(self, rows: Ints, /) -> Floats:
        entries = np.zeros((rows.size, 3, 2, self.voxels.grid.shape[1]), np.float32)
        materials = self.materials[: self.voxels.region_count]
        for places in self.voxels.blocks(np.arange(rows.size)):
            with _reading(self.voxels.path) as file:
                fill, products = (_read(file[name], rows[places]) for name in ("fill", "normal_products"))
            row, c, j = np.nonzero(products.any(axis=2))
            entries[places[row], c, :, j] = off_diagonal(
                fill[row, c, :, j].T, products[row, c, :, j].T, materials, self.wavelength
            ).T
        return entries


class RowWriter:
    """Appends the rows that it has not seen to a file's tables."""

    def __init__(self, file: Any, grid: Grid, regions: int) -> None:
        nx, ny, nz = grid.shape
        self.row_of = np.zeros((nx, nz), np.int32)
        self._chunk = max(1, CHUNK_BYTES // _row_bytes(regions, grid))
        self._tables = [
            file.create_dataset(
                name,
                (0, *row),
                np.float32,
                maxshape=(None, *row),
                chunks=(self._chunk, *row),
                compression="gzip",
                compression_opts=1,
                fletcher32=True,
            )
            for name, row in (
                ("fill", (3, regions, ny)),
                ("normal_squared", (3, ny)),
                ("normal_products", (3, 2, ny)),
            )
        ]
        self._numbers: dict[bytes, int] = {}
        self._waiting: list[tuple[Floats, ...]] = []
        self.has_slopes = False

    def number(self, *values: Floats) -> int:
        """Of the row with this part of each table."""
        key = hashlib.sha256(b"".join(own.tobytes() for own in values)).digest()
        if key not in self._numbers:
            self._numbers[key] = len(self._numbers)
            self._waiting.append(tuple(own.copy() for own in values))
            self.has_slopes |= bool(values[-1].any())
            if len(self._waiting) == self._chunk:
                self.flush()
        return self._numbers[key]

    def flush(self) -> None:
        for table, rows in zip(self._tables, zip(*self._waiting, strict=True), strict=False):
            table.resize(len(self._numbers), axis=0)
            table[-len(rows) :] = np.stack(rows)
        self._waiting.clear()


@contextmanager
def write_voxels(path: Path, grid: Grid, regions: int) -> Iterator[RowWriter]:
    import h5py

    with replacing(path) as scratch, h5py.File(scratch, "w", locking=False) as file:
        file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, dimensions=grid.dimensions, unit="nm")
        for axis, nodes in zip(AXES, grid.nodes, strict=True):
            file.create_dataset(axis, data=nodes, fletcher32=True)
        writer = RowWriter(file, grid, regions)
        yield writer
        writer.flush()
        file.attrs["has_slopes"] = writer.has_slopes
        file.create_dataset("row_of", data=writer.row_of, compression="gzip", fletcher32=True)


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    import h5py

    try:
        # A finished file never changes, and cluster file systems often have no locks.
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError) as error:
        raise GeometryError(
            f"The voxels {path} cannot be read ({error}). Delete them, and run again."
        ) from None


def _read(table: Any, numbers: Ints) -> Floats:
    """HDF5 reads runs of rows far faster than lists of them."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) != 1) + 1)
    return np.concatenate([table[run[0] : run[-1] + 1] if run.size else table[:0] for run in runs])


def _row_bytes(regions: int, grid: Grid) -> int:
    return 4 * 3 * regions * grid.shape[1]
