"""The public surface as lines of text, one for each fact. A release may add lines, and never loses one."""

import ast
import dataclasses
import importlib
import inspect
import textwrap
import typing
from functools import cached_property
from pathlib import Path

import released_internals as internals
import typer
from pydantic import BaseModel

from outcouple.workflow.study import Figures, Spec, load_study, resolve_materials, study_schema

PACKAGES = ("solver", "geometry", "workflow", "workflow.study", "workflow.report")
WAVELENGTHS = (400, 460, 630, 940)


def python_facts():
    for package in PACKAGES:
        module = importlib.import_module(f"outcouple.{package}")
        for name in module.__all__:
            path, value = f"{package}.{name}", getattr(module, name)
            if inspect.isclass(value):
                yield from _class_facts(path, value)
            elif callable(value):
                yield from _call_facts(path, inspect.signature(value).parameters.values())
            elif name.endswith("_VERSION") or isinstance(value, Path):
                yield f"{path} exists"
            else:
                yield f"{path} = {_shown(value)}"


def command_facts(command=None, path="outcouple"):
    command = command or typer.main.get_command(internals.command_line())
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    yield f"{path} needs ({', '.join(p.name for p in command.params if p.required)})"
    for p in command.params:
        for name in [f"argument {arguments.index(p)}"] if p in arguments else [*p.opts, *p.secondary_opts]:
            takes = "nothing" if getattr(p, "is_flag", False) else "one value" if p.nargs == 1 else "values"
            yield f"{path} {name} takes {takes}, by default {p.default}"
            yield from (f"{path} {name} may be {choice}" for choice in _choices(command, p.name))
    for name, below in getattr(command, "commands", {}).items():
        yield from command_facts(below, f"{path} {name}")


def study_facts():
    """The schema leaves out the defaults, which come from the models: in nm, degrees and fs."""
    schema = study_schema()
    yield from _schema_facts("study", schema, schema["$defs"])
    yield from _default_facts("study", Spec)
    yield from _default_facts("study.figures", Figures)


def library_index(spelling, wavelength, folder):
    """n + ik as a study gets it; NaN for a perfect conductor."""
    (folder / "study.yaml").write_text(
        f"materials: {{own: {spelling}, film: {{n: 2}}}}\n"
        "stack: [{material: own}, {material: film, thickness: 200 nm}, {material: air}]\n"
        f"emitter: {{depth: 100 nm, wavelength: {wavelength} nm}}\n"
    )
    (index,) = resolve_materials(load_study(folder / "study.yaml").designs[0].spec)["own"].target
    return index


FACTS = {"python": python_facts, "commands": command_facts, "study": study_facts}


def _choices(command, name):
    hint = typing.get_type_hints(inspect.unwrap(command.callback))[name]
    return typing.get_args(hint) if typing.get_origin(hint) is typing.Literal else ()


def _class_facts(path, kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("outcouple.")]
    if issubclass(kind, Exception):
        caught = [base.__name__ for base in kind.__mro__[1:-2] if not base.__name__.startswith("_")]
        yield from (f"{path} is caught as {name}" for name in caught)
    attributes = {name for base in own for name in _assigned_to_self(base)}
    if issubclass(kind, BaseModel):
        attributes |= set(kind.model_fields)
        yield from _call_facts(path, [_keyword(*item) for item in kind.model_fields.items()])
    elif any("__init__" in vars(base) for base in own):
        yield from _call_facts(path, inspect.signature(kind).parameters.values())
    else:
        yield f"{path} exists"
    if dataclasses.is_dataclass(kind):
        attributes |= {field.name for field in dataclasses.fields(kind)}
    for name in sorted({name for base in own for name in vars(base)} - attributes):
        if name.startswith(("_", "model_")) and name not in ("__call__", "__getitem__"):
            continue
        member = inspect.getattr_static(kind, name)
        if isinstance(member, property | cached_property) or not callable(getattr(kind, name)):
            attributes.add(name)
        else:
            parameters = list(inspect.signature(getattr(kind, name)).parameters.values())
            yield from _call_facts(f"{path}.{name}", parameters[inspect.isfunction(member) :])
    yield from (f"{path}.{name} exists" for name in sorted(attributes) if not name.startswith("_"))


def _assigned_to_self(kind):
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind)))):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield from [node.attr] * (ast.unparse(node.value) == "self")


def _keyword(name, field):
    default = inspect.Parameter.empty if field.is_required() else field.get_default(call_default_factory=True)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)


def _call_facts(path, parameters):
    """The first line is the one that a new parameter without a default would change."""
    needed = [
        p for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    yield f"{path} needs ({', '.join(sorted(p.name for p in needed))})"
    for place, p in enumerate(parameters):
        forms = {
            p.POSITIONAL_ONLY: f"{place}: {p.name}, /",
            p.POSITIONAL_OR_KEYWORD: f"{place}: {p.name}",
            p.VAR_POSITIONAL: f"{place}: *",
            p.KEYWORD_ONLY: p.name,
            p.VAR_KEYWORD: "**",
        }
        yield f"{path}({forms[p.kind]})" + ("" if p.default is p.empty else f" = {_shown(p.default)}")


def _shown(value):
    """An object shows only the fields that are not at their defaults, so that its class can gain more."""
    if isinstance(value, BaseModel):
        own = value.model_dump(exclude_defaults=True)
    elif dataclasses.is_dataclass(value):
        own = {f.name: v for f in dataclasses.fields(value) if (v := getattr(value, f.name)) != f.default}
    else:
        return value.__name__ if callable(value) else repr(value)
    return f"{type(value).__name__}({', '.join(f'{name}={_shown(item)}' for name, item in own.items())})"


def _schema_facts(path, node, models):
    if "$ref" in node:
        node = models[node["$ref"].rpartition("/")[2]]
    for form in node.get("anyOf", node.get("oneOf", ())):
        yield from _schema_facts(path, form, models)
    if choices := [node["const"]] if "const" in node else node.get("enum"):
        yield from (f"{path} may be {choice!r}" for choice in choices)
    elif "type" in node:
        yield f"{path} takes {node['type']}"
    below = {f".{key}": value for key, value in node.get("properties", {}).items()}
    for key, value in {**below, "[]": node.get("items"), ".*": node.get("additionalProperties")}.items():
        if isinstance(value, dict):
            yield from _schema_facts(path + key, value, models)


def _default_facts(path, annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        yield f"{path} needs ({', '.join(sorted(name for name in fields if fields[name].is_required()))})"
        for name, field in fields.items():
            if not field.is_required():
                default = field.get_default(call_default_factory=True)
                yield from [f"{path}.{name} = {default!r}"] * (not isinstance(default, BaseModel))
            yield from _default_facts(f"{path}.{name}", field.annotation)
    step = {tuple: "[]", dict: ".*"}.get(typing.get_origin(annotation), "")
    for part in typing.get_args(annotation):
        yield from _default_facts(path + step, part)
