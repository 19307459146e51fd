"""From fill fractions and normals to the weight of each material at a Yee component."""

from collections.abc import Sequence

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.materials import Material

# Fractions closer than this are a tie, so that rounding never decides a voxel.
TIE = 1e-4
_ROUNDING = 1e-6


def smoothed_weights(
    fill: Floats, normal_squared: Floats, materials: Sequence[Material], wavelength: float
) -> Floats:
    """Weights w such that the component sees ε(ω) = Σ w[m] ε[m](ω).

    `fill` is [..., material, point]: each material's share of the box round the component.
    `normal_squared` is [..., point]: the mean square of the interface's normal along the component.

    Between dielectrics, 1/ε = n² <1/ε> + (1 - n²) / <ε>, the diagonal of Kottke's tensor. That ε is
    homogeneous in the materials' permittivities, so it equals Σ (∂ε/∂ε[m]) ε[m]; those derivatives, taken
    at `wavelength`, are the weights. They are positive, so loss and poles carry over and stay passive.

    A mix with a metal would pass through ε = 0 and resonate. There, a component that lies along the
    surface takes the plain fractions, which keeps flat mirrors second order, and any other takes the metal
    or the dielectrics, whichever fills more. A perfect conductor takes all that it half fills.
    """
    fill = np.asarray(fill, dtype=float)
    n2 = np.asarray(normal_squared, dtype=float)[..., None, :]
    perfect = np.array([m.perfect_conductor for m in materials])[:, None]
    metal = np.array([m.is_metal(wavelength) for m in materials])[:, None]
    eps = np.where(metal, 1.0, np.array([m.permittivity(wavelength).real for m in materials])[:, None])

    def total(values: Floats) -> Floats:
        return np.asarray(values.sum(axis=-2, keepdims=True))

    def share(values: Floats) -> Floats:
        return values / np.maximum(total(values), 1e-30)

    dielectric = share(fill * ~metal)
    mean = np.maximum(total(dielectric * eps), 1e-30)
    inverse = np.maximum(n2 * total(dielectric / eps) + (1 - n2) / mean, 1e-30)
    weights = dielectric * (n2 / eps**2 + (1 - n2) / mean**2) / inverse**2
    if metal.any():
        real_metal = fill * (metal & ~perfect)
        weights = np.where(total(real_metal) > total(fill * ~metal) - TIE, share(real_metal), weights)
        weights = np.where((total(real_metal) > 0) & (n2 < TIE), share(fill * ~perfect), weights)
        weights = np.where(total(fill * perfect) > 0.5 - TIE, share(fill * perfect), weights)
    return np.asarray(weights, np.float32)


def off_diagonal(
    fill: Floats, normal_products: Floats, materials: Sequence[Material], wavelength: float
) -> Floats:
    """The rest of Kottke's tensor, [..., entry, point]: the normal's products times <1/ε> - 1/<ε>.

    It is left out beside a metal.
    """
    metal = np.array([m.is_metal(wavelength) for m in materials])
    eps = np.where(metal, 1.0, [m.permittivity(wavelength).real for m in materials])
    fill = fill / fill.sum(axis=-2, keepdims=True, dtype=float)
    contrast = (1 / eps) @ fill - 1 / (eps @ fill)
    contrast *= (metal @ fill == 0) & (contrast * (eps @ fill) > _ROUNDING)
    return np.asarray(normal_products * contrast[..., None, :], np.float32)
