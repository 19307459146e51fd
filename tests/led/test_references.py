"""The reference LEDs at coarse cells, and the order at which the error falls."""

import numpy as np
import pytest
from led_designs import CPU, film

from outcouple.workflow.validation.cases.led import CASES, run_case
from outcouple.workflow.validation.cases.led_values import FLAT_STACKS


@pytest.mark.parametrize("name", CASES)
def test_a_reference_case_passes(name, runs_folder):
    rows = run_case(name, runs_folder, CPU, quick=True)
    assert rows
    assert not [row for row in rows if not row.passed]


def flat_error(solve, name, cell):
    stack, depth = FLAT_STACKS[name]
    return solve(film(cell, stack=stack, depth=depth, emitter={"fwhm": "25 nm"})).summary["flat_error"]


def test_the_flat_error_falls_at_second_order(solve):
    ratio = flat_error(solve, "mirror", 25) / flat_error(solve, "mirror", 100 / 6)
    assert np.log(ratio) / np.log(1.5) == pytest.approx(2, abs=0.4)


def test_a_dielectric_film_is_within_half_a_percent_at_seven_cells_a_wavelength(solve):
    assert flat_error(solve, "film", 25) < 0.005
