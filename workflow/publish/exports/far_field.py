"""far_field.h5: a group for each design, structure, side and view. docs/exports.md describes it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Emission
from outcouple.workflow.publish.exports.far_field_table import FORMAT_VERSION


class _View(NamedTuple):
    axes: dict[str, Floats]
    values: dict[str, Floats]
    about: dict[str, float]


def write_far_fields(results: Iterable[DesignResult], path: Path) -> None:
    with h5py.File(path, "w", track_order=True, locking=False) as file:
        file.attrs["format"] = FORMAT_VERSION
        for result in results:
            design = file.create_group(result.design.name)
            design.attrs.update(converged=not result.warnings, warnings="; ".join(result.warnings))
            for structure, emission in result.structures.items():
                for side in emission.lit_sides:
                    own = design.create_group(f"{structure}/{side}")
                    own.attrs.update(power=emission.means[side], purcell=emission.means["purcell"])
                    for name, view in _views(result, emission, side):
                        _write(own.create_group(name, track_order=True), view)


def _views(result: DesignResult, emission: Emission, side: str) -> Iterator[tuple[str, _View]]:
    spectrum = result.design.spec.emitter.emission
    if pattern := emission.pattern_of(side):
        axes = {"theta_deg": pattern.theta_deg, "phi_deg": pattern.phi_deg}
        yield "pattern", _View(axes, {"intensity": pattern.intensity}, {"blur_deg": pattern.blur_deg})
    if spectra := emission.spectra_of(side):
        axes = {"wavelength_nm": spectra.wavelength_nm, "theta_deg": spectra.theta_deg}
        values = {"intensity": spectra.intensity}
        if polarised := emission.polarised.get(side):
            values |= {"s": polarised.s, "p": polarised.p}
        yield "spectra", _View(axes, values | {"weight": spectrum.weights(spectra.wavelength_nm)}, {})
    if bands := emission.bands_of(side):
        theta, cuts = bands.cuts
        axes = {
            "wavelength_nm": bands.wavelength_nm,
            "theta_deg": theta,
            "phi_deg": np.array(bands.azimuths_deg),
        }
        values = {"intensity": cuts, "weight": spectrum.weights(bands.wavelength_nm)}
        yield "cuts", _View(axes, values, {"broadening": bands.broadening})


def _write(group: h5py.Group, view: _View) -> None:
    group.attrs.update(view.about)
    for name, axis in view.axes.items():
        group.create_dataset(name, data=axis).make_scale(name)
    for name, values in view.values.items():
        dataset = group.create_dataset(name, data=values, dtype="f4")
        for dimension, axis_name in zip(dataset.dims, view.axes, strict=False):
            dimension.attach_scale(group[axis_name])
