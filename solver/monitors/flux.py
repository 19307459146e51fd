"""Power through surfaces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Array, Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.monitors.recording import Monitor, Recording, checked_wavelengths, with_floor
from outcouple.solver.sources.currents import Source
from outcouple.solver.yee.box_surface import Patch, closed_surface, paired_taps, plane
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import AXES, Box
from outcouple.solver.yee.taps import Share


@dataclass(frozen=True, eq=False)
class Flux(Monitor):
    """The power out of a box, or along the positive axis through a plane."""

    box: Box
    wavelengths: ArrayLike

    def recording(self, domain: Domain, sources: Sequence[Source]) -> Recording:
        flat = [a for a in range(domain.grid.dimensions) if np.ptp(self.box.bounds(a)) == 0]
        for a in () if flat else range(domain.grid.dimensions):
            (low, high), (first, last) = self.box.node_range(domain.grid, a), domain.axes[a].interior
            if low < first or high > last:
                raise SetupError(f"The flux box reaches into an absorber along {AXES[a]}: shrink it.")
        patches = plane(domain, self.box, flat[0]) if flat else closed_surface(domain, self.box)
        taps = paired_taps(patches)
        if not len(taps):
            raise SetupError(f"{self.box} has no surface inside the grid.")
        return SurfaceRecording(
            domain, taps, len(taps), checked_wavelengths(domain, self.wavelengths), patches
        )


@dataclass(eq=False)
class SurfaceRecording(Recording):
    patches: list[Patch]

    def groups(self) -> Floats:
        """[group, patch]: which patches each reported flux adds up."""
        return np.ones((1, len(self.patches)))

    def fluxes(self, share: Share) -> Array:
        def weights(slots: Array) -> Floats:
            areas = [0.5 * patch.sign * patch.area.ravel() for patch in self.patches]
            sizes = [area.size for area in areas]
            return np.asarray((np.repeat(self.groups(), sizes, axis=1) * np.concatenate(areas))[:, slots])

        return share.products(weights, paired=True)

    def partial(self, share: Share) -> Array:
        return self.fluxes(share)

    def finish(self, total: Array, xp: Any) -> Any:
        return self.for_user(total[..., 0])

    def watch(self, total: Array) -> tuple[Array, Array]:
        return total, with_floor(total)
