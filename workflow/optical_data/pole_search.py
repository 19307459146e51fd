"""Least-squares fits of a permittivity by passive poles. Frequencies are in units of the band's centre.

For given resonances and dampings, the rest is linear: eps_inf − 1, the conductivity and the strengths.
Non-negative least squares for those makes every trial passive, and leaves a small nonlinear problem.

SciPy's optimisers take longer to import than most studies take to plan, so they are loaded only where needed.
"""

from collections.abc import Iterator

import numpy as np

from outcouple.solver.arrays import Complexes, Floats
from outcouple.solver.materials import Material, Pole

_HIGHEST_RESONANCE = 5.0  # a higher one would shorten the time step
_LEAST_DAMPING, _MOST_DAMPING = 1e-4, 10.0
# Within reach of the pulse, a sharper resonance would outlast the structure's own modes.
_LEAST_DAMPING_IN_BAND, _PULSE_REACH = 0.02, 0.4
_DRUDE_BELOW = 0.05  # a resonance that ends up lower is made zero
_CLEAR_OF_BAND = 1.15  # an undamped resonance rings for ever, so the pulse must hardly reach it
_STARTS = 4
# Many poles can trade against eps_inf; a slight cost on strengths picks the weakest, which step fastest.
_STRENGTH_COST = 1e-3


class PoleSearch:
    """`weights` multiply the real and the imaginary part of the error in ε, as a complex array."""

    def __init__(self, omega: Floats, eps: Complexes, weights: Complexes, *, lossless: bool) -> None:
        self.omega, self.lossless = omega, lossless
        self.weights = np.concatenate([weights.real, weights.imag])
        self.target = np.concatenate([eps.real - 1, eps.imag]) * self.weights
        self.lowest_resonance = _CLEAR_OF_BAND * omega.max() if lossless else 0.0
        self.highest_resonance = max(_HIGHEST_RESONANCE, 2 * omega.max())

    def fits(self, most_poles: int) -> Iterator[Material]:
        """Fits in order of cost: the best found with one pole, then with two, and so on."""
        shapes: Floats = np.empty((0, 2))
        if self.lossless and (sellmeier := self._sellmeier()):
            yield sellmeier
        for _ in range(most_poles):
            trials = [np.vstack([shapes, shape]) for shape in self._first_guesses(len(shapes))]
            starts = sorted(trials, key=self._cost)[:_STARTS]
            shapes = min(map(self._refine, starts), key=self._cost)
            yield self._material(shapes)

    def near(self, material: Material) -> Material:
        """The best fit that is reached from this one's poles."""
        shapes = np.array([(pole.resonance, pole.damping) for pole in material.poles])
        return self._material(self._refine(shapes))

    def _sellmeier(self) -> Material | None:
        """One undamped pole, by a scan of its resonance. It is enough for most transparent materials."""
        count = len(self.omega)
        weights, target = self.weights[:count], self.target[:count]
        resonances = np.geomspace(self.lowest_resonance, self.highest_resonance, 200)
        poles = 1 / (resonances[:, None] ** 2 - self.omega**2)
        basis = np.stack([np.ones_like(poles), poles], axis=-1) * weights[:, None]
        amounts = np.linalg.pinv(basis) @ target
        costs = np.sum((np.einsum("rwa,ra->rw", basis, amounts) - target) ** 2, axis=1)
        costs = np.where((amounts > 0).all(axis=1), costs + (_STRENGTH_COST * amounts[:, 1]) ** 2, np.inf)
        best = int(np.argmin(costs))
        if costs[best] == np.inf:
            return None
        return Material(1 + amounts[best, 0], poles=(Pole(amounts[best, 1], resonances[best]),))

    def _first_guesses(self, poles: int) -> list[tuple[float, float]]:
        """(resonance, damping) pairs. A resonance of zero is a Drude pole, and stays one."""
        low, high = self.omega.min(), self.omega.max()
        above = np.geomspace(_CLEAR_OF_BAND * high, self.highest_resonance, 8)
        if self.lossless:
            needs_drude = poles > 0 or self.target.min() < 0
            return [(resonance, 0.0) for resonance in (*above, *([0.0] if needs_drude else []))]
        resonances = (0.0, 0.4 * low, 0.7 * low, 0.9 * low, *np.linspace(low, high, 9), 1.06 * high, *above)
        dampings = np.geomspace(2e-3, 3, 8)
        return [(resonance, damping) for resonance in resonances for damping in dampings]

    def _solve(self, shapes: Floats) -> tuple[Floats, Floats]:
        from scipy.optimize import nnls

        omega = self.omega[:, None]
        poles = 1 / (shapes[:, 0] ** 2 - omega**2 - 1j * shapes[:, 1] * omega)
        basis = np.hstack([np.ones_like(omega), (0 if self.lossless else 1j) / omega, poles])
        cost = np.hstack([np.zeros((len(shapes), 2)), _STRENGTH_COST * np.eye(len(shapes))])
        matrix = np.vstack([np.vstack([basis.real, basis.imag]) * self.weights[:, None], cost])
        target = np.concatenate([self.target, np.zeros(len(shapes))])
        amounts, _ = nnls(matrix, target, maxiter=1000)
        return amounts, matrix @ amounts - target

    def _cost(self, shapes: Floats) -> float:
        return float(np.sum(self._solve(shapes)[1] ** 2))

    def _refine(self, shapes: Floats) -> Floats:
        from scipy.optimize import least_squares

        free = shapes > 0
        if not free.any():
            return shapes
        floors = [max(self.lowest_resonance, _DRUDE_BELOW / 2), _LEAST_DAMPING]
        low = np.broadcast_to(floors, shapes.shape)[free]
        high = np.broadcast_to([self.highest_resonance, _MOST_DAMPING], shapes.shape)[free]

        def placed(logarithms: Floats) -> Floats:
            trial = np.zeros_like(shapes)
            trial[free] = np.exp(logarithms)
            if not self.lossless:
                outside = abs(trial[:, 0] - np.clip(trial[:, 0], self.omega.min(), self.omega.max()))
                trial[:, 1] = np.maximum(trial[:, 1], _LEAST_DAMPING_IN_BAND * (1 - outside / _PULSE_REACH))
            return trial

        def residual(logarithms: Floats) -> Floats:
            return self._solve(placed(logarithms))[1]

        bounds = np.log(low), np.log(high)
        start = np.clip(np.log(shapes[free]), *bounds)
        best = least_squares(residual, start, bounds=bounds, ftol=1e-5, max_nfev=60)
        refined = placed(best.x)
        is_drude = free[:, 0] & (refined[:, 0] < _DRUDE_BELOW)
        refined[is_drude, 0] = 0
        return self._refine(refined) if is_drude.any() else refined

    def _material(self, shapes: Floats) -> Material:
        (excess, conductivity, *strengths), _ = self._solve(shapes)
        poles = (
            Pole(strength, *shape) for strength, shape in zip(strengths, shapes, strict=True) if strength
        )
        return Material(1 + excess, conductivity, tuple(sorted(poles, key=lambda pole: pole.resonance)))
