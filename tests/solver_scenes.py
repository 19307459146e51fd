"""Small problems that between them use every feature of the kernels."""

from dataclasses import replace

import numpy as np
import pytest

from outcouple.solver import (
    PERFECT_CONDUCTOR,
    VACUUM,
    Absorber,
    Absorption,
    Boundaries,
    Box,
    CurrentSheet,
    Dipole,
    DipolePower,
    FarField,
    FieldMap,
    Flux,
    Grid,
    Material,
    Medium,
    PlaneWave,
    Pole,
    Probe,
    Pulse,
    Simulation,
    TimeProbe,
)
from outcouple.solver.yee.medium import OffDiagonal

BACKENDS = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
WAVELENGTHS = np.array([440.0, 460.0, 480.0])
PULSE = Pulse(
    460.0, 0.13
)  # near its peak when fields are compared, so that rounding is judged against their full size
GAN, SAPPHIRE = Material(2.45**2), Material(1.78**2)
SILVER = Material(3.7, poles=(Pole((9.1 / 197.327) ** 2, 0, 0.05 / 197.327),))
DISPERSIVE = Material(2.0, 1e-3, (Pole(4e-4, 0.02, 1e-3), Pole(1e-4, 0, 2e-3)))
THIN, UNIAXIAL = Absorber(cells=4, kappa=2), Absorber("upml", 4, kappa=2)


def uneven_grid(*shape):
    random = np.random.default_rng(sum(shape))
    nodes = [np.cumsum(random.uniform(18, 26, n + 1)) for n in shape]
    return Grid(*(axis - axis[axis.size // 2] for axis in nodes))


def mixture(grid, materials):
    """Every cell a different blend; the last material only in the lower half, so that rows differ in kind."""
    weights = np.random.default_rng(1).uniform(0.2, 1, (3, len(materials), *grid.shape))
    weights[:, -1, ..., -(-grid.shape[2] // 2) :] = 0
    return Medium.from_weights(materials, weights / weights.sum(axis=1, keepdims=True))


def with_slopes(grid, medium):
    """Off-diagonal entries in a tenth of the cells, some of them too large to be kept whole."""
    random, (nx, ny, nz) = np.random.default_rng(2), grid.shape
    rows = random.normal(0, 0.2, (40, 3, 2, ny)) * (random.random((40, 3, 2, ny)) < 0.1)
    return replace(medium, off_diagonal=OffDiagonal(random.integers(40, size=(nx, nz)), rows, 460.0))


def scene(shape, boundaries, materials=(GAN, VACUUM), sheet=False, slopes=False, **more):
    grid = uneven_grid(*shape)
    medium = mixture(grid, materials)
    if slopes:
        medium, more["kz_squared"] = with_slopes(grid, medium), np.linspace(-1e-3, 1e-3, shape[2])
    direction = {None: (1, 2, 3), "TM": "z", "TE": (1, 2, 0)}[more.get("polarization")]
    sources = [Dipole((0, 7, -5), direction), Dipole((-40, -30, 20), direction, 0.5, order=2)]
    if sheet:
        sources.append(CurrentSheet(40, [1e-4, 2e-4j]))
    return Simulation(grid, medium, PULSE, sources, boundaries=boundaries, **more)


def conductors():
    grid = uneven_grid(16, 17, 14)
    boxes = [(Box(z=(-999, -60)), SILVER), (Box((20, 70), (-50, 30), 45), PERFECT_CONDUCTOR)]
    medium = Medium.from_boxes(grid, boxes, 460, GAN)
    return Simulation(grid, medium, PULSE, [Dipole((0, 0, 0), "x")], boundaries=Boundaries(THIN, THIN, THIN))


def patchy_poles():
    """In rows so long that the kernels step over runs of 16 cells, up to the last of the 32."""
    grid, materials = uneven_grid(15, 508, 5), (GAN, DISPERSIVE, SILVER)
    random = np.random.default_rng(3)
    weights = random.uniform(0.2, 1, (3, 3, *grid.shape))
    weights[:, 1:] *= random.random((3, 2, *grid.shape)) < 0.02
    medium = Medium.from_weights(materials, weights / weights.sum(axis=1, keepdims=True))
    sources = [Dipole((0, y, 0), (1, 2, 3)) for y in grid.nodes[1][6:-3:20]]
    return Simulation(grid, medium, PULSE, sources, boundaries=Boundaries("pmc", "pmc", "pmc"))


BLOCH = [(0.004, 0.002, 0.0), (0.0, -0.007, 0.0), (0.0, 0.0, 0.0)]
SCENES = {
    "cpml": lambda: scene((19, 75, 21), Boundaries(THIN, THIN, THIN)),
    "long": lambda: scene((55, 12, 12), Boundaries(THIN, THIN, THIN)),
    "walls": lambda: scene((16, 16, 11), Boundaries(("pmc", "pec"), ("pec", "pmc"), "pmc")),
    "mirrors": lambda: scene((16, 24, 12), Boundaries(("pec", "pmc"), ("pmc", THIN), ("pec", THIN))),
    "poles": lambda: scene((16, 15, 14), Boundaries(THIN, THIN, THIN), (GAN, DISPERSIVE, SILVER)),
    "conductors": conductors,
    "upml": lambda: scene((16, 21, 14), Boundaries(UNIAXIAL, UNIAXIAL, UNIAXIAL), (GAN, DISPERSIVE)),
    "mixed absorbers": lambda: scene((16, 15, 14), Boundaries(UNIAXIAL, Absorber("lossy", 5), THIN)),
    "lossy absorbers": lambda: scene(
        (16, 15, 14), Boundaries(Absorber("lossy", 4), THIN, Absorber("lossy", 4))
    ),
    "ring": lambda: scene((16, 12, 13), Boundaries("periodic", THIN, THIN)),
    "periodic": lambda: scene((15, 9, 7), Boundaries("periodic", "periodic", "periodic")),
    "bloch": lambda: scene(
        (15, 7, 14), Boundaries("periodic", "periodic", THIN), (GAN, DISPERSIVE), True, bloch=BLOCH
    ),
    "bloch along z": lambda: scene(
        (16, 8, 6), Boundaries(THIN, "periodic", "periodic"), bloch=(0, 0.003, 0.005)
    ),
    "slopes": lambda: scene(
        (16, 15, 14), Boundaries(("pmc", THIN), ("pec", THIN), THIN), (GAN, DISPERSIVE, SILVER), slopes=True
    ),
    "bloch slopes": lambda: scene(
        (15, 7, 14), Boundaries("periodic", "periodic", THIN), sheet=True, slopes=True, bloch=BLOCH
    ),
    "TM": lambda: scene((22, 27), Boundaries(THIN, UNIAXIAL), (GAN, DISPERSIVE), polarization="TM"),
    "TE": lambda: scene((22, 27), Boundaries(UNIAXIAL, THIN), (GAN, DISPERSIVE), polarization="TE"),
    "TE bloch": lambda: scene((22, 9), Boundaries(THIN, "periodic"), polarization="TE", bloch=(0, 0.004, 0)),
    "patchy poles": patchy_poles,
}
FUSABLE = [
    "cpml",
    "walls",
    "mirrors",
    "poles",
    "conductors",
    "lossy absorbers",
    "ring",
    "slopes",
    "patchy poles",
]


def monitored_led(below=SILVER):
    """A small LED on a lossy mirror with every kind of monitor. Its dipole is on the middle plane."""
    grid = Grid.uniform((30, 24, 28), 25.0)
    boxes = [
        (Box(z=(-999, 50)), GAN),
        (Box(z=(-999, -125)), below),
        (Box((25, 100), (-50, 25), (0, 50)), Material()),
    ]
    dipole, box = Dipole((0, 10, -50), (1, 1, 0)), Box((-175, 200), (-125, 150), (-175, 100))
    monitors = {
        "work": DipolePower(dipole, WAVELENGTHS),
        "flux": Flux(box, WAVELENGTHS),
        "seam": Flux(Box(0, (-90, 90), (60, 150)), WAVELENGTHS),
        "far": FarField(box, WAVELENGTHS),
        "lost": Absorption(box, WAVELENGTHS),
        "probe": Probe([(3, 4, 30), (-120, 0, 0)], WAVELENGTHS, ("Hy", "Ex")),
        "map": FieldMap(Box(y=0), WAVELENGTHS),
        "series": TimeProbe([(5, 5, 90)], ("Ez", "Hx")),
    }
    medium, absorber = Medium.from_boxes(grid, boxes, 460), Absorber(cells=5)
    return Simulation(grid, medium, PULSE, [dipole], monitors, Boundaries(absorber, absorber, absorber))


def scatterer():
    grid = Grid.uniform((24, 22, 22), 25.0)
    medium = Medium.from_boxes(grid, [(Box((-50, 50), (-50, 25), (-25, 50)), GAN)], 460)
    wave = PlaneWave(Box((-100, 100), (-100, 100), (-100, 100)), "-x", "y")
    monitors = {"flux": Flux(Box((-150, 150), (-150, 150), (-150, 150)), WAVELENGTHS)}
    return Simulation(grid, medium, PULSE, [wave], monitors, Boundaries(THIN, THIN, THIN))


def numbers_of(result):
    """Every monitor's result as named arrays."""
    found = {}
    for name, value in result.monitors.items():
        if isinstance(value, np.ndarray):
            found[name] = value
        else:
            kinds = ("values", "top", "guided", "absorbed", "intensity")
            found |= {f"{name}.{kind}": getattr(value, kind) for kind in kinds if hasattr(value, kind)}
    return found


def assert_close(found, expected, tolerance=2e-5):
    """To single-precision rounding, against the largest value."""
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_same_results(found, expected, tolerance=2e-5):
    assert found.steps == expected.steps
    for name, values in numbers_of(expected).items():
        np.testing.assert_allclose(
            numbers_of(found)[name], values, rtol=0, atol=tolerance * np.abs(values).max(), err_msg=name
        )
