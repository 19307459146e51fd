"""The software and the hardware behind a study's numbers."""

import platform
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from outcouple.solver import SOLVER_VERSION
from outcouple.workflow.enhancement.result import DesignResult

_PACKAGES = (
    *("snakemake", "gmsh", "meshio", "numpy", "scipy", "numba"),
    *("cupy", "cupy-cuda12x", "cupy-cuda13x", "mpi4py", "h5py", "pandas", "matplotlib"),
)


def software() -> dict[str, str]:
    versions = {
        "outcouple": version("outcouple"),
        "solver": str(SOLVER_VERSION),
        "Python": platform.python_version(),
        "system": platform.platform(),
    }
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


def hardware(results: Sequence[DesignResult]) -> dict[str, str]:
    """From the runs' own records: a cached run may come from another machine than the report."""
    by_device: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for result in results:
        for run in result.runs:
            by_device[f"{run['device']} ({run['backend']})"][run["run"]] = run
    summary = {}
    for device, runs in by_device.items():
        seconds = sum(run["seconds"] for run in runs.values())
        rate = sum(run["seconds"] * run["gcells_per_s"] for run in runs.values()) / (seconds or 1)
        cells = max(run["cells"] for run in runs.values())
        summary[device] = f"{len(runs):,} runs in {seconds:,.1f} s"
        if cells:
            summary[device] += f", of up to {cells:,} cells at {rate:.3g} Gcells/s"
    return summary
