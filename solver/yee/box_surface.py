"""The surface of a box on the Yee grid, as pairs of an E on it and the H half a cell outside.

A box holds every sample from its first node to its last, inclusive. The pairs are then all the terms of the
update equations that cross its surface. So the flux that they give obeys the discrete Poynting theorem
exactly, and the currents that they give (n × H and -n × E) reproduce the field outside exactly.
"""

from dataclasses import dataclass, replace

import numpy as np

from outcouple.solver.arrays import Floats, Ints
from outcouple.solver.errors import SetupError
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import AXES, Box, is_staggered
from outcouple.solver.yee.taps import Taps


@dataclass(frozen=True, eq=False)
class Patch:
    """One polarization on one face. The power through it is ½ Re Σ sign · area · E · conj(H)."""

    axis: int
    outward: int
    electric: int
    magnetic: int
    index: tuple[Ints, ...]  # of the E samples along each axis; one entry along `axis`
    widths: tuple[Floats, ...]  # likewise, and 1 along `axis`

    @property
    def sign(self) -> int:
        return self.outward if self.electric == (self.axis + 1) % 3 else -self.outward

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(index.size for index in self.index)

    @property
    def area(self) -> Floats:
        return np.asarray(np.einsum("i,j,k->ijk", *self.widths))

    @property
    def magnetic_index(self) -> tuple[Ints, ...]:
        return tuple(index - (a == self.axis and self.outward < 0) for a, index in enumerate(self.index))


def enclosed(domain: Domain, box: Box, component: int) -> tuple[Ints, ...]:
    """The indices along each axis of a component's samples in the box."""
    ranges = []
    for a, axis in enumerate(domain.axes):
        low, high = box.node_range(domain.grid, a) if a < domain.grid.dimensions else (0, 1)
        ranges.append(np.arange(low, min(high + (not is_staggered(component, a)), axis.size)))
    return tuple(ranges)


def _face(domain: Domain, box: Box, axis: int, node: int, outward: int) -> list[Patch]:
    patches = []
    for electric, other in (((axis + 1) % 3, (axis + 2) % 3), ((axis + 2) % 3, (axis + 1) % 3)):
        if electric in domain.components and other + 3 in domain.components:
            index = list(enclosed(domain, box, electric))
            index[axis] = np.array([node])
            widths = [domain.axes[a].widths(is_staggered(electric, a))[index[a]] for a in range(3)]
            widths[axis] = np.ones(1)
            patches.append(Patch(axis, outward, electric, other + 3, tuple(index), tuple(widths)))
    return patches


def closed_surface(domain: Domain, box: Box) -> list[Patch]:
    """The faces of a box, but for those at the ends of the grid."""
    patches = []
    for a in range(domain.grid.dimensions):
        low, high = box.node_range(domain.grid, a)
        if low == high:
            raise SetupError(f"The box is thinner than a cell along {AXES[a]}: widen it.")
        if domain.axes[a].periodic and (low == 0) != (high == domain.axes[a].cells):
            raise SetupError(f"The box reaches one periodic end of {AXES[a]}: let it reach both, or neither.")
        for node, outward in ((low, -1), (high, 1)):
            if 0 < node < domain.axes[a].cells:
                patches += _face(domain, box, a, node, outward)
    return patches


def plane(domain: Domain, box: Box, axis: int) -> list[Patch]:
    """A rectangle on the nearest node plane, with its edges exactly where the box has them."""
    node = box.node_range(domain.grid, axis)[0]
    if not 0 < node < domain.axes[axis].cells:
        raise SetupError(f"The plane {AXES[axis]} = {box.bounds(axis)[0]:g} is not inside the grid.")
    patches = []
    for patch in _face(domain, Box(), axis, node, 1):
        index, widths = list(patch.index), list(patch.widths)
        for a in set(range(domain.grid.dimensions)) - {axis}:
            along, staggered = domain.axes[a], is_staggered(patch.electric, a)
            edges = along.positions(np.arange(index[a].size + 1) - (not staggered), not staggered)
            low, high = box.bounds(a)
            if not along.periodic:
                low, high = max(low, along.nodes[0]), min(high, along.nodes[-1])
            elif high - low >= along.length * (1 - 1e-9):
                low, high = -np.inf, np.inf
            overlap = np.diff(np.clip(edges, low, high))
            index[a], widths[a] = index[a][overlap > 0], overlap[overlap > 0]
        patches.append(replace(patch, index=tuple(index), widths=tuple(widths)))
    return patches


def paired_taps(patches: list[Patch]) -> Taps:
    """A slot for each E, patch after patch, and then one for each H in the same order."""
    sizes = [int(np.prod(patch.shape)) for patch in patches]
    electric, magnetic = [], []
    for patch, first, size in zip(patches, np.cumsum([0, *sizes]), sizes, strict=False):
        slots = first + np.arange(size).reshape(patch.shape)
        at_e, at_h = np.ix_(*patch.index), np.ix_(*patch.magnetic_index)
        electric.append(Taps.of(patch.electric, at_e, 1, slots))
        magnetic.append(Taps.of(patch.magnetic, at_h, 1, slots + sum(sizes), home=at_e[0]))
    return Taps.joined(electric + magnetic)
