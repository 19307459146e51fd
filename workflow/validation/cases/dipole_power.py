"""A unit current moment radiates n k² / 12π. Over a perfect mirror, its image adds to that in closed form."""

from dataclasses import replace
from typing import Any

import numpy as np

from outcouple.solver import (
    Absorber,
    Boundaries,
    Box,
    Dipole,
    DipolePower,
    Execution,
    Flux,
    Grid,
    Material,
    Medium,
    Pulse,
    Settled,
    Simulation,
    run,
)
from outcouple.workflow.validation.findings import Curve, Findings, Plot, Setting, within, within_share

WAVELENGTH = 460.0
# The index and the steps. At 5 nm in vacuum the grid's error, 4e-4, no longer stands clear of the others.
MEDIA = {"vacuum": (1.0, (40.0, 20.0, 10.0)), "GaN": (2.45, (20.0, 10.0, 5.0))}


def powers(grid: Grid, index: float, dipole: Dipole, walls: Boundaries, execution: Execution) -> Any:
    """The dipole's work, and the flux out of a box round it, over the analytic power in the bulk."""
    reach = 4 * grid.steps(0)[0]
    box = Box(*((at - reach, at + reach) for at in dipole.position))
    monitors = {"work": DipolePower(dipole, [WAVELENGTH]), "flux": Flux(box, [WAVELENGTH])}
    medium = Medium.uniform(grid, Material(index**2))
    simulation = Simulation(grid, medium, Pulse(WAVELENGTH, 0.3), [dipole], monitors, walls)
    result = run(simulation, Settled(1e-4, window=WAVELENGTH), execution)
    analytic = index * (2 * np.pi / WAVELENGTH) ** 2 / (12 * np.pi)
    return np.concatenate([result["work"], result["flux"]]) / analytic


def half_width(step: float) -> int:
    """In cells. The absorber stays a quarter of a wavelength away, out of the strongest near field."""
    return max(round(120 / step), 6) + Absorber().cells


def in_bulk(step: float, index: float, execution: Execution) -> Any:
    """Tilted, and off the grid's nodes, so that no symmetry helps."""
    dipole = Dipole((0.1 * step, 0.2 * step, 0.3 * step), (1, -2, 2))
    return powers(Grid.uniform((2 * half_width(step),) * 3, step), index, dipole, Boundaries(), execution)


def over_mirror(step: float, height: float, direction: str, execution: Execution) -> float:
    lateral = np.arange(-half_width(step), half_width(step) + 1) * step
    grid = Grid(lateral, lateral, np.arange(round(height / step) + half_width(step) + 1) * step)
    walls = Boundaries(z=("pec", Absorber()))
    return float(powers(grid, 1.0, Dipole((0, 0, height), direction), walls, execution)[0])


def image_theory(height: Any, direction: str) -> Any:
    u = 4 * np.pi * height / WAVELENGTH
    near = np.sin(u) / u**3 - np.cos(u) / u**2
    return 1 + 3 * near if direction == "z" else 1 - 1.5 * (np.sin(u) / u - near)


def solve(setting: Setting) -> Findings:
    coarser = 2 if setting.quick else 1
    share = 0.01 * coarser**2
    rows, errors, mirror = [], [], []
    for name, (index, listed) in MEDIA.items():
        steps = np.array(listed[:2] if setting.quick else listed)
        found = np.array([in_bulk(step, index, setting.execution) for step in steps])
        split = in_bulk(steps[-1], index, replace(setting.execution, devices=3))
        for slabs, (work, flux) in (("one slab", found[-1]), ("three slabs", split)):
            rows.append(within(f"{name}, {slabs}: emitted power over analytic", work, 1, share))
            rows.append(within(f"{name}, {slabs}: box flux over analytic", flux, 1, share))
        error = np.abs(found[:, 0] - 1)
        rows.append(
            within(f"{name}: order of convergence", np.polyfit(np.log(steps), np.log(error), 1)[0], 2, 0.2)
        )
        errors.append(Curve(label=name, x=steps, y=error, style="both"))
    errors.append(Curve(label="second order", x=[5, 40], y=[1e-3, 64e-3], style="guide"))

    heights, dense = (
        np.array([80.0, 240.0] if setting.quick else [40, 80, 160, 240, 320]),
        np.arange(5.0, 360),
    )
    for colour, (name, direction) in enumerate((("parallel", "x"), ("normal", "z"))):
        solved = [over_mirror(10.0 * coarser, height, direction, setting.execution) for height in heights]
        for height, power in zip(heights, solved, strict=True):
            quantity = f"{name}, {height:g} nm over a mirror: power over bulk"
            rows.append(within_share(quantity, power, image_theory(height, direction), share))
        mirror.append(
            Curve(label=f"{name}, image theory", x=dense, y=image_theory(dense, direction), colour=colour)
        )
        mirror.append(Curve(label=f"{name}, FDTD", x=heights, y=solved, style="points", colour=colour))
    panels = [
        Plot(title="In the bulk", x_label="cell (nm)", y_label="relative error", curves=errors, log=True),
        Plot(title="Over a perfect mirror", x_label="height (nm)", y_label="power over bulk", curves=mirror),
    ]
    return Findings(rows=rows, panels=panels)
