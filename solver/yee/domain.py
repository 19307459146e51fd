"""The discrete problem without its sources and monitors: what both of those are laid onto."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from outcouple.solver.arrays import Bools, Complexes, Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.materials import Material
from outcouple.solver.waveforms import Waveform
from outcouple.solver.yee.axis import Axis
from outcouple.solver.yee.grid import COMPONENTS, Grid, component_number
from outcouple.solver.yee.medium import Medium

STORED_COMPONENTS = {None: (0, 1, 2, 3, 4, 5), "TM": (2, 3, 4), "TE": (0, 1, 5)}
COURANT_SHARE = 0.99
# A row's sum of a full tensor's links, over the diagonal. From 1 on, a field could have a negative energy.
MOST_COUPLED = 0.9
_REMEMBERS_UNDER = 10_000_000  # cells. A larger grid's steps outlast its layout, which takes much memory

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Domain:
    grid: Grid
    medium: Medium
    waveform: Waveform
    axes: tuple[Axis, ...]
    polarization: str | None
    bloch: Floats | None
    time_step: float | None

    @property
    def components(self) -> tuple[int, ...]:
        return STORED_COMPONENTS[self.polarization]

    @property
    def members(self) -> int:
        return 1 if self.bloch is None else len(self.bloch)

    @property
    def parts(self) -> int:
        """The real arrays that make up one field."""
        return 1 if self.bloch is None else 2

    @cached_property
    def period_phases(self) -> Complexes:
        """What one period along each axis multiplies the fields by, as [member, axis]. A wall gives 1."""
        bloch = np.zeros((1, 3)) if self.bloch is None else self.bloch
        return np.asarray(np.exp(1j * bloch * [axis.length * axis.periodic for axis in self.axes]))

    @cached_property
    def dt(self) -> float:
        return self.time_step or COURANT_SHARE * self.stability_limit

    @cached_property
    def _latest(self) -> dict[str, tuple[Hashable, Any]]:
        return {}

    def remembered(self, name: str, key: Hashable, make: Callable[[], Value]) -> Value:
        """What `make` gave for this name before, if the key is as it was then."""
        if self.grid.cells >= _REMEMBERS_UNDER:
            return make()
        if name not in self._latest or self._latest[name][0] != key:
            self._latest[name] = key, make()
        return cast(Value, self._latest[name][1])

    def component(self, name: str) -> int:
        number = component_number(name)
        if number not in self.components:
            stored = ", ".join(COMPONENTS[c] for c in self.components)
            raise SetupError(f"A {self.polarization} problem has no {name}, only {stored}.")
        return number

    @cached_property
    def _contents_by_height(self) -> Bools:
        contents = self.medium.row_contents
        return np.array([contents[np.unique(rows)].any(axis=0) for rows in self.medium.row_of.T])

    @cached_property
    def stability_limit(self) -> float:
        """The longest stable step. It is taken height by height: fine steps in a dense layer cost less."""
        present = self._contents_by_height
        present = present | np.roll(present, -1, axis=0)
        lateral = sum(1 / self.grid.steps(axis).min() ** 2 for axis in (0, 1))
        wave_numbers = 4 * (lateral + (self.grid.dimensions == 3) / self.axes[2].cell_widths.prod(axis=0))
        limits = [
            _stable_step(material, float(wave_numbers[present[:, m]].max()))
            for m, material in enumerate(self.medium.materials)
            if present[:, m].any() and not material.perfect_conductor
        ]
        if not limits:
            raise SetupError("The grid holds nothing but perfect conductor.")
        return float(min(limits) / np.sqrt(self._coupled_gain))

    @property
    def _coupled_gain(self) -> float:
        """How much faster than the diagonal a full tensor may respond, since its links stand in for poles.

        On holes and spheres its eigenvalues rose by up to 0.05 (ε / ε∞ - 1). Twice that is allowed for.
        """
        if not (tensor := self.medium.off_diagonal):
            return 1.0
        dielectrics = [m for m in self.medium.materials if not m.is_metal(tensor.wavelength)]
        ratio = max([1.0, *(float(m.permittivity(tensor.wavelength).real) / m.eps_inf for m in dielectrics)])
        return 1 + min(0.1 * (ratio - 1), MOST_COUPLED)

    @cached_property
    def _indices(self) -> Floats:
        """The refractive index of each material, or NaN for a metal."""
        wavelength = 1 / self.waveform.centre
        materials = self.medium.materials
        eps = [np.nan if m.is_metal(wavelength) else m.permittivity(wavelength).real for m in materials]
        return np.asarray(np.sqrt(np.maximum(np.array(eps, dtype=float), 1)))

    @property
    def highest_index(self) -> float:
        return float(np.nanmax(self._indices[self._contents_by_height.any(axis=0)], initial=1))

    def face_indices(self, axis: int) -> tuple[float, float]:
        """The lowest refractive index on the two faces, which sets how strong their absorbers must be."""
        medium, indices = self.medium, []
        for end in (0, -1):
            if axis == 1:
                table, _ = medium.rows(medium.row_of[medium.row_of.shape[0] // 2])
                present = table[..., end].any(axis=(0, 1))
            else:
                rows = medium.row_of[end] if axis == 0 else medium.row_of[:, end]
                present = medium.row_contents[np.unique(rows)].any(axis=0)
            found = self._indices[present & ~np.isnan(self._indices)]
            indices.append(float(found.min()) if found.size else 1.0)
        return indices[0], indices[1]


def _stable_step(material: Material, wave_number_squared: float) -> float:
    """Stable means that ω² ε(ω) reaches K² below the Nyquist frequency, at which ω is 2 / dt."""
    poles = material.poles
    low = max((pole.resonance**2 for pole in poles), default=0.0)
    high = low + (wave_number_squared + sum(pole.strength for pole in poles)) / material.eps_inf
    for _ in range(50):
        middle = (low + high) / 2
        eps = material.eps_inf - sum(pole.strength / (middle - pole.resonance**2) for pole in poles)
        low, high = (low, middle) if middle * eps >= wave_number_squared else (middle, high)
    return float(2 / np.sqrt(high))
