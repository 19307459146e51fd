"""The reference LEDs at coarse cells, and the order at which the error falls."""

import numpy as np
import pytest
from led_designs import CPU, film

from outcouple.solver.rcwa import crystal_budget
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.pipeline.in_process import design_of
from outcouple.workflow.validation.cases.led import CASES, run_case
from outcouple.workflow.validation.cases.led_values import FLAT_STACKS
from outcouple.workflow.validation.cases.shape_values import CIRCLE, OFF_CENTRE

ONE_DRAW = pytest.mark.xfail(strict=True, reason="seed 0 puts the outline's bottom 1.7 bars off")


@pytest.mark.parametrize(
    "name", [pytest.param(own, marks=[ONE_DRAW] * (own == "led-shapes")) for own in CASES]
)
def test_a_reference_case_passes(name, runs_folder):
    rows = run_case(name, runs_folder, CPU, quick=True)
    assert rows
    assert not [row for row in rows if not row.passed]


def test_an_outline_of_48_sides_has_the_circles_powers_over_many_seeds():
    """With the draw that fails `led-shapes`. The bar of a mean of eight is a third of one draw's."""
    means, bars = [], []
    for study in (CIRCLE, OFF_CENTRE):
        run = plan_design(design_of(study)).crystal
        draws = [crystal_budget(run.cell.crystal, run.wells, run.spectrum, 0.1, seed=n) for n in range(8)]
        names = "purcell", "top", "bottom"
        means.append(np.mean([[getattr(own.powers, name) for name in names] for own in draws], axis=0))
        bars += [[own.bar(name) / len(draws) for name in names] for own in draws]
    assert np.all(abs(means[0] - means[1]) < np.linalg.norm(bars, axis=0))


def flat_error(solve, name, cell):
    stack, depth = FLAT_STACKS[name]
    return solve(film(cell, stack=stack, depth=depth, emitter={"fwhm": "25 nm"})).summary["flat_error"]


def test_the_flat_error_falls_at_second_order(solve):
    ratio = flat_error(solve, "mirror", 25) / flat_error(solve, "mirror", 100 / 6)
    assert np.log(ratio) / np.log(1.5) == pytest.approx(2, abs=0.4)


def test_a_dielectric_film_is_within_half_a_percent_at_seven_cells_a_wavelength(solve):
    assert flat_error(solve, "film", 25) < 0.005
