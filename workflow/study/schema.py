"""The JSON Schema of a study file, for editors."""

from typing import Annotated, Any

from pydantic import Field

from outcouple.workflow.study.exports import Exports
from outcouple.workflow.study.limits import MAX_LAYERS
from outcouple.workflow.study.search import Optimize
from outcouple.workflow.study.sections import Figures
from outcouple.workflow.study.spec import Spec
from outcouple.workflow.study.stack import Block, Layer
from outcouple.workflow.study.units import LENGTH


class StudyFile(Spec):
    """An outcouple study."""

    stack: Annotated[tuple[Layer | Block, ...], Field(min_length=3, max_length=MAX_LAYERS)]  # type: ignore[assignment]
    """Bottom to top; the first and the last layer are half-spaces."""
    name: str | None = None
    """The results folder; by default the file's stem."""
    figures: Figures | None = None
    exports: Exports | None = None
    designs: list[dict[str, Any]] | None = None
    """Each entry sets some keys, and may have a `name`."""
    sweep: dict[str, Any] | None = None
    """Every combination: a dotted key, with a list or {from, to, step}."""
    optimize: Optimize | None = None
    tolerances: dict[str, Any] | None = None
    """Dotted keys, each with one standard deviation of its error in fabrication."""


def study_schema() -> dict[str, Any]:
    """The models describe validated values, so the shorter forms that a file may use are added here."""
    schema = StudyFile.model_json_schema()
    models = schema["$defs"]
    models["DataFile"] = {"type": "string", "description": "A path, relative to the study file."}
    models["Range"] = {
        "type": "object",
        "properties": {key: LENGTH.schema for key in ("from", "to", "step")} | {"count": {"type": "integer"}},
        "required": ["from", "to"],
        "additionalProperties": False,
    }
    for model in ("MaterialSpec", "SpectrumFile", "Measured", "GdsCell"):
        models[model] = {"anyOf": [models[model], {"type": "string"}]}
    shorter = {
        ("Emitter", "depth"): LENGTH.schema,
        ("Emitter", "positions"): {"type": "array", "items": LENGTH.schema, "minItems": 2, "maxItems": 2},
        ("Simulation", "wavelengths"): {"anyOf": [LENGTH.schema, {"$ref": "#/$defs/Range"}]},
        ("MaterialSpec", "lorentz"): {"$ref": "#/$defs/Lorentz"},
        ("Crystal", "also"): {"$ref": "#/$defs/Motif"},
        ("Figures", "formats"): {"type": "string"},
    }
    for (model, key), form in shorter.items():
        properties = models[model].get("anyOf", [models[model]])[0]["properties"]
        description = properties[key].pop("description", key)
        properties[key] = {"anyOf": [properties[key], form], "description": description}
    # A sweep or a listed design may supply these.
    for model in ("Crystal", "Motif", "Mesa", "Emitter"):
        del models[model]["required"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_without_bare_defaults(schema)}


def _without_bare_defaults(node: Any) -> Any:
    """A stored default such as 10.0 has no unit, so an editor must not offer it."""
    if isinstance(node, dict):
        return {key: _without_bare_defaults(value) for key, value in node.items() if key != "default"}
    return [_without_bare_defaults(item) for item in node] if isinstance(node, list) else node
