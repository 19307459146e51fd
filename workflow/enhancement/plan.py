"""From a design to the runs that solve it. Nothing here touches a mesh or a field."""

from outcouple.workflow.engines import engine_of, plan_on_engine, surrender_of
from outcouple.workflow.engines.interface import Files, Recipe
from outcouple.workflow.led.device import build_device
from outcouple.workflow.study import Design, Spec
from outcouple.workflow.study.materials import given_materials


def plan_design(design: Design, surrender: str | None = None) -> Recipe:
    """Raises `SpecError`, which `Study.blame` turns into the user's message."""
    spec = as_solved(design.spec)
    return plan_on_engine(spec, build_device(spec, given_materials(spec)), surrender)


def hand_over(design: Design, recipe: Recipe, files: Files) -> Recipe:
    """The recipe of a later engine, if the solved runs show that `auto` needs one and there is one."""
    if not (surrender := surrender_of(design.spec, recipe, files)):
        return recipe
    later = plan_design(design, surrender)
    return recipe if engine_of(later) is engine_of(recipe) else later


def as_solved(spec: Spec) -> Spec:
    """A sweep may start from a crystal of no size, which is no crystal at all."""
    if spec.crystal and all(own.is_empty for own in spec.crystal.motifs.values()):
        return spec.model_copy(update={"crystal": None})
    return spec
