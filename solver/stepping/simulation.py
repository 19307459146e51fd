"""A complete problem: the domain, its sources and its monitors."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.errors import SetupError, require_kind
from outcouple.solver.monitors.recording import Monitor
from outcouple.solver.sources.currents import Source
from outcouple.solver.waveforms import Waveform
from outcouple.solver.yee.axis import Axis
from outcouple.solver.yee.boundaries import Boundaries
from outcouple.solver.yee.domain import STORED_COMPONENTS, Domain
from outcouple.solver.yee.grid import AXES, Grid
from outcouple.solver.yee.matching import matched_medium, matched_stretch
from outcouple.solver.yee.medium import Medium

ABSORBING = Boundaries()


class Simulation:
    """What to solve. See docs/solver-api.md for the arguments."""

    def __init__(
        self,
        grid: Grid,
        medium: Medium,
        waveform: Waveform,
        sources: Sequence[Source],
        monitors: Mapping[str, Monitor] | None = None,
        boundaries: Boundaries = ABSORBING,
        polarization: Literal["TM", "TE"] | None = None,
        bloch: ArrayLike | None = None,
        time_step: float | None = None,
        kz_squared: ArrayLike | None = None,
    ) -> None:
        if polarization not in STORED_COMPONENTS or (polarization is None) != (grid.dimensions == 3):
            raise SetupError("A 2-D grid needs polarization='TM' or 'TE', and a 3-D grid takes none.")
        axes = tuple(
            Axis(grid.nodes[a], boundaries.faces(a) if a < grid.dimensions else ("periodic", "periodic"))
            for a in range(3)
        )
        for name, axis in zip(AXES, axes, strict=True):
            if axis.interior[0] >= axis.interior[1]:
                raise SetupError(f"The absorbers fill all {axis.cells} cells along {name}: enlarge the grid.")
        nx, ny, nz = grid.shape
        if medium.row_of.shape != (nx, nz) or medium.weights[np.zeros(1, int)].shape[-1] != ny:
            raise SetupError(f"The medium was made for another grid than this one of {nx}×{ny}×{nz} cells.")
        vectors = None if bloch is None else np.atleast_2d(np.asarray(bloch, dtype=float))
        if vectors is not None:
            if (
                vectors.ndim != 2
                or vectors.shape[1] != 3
                or not (vectors.size and np.isfinite(vectors).all())
            ):
                raise SetupError("`bloch` must be finite wave vectors, as [member, 3].")
            for a in range(3):
                if vectors[:, a].any() and not (axes[a].periodic and a < grid.dimensions):
                    raise SetupError(f"A Bloch vector has a part along {AXES[a]}, which is not periodic.")
        require_kind("sources", sources, Sequence)
        require_kind("waveform", waveform, Waveform)
        if not sources:
            raise SetupError("There is no source, so every field would be zero.")
        self.sources = tuple(sources)
        self.monitors = dict(monitors or {})
        if kz_squared is not None:
            if grid.dimensions == 2:
                raise SetupError("`kz_squared` needs a 3-D grid.")
            matched = matched_stretch(grid.steps(2), kz_squared)
            axes = (*axes[:2], replace(axes[2], stretch=matched))
            medium = matched_medium(medium, grid.steps(2), matched)
        self._domain = Domain(grid, medium, waveform, axes, polarization, vectors, time_step)
        if time_step is not None and not 0 < time_step <= self._domain.stability_limit:
            limit = self._domain.stability_limit
            raise SetupError(f"time_step = {time_step:g} is not stable: the limit on this grid is {limit:g}.")
        if (stretch := axes[2].stretch) is not None:
            # The time step lowers every frequency a little. Cells that are as much taller undo that along z.
            taller = replace(axes[2], stretch=stretch / np.sinc(waveform.centre * self.dt))
            self._domain = replace(self._domain, axes=(*axes[:2], taller), time_step=self.dt)

    @property
    def grid(self) -> Grid:
        return self._domain.grid

    @property
    def dt(self) -> float:
        """The time step."""
        return self._domain.dt


def driven_anew(
    simulation: Simulation, sources: Sequence[Source], monitors: Mapping[str, Monitor]
) -> Simulation:
    """On the same domain, which then need not be laid out again."""
    other = copy(simulation)
    other.sources, other.monitors = tuple(sources), dict(monitors)
    return other
