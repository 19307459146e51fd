"""Many dipoles as one source."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.sources.currents import Drive, Source, require_outside_absorbers
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.taps import Taps, points_of
from outcouple.solver.yee.walls import field_along


@dataclass(frozen=True, eq=False)
class Dipoles(Source):
    """Current moments [dipole, 3], each of which follows the waveform after its own delay."""

    positions: ArrayLike
    moments: ArrayLike
    delays: ArrayLike = 0.0
    order: int = 4
    host: ArrayLike | None = None

    def taps(self, domain: Domain) -> Taps:
        """The share of each moment on each sample, in the slot of its dipole's number."""
        if domain.grid.dimensions == 2 or domain.bloch is not None:
            raise SetupError("Dipoles needs a 3-D grid and real fields: use one Dipole for each.")
        points = points_of(domain, self.positions)
        require_outside_absorbers(domain, points)
        moments = _for_each("moments", self.moments, points.shape)
        hosts = None if self.host is None else _for_each("host", self.host, points.shape[:1])
        key = points.tobytes(), moments.tobytes(), self.order, None if hosts is None else hosts.tobytes()
        return domain.remembered(
            "dipoles", key, lambda: field_along(domain, points, moments, self.order, hosts)
        )

    def delay_of_each(self) -> Floats:
        delays = _for_each("delays", self.delays, np.atleast_2d(self.positions).shape[:1])
        if delays.min() < 0:
            raise SetupError("A delay cannot be negative.")
        return delays

    def drive(self, domain: Domain) -> Drive:
        taps = self.taps(domain)
        delays, number = np.unique(self.delay_of_each(), return_inverse=True)
        taps = replace(taps, slot=number[taps.slot].astype(np.int32))
        return Drive(taps.scaled(1 / taps.volumes(domain)), delays=delays if delays.any() else None)


def _for_each(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(values, dtype=float)
    if array.shape not in (shape, shape[1:]) or not np.isfinite(array).all():
        raise SetupError(f"`{name}` needs finite numbers, for each position or once for all.")
    return np.array(np.broadcast_to(array, shape))
