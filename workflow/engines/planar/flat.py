"""The flat LED of any design, from its keys to its light. Other engines compare their crystals with it."""

from dataclasses import replace

import numpy as np

from outcouple.solver.planar import cone_power
from outcouple.workflow.engines.interface import Deviation
from outcouple.workflow.engines.planar.run import CHANNELS, PlanarRun
from outcouple.workflow.engines.planar.views import far_field, wave_vectors
from outcouple.workflow.led.coherence import flat_slabs, flat_stack
from outcouple.workflow.led.emission import Emission
from outcouple.workflow.led.record import Record
from outcouple.workflow.led.spectrum import fringe_samples
from outcouple.workflow.study import Spec
from outcouple.workflow.study.emitter import Emitter
from outcouple.workflow.study.materials import given_materials

# In a flat stack these keys change no power.
_NO_MATTER = {
    key: Emitter.model_fields[key].default
    for key in ("positions", "area", "samples", "dead_zone", "iqe", "recycling")
}
_SPECTRAL_TOLERANCE = 2.5e-3  # or a quarter of `simulation.accuracy`, if that is less


def flat_run(spec: Spec) -> PlanarRun:
    """Of the stack without its crystal, mesa and solids. Designs that differ only in those share it."""
    library, last, parts = given_materials(spec), len(spec.stack) - 1, flat_slabs(spec)
    materials = tuple(
        replace(library[layer.material], is_half_space=index in (0, last))
        for index, layer in enumerate(spec.stack)
    )
    return PlanarRun(
        materials=materials,
        slabs=parts[1:-1],
        emitter=spec.emitter.model_copy(update=_NO_MATTER),
        count=fringe_samples(spec.emitter, flat_stack(parts, materials)),
        listed=spec.simulation.wavelengths,
        spectral_tolerance=min(_SPECTRAL_TOLERANCE, spec.simulation.accuracy / 4),
    )


def flat_emission(spec: Spec, run: PlanarRun, record: Record) -> Emission:
    """At the record's `wavelengths`, whose `weights` give the means."""
    wavelengths, weights, emitter = record["wavelengths"], record["weights"], run.emitter
    top, bottom = (far_field(run, wavelengths, weights, side) for side in ("top", "bottom"))
    cones = [
        cone_power(run.stack, depth, wavelengths, emitter.shares, spec.outputs.cone)
        for depth in emitter.depth
    ]
    powers = {name: record[name] for name in CHANNELS} | {
        "cone": np.minimum(np.mean(cones, axis=0), record["top"]),  # too sharp a line counts as guided
        "normal": top.polarised.s[:, 0] + top.polarised.p[:, 0] if top else np.zeros(wavelengths.size),
        "absorbed": record["absorbed"].sum(axis=1),
        "window": np.full(wavelengths.size, np.nan),
    }
    layers = zip(spec.layer_names, record["absorbed"].T, strict=True)
    return Emission(
        powers=powers,
        means={name: float(weights @ values) for name, values in powers.items()},
        absorbed={name: row for name, row in layers if row.any()},
        pattern=top.pattern if top else None,
        bands=top.bands if top else None,
        sampling_error=abs(run.spectral_shifts(wavelengths, weights, {"top": record["top"]})["top"]),
        wave_vectors=wave_vectors(run, spec),
        bottom_pattern=bottom.pattern if bottom else None,
        bottom_bands=bottom.bands if bottom else None,
        polarised={side: own.polarised for side, own in (("top", top), ("bottom", bottom)) if own},
    )


def flat_deviation(run: PlanarRun, record: Record, flat: Emission) -> Deviation:
    """How far the finite number of wavelengths may move the flat LED's means."""
    spectra = {name: values for name, values in flat.powers.items() if name != "window"}
    spectra |= {f"absorbed:{name}": values for name, values in flat.absorbed.items()}
    return Deviation("sampling", flat=run.spectral_shifts(record["wavelengths"], record["weights"], spectra))
