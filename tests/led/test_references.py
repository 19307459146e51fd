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


@pytest.mark.parametrize("name", ["film", "mirror"])
def test_the_flat_error_falls_at_second_order(name, solve):
    stack, depth = FLAT_STACKS[name]
    errors = []
    for cell in (25, 100 / 6):
        result = solve(film(cell, stack=stack, depth=depth, emitter={"fwhm": "25 nm"}))
        errors.append(result.summary["flat_error"])
    assert np.log(errors[0] / errors[1]) / np.log(1.5) == pytest.approx(2, abs=0.4)
