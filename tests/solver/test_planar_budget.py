"""The budget of a flat stack against volume integrals, slab modes, limits and conservation of energy."""

import numpy as np
import pytest
from flat_media import AIR, GAN, ITO, SAPPHIRE, SILICA, SILVER, Table, gauss, medium, total
from scipy.optimize import brentq

from outcouple.solver.errors import SetupError
from outcouple.solver.materials import PERFECT_CONDUCTOR
from outcouple.solver.planar import FlatStack, cone_power, dipole_powers, power_budget, power_density

CLOSURE = 1e-5


OLED = FlatStack(
    [AIR, medium(1.031, 6.861), medium(1.655), medium(1.807), medium(1.806, 0.012), medium(1.528)],
    [150, 60, 45, 50],
)
# A stack, and the dipole's depth in it.
CASES = {
    "slab": (FlatStack([SAPPHIRE, GAN, AIR], [500]), 300),
    "slab on a conductor": (FlatStack([PERFECT_CONDUCTOR, GAN, AIR], [500]), 300),
    "between conductors": (FlatStack([PERFECT_CONDUCTOR, GAN, PERFECT_CONDUCTOR], [500]), 200),
    "barely absorbing": (FlatStack([SAPPHIRE, medium(2.45, 1e-9), AIR], [500]), 300),
    "absorbing": (FlatStack([SILVER, medium(2.45, 0.005), ITO, AIR], [500, 100]), 300),
    "quenched": (FlatStack([SILVER, GAN, AIR], [200]), 198),
    "thin metal film": (FlatStack([SILICA, SILVER, SILICA], [12]), -20),
    "lossless metal": (FlatStack([Table(-7.7), GAN, AIR], [200]), 180),
    "backward plasmon": (FlatStack([Table(-4 + 0.02j), GAN, Table(-4 + 0.02j)], [20]), 8),
    "lossless backward plasmon": (FlatStack([Table(-4), GAN, Table(-4)], [20]), 8),
    "on silicon": (FlatStack([medium(4.6, 0.13), SILICA, GAN, AIR], [1000, 300]), 100),
    "thick": (FlatStack([SAPPHIRE, medium(2.45, 1e-4), AIR], [10_000]), 300),
    "Bragg mirror": (
        FlatStack([GAN, *[SILICA, medium(2.3, 1e-4)] * 20, GAN, AIR], [79, 50] * 20 + [300]),
        90,
    ),
    "leaky": (FlatStack([GAN, SILICA, GAN, SILICA, GAN], [400, 300, 350]), 450),
    "twin guides": (FlatStack([AIR, medium(2, 1e-8), AIR, medium(2, 1e-8), AIR], [200, 700, 200]), 60),
    "index-matched": (FlatStack([GAN, GAN, GAN], [100]), 30),
    "OLED": (OLED, 105),
}


@pytest.mark.parametrize("orientation", ["in-plane", "z"])
@pytest.mark.parametrize("case", CASES)
def test_the_channels_add_up_to_purcell(case, orientation):
    stack, depth = CASES[case]
    budget = power_budget(stack, depth, [440, 470], orientation)
    assert total(budget) == pytest.approx(budget.purcell, rel=CLOSURE)
    is_lossless = [not material.permittivity(460).imag for material in stack.materials]
    assert not budget.absorbed[:, is_lossless].any()


@pytest.mark.parametrize("seed", range(40))
def test_random_stacks_close(seed):
    rng = np.random.default_rng(seed)

    def dielectric():
        return medium(rng.uniform(1, 3.5), rng.choice([0, 10 ** rng.uniform(-10, -1)]))

    def metal():
        return Table(complex(-(10 ** rng.uniform(0, 1.7)), 10 ** rng.uniform(-2, 1)))

    thicknesses = 10 ** rng.uniform(0.7, 3.2, rng.integers(1, 6))
    materials = [metal() if rng.random() < 0.2 else dielectric() for _ in range(len(thicknesses) + 2)]
    host = rng.integers(len(thicknesses))
    materials[host + 1] = dielectric()
    depth = thicknesses[host:].sum() - rng.uniform(0.1, 0.9) * thicknesses[host]
    budget = power_budget(FlatStack(materials, thicknesses), depth, 460, "isotropic")
    assert total(budget) == pytest.approx(budget.purcell, rel=CLOSURE, abs=CLOSURE)


@pytest.mark.parametrize("case", ["slab", "absorbing", "leaky", "OLED"])
def test_the_functions_agree(case):
    budget, powers = (
        power_budget(*CASES[case], [440, 470]),
        dipole_powers(*CASES[case], [440, 470], cone_deg=20),
    )
    assert budget.top == pytest.approx(powers.top, rel=CLOSURE)
    assert budget.bottom == pytest.approx(powers.bottom, rel=CLOSURE)
    assert cone_power(*CASES[case], [440, 470], "in-plane", 20) == pytest.approx(powers.cone)


@pytest.mark.parametrize(
    ("orientation", "purcell", "in_glass"), [("in-plane", 0.909, 0.758), ("z", 2.393, 0.094)]
)
def test_an_oled(orientation, purcell, in_glass):
    """The numbers are those of a separate Sommerfeld code."""
    budget = power_budget(OLED, 105, 565, orientation)
    assert budget.purcell == pytest.approx(purcell, abs=1e-3)
    assert budget.top / budget.purcell == pytest.approx(in_glass, abs=1e-3)


def dissipation(sides, u, is_p, jump):
    """∫ Im ε |E|² dz in each layer of each side, for a jump in the two tangential fields at the dipole.

    A side lists (ε, k0 × thickness) outwards. The pair is (E, H) for s and (H, E) for p, and is carried
    inwards by the layers' characteristic matrices.
    """

    def heat(eps, field, dual):
        return eps.imag * (abs(dual) ** 2 + abs(u * field / eps) ** 2 if is_p else abs(field) ** 2)

    def wave(eps):
        kz = np.sqrt(eps - u**2)
        return kz, kz / eps if is_p else kz

    def inwards(eps, field, dual, distance):
        kz, admittance = wave(eps)
        cos, sin = np.cos(kz * distance), np.sin(kz * distance)
        return field * cos - 1j * dual * sin / admittance, dual * cos - 1j * field * sin * admittance

    solutions = []
    for *layers, (outer, _) in sides:
        kz, dual = wave(outer)
        field, heats = 1, [heat(outer, 1, dual) / (2 * kz.imag)]
        for eps, thickness in reversed(layers):
            z, weights = gauss([0, thickness], 32)
            heats.insert(0, weights @ heat(eps, *inwards(eps, field, dual, z[:, None])))
            field, dual = inwards(eps, field, dual, thickness)
        solutions.append((field, dual, np.array(heats)))
    (field_up, dual_up, up), (field_down, dual_down, down) = solutions
    wronskian = field_up * dual_down + field_down * dual_up
    upwards = (jump[0] * dual_down + jump[1] * field_down) / wronskian
    downwards = (jump[1] * field_up - jump[0] * dual_up) / wronskian
    up, down = up * abs(upwards) ** 2, down * abs(downwards) ** 2
    # A vertical dipole's Ez has a delta function in its own plane, which beats with the smooth field there.
    up[0] -= 2 * np.imag(jump[1]) * np.imag(upwards * field_up)
    return up, down


@pytest.mark.parametrize("orientation", ["in-plane", "z"])
def test_each_layers_loss_is_the_volume_integral(orientation):
    """The host's is that, less the same integral in the unbounded host, plus 1."""
    eps = np.array([3 + 0.3j, -8 + 1j, 6 + 0.2j, 4 + 0.4j, 1.5 + 0.2j])
    k0, host = 2 * np.pi / 460, eps[2]
    above = [(host, 60 * k0), (eps[3], 50 * k0), (eps[4], None)]
    below = [(host, 70 * k0), (eps[1], 20 * k0), (eps[0], None)]
    u, weights = gauss(np.linspace(0, 16, 200), 8)
    sources = {
        "in-plane": [(False, (0, 1), 3 / 2), (True, (1, 0), 3 / 2)],
        "z": [(True, (0, u / host), 3)],
    }
    exact = np.array([0.0, 0, 1, 0, 0])
    for is_p, jump, strength in sources[orientation]:
        up, down = dissipation([above, below], u, is_p, jump)
        unbounded = sum(dissipation([[(host, None)]] * 2, u, is_p, jump))[0]
        heats = np.array([down[2], down[1], down[0] + up[0] - unbounded, up[1], up[2]])
        exact += strength / 2 / np.sqrt(host.real) * heats @ (2 * u * weights)
    budget = power_budget(FlatStack([Table(e) for e in eps], [20, 130, 50]), 110, 460, orientation)
    assert budget.absorbed[0] == pytest.approx(exact, rel=CLOSURE)


def test_guided_is_the_power_in_the_slabs_modes():
    """A mode takes 3 λ / 4 n times |E · dipole|² / ∫ ε |E|² dz, as a mean over its directions."""
    n, wavelength, thickness, height = 2.45, 460, 400, 70
    half, z = np.pi * thickness / wavelength, 2 * np.pi * height / wavelength
    widest = np.sqrt(n**2 - 1)
    exact = {"in-plane": 0.0, "z": 0.0}
    for is_p in (False, True):
        weight = n**-2 if is_p else 1

        def mismatch(kz, order, weight=weight):
            return kz * half - np.arctan2(np.sqrt(widest**2 - kz**2), weight * kz) - order * np.pi / 2

        for order in range(int(2 * widest * half / np.pi) + 1):
            kz = brentq(mismatch, 0, widest, args=(order,))
            shift = order * np.pi / 2
            inside = half + np.sin(2 * (kz * half - shift)) / (2 * kz)
            norm = weight * inside + np.cos(kz * half - shift) ** 2 / np.sqrt(widest**2 - kz**2)
            scale = 3 * np.pi / (2 * n * norm)
            field, slope = np.cos(kz * z - shift), kz * np.sin(kz * z - shift)
            exact["in-plane"] += scale / 2 * (slope / n**2 if is_p else field) ** 2
            exact["z"] += is_p * scale * (n**2 - kz**2) * (field / n**2) ** 2
    for orientation, power in exact.items():
        budget = power_budget(
            FlatStack([AIR, GAN, AIR], [thickness]), thickness / 2 - height, 460, orientation
        )
        assert budget.guided == pytest.approx(power, rel=CLOSURE)


@pytest.mark.parametrize("k", [1e-7, 1e-9, 1e-13])
def test_the_least_loss_takes_all_the_guided_light(k):
    lossless = power_budget(*CASES["slab"], 460, "isotropic")
    budget = power_budget(FlatStack([SAPPHIRE, medium(2.45, k), AIR], [500]), 300, 460, "isotropic")
    taken = budget.absorbed[:, 1] if k >= 1e-9 else budget.guided
    assert taken == pytest.approx(lossless.guided, rel=1e-3)


def test_a_half_space_that_absorbs_at_one_wavelength_only():
    """Without guided modes, the least loss turns `bottom` into the substrate's absorption."""
    stack = FlatStack([Table(12 + 1e-9j, red_eps=12), GAN, AIR], [300])
    budget = power_budget(stack, 100, [500, 500 + 1e-6])
    assert budget.bottom[0] == budget.absorbed[1, 0] == 0
    assert budget.absorbed[0, 0] == pytest.approx(budget.bottom[1], rel=CLOSURE)


@pytest.mark.parametrize("cut", [50, 199, 200, 400])
def test_splitting_layers_leaves_their_sums(cut):
    """The cut in the host may pass through the dipole: its near field is in neither part."""
    gan = medium(2.45, 0.005)
    whole = power_budget(FlatStack([SILVER, gan, ITO, AIR], [500, 100]), 400, 460, "isotropic")
    split = FlatStack([SILVER, SILVER, gan, medium(2.45, 0.005), ITO, ITO, AIR], [9, cut, 500 - cut, 30, 70])
    absorbed = power_budget(split, 400, 460, "isotropic").absorbed[0]
    assert np.add.reduceat(absorbed, [0, 2, 4, 6]) == pytest.approx(whole.absorbed[0], rel=CLOSURE)
    assert np.all(absorbed[:-1] > 0)


def test_nothing_passes_a_perfect_conductor():
    budget = power_budget(FlatStack([ITO, PERFECT_CONDUCTOR, ITO, GAN, AIR], [10, 50, 300]), 100, 460)
    assert budget.absorbed[0].nonzero()[0].tolist() == [2]
    assert total(budget) == pytest.approx(budget.purcell, rel=CLOSURE)


def test_a_long_spectrum_keeps_its_order():
    wavelengths = np.linspace(600, 400, 70)
    budget, some = (power_budget(OLED, 105, samples) for samples in (wavelengths, wavelengths[::23]))
    assert budget.absorbed[::23] == pytest.approx(some.absorbed, rel=CLOSURE)


@pytest.mark.parametrize("case", CASES)
def test_the_area_under_the_density_is_purcell(case):
    """To a per cent, which is all that a figure shows."""
    density = power_density(*CASES[case], 460, "isotropic")
    purcell = dipole_powers(*CASES[case], 460, "isotropic").purcell
    assert np.trapezoid(density.s + density.p, density.u) == pytest.approx(purcell, rel=0.01)
    assert len(density.u) <= 1500 and np.all(np.diff(density.u) > 0)


def test_only_sharp_lines_are_broadened():
    slab, oled = power_density(*CASES["slab"], 460), power_density(OLED, 105, 565, "z")
    assert slab.broadening > 0 and min(slab.s.min(), slab.p.min()) >= 0
    assert oled.broadening == 0 and not oled.s.any()


@pytest.mark.parametrize(
    ("material", "wavelengths", "cause"),
    [(GAN, [], "wavelengths"), (GAN, -460, "wavelengths"), (medium(2, -0.1), 460, "passive")],
)
def test_bad_input(material, wavelengths, cause):
    with pytest.raises(SetupError, match=cause):
        power_budget(FlatStack([AIR, material, AIR], [100]), 50, wavelengths)
