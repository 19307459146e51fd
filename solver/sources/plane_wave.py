"""A plane wave along an axis, by total-field/scattered-field."""

from dataclasses import dataclass

import numpy as np

from outcouple.solver.errors import SetupError
from outcouple.solver.sources.currents import Drive, IncidentLine, Source, off_the_walls, unit_vector
from outcouple.solver.yee.box_surface import Patch, closed_surface
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import AXES, COMPONENTS, Box
from outcouple.solver.yee.taps import Taps

# Cells of the 1-D grid before and after the box.
LEAD = 2


@dataclass(frozen=True)
class PlaneWave(Source):
    """Inside the box is the total field, with an incident E of amplitude 1; outside, the scattered field.

    The incident wave is stepped on a 1-D grid with the same steps, so it has the grid's own dispersion and
    cancels outside the box to rounding. Its phase is zero two cells before the box. A face of the box at
    the end of the grid is left open.
    """

    box: Box
    direction: str
    polarization: str

    def drive(self, domain: Domain) -> Drive:
        axis, forward, electric = self._orientation(domain)
        magnetic = 3 - axis - electric
        patches = closed_surface(domain, self.box)
        low, high = self.box.node_range(domain.grid, axis)
        entry, leaving = (low, high) if forward > 0 else (high, low)
        if not any(p.axis == axis and p.outward == -forward for p in patches):
            raise SetupError("The plane wave has no face to enter by: start its box inside the grid.")
        eps = _background(domain, patches)
        count = abs(leaving - entry) + 2 * LEAD
        first = entry - forward * LEAD
        along = domain.axes[axis]
        cells = along.fold(first + forward * np.arange(count) - (forward < 0), True)[0]
        shared, steps = along.cell_widths[:, np.minimum(cells, along.cells - 1)]
        # H = handedness · (direction × E)
        handedness = forward if electric == (axis + 1) % 3 else -forward
        parts = []
        for patch in patches:
            at_e, at_h = np.ix_(*patch.index), np.ix_(*patch.magnetic_index)
            if patch.magnetic == magnetic + 3:
                cell = forward * (at_h[axis] - first) - (forward < 0)
                width = domain.axes[patch.axis].widths(False)[at_e[patch.axis]]
                taps = Taps.of(patch.electric, at_e, patch.sign * handedness / width, count + 1 + cell)
                parts.append(off_the_walls(domain, patch.electric, taps))
            if patch.electric == electric:
                width = domain.axes[patch.axis].widths(True)[at_h[patch.axis]]
                parts.append(
                    Taps.of(patch.magnetic, at_h, patch.sign / width, forward * (at_e[axis] - first))
                )
        dual = np.concatenate([shared[:1], (shared[1:] + shared[:-1]) / 2, shared[-1:]])
        mur = _mur_coefficient(
            2 * np.pi * domain.waveform.centre, eps, np.sqrt(steps * shared)[-1], domain.dt
        )
        return Drive(Taps.joined(parts), line=IncidentLine(domain.dt / (eps * dual), domain.dt / steps, mur))

    def _orientation(self, domain: Domain) -> tuple[int, int, int]:
        names = [sign + name for name in AXES[: domain.grid.dimensions] for sign in "+-"]
        if self.direction not in names:
            raise SetupError(
                f"A plane wave's direction is one of {', '.join(names)}, not {self.direction!r}."
            )
        axis, electric = AXES.index(self.direction[1]), int(unit_vector(self.polarization).argmax())
        if not isinstance(self.polarization, str) or electric == axis:
            raise SetupError("A plane wave's polarization is an axis across its direction.")
        if domain.bloch is not None:
            raise SetupError("A plane wave cannot drive a Bloch problem: use a CurrentSheet.")
        domain.component(COMPONENTS[electric])
        for a in set(range(domain.grid.dimensions)) - {axis}:
            along = domain.axes[a]
            for end, node in enumerate(self.box.node_range(domain.grid, a)):
                wall = "pec" if a == electric else "pmc"
                if node in (0, along.cells) and along.faces[end] not in (wall, "periodic"):
                    raise SetupError(
                        f"The plane wave's box reaches an end of {AXES[a]}: make that face {wall!r}."
                    )
        return axis, 1 if self.direction[0] == "+" else -1, electric


def _background(domain: Domain, patches: list[Patch]) -> float:
    """The permittivity on the box's surface, which must be one plain dielectric."""
    materials, seen = domain.medium.materials, []
    for patch in patches:
        first, last = domain.axes[patch.axis].interior
        ends = zip(patch.index, domain.axes, strict=True)
        if not first < patch.index[patch.axis][0] < last or any(
            index[0] < axis.interior[0] or index[-1] > axis.interior[1] for index, axis in ends
        ):
            raise SetupError("A face of the plane wave's box reaches into an absorber: shrink the box.")
        inside = (np.minimum(index, n - 1) for index, n in zip(patch.index, domain.grid.shape, strict=True))
        weights = domain.medium.at(patch.electric, *(i.ravel() for i in np.meshgrid(*inside)))
        seen += [materials[m] for m in np.flatnonzero(weights.any(axis=0))]
    if len(set(seen)) > 1 or seen[0].poles or seen[0].conductivity or seen[0].perfect_conductor:
        raise SetupError("The faces of a plane wave's box must lie in one lossless, non-dispersive material.")
    return seen[0].eps_inf


def _mur_coefficient(omega: float, eps: float, step: float, dt: float) -> float:
    """Mur's first-order coefficient, with the grid's own phase velocity so that it is exact at ω."""
    half_phase = np.arcsin(min(np.sqrt(eps) * step / dt * np.sin(omega * dt / 2), 0.99))
    courant = np.tan(omega * dt / 2) / np.tan(half_phase)
    return float((courant - 1) / (courant + 1))
