"""A lattice, its diffraction orders and its Brillouin zone. Wave vectors are in rad/nm."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.errors import SetupError

MOST_ORDERS = 2000
_NORMAL_GRID = 256


@dataclass(frozen=True)
class Lattice:
    """Nearest neighbours lie along x."""

    kind: Literal["square", "hexagonal"]
    period: float

    def __post_init__(self) -> None:
        if self.kind not in ("square", "hexagonal") or not 0 < self.period < math.inf:
            raise SetupError("A lattice is 'square' or 'hexagonal', and has a positive period.")

    @property
    def folds(self) -> int:
        return 4 if self.kind == "square" else 6

    @property
    def vectors(self) -> Floats:
        turn = 2 * math.pi / self.folds
        return np.asarray(self.period * np.array([[1, 0], [round(math.cos(turn), 15), math.sin(turn)]]))

    @property
    def reciprocal(self) -> Floats:
        return np.asarray(2 * np.pi * np.linalg.inv(self.vectors).T)

    @property
    def cell_area(self) -> float:
        return self.period**2 * math.sin(2 * math.pi / self.folds)

    @property
    def zone_area(self) -> float:
        return 4 * math.pi**2 / self.cell_area

    @property
    def zone_radius(self) -> float:
        """From Γ to a corner of the zone."""
        return float(np.linalg.norm(self.reciprocal[0])) / 2 / math.cos(math.pi / self.folds)

    def orders(self, count: float) -> Ints:
        """[order, 2]: the fewest whole shells that have at least `count` orders, from the inside out."""
        indices, sizes = _shells(self.kind)
        return indices[: np.searchsorted(sizes, sizes[math.ceil(count) - 1], side="right")]

    def orders_within(self, reach: float) -> int:
        """How many can be within `reach` of the origin for some Bloch vector in the zone."""
        sizes = _shells(self.kind)[1] / self.period
        return int(np.searchsorted(sizes, reach + self.zone_radius))

    def zone_points(self, outwards: Floats, around: Floats, in_wedge: bool) -> Floats:
        """[point, 2]: an even map from the unit square onto the zone, or the wedge that stands for it."""
        turn = 2 * math.pi / self.folds
        side, along = np.divmod(around * (0.5 if in_wedge else self.folds), 1)
        corner = self.zone_radius * np.exp(1j * (turn * side + (turn / 2 if self.folds == 4 else 0)))
        points = np.sqrt(outwards) * corner * (1 + along * (np.exp(1j * turn) - 1))
        return np.column_stack([points.real, points.imag])

    def into_zone(self, vectors: Floats) -> Floats:
        """[point, 2]: the same Bloch vectors in the first zone."""
        near = vectors - np.round(vectors @ self.vectors.T / (2 * np.pi)) @ self.reciprocal
        images = near[:, None] - self.orders(9) @ self.reciprocal
        return np.asarray(images[np.arange(len(near)), np.linalg.norm(images, axis=2).argmin(axis=1)])

    def distance_to_site(self, points: Floats) -> Floats:
        near = points - np.floor(points @ self.reciprocal.T / (2 * np.pi)) @ self.vectors
        corners = np.indices((2, 2)).reshape(2, -1).T @ self.vectors
        return np.asarray(np.linalg.norm(near[:, None] - corners, axis=2).min(axis=1))

    def normal_products(self, orders: Ints) -> Floats:
        """[2, 2, order, order]: multiplication by n nᵀ, where n points away from the nearest site."""
        steps = orders[:, None] - orders
        return np.asarray(_normal_spectra(self.kind)[:, :, steps[..., 0], steps[..., 1]])


@cache
def _shells(kind: Literal["square", "hexagonal"]) -> tuple[Ints, Floats]:
    """All orders by their size, for a period of 1."""
    span = math.isqrt(MOST_ORDERS)
    indices = np.indices((2 * span + 1,) * 2).reshape(2, -1).T - span
    sizes = np.linalg.norm(indices @ Lattice(kind, 1).reciprocal, axis=1).round(9)
    order = np.argsort(sizes, kind="stable")
    return indices[order], sizes[order]


@cache
def _normal_spectra(kind: Literal["square", "hexagonal"]) -> Floats:
    """Sites that are about equally near share a point, so that the field has the lattice's whole symmetry."""
    vectors = Lattice(kind, 1).vectors
    points = np.indices((_NORMAL_GRID,) * 2).transpose(1, 2, 0) / _NORMAL_GRID @ vectors
    away = points - (np.indices((2, 2)).reshape(2, -1).T @ vectors)[:, None, None]
    distances = np.linalg.norm(away, axis=-1)
    weights = np.exp((distances.min(axis=0) - distances) * _NORMAL_GRID / 2)
    normals = away / np.maximum(distances, 1e-12)[..., None]
    products = np.einsum("sij,sija,sijb->abij", weights / weights.sum(axis=0), normals, normals)
    products[:, :, 0, 0] = np.eye(2) / 2
    return np.asarray(np.fft.fft2(products).real / _NORMAL_GRID**2)
