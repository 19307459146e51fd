"""Infinite crystals by FDTD where the directions are hardest to sum. They take minutes without a GPU."""

import pytest

from outcouple.solver import Execution
from outcouple.workflow.pipeline.in_process import design_of, solve_design
from outcouple.workflow.validation.cases import crystal_values as known

pytestmark = pytest.mark.gpu


def answer(study, folder, **simulation):
    return solve_design(design_of(study | {"simulation": simulation}), folder, Execution("cuda")).summary


def assert_engines_agree(study, folder, cell):
    fdtd, rcwa = answer(study, folder, engine="fdtd", cell=cell), answer(study, folder, engine="rcwa")
    for key in ("top", "enhancement"):
        assert fdtd[key] == pytest.approx(rcwa[key], abs=fdtd[f"{key}_error"] + rcwa[f"{key}_error"])
        assert fdtd[key] == pytest.approx(rcwa[key], rel=0.05)


def test_a_period_of_one_wavelength_is_no_special_case(runs_folder):
    """Along the normal, four orders then graze the surface."""
    assert_engines_agree(known.near_grazing(1000), runs_folder, "50 nm")


@pytest.mark.parametrize("orientation", ["in-plane", "z"])
def test_a_crystal_between_matched_glasses_keeps_its_light_at_the_horizon(orientation, runs_folder):
    assert_engines_agree(known.matched(orientation, 1.5), runs_folder, "20 nm")


def test_all_the_light_of_one_wavelength_leaves_a_lossless_film_by_its_resonances(runs_folder):
    """Directions that stepped over them would find half."""
    study = {
        "materials": {"film": {"n": 2.0}},
        "stack": [{"material": "pec"}, {"material": "film", "thickness": "160 nm"}, {"material": "air"}],
        "crystal": {"period": "336 nm", "radius": "60 nm", "depth": "20 nm", "count": "infinite"},
        "emitter": {"depth": "100 nm", "wavelength": "460 nm", "samples": 2},
    }
    found = answer(study, runs_folder, engine="fdtd", cell="37.5 nm", cell_z="20 nm")
    assert abs(found["extraction"] - 1) < found["extraction_error"] < 0.25
