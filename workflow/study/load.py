"""A study file in, validated designs out."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from outcouple.workflow.readers.text import DataError
from outcouple.workflow.readers.yaml_tree import read_yaml
from outcouple.workflow.study.checks import check_measured
from outcouple.workflow.study.dotted_keys import fetch, resolve
from outcouple.workflow.study.drafts import as_settled, as_stated, parameter_at
from outcouple.workflow.study.errors import StudyError, suggest
from outcouple.workflow.study.exports import Exports
from outcouple.workflow.study.field_types import Section, fingerprint
from outcouple.workflow.study.limits import MAX_DESIGNS, MAX_STUDY_BYTES
from outcouple.workflow.study.naming import (
    Parameter,
    check_folder_name,
    column,
    design_name,
    distinguished,
    short_labels,
)
from outcouple.workflow.study.origins import Source
from outcouple.workflow.study.search import Optimize
from outcouple.workflow.study.sections import Figures
from outcouple.workflow.study.spec import Spec
from outcouple.workflow.study.study import Design, Skipped, Study
from outcouple.workflow.study.sweep import Variant, expand
from outcouple.workflow.study.variation import at_a_start, check_search, read_search

_KEYS = ("name", *Spec.model_fields, "figures", "exports", "sweep", "designs", "optimize", "tolerances")
_S = TypeVar("_S", bound=Section)


@dataclass(frozen=True)
class _Draft:
    """A design that has no name yet."""

    variant: Variant
    stated: Spec
    outcome: Spec | StudyError
    """The settled design, or why it cannot be built."""

    @property
    def spec(self) -> Spec | None:
        return self.outcome if isinstance(self.outcome, Spec) else None


def load_study(path: str | PathLike[str]) -> Study:
    """Reads and checks every design. Raises a StudyError for a fault of writing, or if none can be built."""
    source = _read(Path(path))
    name = source.data.get("name") or source.file.stem
    try:
        name = check_folder_name(name)
    except ValueError as error:
        raise source.error_at(("name",), str(error), name) from None
    figures, exports = _section(source, "figures", Figures), _section(source, "exports", Exports)
    optimize = _section(source, "optimize", Optimize) if "optimize" in source.data else None
    variants = list(expand(source))
    search = read_search(source, optimize, variants)
    if search and optimize:
        if (total := len(variants) * optimize.designs) > MAX_DESIGNS:
            remedy = f"with the sweep that makes {total:,}, over the limit of {MAX_DESIGNS:,}. Use fewer"
            raise source.error_at(("optimize", "designs"), remedy, optimize.designs)
        variants = [at_a_start(variant, search) for variant in variants]
    drafts = [_draft(variant) for variant in variants]
    if isinstance(first := drafts[0].outcome, StudyError) and not any(draft.spec for draft in drafts):
        raise first
    _check_swept_materials(drafts)
    named = _name_designs(drafts)
    designs = tuple(design for design in named if isinstance(design, Design))
    skipped = tuple(design for design in named if isinstance(design, Skipped))
    study = Study(name, source.file.absolute(), designs, figures, source, skipped, exports, search)
    with study.blame():
        if search:
            check_search(search, designs, exports)
        exports.check({design.name: design.spec for design in designs})
        if figures.measured:
            check_measured(figures.measured, [design.spec for design in designs])
    return study


def _section(source: Source, key: str, model: type[_S]) -> _S:
    """One that holds for the whole study."""
    try:
        return model.model_validate(source.data.get(key) or {}, context={"folder": source.file.parent})
    except ValidationError as error:
        raise source.translate(error, (key,)) from None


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


def _draft(variant: Variant) -> _Draft:
    stated = as_stated(variant.source)
    return _Draft(variant, stated, as_settled(variant.source, stated))


def _parameter(variant: Variant, spec: Spec, key: str) -> Parameter:
    try:
        path = variant.paths.get(key) or resolve(variant.source.data, key)
    except ValueError:
        return Parameter(None)
    written = fetch(variant.source.data, path)
    if key not in variant.paths and isinstance(written, dict):  # a section that it only inherits
        return Parameter(None)
    return parameter_at(variant.source, spec, path)


def _name_designs(drafts: list[_Draft]) -> list[Design | Skipped]:
    """Keeps one design where a value is listed twice, as in [120 nm, 0.12 um]."""
    swept = drafts[0].variant.swept
    listed = dict.fromkeys(key for draft in drafts for key in draft.variant.paths if key not in swept)
    keys = [*listed, *swept]
    rows = [{key: _parameter(draft.variant, draft.stated, key) for key in keys} for draft in drafts]
    filled = [key for key in keys if any(row[key].value is not None for row in rows)]
    columns = dict(column(key, [row[key] for row in rows]) for key in filled)
    labels = short_labels(keys)
    specs: dict[str, Spec] = {}
    designs: dict[str, Design | Skipped] = {}
    for index, (draft, row) in enumerate(zip(drafts, rows, strict=True)):
        variant, spec = draft.variant, draft.spec or draft.stated
        named = swept if variant.title else variant.paths
        applied = (key for key in named if variant.paths[key] in variant.source.origins)
        name = design_name(variant.title, {labels[key]: row[key] for key in applied})
        # Folded, because some file systems ignore letter case.
        if specs.setdefault(name.casefold(), spec) != spec:
            name = distinguished(name, fingerprint(spec))
        parameters = {label: values[index] for label, values in columns.items()}
        designs.setdefault(
            name.casefold(),
            Skipped(name, parameters, draft.outcome.cause, bool(variant.title))
            if isinstance(draft.outcome, StudyError)
            else Design(name, parameters, spec, variant.source, bool(variant.title)),
        )
    return list(designs.values())


def _check_swept_materials(drafts: list[_Draft]) -> None:
    used = {name for draft in drafts for name in draft.stated.materials}
    for variant in (draft.variant for draft in drafts):
        for path in variant.paths.values():
            if path[0] == "materials" and len(path) > 1 and path[1] not in used:
                raise variant.source.error_at(
                    path, "no design uses this material. Use it, or remove this key"
                )
