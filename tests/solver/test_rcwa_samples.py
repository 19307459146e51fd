"""Single samples of RCWA, against the planar solver, effective media and invariants."""

from dataclasses import replace

import numpy as np
import pytest
from crystals import CRYSTALS, HOLES, LOSSY, SQUARE, crystal, emptied, flattened
from flat_media import AIR, GAN, ITO, SAPPHIRE, Table, medium

from outcouple.solver import PERFECT_CONDUCTOR, DeviceError, SetupError, planar
from outcouple.solver.rcwa import BlochSolver, Crystal, Etch, Hardware, Lattice, Wells, radiant_intensity

BAND = 440, 480
WAVELENGTHS, BLOCH = [445, 460, 475], [(0.002, 0.001), (0.007, -0.004), (-0.011, 0.003)]


def solver(own, depth, orientation="isotropic", positions=None, orders=21, hardware=None):
    return BlochSolver(
        own, Wells(np.atleast_1d(depth).tolist(), orientation, positions), orders, BAND, hardware
    )


def budget(*arguments, bloch=BLOCH, **options):
    """[sample, (work, bottom, top, guided, and each account)]"""
    found = solver(*arguments, **options).solve(WAVELENGTHS, bloch)
    parts = found.work, found.leaving.sum(axis=(3, 4)), found.guided, found.absorbed
    return np.column_stack([part.sum(axis=1).reshape(len(bloch), -1) for part in parts])


@pytest.mark.parametrize("orientation", ["x", "z"])
@pytest.mark.parametrize("name", CRYSTALS)
def test_an_empty_crystal_has_the_far_field_of_the_flat_stack(name, orientation):
    own, depth = CRYSTALS[name]
    theta, phi = np.array([5.0, 35, 75]), np.array([10.0, 70])
    for side in ("top", "bottom"):
        ours = radiant_intensity(solver(emptied(own), depth, orientation), 460, theta[:, None], phi, side)
        exact = planar.radiant_intensity(flattened(own), depth, [460], theta, orientation, phi, side)[0]
        assert ours.sum(axis=2) == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize("name", CRYSTALS)
def test_each_sample_spends_its_work_and_only_absorbers_take_any(name):
    own, depth = CRYSTALS[name]
    found = budget(own, depth)
    assert found[:, 1:].sum(axis=1) == pytest.approx(found[:, 0], abs=1e-5)
    media = [layer.material for layer in own.layers] + [
        layer.etch and layer.etch.fill for layer in own.layers
    ]
    assert found[:, 4:].any(axis=0).tolist() == [bool(each and each.is_lossy) for each in media]


@pytest.mark.parametrize("name", CRYSTALS)
def test_a_crystal_turned_over_sends_down_what_it_sent_up(name):
    own, depth = CRYSTALS[name]
    layers = [
        replace(layer, etch=layer.etch and replace(layer.etch, radii=layer.etch.radii[::-1]))
        for layer in own.layers[::-1]
    ]
    upright, over = budget(own, depth), budget(Crystal(own.lattice, layers), -own.heights[0] - depth)
    assert over[:, [0, 2, 1]] == pytest.approx(upright[:, :3], rel=2e-3, abs=1e-9)


def test_a_fine_lattice_is_the_effective_medium():
    """Rayleigh's formula for a square array of cylinders. The mean permittivity would be 11% off."""
    share, contrast = np.pi * 0.3**2, (1 - 6.0025) / (1 + 6.0025)
    eps = 6.0025 * (1 + 2 * share / (1 / contrast - share - 0.3058 * contrast * share**4))
    own = crystal(SAPPHIRE, (GAN, 200), (GAN, 100, Etch(AIR, [1.5])), AIR, lattice=Lattice("square", 5))
    stack = planar.FlatStack([SAPPHIRE, GAN, Table(eps), AIR], [200, 100])
    ours = radiant_intensity(solver(own, 180, "x", orders=97), WAVELENGTHS, 0).sum(axis=1)
    assert ours == pytest.approx(planar.radiant_intensity(stack, 180, WAVELENGTHS, [0], "x")[:, 0], rel=3e-3)


def test_pillars_are_holes_with_the_materials_exchanged():
    holes, pillars = (
        crystal(SAPPHIRE, (LOSSY, 200), etched, AIR)
        for etched in ((GAN, 100, HOLES), (AIR, 100, Etch(GAN, HOLES.radii, pillars=True)))
    )
    assert budget(pillars, 180) == pytest.approx(budget(holes, 180), rel=1e-6)


def test_a_deep_etch_that_is_built_by_doubling_equals_its_parts():
    whole, parts = (
        crystal(SAPPHIRE, (LOSSY, 200), *[(LOSSY, 4000 / count, HOLES)] * count, AIR) for count in (1, 10)
    )
    assert budget(whole, 4100)[:, :3] == pytest.approx(budget(parts, 4100)[:, :3], rel=1e-4)


def test_a_taper_tends_to_a_fine_staircase():
    stairs = [(GAN, 2.5, Etch(AIR, [radius])) for radius in np.linspace(50, 100, 81)[1::2]]
    sloped, stepped = (
        budget(crystal(SAPPHIRE, (medium(2.45, 0.05), 200), *etched, AIR), 180, orders=45)
        for etched in ([(GAN, 100, Etch(AIR, [50, 100]))], stairs)
    )
    assert sloped[:, :3] == pytest.approx(stepped[:, :3], rel=0.02)


def test_orientations_wells_and_positions_add_as_powers():
    own, depth = CRYSTALS["holes"]
    whole = budget(own, depth)
    assert np.mean([budget(own, depth, axis) for axis in "xyz"], axis=0) == pytest.approx(whole, rel=1e-6)
    assert budget(own, [depth, 250]) == pytest.approx((whole + budget(own, 250)) / 2, abs=1e-5)
    grid = (np.indices((5, 5)).reshape(2, -1).T * SQUARE.period / 5).tolist()
    assert budget(own, depth, positions=grid) == pytest.approx(whole, rel=1e-6)


def test_points_in_the_etch_average_to_its_sheet():
    own = crystal(SAPPHIRE, (medium(2.45, 0.05), 100), (GAN, 200, HOLES), AIR)
    grid = ((np.indices((24, 24)).reshape(2, -1).T + 0.5) * SQUARE.period / 24).tolist()
    sheet, points = (budget(own, 120, positions=each, orders=97) for each in (None, grid))
    assert points[:, :3] == pytest.approx(sheet[:, :3], rel=0.03)


@pytest.mark.parametrize("name", ["holes", "well between holes"])
def test_the_budget_has_the_symmetry_of_the_lattice(name):
    own, depth = CRYSTALS[name]
    turned = (np.array(BLOCH) @ (1, 1j)).conj() * np.exp(2j * np.pi / own.lattice.folds)
    images = np.column_stack([turned.real, turned.imag]) + own.lattice.reciprocal[0]
    assert budget(own, depth, bloch=images) == pytest.approx(budget(own, depth), rel=1e-3)


def test_the_loss_in_the_etch_goes_to_the_material_or_the_fill():
    def shares(host, fill):
        found = budget(crystal(SAPPHIRE, (GAN, 200), (host, 100, Etch(fill, [80])), AIR), 180)
        return found[:, [6, 10]]

    alike = shares(ITO, Table(ITO.eps))
    assert alike[:, 1] / alike.sum(axis=1) == pytest.approx([np.pi * 80**2 / 250**2] * 3, rel=1e-3)
    # Weak losses add, and one alone is measured by fluxes and not by the fields.
    host, fill = medium(2.45, 1e-5), medium(1.5, 3e-5)
    assert shares(host, fill) == pytest.approx(shares(host, medium(1.5)) + shares(GAN, fill), rel=0.1)


def test_a_well_against_an_absorbing_fill_is_quenched_where_the_fill_is():
    absorber = medium(1.5, 1.4)
    own = crystal(SAPPHIRE, (GAN, 200), (GAN, 100, Etch(absorber, [80])), AIR)
    exact = planar.power_budget(
        planar.FlatStack([SAPPHIRE, GAN, absorber, AIR], [200, 100]), 101, WAVELENGTHS
    )
    sheet = budget(own, 101, "in-plane")
    assert sheet[:, 10] == pytest.approx(np.pi * 80**2 / 250**2 * exact.absorbed[:, 2], rel=0.02)
    under, between = (budget(own, 101, "in-plane", [(x, x)])[:, 0] for x in (0, 125))
    assert under == pytest.approx(exact.purcell, rel=0.02) and np.all(between < 0.01 * under)


def test_an_order_at_grazing_is_the_limit_of_its_neighbours():
    lattices = (Lattice("square", 460 + step) for step in (-1e-4, 0, 1e-4))
    own = (crystal(SAPPHIRE, (LOSSY, 200), (LOSSY, 100, HOLES), AIR, lattice=each) for each in lattices)
    below, at, above = (radiant_intensity(solver(each, 180, orders=45), 460, 0).sum() for each in own)
    assert [below, above] == pytest.approx([at, at], rel=2e-3)


@pytest.mark.parametrize("name", CRYSTALS)
def test_single_precision_follows_double(name):
    single = budget(*CRYSTALS[name], hardware=Hardware(precision="single"))
    assert single == pytest.approx(budget(*CRYSTALS[name]), rel=2e-3, abs=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-7), ("single", 2e-3)])
@pytest.mark.parametrize("name", CRYSTALS)
def test_the_gpu_follows_the_cpu(name, precision, tolerance):
    found = budget(*CRYSTALS[name], hardware=Hardware("cuda", precision=precision))
    assert found == pytest.approx(budget(*CRYSTALS[name]), rel=tolerance, abs=tolerance / 20)


def test_a_batch_that_does_not_fit_is_halved_down_to_one_sample(monkeypatch):
    whole, batch, room = budget(*CRYSTALS["holes"]), BlochSolver._batch, 1

    def cramped(self, basis, wavelengths, *rest):
        if len(wavelengths) > room:
            raise MemoryError
        return batch(self, basis, wavelengths, *rest)

    monkeypatch.setattr(BlochSolver, "_batch", cramped)
    assert budget(*CRYSTALS["holes"]) == pytest.approx(whole, rel=1e-6)
    room = 0
    with pytest.raises(DeviceError, match=r"One sample needs .* GB"):
        budget(*CRYSTALS["holes"])


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: Lattice("oblique", 300), "square"),
        (lambda: crystal(AIR, AIR), "between two half-spaces"),
        (lambda: crystal(AIR, (GAN, 0), AIR), "positive, finite"),
        (lambda: Lattice("rectangular", 300), "period_y"),
        (lambda: crystal(AIR, (GAN, 50, HOLES, False), AIR), "is coherent"),
        (lambda: crystal(AIR, (PERFECT_CONDUCTOR, 50, HOLES), AIR), "perfect conductor"),
        (lambda: crystal(AIR, (GAN, 50, Etch(AIR, [126])), AIR), "half the period"),
        (lambda: budget(CRYSTALS["holes"][0], 400), "must lie in a coherent layer"),
        (lambda: budget(CRYSTALS["holes"][0], 50, positions=[(0, 0)]), "none of the wells"),
        (lambda: Wells(200), "a list of one or more"),
        (lambda: Wells([200], positions=[1, 2]), "points"),
        (lambda: crystal(AIR, (GAN, 50, Etch(AIR, 80)), AIR), "list of radii"),
        (lambda: crystal(AIR, (2.45, 50), AIR), "need a material"),
        (lambda: BlochSolver(CRYSTALS["holes"][0], Wells([180]), 21, 460), "shortest and the longest"),
        (lambda: solver(*CRYSTALS["holes"]).solve([450, 460], BLOCH), "one for each"),
        (lambda: solver(*CRYSTALS["holes"]).solve(460, [(np.nan, 0)]), "finite Bloch"),
        (lambda: radiant_intensity(solver(*CRYSTALS["holes"]), 460, 120), "polar angles"),
        (lambda: budget(*CRYSTALS["holes"], orders=5000), "orders"),
        (lambda: solver(*CRYSTALS["holes"]).solve(500, BLOCH), "in the band"),
        (lambda: budget(crystal(AIR, (Table(4 - 0.1j), 50, HOLES), AIR), 20), "not passive"),
    ],
)
def test_a_mistake_is_named(mistake, words):
    with pytest.raises(SetupError, match=words):
        mistake()


def test_a_negative_polar_angle_is_at_the_opposite_azimuth():
    own = solver(*CRYSTALS["holes"], "x", np.array([[30.0, 50], [10, 5]]))
    assert radiant_intensity(own, 460, -30, 10) == pytest.approx(radiant_intensity(own, 460, 30, 190))
    assert radiant_intensity(own, 460, -30, 10) != pytest.approx(
        radiant_intensity(own, 460, 30, 10), rel=0.01
    )
