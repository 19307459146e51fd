"""Every internal name that tests/released/ needs. When code moves, this file changes and those do not."""

from contextlib import contextmanager
from dataclasses import asdict, fields, is_dataclass, replace
from functools import partial
from unittest.mock import patch

from outcouple.geometry import GEOMETRY_VERSION
from outcouple.solver import SOLVER_VERSION, Execution, resolve_backend
from outcouple.solver.version import STEPPING_VERSION
from outcouple.workflow import cli
from outcouple.workflow.cache.store import Cache, write_text
from outcouple.workflow.engines.fdtd.problem import RUN_VERSION
from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.engines.planar.run import PLANAR_VERSION
from outcouple.workflow.engines.rcwa.run import RCWA_VERSION
from outcouple.workflow.enhancement import result_file
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.led.record import Record
from outcouple.workflow.optical_data import library
from outcouple.workflow.pipeline import planning
from outcouple.workflow.pipeline.in_process import solve_in
from outcouple.workflow.publish.figures import sheets
from outcouple.workflow.stages.files import geometry_chain
from outcouple.workflow.study import materials
from outcouple.workflow.validation import command as validation
from outcouple.workflow.validation.findings import Findings
from outcouple.workflow.validation.registry import CASES


def stepping_version():
    return STEPPING_VERSION


def versions():
    return {
        "GEOMETRY_VERSION": GEOMETRY_VERSION,
        "SOLVER_VERSION": SOLVER_VERSION,
        "RUN_VERSION": RUN_VERSION,
        "PLANAR_VERSION": PLANAR_VERSION,
        "RCWA_VERSION": RCWA_VERSION,
    }


def command_line():
    """The Typer application."""
    return cli.app


def library_spellings():
    """The library's name for each spelling that it takes, in lower case."""
    return {spelling: library.library_name(spelling) for spelling in library._SPELLINGS}


def cache_keys(study_file):
    """All that the study keeps in the cache, but for what only the runs added since 0.1.0 need."""
    graph = planning.plan_study(study_file)
    released, added = set(), set()
    for recipe in graph.recipes.values():
        later = _added_runs(recipe)
        for run in runs_of(recipe):
            (added if run.key in later else released).update(
                own.key for own in (run, *geometry_chain(run.needs))
            )
    entries, left_out = graph.entries(), added - released
    return {
        kind: [key for key in entries[kind] if key not in left_out] for kind in ("mesh", "voxelize", "runs")
    }


def _added_runs(recipe):
    """An infinite crystal has gained plane waves from below, and dipoles for the error bar of `purcell`."""
    if recipe.engine != "fdtd" or not recipe.main.crystal_waves:
        return set()
    main = recipe.main
    released = {
        key for own in (main.flat, main.crystal) for term in own.terms for key in (term.run, *term.bulk)
    }
    for level in filter(None, (main, recipe.second)):
        released.update(level.flat_waves, level.crystal_waves)
    return set(recipe.runs) - released


@contextmanager
def fitted_materials_changed(change):
    """While it lasts, designs get `change(material)` in place of each material."""
    fit = materials._fit

    def changed(*arguments):
        found = fit(*arguments)
        return replace(found, material=change(found.material))

    with patch.object(materials, "_fit", changed):
        yield


def planned_runs(design, folder):
    """For each run: its kind, after "added " if 0.1.0 lacked it; its structure; and its solve."""

    def solve(run):
        files = solve_in(folder, [run], Execution(backend="cpu", threads=1))
        return Record.read(files(run.key), fields_too=True).arrays

    recipe = plan_design(design)
    added = _added_runs(recipe)
    return [
        ("added " * (run.key in added) + run.kind, group.structure, partial(solve, run))
        for group in recipe.groups
        for run in group.runs
    ]


def receipt_holds(out, kind, key):
    return Cache(out).holds(kind, key)


def read_run(path):
    record = Record.read(path, fields_too=True)
    return asdict(record.effort) | record.arrays


def read_powers(path):
    """As dictionaries, lists and arrays."""
    return _plain(
        {"result": result_file.read_result(path, None), "sections": result_file.read_sections(path)}
    )


def read_figure_index(path):
    return _plain(sheets.read_index(path.parent))


def read_findings(path):
    return Findings.model_validate_json(path.read_bytes()).model_dump()


def cache_findings(path, case, out):
    """Leave `out` as if `outcouple validate --quick` had found this, and drawn it."""
    cache, keys = Cache(out), validation.Planned.of(CASES[case], True, resolve_backend("auto")).keys
    file = cache.file("verify", keys["verify"], ".json")
    write_text(file, path.read_text(encoding="utf-8"))
    for stage, key in keys.items():
        cache.seal(stage, key, [file])


def _plain(value):
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
