"""Imports run one way: workflow -> geometry -> solver, and within each from a folder to those before it."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WORKFLOW_ONLY = ["outcouple.workflow", "snakemake", "pandas", "matplotlib", "typer", "jinja2"]
FORBIDDEN = {
    "solver": [*WORKFLOW_ONLY, "outcouple.geometry", "gmsh", "meshio", "pydantic"],
    "geometry": WORKFLOW_ONLY,
}


# Each may import those before it. Files that stand on one line may import one another too.
ORDER = {
    "solver": [
        "errors arrays version cores atomic_write materials outline waveforms",
        *[
            "planar",
            "rcwa",
            "yee",
            "sources",
            "far_field",
            "monitors",
            "backends",
            "parallel",
            "stepping",
            "near_field",
            "circuits",
        ],
        "bench __init__",
    ],
    "geometry": [
        "errors limits compiled gmsh_session",
        "solid_files",
        "scene",
        "meshing",
        "voxelizing",
        "__init__",
    ],
    "workflow": [
        *["cache", "readers", "optical_data", "study", "led", "engines", "enhancement", "machine", "search"],
        *["publish", "stages", "pipeline", "validation"],
        "cli api report __init__ __main__",
    ],
}


def imported_names(path):
    package = ["outcouple", *path.relative_to(ROOT).parent.parts]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            module = [*base, node.module] if node.module else base
            yield from (".".join([*module, alias.name]) for alias in node.names)


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_run_one_way(package):
    backwards = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in (ROOT / package).rglob("*.py")
        for name in imported_names(path)
        if any(f"{name}.".startswith(f"{forbidden}.") for forbidden in FORBIDDEN[package])
    ]
    assert not backwards


@pytest.mark.parametrize("package", ORDER)
def test_a_folder_imports_only_those_before_it(package):
    place = {name: number for number, line in enumerate(ORDER[package]) for name in line.split()}
    backwards = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in (ROOT / package).rglob("*.py")
        for own in [place[path.relative_to(ROOT / package).parts[0].removesuffix(".py")]]
        for name in imported_names(path)
        if name.startswith(f"outcouple.{package}.") and place.get(name.split(".")[2], place["__init__"]) > own
    ]
    assert not backwards


def test_nothing_outside_the_engines_knows_one_of_them():
    engines = ROOT / "workflow/engines"
    folders = tuple(
        f"outcouple.workflow.engines.{path.name}." for path in engines.glob("[a-z]*/") if path.is_dir()
    )
    assert len(folders) > 1
    for path in (ROOT / "workflow").rglob("*.py"):
        if engines not in path.parents:
            assert not [name for name in imported_names(path) if name.startswith(folders)], path
            assert not re.search(r"engine\S* (==|!=|in) ", path.read_text(encoding="utf-8")), path


def test_the_solver_and_its_benchmark_run_on_a_bare_node():
    missing = ["gmsh", "meshio", "pyevtk", "platformdirs", "snakemake", "pandas", "matplotlib"]
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({missing}));"
        "from outcouple.workflow.cli import main; main()"
    )
    arguments = ["bench", "--grid", "32x32x32", "--backend", "cpu", "--steps", "4", "--json"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert '"gcells_per_s"' in done.stdout
