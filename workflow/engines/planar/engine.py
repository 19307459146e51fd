"""The exact flat stack as an engine."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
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
from outcouple.workflow.engines.planar.run import CHANNELS, MOST_WAVELENGTHS, PlanarRun
from outcouple.workflow.engines.planar.views import far_field, stack_section, wave_vectors
from outcouple.workflow.led.coherence import COHERENT_WAVELENGTHS
from outcouple.workflow.led.device import Device
from outcouple.workflow.led.emission import Emission, Section
from outcouple.workflow.led.record import Record
from outcouple.workflow.led.spectrum import sample_count
from outcouple.workflow.study import Spec, SpecError
from outcouple.workflow.study.emitter import Emitter
from outcouple.workflow.study.materials import GivenMaterial, given_materials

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
    unused_keys: tuple[str, ...] = (
        *(f"simulation.{key}" for key in ("accuracy", "cell", "cell_z", "error_estimate", "tolerance")),
        *(f"simulation.{key}" for key in ("max_time", "margin", "angles", "absorber", "precision")),
        *(f"simulation.{key}" for key in ("backend", "devices", "ranks", "halo", "scheme")),
        "emitter.positions",
        "emitter.samples",
    )
    remedies = Remedies(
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
        if max(spec.thicknesses) > COHERENT_WAVELENGTHS * spec.emitter.wavelength:
            return f"light is not coherent across a layer of over {COHERENT_WAVELENGTHS} wavelengths"
        return None

    def plan(self, spec: Spec, device: Device[Optical]) -> PlanarRecipe:
        library, last = given_materials(spec), len(spec.stack) - 1
        run = PlanarRun(
            materials=tuple(
                replace(library[layer.material], is_half_space=index in (0, last))
                for index, layer in enumerate(spec.stack)
            ),
            thicknesses=spec.thicknesses,
            emitter=spec.emitter.model_copy(update=_NO_MATTER),
            count=sample_count(spec, device),
            listed=spec.simulation.wavelengths,
        )
        has_lossy_host = any(run.materials[spec.layer_at(depth)].is_lossy for depth in spec.emitter.depth)
        note = "the emitter's medium absorbs: what it takes from the dipole's own near field is left out"
        return PlanarRecipe(
            run=run,
            warnings=tuple(_near_field_warnings(spec, run.materials))[:1],
            notes=(note,) * has_lossy_host,
        )

    def solution(self, spec: Spec, recipe: PlanarRecipe, records: Mapping[str, Record]) -> Solution:
        run, record = recipe.run, records[recipe.run.key]
        wavelengths, weights = record["wavelengths"], record["weights"]
        pattern, bands, cone = far_field(run, wavelengths, weights, spec.outputs.cone)
        powers = {name: record[name] for name in CHANNELS} | {
            "cone": np.minimum(cone, record["top"]),  # a line too sharp to resolve counts as guided
            "normal": bands.intensity[:, bands.theta_deg.size // 2],
            "absorbed": record["absorbed"].sum(axis=1),
            "window": np.full(wavelengths.size, np.nan),
        }
        layers = zip(spec.layer_names, record["absorbed"].T, strict=True)
        flat = Emission(
            powers=powers,
            means={name: float(weights @ values) for name, values in powers.items()},
            absorbed={name: row for name, row in layers if row.any()},
            pattern=pattern,
            bands=bands,
            sampling_error=float(record["top_error"]),
            wave_vectors=wave_vectors(run, spec),
        )
        exact = {name: powers[name] for name in EXACT_POWERS}
        return Solution(wavelengths, weights, flat, exact)

    def cross_sections(self, spec: Spec, recipe: PlanarRecipe, files: Files) -> list[Section]:
        return [stack_section(recipe.run, spec)]

    def too_large(self, spec: Spec, run: Run, available_bytes: float, shortage: str) -> SpecError:
        return SpecError("simulation.engine", self.name, f"it {shortage}. Use a larger machine")


# In a flat stack these keys change no power.
_NO_MATTER = {key: Emitter.model_fields[key].default for key in ("positions", "samples", "iqe", "recycling")}


def _near_field_warnings(spec: Spec, materials: tuple[GivenMaterial, ...]) -> Iterator[str]:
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
