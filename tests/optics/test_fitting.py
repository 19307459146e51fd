"""Fits are passive, cheap and close."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outcouple.solver.materials import Material, Pole
from outcouple.workflow.optical_data.dispersion import Dispersion
from outcouple.workflow.optical_data.fitting import Band, fit_constant, fit_dispersion
from outcouple.workflow.optical_data.library import LIBRARY

BLUE = Band(422.5, 460, 497.5)
OMEGA = 2 * np.pi / 460
# The sources' values at 450 nm, read linearly between their points, and the library's stated accuracy.
AT_450_NM = {
    "air": (1, 0),
    "GaN": (2.487, 3e-4),
    "sapphire": (1.779, 3e-4),
    "SiO2": (1.466, 4e-4),
    "ITO": (1.969 + 0.006j, 5e-4),
    "Ag": (0.041 + 2.676j, 1e-3),
    "Al": (0.633 + 5.454j, 5e-3),
    "Au": (1.383 + 1.916j, 1.5e-2),
}


def table(wavelengths, indices):
    return Dispersion(
        lambda nm: np.interp(nm, wavelengths, indices), (min(wavelengths), max(wavelengths)), ""
    )


def assert_passive(material):
    assert material.eps_inf >= 1
    assert material.permittivity(np.geomspace(10, 1e5, 5000)).imag.min() >= 0


@pytest.mark.parametrize("name", AT_450_NM)
def test_the_library_matches_its_sources(name):
    expected, accuracy = AT_450_NM[name]
    index = LIBRARY[name].index(np.array([450.0]))[0]
    assert index == pytest.approx(expected, rel=accuracy)
    assert (index**2).imag == pytest.approx((expected**2).imag, rel=0.02)


@pytest.mark.parametrize(
    ("name", "poles"), [("air", 0), ("GaN", 1), ("sapphire", 1), ("ITO", 2), ("Ag", 1), ("Al", 2)]
)
def test_library_materials_need_few_poles(name, poles):
    fit = fit_dispersion(LIBRARY[name], BLUE)
    between = np.linspace(423, 497, 17)
    assert np.sqrt(fit.material.permittivity(between)) == pytest.approx(
        LIBRARY[name].index(between), rel=2e-3
    )
    assert len(fit.material.poles) <= poles
    assert all(pole.resonance <= 5.001 * OMEGA for pole in fit.material.poles)
    assert fit.material.is_lossy == (name in ("ITO", "Ag", "Al"))
    assert_passive(fit.material)


def test_a_narrow_band_needs_no_pole():
    assert fit_dispersion(LIBRARY["sapphire"], Band(600, 630, 660)).model == "constant"
    assert fit_dispersion(LIBRARY["ITO"], Band(460, 460, 460)).model == "conductivity"


def test_a_known_resonance_is_recovered():
    true = Material(2.5, poles=[Pole(0.3 * OMEGA**2, 1.02 * OMEGA, 0.1 * OMEGA)])
    fit = fit_dispersion(Dispersion(lambda nm: np.sqrt(true.permittivity(nm)), (400, 500), ""), BLUE)
    (pole,) = fit.material.poles
    assert (pole.strength, pole.resonance, pole.damping) == pytest.approx(
        tuple(vars(true.poles[0]).values()), 1e-3
    )


def test_an_absorbing_host_with_dispersion_needs_one_pole():
    fit = fit_dispersion(Dispersion(lambda nm: LIBRARY["GaN"].index(nm) + 0.005j, (400, 500), ""), BLUE)
    assert len(fit.material.poles) == 1
    assert fit.fitted.imag == pytest.approx(0.005, rel=0.05)


def test_data_that_would_need_gain_get_none_and_are_marked():
    """An index that falls with frequency, and no loss: a free fit would use a negative strength."""
    fit = fit_dispersion(table([255, 260, 275], [2.53, 2.68, 2.72]), Band(255, 265, 275))
    assert_passive(fit.material)
    assert not fit.material.is_lossy
    assert not fit.within_tolerance
    assert fit.error == pytest.approx(max(abs(fit.fitted / fit.target - 1)))
    assert 0.03 < fit.error < 0.07


def test_a_constant_metal_is_one_pole_that_is_exact_at_the_centre():
    fit = fit_constant(0.04 + 2.65j, BLUE, "")
    assert (fit.model, fit.within_tolerance) == ("1 pole", False)
    assert np.sqrt(fit.material.permittivity(460)) == pytest.approx(0.04 + 2.65j, rel=1e-9)
    assert_passive(fit.material)


def test_a_fit_is_the_same_each_time():
    assert fit_dispersion(LIBRARY["ITO"], BLUE).material == fit_dispersion(LIBRARY["ITO"], BLUE).material


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(0.02, 5), st.just(0.0) | st.floats(1e-4, 10))
def test_any_constant_is_passive_and_right_at_the_centre(n, k):
    material = fit_constant(complex(n, k), BLUE, "").material
    assert_passive(material)
    assert np.sqrt(material.permittivity(460)) == pytest.approx(complex(n, k), rel=2e-3)


@settings(derandomize=True, deadline=None, max_examples=5)
@given(st.lists(st.builds(complex, st.floats(0.05, 4), st.floats(0, 4)), min_size=4, max_size=4))
def test_any_table_is_fitted_without_gain(indices):
    assert_passive(fit_dispersion(table(np.linspace(420, 500, 4), indices), BLUE).material)


def test_the_loss_at_a_band_edge_is_kept_where_the_light_is():
    edge = table(
        [410, 430, 460, 475, 500], [4.085 + 0.213j, 3.985 + 0.129j, 3.788 + 0.0108j, 3.71 + 0.001j, 3.62]
    )
    fit = fit_dispersion(edge, Band(422.5, 460, 497.5))
    assert_passive(fit.material)
    assert np.sqrt(fit.material.permittivity(460)).imag == pytest.approx(0.0108, rel=0.15)
