"""A batch of samples, and the plane waves of each.

A sample is a wavelength and a Bloch vector. Its *waves* are the s waves of all orders and then the p waves.
Wave numbers are over that of vacuum, and time goes as exp(−iωt). A wave is a transmission line along z: its
`v` is the tangential E, and its `i` the tangential H, turned so that Re(v i*) is the power that it carries.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from outcouple.solver.arrays import DeviceArray, Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.materials import Optical

_GRAZING = 1e-7  # the least |kz|: at 0, a wave that goes up cannot be told from one that comes down


@dataclass(frozen=True)
class Damping:
    """Adds `share` of |Re ε| to Im ε in the coherent layers, in place of it for `lossless` materials."""

    share: float = 0.0
    lossless: frozenset[Optical] = frozenset()


UNDAMPED = Damping()


@dataclass(frozen=True)
class Waves:
    xp: Any
    wavelengths: Floats  # on the host
    ux: DeviceArray  # [sample, order]
    uy: DeviceArray
    measure: DeviceArray  # [sample, order]: the area d²u that each stands for
    damping: Damping = UNDAMPED
    _known: dict[object, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        u = self.xp.hypot(self.ux, self.uy)
        is_normal = u < 1e-12
        cos, sin = self.xp.where(is_normal, 1.0, self.ux / (u + is_normal)), self.uy / (u + is_normal)
        self._known.update(
            u=u,
            k0=self.xp.asarray(2 * np.pi / self.wavelengths[:, None]),
            axes=self.xp.stack([-sin, cos, cos, sin], 1),
        )

    @property
    def u(self) -> DeviceArray:
        return self._known["u"]

    @property
    def k0(self) -> DeviceArray:
        """[sample, 1]"""
        return self._known["k0"]

    @property
    def axes(self) -> DeviceArray:
        """[sample, s or p, x or y, order]: the direction of each wave's tangential E."""
        return self._known["axes"].reshape(len(self.u), 2, 2, -1)

    def given(self, material: Optical) -> Any:
        """[sample], on the host, without the damping."""
        if material not in self._known:
            eps = np.asarray(material.permittivity(self.wavelengths), complex)
            if not np.all(np.isfinite(eps) & (eps.imag >= 0)):
                raise SetupError(f"{material} is not passive: its permittivity must be finite, with no gain.")
            self._known[material] = np.where(eps == 0, 1e-9, eps)
        return self._known[material]

    def damped(self, material: Optical, is_outer: bool = False) -> Any:
        """[sample], on the host."""
        eps, damping = self.given(material), self.damping
        if is_outer:
            return eps
        return (eps.real if material in damping.lossless else eps) + 1j * damping.share * abs(eps.real)

    def medium(self, material: Optical, is_outer: bool = False) -> tuple[DeviceArray, DeviceArray]:
        """ε [sample, 1], and the kz [sample, order] that travels or decays outwards."""
        key = material, is_outer
        if key not in self._known:
            eps = self.xp.asarray(self.damped(material, is_outer)[:, None])
            kz = self.xp.sqrt(eps - self.u**2)
            kz = self.xp.where(kz.imag < 0, -kz, kz)
            self._known[key] = eps, self.xp.where(abs(kz) < _GRAZING, 1j * _GRAZING, kz)
        return self._known[key]  # type: ignore[no-any-return]

    def both(self, s: Any, p: Any) -> DeviceArray:
        """[sample, wave], from what holds for each polarisation."""
        joined = self.xp.empty((len(self.u), 2, self.u.shape[1]), self.xp.result_type(s, p))
        joined[:, 0], joined[:, 1] = s, p
        return joined.reshape(len(self.u), -1)

    def outgoing(self, material: Optical, is_outer: bool = False) -> DeviceArray:
        """The v of a lone wave with v + i = 2."""
        if material.perfect_conductor:
            return self.both(0j, 0j)
        eps, kz = self.medium(material, is_outer)
        return self.both(2 / (1 + kz), 2 * kz / (kz + eps))


def power(v: DeviceArray, i: DeviceArray) -> DeviceArray:
    return v.real * i.real + v.imag * i.imag
