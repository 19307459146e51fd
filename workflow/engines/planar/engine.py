"""The exact flat stack as an engine."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Literal

import numpy as np

from outcouple.solver.materials import Optical
from outcouple.workflow.engines.interface import (
    EXACT_POWERS,
    Files,
    Frozen,
    Remedies,
    Run,
    RunGroup,
    Solution,
)
from outcouple.workflow.engines.planar.flat import flat_deviation, flat_emission, flat_run
from outcouple.workflow.engines.planar.run import MOST_WAVELENGTHS, PlanarRun
from outcouple.workflow.engines.planar.views import stack_section
from outcouple.workflow.led.device import Device
from outcouple.workflow.led.emission import Section
from outcouple.workflow.led.record import Record
from outcouple.workflow.study import Spec, SpecError
from outcouple.workflow.study.materials import GivenMaterial

HOST_NOTE = "the emitter's medium absorbs: what it takes from the dipole's own near field is left out"
_NEAR_FIELD_LIMIT = 0.03  # of the bulk dipole's power


class PlanarRecipe(Frozen):
    fits_materials: ClassVar[bool] = False
    lost_area: ClassVar[float] = 0.0
    engine: Literal["planar"] = "planar"
    run: PlanarRun
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def groups(self) -> tuple[RunGroup[PlanarRun], ...]:
        return (RunGroup("flat", (self.run,)),)


class Planar:
    name = "planar"

    def unused_keys(self, spec: Spec) -> tuple[str, ...]:
        return (
            *(f"simulation.{key}" for key in ("cell", "cell_z", "dispersion", "error_estimate", "tolerance")),
            *(f"simulation.{key}" for key in ("max_time", "margin", "angles", "absorber", "precision")),
            *(f"simulation.{key}" for key in ("backend", "devices", "ranks", "halo", "scheme", "seed")),
            *(f"emitter.{key}" for key in ("positions", "area", "samples", "dead_zone")),
        )

    def remedies(self, spec: Spec) -> Remedies:
        return Remedies(
            flat="compare with 'engine: fdtd'",
            balance="compare with 'engine: fdtd'",
            extraction="move the well away from the interfaces of its absorbing layer",
            unsettled=f"had not settled at {MOST_WAVELENGTHS:,} wavelengths: narrow the emitter's spectrum",
            error_parts={"sampling": "narrow the emitter's spectrum"},
        )

    def refusal(self, spec: Spec, device: Device[Optical]) -> str | None:
        if device.scene.solids:
            parts = {"a crystal": spec.crystal, "a mesa": spec.mesa, "solids": spec.solids}
            present = " and ".join(name for name, part in parts.items() if part)
            return f"it solves flat stacks only, and this design has {present}"
        if spec.outputs.window:
            return "it gives far fields, and not the flux through outputs.window"
        return None

    def doubt(self, spec: Spec, device: Device[Optical]) -> None:
        return None

    def surrender(self, recipe: PlanarRecipe, files: Files) -> None:
        return None

    def plan(self, spec: Spec, device: Device[Optical]) -> PlanarRecipe:
        run = flat_run(spec)
        has_lossy_host = any(run.materials[spec.layer_at(depth)].is_lossy for depth in spec.emitter.depth)
        return PlanarRecipe(
            run=run,
            warnings=tuple(near_field_warnings(spec, run.materials))[:1],
            notes=(HOST_NOTE,) * has_lossy_host,
        )

    def solution(self, spec: Spec, recipe: PlanarRecipe, records: Mapping[str, Record]) -> Solution:
        run, record = recipe.run, records[recipe.run.key]
        flat = flat_emission(spec, run, record)
        exact = {name: flat.powers[name] for name in EXACT_POWERS}
        deviations = (flat_deviation(run, record, flat),)
        return Solution(record["wavelengths"], record["weights"], flat, exact, deviations=deviations)

    def cross_sections(self, spec: Spec, recipe: PlanarRecipe, files: Files) -> list[Section]:
        return [stack_section(recipe.run, spec)]

    def size_lines(self, run: Run) -> tuple[str, ...]:
        return ()

    def too_large(self, spec: Spec, run: Run, available_bytes: float, shortage: str) -> SpecError:
        return SpecError("simulation.engine", self.name, f"it {shortage}. Use a larger machine")


def near_field_warnings(spec: Spec, materials: tuple[GivenMaterial, ...]) -> Iterator[str]:
    """An absorbing host takes power from a dipole's image as from the dipole, whose own share is left out."""
    centre = spec.emitter.wavelength
    eps = np.array([1e9 if m.perfect_conductor else complex(m.permittivity(centre)) for m in materials])
    for depth in spec.emitter.depth:
        host = eps[spec.layer_at(depth)]
        images = abs(np.diff(eps)) / np.maximum(abs(eps[1:] + eps[:-1]), 1e-9)
        phases = 2 * np.pi * abs(host) ** 0.5 / centre * np.maximum(abs(np.add(spec.interfaces, depth)), 1e-9)
        if (share := 3 / 8 * host.imag / abs(host) * float(np.max(images / phases**3))) > _NEAR_FIELD_LIMIT:
            yield (
                f"the well is so near an interface of its absorbing layer that purcell is uncertain by "
                f"{share:.2g}: put it in a thin layer without loss"
            )
