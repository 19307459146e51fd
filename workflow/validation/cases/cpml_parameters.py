"""The CPML's reflection over its parameters, in a microwave and an optical band. It sets the defaults."""

from dataclasses import replace
from functools import cache
from typing import Any, Literal

from outcouple.solver import Absorber
from outcouple.workflow.validation.cases.echo import BANDS, EchoTest
from outcouple.workflow.validation.findings import (
    Curve,
    Findings,
    Map,
    Plot,
    Setting,
    decibels,
    under_db,
    within,
)

DEFAULT = Absorber()
VALUES: dict[str, list[Any]] = {
    "sigma": [0.25, 0.5, 0.75, 1.0, 1.5, 2.5],
    "kappa": [1, 2, 5, 10],
    "alpha": [0, 0.1, 0.3, 1, 3],
    "grading": [2, 3, 3.5, 4, 5],
    "cells": [4, 6, 8, 10, 14, 20],
}
PAIRS = (("sigma", "kappa"), ("sigma", "alpha"), ("sigma", "grading"))


def solve(setting: Setting) -> Findings:
    """The maps are of TE, whose dipole has the stronger near field. What is not varied is the default."""
    values = {
        name: sorted({own[0], own[-1], getattr(DEFAULT, name)}) if setting.quick else own
        for name, own in VALUES.items()
    }
    tests = {name: EchoTest(band, "TE", setting.execution) for name, band in BANDS.items()}
    tried = set()

    @cache
    def measure(band: str, absorber: Absorber) -> float:
        tried.add(absorber)
        return tests[band].reflection(absorber)

    def varied(band: str, **changes: Any) -> float:
        return float(decibels(measure(band, replace(DEFAULT, **changes))))

    rows = []
    panels: list[Map | Plot] = []
    others: tuple[Literal["TM"] | None, ...] = ("TM",) if setting.quick else ("TM", None)
    for band in BANDS:
        rows.append(under_db(f"{band}, TE: the defaults' reflection", measure(band, DEFAULT), -70))
        for polarization in others:
            found = EchoTest(BANDS[band], polarization, setting.execution).reflection(DEFAULT)
            rows.append(under_db(f"{band}, {polarization or '3-D'}: the defaults' reflection", found, -70))
        for x, y in PAIRS:
            table = [[varied(band, **{x: u, y: v}) for v in values[y]] for u in values[x]]
            panels.append(
                Map(
                    title=band.capitalize(),
                    x_label=x,
                    y_label=y,
                    label="reflection (dB)",
                    x=values[x],
                    y=values[y],
                    values=table,
                    limits=(-110, -20),
                    mark=(getattr(DEFAULT, x), getattr(DEFAULT, y)),
                )
            )
    worst = {absorber: max(measure(band, absorber) for band in BANDS) for absorber in list(tried)}
    rows.append(
        within(
            "the defaults' worse band, over that of the best set mapped (dB)",
            decibels(worst[DEFAULT] / min(worst.values())),
            0,
            3,
        )
    )
    cells = values["cells"]
    curves = [
        Curve(label=band, x=cells, y=[varied(band, cells=n) for n in cells], style="both") for band in BANDS
    ]
    panels.append(Plot(title="Thickness", x_label="cells", y_label="reflection (dB)", curves=curves))
    return Findings(rows=rows, panels=panels)
