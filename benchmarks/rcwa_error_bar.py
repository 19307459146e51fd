"""Do RCWA's error bars hold the truth? `python benchmarks/rcwa_error_bar.py FOLDER [PROCESSES]`, for a GPU.

Seeded random designs are solved as studies at the default accuracy. The truth of each is a solve of other
samples to a third of that, whose own error only adds misses. The truths take ten times as long, so they are
kept in rcwa_truths.csv, by their studies' contents: drop its rows if the physics changes.
FOLDER keeps the rest.
"""

import multiprocessing
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from outcouple.solver import Execution, rcwa, resolve_backend
from outcouple.workflow.cache.store import content_key
from outcouple.workflow.enhancement.plan import plan_design
from outcouple.workflow.pipeline.in_process import design_of, solve_design
from outcouple.workflow.validation.cases import crystal_values as known

DESIGNS, FINE = 100, 0.01 / 3
MOST_SAMPLES = 100_000  # a design that takes more is passed over, since its truth would take minutes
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


def truth(study: dict, folder: Path) -> dict[str, float]:
    run = plan_design(design_of(study)).crystal
    hardware = rcwa.Hardware(resolve_backend("auto"))
    budget = rcwa.crystal_budget(run.cell.crystal, run.wells, run.spectrum, FINE, hardware=hardware, seed=1)
    hardware.release()
    flat = design_of(study | {"crystal": None, "simulation": {"accuracy": FINE / 10}})
    powers = {name: float(getattr(budget.powers, name)) for name in ("top", "purcell", "bottom")}
    return powers | {
        "cone": float(budget.powers.cone[29]),
        "extraction": powers["top"] / powers["purcell"],
        "enhancement": powers["top"] / solve_design(flat, folder, Execution()).summary["top"],
        "top_bar": float(budget.bar("top")),
    }


def stored_truths() -> pd.DataFrame:
    return pd.read_csv(TRUTHS, dtype={"study": str}).set_index("study")


def compared(folder: Path, seed: int) -> dict[str, object] | None:
    study = random_design(seed)
    result = solve_design(design_of(study), folder, Execution())
    if pd.DataFrame(result.runs).steps.max() > MOST_SAMPLES:
        return None
    if (key := content_key(study)) not in stored_truths().index:
        new = pd.DataFrame([truth(study, folder)], index=[key])[stored_truths().columns]
        new.to_csv(TRUTHS, mode="a", header=False, float_format="%.6g")
    true, found = stored_truths().loc[key], result.summary
    row = {"seed": seed, "converged": found["converged"], "finer_by": found["top_error"] / true["top_bar"]}
    for column in (column for column in COLUMNS if true[column] > 0):
        row[column] = abs(found[column] - true[column]) / found[f"{column}_error"]
    return row


def main(folder: Path, processes: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows, seeds = [], range(0)
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        while len(rows) < DESIGNS:
            seeds = range(seeds.stop, seeds.stop + DESIGNS - len(rows))
            rows += filter(None, pool.map(partial(compared, folder), seeds, chunksize=1))
    table = pd.DataFrame(rows)
    print(f"{seeds.stop - DESIGNS} designs were passed over.")
    table.to_csv(folder / "errors_over_bars.csv", index=False)
    print(
        f"{table.converged.sum()} converged. The truth's bar is {table.finer_by.median():.1f} times smaller."
    )
    for column in COLUMNS:
        own = table[column].dropna()
        print(
            f"{column}: the bar holds {(own <= 1).sum()} of {len(own)}, is typically {1 / own.median():.1f} "
            f"times the error, and is missed at worst {own.max():.1f} times"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)
