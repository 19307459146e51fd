"""A study file in, validated designs out."""

from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from outcouple.workflow.readers.text import DataError
from outcouple.workflow.readers.yaml_tree import read_yaml
from outcouple.workflow.study.checks import checked
from outcouple.workflow.study.dotted_keys import fetch, resolve
from outcouple.workflow.study.errors import SpecError, StudyError, as_written, suggest
from outcouple.workflow.study.field_types import fingerprint
from outcouple.workflow.study.limits import MAX_STUDY_BYTES
from outcouple.workflow.study.naming import (
    Parameter,
    check_folder_name,
    column,
    design_name,
    distinguished,
    read_parameter,
    short_labels,
)
from outcouple.workflow.study.origins import Source
from outcouple.workflow.study.sections import Figures
from outcouple.workflow.study.spec import Spec
from outcouple.workflow.study.stack import has_blocks, read_entries
from outcouple.workflow.study.study import Design, Study
from outcouple.workflow.study.sweep import Variant, expand

_KEYS = ("name", *Spec.model_fields, "figures", "sweep", "designs")


def load_study(path: str | PathLike[str]) -> Study:
    """Reads and checks every design, and raises a StudyError for the first fault."""
    source = _read(Path(path))
    name = source.data.get("name") or source.file.stem
    try:
        name = check_folder_name(name)
    except ValueError as error:
        raise source.error_at(("name",), str(error), name) from None
    try:
        figures = Figures.model_validate(source.data.get("figures") or {})
    except ValidationError as error:
        raise source.translate(error, ("figures",)) from None
    variants = list(expand(source))
    designs = _name_designs(variants, [_validate(variant.source) for variant in variants])
    _check_swept_materials(variants, designs)
    return Study(name, source.file.absolute(), designs, figures, source)


def _read(path: Path) -> Source:
    try:
        tree = read_yaml(path, MAX_STUDY_BYTES)
    except DataError as error:
        raise StudyError(path, error.line, "", None, error.remedy) from None
    if not isinstance(tree.data, dict):
        remedy = (
            "this is not a study: it needs 'stack' and 'emitter'. 'outcouple init' writes one to start from"
        )
        raise StudyError(path, None, "", None, remedy)
    source = Source(path, tree, tree.data)
    for key in tree.data:
        if key not in _KEYS:
            raise StudyError(path, tree.line_of((key,)), key, None, f"unknown key. {suggest(key, _KEYS)}")
    for index, entry in enumerate(designs if isinstance(designs := tree.data.get("designs"), list) else []):
        try:
            if (title := fetch(entry, ("name",))) is not None:
                check_folder_name(title)
        except ValueError as error:
            raise source.error_at(("designs", index, "name"), str(error)) from None
    return source


def _validate(source: Source) -> tuple[Spec, Spec]:
    """The design as it is stated, and settled."""
    data = {key: value for key, value in source.data.items() if key in Spec.model_fields}
    try:
        stated = Spec.model_validate(data, context={"folder": source.file.parent, "as_stated": True})
        return stated, checked(stated)
    except ValidationError as error:
        raise source.translate(error) from None
    except SpecError as error:
        raise source.error(error.key, error.value, error.remedy) from None


def _parameter(variant: Variant, spec: Spec, key: str) -> Parameter:
    try:
        path = variant.paths.get(key) or resolve(variant.source.data, key)
    except ValueError:
        return Parameter(None)
    written = fetch(variant.source.data, path)
    if key not in variant.paths and isinstance(written, dict):  # a section that it only inherits
        return Parameter(None)
    if path[0] == "stack" and has_blocks(stack := variant.source.data["stack"]):
        if len(path) < 3:
            return Parameter(as_written(written))
        return read_parameter(read_entries(stack)[int(path[1])], path[2:], written)
    return read_parameter(spec, path, written)


def _name_designs(variants: list[Variant], specs: list[tuple[Spec, Spec]]) -> tuple[Design, ...]:
    """Keeps one design where a value is listed twice, as in [120 nm, 0.12 um]."""
    swept = variants[0].swept
    keys = [*dict.fromkeys(key for variant in variants for key in variant.paths if key not in swept), *swept]
    rows = [
        {key: _parameter(variant, stated, key) for key in keys}
        for variant, (stated, _) in zip(variants, specs, strict=True)
    ]
    filled = [key for key in keys if any(row[key].value is not None for row in rows)]
    columns = dict(column(key, [row[key] for row in rows]) for key in filled)
    labels = short_labels(keys)
    designs: dict[str, Design] = {}
    for index, (variant, (_, spec), row) in enumerate(zip(variants, specs, rows, strict=True)):
        named = swept if variant.title else variant.paths
        applied = (key for key in named if variant.paths[key] in variant.source.origins)
        name = design_name(variant.title, {labels[key]: row[key] for key in applied})
        # Folded, because some file systems ignore letter case.
        if (other := designs.get(name.casefold())) and other.spec != spec:
            name = distinguished(name, fingerprint(spec))
        parameters = {label: values[index] for label, values in columns.items()}
        designs.setdefault(name.casefold(), Design(name, parameters, spec, variant.source))
    return tuple(designs.values())


def _check_swept_materials(variants: list[Variant], designs: tuple[Design, ...]) -> None:
    used = {name for design in designs for name in design.spec.materials}
    for variant in variants:
        for path in variant.paths.values():
            if path[0] == "materials" and len(path) > 1 and path[1] not in used:
                raise variant.source.error_at(
                    path, "no design uses this material. Use it, or remove this key"
                )
