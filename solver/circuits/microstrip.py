"""A microstrip's quasi-TEM mode on the grid, and the taps that launch and measure it.

The mode's E is that of the strip held at unit voltage. Its H, turned by a right angle, is the electric flux
of a unit charge on the strip with the dielectrics taken away. With those as e and h, a field's voltage is
∫ E × h and its current ∫ e × H over the cross-section. Unlike one path and one loop, these integrals are
nearly blind to radiation, which would otherwise show as gain.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Bools, Floats, Ints
from outcouple.solver.errors import SetupError
from outcouple.solver.yee.boundaries import Absorber
from outcouple.solver.yee.domain import Domain
from outcouple.solver.yee.grid import AXES, Box
from outcouple.solver.yee.taps import Taps

# The source's near field must have died away at the port's plane: this many substrate heights from it.
LEAST_FEED = 5
# In the static problems, an absorber's cell stands for this many, and a metal is a dielectric this strong.
STRETCH, METAL = 10.0, 1e8


@dataclass(frozen=True)
class MicrostripPort:
    """A plane across a strip that comes out of an absorber and runs in `direction` into the circuit.

    `strip` is the line in which the plane cuts the strip, as Box(x=(left, right), y=plane, z=height).
    """

    strip: Box
    direction: str
    ground: float = 0.0  # its z


class Line:
    """A port on the grid. Its cross-section is a network of edges, across the strip and along z."""

    def __init__(self, port: MicrostripPort, domain: Domain) -> None:
        if port.direction not in ("+x", "-x", "+y", "-y") or domain.grid.dimensions != 3:
            raise SetupError(f"{port} needs a 3-D grid, and a direction of '+x', '-x', '+y' or '-y'.")
        self.domain, self.along = domain, AXES.index(port.direction[1])
        self.across, self.forward = 1 - self.along, 1 if port.direction[0] == "+" else -1
        spans = (port.strip.node_range(domain.grid, a) for a in (self.across, self.along, 2))
        (self.left, self.right), (self.plane, far), (self.height, top) = spans
        self.ground = domain.grid.nearest_node(2, port.ground)
        side, axis, z = (domain.axes[a] for a in (self.across, self.along, 2))
        if self.plane != far or self.height != top or not self.ground < self.height < z.interior[1]:
            raise SetupError(f"{port}: give the strip one {AXES[self.along]}, and one z above the ground.")
        if not side.interior[0] < self.left <= self.right < side.interior[1] - 1:
            raise SetupError(
                f"{port}: the strip must lie inside the grid, clear of the absorbers at its sides."
            )
        end = int(self.forward < 0)
        if not isinstance(axis.faces[end], Absorber):
            raise SetupError(
                f"{port}: its line must come out of an absorber, not a {axis.faces[end]!r} face."
            )
        self.feed = axis.interior[end] + self.forward
        least = LEAST_FEED * (z.nodes[self.height] - z.nodes[self.ground])
        clear = self.forward * (axis.nodes[self.plane] - axis.nodes[self.feed]) >= least
        if not (clear and axis.interior[0] < self.plane < axis.interior[1]):
            raise SetupError(f"{port}: put its plane between the absorbers, {least:g} or more from its own.")
        cells = np.arange(min(self.feed, self.plane - 1), max(self.feed, self.plane + 1))
        metal = self._metal(self.along, np.arange(self.left - 1, self.right + 2)[:, None], cells, self.height)
        if not metal[1:-1].all() or metal[[0, -1]].any():
            raise SetupError(
                f"{port}: the medium has no strip of just this width from the absorber to its plane."
            )
        on_wall = self.ground == 0 and z.faces[0] == "pec"
        if not (on_wall or self._metal(self.along, self.left, self.plane, self.ground)):
            raise SetupError(f"{port}: there is no ground at that z. Put a conductor or a 'pec' face there.")

    def source(self) -> Taps:
        """The current sheet that matches h, a cell from the absorber. Waves pass through it."""
        return Taps.joined([self._taps(c, self.feed, flux / width) for c, _, width, _, flux in self._mode])

    def voltage(self, slot: int) -> Taps:
        return Taps.joined(
            [self._taps(c, self.plane, flux * length, slot) for c, length, _, _, flux in self._mode]
        )

    def current(self, slot: int) -> Taps:
        """Into the circuit. H is interpolated from its two planes beside the port's."""
        planes = (self.plane - 1, self.plane)
        steps, parts = self.domain.grid.steps(self.along)[list(planes)], []
        for plane, share in zip(planes, steps[::-1] / steps.sum(), strict=True):
            for electric, _, width, drop, _ in self._mode:
                sign = self.forward * (1 if electric == (self.along + 1) % 3 else -1)
                parts.append(self._taps(6 - self.along - electric, plane, sign * share * drop * width, slot))
        return Taps.joined(parts)

    @cached_property
    def _mode(self) -> list[tuple[int, Floats, Floats, Floats, Floats]]:
        """For each E component, as [across, z]: its edges' lengths and widths, e's drops and h's fluxes."""
        axes = (self.domain.axes[self.across], self.domain.axes[2])
        nodes = np.indices([axis.cells + 1 for axis in axes])
        inside = [
            (axis.interior[0] <= n) & (n <= axis.interior[1]) for axis, n in zip(axes, nodes, strict=True)
        ]
        strip = (self.left <= nodes[0]) & (nodes[0] <= self.right) & (nodes[1] == self.height)
        grounded = (nodes[0] == self.left) & (nodes[1] == self.ground)
        lengths, widths = [], []
        for a, axis in enumerate(axes):
            for end, face in enumerate(axis.faces):
                grounded |= (nodes[a] == end * axis.cells) & (face not in ("pmc", "periodic"))
            cells = np.arange(axis.cells)
            steps = np.diff(axis.nodes) * np.where(
                (cells < axis.interior[0]) | (cells >= axis.interior[1]), STRETCH, 1
            )
            lengths.append(steps)
            widths.append(np.convolve(steps, [0.5, 0.5]))
        shapes = [widths[1] / lengths[0][:, None], widths[0][:, None] / lengths[1]]
        where = [
            (c, self._stored(np.indices(shape.shape)))
            for c, shape in zip((self.across, 2), shapes, strict=True)
        ]
        metals = [self._metal(c, u, self.plane, k) for c, (u, k) in where]
        eps = [self._sampled(self._permittivities, c, u, self.plane, k) for c, (u, k) in where]
        # Any other conductor has no voltage in e, and no current in h.
        u, k = self._stored(nodes)
        conducting = self._metal(self.along, u, self.plane, k)
        e = _potential_drops(
            [shape * own for shape, own in zip(shapes, eps, strict=True)], strip, grounded | conducting
        )
        empty = [shape * np.where(metal, METAL, 1) for shape, metal in zip(shapes, metals, strict=True)]
        h = [edge * drop for edge, drop in zip(empty, _potential_drops(empty, strip, grounded), strict=True)]
        # Only edges outside the absorbers are used, so their share of the power is divided out.
        used = inside[0] & inside[1]
        kept = [used[1:] & used[:-1] & ~metals[0], used[:, 1:] & used[:, :-1] & ~metals[1]]
        whole = sum(np.sum(drop * flux) for drop, flux in zip(e, h, strict=True))
        part = sum(np.sum(drop * flux * keep) for drop, flux, keep in zip(e, h, kept, strict=True))
        side, z = axes
        sizes = [
            (np.diff(side.nodes)[:, None], z.widths(False)),
            (np.diff(z.nodes), side.widths(False)[:, None]),
        ]
        return [
            (c, *size, drop * keep * whole / part, flux * keep / part)
            for c, size, drop, flux, keep in zip((self.across, 2), sizes, e, h, kept, strict=True)
        ]

    def _stored(self, index: Ints) -> list[Ints]:
        return [
            np.minimum(own, self.domain.grid.shape[a] - 1)
            for own, a in zip(index, (self.across, 2), strict=True)
        ]

    @cached_property
    def _permittivities(self) -> Floats:
        """Of each material; zero for a metal."""
        wavelength, materials = 1 / self.domain.waveform.centre, self.domain.medium.materials
        return np.array(
            [0 if m.is_metal(wavelength) else m.permittivity(wavelength).real for m in materials], float
        )

    def _sampled(
        self, values: Floats, component: int, across: ArrayLike, along: ArrayLike, z: ArrayLike
    ) -> Floats:
        index = np.broadcast_arrays(*((across, along, z) if self.along else (along, across, z)))
        return (self.domain.medium.at(component, *(i.ravel() for i in index)) @ values).reshape(
            index[0].shape
        )

    def _metal(self, component: int, across: ArrayLike, along: ArrayLike, z: ArrayLike) -> Bools:
        return self._sampled(1.0 * (self._permittivities == 0), component, across, along, z) > 0

    def _taps(self, component: int, along: int, weights: Floats, slot: int = 0) -> Taps:
        across, z = np.nonzero(weights)
        index = (across, along, z) if self.along else (along, across, z)
        taps = Taps.of(component, index, weights[across, z], slot)
        return taps[(across < self.domain.axes[self.across].size) & (z < self.domain.axes[2].size)]


def _potential_drops(conductances: list[Floats], at_one: Bools, at_zero: Bools) -> list[Floats]:
    """Laplace's equation on a rectangular network, with the conductance of each edge along its two axes."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    number, free = np.arange(at_one.size).reshape(at_one.shape), ~(at_one | at_zero).ravel()
    tails, heads = np.append(number[:-1], number[:, :-1]), np.append(number[1:], number[:, 1:])
    nodes = sparse.eye_array(at_one.size, format="csr")
    difference = nodes[tails] - nodes[heads]
    laplacian = (
        difference.T @ sparse.diags_array(np.append(conductances[0], conductances[1])) @ difference
    ).tocsr()[free]
    potential = at_one.ravel().astype(float)
    potential[free] = spsolve(laplacian[:, free].tocsc(), -laplacian @ potential)
    return [-np.diff(potential.reshape(at_one.shape), axis=axis) for axis in (0, 1)]
