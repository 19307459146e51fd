"""A Gaussian process through the designs that have been solved."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from outcouple.solver.arrays import Floats

BAR_SIGMAS = 2.0  # an error bar holds 95 cases of 100
_JITTER = 1e-8


@contextmanager
def _quietly() -> Iterator[None]:
    """A key without effect drives its length to the bound, which is warned of. Threads only slow it."""
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        yield


class Surrogate:
    def __init__(self, inputs: Floats, values: Floats, bars: Floats, kernel: Any = None) -> None:
        """The inputs [design, axis] span about 1. A `kernel` is taken as it is, and otherwise one is fitted.

        The bars are its noise. It also learns a noise of its own, for what is too fine for so few designs.
        """
        from sklearn.gaussian_process import GaussianProcessRegressor, kernels

        self._inputs, self._values, self._bars = inputs, values, bars
        self._mean, self._scale = float(values.mean()), float(values.std()) or 1.0
        smooth = kernels.Matern(np.full(inputs.shape[1], 0.4), (0.02, 20), nu=2.5)
        first = kernels.ConstantKernel(1, (0.01, 1e3)) * smooth + kernels.WhiteKernel(1e-3, (_JITTER, 1))
        self._model = GaussianProcessRegressor(
            kernel or first,
            alpha=(np.nan_to_num(bars) / BAR_SIGMAS / self._scale) ** 2 + _JITTER,
            optimizer=None if kernel else "fmin_l_bfgs_b",
            n_restarts_optimizer=1,
            random_state=0,
        )
        with _quietly():
            self._model.fit(inputs, (values - self._mean) / self._scale)

    def mean(self, inputs: Floats) -> Floats:
        with _quietly():
            return np.asarray(self._mean + self._scale * self._model.predict(inputs))

    def mean_and_deviation(self, inputs: Floats) -> tuple[Floats, Floats]:
        """Of the smooth function, without the noise."""
        with _quietly():
            mean, deviation = self._model.predict(inputs, return_std=True)
        variance = np.maximum(deviation**2 - self._model.kernel_.k2.noise_level, _JITTER**2)
        return self._mean + self._scale * mean, self._scale * np.sqrt(variance)

    def denoised(self) -> Floats:
        """The values, each drawn towards what the others say by as much as its own bar allows."""
        return np.asarray(self._values - self._scale * self._model.alpha * self._model.alpha_)

    def believing(self, point: Floats) -> "Surrogate":
        """As if that design had come out as expected, so that the rest of a round looks elsewhere."""
        inputs, values = np.vstack([self._inputs, point]), np.append(self._values, self.mean(point[None]))
        return Surrogate(inputs, values, np.append(self._bars, 0), self._model.kernel_)
