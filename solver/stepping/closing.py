"""The spectra of fields that still ring when a run must end.

Once the sources are off, every field is a sum of the same decaying modes. A filter a with Σ a[m] f[n + m] = 0
for those modes sums their tails in closed form: the transform to infinity equals that of a record which
ends in the window w[k] = Σ a[m] z^-m over m > k, if that sum over all m is 1. At each frequency the filter
is the one that leaves least of a series that was recorded (Capon's), so no mode has to be found.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outcouple.solver.arrays import Complexes, Floats

SHARE, MOST_SAMPLES, FEWEST_SAMPLES = 0.2, 400, 12  # of the window, in the time after the sources
_FITTED = 3  # the samples that the filter is fitted to, over those of the window
_NOISE = 1e-5  # of the strongest mode: single precision's rounding


@dataclass(frozen=True, eq=False)
class Closing:
    """A window of `length` samples, which follows those of `series`."""

    series: Floats
    length: int
    interval: float

    @cached_property
    def _spread(self) -> tuple[Floats, Floats]:
        """The eigenvectors of the series' covariance, and the inverses of their values."""
        late = self.series[-_FITTED * self.length :]
        rows = np.lib.stride_tricks.sliding_window_view(late, self.length + 1)
        _, sizes, vectors = np.linalg.svd(rows, full_matrices=False)
        floor = _NOISE**2 * float(late.var()) * rows.size + 1e-300
        return vectors.T, floor / (sizes**2 + floor)

    def window(self, wavelengths: Floats) -> Complexes:
        """[sample, wavelength], from the series' first sample to the one after the window."""
        vectors, inverses = self._spread
        turns = np.exp(-2j * np.pi * self.interval * np.arange(self.length + 1)[:, None] / wavelengths)
        terms = vectors @ (inverses[:, None] * (vectors.T @ turns.conj())) * turns
        rest = 1 - np.cumsum(terms, axis=0) / terms.sum(axis=0)
        return np.concatenate([np.ones((len(self.series), wavelengths.size)), rest])
