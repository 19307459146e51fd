"""Which engine takes a design, and what the others say."""

import json

import pytest
from led_designs import at, film
from motifs import ELL
from pydantic_core import to_json

from outcouple.workflow.engines import recipe_from_json, run_from_json
from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.study import SpecError

WINDOW = {"outputs": {"window": {"width": "1 um", "height": "100 nm"}}}
BALL = {"solids": [{"sphere": {"radius": "50 nm"}, "material": "epoxy"}]}
NOT_FLAT = [{"crystal": {}}, {"mesa": {"width": "1 um", "depth": "400 nm"}}, BALL, WINDOW]

DRAWN = {"radius": None, "outline": at(*ELL), "count": "infinite"}
SILVER = {"fill": "Ag"}


def on(engine, **sections):
    return plan_design(film(simulation={"engine": engine}, **sections))


@pytest.mark.parametrize("sections", [{}, {"crystal": {"radius": "0 nm"}}, {"cell": 100}])
def test_a_flat_design_is_solved_exactly(sections):
    assert on("auto", **sections).engine == "planar"


@pytest.mark.parametrize("sections", NOT_FLAT)
def test_what_the_planar_engine_refuses_goes_to_one_that_it_names(sections):
    assert on("auto", **sections).engine == "fdtd"
    with pytest.raises(SpecError, match="use 'engine: fdtd'") as refusal:
        on("planar", **sections)
    assert refusal.value.key == "simulation.engine"


def test_fdtd_names_the_planar_engine_only_where_that_can_help():
    assert on("fdtd").engine == "fdtd"
    with pytest.raises(SpecError, match=r"too coarse.*use 'engine: planar'"):
        on("fdtd", cell=100)
    with pytest.raises(SpecError, match="too coarse") as refusal:
        on("fdtd", cell=100, crystal={})
    assert "planar" not in str(refusal.value)


@pytest.mark.parametrize(
    "sections",
    [
        {},
        {"crystal": {}},
        {"crystal": {"count": "infinite"}},
        {"crystal": DRAWN},
        {"crystal": DRAWN | SILVER},
    ],
)
def test_recipes_and_runs_reach_their_jobs_with_the_same_keys(sections):
    recipe = on("auto", **sections)
    keys = [run.key for run in runs_of(recipe)]
    assert [run.key for run in runs_of(recipe_from_json(json.loads(to_json(recipe))))] == keys
    assert [run_from_json(json.loads(to_json(run))).key for run in runs_of(recipe)] == keys
