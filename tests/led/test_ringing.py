"""Damped modes a exp(-iωt - γt) have an exact sampled spectrum, and the energy |a|² / 2γ in each line."""

import numpy as np
import pytest

from outcouple.workflow.engines.fdtd.unit_cell.ringing import Ringing

INTERVAL = 2.5 * 2 * np.pi  # two and a half periods of a carrier at ω = 1


def modes(qualities, count, noise=1e-7):
    rng = np.random.default_rng(1)
    omega = np.linspace(0.93, 1.07, len(qualities)) * (1 - 0.5j / np.array(qualities))
    amplitudes = (rng.normal(size=(omega.size, 40)) + 1j * rng.normal(size=(omega.size, 40))) * np.sqrt(
        -omega.imag
    )[:, None]
    samples = np.exp(-1j * np.outer(np.arange(count) * INTERVAL, omega)) @ amplitudes
    return omega, amplitudes, samples + noise * abs(samples).max() * rng.normal(size=samples.shape)


def test_the_spectrum_is_continued_past_the_last_sample():
    omega, amplitudes, samples = modes([50, 4000, 300, 20000, 1000], 40)
    wanted = np.r_[np.linspace(0.9, 1.1, 50), omega.real]
    exact = INTERVAL / (1 - np.exp(1j * (wanted[:, None] - omega) * INTERVAL)) @ amplitudes
    assert Ringing.fit(samples, INTERVAL, 1.0, 0).transform(wanted) == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("quality", [300, 4000, 50000])
def test_a_line_is_integrated_however_sharp(quality):
    omega, amplitudes, samples = modes([quality] * 3, 40)
    ringing = Ringing.fit(samples, INTERVAL, 1.0, 0)
    nodes, weights = ringing.quadrature(0.8, 1.2, 0.002)
    energy = weights @ np.sum(abs(ringing.transform(nodes)) ** 2, axis=1) / (2 * np.pi)
    assert energy == pytest.approx(np.sum(abs(amplitudes.T) ** 2 / (-2 * omega.imag)), rel=0.04)


def test_noise_does_not_become_a_long_lived_mode():
    samples = np.random.default_rng(2).normal(size=(60, 200)) + 0j
    ringing = Ringing.fit(samples, INTERVAL, 1.0, 0)
    assert abs(ringing.factors).max() <= np.exp(-1 / 60) + 1e-12
