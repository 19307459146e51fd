"""Everything that defines one design."""

from collections import Counter
from itertools import accumulate
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ModelWrapValidatorHandler, model_validator

from outcouple.workflow.optical_data.library import LIBRARY_NAMES, library_name
from outcouple.workflow.study import limits
from outcouple.workflow.study.emitter import Emitter
from outcouple.workflow.study.errors import SpecError, suggest
from outcouple.workflow.study.field_types import KeyFault, Name, Section, fingerprint, shorthand
from outcouple.workflow.study.material_spec import MaterialSpec
from outcouple.workflow.study.objective import Objective, Power, power_of
from outcouple.workflow.study.sections import Crystal, Layer, Mesa, Outputs, Simulation, Solid


class Spec(Section):
    """One design. z is 0 at the top surface and points up; a depth is measured down from there."""

    materials: dict[Name, Annotated[MaterialSpec, BeforeValidator(shorthand("library"))]] = Field(
        default_factory=dict
    )
    """An entry overrides the library's material of that name."""
    stack: Annotated[tuple[Layer, ...], Field(min_length=3, max_length=limits.MAX_LAYERS)]
    """Bottom to top; the first and the last layer are half-spaces."""
    crystal: Crystal | None = None
    mesa: Mesa | None = None
    solids: Annotated[tuple[Solid, ...], Field(max_length=limits.MAX_SOLIDS)] = ()
    emitter: Emitter
    simulation: Simulation = Field(default_factory=Simulation)
    outputs: Outputs = Field(default_factory=Outputs)
    objective: Objective | None = None
    """The column of enhancement.csv that ranks the designs; by default eqe with emitter.iqe, or else top."""

    @model_validator(mode="wrap")
    @classmethod
    def _bind_materials(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Gives each material one spelling, and leaves exactly those in use in `materials`."""
        spec = validate(data)
        used: dict[str, MaterialSpec] = {}

        def bind(section: Any, key: str, field: str = "material") -> Any:
            written = getattr(section, field, None)
            if written is None:
                return section
            name, used[name] = _find_material(spec.materials, written, f"{key}.{field}")
            return section if name == written else section.model_copy(update={field: name})

        changes = {
            "stack": tuple(bind(layer, f"stack.{index}") for index, layer in enumerate(spec.stack)),
            "crystal": bind(spec.crystal, "crystal", "fill"),
            "solids": tuple(bind(solid, f"solids.{index}") for index, solid in enumerate(spec.solids)),
        }
        if spec.mesa:
            coats = {key: bind(getattr(spec.mesa, key), f"mesa.{key}") for key in ("passivation", "mirror")}
            changes["mesa"] = spec.mesa.model_copy(update=coats)
        # In place, because `Spec(...)` keeps the instance that it began with.
        vars(spec).update(changes, materials=dict(sorted(used.items())))
        return spec

    @model_validator(mode="after")
    def _check_objective(self) -> Self:
        if "eqe" in self.objective_column and not self.emitter.iqe:
            raise KeyFault("objective", "this column needs emitter.iqe. Add that, or rank by extraction")
        return self

    def __hash__(self) -> int:
        return hash(fingerprint(self))

    @property
    def objective_column(self) -> str:
        return self.objective or ("eqe" if self.emitter.iqe else "top")

    @property
    def objective_power(self) -> Power:
        """The power that the objective rests on."""
        return power_of(self.objective_column)

    @property
    def layer_names(self) -> tuple[str, ...]:
        """A unique name for each layer: its own, or its material, with its index if that is shared."""
        names = [layer.name or layer.material for layer in self.stack]
        counts = Counter(names)
        return tuple(
            name if layer.name or counts[name] == 1 else f"{name}_{index}"
            for index, (name, layer) in enumerate(zip(names, self.stack, strict=True))
        )

    @property
    def thicknesses(self) -> tuple[float, ...]:
        """Of the layers between the half-spaces, bottom to top."""
        return tuple(layer.thickness or 0.0 for layer in self.stack[1:-1])

    @property
    def interfaces(self) -> tuple[float, ...]:
        """The z of the top of each layer but the last, bottom to top."""
        depths = accumulate(reversed(self.thicknesses), initial=0.0)
        return tuple(0.0 - round(depth, 9) for depth in depths)[::-1]

    def layer_at(self, depth: float) -> int:
        """The index in `stack`. An interface belongs to the layer below it."""
        return sum(z < -depth for z in self.interfaces)

    @property
    def crystal_top(self) -> float:
        """The depth of the crystal's top below the surface."""
        crystal = self._crystal()
        if crystal.layer is not None:
            return 0.0 - self.interfaces[self.layer_names.index(crystal.layer)]
        if crystal.top is not None:
            return crystal.top
        return -2 * crystal.radius if crystal.shape == "spheres" else 0.0

    @property
    def crystal_depth(self) -> float:
        """The crystal's extent along z."""
        crystal = self._crystal()
        if crystal.shape == "spheres":
            return 2 * crystal.radius
        if crystal.depth is not None:
            return crystal.depth
        return self.thicknesses[self.layer_names.index(crystal.layer) - 1]

    @property
    def crystal_fill(self) -> str:
        return self._crystal().fill or self.stack[-1].material

    def _crystal(self) -> Crystal:
        if self.crystal is None:
            raise ValueError("This design has no crystal.")
        return self.crystal


def _find_material(own: dict[str, MaterialSpec], written: str, key: str) -> tuple[str, MaterialSpec]:
    """The study's own entry wins over the library's, in any letter case."""
    if written in own:
        return written, own[written]
    known = library_name(written)
    for name, material in own.items():
        if name.casefold() == written.casefold() or (known and library_name(name) == known):
            return name, material
    if known:
        return known, MaterialSpec(library=known)
    choices = suggest(written, (*LIBRARY_NAMES, *own))
    raise SpecError(key, written, f"unknown material. {choices}; or define it under 'materials'")
