"""Resonances that a spectrum's samples step over, and modes that outlast a run."""

import numpy as np
import pytest
from led_designs import at, film

from outcouple.workflow.engines.fdtd.dipoles import resonances
from outcouple.workflow.engines.fdtd.dipoles.sum import spectral_error

ON_A_MIRROR = [("wall", None), ("slab", 134.2), ("air", None)]


def disc(fwhm=None, **simulation):
    """Nothing absorbs or guides, so all light leaves. A dipole near the rim rings its whispering modes."""
    return film(
        30,
        stack=ON_A_MIRROR,
        depth=67.1,
        mesa={"width": "900 nm", "depth": "134.2 nm"},
        emitter={"orientation": "y", "positions": at((370, 0)), "fwhm": fwhm},
        simulation={"error_estimate": False} | simulation,
    )


def test_modes_that_ring_at_the_cap_leave_in_closed_form(solve):
    summary = solve(disc(max_time="450 fs")).summary
    assert summary["extraction"] == pytest.approx(1, abs=0.005)
    assert "step cap" not in summary["warnings"]


def test_a_spectrum_counts_the_lines_between_its_samples(solve, monkeypatch):
    """The work's mean over the spectrum is done with the pulse, so close wavelengths give it exactly."""
    result = solve(disc("25 nm", max_time="450 fs"))
    monkeypatch.setattr("outcouple.workflow.engines.fdtd.plan.sample_count", lambda *_: 161)
    monkeypatch.setattr(resonances, "_is_resolved", lambda *_: True)
    close = solve(disc("25 nm", max_time="450 fs"))
    assert result.summary["purcell"] == pytest.approx(close.summary["purcell"], rel=0.005)
    assert result.summary["extraction"] == pytest.approx(1, abs=0.005)
    assert "step cap" not in result.summary["warnings"]
    stepped_over = np.average(close.crystal.powers["purcell"][::8], weights=close.weights[::8])
    assert stepped_over != pytest.approx(close.summary["purcell"], rel=0.02)


def test_the_spectral_error_holds_that_of_rough_spectra_and_is_small_for_smooth_ones():
    offsets, random = np.linspace(-1.5, 1.5, 21), np.random.default_rng(0)
    weights = np.exp2(-4 * offsets**2)
    weights /= weights.sum()
    noise = random.normal(size=(2000, offsets.size))
    errors, bars = abs(noise @ weights), np.array([spectral_error(own, weights) for own in noise])
    assert np.mean(errors < bars) > 0.85
    assert np.median(bars) < 4 * np.median(errors)
    assert spectral_error(1 + 0.3 * np.cos(5 * offsets), weights) < 1e-4
