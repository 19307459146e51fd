"""Do FDTD's error bars hold the truth? `python benchmarks/error_bar.py FOLDER [SEED...]`, for a GPU.

Seeded random designs are solved at their defaults, but for the cell. An infinite crystal's truth is RCWA's.
A finite device's is extrapolated from cells 1.5 and 3 times smaller, and corrected to denser positions.
The truths take most of the time, so they are kept in fdtd_truths.csv, by their studies' contents: drop its
rows if the physics changes. FOLDER keeps the runs, and a row for each seed; the report is of all rows there.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from outcouple.solver import Execution
from outcouple.workflow.cache.store import content_key
from outcouple.workflow.pipeline.in_process import design_of, solve_design
from outcouple.workflow.validation.cases import crystal_values as known

DESIGNS = 40
KINDS = ("infinite crystal", "cell of a crystal", "one dipole", "mesa")
VARIANTS = ("plain", "mirror", "taper")
COLUMNS = ("enhancement", "top", "extraction", "purcell", "cone", "bottom")
TRUE_ACCURACY, DENSE_SAMPLES, DENSE_ACCURACY = 0.005, 12, 0.003
TRUTHS = Path(__file__).with_name("fdtd_truths.csv")


def kind_of(seed: int) -> tuple[str, str]:
    return KINDS[seed % len(KINDS)], VARIANTS[seed % len(VARIANTS)]


def random_design(seed: int) -> tuple[dict, float]:
    """The study, and its cell."""
    rng, (kind, variant) = np.random.default_rng([2027, seed]), kind_of(seed)

    def one_of(*choices: object) -> object:
        return choices[rng.integers(len(choices))]

    wavelength, n = one_of((450, 2.47), (450, 2.47), (530, 2.4), (275, 2.6), (560, 1.8))
    inside = wavelength / n
    period, depth = inside * rng.uniform(1.1, 2.0), inside * rng.uniform(0.4, 1.1)
    well = depth * rng.uniform(0.3, 0.7) if kind == "mesa" else depth + inside * rng.uniform(0.2, 0.7)
    film = max(well, depth) + inside * rng.uniform(0.3, 1.0)
    slope = {"sidewall_angle": f"{np.degrees(np.arctan(0.1 * period / depth)):.1f} deg"}
    slope = slope if variant == "taper" else {}
    crystal = {
        "lattice": one_of("square", "square", "hexagonal"),
        "shape": one_of("holes", "holes", "pillars"),
        "period": round(period),
        "radius": round(period * rng.uniform(0.22, 0.36)),
        "depth": round(depth),
    }
    emitter = {
        "depth": round(well),
        "wavelength": wavelength,
        "fwhm": round(wavelength * rng.uniform(0.03, 0.07)),
        "orientation": one_of("in-plane", "in-plane", "isotropic"),
    }
    stack = [known.SILVER if variant == "mirror" else known.SAPPHIRE, ("film", round(film))]
    k = round(rng.uniform(0.002, 0.01), 4) if kind == "infinite crystal" else one_of(0, 0, 0.003)
    above = one_of(known.AIR, known.AIR, known.RESIN)
    study = known.crystal_study(n + 1j * k, [*stack, above], crystal | slope, emitter)
    if kind == "mesa":
        sizes = {"width": f"{inside * rng.uniform(2, 4):.0f} nm", "depth": f"{depth:.0f} nm"}
        study |= {"crystal": None, "mesa": {"shape": one_of("round", "square"), **sizes, **slope}}
    elif kind != "infinite crystal":
        study["crystal"]["count"] = one_of(2, 3, 4)
    if kind == "one dipole":
        study["emitter"] |= {"positions": [[f"{period * rng.uniform(0, 0.5):.0f} nm", "0 nm"]]}
    # The default cell is 18 to a wavelength in GaN, and a quick look 9. A finer truth would take hours.
    return study, round(inside / rng.uniform(9, 19 if kind == "infinite crystal" else 12), 1)


def solved(folder: Path, study: dict, **simulation: object) -> pd.Series:
    return pd.Series(solve_design(design_of(study | {"simulation": simulation}), folder, Execution()).summary)


def truth(folder: Path, study: dict, kind: str, cell: float) -> pd.Series:
    if kind == "infinite crystal":
        return solved(folder, study, engine="rcwa", accuracy=TRUE_ACCURACY)

    def on_grid(finer: float, samples: int = 4, accuracy: float = 0.01) -> pd.Series:
        own = study | {"emitter": study["emitter"] | {"samples": 1 if kind == "mesa" else samples}}
        settings = {"cell": f"{cell / finer:.3f} nm", "accuracy": accuracy, "error_estimate": False}
        return solved(folder, own, **settings)[list(COLUMNS)].astype(float)

    fine, half = on_grid(3), on_grid(1.5)
    return (fine + (fine - half) / 3) * on_grid(1, DENSE_SAMPLES, DENSE_ACCURACY) / on_grid(1)


def stored_truth(folder: Path, study: dict, kind: str, cell: float) -> pd.Series:
    key, stored = content_key(study), pd.read_csv(TRUTHS, dtype={"study": str}).groupby("study").last()
    if key in stored.index:
        return stored.loc[key]
    true = truth(folder, study, kind, cell)[stored.columns].astype(float)
    true.to_frame(key).T.to_csv(TRUTHS, mode="a", header=False, float_format="%.6g")
    return true


def compared(folder: Path, seed: int) -> dict[str, object]:
    (study, cell), (kind, variant) = random_design(seed), kind_of(seed)
    found = solved(folder, study, engine="fdtd", cell=f"{cell} nm")
    true = stored_truth(folder, study, kind, cell)
    row = {"seed": seed, "kind": kind, "variant": variant, "converged": bool(found.converged)}
    return row | {
        column: abs(found[column] - true[column]) / found[f"{column}_error"]
        for column in COLUMNS
        if true[column] > 0
    }


def report(table: pd.DataFrame) -> None:
    print(f"{len(table)} designs, of which {table.converged.sum()} converged.")
    groups = {column: table[column] for column in COLUMNS if column in table}
    for key in ("kind", "variant"):
        groups |= {name: own.filter(COLUMNS).stack() for name, own in table.groupby(key)}
    for name, errors in groups.items():
        own = errors.dropna()
        print(
            f"  {name}: the bar holds {(own <= 1).sum()} of {len(own)}, and is typically "
            f"{1 / own.median():.1f} times the error. The worst error is {own.max():.1f} bars"
        )


def main(folder: Path, seeds: list[int]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (folder / f"{seed}.json").write_text(json.dumps(compared(folder / str(seed), seed)))
    report(pd.DataFrame(json.loads(path.read_bytes()) for path in folder.glob("*.json")))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(seed) for seed in sys.argv[2:]] or list(range(DESIGNS)))
