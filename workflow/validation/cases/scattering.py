"""A body of index 2 and radius 200 nm under a plane wave along x, against the Mie series.

On a curved surface the diagonal smoothing leaves a first-order error, so a tolerance grows as the step.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from outcouple.geometry import Frustum, Layers, Scene, Solid, Sphere, build_mesh, read_surfaces, voxelize
from outcouple.solver import (
    Absorber,
    Boundaries,
    Box,
    Flux,
    Grid,
    Material,
    PlaneWave,
    Pulse,
    Settled,
    Simulation,
    run,
)
from outcouple.workflow.validation.findings import Curve, Findings, Plot, Setting, within_share

RADIUS, INDEX = 200.0, 2.0
WAVELENGTHS = np.arange(400.0, 701, 5)
# The Mie series at every fifth of those wavelengths, by a separate code checked against miepython and treams.
SPHERE = (
    2.4597,
    3.1947,
    4.1256,
    4.3369,
    3.7772,
    4.1362,
    4.7173,
    5.4259,
    5.7272,
    4.9026,
    4.1195,
    3.7943,
    3.7206,
)
E_ALONG = (
    1.6991,
    2.1551,
    1.6999,
    2.4557,
    3.4957,
    4.2239,
    3.5126,
    3.4122,
    3.7291,
    4.2216,
    4.7608,
    5.2033,
    5.3224,
)
H_ALONG = (
    1.2481,
    1.8659,
    2.3453,
    2.5733,
    2.9365,
    3.3168,
    3.5117,
    3.5528,
    3.583,
    3.6808,
    3.8263,
    3.9254,
    3.892,
)


def efficiency(polarization: Literal["TM", "TE"] | None, step: float, setting: Setting) -> Any:
    """The scattering cross-section over the body's own: of a cylinder in 2-D, and of a sphere in 3-D."""
    half = np.arange(round((RADIUS + 60) / step) + 11) * step
    along = np.concatenate([-half[:0:-1], half])
    grid = Grid(along, half) if polarization else Grid(along, half, half)
    rod = Frustum(outline="round", z_bottom=-100, z_top=100, radius_bottom=RADIUS, radius_top=RADIUS)
    body = Solid(shape=rod if polarization else Sphere(radius=RADIUS), region=1, offsets=((0, 0, 0),))
    scene, mesh = Scene(layers=Layers(), solids=(body,)), setting.folder / "body.msh"
    build_mesh(scene, mesh)
    voxels = voxelize(scene, read_surfaces(mesh), grid, setting.folder / f"{polarization}.h5")
    medium = voxels.medium([Material(), Material(INDEX**2)], 510)

    # y = 0 and z = 0 are mirror planes: an electric wall across E, and a magnetic one along it.
    electric = "z" if polarization == "TM" else "y"
    walls = Boundaries(y=("pec" if electric == "y" else "pmc", Absorber()), z=("pmc", Absorber()))
    total, scattered = (Box(*[(-RADIUS - gap, RADIUS + gap)] * grid.dimensions) for gap in (20, 40))
    sources, monitors = [PlaneWave(total, "+x", electric)], {"scattered": Flux(scattered, WAVELENGTHS)}
    simulation = Simulation(grid, medium, Pulse.covering(WAVELENGTHS), sources, monitors, walls, polarization)
    power = run(simulation, Settled(1e-3), setting.execution)["scattered"]
    lit = RADIUS if polarization else np.pi * RADIUS**2 / 4
    return power / (0.5 * lit)


def compare(title: str, spectra: Mapping[str, tuple[Any, Sequence[float]]], share: float) -> Findings:
    rows, curves, errors, listed = [], [], [], WAVELENGTHS[::5]
    for colour, (name, (found, mie)) in enumerate(spectra.items()):
        for wavelength, value, reference in zip(listed, found[::5], mie, strict=True):
            rows.append(within_share(f"{name}: efficiency at {wavelength:g} nm", value, reference, share))
        curves.append(Curve(label=f"{name}, FDTD", x=WAVELENGTHS, y=found, colour=colour))
        curves.append(Curve(label=f"{name}, Mie", x=listed, y=mie, style="points", colour=colour))
        errors.append(Curve(label=name, x=listed, y=100 * (found[::5] / mie - 1), style="both"))
    panels = [
        Plot(title=title, x_label="wavelength (nm)", y_label="scattering efficiency", curves=curves),
        Plot(title="Against the Mie series", x_label="wavelength (nm)", y_label="error (%)", curves=errors),
    ]
    return Findings(rows=rows, panels=panels)


def sphere(setting: Setting) -> Findings:
    step = 10.0 if setting.quick else 4.0
    spectra = {"sphere": (efficiency(None, step, setting), SPHERE)}
    return compare(f"Sphere, {step:g} nm cells", spectra, 0.03 * step / 4)


def cylinder(setting: Setting) -> Findings:
    step = 5.0 if setting.quick else 2.5
    spectra = {
        "E along the axis": (efficiency("TM", step, setting), E_ALONG),
        "H along the axis": (efficiency("TE", step, setting), H_ALONG),
    }
    return compare(f"Cylinder, {step:g} nm cells", spectra, 0.03 * step / 2.5)
