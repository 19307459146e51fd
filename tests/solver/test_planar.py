"""The planar solver against an independent Sommerfeld code, image theory and conservation of energy."""

import numpy as np
import pytest

from outcouple.solver.errors import SetupError
from outcouple.solver.materials import PERFECT_CONDUCTOR, VACUUM, Material, Pole
from outcouple.solver.planar import FlatStack, dipole_powers, radiant_intensity

EV = 2 * np.pi / 1239.841984
SILVER = Material(3.7, poles=[Pole((9.1 * EV) ** 2, 0, 0.05 * EV)])
# case, wavelength in nm, orientation, purcell, top, cone of 30°
REFERENCE = [
    ("a", 440, "in-plane", 1.0440451, 0.048547974, 0.012849123),
    ("a", 440, "z", 0.99870789, 0.0051345708, 0.0002803132),
    ("a", 460, "in-plane", 1.0359533, 0.048547974, 0.012849123),
    ("a", 460, "z", 1.0040916, 0.0051345708, 0.0002803132),
    ("a", 480, "in-plane", 1.0160611, 0.048547974, 0.012849123),
    ("a", 480, "z", 1.0086854, 0.0051345708, 0.0002803132),
    ("b", 440, "in-plane", 1.0377935, 0.056202244, 0.012632277),
    ("b", 440, "z", 0.99714585, 0.0040812331, 0.00023096826),
    ("b", 460, "in-plane", 1.0481844, 0.068149053, 0.016005675),
    ("b", 460, "z", 1.0017947, 0.0040354487, 0.00021710464),
    ("b", 480, "in-plane", 1.0252093, 0.069010153, 0.019537587),
    ("b", 480, "z", 1.0059371, 0.004225483, 0.00022706491),
    ("c", 440, "in-plane", 1.2026817, 0.37565182, 0.073132319),
    ("c", 440, "z", 1.0530422, 0.00024776756, 6.4772363e-05),
    ("c", 460, "in-plane", 1.043007, 0.28071123, 0.12805044),
    ("c", 460, "z", 1.0727253, 0.00062920906, 1.3617695e-06),
    ("c", 480, "in-plane", 0.87221368, 0.13628066, 0.044117046),
    ("c", 480, "z", 1.0799622, 0.002925348, 4.3520082e-05),
    ("d", 440, "in-plane", 1.0261301, 0.1462983, 0.031340685),
    ("d", 440, "z", 0.99930674, 0.025683929, 0.0015443181),
    ("d", 460, "in-plane", 1.023433, 0.14713389, 0.042704561),
    ("d", 460, "z", 1.0019435, 0.026157118, 0.001317629),
    ("d", 480, "in-plane", 1.0031024, 0.13413667, 0.045435494),
    ("d", 480, "z", 1.0038179, 0.027594306, 0.0012272943),
]


def medium(index, wavelength=460):
    eps = complex(index) ** 2
    return Material(eps.real, eps.imag * 2 * np.pi / wavelength)


GAN, SAPPHIRE = medium(2.45), medium(1.78)
LED = FlatStack([SAPPHIRE, GAN, VACUUM], [500])


@pytest.mark.parametrize(("case", "wavelength", "orientation", "purcell", "top", "cone"), REFERENCE)
def test_reference_stacks(case, wavelength, orientation, purcell, top, cone):
    stack, depth = {
        "a": (FlatStack([GAN, GAN, VACUUM], [300]), 200),
        "b": (LED, 300),
        "c": (FlatStack([SILVER, GAN, VACUUM], [400]), 280),
        "d": (FlatStack([SAPPHIRE, GAN, medium(2 + 0.01j, wavelength), medium(1.5)], [500, 100]), 300),
    }[case]
    powers = dipole_powers(stack, depth, wavelength, orientation)
    assert np.concatenate([powers.purcell, powers.top, powers.cone]) == pytest.approx(
        [purcell, top, cone], 2e-7
    )


@pytest.mark.parametrize("height", [2, 50, 230, 3000])
def test_image_theory(height):
    """Over a perfect mirror the dipole works against its image, a phase x = 2 k h away."""
    wavelengths = np.array([400, 460, 700])
    x = 4 * np.pi * 1.5 * height / wavelengths
    near = np.cos(x) / x**2 - np.sin(x) / x**3
    for orientation, exact in (("x", 1 - 1.5 * (np.sin(x) / x + near)), ("z", 1 - 3 * near)):
        powers = dipole_powers(FlatStack([PERFECT_CONDUCTOR, medium(1.5)]), -height, wavelengths, orientation)
        assert powers.purcell == pytest.approx(exact, abs=1e-6)
        assert powers.top == pytest.approx(exact, abs=1e-6)
        assert not powers.bottom.any()


def test_guided_modes_count_in_purcell_and_not_in_top():
    thickness = 0.7 * 1000 / 2.4
    powers = dipole_powers(
        FlatStack([PERFECT_CONDUCTOR, medium(2.4), VACUUM], [thickness]), thickness / 2, 1000
    )
    assert powers.purcell == pytest.approx(1.1249, abs=1e-4)
    assert powers.top / powers.purcell == pytest.approx(0.1808, abs=1e-4)


def test_between_two_mirrors_only_the_tem_mode_is_left():
    """In a gap d under half a wavelength, a vertical dipole gives 3 λ / 4 d and an in-plane one nothing."""
    stack = FlatStack([PERFECT_CONDUCTOR, VACUUM, PERFECT_CONDUCTOR], [100])
    assert dipole_powers(stack, 30, 460, "z").purcell == pytest.approx(3 * 460 / 400)
    assert dipole_powers(stack, 30, 460, "x").purcell == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("depth", [-80, 40, 150, 500])
@pytest.mark.parametrize("orientation", ["x", "z"])
def test_without_guided_modes_all_power_reaches_the_half_spaces(depth, orientation):
    stack = FlatStack([GAN, medium(1.4), medium(2.0), medium(1.2)], [120, 100])
    powers = dipole_powers(stack, depth, [440, 480], orientation)
    assert powers.top + powers.bottom == pytest.approx(powers.purcell, rel=1e-6)


def test_a_lossless_plasmon_is_the_limit_of_a_lossy_one():
    def purcell(damping_ev):
        metal = Material(3.7, poles=[Pole((9.1 * EV) ** 2, 0, damping_ev * EV)])
        return dipole_powers(FlatStack([metal, medium(1.5)]), -20, 460, "z").purcell

    assert purcell(0) == pytest.approx(purcell(1e-5), rel=1e-4)


def test_an_absorbing_host():
    """A separate RCWA code gives 0.0630 for this LED, over a spectrum of 25 nm FWHM."""
    wavelengths = np.linspace(420, 500, 21)
    powers = dipole_powers(FlatStack([SAPPHIRE, medium(2.45 + 0.005j), VACUUM], [500]), 300, wavelengths)
    weights = np.exp2(-4 * ((wavelengths - 460) / 25) ** 2)
    assert np.average(powers.top, weights=weights) == pytest.approx(0.0630, abs=1e-4)
    assert powers.purcell == pytest.approx(dipole_powers(LED, 300, wavelengths).purcell, rel=0.01)


def test_the_pattern_in_bulk_is_the_dipoles_own():
    theta, phi = np.array([0, 30, 60, 90]), np.array([0, 45, 90])
    along_x = np.outer(np.sin(np.radians(theta)), np.cos(np.radians(phi)))
    pattern = radiant_intensity(FlatStack([GAN, GAN]), 10, 460, theta, "x", phi)[0]
    assert pattern == pytest.approx(3 / (8 * np.pi) * (1 - along_x**2), abs=1e-6)


def test_the_pattern_integrates_to_top():
    theta = np.linspace(0, np.pi / 2, 721)
    pattern = radiant_intensity(LED, 300, [440, 460], np.degrees(theta), "isotropic")
    top = dipole_powers(LED, 300, [440, 460], "isotropic").top
    assert np.trapezoid(2 * np.pi * np.sin(theta) * pattern, theta) == pytest.approx(top, rel=1e-4)


def test_a_dipole_may_lie_between_two_layers_of_one_material():
    split = FlatStack([SAPPHIRE, GAN, GAN, VACUUM], [200, 300])
    assert dipole_powers(split, 300, 460).purcell == pytest.approx(dipole_powers(LED, 300, 460).purcell)


@pytest.mark.parametrize(("depth", "cause"), [(0, "interface"), (450, "metal")])
def test_impossible_places(depth, cause):
    with pytest.raises(SetupError, match=cause):
        dipole_powers(FlatStack([SILVER, GAN, VACUUM], [400]), depth, 460)
