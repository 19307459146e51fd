"""RCWA's samples for outlines, rectangular lattices and several etches, against invariants."""

import numpy as np
import pytest
import shapely
from crystals import HEXAGONAL, LOSSY, crystal
from flat_media import AIR, GAN, ITO, SAPPHIRE, SILICA
from motifs import ELL, polygon, stripe

from outcouple.solver.outline import Outline
from outcouple.solver.rcwa import BlochSolver, Etch, Hardware, Lattice, Wells, radiant_intensity
from outcouple.solver.rcwa.segments import host_share

SQUARE, MIX = Lattice("square", 300), (0.4, 0.4, 0.2)
THETA, PHI = np.array([10, 35, 55, 70]), np.array([20, 130, 215, 290])
UNDER, INSIDE = 170, 50


def drawn(corners, lattice=SQUARE, fill=AIR, growths=(0,), pillars=False):
    etch = Etch(fill, growths, pillars, Outline.of(shapely.Polygon(corners)).with_seams(lattice.vectors))
    return etched(etch, lattice)


def etched(etch, lattice=SQUARE):
    return crystal(SAPPHIRE, (LOSSY, 160), (LOSSY, 100, etch), AIR, lattice=lattice)


def light(own, wells, orders=45, phi=PHI):
    return radiant_intensity(BlochSolver(own, wells, orders, (460, 460)), 460, THETA, phi)


@pytest.mark.parametrize("lattice", [SQUARE, HEXAGONAL, Lattice("rectangular", 300, 240)], ids=str)
@pytest.mark.parametrize(
    "wells", [Wells([UNDER], MIX), Wells([INSIDE], MIX, dead_zone=15)], ids=["under", "in"]
)
def test_a_polygon_off_the_site_gives_a_circles_light(lattice, wells):
    circle, ours = (
        light(own, wells, 89)
        for own in (etched(Etch(AIR, [80]), lattice), drawn(polygon(80, 40 + 25j), lattice))
    )
    assert ours.sum(axis=1) == pytest.approx(circle.sum(axis=1), rel=0.015)


@pytest.mark.parametrize("depth", [UNDER, INSIDE])
def test_the_light_turns_and_is_mirrored_with_an_outline(depth):
    wells, (x, y) = Wells([depth], MIX), np.transpose(ELL)
    own = light(drawn(ELL, growths=(-10, 0)), wells)
    for corners, phi in (((-y, x), PHI + 90), ((-x, y), 180 - PHI)):
        assert light(drawn(np.transpose(corners), growths=(-10, 0)), wells, phi=phi) == pytest.approx(
            own, rel=1e-4
        )
    assert abs(light(drawn(ELL, growths=(-10, 0)), wells, phi=PHI + 180) / own - 1).max() > 0.03


@pytest.mark.parametrize("depth", [UNDER, INSIDE])
def test_dipoles_that_move_with_an_outline_give_the_same_light(depth):
    points, shift = np.array([(40, 50), (-60, 100), (-60, -60)]), np.array([75, -37.5])
    own, moved = (
        light(drawn(np.add(ELL, by)), Wells([depth], (0.5, 0.2, 0.3), points + by)) for by in (0, shift)
    )
    assert moved == pytest.approx(own, rel=1e-4)


def test_a_stripe_does_not_see_the_period_along_it():
    lattices = SQUARE, Lattice("rectangular", 300, 200)
    # Both have the same nine orders along x, in these directions.
    own, other = (
        light(drawn(stripe(130, length), lattice), Wells([UNDER], MIX), orders, PHI / 7)
        for lattice, length, orders in zip(lattices, (300, 200), (49, 35), strict=True)
    )
    assert other == pytest.approx(own, rel=1e-5)


def test_holes_of_one_outline_are_pillars_of_the_rest():
    wells = Wells([INSIDE], "isotropic", dead_zone=20)
    grooves, ridges = drawn(stripe(130, 300)), drawn(np.add(stripe(170, 300), (150, 0)), pillars=True)
    assert light(ridges, wells) == pytest.approx(light(grooves, wells), rel=1e-4)
    (sheet,) = BlochSolver(grooves, wells, 9, (460, 460)).weights
    assert host_share(grooves, sheet.emitting) == pytest.approx(130 / 300)


@pytest.mark.parametrize("depth", [UNDER, INSIDE])
def test_energy_is_kept_between_two_absorbers(depth):
    solver = BlochSolver(drawn(ELL, fill=ITO), Wells([depth], MIX), 21, (460, 460))
    samples = solver.solve(460, [(0.003, 0.001), (-0.008, 0.004)])
    assert samples.absorbed.min() >= 0 and samples.absorbed[:, 0, 1, 2].min() > 0
    assert samples.leaving.sum() + samples.absorbed.sum() == pytest.approx(samples.work.sum())


def test_a_lossless_outline_absorbs_nothing():
    etch = drawn(ELL).layers[2].etch
    own = crystal(SAPPHIRE, (GAN, 160), (GAN, 100, etch), AIR, lattice=SQUARE)
    samples = BlochSolver(own, Wells([INSIDE], MIX), 21, (460, 460)).solve(460, [(0.003, 0.001)])
    assert samples.leaving.sum() == pytest.approx(samples.work.sum(), rel=1e-5)


@pytest.mark.parametrize("thickness", [150, 3000])
def test_a_second_etch_that_changes_nothing_changes_nothing(thickness):
    top, wells = [(GAN, thickness), (GAN, 100, Etch(AIR, [90])), AIR], Wells([170], MIX, [(30, 80)])
    alone, with_it = (
        light(crystal(SAPPHIRE, lower, *top, lattice=SQUARE), wells, 21)
        for lower in ((SILICA, 80), (SILICA, 80, Etch(SILICA, [70])))
    )
    assert with_it == pytest.approx(alone, rel=1e-4)


@pytest.mark.parametrize("in_wedge", [False, True])
def test_points_cover_a_rectangular_zone_evenly(in_wedge):
    lattice, unit = Lattice("rectangular", 300, 700), (np.indices((200, 200)).reshape(2, -1) + 0.5) / 200
    points = lattice.zone_points(*unit, in_wedge) * (300, 700) / np.pi
    assert abs(points).max() < 1 and np.mean(points**2, axis=0) == pytest.approx(1 / 3, rel=1e-3)
    assert abs(points.mean(axis=0)) == pytest.approx(in_wedge / 2, abs=1e-3)


@pytest.mark.gpu
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-7), ("single", 2e-3)])
@pytest.mark.parametrize("depth", [UNDER, INSIDE])
def test_the_gpu_follows_the_cpu_on_an_outline(depth, precision, tolerance):
    own, wells = drawn(ELL, fill=ITO, growths=(-10, 0)), Wells([depth], MIX)
    ours, theirs = (
        BlochSolver(own, wells, 45, (460, 460), hardware).solve(460, [(0.002, 0.001), (0.007, -0.004)])
        for hardware in (Hardware("cuda", precision=precision), Hardware())
    )
    for name in ("work", "leaving", "absorbed"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), rel=tolerance, abs=tolerance / 20)
