"""An infinite crystal and its wells, as the user of this package describes them. Lengths are in nm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.materials import Optical
from outcouple.solver.outline import Outline, reflection
from outcouple.solver.planar.stack import Orientation, shares_of
from outcouple.solver.rcwa.lattice import Lattice


@dataclass(frozen=True)
class Etch:
    """Round holes of `fill` in a layer; or with `pillars`, round pillars of the layer that stand in `fill`.

    `radii` are at evenly spaced heights from the layer's bottom to its top. One radius gives upright walls.
    With an `outline` in place of the circle, they are how far its walls lie outside that.
    """

    fill: Optical
    radii: Sequence[float]
    pillars: bool = False
    outline: Outline | None = None

    def radius_at(self, share_of_height: Floats | float) -> Floats:
        return np.asarray(np.interp(share_of_height, np.linspace(0, 1, len(self.radii)), self.radii))


@dataclass(frozen=True)
class Layer:
    """A half-space has no thickness. Across a layer that is not `coherent`, powers add."""

    material: Optical
    thickness: float = math.inf
    etch: Etch | None = None
    coherent: bool = True


@dataclass(frozen=True)
class Wells:
    """Sheets of incoherent dipoles in what the etch has left, at depths below the top interface.

    With `positions`, the dipoles are at those points (x, y) of each sheet alone. A hole is at (0, 0).
    There are none within `dead_zone` of a wall, along the sheet.
    """

    depths: Sequence[float]
    orientation: Orientation = "in-plane"
    positions: Sequence[tuple[float, float]] | None = None
    dead_zone: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.dead_zone < math.inf:
            raise SetupError("The dead zone is a length of zero or more.")
        if np.ndim(self.depths) != 1 or not len(self.depths):
            raise SetupError("The depths of the wells are a list of one or more.")
        if self.positions is not None:
            if np.shape(self.positions)[1:] != (2,) or not np.isfinite(self.positions).all():
                raise SetupError("The positions are a list of one or more points (x, y).")
            object.__setattr__(self, "positions", tuple(map(tuple, self.positions)))

    @property
    def is_symmetric(self) -> bool:
        """Whether they have all the symmetries of any lattice."""
        x, y, _ = shares_of(self.orientation)
        return x == y and self.positions is None


@dataclass(frozen=True)
class Crystal:
    """Layers from bottom to top. The first and the last are half-spaces."""

    lattice: Lattice
    layers: Sequence[Layer]

    def __post_init__(self) -> None:
        layers = self.layers
        if len(layers) < 3 or any(end.thickness < math.inf or end.etch for end in (layers[0], layers[-1])):
            raise SetupError(
                "A crystal needs layers between two half-spaces, which have no thickness or etch."
            )
        if not all(0 < layer.thickness < math.inf for layer in layers[1:-1]):
            raise SetupError("Each layer between the half-spaces needs a positive, finite thickness.")
        if not all(hasattr(own, "permittivity") for own in self.media):
            raise SetupError("A layer and a fill need a material, such as Material(2.45**2).")
        for layer in layers:
            if not (etch := layer.etch):
                continue
            if not layer.coherent:
                raise SetupError(
                    "An etched layer is coherent. Describe the rest of a wafer as another layer."
                )
            if layer.material.perfect_conductor or etch.fill.perfect_conductor:
                raise SetupError(
                    "A perfect conductor has no Fourier series, so it cannot be in an etched layer."
                )
            is_list, most = np.ndim(etch.radii) == 1 and len(etch.radii), self.lattice.spacing / 2 + 1e-6
            if not is_list or not (etch.outline or all(0 <= r <= most for r in etch.radii)):
                raise SetupError("An etch needs a list of radii from 0 to half the period.")

    @property
    def heights(self) -> Floats:
        """Of the interfaces, from bottom to top. The last is 0."""
        thicknesses = [layer.thickness for layer in self.layers[-2:0:-1]]
        return -np.cumsum([0.0, *thicknesses])[::-1]

    @property
    def media(self) -> list[Optical]:
        return [layer.material for layer in self.layers] + [own.etch.fill for own in self.layers if own.etch]

    @property
    def has_one_way_out(self) -> bool:
        """Whether a perfect conductor closes one side, and nothing absorbs."""
        is_closed = any(self.layers[end].material.perfect_conductor for end in (0, -1))
        return is_closed and not any(medium.is_lossy for medium in self.media)

    @cached_property
    def folds(self) -> int:
        """How many evenly spaced mirror planes it has, with one along x: its lattice's, 2, or else 0."""
        outlines = {layer.etch.outline for layer in self.layers if layer.etch and layer.etch.outline}

        def has_mirror(azimuth: float) -> bool:
            return all(
                own.is_kept_by(reflection(azimuth), np.zeros(2), self.lattice.vectors) for own in outlines
            )

        return next((n for n in (self.lattice.folds, 2) if has_mirror(0) and has_mirror(math.pi / n)), 0)

    @property
    def has_sloped_walls(self) -> bool:
        return any(layer.etch and np.ptp(layer.etch.radii) for layer in self.layers)

    def layer_at(self, depth: float) -> int:
        """An interface belongs to the layer below it."""
        return int(np.sum(self.heights < -depth - 1e-9))

    def host_of(self, depth: float) -> int:
        """The layer of a well, which must be able to hold one."""
        place = self.layer_at(depth)
        if not (0 < place < len(self.layers) - 1 and self.layers[place].coherent):
            raise SetupError(
                f"The well at depth {depth:g} must lie in a coherent layer between the half-spaces."
            )
        return place
