"""The LED reference cases, which go all the way from a study file to the tables' numbers."""

from collections.abc import Callable, Iterator
from pathlib import Path

from outcouple.solver import Execution
from outcouple.workflow.pipeline.in_process import design_of, solve_design
from outcouple.workflow.validation.cases import led_pixels, led_rcwa, led_shapes, led_studies
from outcouple.workflow.validation.cases.led_studies import Row, Solve
from outcouple.workflow.validation.findings import Findings, Setting, within

CASES: dict[str, Callable[[Solve, bool], Iterator[Row]]] = {
    "led-planar": led_studies.planar_engine,
    "led-incoherent": led_studies.incoherent_layers,
    "led-flat": led_studies.flat_stacks,
    "led-limits": led_studies.flat_limits,
    "led-absorbing": led_studies.absorbing_layers,
    "led-mesa": led_studies.whole_mesa,
    "led-pixels": led_pixels.pixels,
    "led-finite-crystal": led_studies.finite_crystal,
    "led-sphere": led_studies.sphere_dipole,
    "led-infinite-crystal": led_studies.infinite_crystal,
    "led-empty-crystal": led_studies.empty_crystal,
    "led-wafer-fdtd": led_studies.wafers_by_fdtd,
    "led-rcwa": led_rcwa.real_leds,
    "led-rcwa-limits": led_rcwa.limits,
    "led-rcwa-fdtd": led_rcwa.against_fdtd,
    "led-shapes": led_shapes.shapes,
}


def run_case(name: str, folder: Path, execution: Execution, quick: bool = False) -> list[Row]:
    """Runs are kept in the folder, and those already there are not repeated."""
    return list(CASES[name](lambda study: solve_design(design_of(study), folder, execution), quick))


def solve(name: str, setting: Setting) -> Findings:
    return Findings(
        rows=[within(*row) for row in run_case(name, setting.folder, setting.execution, setting.quick)]
    )
