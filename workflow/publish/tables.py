"""The result tables of a study."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.led.emission import Emission
from outcouple.workflow.publish.ranking import ranked
from outcouple.workflow.publish.shares import budget_shares, layer_materials
from outcouple.workflow.study import Design
from outcouple.workflow.study.study import Skipped

_LEADING = {
    "enhancement": (
        *("enhancement", "enhancement_error", "cone_enhancement", "normal_enhancement", "extraction"),
        *("extraction_flat", "purcell", "purcell_flat", "converged", "rank"),
        *("top", "top_error", "top_flat", "extraction_error", "purcell_error", "cone_enhancement_error"),
        *("cone_extraction", "cone_extraction_error", "bottom_extraction", "bottom_extraction_error"),
        *("bottom_enhancement", "bottom_enhancement_error"),
    ),
    "spectra": (
        "design",
        "structure",
        "wavelength_nm",
        "purcell",
        "top",
        "cone",
        "bottom",
        "absorbed",
        "guided",
    ),
    "runs": (
        "run",
        "structure",
        "backend",
        "devices",
        "cells",
        "steps",
        "seconds",
        "gcells_per_s",
        "stop_reason",
    ),
    "budget": ("design", "structure", "channel", "layer", "share", "material"),
    "absorption": ("design", "structure", "wavelength_nm", "layer", "absorbed"),
    "well": ("design", "x_nm", "y_nm", "depth_nm", "weight", "enhancement", "purcell"),
}


def make_tables(
    results: Sequence[DesignResult],
    failed: Sequence[tuple[Design, str]] = (),
    skipped: Sequence[Skipped] = (),
) -> dict[str, pd.DataFrame]:
    """A design that failed or was skipped keeps a row in `enhancement`, with its message and no numbers."""
    ranks = {result.design.name: place for place, result in enumerate(ranked(results), 1)}
    summaries = [result.summary | {"rank": ranks.get(result.design.name, np.nan)} for result in results]
    summaries += [
        {"design": design.name, **design.parameters, "converged": False, "warnings": f"failed: {message}"}
        for design, message in failed
    ]
    summaries += [
        {
            "design": design.name,
            **design.parameters,
            "converged": False,
            "warnings": f"skipped: {design.cause}",
        }
        for design in skipped
    ]
    designs = [*(result.design for result in results), *(design for design, _ in failed)]
    swept = dict.fromkeys(key for design in designs for key in design.parameters)
    runs: dict[str, dict[str, Any]] = {}
    for result in results:
        for row in result.runs:
            runs.setdefault(row["run"], row)  # a shared run is listed once, under the first design to use it
    rows = {
        "enhancement": summaries,
        "spectra": [row for result in results for row in _spectra(result)],
        "runs": list(runs.values()),
        "budget": [row for result in results for row in _budget(result)],
        "absorption": [row for result in results for row in _absorption(result)],
        "well": [row for result in results for row in _well(result)],
    }
    leading = _LEADING | {"enhancement": ("design", *swept, *_LEADING["enhancement"])}
    return {
        name: pd.DataFrame(
            own, columns=list(dict.fromkeys([*leading[name], *(k for row in own for k in row)]))
        )
        for name, own in rows.items()
    }


def _structures(result: DesignResult) -> Iterator[tuple[dict[str, str], Emission]]:
    for structure, emission in result.structures.items():
        yield {"design": result.design.name, "structure": structure}, emission


def _listed(result: DesignResult) -> list[tuple[int, float]]:
    """The wavelengths that the study asks for, each with its index."""
    asked = result.design.spec.simulation.wavelengths
    return [(n, value) for n, value in enumerate(result.wavelengths.tolist()) if not asked or value in asked]


def _spectra(result: DesignResult) -> Iterator[dict[str, Any]]:
    names = [*_LEADING["spectra"][3:], *(["window"] if result.design.spec.outputs.window else []), "normal"]
    for head, emission in _structures(result):
        for n, wavelength in _listed(result):
            row = {**head, "wavelength_nm": wavelength, **{name: emission.powers[name][n] for name in names}}
            for name in ("purcell", "top"):
                row[f"{name}_exact"] = result.exact[name][n] if emission is result.flat else np.nan
            yield row


def _budget(result: DesignResult) -> Iterator[dict[str, Any]]:
    materials = layer_materials(result.design.spec)
    for head, emission in _structures(result):
        for (channel, layer), share in budget_shares(result, emission).items():
            yield {
                **head,
                "channel": channel,
                "layer": layer,
                "share": share,
                "material": materials.get(layer, ""),
            }


def _absorption(result: DesignResult) -> Iterator[dict[str, Any]]:
    for head, emission in _structures(result):
        for n, wavelength in _listed(result):
            for layer, row in emission.absorbed.items():
                yield {**head, "wavelength_nm": wavelength, "layer": layer, "absorbed": row[n]}


def _well(result: DesignResult) -> Iterator[dict[str, Any]]:
    if result.well:
        columns = asdict(result.well)
        del columns["outline"]
        for values in zip(*columns.values(), strict=True):
            yield dict(zip(_LEADING["well"], (result.design.name, *values), strict=True))
