"""The permittivity of a slice as matrices over the orders.

The field along a wall is continuous, and is multiplied by [ε]. Across a wall D is, and takes [1/ε]⁻¹ (Li's
rules, with a field of normals: Schuster et al., JOSA A 24, 2880). A slice has two materials, so both matrices
have the eigenvectors of the site's own, which are found once for all wavelengths. A circle's are real.
"""

from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, DeviceArray, Floats, Ints
from outcouple.solver.outline import Outline
from outcouple.solver.rcwa import polygons
from outcouple.solver.rcwa.lattice import Lattice
from outcouple.solver.rcwa.segments import Slice


class Basis:
    """The orders, and the matrices over them that no wavelength changes."""

    def __init__(self, lattice: Lattice, orders: Ints, wavelength: float, xp: Any, dtype: type) -> None:
        self.xp, self.dtype, self.real = xp, dtype, np.finfo(dtype).dtype
        self.vectors: Floats = orders @ lattice.reciprocal
        self.wavelength = wavelength  # the middle of the band
        self.sheet_currents: dict[Slice, DeviceArray] = {}
        self._lattice, self._orders = lattice, orders
        self._normals: dict[Outline | None, DeviceArray] = {}
        self._sites: dict[tuple[Outline | None, float], tuple[Floats, DeviceArray]] = {}

    def normals(self, within: Slice) -> DeviceArray:
        """[2, 2, order, order]. A sloped wall keeps its direction from above, so its slices share them."""
        if (outline := within.outline) not in self._normals:
            lattice, orders = self._lattice, self._orders
            own = (
                polygons.normal_products(lattice, outline, orders)
                if outline
                else lattice.normal_products(orders)
            )
            self._normals[outline] = self.xp.asarray(own, self.dtype)
        return self._normals[outline]

    def host(self, within: Slice) -> tuple[Floats, DeviceArray]:
        """The eigenvalues and eigenvectors of multiplying by 1 in the layer's material, 0 in the fill."""
        if (key := (within.outline, within.radius)) not in self._sites:
            shares, vectors = np.linalg.eigh(self._indicator(*key))
            self._sites[key] = shares.clip(0, 1), self.xp.asarray(vectors, self.dtype)
        shares, vectors = self._sites[key]
        return shares if within.pillars else 1 - shares, vectors

    def _indicator(self, outline: Outline | None, radius: float) -> Array:
        if outline:
            return polygons.indicator(self._lattice, outline.grown(radius), self._orders)
        from scipy.special import j1  # slow to load, and planning does without

        phase = np.maximum(np.linalg.norm(self.vectors[:, None] - self.vectors, axis=2) * radius, 1e-30)
        return np.asarray(2 * np.pi * radius**2 / self._lattice.cell_area * j1(phase) / phase)

    def mixtures(self, within: Slice, own: Any, fill: Any) -> tuple[Any, Any]:
        """The eigenvalues [sample, order] of [ε] and of [1/ε]⁻¹; one row if all samples have the same."""
        own, fill = (own[:1], fill[:1]) if np.all((own == own[0]) & (fill == fill[0])) else (own, fill)
        shares = self.host(within)[0]
        own, fill = own[:, None], fill[:, None]
        return own * shares + fill * (1 - shares), own * fill / (fill * shares + own * (1 - shares))

    def matrix(self, within: Slice, eigenvalues: Any) -> DeviceArray:
        """[sample, order, order]"""
        vectors = self.host(within)[1]
        scaled = vectors * self.xp.asarray(eigenvalues, self.dtype)[:, None]
        adjoint = vectors.conj().T if within.outline else vectors.T
        return (scaled.reshape(-1, len(vectors)) @ adjoint).reshape(scaled.shape)

    def lateral(self, within: Slice, along: Any, across: Any) -> DeviceArray:
        """[sample, x or y, x or y, order, order], from the eigenvalues along and across the walls."""
        jump, count = self.matrix(within, along - across), len(self.vectors)
        rows, normals = jump.reshape(-1, count), self.normals(within)[0]
        products = [(rows @ normals[axis]).reshape(jump.shape) for axis in range(2)]
        # The mean of both orders of the product conserves energy.
        xx, xy = (
            (part + (normals[axis] @ jump if within.outline else part.swapaxes(1, 2))) / 2
            for axis, part in enumerate(products)
        )
        plain = self.matrix(within, along)
        return self.xp.stack([plain - xx, -xy, -xy, plain - jump + xx], 1).reshape(-1, 2, 2, count, count)


def as_waves(lateral: DeviceArray, axes: DeviceArray) -> DeviceArray:
    """[sample, wave, wave], from a matrix over x and y."""
    right = axes[:, None, None]
    turned = lateral[:, :, 0, :, None] * right[..., 0, :]
    turned += lateral[:, :, 1, :, None] * right[..., 1, :]
    left = axes[..., None, None]
    both = left[:, :, 0] * turned[:, None, 0]
    both += left[:, :, 1] * turned[:, None, 1]
    return both.reshape(len(axes), 2 * axes.shape[-1], -1)
