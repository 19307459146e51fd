"""What every monitor turns into: taps to sample, and sums that slabs and ranks can simply add."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.sources.currents import Source
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.taps import Share, Taps


@dataclass(eq=False)
class Recording(ABC):
    domain: Domain
    taps: Taps
    slot_count: int
    wavelengths: Floats | None  # None records the samples themselves

    beside_a_source = False  # if so, its spectrum is taken with the static field there left out
    holds_the_run = True  # whether the stop rule waits for it even when there are other monitors

    def stride(self, resolving: int) -> int:
        """The steps between samples, given the most that still resolve the band."""
        return resolving

    def partial(self, share: Share) -> Array:
        """The share's term of what `finish` takes."""
        return share.scattered()

    @abstractmethod
    def finish(self, total: Array, xp: Any) -> Any:
        """The result, from the sum of the partials."""

    def partial_watch(self, share: Share) -> Array:
        """The share's term of what `watch` takes. It runs every few periods, so it must be cheap."""
        return self.partial(share)

    def watch(self, total: Array) -> tuple[Array, Array]:
        """What must settle, member first, and the size against which a change in it is judged."""
        size = np.sqrt(np.mean(np.abs(total) ** 2, axis=-1, keepdims=True))
        return total, size

    def for_user(self, values: Array) -> Array:
        """Without the member axis, unless the problem is a batch."""
        return values if self.domain.bloch is not None else values[0]


class Monitor(ABC):
    @abstractmethod
    def recording(self, domain: Domain, sources: Sequence[Source]) -> Recording: ...


def checked_wavelengths(domain: Domain, wavelengths: ArrayLike) -> Floats:
    values = np.atleast_1d(np.asarray(wavelengths, dtype=float))
    if values.ndim != 1 or not values.size or not np.all((values > 0) & np.isfinite(values)):
        raise SetupError(f"Wavelengths must be a list of positive numbers, not {wavelengths!r}.")
    if not np.isfinite(domain.waveform.duration):
        raise SetupError(
            "A spectrum needs a pulse. With a continuous wave, use TimeProbe and its `harmonic`."
        )
    # Under π cells per wavelength, no wave travels on the grid even in vacuum.
    step = max(domain.grid.steps(a).min() for a in range(domain.grid.dimensions))
    if values.min() < np.pi * step:
        raise SetupError(
            f"Cells of {step:g} are too coarse for the wavelength {values.min():g}: check the unit."
        )
    return values


def with_floor(powers: Floats) -> Floats:
    """The size of powers [member, wavelength, …]; in a deep dip of the spectrum, a share of the peak."""
    return np.asarray(np.maximum(np.abs(powers), 0.05 * np.abs(powers).max(axis=1, keepdims=True)))
