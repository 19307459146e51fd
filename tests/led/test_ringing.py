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


def test_the_tail_of_more_modes_than_samples_follows_their_decay():
    """As in a thick film. A tenth of the energy comes after the record."""
    rng, count = np.random.default_rng(3), 150
    omega = rng.uniform(0.85, 1.15, 600) - 1j * rng.uniform(0.8, 1.6, 600) / (count * INTERVAL)
    amplitudes = rng.normal(size=(600, 400)) + 1j * rng.normal(size=(600, 400))
    whole = np.exp(-1j * np.outer(np.arange(8 * count) * INTERVAL, omega)) @ amplitudes
    ringing = Ringing.fit(whole[:count], INTERVAL, 1.0, 0)
    assert ringing.is_crowded(0)
    assert np.linalg.norm(whole[:count]) ** 2 < 0.92 * np.linalg.norm(whole) ** 2
    assert np.linalg.norm(ringing.fading(0).samples) ** 2 == pytest.approx(
        np.linalg.norm(whole) ** 2, rel=0.02
    )


@pytest.mark.parametrize("qualities", [[1e9], [1e9] * 5, [50, 4000, 300, 20000, 1000]])
def test_resolved_modes_are_no_crowd_even_if_they_never_decay(qualities):
    assert not Ringing.fit(modes(qualities, 40)[2], INTERVAL, 1.0, 0).is_crowded(0)
