"""Linear, isotropic, passive materials.

Fields vary as exp(-iωt) and c = 1, so an angular frequency is 2π / wavelength, in the grid's length unit,
and loss is a positive imaginary part.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Complexes
from outcouple.solver.errors import SetupError


class Optical(Hashable, Protocol):
    """A material as a frequency-domain method sees it: a `Material`, or a table of n and k used as given."""

    @property
    def perfect_conductor(self) -> bool: ...

    @property
    def is_lossy(self) -> bool: ...

    def permittivity(self, wavelengths: ArrayLike, /) -> Complexes: ...

    def is_metal(self, wavelength: float, /) -> bool: ...


@dataclass(frozen=True)
class Pole:
    """Adds strength / (resonance² - ω² - i damping ω) to the permittivity.

    A Drude pole has no resonance, and the plasma frequency squared as its strength.
    """

    strength: float
    resonance: float = 0.0
    damping: float = 0.0

    def __post_init__(self) -> None:
        if not all(0 <= value < np.inf for value in (self.strength, self.resonance, self.damping)):
            raise SetupError(f"{self} would have gain: its numbers must be finite and not negative.")


@dataclass(frozen=True)
class Material:
    """ε(ω) = eps_inf + i conductivity / ω + the poles; or a perfect electric conductor."""

    eps_inf: float = 1.0
    conductivity: float = 0.0
    poles: tuple[Pole, ...] = ()
    perfect_conductor: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "poles", tuple(self.poles))
        if not (0 < self.eps_inf < np.inf and 0 <= self.conductivity < np.inf):
            raise SetupError(f"{self} is not passive: eps_inf must be positive, conductivity not negative.")

    @property
    def is_lossy(self) -> bool:
        return self.conductivity > 0 or any(pole.damping > 0 for pole in self.poles)

    def permittivity(self, wavelengths: ArrayLike, time_step: float = 0.0) -> Complexes:
        """The relative permittivity; with a time step, the one that the update equations realise."""
        omega = 2 * np.pi / np.asarray(wavelengths, dtype=float)
        averaging = np.cos(omega * time_step / 2)
        omega = omega * np.sinc(omega * time_step / (2 * np.pi))
        eps = self.eps_inf + 1j * self.conductivity * averaging / omega
        for pole in self.poles:
            eps = eps + pole.strength / (pole.resonance**2 - omega**2 - 1j * pole.damping * averaging * omega)
        return np.asarray(eps, dtype=complex)

    def is_metal(self, wavelength: float) -> bool:
        return self.perfect_conductor or bool(self.permittivity(wavelength).real <= 0)

    def without_loss(self, wavelength: float) -> "Material":
        """The transparent material with the same real permittivity at this wavelength."""
        if not self.is_lossy:
            return self
        if self.is_metal(wavelength):
            raise SetupError("A metal has no transparent counterpart: move the dipole into a dielectric.")
        omega, eps = 2 * np.pi / wavelength, float(self.permittivity(wavelength).real)
        # A resonance near the band would ring for ever undamped, so it becomes part of eps_inf.
        poles = tuple(replace(p, damping=0.0) for p in self.poles if abs(p.resonance / omega - 1) > 0.2)
        eps_inf = eps - sum(p.strength / (p.resonance**2 - omega**2) for p in poles)
        return Material(eps_inf, poles=poles) if eps_inf >= 1 else Material(eps)


VACUUM = Material()
PERFECT_CONDUCTOR = Material(perfect_conductor=True)
