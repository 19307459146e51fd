"""Materials and sums for the tests of flat stacks."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Table:
    """A permittivity used as given: `eps`, or `red_eps` beyond 500 nm."""

    eps: complex
    red_eps: complex | None = None
    perfect_conductor = False

    def permittivity(self, wavelengths):
        return np.where(np.asarray(wavelengths) > 500, self.red_eps or self.eps, self.eps).astype(complex)

    @property
    def is_lossy(self):
        return bool(self.permittivity([400, 600]).imag.any())

    def is_metal(self, wavelength):
        return self.permittivity(wavelength).real <= 0


def medium(n, k=0.0):
    return Table(complex(n, k) ** 2)


AIR, SILICA, SAPPHIRE, GAN, ITO = medium(1), medium(1.46), medium(1.78), medium(2.45), medium(2, 0.01)
SILVER = Table(-7.7 + 0.21j)


def total(budget):
    return budget.top + budget.bottom + budget.guided + budget.absorbed.sum(axis=1)


def gauss(edges, order):
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = np.diff(edges)[:, None] / 2
    return (np.asarray(edges)[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()
