"""Dispersion without poles: constant indices, solved at stretched wavelengths.

Maxwell's equations hold a permittivity only in ε / λ². So a material of index s(λ) n₀ acts at λ exactly as
the constant n₀ does at λ / s(λ). Every other material is then seen with its index times s(λ) too, which is
within a few percent of 1, and errs in opposite senses on the two sides of the band's centre. `restoring.py`
takes out what that does to the flat stack.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from outcouple.solver.arrays import Complexes, Floats
from outcouple.solver.materials import Material
from outcouple.workflow.engines.fdtd.media import FittedDevice
from outcouple.workflow.engines.fdtd.problem import Problem
from outcouple.workflow.led.device import Device, refractive_index
from outcouple.workflow.optical_data.fitting import Band, allowed_loss_error, exact_at, refit
from outcouple.workflow.study import Spec, resolve_materials
from outcouple.workflow.study.materials import band_of, central_permittivity
from outcouple.workflow.study.relief import reliefs

# Both hold to the ends of the band, where a Gaussian spectrum has three times its typical error.
_MOST_INDEX_ERROR = 0.025  # of |n + ik|
_MOST_PHASE_ERROR = 0.3  # radians, there and back through all that a resonance could lie in


@dataclass(frozen=True)
class Stretch:
    """The scale of wavelengths on which `reference` keeps the index that it has at `centre`."""

    reference: Material
    centre: float

    def factor(self, wavelengths: ArrayLike) -> Floats:
        """s(λ)."""
        index = np.sqrt(self.reference.permittivity(wavelengths)).real
        return np.asarray(index / refractive_index(self.reference, self.centre).real)

    def __call__(self, wavelengths: ArrayLike) -> Floats:
        return np.asarray(np.divide(wavelengths, self.factor(wavelengths)))


@dataclass(frozen=True)
class Seen:
    """What a material that is solved at the stretched wavelengths amounts to at the true ones."""

    solved: Material
    stretch: Stretch

    @property
    def perfect_conductor(self) -> bool:
        return self.solved.perfect_conductor

    @property
    def is_lossy(self) -> bool:
        return self.solved.is_lossy

    def permittivity(self, wavelengths: ArrayLike) -> Complexes:
        return self.solved.permittivity(self.stretch(wavelengths)) * self.stretch.factor(wavelengths) ** 2

    def is_metal(self, wavelength: float) -> bool:
        return self.solved.is_metal(wavelength)


@dataclass(frozen=True, kw_only=True)
class StretchedDevice(Device[Material]):
    """Its materials are those that are solved, at the stretched wavelengths."""

    stretch: Stretch

    @property
    def flat(self) -> "StretchedDevice":
        return _with_stretch(super().flat, self.stretch)


def stretched(spec: Spec, device: FittedDevice) -> FittedDevice:
    """With fewer poles, if the stretch leaves all of its materials close enough. Otherwise as it is."""
    band = band_of(spec)
    dielectrics = [own for own in device.materials if not own.is_metal(band.centre_nm)]
    if not (any(own.poles for own in dielectrics) and _may_stretch(spec, device)):
        return device
    phases = _phases(spec, device)
    # The light's phase is mostly gained in this one, which the stretch makes exact.
    reference = max(dielectrics, key=lambda own: phases @ [other == own for other in device.materials])
    stretch = Stretch(reference, band.centre_nm)
    solved, errors = zip(*(_stand_in(own, stretch, band) for own in device.materials), strict=True)
    has_fewer = sum(len(own.poles) for own in solved) < sum(len(own.poles) for own in device.materials)
    if has_fewer and max(errors) <= _MOST_INDEX_ERROR and phases @ errors <= _MOST_PHASE_ERROR:
        return _with_stretch(replace(device, materials=solved), stretch)
    return device


def at_solved_wavelengths(device: FittedDevice, problem: Problem) -> Problem:
    if not isinstance(device, StretchedDevice):
        return problem
    # Rounded, so that a machine's last bits do not change a key.
    wavelengths = tuple(device.stretch(problem.wavelengths).round(6).tolist())
    own = {name: getattr(problem, name) for name in Problem.model_fields}
    return Problem.model_validate(own | {"wavelengths": wavelengths})


def _with_stretch(device: FittedDevice, stretch: Stretch) -> StretchedDevice:
    return StretchedDevice(**{own.name: getattr(device, own.name) for own in fields(Device)}, stretch=stretch)


def _may_stretch(spec: Spec, device: FittedDevice) -> bool:
    crystal = spec.crystal
    if spec.simulation.dispersion == "poles" or (crystal and crystal.count == "infinite"):
        return False
    # Listed wavelengths ask for a structure's spectrum itself, whose errors no bar shows.
    if spec.simulation.wavelengths and device.scene.solids:
        return False
    # A metal particle's plasmon is sharp, and no flat stack shows it.
    shaped = [solid.material for solid in spec.solids]
    for relief in reliefs(spec):
        sunk = spec.stack[spec.layer_at(-relief.top) :] if relief.motif.conformal else ()
        shaped += [relief.fill, *(layer.material for layer in sunk)]
    if any(-math.inf < central_permittivity(spec, name).real <= 0 for name in shaped):
        return False
    written = (fit.material for fit in resolve_materials(spec).values() if not fit.is_fitted)
    return not any(own.poles and not own.is_metal(spec.emitter.wavelength) for own in written)


@lru_cache(maxsize=1024)
def _stand_in(material: Material, stretch: Stretch, band: Band) -> tuple[Material, float]:
    """The cheapest that keeps the loss, and the largest error in its index over the band."""
    if material.perfect_conductor:
        return material, 0.0
    wavelengths, centre = band.wavelengths(), band.centre_nm
    true = np.sqrt(material.permittivity(wavelengths))

    def candidates() -> Iterator[Material]:
        if material.poles and not material.is_metal(centre):
            yield exact_at(refractive_index(material, centre), centre)
        if material.poles and stretch.reference.poles:
            yield refit(material, stretch(wavelengths), true / stretch.factor(wavelengths) + 0j, centre)
        yield material

    for own in candidates():
        seen = Seen(own, stretch).permittivity(wavelengths)
        error = float(np.max(abs(np.sqrt(seen) / true - 1)))
        if error <= _MOST_INDEX_ERROR and np.all(abs((seen - true**2).imag) <= allowed_loss_error(true)):
            return own, error
    return material, math.inf


def _phases(spec: Spec, device: FittedDevice) -> Floats:
    """There and back across each region: the layers, a half-space down to its wells, and the solids."""
    under = max(0, max(spec.emitter.depth) - sum(spec.thicknesses))
    coats = (
        [coat.thickness for coat in (spec.mesa.passivation, spec.mesa.mirror) if coat] if spec.mesa else []
    )
    crossed = [under, *spec.thicknesses, 0, *coats]
    paths = np.r_[crossed, np.zeros(len(device.materials) - len(crossed))]
    layers = device.scene.layers
    for region, size in zip(layers.regions[1:-1], np.diff(layers.interfaces), strict=True):
        paths[region] = paths[region] or size  # of a filler or a cup
    for solid in device.scene.solids:
        if isinstance(solid.region, int) and solid.region >= len(crossed):
            sizes = np.ptp(solid.shape.bounds(), axis=0)
            # Light can go round a free solid. A crystal's fill is only crossed.
            paths[solid.region] = np.pi * sizes.max() if solid.region in device.solid_regions else sizes[2]
    indices = np.array([refractive_index(own, spec.emitter.wavelength) for own in device.materials])
    across = 4 * np.pi * paths / spec.emitter.wavelength
    # No light comes back from deeper than it is absorbed.
    return np.asarray(abs(indices) * across / np.maximum(1, across * indices.imag))
