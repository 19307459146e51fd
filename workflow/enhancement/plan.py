"""From a design to the runs that solve it. Nothing here touches a mesh or a field."""

from outcouple.workflow.engines import plan_on_engine
from outcouple.workflow.engines.interface import Recipe
from outcouple.workflow.led.device import build_device
from outcouple.workflow.study import Design, Spec
from outcouple.workflow.study.materials import given_materials


def plan_design(design: Design) -> Recipe:
    """Raises `SpecError`, which `Study.blame` turns into the user's message."""
    spec = as_solved(design.spec)
    return plan_on_engine(spec, build_device(spec, given_materials(spec)))


def as_solved(spec: Spec) -> Spec:
    """A sweep may start from a crystal of no size, which is no crystal at all."""
    if spec.crystal and not (spec.crystal.radius and spec.crystal_depth):
        return spec.model_copy(update={"crystal": None})
    return spec
