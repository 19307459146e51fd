"""FDTD as an engine. It solves any shape, with materials fitted by poles."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise

from outcouple.solver.materials import Optical
from outcouple.workflow.engines.fdtd.block import Block
from outcouple.workflow.engines.fdtd.cross_sections import cross_sections
from outcouple.workflow.engines.fdtd.grids import widest_setting
from outcouple.workflow.engines.fdtd.plan import plan_runs
from outcouple.workflow.engines.fdtd.recipe import FdtdRecipe
from outcouple.workflow.engines.fdtd.run import FdtdRun
from outcouple.workflow.engines.fdtd.sizes import size_lines
from outcouple.workflow.engines.fdtd.solution import sum_runs
from outcouple.workflow.engines.interface import Files, Remedies, Run, Solution
from outcouple.workflow.led.device import Device
from outcouple.workflow.led.emission import Section
from outcouple.workflow.led.record import Record
from outcouple.workflow.led.well import is_whole
from outcouple.workflow.study import Spec, SpecError
from outcouple.workflow.study.materials import is_transparent


class Fdtd:
    name = "fdtd"

    def unused_keys(self, spec: Spec) -> tuple[str, ...]:
        return () if is_whole(spec) else ("simulation.accuracy", "simulation.seed")

    def remedies(self, spec: Spec) -> Remedies:
        infinite = spec.crystal and spec.crystal.count == "infinite"
        # A run that is cut short fails the other checks too.
        longer = "raise simulation.max_time, or " * bool(spec.simulation.max_time)
        cell = "cell and cell_z" if spec.simulation.cell_z else "cell"
        cell = "cell_z" if (spec.simulation.cell_z or 0) > spec.simulation.cell else cell
        return Remedies(
            flat=f"{longer}use a smaller {cell}",
            balance=f"{longer}use a smaller simulation.tolerance",
            extraction="raise simulation.angles"
            if infinite
            else f"{longer}use a smaller simulation.tolerance",
            unsettled="had not settled at the step cap: raise simulation.max_time",
            error_parts={
                "grid": f"use a smaller {cell}",
                "positions": "use a finer simulation.accuracy"
                if is_whole(spec)
                else "its purcell is that of a few periods, so try 'engine: rcwa'"
                if infinite
                else "raise emitter.samples",
                "sampling": "raise simulation.angles" if infinite else "narrow the emitter's spectrum",
                "stop": "raise simulation.max_time, or use a smaller simulation.tolerance",
            },
        )

    def refusal(self, spec: Spec, device: Device[Optical]) -> str | None:
        if spec.outputs.window and not is_transparent(spec, spec.stack[-1].material):
            return "outputs.window lies in the top medium, which is opaque"
        return Block.of(spec).refusal(device)

    def doubt(self, spec: Spec, device: Device[Optical]) -> None:
        return None

    def surrender(self, recipe: FdtdRecipe, files: Files) -> None:
        return None

    def plan(self, spec: Spec, device: Device[Optical]) -> FdtdRecipe:
        if not (spec.crystal and spec.crystal.count == "infinite"):
            _refuse_a_pierced_conductor(spec, device)
        return plan_runs(Block.of(spec))

    def solution(self, spec: Spec, recipe: FdtdRecipe, records: Mapping[str, Record]) -> Solution:
        return sum_runs(spec, recipe, records)

    def cross_sections(self, spec: Spec, recipe: FdtdRecipe, files: Files) -> list[Section]:
        return cross_sections(recipe, files, Block.of(spec).depth)

    def size_lines(self, run: Run) -> Iterable[str]:
        assert isinstance(run, FdtdRun)
        return size_lines(run)

    def too_large(self, spec: Spec, run: Run, available_bytes: float, shortage: str) -> SpecError:
        if widest := widest_setting(spec):
            return SpecError(
                widest, None, f"a grid of {run.cost.cells:,} cells {shortage}. Use a smaller one"
            )
        cell = spec.simulation.cell
        larger = math.ceil(cell * (run.cost.memory_bytes / (0.8 * available_bytes)) ** (1 / 3))
        remedy = f"Use a smaller device, cells of about {larger} nm, or a larger machine"
        return SpecError(
            "simulation.cell", f"{cell:g} nm", f"a grid of {run.cost.cells:,} cells {shortage}. {remedy}"
        )


def _refuse_a_pierced_conductor(spec: Spec, device: Device[Optical]) -> None:
    """The far field is projected through the flat stack, in which a perfect conductor ends the world."""
    layers, bounds = device.scene.layers, device.scene.bounds()
    for (low, high), region in zip(pairwise(layers.interfaces), layers.regions[1:], strict=False):
        through = bounds is not None and bounds[0, 2] <= low and high <= bounds[1, 2]
        if through and device.materials[region].perfect_conductor and region < len(spec.stack):
            remedy = (
                "light that gets through a perfect conductor cannot be measured. Use a real metal, such as Al"
            )
            raise SpecError(f"stack.{region}.material", None, remedy)
