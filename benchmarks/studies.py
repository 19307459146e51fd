"""Timings of whole studies and of their solves."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import pandas as pd
import yaml
from command import UNTIL_TABLES, command_seconds, run_study

from outcouple.solver import Execution, find_gpus
from outcouple.solver.bench import benchmark
from outcouple.workflow.cache.store import Cache
from outcouple.workflow.engines.fdtd import grids
from outcouple.workflow.engines.fdtd.dipoles import simulation as dipole_simulation
from outcouple.workflow.engines.interface import runs_of
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.led.record import Record
from outcouple.workflow.pipeline.in_process import design_of, solve_design, solve_in
from outcouple.workflow.stages.files import cached_files, geometry_chain
from outcouple.workflow.study import load_study
from outcouple.workflow.validation.cases import led_values as known
from outcouple.workflow.validation.cases.led_studies import reference_study

Rows = Iterator[dict[str, object]]
PUBLICATION = Path(__file__).parents[1] / "config" / "publication.yaml"


def errors(values: list[float], power: str) -> dict[str, float]:
    """Against the finite reference crystal."""
    relative = np.array(values) / known.CRYSTAL_POWERS[power] - 1
    return {
        f"worst_{power}_error": float(np.abs(relative).max()),
        f"mean_{power}_error": float(relative.mean()),
    }


def reference_crystal(
    cell: float, position: str = "0 nm", count: int | str = 5, **simulation: object
) -> dict:
    return reference_study(
        *known.FLAT_STACKS["film"],
        cell,
        crystal=known.HOLES | {"count": count},
        emitter={"fwhm": "25 nm", "orientation": "x", "positions": [[position, position]]},
        simulation={"error_estimate": False, **simulation},
    )


def solved(study: dict, execution: Execution) -> tuple[object, float]:
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        result = solve_design(design_of(study), Path(folder), execution)
        return result, time.perf_counter() - started


def crystal_run(result: object) -> pd.Series:
    return pd.DataFrame(result.runs).query("structure == 'crystal'").iloc[0]


def time_to_answer() -> Rows:
    """The finite reference crystal on one core: mesh, voxels, and the bulk, flat and crystal runs."""
    wavelengths = [f"{wavelength} nm" for wavelength in known.CRYSTAL_WAVELENGTHS]
    solved(reference_crystal(40, count=1), Execution("cpu", threads=1))  # loads the kernels
    for cell, cell_z in ((20, 20), (12.5, 12.5), (10, 10)):
        study = reference_crystal(cell, wavelengths=wavelengths, cell_z=f"{cell_z} nm")
        result, seconds = solved(study, Execution("cpu", threads=1))
        top = result.crystal.powers["top"][np.searchsorted(result.wavelengths, known.CRYSTAL_WAVELENGTHS)]
        yield {"cell_nm": cell, "cell_z_nm": cell_z, "seconds": seconds, **errors(top, "top")}


def defaults() -> Rows:
    """What other settings than FDTD's own change, for one dipole under 3 × 3 holes at 25 nm."""

    def solve(**simulation: object) -> np.ndarray:
        result, _ = solved(reference_crystal(25, count=3, **simulation), Execution())
        run = crystal_run(result)
        return np.array([result.summary["top"], run.cells * run.steps])

    usual, found = solve(), {"tolerance of 1%": solve(tolerance=0.01)}
    for module, name, value in (
        (grids, "_SIDE_MARGIN", 0.5),
        (grids, "ABSORBER_CELLS", 6),
        (grids, "ABSORBER_CELLS", 16),
        (grids, "_HALF_SPACE_MARGIN", 0.25),
        (grids, "_HALF_SPACE_MARGIN", 1.0),
        (dipole_simulation, "_SHORT_PULSE_BANDWIDTH", 0.0),
    ):
        with mock.patch.object(module, name, value):
            found[f"{name} = {value}"] = solve()
    for name, own in found.items():
        yield {"setting": name, **dict(zip(("top", "work"), (own / usual - 1).tolist(), strict=True))}


def mirror_planes() -> Rows:
    solved(reference_crystal(10), Execution("cuda"))  # loads the kernels
    for count in (5, 9):
        quarter, whole = (
            crystal_run(solved(reference_crystal(10, position, count), Execution("cuda"))[0])
            for position in ("0 nm", "1 nm")
        )
        yield {
            "count": count,
            "quarter_s": quarter.seconds,
            "whole_s": whole.seconds,
            "ratio": whole.seconds / quarter.seconds,
        }


def half_precision() -> Rows:
    for p in ("single", "half"):
        solved(reference_crystal(10, precision=p), Execution("cuda"))  # loads the kernels
    mirror = reference_crystal(10) | {"stack": reference_study(*known.FLAT_STACKS["mirror"], 10)["stack"]}
    cases = {
        "finite": reference_crystal(10),
        "between holes": reference_crystal(10, "200 nm"),
        "on silver": mirror,
    }
    for name, study in cases.items():
        single, half = (
            solved(study | {"simulation": study["simulation"] | {"precision": p}}, Execution("cuda"))[0]
            for p in ("single", "half")
        )
        columns = ("enhancement", "cone_enhancement", "normal_enhancement", "purcell")
        moves = {column: float(half.summary[column] / single.summary[column] - 1) for column in columns}
        seconds = [sum(pd.DataFrame(result.runs).seconds) for result in (single, half)]
        yield {"case": name, **moves, "single_s": seconds[0], "half_s": seconds[1]}


def solve_rates(study: Path, runs: pd.DataFrame) -> Rows:
    """The largest solves of a finished study, beside the benchmark on the same grid."""
    planned = [run for job in plan_design(load_study(study).designs[0]).groups for run in job.runs]
    largest = max(planned, key=lambda run: run.cells)
    alike = runs[runs.cells == largest.cells]
    rate = float((alike.cells * alike.steps).sum() / alike.seconds.sum() / 1e9)
    bench = benchmark(largest.shape, "cuda")["gcells_per_s"]
    yield {
        "grid": largest.shape,
        "runs": len(alike),
        "gcells_per_s": rate,
        "bench": bench,
        "share": rate / bench,
    }


def publication() -> Rows:
    """The command on a finished study, and the rate of that study's solves."""
    with TemporaryDirectory() as folder:
        _, again = (command_seconds("run", PUBLICATION, "--out", folder) for _ in range(2))
        runs = pd.read_csv(next(Path(folder).glob("*/runs.csv")))
    yield {"unchanged_s": again}
    yield from solve_rates(PUBLICATION, runs)


def reference_mesa(width: str, **simulation: object) -> dict:
    sections = known.MESA | {"mesa": known.MESA["mesa"] | {"width": width}}
    return reference_study(*known.MESA_STACK, 20, simulation=simulation, **sections)


def whole_well() -> Rows:
    """The solves of the reference mesa's well at 20 nm, to 1.5%. The kernels are loaded by its flat LED."""
    runs = list(runs_of(plan_design(design_of(reference_mesa("4 um", accuracy="1.5%")))))
    place = next(place for place, run in enumerate(runs) if run.kind == "well")
    with TemporaryDirectory() as folder:
        solve_in(Path(folder), runs[:place], Execution())
        started = time.perf_counter()
        files = solve_in(Path(folder), [runs[place]], Execution())
        seconds, record = time.perf_counter() - started, Record.read(files(runs[place].key))
    yield {
        "seconds": seconds,
        "stepping_s": record.effort.seconds,
        "gcells_per_s": record.effort.gcells_per_s,
        "solves": int(record["solves"]),
        "widest_bar": float(record["excess"]) * runs[place].accuracy,
    }


def lossy_mesa() -> Rows:
    """The rate of an absorbing 4 µm mesa's solves, with all of their monitors, beside the benchmark's."""
    study = reference_mesa("4 um", accuracy="10%", error_estimate=False) | {"materials": known.LOSSY_GAN}
    dipole = {"emitter": study["emitter"] | {"positions": [["0 nm", "0 nm"]], "orientation": "x"}}
    finer = {"simulation": study["simulation"] | {"cell": "10 nm"}}
    for name, own in (
        ("well, 20 nm", study),
        ("dipole, 20 nm", study | dipole),
        ("dipole, 10 nm", study | dipole | finer),
    ):
        run = next(run for run in runs_of(plan_design(design_of(own))) if run.needs)
        with TemporaryDirectory() as folder:
            effort = Record.read(solve_in(Path(folder), [run], Execution())(run.key)).effort
        bench = benchmark(run.shape, "cuda", steps=1000)["gcells_per_s"]
        rate = effort.gcells_per_s
        yield {"case": name, "grid": run.shape, "gcells_per_s": rate, "bench": bench, "share": rate / bench}


def mesa_schemes() -> Rows:
    """Each scheme's rate on the main grid of the first micro-LED, with a dipole on its axis."""
    study = yaml.safe_load(PUBLICATION.with_name("micro_led.yaml").read_bytes())
    del study["sweep"]
    study["emitter"] |= {"positions": [["0 nm", "0 nm"]], "orientation": "x"}
    study["simulation"] |= {"error_estimate": False}
    study["mesa"]["sidewall_angle"] = "0 deg"
    run = next(run for run in runs_of(plan_design(design_of(study))) if run.needs)
    for scheme in ("two-step", "fused", "two-pass"):
        with TemporaryDirectory() as folder:
            effort = Record.read(solve_in(Path(folder), [run], Execution(scheme=scheme))(run.key)).effort
        yield {"scheme": scheme, "grid": run.shape, "gcells_per_s": effort.gcells_per_s}


def large_mesa() -> Rows:
    """A mesa of 10 µm at 20 nm with its error bars, from an empty folder up to its tables."""
    ran = run_study(reference_mesa("10 um"), *UNTIL_TABLES)
    yield ran.times | ran.designs[["extraction", "extraction_error", "converged"]].to_dict("records")[0]


def planning() -> Rows:
    sweep = {
        "crystal.radius": {"from": "80 nm", "to": "158 nm", "step": "2 nm"},
        "crystal.depth": {"from": "100 nm", "to": "220 nm", "step": "5 nm"},
    }
    study = reference_study(*known.FLAT_STACKS["film"], 10, crystal=known.HOLES | {"count": 5})
    with TemporaryDirectory() as folder:
        path = Path(folder) / "thousand.yaml"
        path.write_text(json.dumps(study | {"sweep": sweep}))
        check = command_seconds("check", path, "--out", folder)
        dry_run = command_seconds("run", path, "--out", folder, "--", "--dry-run")
    yield {"designs": 1000, "check_s": check, "dry_run_s": dry_run}


def flat_sweep() -> Rows:
    """500 flat LEDs on silver, from an empty folder up to their tables."""
    study = {
        "materials": {"GaN": {"n": 2.45, "k": 0.002}},
        "stack": [
            {"material": "Ag"},
            {"name": "film", "material": "GaN", "thickness": "500 nm"},
            {"material": "ITO", "thickness": "60 nm"},
            {"material": "air"},
        ],
        "emitter": {"depth": "200 nm", "wavelength": "460 nm", "fwhm": "25 nm"},
        "sweep": {
            "stack.film.thickness": {"from": "500 nm", "to": "980 nm", "step": "20 nm"},
            "emitter.depth": {"from": "200 nm", "to": "390 nm", "step": "10 nm"},
        },
    }
    ran = run_study(study, *UNTIL_TABLES)
    yield {"designs": len(ran.designs), "seconds": ran.seconds}


def voxels() -> Rows:
    """Meshing and voxelizing 25 × 25 holes at 10 nm."""
    for lattice in ("square", "hexagonal"):
        study = reference_crystal(10, count=25)
        study["crystal"] = study["crystal"] | {"lattice": lattice}
        (job,) = {group.needs for group in plan_design(design_of(study)).groups if group.needs}
        with TemporaryDirectory() as folder:
            files, started = cached_files(Cache(Path(folder)), geometry=job), time.perf_counter()
            for file in geometry_chain(job):
                file.write(files, files(file.key))
            yield {"lattice": lattice, "cells": job.cells, "seconds": time.perf_counter() - started}


def infinite_crystal() -> Rows:
    """The infinite reference design with its error bar: at 10 nm on a GPU, or else at 20 nm."""
    crystal, cell = known.HOLES | {"count": "infinite"}, 10 if find_gpus() else 20
    study = reference_study(
        *known.FLAT_STACKS["film"],
        cell,
        emitter={"fwhm": "25 nm"},
        crystal=crystal,
        materials=known.LOSSY_GAN,
    )
    result, seconds = solved(study, Execution())
    batch = pd.DataFrame(result.runs).nlargest(1, "cells").iloc[0]
    answer = {key: float(result.summary[key]) for key in ("enhancement", "enhancement_error")}
    yield {"cell_nm": cell, "seconds": seconds, "batch_gcells_per_s": float(batch.gcells_per_s), **answer}
