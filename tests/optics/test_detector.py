"""What a detector adds to a Gaussian of 590 and 36 nm is left out or warned of, and light is neither."""

import numpy as np
import pytest

from outcouple.workflow.optical_data.spectrum import GaussianSpectrum, MeasuredSpectrum, read_spectrum

NM = np.arange(340, 1021.0)
LIGHT = GaussianSpectrum(590, 36)(NM)
WHITE_NOISE = np.random.default_rng(3).normal(size=len(NM))
RISING = 0.002 + 0.6 * np.exp((NM - 1020) / 40)


def read(folder, values, crop=None):
    np.savetxt(folder / "led.txt", np.c_[NM, values])
    return read_spectrum(folder / "led.txt", crop_nm=crop)


@pytest.mark.parametrize(
    "added",
    [
        RISING * WHITE_NOISE + 3 * (NM == 1016),
        RISING * abs(WHITE_NOISE) - 0.0016,
        RISING * np.convolve(WHITE_NOISE, np.full(5, 5**-0.5), "same"),
        RISING * WHITE_NOISE - 4 * (NM == 1018),
        20 * (NM == 800),
        0.7 * (NM < 345),
    ],
    ids=["noisy end", "rectified", "smoothed", "deep trough", "hot pixel", "first pixels"],
)
def test_noise_beyond_the_light_is_left_out(tmp_path, added):
    spectrum = read(tmp_path, LIGHT + added)
    assert (spectrum.centre_nm, spectrum.fwhm_nm) == pytest.approx((590, 36), abs=0.3)
    assert spectrum.band_nm == pytest.approx((543, 637), abs=5)
    (warning,) = spectrum.warnings
    assert "left out" in warning


@pytest.mark.parametrize(
    ("added", "warning"),
    [
        (0.04 + 0.001 * WHITE_NOISE, "never falls to zero"),
        (0.005, "never falls to zero, with 0.5%"),
        (0.03 * (NM - 340) / 680, "does not fall to zero"),
        (0.2 * np.exp((340 - NM) / 15), "does not fall to zero"),
        (-0.05, "lies at -5.3% of its peak"),
        (0.03 * WHITE_NOISE, "so noisy"),
        (2 * (NM == 600), "a spike at 600 nm"),
    ],
    ids=["dark", "faint dark", "slope", "stray light", "negative", "noisy", "spike"],
)
def test_what_may_be_light_is_warned_of(tmp_path, added, warning):
    assert warning in " ".join(read(tmp_path, LIGHT + added).warnings)


def test_a_spectrum_that_is_cut_off_is_warned_of_unless_by_the_crop(tmp_path):
    assert "at 1020 nm" in read(tmp_path, GaussianSpectrum(1000, 36)(NM)).warnings[0]
    cropped = read(tmp_path, LIGHT + 0.2 * np.exp((340 - NM) / 15), crop=(570, 610))
    assert (cropped.centre_nm, *cropped.band_nm) == pytest.approx((590, 570, 610), abs=0.1)
    assert not cropped.warnings


@pytest.mark.parametrize(
    "values",
    [
        LIGHT + 0.003 * WHITE_NOISE,
        GaussianSpectrum(450, 20)(NM) + 0.6 * GaussianSpectrum(590, 130)(NM),
        GaussianSpectrum(450, 20)(NM) + GaussianSpectrum(940, 40)(NM),
        1 / (1 + ((NM - 590) / 12) ** 2),
        1.0 * (NM == 590),
    ],
    ids=["quiet", "white", "two peaks", "Lorentzian", "line"],
)
def test_light_is_read_whole_and_in_silence(tmp_path, values):
    spectrum, whole = read(tmp_path, values), MeasuredSpectrum(NM, values)
    assert (spectrum.centre_nm, spectrum.band_nm, spectrum.warnings) == (whole.centre_nm, whole.band_nm, ())


@pytest.mark.parametrize(
    ("added", "warning"),
    [
        (0.01 * np.sin(np.pi * (NM - 340) / 680), "in a faint floor"),
        (GaussianSpectrum(375, 4)(NM) * 5, "a narrow line at 37"),
    ],
)
def test_stray_light_and_a_pump_line_are_warned_of(tmp_path, added, warning):
    assert warning in " ".join(read(tmp_path, LIGHT + added).warnings)
    assert not read(tmp_path, LIGHT + added, crop=(520, 660)).warnings
