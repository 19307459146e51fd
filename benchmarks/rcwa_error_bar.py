"""Do RCWA's error bars hold the truth? `python benchmarks/rcwa_error_bar.py FOLDER [PROCESSES]`, for a GPU.

Seeded random designs are solved as studies, until 100 have had the default accuracy. One whose pilot solve
shows sharp lines or a slow series would need minutes for its truth: it is solved to 5%, and counted apart.
The truth is a solve of other samples, to a third of the bar that the design got; its own error only adds
misses. The truths take ten times as long, so they are kept in rcwa_truths.csv, by their studies' contents:
drop its rows if the physics changes. FOLDER keeps the runs and a row for each seed, so a trial resumes.
"""

import json
import multiprocessing
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from outcouple.solver import Execution, rcwa, resolve_backend
from outcouple.solver.rcwa import convergence
from outcouple.workflow.cache.store import content_key
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.pipeline.in_process import design_of, solve_design
from outcouple.workflow.validation.cases import crystal_values as known

DESIGNS, DEFAULT, LOOSE = 100, 0.01, 0.05
PILOT, MOST_PILOT_SAMPLES = 0.03, 12_000
FINER, LEAST_FINER = 3, 2  # what is asked of a truth, and what it must have for its design to count
FINEST, MOST_WORK = 0.0015, 5e13  # of a truth: an accuracy, and multiplications
TRUTHS = Path(__file__).with_name("rcwa_truths.csv")
COLUMNS = ("enhancement", "top", "extraction", "purcell", "bottom", "cone")


def random_design(seed: int) -> dict:
    rng = np.random.default_rng([2026, seed])

    def one_of(*choices: object) -> object:
        return choices[rng.integers(len(choices))]

    def log_uniform(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    wavelength, n = one_of((275, 2.6), (450, 2.47), (450, 2.47), (530, 2.4), (630, 3.2), (560, 1.8))
    period, depth = wavelength / n * rng.uniform(0.9, 2.4), wavelength * rng.uniform(0.1, 0.5)
    crystal = {
        "lattice": one_of("square", "hexagonal"),
        "shape": one_of("holes", "holes", "pillars"),
        "period": round(period),
        "radius": round(period * rng.uniform(0.2, 0.4)),
        "depth": round(depth),
    }
    well = depth + wavelength * rng.uniform(0.08, 0.5)
    kind = one_of(*["plain"] * 6, "tapered", "filled", "buried", "well inside")
    if kind == "tapered":
        crystal["sidewall_angle"] = f"{np.degrees(np.arctan(0.08 * period / depth)):.1f} deg"
    elif kind == "filled":
        crystal["fill"] = "sapphire"
    elif kind == "buried":
        crystal, well = crystal | {"top": round(well), "fill": "resin"}, well * rng.uniform(0.3, 0.7)
    elif kind == "well inside":
        well = depth * rng.uniform(0.3, 0.7)
    film = max(well, crystal.get("top", 0) + depth) + wavelength * log_uniform(0.15, 8)
    below = one_of(
        [known.SAPPHIRE],
        [known.SAPPHIRE],
        [known.SILVER],
        [known.AIR, known.WAFER],
        [known.SILVER, known.WAFER],
    )
    emitter = {
        "depth": round(well),
        "wavelength": wavelength,
        "fwhm": one_of(None, *(round(share * wavelength) for share in (0.02, 0.04, 0.05, 0.05, 0.06, 0.08))),
        "orientation": one_of("in-plane", "in-plane", "isotropic", {"vertical": 0.7}),
    }
    stack = [*below, ("film", round(film)), one_of(known.AIR, known.AIR, known.RESIN)]
    return known.crystal_study(n + 1j * round(log_uniform(5e-4, 1e-2), 5), stack, crystal, emitter)


def budget_of(study: dict, accuracy: float, seed: int) -> rcwa.CrystalBudget:
    run = plan_design(design_of(study)).crystal
    hardware = rcwa.Hardware(resolve_backend("auto"))
    found = rcwa.crystal_budget(
        run.cell.crystal, run.wells, run.spectrum, accuracy, hardware=hardware, seed=seed
    )
    hardware.release()
    return found


def truth(study: dict, accuracy: float, folder: Path) -> dict[str, float]:
    limits = {"_MOST_COST": MOST_WORK / convergence.effort(accuracy), "_MOST_SAMPLES": 0}
    with mock.patch.multiple(convergence, **limits):
        budget = budget_of(study, accuracy, seed=1)
    flat = design_of(study | {"crystal": None, "simulation": {"accuracy": DEFAULT / 30}})
    powers = {name: float(getattr(budget.powers, name)) for name in ("top", "purcell", "bottom")}
    return powers | {
        "cone": float(budget.powers.cone[29]),
        "extraction": powers["top"] / powers["purcell"],
        "enhancement": powers["top"] / solve_design(flat, folder, Execution()).summary["top"],
        "top_bar": float(budget.bar("top")),
        "accuracy": accuracy,
    }


def stored_truths() -> pd.DataFrame:
    """The last of a study's rows is its finest."""
    return pd.read_csv(TRUTHS, dtype={"study": str}).groupby("study").last()


def is_quick(study: dict) -> bool:
    pilot = budget_of(study, PILOT, seed=2)
    return pilot.samples <= MOST_PILOT_SAMPLES and pilot.outcome == "settled"


def compared(folder: Path, seed: int) -> dict[str, object]:
    study = random_design(seed)
    key, stored = content_key(study), stored_truths()
    is_default = stored.accuracy[key] <= DEFAULT / FINER if key in stored.index else is_quick(study)
    accuracy = DEFAULT if is_default else LOOSE
    design = design_of(study | {"simulation": {"engine": "rcwa", "accuracy": accuracy}})
    found = solve_design(design, folder, Execution()).summary
    bar = max(found[f"{name}_error"] / found[name] for name in ("top", "extraction"))
    wanted = max(min(bar, accuracy) / FINER, FINEST)
    if key not in stored.index or (
        stored.top_bar[key] * LEAST_FINER > found["top_error"] and stored.accuracy[key] > 1.2 * wanted
    ):
        new = pd.DataFrame([truth(study, wanted, folder)], index=[key])[stored.columns]
        new.to_csv(TRUTHS, mode="a", header=False, float_format="%.6g")
    true = stored_truths().loc[key]
    row = {"seed": seed, "accuracy": accuracy, "converged": bool(found["converged"])}
    row["finer_by"] = found["top_error"] / true["top_bar"]
    for column in (column for column in COLUMNS if true[column] > 0):
        row[column] = abs(found[column] - true[column]) / found[f"{column}_error"]
    return row


def stored_row(folder: Path, seed: int) -> dict[str, object]:
    if not (path := folder / f"{seed}.json").exists():
        path.write_text(json.dumps(compared(folder, seed)))
    return json.loads(path.read_bytes())


def report(table: pd.DataFrame) -> None:
    costly = table[table.finer_by < LEAST_FINER]
    print(
        f"{len(costly)} designs are left out, as their truths are not fine enough. "
        f"{sum(costly.top > 1)} of them are over a bar from those in top."
    )
    for accuracy, designs in table[table.finer_by >= LEAST_FINER].groupby("accuracy"):
        print(
            f"{len(designs)} designs at {accuracy:.0%}, of which {designs.converged.sum()} converged. "
            f"The truth's bar is {designs.finer_by.median():.1f} times smaller."
        )
        for column in COLUMNS:
            own = designs[column].dropna()
            print(
                f"  {column}: the bar holds {(own <= 1).sum()} of {len(own)}, is typically "
                f"{1 / own.median():.1f} times the error, and is missed at worst {own.max():.1f} times"
            )


def main(folder: Path, processes: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows: list[dict] = []
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        while missing := DESIGNS - sum(
            row["accuracy"] == DEFAULT and row["finer_by"] >= LEAST_FINER for row in rows
        ):
            rows += pool.map(partial(stored_row, folder), range(len(rows), len(rows) + missing), 1)
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)
