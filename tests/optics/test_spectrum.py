"""Weights against the Gaussian's closed forms: the mean of cos(q Δλ) is exp(−q² σ² / 2)."""

import numpy as np
import pytest

from outcouple.workflow.optical_data.spectrum import GaussianSpectrum, read_spectrum
from outcouple.workflow.readers.text import DataError

SIGMA = 25 / np.sqrt(8 * np.log(2))
GAUSSIAN = GaussianSpectrum(460, 25)


def fringe_error(spectrum, wavelengths, q=0.1):
    return abs(
        spectrum.weights(wavelengths) @ np.cos(q * (wavelengths - 460)) - np.exp(-((q * SIGMA) ** 2) / 2)
    )


def measured(folder, axis, intensity, header="nm,counts"):
    np.savetxt(folder / "led.csv", np.c_[axis, intensity], delimiter=",", header=header, comments="")
    return read_spectrum(folder / "led.csv")


def test_the_gaussian_has_its_width():
    assert GAUSSIAN([447.5, 460, 472.5]) == pytest.approx([0.5, 1, 0.5])


def test_the_default_samples_miss_only_the_tails():
    assert fringe_error(GAUSSIAN, GAUSSIAN.wavelengths()) < 4e-4


def test_uneven_samples_in_any_order():
    wavelengths = np.random.default_rng(0).uniform(420, 500, 200)
    assert fringe_error(GAUSSIAN, np.append(wavelengths, wavelengths[:50])) < 2e-3


def test_samples_far_from_the_spectrum_still_give_weights():
    assert GAUSSIAN.weights([1000, 1010]) == pytest.approx([1, 0])


def test_one_line_is_interpolated():
    assert GaussianSpectrum(460).weights([440, 460, 480]).tolist() == [0, 1, 0]
    assert GaussianSpectrum(460).weights([450, 490]) == pytest.approx([0.75, 0.25])


def test_a_measured_gaussian_equals_the_stated_one(tmp_path):
    nm = np.arange(300, 900, 0.5)
    spectrum = measured(tmp_path, nm, 6e4 * GAUSSIAN(nm))
    assert (spectrum.centre_nm, spectrum.fwhm_nm) == pytest.approx((460, 25), abs=0.05)
    assert fringe_error(spectrum, spectrum.wavelengths()) < 4e-3


@pytest.mark.parametrize("clipped", [False, True])
def test_noise_does_not_widen_the_band(tmp_path, clipped):
    nm = np.arange(200, 1100, 0.5)
    counts = GAUSSIAN(nm) + np.random.default_rng(1).normal(0, 0.005, len(nm))
    spectrum = measured(tmp_path, nm, np.maximum(counts, 0) if clipped else counts)
    assert 415 < spectrum.band_nm[0] < 440
    assert 480 < spectrum.band_nm[1] < 505
    assert spectrum.centre_nm == pytest.approx(460, abs=0.3)


def test_a_second_peak_is_kept(tmp_path):
    nm = np.arange(380, 700.0)
    spectrum = measured(tmp_path, nm, GAUSSIAN(nm) + 0.25 * GAUSSIAN(nm - 100))
    samples = spectrum.wavelengths()
    assert spectrum.weights(samples)[samples > 510].sum() == pytest.approx(0.2, abs=2e-3)


def test_an_energy_axis_is_a_density_only_if_it_says_so(tmp_path):
    nm = np.arange(400, 520.0)
    ev = 1239.841984 / nm
    assert measured(tmp_path, ev, GAUSSIAN(nm), "eV,counts").centre_nm == pytest.approx(460, abs=0.02)
    assert measured(tmp_path, ev, GAUSSIAN(nm) * nm**2, "eV,power (W/eV)").centre_nm == pytest.approx(
        460, abs=0.02
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("nm,counts\n450,0\n460,0\n", "not positive"),
        ("nm,Power (dBm)\n450,3\n460,5\n", "dB"),
        ("nm,10 mA,20 mA\n450,1,2\n460,2,3\n", "one 'intensity'"),
    ],
)
def test_faults(tmp_path, text, cause):
    (tmp_path / "led.csv").write_text(text)
    with pytest.raises(DataError, match=cause):
        read_spectrum(tmp_path / "led.csv")


def test_a_setting_with_a_unit_does_not_name_the_columns(tmp_path):
    (path := tmp_path / "led.txt").write_text("Energy (eV) 3.06\nTemp 300\nnm LED\n450 0\n460 1\n470 0\n")
    assert read_spectrum(path).centre_nm == pytest.approx(460, abs=0.01)
