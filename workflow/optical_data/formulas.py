"""The nine dispersion formulas of the refractiveindex.info database. Wavelengths are in µm."""

from collections.abc import Sequence

import numpy as np

from outcouple.solver.arrays import Floats

# The most coefficients that each takes.
FORMULAS = {f"formula {number}": most for number, most in enumerate((17, 17, 17, 17, 11, 11, 6, 4, 6), 1)}


def evaluate_formula(kind: str, coefficients: Sequence[float], um: Floats) -> Floats:
    """n, with NaN where the formula gives no real index. Coefficients that are left out are zero."""
    c = np.pad(np.asarray(coefficients, dtype=float), (0, 17 - len(coefficients)))
    # A term whose factor is zero is skipped, because its other numbers may give 0 / 0.
    pairs = [(c[index], c[index + 1]) for index in range(1, 17, 2) if c[index]]
    square = um**2
    with np.errstate(all="ignore"):
        match int(kind.removeprefix("formula ")):
            case 1:  # Sellmeier
                n = np.sqrt(1 + c[0] + sum(a * square / (square - b**2) for a, b in pairs))
            case 2:  # Sellmeier, with squared resonances
                n = np.sqrt(1 + c[0] + sum(a * square / (square - b) for a, b in pairs))
            case 3:  # polynomial
                n = np.sqrt(c[0] + sum(a * um**b for a, b in pairs))
            case 4:
                poles = sum(c[i] * um ** c[i + 1] / (square - c[i + 2] ** c[i + 3]) for i in (1, 5) if c[i])
                n = np.sqrt(c[0] + poles + sum(c[i] * um ** c[i + 1] for i in range(9, 17, 2)))
            case 5:  # Cauchy
                n = c[0] + sum(a * um**b for a, b in pairs)
            case 6:  # gases
                n = 1 + c[0] + sum(a / (b - 1 / square) for a, b in pairs)
            case 7:  # Herzberger
                pole = 1 / (square - 0.028)
                n = c[0] + c[1] * pole + c[2] * pole**2 + c[3] * square + c[4] * square**2 + c[5] * square**3
            case 8:  # Lorentz-Lorenz
                ratio = c[0] + c[1] * square / (square - c[2]) + c[3] * square
                n = np.sqrt((1 + 2 * ratio) / (1 - ratio))
            case _:
                line = c[3] * (um - c[4]) / ((um - c[4]) ** 2 + c[5]) if c[3] else 0
                n = np.sqrt(c[0] + c[1] / (square - c[2]) + line)
        return np.asarray(np.where((n > 0) & (n < 1e5), n, np.nan) + np.zeros_like(um))
