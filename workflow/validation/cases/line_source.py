"""A unit line current, driven by a continuous wave. Lengths are in wavelengths.

Along z it gives Ez = -(k / 4) H0(kr). Along x it gives Hz = (ik / 4) H1(kr) sin φ.
"""

from typing import Any, Literal

import numpy as np
from scipy.special import hankel1

from outcouple.solver import Continuous, Dipole, Execution, Grid, Medium, Simulation, Steps, TimeProbe, run
from outcouple.workflow.validation.findings import Curve, Findings, Plot, Setting, within

K = 2 * np.pi


def harmonic_field(
    polarization: Literal["TM", "TE"], points: Any, per_wavelength: int, execution: Execution
) -> Any:
    grid = Grid.uniform((5 * per_wavelength + 20,) * 2, 1 / per_wavelength)
    direction, component = ("z", "Ez") if polarization == "TM" else ("x", "Hz")
    sources, monitors = [Dipole((0, 0), direction)], {"field": TimeProbe(points, [component])}
    simulation = Simulation(
        grid, Medium.uniform(grid), Continuous(1.0), sources, monitors, polarization=polarization
    )
    return run(simulation, Steps(round(25 / simulation.dt)), execution)["field"].harmonic(1.0)[:, 0]


def solve(setting: Setting) -> Findings:
    per_wavelength = 20 if setting.quick else 40
    loose = (40 / per_wavelength) ** 2
    degrees, radii = np.arange(10.0, 171, 5), np.linspace(0.15, 2.2, 42)
    # An arc two wavelengths out, and then a ray along y.
    r = np.concatenate([np.full(degrees.size, 2.0), radii])
    phi = np.radians(np.concatenate([degrees, np.full(radii.size, 90)]))
    points = np.column_stack([r * np.cos(phi), r * np.sin(phi)])
    exact = {"TM": -K / 4 * hankel1(0, K * r), "TE": 0.25j * K * hankel1(1, K * r) * np.sin(phi)}
    rows, ray, amplitudes, phases = [], [], [], []
    for colour, name in enumerate(("TM", "TE")):
        field = harmonic_field("TM" if name == "TM" else "TE", points, per_wavelength, setting.execution)
        ratio = (field / exact[name])[: degrees.size]
        amplitude, phase = np.abs(ratio) - 1, np.angle(ratio, deg=True)
        rows.append(
            within(f"{name}: worst amplitude over Hankel's", 1 + max(amplitude, key=abs), 1, 0.01 * loose)
        )
        rows.append(within(f"{name}: worst phase error (deg)", max(phase, key=abs), 0, 2 * loose))
        ray.append(Curve(label=f"{name}, Hankel", x=radii, y=exact[name][degrees.size :].real, colour=colour))
        ray.append(
            Curve(label=f"{name}, FDTD", x=radii, y=field[degrees.size :].real, style="points", colour=colour)
        )
        amplitudes.append(Curve(label=name, x=degrees, y=100 * amplitude))
        phases.append(Curve(label=name, x=degrees, y=phase))
    angle = "angle from x (deg)"
    panels = [
        Plot(title="Along y", x_label="distance (wavelengths)", y_label="Re Ez or Re Hz", curves=ray),
        Plot(title="Two wavelengths out", x_label=angle, y_label="amplitude error (%)", curves=amplitudes),
        Plot(title="Two wavelengths out", x_label=angle, y_label="phase error (deg)", curves=phases),
    ]
    return Findings(rows=rows, panels=panels)
