"""The error bar, on made-up powers whose true values are known."""

import numpy as np
import pytest

from outcouple.workflow.engines.fdtd.deviations import _partly_shared
from outcouple.workflow.engines.fdtd.two_grids import Comparison, estimate_error
from outcouple.workflow.led.emission import Emission

WEIGHTS = np.array([0.25, 0.5, 0.25])


def emission(top, **errors):
    top = np.broadcast_to(top, 3)
    return Emission({"top": top}, {"top": float(WEIGHTS @ top)}, **errors)


def grid(flat, crystal, **errors):
    return Comparison(emission(flat), emission(crystal, **errors), WEIGHTS)


@pytest.mark.parametrize("ratio", [1.5, 2.0, 1 / 1.5])
def test_a_second_order_error_is_extrapolated_away(ratio):
    estimate = estimate_error(grid(1, 2.05), grid(1, 2 + 0.05 * ratio**2), ratio, None)
    assert estimate.extrapolated == pytest.approx(2)
    assert 0.05 < estimate.error < 0.1


def test_the_bar_holds_an_error_of_lower_order():
    assert estimate_error(grid(1, 2.05), grid(1, 2 + 0.05 * 2**1.6), 2.0, None).error > 0.05
    assert estimate_error(grid(1, 2.05), grid(1, 2.1), 2.0, None, order=1).error == pytest.approx(0.05)


def test_grids_that_agree_by_accident_still_give_a_bar():
    estimate = estimate_error(grid(1, 2), grid(1, np.array([2.4, 2.0, 1.6])), 2.0, None)
    assert estimate.extrapolated == pytest.approx(2)
    assert estimate.error > 0.02


def test_the_bar_covers_positions_and_angles():
    positions = estimate_error(grid(1, 2.1), grid(1, 2.1), 2.0, emission(1.9))
    assert positions.extrapolated == pytest.approx(2)
    assert positions.error > 0.1
    assert estimate_error(grid(1, 2, sampling_error=0.1), grid(1, 2), 2.0, None).error == pytest.approx(0.1)


@pytest.mark.parametrize("true_flat, bar", [(1.0, 0.015), (1.06, 0.12)])
def test_the_bar_holds_what_two_grids_do_not_foresee_of_the_flat_led(true_flat, bar):
    estimate = estimate_error(grid(1, 2), grid(1, 2.03), 2.0, None, true_flat=true_flat)
    assert estimate.error == pytest.approx(bar)


@pytest.mark.parametrize("apart, in_the_ratio", [(0, 0), (0.125, 0.05), (3, 0.1 * 2**0.5)])
def test_an_unforeseen_shift_widens_a_ratio_and_neither_power(apart, in_the_ratio):
    found = list(_partly_shared({"top": 0.2}, {"top": 0.1}, {"top": apart}))
    crystal, flat = np.array([(own.crystal.get("top", 0), own.flat.get("top", 0)) for own in found]).T
    assert np.linalg.norm([crystal, flat], axis=1) == pytest.approx([0.2, 0.1])
    assert np.linalg.norm(crystal / 2 - flat) == pytest.approx(in_the_ratio)
