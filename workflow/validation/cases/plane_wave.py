"""An empty total-field box leaks nothing, and GaN reflects ((n - 1) / (n + 1))² of a plane wave from air."""

from typing import Any, Literal

import numpy as np

from outcouple.solver import (
    Absorber,
    Boundaries,
    Box,
    Execution,
    Flux,
    Grid,
    Material,
    Medium,
    PlaneWave,
    Pulse,
    Settled,
    Simulation,
    Snapshots,
    Steps,
    run,
)
from outcouple.workflow.validation.findings import (
    Curve,
    Findings,
    Map,
    Plot,
    Setting,
    decibels,
    under_db,
    within_share,
)

WAVELENGTHS = np.linspace(400, 700, 31)
INDEX = 2.45
Polarization = Literal["TM", "TE"] | None
WAVES: list[tuple[Polarization, str, str]] = [
    ("TM", "+x", "z"),
    ("TE", "-y", "x"),
    (None, "+x", "y"),
    (None, "-y", "z"),
    (None, "+z", "x"),
]


def peak_field(
    polarization: Polarization, direction: str, electric: str, execution: Execution
) -> tuple[Any, Any]:
    """The nodes along each axis, and the largest |E| at each as [x, y, z], round a box of ±160 nm."""
    grid = Grid.uniform((48,) * (2 if polarization else 3), 20.0)
    wave = PlaneWave(Box(*[(-160, 160)] * grid.dimensions), direction, electric)
    monitors = {"E": Snapshots(Box(*[(-280, 280)] * grid.dimensions), every=7)}
    simulation = Simulation(
        grid, Medium.uniform(grid), Pulse(510.0, 0.2), [wave], monitors, polarization=polarization
    )
    fields = run(simulation, Steps(500), execution)["E"]
    return fields.x, np.linalg.norm(fields.values, axis=1).max(axis=0)


def fresnel(polarization: Polarization, step: float, execution: Execution) -> tuple[Any, Any]:
    """Reflectance and transmittance. Behind the face by which the wave enters there is only its echo."""
    grid = Grid.uniform((100, 4) if polarization else (100, 4, 4), step)
    medium = Medium.from_boxes(grid, [(Box(x=(0, np.inf)), Material(INDEX**2))], 510)
    wave = PlaneWave(Box(x=(-20 * step, np.inf)), "+x", "z" if polarization == "TM" else "y")
    monitors = {"back": Flux(Box(x=-30 * step), WAVELENGTHS), "on": Flux(Box(x=20 * step), WAVELENGTHS)}
    walls = Boundaries(Absorber(), "periodic", "periodic")
    simulation = Simulation(grid, medium, Pulse.covering(WAVELENGTHS), [wave], monitors, walls, polarization)
    result = run(simulation, Settled(1e-4), execution)
    incident = 0.5 * (4 * step) ** (grid.dimensions - 1)
    return -result["back"] / incident, result["on"] / incident


def solve(setting: Setting) -> Findings:
    rows, peaks = [], []
    for polarization, direction, electric in WAVES:
        nodes, peak = peak_field(polarization, direction, electric, setting.execution)
        # A node on the box's face takes half its field from inside.
        outside = np.max(np.abs(np.meshgrid(*[nodes] * (2 if polarization else 3))), axis=0) > 170
        quantity = f"{polarization or '3-D'}, along {direction}: leakage"
        rows.append(under_db(quantity, peak[outside].max() / peak.max(), -80))
        peaks.append(peak[:, :, peak.shape[2] // 2] / peak.max())

    step, exact, curves = 5.0 if setting.quick else 2.5, ((INDEX - 1) / (INDEX + 1)) ** 2, []
    kinds: tuple[Polarization, ...] = ("TM", "TE", None)
    for polarization in kinds:
        found = fresnel(polarization, step, setting.execution)
        for name, values, truth in zip(
            ("reflectance", "transmittance"), found, (exact, 1 - exact), strict=True
        ):
            worst = values[np.abs(values - truth).argmax()]
            rows.append(
                within_share(f"{polarization or '3-D'}: worst {name}", worst, truth, 0.01 * (step / 2.5) ** 2)
            )
            if polarization is None:
                curves.append(Curve(label=name, x=WAVELENGTHS, y=100 * (values / truth - 1)))
    box = Map(
        title="An empty box, 3-D, along +x",
        x_label="x (nm)",
        y_label="y (nm)",
        label="peak |E| (dB)",
        x=nodes,
        y=nodes,
        values=decibels(peaks[2]),
        limits=(-160, 0),
    )
    errors = Plot(
        title="Air to GaN", x_label="wavelength (nm)", y_label="error against Fresnel (%)", curves=curves
    )
    return Findings(rows=rows, panels=[box, errors])
