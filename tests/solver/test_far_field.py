"""The far-field projection against the exact planar solution, and its invariants."""

import numpy as np
import pytest
from solver_scenes import BACKENDS, GAN, SAPPHIRE, SILVER, WAVELENGTHS

from outcouple.solver import (
    PERFECT_CONDUCTOR,
    VACUUM,
    Absorber,
    Boundaries,
    Box,
    Dipole,
    DipolePower,
    Execution,
    FarField,
    Grid,
    Imaging,
    Material,
    Medium,
    Pole,
    Pulse,
    Settled,
    SetupError,
    Simulation,
    run,
)
from outcouple.solver.far_field import image
from outcouple.solver.planar import FlatStack, dipole_powers

PULSE = Pulse.covering(WAVELENGTHS)


def flat(below, film, thickness, depth, step, direction="x", backend="cpu", half_width=200):
    """The work and the radiation of a dipole in a film under air, on a quarter domain."""
    lateral = np.arange(round(half_width / step) + 13) * step
    grid = Grid(lateral, lateral, np.arange(-round(thickness / step) - 14, 15) * step)
    boxes = [(Box(z=(-9999, 0)), film), (Box(z=(-9999, -thickness)), below)]
    dipole = Dipole((0, 0, -depth), direction)
    box = Box((0, half_width), (0, half_width), (-thickness - 2 * step, 2 * step))
    monitors = {"work": DipolePower(dipole, WAVELENGTHS), "far": FarField(box, WAVELENGTHS)}
    walls = Boundaries(*[("pec" if name == direction else "pmc", Absorber()) for name in "xy"])
    simulation = Simulation(grid, Medium.from_boxes(grid, boxes, 460), PULSE, [dipole], monitors, walls)
    result = run(simulation, Settled(1e-4), Execution(backend))
    return result["work"], result["far"]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("direction", "orientation"), [("x", "in-plane"), ("z", "z")])
@pytest.mark.parametrize(
    "below", [SAPPHIRE, SILVER, PERFECT_CONDUCTOR], ids=["sapphire", "silver", "conductor"]
)
def test_extraction_extrapolates_to_the_exact_value(below, direction, orientation, backend):
    """Richardson's rule for second order lands on it, so the order is right too, at a metal as well."""
    exact = dipole_powers(FlatStack([below, GAN, VACUUM], [200.0]), 100.0, WAVELENGTHS, orientation)
    shares = []
    for step in (10.0, 100 / 15):
        work, far = flat(below, GAN, 200, 100, step, direction, backend)
        shares.append(np.array([far.top, far.cone(30), far.bottom]) / work)
    extrapolated = shares[1] + (shares[1] - shares[0]) / (1.5**2 - 1)
    expected = np.array([exact.top, exact.cone, exact.bottom]) / exact.purcell
    np.testing.assert_allclose(extrapolated, expected, rtol=0.005, atol=1e-5)


@pytest.mark.parametrize(
    ("below", "film", "tolerance"),
    [
        (SAPPHIRE, GAN, 1e-3),
        (PERFECT_CONDUCTOR, GAN, 1e-3),
        (GAN, GAN, 1e-3),
        (SILVER, GAN, 0.01),
        (SAPPHIRE, Material(6.0, 3e-4), 0.015),
    ],
)
def test_the_channels_add_up_to_the_flux(below, film, tolerance):
    """Without loss this is exact. With it, a mode's power at the box is good to first order in the loss."""
    _, far = flat(below, film, 400, 280, 20.0)
    np.testing.assert_allclose(
        far.top + far.bottom + far.guided + far.absorbed.sum(axis=1), far.flux, rtol=tolerance
    )
    assert np.all(far.guided > 0.3 * far.flux) == (below is not GAN)


@pytest.mark.parametrize("half_width", [400, 700, 1000])
def test_lossy_modes_interfere_in_the_balance(half_width):
    """On aluminium a plasmon and a film mode beat, and their separate powers miss the flux."""
    aluminium = Material(1.0, poles=(Pole((13.0 / 197.327) ** 2, 0, 0.7 / 197.327),))
    work, far = flat(aluminium, GAN, 300, 180, 20.0, "z", half_width=half_width)
    assert np.all(np.abs(far.top + far.guided + far.absorbed.sum(axis=1) - far.flux) < 0.02 * work)


def test_the_box_does_not_matter():
    """Off centre, round a scatterer, and with guided light crossing it."""
    grid = Grid.uniform((52, 50, 44), 20.0)
    boxes = [
        (Box(z=(-999, 100)), GAN),
        (Box(z=(-999, -100)), SAPPHIRE),
        (Box((0, 100), (-60, 40), (20, 100)), VACUUM),
    ]
    monitors = {
        "tight": FarField(Box((-80, 120), (-80, 80), (-80, 120)), WAVELENGTHS),
        "wide": FarField(Box((-300, 260), (-200, 280), (-200, 200)), WAVELENGTHS),
    }
    simulation = Simulation(
        grid, Medium.from_boxes(grid, boxes, 460), PULSE, [Dipole((-7, 3, -20), (2, 1, 1))], monitors
    )
    result = run(simulation, Settled(1e-4))
    for name in ("top", "bottom", "guided", "intensity"):
        tight, wide = (getattr(result[box], name) for box in monitors)
        np.testing.assert_allclose(tight, wide, atol=2e-3 * wide.max())


def test_a_free_dipole_has_the_doughnut_pattern():
    grid, direction = Grid.uniform((36, 36, 36), 10.0), np.array([2, 1, 2]) / 3
    monitor = FarField(Box(*[(-50, 60)] * 3), WAVELENGTHS)
    far = run(
        Simulation(grid, Medium.uniform(grid), PULSE, [Dipole((0, 0, 0), direction)], {"far": monitor})
    )["far"]
    theta, phi = np.meshgrid(np.radians(far.theta_deg), np.radians(far.phi_deg), indexing="ij")
    towards = np.stack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)], axis=-1)
    exact = 3 / (8 * np.pi) * (1 - (towards @ direction) ** 2)
    np.testing.assert_allclose(far.intensity[1] / far.flux[1], exact, atol=0.005 * exact.max())


def imaged(place, direction, width, focus, sine=1):
    """The share of a free dipole's `top` at 460 nm in a square of its image, as a sum of plane waves."""
    theta, phi = np.meshgrid((np.arange(60) + 0.5) * np.pi / 120, np.arange(48) * np.pi / 24)
    theta, phi = theta.ravel(), phi.ravel()
    ray = np.array([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)])
    s = np.array([-np.sin(phi), np.cos(phi), 0 * phi])
    te, tm = direction @ s, direction @ np.cross(s, ray, axis=0)
    fields = np.array([tm * s[1] + te * s[0], te * s[1] - tm * s[0]]) / np.sqrt(ray[2])
    k, areas = 2 * np.pi / 460, ray[2] * np.sin(theta) * np.pi**2 / (120 * 24)
    points = np.c_[width * ((np.indices((30, 30)).reshape(2, -1).T + 0.5) / 30 - 0.5), np.full(900, focus)]
    image = (
        np.exp(1j * k * (points - place) @ ray)
        @ (fields * areas * (np.sin(theta) < sine)).T
        * k
        / (2 * np.pi)
    )
    return (abs(image) ** 2).sum(axis=1).mean() * width**2 / (abs(fields) ** 2 @ areas).sum()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("place", "direction", "walls"),
    [
        ((110, -40, 30), (2, 1, 2), {}),
        ((0, 0, 0), (1, 0, 0), {"x": "pec", "y": "pmc"}),
        ((0, 0, 0), (0, 0, 1), {"x": "pmc", "y": "pmc"}),
        ((90, 0, 0), (0, 1, 0), {"y": "pec"}),
    ],
)
def test_a_dipoles_image_lies_where_it_does(place, direction, walls, backend, monkeypatch):
    monkeypatch.setattr(image, "_VALUES_AT_ONCE", 1000)
    widths, heights, nodes = (240, 480), (30, 330, -200), np.arange(-36, 37) * 10.0
    grid = Grid(*(nodes[36 * (axis in walls) :] for axis in "xy"), nodes[16:-16])
    box = Box(*((-240 * (axis not in walls), 240) for axis in "xy"), (-60, 80))
    faces = Boundaries(*[(walls.get(axis, Absorber()), Absorber()) for axis in "xy"])
    sine = np.sin(np.pi / 3)
    views = {"top": ("top", None), "bottom": ("bottom", None), "narrow": ("top", sine)}
    monitors = {name: FarField(box, [460], imaging=Imaging(widths, heights, *views[name])) for name in views}
    parts = PULSE, [Dipole(place, direction)], monitors, faces
    result = run(Simulation(grid, Medium.uniform(grid), *parts), Settled(1e-4), Execution(backend))
    for name, (side, aperture) in views.items():
        flip = np.array([1, 1, 1 if side == "top" else -1])
        expected = [
            [imaged(flip * place, flip * direction, width, flip[2] * z, aperture or 1) for z in heights]
            for width in widths
        ]
        found = result[name].imaged[0] / getattr(result[name], side)
        np.testing.assert_allclose(found, expected, rtol=0.01, err_msg=name)


@pytest.mark.parametrize(
    ("box", "imaging", "message"),
    [
        (Box(*[(-200, 200)] * 3), None, "clear of the absorbers"),
        (Box((40, 100), (-60, 60), (-60, 60)), None, "not well inside"),
        (Box(*[(-60, 60)] * 3), ([0], [0]), "positive width"),
        (Box(*[(-60, 60)] * 3), ([100], [np.nan]), "finite heights"),
        (Box(*[(-60, 60)] * 3), ([100], [0], "left"), "top or bottom"),
        (Box(*[(-60, 60)] * 3), ([200], [0]), "no wider than the far field's box"),
    ],
)
def test_a_wrong_box_is_refused(box, imaging, message):
    grid = Grid.uniform((36, 36, 36), 20.0)
    with pytest.raises(SetupError, match=message):
        monitors = {"far": FarField(box, WAVELENGTHS, imaging=imaging and Imaging(*imaging))}
        run(Simulation(grid, Medium.uniform(grid), PULSE, [Dipole((0, 0, 0), "x")], monitors))
