"""Everything that defines one design."""

import math
import re
from collections import Counter
from itertools import accumulate
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ModelWrapValidatorHandler, ValidationInfo, model_validator

from outcouple.workflow.optical_data.library import LIBRARY_NAMES, library_name
from outcouple.workflow.study import limits
from outcouple.workflow.study.crystal import Crystal, Motif
from outcouple.workflow.study.emitter import Emitter
from outcouple.workflow.study.errors import Mistake, SpecError, suggest
from outcouple.workflow.study.field_types import KeyFault, Name, Section, fingerprint, shorthand
from outcouple.workflow.study.material_spec import MaterialSpec
from outcouple.workflow.study.objective import Objective, Power, power_of
from outcouple.workflow.study.sections import Mesa, Outputs, Simulation, Solid
from outcouple.workflow.study.stack import Layer, unroll


class Spec(Section):
    """One design. z is 0 at the top surface and points up; a depth is measured down from there."""

    materials: dict[Name, Annotated[MaterialSpec, BeforeValidator(shorthand("library"))]] = Field(
        default_factory=dict
    )
    """An entry overrides the library's material of that name."""
    stack: Annotated[
        tuple[Layer, ...], Field(min_length=3, max_length=limits.MAX_LAYERS), BeforeValidator(unroll)
    ]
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

        changes: dict[str, Any] = {
            "stack": tuple(bind(layer, f"stack.{index}") for index, layer in enumerate(spec.stack)),
            "solids": tuple(bind(solid, f"solids.{index}") for index, solid in enumerate(spec.solids)),
        }
        if crystal := spec.crystal:
            fills = [{"fill": bind(own, key, "fill").fill} for key, own in crystal.motifs.items()]
            changes["crystal"] = crystal.with_motifs(fills)
        if spec.mesa:
            parts = {key: bind(own, f"mesa.{key}") for key, own in spec.mesa.parts.items()}
            changes["mesa"] = bind(spec.mesa.model_copy(update=parts), "mesa", "filler")
        # In place, because `Spec(...)` keeps the instance that it began with.
        vars(spec).update(changes, materials=dict(sorted(used.items())))
        return spec

    @model_validator(mode="after")
    def _check_objective(self) -> Self:
        if "eqe" in self.objective_column and not self.emitter.iqe:
            raise KeyFault("objective", "this column needs emitter.iqe. Add that, or rank by extraction")
        return self

    @model_validator(mode="after")
    def _settle(self, info: ValidationInfo) -> Self:
        """The loader settles a design itself, since a sweep's columns hold the values as they were stated."""
        if not (info.context or {}).get("as_stated"):
            vars(self).update(vars(self.settled()))
        return self

    def settled(self) -> Self:
        """With depths below the surface and a radius, so that an LED is one design however it is stated."""
        changes: dict[str, Section] = {}
        if self.emitter.layer is not None:
            depths = self._depths_in(self.emitter.layer)
            changes["emitter"] = self.emitter.model_copy(update={"layer": None, "depth": depths})
        if crystal := self.crystal:
            period = min(crystal.periods)
            for key, own in crystal.motifs.items():
                if own.fill_factor is not None and own.radius > period / 2:
                    most = math.floor(1e3 * math.pi * period**2 / 4 / crystal.cell_area) / 1e3
                    remedy = f"the {own.shape} overlap in a {crystal.lattice} lattice. Use at most {most:g}"
                    raise SpecError(f"{key}.fill_factor", None, remedy)
            changes["crystal"] = crystal.with_motifs([{"fill_factor": None}] * len(crystal.motifs))
        return self.model_copy(update=changes) if changes else self

    def _depths_in(self, name: str) -> tuple[float, ...]:
        """Of the wells in a layer, or in each copy of a repeated one, from the top down."""
        inner, copy = self.layer_names[1:-1], re.compile(rf"{re.escape(name)}_[0-9]+")
        copies = [index for index, layer in enumerate(self.stack[1:-1]) if copy.fullmatch(layer.name or "")]
        hosts = [inner.index(name)] if name in inner else copies[::-1]
        if not hosts:
            remedy = f"no layer with a thickness has this name. {suggest(name, inner)}"
            raise Mistake("emitter.layer", None, remedy)
        depths, tops = self.emitter.depth, self.interfaces[1:]
        if (count := len(hosts) * len(depths)) > limits.MAX_WELLS:
            remedy = f"its copies hold {count} wells, more than the limit of {limits.MAX_WELLS}. Use fewer"
            raise Mistake("emitter.layer", None, remedy)
        thickness = min(self.thicknesses[host] for host in hosts)
        for depth in depths:
            if not 0 < depth < thickness:
                remedy = (
                    f"the well is outside its layer, {name}. Use more than 0 and less than {thickness:g} nm, "
                    "measured from that layer's top"
                )
                raise SpecError("emitter.depth", f"{depth:g} nm" if len(depths) > 1 else None, remedy)
        return tuple(round(depth - tops[host], 9) for host in hosts for depth in depths)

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

    def top_of(self, motif: Motif) -> float:
        """The depth of its top below the surface."""
        if motif.layer is not None:
            return 0.0 - self.interfaces[self.layer_names.index(motif.layer)]
        if motif.top is not None:
            return motif.top
        return -2 * motif.radius if motif.shape == "spheres" else 0.0

    def depth_of(self, motif: Motif) -> float:
        """Its extent along z."""
        if motif.shape == "spheres":
            return 2 * motif.radius
        if motif.depth is not None:
            return motif.depth
        return self.thicknesses[self.layer_names.index(motif.layer) - 1]

    def fill_of(self, motif: Motif) -> str:
        return motif.fill or self.stack[-1].material

    @property
    def crystal_top(self) -> float:
        return self.top_of(self._crystal())

    @property
    def crystal_depth(self) -> float:
        return self.depth_of(self._crystal())

    @property
    def crystal_fill(self) -> str:
        return self.fill_of(self._crystal())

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
    raise Mistake(key, written, f"unknown material. {choices}; or define it under 'materials'")
