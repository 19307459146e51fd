"""A lattice, its diffraction orders and its Brillouin zone. Wave vectors are in rad/nm."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.errors import SetupError

MOST_ORDERS = 2000
NORMAL_GRID = 256
FOLDS = {"square": 4, "hexagonal": 6, "rectangular": 2}


@dataclass(frozen=True)
class Lattice:
    """Hexagonal nearest neighbours lie along x. So does the `period` of a rectangular lattice."""

    kind: Literal["square", "hexagonal", "rectangular"]
    period: float
    period_y: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in FOLDS or not 0 < self.period < math.inf:
            raise SetupError(
                "A lattice is 'square', 'hexagonal' or 'rectangular', and has a positive period."
            )
        if (self.kind == "rectangular") != (self.period_y is not None) or not 0.1 <= round(
            self._aspect, 9
        ) <= 10:
            raise SetupError("A rectangular lattice alone has a period_y, within ten times its period.")

    @property
    def folds(self) -> int:
        return FOLDS[self.kind]

    @property
    def spacing(self) -> float:
        """Of the nearest neighbours."""
        return self.period * min(self._aspect, 1)

    @property
    def _aspect(self) -> float:
        return 1.0 if self.period_y is None else self.period_y / self.period

    @property
    def _sides(self) -> int:
        """Of its zone."""
        return 6 if self.kind == "hexagonal" else 4

    @property
    def _unit(self) -> "Lattice":
        return Lattice(self.kind, 1, self.period_y and self._aspect)

    @property
    def vectors(self) -> Floats:
        turn = 2 * math.pi / self._sides
        return np.asarray(
            self.period * np.array([[1, 0], [round(math.cos(turn), 15), math.sin(turn) * self._aspect]])
        )

    @property
    def reciprocal(self) -> Floats:
        return np.asarray(2 * np.pi * np.linalg.inv(self.vectors).T)

    @property
    def cell_area(self) -> float:
        return self.period**2 * math.sin(2 * math.pi / self._sides) * self._aspect

    @property
    def zone_area(self) -> float:
        return 4 * math.pi**2 / self.cell_area

    @property
    def zone_radius(self) -> float:
        """From Γ to a corner of the zone."""
        return self._even_radius * math.sqrt((1 + self._aspect**-2) / 2)

    @property
    def zone_inradius(self) -> float:
        """From Γ to the nearest side of the zone."""
        return self._even_radius * math.cos(math.pi / self._sides) / max(self._aspect, 1)

    @property
    def _even_radius(self) -> float:
        """The zone's, were both periods that along x."""
        return float(np.linalg.norm(self.reciprocal[0])) / 2 / math.cos(math.pi / self._sides)

    def orders(self, count: float) -> Ints:
        """[order, 2]: the fewest whole shells that have at least `count` orders, from the inside out."""
        indices, sizes = _shells(self._unit)
        return indices[: np.searchsorted(sizes, sizes[math.ceil(count) - 1], side="right")]

    def orders_within(self, reach: float) -> int:
        """How many can be within `reach` of the origin for some Bloch vector in the zone."""
        sizes = _shells(self._unit)[1] / self.period
        return int(np.searchsorted(sizes, reach + self.zone_radius))

    def zone_points(self, outwards: Floats, around: Floats, in_wedge: bool) -> Floats:
        """[point, 2]: an even map from the unit square onto the zone, or the wedge that stands for it."""
        turn = 2 * math.pi / self._sides
        side, along = np.divmod(
            around * self._sides / (2 * self.folds if in_wedge else 1) + (self.folds == 2) / 2, 1
        )
        corner = self._even_radius * np.exp(1j * (turn * side + (turn / 2 if self._sides == 4 else 0)))
        points = np.sqrt(outwards) * corner * (1 + along * (np.exp(1j * turn) - 1))
        return np.column_stack([points.real, points.imag / self._aspect])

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
        return np.asarray(_normal_spectra(self._unit)[:, :, steps[..., 0], steps[..., 1]])


@lru_cache(maxsize=16)
def _shells(lattice: Lattice) -> tuple[Ints, Floats]:
    """All orders by their size."""
    lengths = np.linalg.norm(lattice.vectors, axis=1)
    spans = np.round(math.isqrt(MOST_ORDERS) * np.sqrt(lengths / lengths[::-1])).astype(int)
    indices = np.indices(2 * spans + 1).reshape(2, -1).T - spans
    sizes = np.linalg.norm(indices @ lattice.reciprocal, axis=1).round(9)
    order = np.argsort(sizes, kind="stable")
    return indices[order], sizes[order]


@lru_cache(maxsize=16)
def _normal_spectra(lattice: Lattice) -> Floats:
    """Sites that are about equally near share a point, so that the field has the lattice's whole symmetry."""
    vectors = lattice.vectors
    points = np.indices((NORMAL_GRID,) * 2).transpose(1, 2, 0) / NORMAL_GRID @ vectors
    away = points - (np.indices((2, 2)).reshape(2, -1).T @ vectors)[:, None, None]
    distances = np.linalg.norm(away, axis=-1)
    weights = np.exp((distances.min(axis=0) - distances) * NORMAL_GRID / 2)
    normals = away / np.maximum(distances, 1e-12)[..., None]
    products = np.einsum("sij,sija,sijb->abij", weights / weights.sum(axis=0), normals, normals)
    products[:, :, 0, 0] = np.eye(2) / 2
    return np.asarray(np.fft.fft2(products).real / NORMAL_GRID**2)
