"""Small LEDs for the tests of the workflow's physics."""

from outcouple.solver import Execution
from outcouple.workflow.pipeline.in_process import design_of
from outcouple.workflow.validation.cases.led_studies import reference_study
from outcouple.workflow.validation.cases.led_values import FLAT_STACKS, HOLES

CPU = Execution(backend="cpu")
FILM, FILM_DEPTH = FLAT_STACKS["film"]
# Thin and of low contrast, so that coarse cells resolve it and its runs are short.
THIN = [("sapphire", None), ("ITO", 160), ("air", None)]
CLEAR = {"ITO": {"n": 2.0}}
SMALL_HOLES = {"period": "320 nm", "radius": "100 nm", "depth": "60 nm", "count": 3}


def film(cell=20, crystal=None, stack=FILM, depth=FILM_DEPTH, **sections):
    """The reference LED. `crystal={}` gives it 5 × 5 holes."""
    if crystal is not None:
        sections["crystal"] = HOLES | {"count": 5} | crystal
    return design_of(reference_study(stack, depth, cell, **sections))


def thin(crystal=None, cell=40, depth=110, **sections):
    sections = {"materials": CLEAR, "simulation": {"error_estimate": False}} | sections
    return film(cell, None if crystal is None else SMALL_HOLES | crystal, THIN, depth, **sections)


def at(*points):
    return [[f"{x} nm", f"{y} nm"] for x, y in points]
