"""Incoherent layers against series in closed form, means over a coherent thickness, and invariants."""

from dataclasses import astuple

import numpy as np
import pytest
from flat_media import AIR, GAN, ITO, SAPPHIRE, SILICA, SILVER, Table, gauss, medium, total

from outcouple.solver.errors import SetupError
from outcouple.solver.materials import PERFECT_CONDUCTOR
from outcouple.solver.planar import (
    FlatStack,
    cone_power,
    dipole_powers,
    fates,
    power_budget,
    power_density,
    radiant_intensity,
)
from outcouple.solver.planar.emitter import Emitter

CLOSURE = 1e-5
UP, DOWN = 0, 1
FILM = medium(2.45, 0.002)


def on_wafer(wafer=SAPPHIRE, thickness=150e3, back=AIR, film=FILM, incoherent=(1,)):
    return FlatStack([back, wafer, film, AIR], [thickness, 600], incoherent)


def fresnel(inner, outer, u):
    """The reflectances of s and p."""
    a, b = np.sqrt(inner**2 - u**2 + 0j), np.sqrt(outer**2 - u**2 + 0j)
    return (
        abs(np.array([(a - b) / (a + b), (a * outer**2 - b * inner**2) / (a * outer**2 + b * inner**2)])) ** 2
    )


def random_stack(seed):
    """With a depth in it. Its incoherent layers are from 100 nm to 10 mm thick."""
    rng = np.random.default_rng(seed)

    def dielectric():
        return medium(rng.uniform(1, 3.5), rng.choice([0, 10 ** rng.uniform(-12, -1)]))

    def metal():
        eps = complex(-(10 ** rng.uniform(0, 1.7)), 10 ** rng.uniform(-2, 1))
        return PERFECT_CONDUCTOR if rng.random() < 0.2 else Table(eps)

    thicknesses = 10 ** rng.uniform(0.7, 3.2, rng.integers(2, 7))
    materials = [metal() if rng.random() < 0.15 else dielectric() for _ in range(len(thicknesses) + 2)]
    host, *others = rng.permutation(len(thicknesses)) + 1
    materials[host], materials[rng.choice([0, -1])] = dielectric(), medium(rng.uniform(1, 2))
    incoherent = others[: rng.integers(1, 4)]
    for layer in incoherent:
        thicknesses[layer - 1] = 10 ** rng.uniform(2, 7)
        materials[layer] = materials[host] if rng.random() < 0.2 else materials[layer]
    depth = thicknesses[host - 1 :].sum() - rng.uniform(0.1, 0.9) * thicknesses[host - 1]
    return FlatStack(materials, thicknesses, incoherent), depth


@pytest.mark.parametrize("seed", range(40))
def test_random_stacks_close(seed):
    stack, depth = random_stack(seed)
    budget, powers = (solve(stack, depth, 460, "isotropic") for solve in (power_budget, dipole_powers))
    assert total(budget) == pytest.approx(budget.purcell, rel=CLOSURE, abs=CLOSURE)
    assert np.r_[budget.top, budget.bottom] == pytest.approx(np.r_[powers.top, powers.bottom], abs=CLOSURE)
    shares = fates(stack, depth, [440, 470], np.linspace(0, 4, 81))
    assert shares.top + shares.bottom + shares.guided + shares.absorbed.sum(axis=-1) == pytest.approx(1)
    assert min(own.min() for own in astuple(shares)) >= 0
    is_lossless = [not material.permittivity(460).imag for material in stack.materials]
    assert not shares.absorbed[..., is_lossless].any() and not budget.absorbed[:, is_lossless].any()


@pytest.mark.parametrize("seed", range(5))
def test_a_stack_turned_over_swaps_top_and_bottom(seed):
    stack, depth = random_stack(seed)
    last = len(stack.materials) - 1
    over = FlatStack(stack.materials[::-1], stack.thicknesses[::-1], [last - i for i in stack.incoherent])
    height = sum(stack.thicknesses) - depth
    budget, turned = power_budget(stack, depth, 460), power_budget(over, height, 460)
    assert np.r_[turned.bottom, turned.top] == pytest.approx(np.r_[budget.top, budget.bottom], abs=CLOSURE)
    assert turned.absorbed[:, ::-1] == pytest.approx(budget.absorbed, abs=CLOSURE)
    downwards = radiant_intensity(over, height, 460, [0, 50], "x", [0, 70], side="bottom")
    assert downwards == pytest.approx(radiant_intensity(stack, depth, 460, [0, 50], "x", [0, 70]))


@pytest.mark.parametrize("plates", [1, 2, 7])
def test_a_pile_of_plates(plates):
    """Stokes: m plates pass (1 − R) / (1 + (2m − 1) R)."""
    materials = [AIR, *[SAPPHIRE, AIR] * plates]
    stack = FlatStack(materials, [1e6] * (2 * plates - 1), range(1, 2 * plates))
    u = np.array([0, 0.5, 0.87, 0.99])
    reflected = fresnel(1, 1.78, u)
    # The light starts inside the first plate, where it has passed one face.
    passed = fates(stack, 1e9, 460, u).top[UP, :, 0] * (1 - reflected)
    assert passed == pytest.approx((1 - reflected) / (1 + (2 * plates - 1) * reflected), rel=1e-12)


def test_a_dipole_in_an_absorbing_plate():
    """With passes a and b over and under it, a T (1 + R b²) / (1 − R² a² b²) of each half leaves the top."""
    n, k, over, under = 1.78, 1e-4, 1e5, 3e5
    glass = medium(n, k)
    stack = FlatStack([AIR, glass, glass, glass, AIR], [under - 50, 100, over - 50], [1, 3])
    theta, weights = gauss([0, np.pi / 2], 80)
    u = np.sin(theta)
    cosine, reflected = np.sqrt(1 - (u / n) ** 2), fresnel(n, 1, u)
    emitted = 3 / 8 * np.array([cosine**0, cosine**2]) * u * np.cos(theta) / (n**2 * cosine) * weights
    up, down = (np.exp(-4 * np.pi * k * path / 460 / cosine) for path in (over, under))
    top, bottom = (
        np.sum(emitted * a * (1 - reflected) * (1 + reflected * b**2) / (1 - (reflected * a * b) ** 2))
        for a, b in ((up, down), (down, up))
    )
    budget = power_budget(stack, over, 460)
    # The series takes the real index at the faces, which is right to about k.
    assert [budget.purcell[0], budget.top[0], budget.bottom[0]] == pytest.approx([1, top, bottom], rel=2 * k)
    assert budget.guided == 0 and total(budget) == pytest.approx(1, rel=CLOSURE)


@pytest.mark.parametrize("back", [AIR, SILVER, PERFECT_CONDUCTOR])
@pytest.mark.parametrize("theta", [0, 35, 80])
def test_one_wafer_is_the_mean_over_a_fringe_of_a_coherent_one(back, theta):
    """Each number of round trips has a phase of its own, so this is exact however strong the echoes are."""
    fringe = 460 / 2 / np.sqrt(1.78**2 - np.sin(np.radians(theta)) ** 2)

    def light(thickness, incoherent):
        stack = FlatStack([back, ITO, SAPPHIRE, FILM, AIR], [70, thickness, 600], incoherent)
        return [radiant_intensity(stack, 200, 460, theta, "isotropic", side=s) for s in ("top", "bottom")]

    coherent = np.mean([light(5000 + fringe * step / 128, []) for step in range(128)], axis=0)
    assert np.array(light(1e6, [2])) == pytest.approx(coherent, rel=1e-8)


def test_the_budget_is_that_of_a_coherent_wafer_over_many_thicknesses():
    wafer, thicknesses = medium(1.78, 2e-4), 20e3 + np.linspace(-900, 900, 41)
    coherent = [power_budget(on_wafer(wafer, own, SILVER, incoherent=()), 200, 460) for own in thicknesses]
    budget, window = power_budget(on_wafer(wafer, 20e3, SILVER), 200, 460), np.hanning(len(thicknesses))
    for name in ("purcell", "top", "absorbed"):
        mean = np.average([getattr(own, name) for own in coherent], axis=0, weights=window)
        assert getattr(budget, name) == pytest.approx(mean, rel=2e-3)


def test_returning_light_does_no_work():
    bare = FlatStack([SAPPHIRE, FILM, AIR], [600])
    stack = on_wafer(back=SILVER)
    assert power_budget(stack, 200, 460).purcell == pytest.approx(power_budget(bare, 200, 460).purcell)
    assert power_density(stack, 200, 460).p == pytest.approx(power_density(bare, 200, 460).p)
    assert cone_power(stack, 200, 460) > 1.5 * cone_power(bare, 200, 460)


def test_what_a_wafer_traps_goes_to_the_faintest_loss():
    clear = power_budget(on_wafer(film=GAN), 200, 460)
    bound = power_budget(FlatStack([SAPPHIRE, GAN, AIR], [600]), 200, 460).guided
    assert not clear.absorbed.any() and clear.guided > bound + 0.1
    dim_wafer = power_budget(on_wafer(medium(1.78, 1e-15), film=GAN), 200, 460)
    assert dim_wafer.absorbed[:, 1] == pytest.approx(clear.guided - bound, rel=CLOSURE)
    dim_film = power_budget(on_wafer(film=medium(2.45, 1e-7)), 200, 460)
    assert dim_film.absorbed[:, 2] == pytest.approx(clear.guided, rel=1e-4) and dim_film.guided == 0


def test_the_ends_of_light_that_cannot_cross():
    shares = fates(on_wafer(medium(1.78, 1e-9), 10), 200, 460, [1.5, 1.79])
    assert shares.absorbed[DOWN, :, 0, 1, 1].tolist() == [1, 1]
    assert np.all(shares.absorbed[DOWN, :, 0, 0, 2] > 0.99) and np.all(shares.guided[UP] == 1)


def test_splitting_an_incoherent_layer_leaves_its_sum():
    wafer = medium(1.78, 1e-4)
    whole = power_budget(on_wafer(wafer, back=SILICA), 200, 460)
    stack = FlatStack([SILICA, wafer, wafer, wafer, FILM, AIR], [100e3, 300, 49.7e3, 600], [1, 3])
    split = power_budget(stack, 200, 460)
    assert np.r_[split.top, split.bottom] == pytest.approx(np.r_[whole.top, whole.bottom], rel=CLOSURE)
    assert split.absorbed[0, 1:4].sum() == pytest.approx(whole.absorbed[0, 1], rel=CLOSURE)


def test_the_work_does_not_grow_with_the_thickness(monkeypatch):
    points, spectrum = [], Emitter.spectrum

    def counted(self, u, *others, **options):
        points[-1] += u.size
        return spectrum(self, u, *others, **options)

    monkeypatch.setattr(Emitter, "spectrum", counted)
    for thickness in (5e4, 1e7):
        points.append(0)
        power_budget(on_wafer(medium(1.78, 1e-7), thickness), 200, 460)
    assert points[1] < 1.2 * points[0]


def test_bad_input():
    with pytest.raises(SetupError, match="between the two half-spaces"):
        on_wafer(incoherent=[3])
    with pytest.raises(SetupError, match="in an incoherent layer"):
        power_budget(on_wafer(), 700, 460)
    with pytest.raises(SetupError, match="tolerance"):
        power_budget(on_wafer(), 200, 460, tolerance=0)
    with pytest.raises(SetupError, match="neither"):
        radiant_intensity(on_wafer(), 200, 460, 0, side="left")
    for u in ([-1], [np.nan], np.zeros((3, 2))):
        with pytest.raises(SetupError, match="u must"):
            fates(on_wafer(), 200, [440, 460], u)
