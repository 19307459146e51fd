"""How far the grid's phase error along x and y has moved and weakened a unit cell's resonances.

That error depends on a mode's lateral wave vector, so no one width of the cells cancels it for all. But the
field over a whole sheet of the well shows which diffraction orders ring at each frequency.
"""

from dataclasses import dataclass

import numpy as np

from outcouple.solver.arrays import Complexes, Floats

_ORTHOGONAL = 1e-3


@dataclass(frozen=True)
class Orders:
    """Of one wave in a rectangular cell."""

    bloch: Floats  # [axis], as the phase over the cell's true sides
    sides: Floats
    steps: Floats  # the true ones
    narrowing: float
    is_centred: bool  # whether the cell has a second site in its middle

    def correction(
        self, sites: Floats, hosts: Floats, omega: Floats, fields: Complexes
    ) -> tuple[Floats, Floats]:
        """[ω]: the true frequency over the grid's, and the true power. `fields` are [ω, site, component].

        On the grid more orders travel than in truth, and each is weaker by as much. Once they are back at
        their own frequencies, they need their own strength too. Sites that cannot tell the orders apart, as
        in an etched well, change nothing.
        """
        moved, gained = np.zeros((2, omega.size))
        for z in np.unique(sites[:, 2]):
            eps = hosts[sheet := sites[:, 2] == z].mean()
            vectors = self._within(np.sqrt(eps) * omega.max())
            basis = np.exp(-1j * vectors @ sites[sheet, :2].T) / np.sqrt(sheet.sum())
            if abs(basis @ basis.conj().T - np.eye(len(basis))).max(initial=0) < _ORTHOGONAL:
                powers = np.sum(abs(basis @ fields[:, sheet]) ** 2, axis=2)
                on_grid = 2 / (self.narrowing * self.steps) * np.sin(vectors * self.steps / 2)
                moved += powers @ np.sum(vectors**2 - on_grid**2, axis=1) / (2 * eps * omega**2)
                gained += powers @ (self._slope(self.bloch) / self._slope(vectors) - 1)
        total = np.maximum(np.sum(abs(fields) ** 2, axis=(1, 2)), 1e-300)
        return 1 + moved / total, 1 + gained / total

    def _slope(self, vectors: Floats) -> Floats:
        """An area of lateral wave vectors as the grid sees it, over the true one."""
        return np.asarray(np.prod(np.cos(vectors * self.steps / 2), axis=-1))

    def _within(self, wave_number: float) -> Floats:
        """[order, axis]: the lateral wave vectors up to this length."""
        x, y = np.ceil((wave_number + abs(self.bloch)) * self.sides / (2 * np.pi)).astype(int)
        numbers = np.mgrid[-x : x + 1, -y : y + 1].reshape(2, -1).T
        numbers = numbers[numbers.sum(axis=1) % 2 == 0] if self.is_centred else numbers
        vectors = self.bloch + 2 * np.pi * numbers / self.sides
        return np.asarray(vectors[np.hypot(*vectors.T) < wave_number])
