"""Timings of the RCWA engine: whole solves, whole commands, and samples beside FMMAX."""

import importlib.util
import time

import numpy as np
from command import UNTIL_TABLES, run_study
from studies import Rows, crystal_run, solved

from outcouple.solver import Execution, find_gpus, rcwa
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.pipeline.in_process import design_of
from outcouple.workflow.validation.cases import crystal_values as known
from outcouple.workflow.validation.cases import shape_values

STUDIES = {name: study for name, (study, _, _) in known.REAL_LEDS.items()}
THICK = STUDIES["thick"]


def _timed(study: dict) -> dict[str, object]:
    result = solved(study, Execution())[0]
    run, answer = crystal_run(result), result.summary
    return {"solve_s": run.seconds, "samples": int(run.steps)} | {
        key: float(answer[key]) for key in ("top", "top_error", "enhancement", "enhancement_error")
    }


def _to_tables(study: dict) -> dict[str, object]:
    seconds, designs, runs = run_study(study, *UNTIL_TABLES)
    return {
        "command_s": seconds,
        "solve_s": float(runs.query("structure == 'crystal'").seconds.sum()),
        "converged": f"{designs.converged.sum()} of {len(designs)}",
    }


def rcwa_references() -> Rows:
    for name, study in (STUDIES | {f"lossless, {key}": own for key, own in known.LOSSLESS.items()}).items():
        _timed(study | {"simulation": {"accuracy": "20%"}})  # compiles the kernels
        yield {"study": name, **_timed(study)}


def rcwa_thickness() -> Rows:
    """The film of `thick`, and then the wafer of `wafer`."""
    for name, sizes in (("thick", ("1 um", "4 um", "16 um", "40 um")), ("wafer", ("150 um", "5 mm"))):
        for size in sizes:
            first, layer, *others = STUDIES[name]["stack"]
            stack = [first, layer | {"thickness": size}, *others]
            yield {"study": name, "thickness": size, **_timed(STUDIES[name] | {"stack": stack})}


def rcwa_command() -> Rows:
    """`thick`, from an empty folder up to its tables. On a GPU, a first run compiles the kernels."""
    for name in ("first", "warm") if find_gpus() else ("warm",):
        yield {"run": name, **_to_tables(THICK)}


def rcwa_sweep() -> Rows:
    sweep = {
        "crystal.period": {"from": "320 nm", "to": "500 nm", "count": 10},
        "crystal.radius": {"from": "60 nm", "to": "150 nm", "count": 10},
    }
    yield _to_tables(THICK | {"sweep": sweep})


def fmmax(counts: tuple[int, ...] = (61, 101), samples: int = 256) -> Rows:
    """Random wavelengths and directions of `thin`. Each code takes batches of a size that suits it."""
    if not importlib.util.find_spec("fmmax"):
        return
    from peer_fmmax import THIN, intensities

    run, rng = plan_design(design_of(STUDIES["thin"])).crystal, np.random.default_rng(0)
    wavelengths, theta, phi = rng.uniform((440, 0, 0), (480, 1.4, np.pi / 4), (64 * samples, 3)).T
    bloch = (2 * np.pi / wavelengths * np.sin(theta))[:, None] * np.column_stack([np.cos(phi), np.sin(phi)])
    hardware, few = rcwa.Hardware("cuda" if find_gpus() else "cpu"), slice(samples)
    for count in counts:
        theirs, orders, their_rate = intensities(THIN, count, wavelengths[few], theta[few], phi[few])
        solver = rcwa.BlochSolver(run.cell.crystal, run.wells, orders, run.band, hardware)
        solver.solve(wavelengths, bloch)
        started = time.perf_counter()
        solver.solve(wavelengths, bloch)
        rate = len(bloch) / (time.perf_counter() - started)
        ours = rcwa.radiant_intensity(solver, wavelengths[few], *np.degrees([theta[few], phi[few]])).sum(
            axis=1
        )
        yield {
            "orders": [solver.orders, orders],
            "outcouple_per_s": rate,
            "fmmax_per_s": their_rate,
            "ratio": rate / their_rate,
            "median_difference": float(np.median(abs(ours / theirs - 1))),
        }


def fmmax_grating(counts: tuple[int, ...] = (61, 121), samples: int = 100) -> Rows:
    """Random wavelengths and directions of the grating of `led-shapes`. FMMAX has 61 orders across it."""
    if not importlib.util.find_spec("fmmax"):
        return
    from peer_fmmax import GRATING, intensities

    run, rng = (
        plan_design(design_of(shape_values.ON_BOTH_ENGINES["grating"])).crystal,
        np.random.default_rng(0),
    )
    wavelengths, theta, phi = rng.uniform((440, 0, 0), (480, 1.4, np.pi / 2), (samples, 3)).T
    theirs = intensities(GRATING, 61, wavelengths, theta, phi)[0]
    for count in counts:
        solver = rcwa.BlochSolver(run.cell.crystal, run.wells, count, run.band)
        ours = rcwa.radiant_intensity(solver, wavelengths, *np.degrees([theta, phi])).sum(axis=1)
        yield {
            "orders": solver.orders,
            "median_difference": float(np.median(abs(ours / theirs - 1))),
            "largest_difference": float(np.max(abs(ours / theirs - 1))),
            "difference_of_the_means": float(ours.mean() / theirs.mean() - 1),
        }
