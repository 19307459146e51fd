"""A study written out again with its defaults, for the report."""

from typing import Any, ClassVar

import yaml

from outcouple.workflow.study.crystal import Crystal
from outcouple.workflow.study.emitter import Emitter
from outcouple.workflow.study.field_types import DataFile, Section
from outcouple.workflow.study.sections import Figures, Mesa, Outputs, Simulation
from outcouple.workflow.study.spec import Spec

_ALWAYS: dict[str, type[Section]] = {
    "emitter": Emitter,
    "simulation": Simulation,
    "outputs": Outputs,
    "figures": Figures,
}
_IF_GIVEN: dict[str, type[Section]] = {"crystal": Crystal, "mesa": Mesa}


class _PlainDumper(yaml.SafeDumper):
    """Scalars were read as text, so only one that looks like null needs quotes."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [entry for entry in entries if entry[0].endswith(":null")]
        for first, entries in yaml.SafeDumper.yaml_implicit_resolvers.items()
    }

    def ignore_aliases(self, data: Any) -> bool:
        return True


def resolved_text(name: str, data: dict[str, Any], specs: list[Spec]) -> str:
    """It loads to the same designs when it is saved beside the original."""
    filled = {"name": name} | data | {"name": name}
    for key, model in (_IF_GIVEN | _ALWAYS).items():
        given = data.get(key) or {}
        if isinstance(given, dict) and (given or key in _ALWAYS):
            filled[key] = given | {
                item: value for item, value in _defaults(model).items() if given.get(item) is None
            }
    order = ("name", *Spec.model_fields, "figures", "exports", "designs", "sweep", "optimize", "tolerances")
    ordered = {key: filled[key] for key in order if filled.get(key)}
    text = yaml.dump(
        ordered, Dumper=_PlainDumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
    )
    files = {(file.path.name, file.sha256) for spec in specs for file in _files(spec)}
    return text + "".join(f"# SHA-256 of {name!r}: {digest}\n" for name, digest in sorted(files))


def _defaults(model: type[Section]) -> dict[str, Any]:
    keys = {
        key
        for key, field in model.model_fields.items()
        if not field.is_required() and not field.validate_default
    }
    values = model.model_construct().model_dump(
        mode="json", include=keys, exclude_none=True, context={"units": True}
    )
    return {
        key: value if isinstance(value, list | str) else str(value).lower()
        for key, value in values.items()
        if value != []
    }


def _files(spec: Spec) -> list[DataFile]:
    cells = [own.gds for own in spec.crystal.motifs.values()] if spec.crystal else []
    holders = (*spec.materials.values(), *spec.solids, *cells, spec.emitter.spectrum)
    return [holder.file for holder in holders if holder and holder.file]
