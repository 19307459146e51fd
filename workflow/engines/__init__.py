"""The engines, and the choice among them. Nothing outside this folder asks which one it has."""

from contextlib import suppress
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from outcouple.solver.materials import Optical
from outcouple.workflow.engines.fdtd.engine import Fdtd
from outcouple.workflow.engines.fdtd.problem import MeshJob, VoxelJob
from outcouple.workflow.engines.fdtd.recipe import AnyRun, FdtdRecipe
from outcouple.workflow.engines.interface import Engine, Files, GeometryFile, Recipe, Run
from outcouple.workflow.engines.planar.engine import Planar, PlanarRecipe
from outcouple.workflow.engines.planar.run import PlanarRun
from outcouple.workflow.engines.rcwa.engine import Rcwa, RcwaRecipe
from outcouple.workflow.engines.rcwa.run import RcwaRun
from outcouple.workflow.led.device import Device
from outcouple.workflow.study import Spec, SpecError

# `auto` takes the first that applies.
ENGINES: dict[str, Engine[Any]] = {Planar.name: Planar(), Rcwa.name: Rcwa(), Fdtd.name: Fdtd()}
_TOOK = "took this design from"
_JSON_TYPES: dict[str, Any] = {
    "recipe": Annotated[PlanarRecipe | RcwaRecipe | FdtdRecipe, Field(discriminator="engine")],
    "run": Annotated[PlanarRun | RcwaRun | AnyRun, Field(discriminator="kind")],
    "geometry": MeshJob | VoxelJob,
}


def plan_on_engine(spec: Spec, device: Device[Optical], surrender: str | None = None) -> Recipe:
    """Raises a SpecError that says why the engine cannot solve the design, and names one that can.

    `surrender` is why the engine that `auto` would take has given the design up.
    """
    refusals = {name: engine.refusal(spec, device) for name, engine in ENGINES.items()}
    willing = [name for name, refusal in refusals.items() if refusal is None]
    is_auto = spec.simulation.engine == "auto"
    if is_auto and not willing:
        reasons = (f"For {name}, {refusal}" for name, refusal in refusals.items() if name != Planar.name)
        raise SpecError("simulation.engine", "auto", ". ".join(("no engine can solve this design", *reasons)))
    chosen = willing[0] if is_auto else spec.simulation.engine
    others = [name for name in willing if name != chosen]

    def taken_over(reason: str | None) -> Recipe | None:
        for other in others if reason else ():
            with suppress(SpecError):
                later = ENGINES[other].plan(spec, device)
                note = f"the {other} engine {_TOOK} {chosen}, as {reason}"
                return later.model_copy(update={"notes": (note, *later.notes)})  # type: ignore[no-any-return]
        return None

    if refusal := refusals[chosen]:
        raise SpecError("simulation.engine", spec.simulation.engine, refusal + _advice(*others[:1]))
    if is_auto and others and (later := taken_over(surrender or ENGINES[chosen].doubt(spec, device))):
        return later
    try:
        recipe: Recipe = ENGINES[chosen].plan(spec, device)
    except SpecError as fault:
        if not (later := taken_over(fault.remedy.partition(". ")[0])):
            raise
        if not is_auto:
            raise SpecError(fault.key, fault.value, fault.remedy + _advice(later.engine)) from None
        return later
    return recipe


def surrender_of(spec: Spec, recipe: Recipe, files: Files) -> str | None:
    """An engine that the study names keeps its design."""
    return engine_of(recipe).surrender(recipe, files) if spec.simulation.engine == "auto" else None


def change_of_engine(recipe: Recipe) -> str | None:
    """Why `auto` did not keep to the first engine."""
    return next((note for note in recipe.notes if _TOOK in note), None)


def other_engines(name: str) -> list[str]:
    return [other for other in ENGINES if other != name]


def engine_of(recipe: Recipe) -> Engine[Any]:
    return ENGINES[recipe.engine]


def recipe_from_json(values: object) -> Recipe:
    recipe: Recipe = _reader("recipe").validate_python(values)
    return recipe


def run_from_json(values: object) -> Run:
    run: Run = _reader("run").validate_python(values)
    return run


def geometry_from_json(values: object) -> GeometryFile:
    file: GeometryFile = _reader("geometry").validate_python(values)
    return file


def build_readers() -> None:
    """Ahead of their first use."""
    for what in _JSON_TYPES:
        _reader(what).rebuild()


def _advice(name: str | None = None) -> str:
    return f". The {name} engine can solve this design: use 'engine: {name}'" if name else ""


@cache
def _reader(what: str) -> TypeAdapter[Any]:
    return TypeAdapter(_JSON_TYPES[what])
