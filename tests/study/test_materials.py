"""From a design's entries to the solver's materials and to spectral weights."""

import numpy as np
import pytest
from study_files import STUDY, changed, spec_of

from outcouple.workflow.study import resolve_materials, sample_wavelengths, spectral_weights

ENERGY_EV = 1239.841984 / 460


def substrate(folder, entry, text=STUDY):
    text = changed("materials:\n", f"materials:\n  sapphire: {entry}\n", text)
    return resolve_materials(spec_of(folder, text))["sapphire"]


@pytest.mark.parametrize(
    ("entry", "eps", "model"),
    [
        ("{n: 1.78}", 1.78**2, "constant"),
        ("{n: 2.45, k: 0.005}", (2.45 + 0.005j) ** 2, "conductivity"),
        ("{n: 0.04, k: 2.65}", (0.04 + 2.65j) ** 2, "1 pole"),
        (
            "{drude: {eps_inf: 3.7, plasma: 9.1 eV, damping: 0.05 eV}}",
            3.7 - 9.1**2 / (ENERGY_EV**2 + 0.05j * ENERGY_EV),
            "1 pole",
        ),
        (
            "{eps_inf: 2, lorentz: [{strength: 1.5, resonance: 4 eV, damping: 0.2 eV}]}",
            2 + 1.5 * 16 / (16 - ENERGY_EV**2 - 0.2j * ENERGY_EV),
            "1 pole",
        ),
        (
            "{n: 2, conductivity: 100 S/cm}",
            4 + 1e4j / (8.8541878e-12 * 2 * np.pi * 299792458 / 460e-9),
            "conductivity",
        ),
    ],
)
def test_each_form_has_its_permittivity(tmp_path, entry, eps, model):
    fit = substrate(tmp_path, entry)
    assert fit.material.permittivity(460) == pytest.approx(eps, rel=1e-7)
    assert fit.model == model


@pytest.mark.parametrize("entry", ["PEC", "{perfect_conductor: true}"])
def test_a_perfect_conductor(tmp_path, entry):
    fit = substrate(tmp_path, entry)
    assert fit.material.perfect_conductor
    assert (fit.is_fitted, fit.error) == (False, 0)


def test_a_file_is_fitted_and_read_again_when_it_changes(tmp_path):
    for n in (1.9, 2.0):
        (tmp_path / "ito.csv").write_text(f"nm,n,k\n400,{n + 0.05},0.01\n520,{n - 0.05},0.01\n")
        fit = substrate(tmp_path, "{file: ito.csv}")
        assert np.sqrt(fit.material.permittivity(460)) == pytest.approx(n + 0.01j, abs=2e-3)
        assert (fit.source, fit.within_tolerance) == ("ito.csv", True)


def test_samples_inside_the_spectrum_do_not_change_a_fit(tmp_path):
    sampled = STUDY + "simulation: {wavelengths: [440 nm, 480 nm]}"
    assert substrate(tmp_path, "Ag", sampled).material == substrate(tmp_path, "Ag").material


def test_samples_outside_the_spectrum_widen_the_fit(tmp_path):
    fit = substrate(tmp_path, "Ag", STUDY + "simulation: {wavelengths: [600 nm]}")
    assert (fit.wavelengths_nm[0], fit.wavelengths_nm[-1]) == (422.5, 600)
    assert fit.within_tolerance


def test_default_wavelengths(tmp_path):
    spec = spec_of(tmp_path)
    wavelengths = sample_wavelengths(spec)
    assert (len(wavelengths), wavelengths[10]) == (21, 460)
    assert spectral_weights(spec, wavelengths) @ wavelengths == pytest.approx(460)
    assert sample_wavelengths(spec_of(tmp_path, changed("  fwhm: 25 nm\n", ""))).tolist() == [460]
