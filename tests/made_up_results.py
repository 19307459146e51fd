"""Results of a known form for real study files, so that figures can be tested without a solve."""

import numpy as np
import yaml

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.enhancement.result_file import write_powers
from outcouple.workflow.led.emission import Bands, Emission, Pattern, Polarised, Section, WellMap
from outcouple.workflow.publish.figures import drawing
from outcouple.workflow.publish.study_results import StudyResults
from outcouple.workflow.study import load_study

STUDY = {
    "materials": {"GaN": {"n": 2.45}, "sapphire": {"n": 1.78}},
    "stack": [
        {"material": "sapphire"},
        {"name": "film", "material": "GaN", "thickness": "500 nm"},
        {"material": "air"},
    ],
    "crystal": {"period": "400 nm", "radius": "120 nm", "depth": "200 nm", "count": 5},
    "emitter": {"depth": "300 nm", "wavelength": "460 nm", "fwhm": "25 nm"},
}
UNSETTLED = "1 of 1 runs had not settled at the step cap: raise simulation.max_time"
SHARES = {"top": 0.2, "bottom": 0.3, "guided": 0.35, "film": 0.15}


def enhancement_of(spec):
    crystal = spec.crystal
    if crystal is None:
        return 1.0
    size = 1 if crystal.count == "infinite" else 1 - np.exp(-crystal.count / 6)
    peak = np.exp(
        -(((crystal.radius - 0.32 * crystal.period) / 45) ** 2) - ((crystal.period - 420) / 150) ** 2
    )
    return float(
        0.8 + 2.5 * size * peak * (crystal.depth / 200) ** 0.5 + 0.1 * (crystal.lattice == "hexagonal")
    )


def make_results(folder, unconverged=(), failed=(), **sections):
    """`unconverged` and `failed` are places in the list of designs; `sections` replace those of STUDY."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "study.yaml"
    path.write_text(yaml.safe_dump(STUDY | sections, sort_keys=False), encoding="utf-8")
    study = load_study(path)
    files, causes = {}, {}
    for place, design in enumerate(study.designs):
        if place in failed:
            causes[design.name] = "the fields grew without limit"
        else:
            files[design.name] = folder / f"{place}.h5"
            result = make_result(design, (UNSETTLED,) * (place in unconverged))
            write_powers(files[design.name], result, make_sections())
    return StudyResults(study.name, study.text, study.figures, study.designs, files, causes)


def design_plots(result):
    return list(drawing.design_plots(result, make_sections()))


def make_result(design, warnings=()):
    spec, value = design.spec, enhancement_of(design.spec)
    wavelengths = np.linspace(420, 500, 9)
    flat = _emission(wavelengths, 1 / value)
    summary = {
        "design": design.name,
        **design.parameters,
        "enhancement": value,
        "enhancement_error": 0.04 * value * bool(spec.crystal),
        "cone_enhancement": 1.1 * value,
        "extraction": spec.thicknesses[0] / 1e4 * value,
        "extraction_flat": spec.thicknesses[0] / 1e4,
        "top": spec.thicknesses[0] / 1e4 * value,
        "top_error": 0.04 * spec.thicknesses[0] / 1e4 * value * bool(spec.crystal),
        "top_flat": spec.thicknesses[0] / 1e4,
        "purcell": 1.0,
        "converged": not warnings,
        "crystal_size": "flat"
        if not spec.crystal
        else "infinite"
        if spec.crystal.count == "infinite"
        else "finite",
        "flat_error": 0.01,
        "balance_error": 0.002,
        "warnings": "; ".join(warnings),
    }
    x, y = (own.ravel() for own in np.meshgrid(*[np.linspace(-150, 150, 4)] * 2))
    outline = 200.0 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    well = WellMap(x, y, np.full(16, 300.0), np.full(16, 1 / 16), value + x / 300, np.ones(16), outline)
    run = {"run": design.name, "backend": "cuda", "device": "Some GPU", "cells": 1000, "seconds": 2.0}
    run |= {"gcells_per_s": 30.0, "stop_reason": "step cap" if warnings else "settled"}
    crystal = _emission(wavelengths, 1.0) if spec.crystal else None
    weights = np.full(9, 1 / 9)
    return DesignResult(
        design,
        summary,
        warnings,
        (),
        wavelengths,
        weights,
        flat,
        crystal,
        flat.powers,
        crystal and well,
        (run,),
    )


def make_sections():
    """The index is 2 below z = 0 and 1 above, on steps that are graded along z."""
    x, z = np.linspace(-200, 200, 9), np.array([-300.0, -200, -100, -40, -10, 10, 40, 100])
    index = np.tile(np.where(z < 0, 2.0, 1.0), (x.size, 1))
    return [
        Section(
            "xz", x, z, index, 1 / (1e3 + x[:, None] ** 2 + (z + 100) ** 2), (0.0, -100.0), None, 0, 0, "x"
        ),
        Section(
            "xy",
            x,
            x,
            np.full((9, 9), 2.0),
            1 / (1e3 + x[:, None] ** 2 + x**2),
            (0.0, 0.0),
            None,
            -40,
            -100,
            "x",
        ),
    ]


def _emission(wavelengths, gain):
    """Its pattern is brightest towards +y."""
    ones = np.ones(wavelengths.size)
    means = {"purcell": 1.0, **SHARES, "top": SHARES["top"] * gain}
    means["guided"] += SHARES["top"] - means["top"]
    theta, phi, signed = np.linspace(0, 90, 10), np.arange(0, 360, 30.0), np.linspace(-90, 90, 19)
    lobe = 2 + np.sin(np.radians(theta))[:, None] * np.sin(np.radians(phi))
    ramp = np.outer(wavelengths / 500, np.ones(theta.size))
    return Emission(
        powers={name: value * ones for name, value in means.items()}
        | dict.fromkeys(("cone", "absorbed", "normal"), ones),
        means=means,
        absorbed={"film": SHARES["film"] * ones},
        pattern=Pattern(theta, phi, gain * np.cos(np.radians(theta))[:, None] * lobe),
        bands=Bands(wavelengths, signed, (0.0, 45.0), gain * ones[:, None] * np.cos(np.radians(signed))),
        bottom_pattern=Pattern(theta, phi, np.cos(np.radians(theta))[:, None] * (4 - lobe)),
        bottom_bands=Bands(wavelengths, signed, (0.0, 45.0), 3 * ones[:, None] * np.cos(np.radians(signed))),
        polarised={
            side: Polarised(wavelengths, theta, scale * ramp, scale * ramp * np.cos(np.radians(theta)) ** 2)
            for side, scale in (("top", 1), ("bottom", 3))
        },
    )
