"""Plane waves in a flat stack, exactly as the Yee grid has them.

On the grid a wave exp(i k·r - iωt) sees K = (2/Δ) sin(kΔ/2) along x and y, and Ω = (2/dt) sin(ω dt/2).
With u along K and v across it, each polarization is a transmission line, V on the nodes and I between them:

    V[k+1] - V[k] = -Z[k] I[k],    I[k] - I[k-1] = -Y[k] V[k],    upward flux = ½ Re(V conj(I)).

TE has V = Ev and I = -Hu; TM has V = Eu and I = Hv. Using the grid's own waves, rather than the continuum's,
makes the projection independent of the box: guided and downward light cancel in it to rounding.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outcouple.solver.arrays import Complexes, Floats, Ints
from outcouple.solver.errors import SetupError
from outcouple.solver.yee.boundaries import Absorber
from outcouple.solver.yee.domain import Domain


@dataclass(frozen=True, eq=False)
class Waves:
    """For each wave, the two solutions that only leave, as [top or bottom, TE or TM, wave, …]."""

    voltage: Complexes  # [..., node]; the one that leaves by the top comes first
    current: Complexes  # [..., cell]
    flux: Floats  # what it carries out by its own end
    wronskian: Complexes  # [TE or TM, wave]

    def test_scale(self) -> Complexes:
        """The overlap of currents with the *other* solution, times this, is the root of the power out."""
        return np.asarray(np.sqrt(self.flux) / self.wronskian)


@dataclass(frozen=True, eq=False)
class Stack:
    first: int  # the grid's index of the first node
    steps: Floats  # of its cells, with one more at each end
    shared: Floats  # what each of those adds to the widths of its two nodes together
    shorted: tuple[bool, bool]  # whether a perfect conductor ends it, below and above
    omega: Floats  # Ω of each wavelength
    material_eps: Complexes  # [wavelength, material]
    node_weights: Floats  # [node, material], for the lateral components
    cell_weights: Floats  # [cell, material], for Ez

    @classmethod
    def beside(cls, domain: Domain, column: tuple[int, int], height: int, wavelengths: Floats) -> "Stack":
        """The stack in one column of the grid, between the absorbers or conductors either side of a node."""
        axis, materials = domain.axes[2], domain.medium.materials
        if not all(isinstance(face, Absorber) or face == "pec" for face in axis.faces):
            raise SetupError("A far field needs absorbers or electric walls at the two ends of z.")
        k = np.minimum(np.arange(axis.cells + 1), axis.cells - 1)
        i, j = (np.full(k.size, index) for index in column)
        nodes, cells = domain.medium.at(0, i, j, k), domain.medium.at(2, i, j, k)
        conducting = nodes @ np.array([m.perfect_conductor for m in materials]) > 0
        conducting[[0, -1]] = True
        below = np.flatnonzero(conducting[: height + 1])[-1]
        above = height + 1 + np.flatnonzero(conducting[height + 1 :])[0]
        first, last = max(below, axis.interior[0]), min(above, axis.interior[1])
        shared, steps = axis.cell_widths[:, axis.fold(np.arange(first - 1, last + 1), True)[0]]
        return cls(
            int(first),
            steps,
            shared,
            (bool(first == below), bool(last == above)),
            2 / domain.dt * np.sin(np.pi * domain.dt / wavelengths),
            np.transpose([m.permittivity(wavelengths, domain.dt) for m in materials]),
            nodes[first : last + 1],
            cells[first:last],
        )

    @cached_property
    def node_eps(self) -> Complexes:
        return np.asarray(self.material_eps @ self.node_weights.T)

    @cached_property
    def cell_eps(self) -> Complexes:
        return np.asarray(self.material_eps @ self.cell_weights.T)

    @property
    def duals(self) -> Floats:
        return (self.shared[1:] + self.shared[:-1]) / 2

    @property
    def is_lossy(self) -> bool:
        return bool(self.node_eps.imag.any() or self.cell_eps.imag.any())

    def light_line(self, end: int) -> Floats:
        """The largest K that travels in the half-space below (0) or above (1), for each wavelength."""
        eps = self.node_eps[:, -end].real * (not self.shorted[end])
        return np.asarray(self.omega * np.sqrt(np.maximum(eps, 0)))

    def waves(self, wavelength: Ints, wave_number: Floats) -> Waves:
        """`wavelength` is the index of each wave's wavelength."""
        omega, squared = self.omega[wavelength], wave_number**2
        node_eps, cell_eps = self.node_eps[wavelength].T, self.cell_eps[wavelength].T

        def impedance(eps: Complexes) -> Complexes:
            return np.stack([-1j * omega + 0 * eps, -1j * (omega - squared / (omega * eps))], axis=-2)

        series = impedance(cell_eps) * self.steps[1:-1, None, None]
        shunt = np.stack([-1j * (omega * node_eps - squared / omega), -1j * omega * node_eps], axis=1)
        shunt *= self.duals[:, None, None]
        voltages, currents, fluxes = [], [], []
        for end, way in ((1, -1), (0, 1)):
            # Stepping inwards from the open end follows the growing solution, so it is stable.
            z, y = series[::way], shunt[::way]
            voltage, current = np.zeros_like(y), np.zeros_like(z)
            inward = np.ones_like(z[0])
            if not self.shorted[end]:
                step, eps = self.steps[-end], node_eps[-end]
                vertical = np.sqrt(eps * omega**2 - squared + 0j) * np.sqrt(step * self.shared[-end])
                onward = 1 - vertical**2 / 2 + 1j * vertical * np.sqrt(1 - vertical**2 / 4 + 0j)
                onward = np.where(np.abs(onward) > 1 + 1e-9, 1 / onward, onward)
                voltage[0], inward = 1, (onward - 1) / (impedance(eps) * step)
            fluxes.append(np.maximum(-0.5 * (voltage[0] * inward.conj()).real, 0))
            for k in range(len(z)):
                current[k] = inward = inward - y[k] * voltage[k]
                voltage[k + 1] = voltage[k] - z[k] * inward
            voltages.append(np.moveaxis(voltage[::way], 0, -1))
            currents.append(way * np.moveaxis(current[::way], 0, -1))
        wronskian = voltages[1][..., 0] * currents[0][..., 0] - voltages[0][..., 0] * currents[1][..., 0]
        return Waves(np.array(voltages), np.array(currents), np.array(fluxes), wronskian)
