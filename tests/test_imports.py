"""Imports run one way: workflow -> geometry -> solver."""

import ast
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
