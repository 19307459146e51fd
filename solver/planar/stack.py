"""A flat stack, and the mix of dipoles that shines in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from outcouple.solver.errors import SetupError
from outcouple.solver.materials import Optical

# The share of the ensemble's dipoles along x, y and z.
Shares: TypeAlias = tuple[float, float, float]

# A name of `_SHARES`, or the shares themselves.
Orientation: TypeAlias = str | Shares

_SHARES: dict[str, Shares] = {
    "x": (1.0, 0.0, 0.0),
    "y": (0.0, 1.0, 0.0),
    "z": (0.0, 0.0, 1.0),
    "in-plane": (1 / 2, 1 / 2, 0.0),
    "isotropic": (1 / 3, 1 / 3, 1 / 3),
}


@dataclass(frozen=True)
class FlatStack:
    """Materials from bottom to top, and the thicknesses of all but the two half-spaces.

    Across the layers whose places in `materials` are listed as `incoherent`, powers add and not fields.
    """

    materials: Sequence[Optical]
    thicknesses: Sequence[float] = ()
    incoherent: Sequence[int] = ()

    def __post_init__(self) -> None:
        if len(self.materials) != len(self.thicknesses) + 2 or not all(t > 0 for t in self.thicknesses):
            raise SetupError(
                "A flat stack needs two half-spaces, and a positive thickness for each other layer."
            )
        if not set(self.incoherent) <= set(range(1, len(self.materials) - 1)):
            raise SetupError(
                f"The incoherent layers {self.incoherent} must be places in the list of materials, "
                "between the two half-spaces."
            )


def shares_of(orientation: Orientation) -> Shares:
    if not isinstance(orientation, str):
        if len(orientation) != 3 or not (min(orientation) >= 0 and abs(sum(orientation) - 1) < 1e-6):
            raise SetupError(f"The shares {orientation} along x, y and z must be three, and add up to 1.")
        return orientation
    if orientation not in _SHARES:
        raise SetupError(f"The orientation {orientation!r} is not one of {', '.join(_SHARES)}.")
    return _SHARES[orientation]
