"""A resonance of a unit cell goes back to where it would be without the grid's lateral phase error."""

import numpy as np
import pytest

from outcouple.workflow.engines.fdtd.unit_cell.detuning import Orders

INDEX, STEP, NARROWING = 2.45, 10.0, 0.997
ORDERS = Orders(np.array([1e-3, 0]), np.array([400.0, 400.0]), np.array([STEP, STEP]), NARROWING, False)
SHEET = np.column_stack([(np.indices((12, 12)).reshape(2, -1).T + 0.5) * 400 / 12, np.zeros(144)])


def guided_wave(order, sites):
    """Its true frequency, that on Yee's grid, and the detuning that is found."""
    vector = ORDERS.bloch + 2 * np.pi * np.array(order) / ORDERS.sides
    on_grid = np.linalg.norm(2 * np.sin(vector * STEP / 2)) / (NARROWING * STEP * INDEX)
    fields = np.exp(1j * sites[:, :2] @ vector)[None, :, None] * np.ones((2, 1, 3))
    found = ORDERS.correction(sites, np.full(len(sites), INDEX**2), np.array([1, 1.1]) * on_grid, fields)
    return np.linalg.norm(vector) / INDEX, on_grid, found[0][0]


@pytest.mark.parametrize("order", [(2, 0), (-2, 1), (1, 1)])
def test_a_guided_order_gets_its_true_frequency(order):
    true, on_grid, detuning = guided_wave(order, SHEET)
    assert abs(on_grid * detuning - true) < 0.01 * abs(on_grid - true)


def test_sites_that_cannot_tell_the_orders_apart_move_nothing():
    assert guided_wave((2, 0), SHEET[:100])[2] == 1


def test_the_orders_regain_the_power_that_their_number_on_the_grid_made_up_for():
    """The orders along x, each as weak as it is on the grid, add up to their span as the grid sees it."""
    wave_number, step, count = 0.03, 20.0, 48
    orders = Orders(np.zeros(2), np.full(2, 3000.0), np.full(2, step), 1.0, False)
    sites = np.column_stack([np.indices((count, count)).reshape(2, -1).T * 3000 / count, np.zeros(count**2)])
    lengths = np.arange(15) * 2 * np.pi / 3000
    fields = np.exp(1j * np.outer(lengths, sites[:, 0]))[:, :, None]
    _, gain = orders.correction(sites, np.ones(count**2), np.full(lengths.size, wave_number), fields)
    assert np.trapezoid(1 / gain, lengths) == pytest.approx(
        2 / step * np.sin(lengths[-1] * step / 2), rel=2e-4
    )
