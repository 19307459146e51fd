"""Does the error bar hold the true enhancement? For a GPU. Name cases to run only those.

The truth is a much finer solve: smaller cells, extrapolated, and corrected to denser positions or angles.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from outcouple.solver import Execution
from outcouple.workflow.pipeline.in_process import design_of, solve_design
from outcouple.workflow.validation.cases.led_studies import reference_study
from outcouple.workflow.validation.cases.led_values import FLAT_STACKS, HOLES, LOSSY_GAN

PARTS = ("grid_error", "positions_error", "sampling_error", "stop_error")
UNDER = {"orientation": "x", "positions": [["0 nm", "0 nm"]]}
BETWEEN = {"orientation": "x", "positions": [["200 nm", "0 nm"]]}
# The stack, the crystal, the emitter, and the cell of the truth.
CASES: dict[str, tuple[str, dict[str, Any], dict[str, Any], float]] = {
    "under": ("film", {"count": 5}, UNDER, 5),
    "between": ("film", {"count": 3}, BETWEEN, 5),
    "mirror": ("mirror", {"count": 3}, UNDER, 5),
    "tapered": ("film", {"count": 3, "sidewall_angle": "15 deg"}, UNDER, 5),
    "averaged": ("film", {"count": 3}, {}, 10),
    "etched": ("film", {"count": 3, "depth": "400 nm"}, {}, 10),
    "infinite": ("film", {"count": "infinite"}, {}, 10),
}


def summary(folder: Path, name: str, cell: float, dense: bool = False) -> dict[str, Any]:
    stack, crystal, emitter, _ = CASES[name]
    infinite = crystal["count"] == "infinite"
    study = reference_study(
        *FLAT_STACKS[stack],
        cell,
        crystal=HOLES | crystal,
        materials=LOSSY_GAN if infinite else {},
        emitter={"fwhm": "25 nm", "samples": 1 if infinite else 8 if dense else 4, **emitter},
        simulation={"error_estimate": not dense, "angles": 28 if dense else None},
    )
    return solve_design(design_of(study), folder, Execution()).summary


def main() -> None:
    print("case, cell_nm, enhancement, extrapolated, truth, true_error, error_bar,", ", ".join(PARTS))
    with TemporaryDirectory() as text:
        folder = Path(text)
        for name in sys.argv[1:] or CASES:
            finest = CASES[name][-1]
            coarse, best = summary(folder, name, 20), summary(folder, name, finest)
            halved = summary(folder, name, 2 * finest)["enhancement"]
            truth = best["enhancement"] + (best["enhancement"] - halved) / 3
            truth *= summary(folder, name, 20, dense=True)["enhancement"] / coarse["enhancement"]
            for cell, row in ((20, coarse), (10, summary(folder, name, 10))):
                values = [
                    row["enhancement"],
                    row["enhancement_extrapolated"],
                    truth,
                    row["enhancement"] - truth,
                ]
                values += [row[part] for part in ("enhancement_error", *PARTS)]
                print(f'"{name}", {cell},', ", ".join(f"{value:.4f}" for value in values), flush=True)


if __name__ == "__main__":
    main()
