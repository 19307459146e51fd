"""What `outcouple check` says of the spectra and the materials that it read."""

from collections.abc import Iterable

import numpy as np

from outcouple.workflow.optical_data.fitting import MaterialFit
from outcouple.workflow.pipeline.graph import Graph
from outcouple.workflow.study import Spec, resolve_materials
from outcouple.workflow.study.materials import central_permittivity

_MOST_LINES = 20
_LOOKED_AT = 200  # designs


def optical_lines(graph: Graph) -> list[str]:
    designs = graph.study.designs[:_LOOKED_AT]
    materials = (
        line
        for design in designs
        for line in _materials(design.spec, graph.recipes[design.name].fits_materials)
    )
    return [
        *_under("spectrum", (_spectrum(design.spec) for design in designs)),
        *_under("material", materials),
    ]


def _under(heading: str, lines: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(lines))
    shown = distinct[:_MOST_LINES] + ["and more"] * (len(distinct) > _MOST_LINES)
    return [f"{'' if index else heading:9}{line}" for index, line in enumerate(shown)]


def _spectrum(spec: Spec) -> str:
    spectrum = spec.emitter.emission
    low, high = spectrum.band_nm
    source = f"{spectrum.source}: " * bool(spectrum.source)
    if low == high:
        return f"{source}one wavelength, {low:g} nm"
    return (
        f"{source}centre {spectrum.centre_nm:.1f} nm, FWHM {spectrum.fwhm_nm:.1f} nm, "
        f"band {low:.1f} to {high:.1f} nm"
    )


def _materials(spec: Spec, is_fitted: bool) -> Iterable[str]:
    """Those from a file, and those that a fit stands in for."""
    fits = resolve_materials(spec) if is_fitted else {}
    for name, material in spec.materials.items():
        fit = fits[name] if name in fits and fits[name].is_fitted else None
        if fit or material.file:
            index = np.sqrt(central_permittivity(spec, name))
            source = f" ({material.file.path.name})" if material.file else ""
            value = f"n = {index.real:.4g}, k = {index.imag:.3g} at {spec.emitter.wavelength:.4g} nm"
            yield f"{name}{source}: {value}; {_errors(fit) if fit else 'used as given, with no fit'}"


def _errors(fit: MaterialFit) -> str:
    error = fit.fitted - fit.target
    in_n, in_k = (f"{round(float(abs(part).max()), 9):.2g}" for part in (error.real, error.imag))
    return f"its fit ({fit.model}) has an error of up to {in_n} in n and {in_k} in k"
