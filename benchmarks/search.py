"""The optimiser on the reference search, beside random search at the same budget: for a GPU.

python benchmarks/search.py command SEED...      the whole command, timed
python benchmarks/search.py optimiser SEED...    the same designs, solved in this process
python benchmarks/search.py random SEED...
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from waiting import command

from outcouple.solver import Execution
from outcouple.workflow.pipeline.in_process import solve_design
from outcouple.workflow.search.campaign import Campaign
from outcouple.workflow.study import Design, Study, load_study
from outcouple.workflow.study.variation import design_at, simulated

BEST = 0.4266  # `top`, from a grid of 630 designs by another RCWA, refined round its best
DESIGNS = 150
STUDY = {
    "name": "search",
    "materials": {
        "GaN": {"n": 2.47, "k": 0.002},
        "silver": {"drude": {"eps_inf": 3.7, "plasma": "9.1 eV", "damping": "0.05 eV"}},
    },
    "stack": [{"material": "silver"}, {"material": "GaN", "thickness": "700 nm"}, {"material": "air"}],
    "crystal": {"lattice": "hexagonal", "count": "infinite"},
    "emitter": {"depth": "595 nm", "wavelength": "450 nm", "fwhm": "25 nm"},
}
RANGES = {
    "crystal.period": {"from": "200 nm", "to": "600 nm"},
    "crystal.fill_factor": {"from": 0.15, "to": 0.6},
    "crystal.depth": {"from": "60 nm", "to": "300 nm"},
}


class Bench:
    """Every design in these ranges can be built and solved."""

    def __init__(self, folder: Path, seed: int) -> None:
        (path := folder / "search.yaml").write_text(json.dumps(_study(seed)))
        self.folder, self.rows = folder, {}
        self.study: Study = load_study(path)

    def refusal(self, design: Design) -> None:
        return None

    def remembered(self, designs: list[Design], settings: object, find: Callable[[], object]) -> object:
        return find()

    def summary(self, design: Design) -> dict:
        if design.name not in self.rows:
            result = solve_design(design, self.folder, Execution())
            self.rows[design.name] = result.summary | {"objective": result.objective}
        return self.rows[design.name]


def _study(seed: int) -> dict:
    return STUDY | {"objective": "top", "optimize": {"vary": RANGES, "designs": DESIGNS, "seed": seed}}


def by_command(seed: int, _: Path) -> dict:
    times, designs = command(_study(seed))
    best = designs.set_index("rank").loc[1]
    return {"design": best.design, "top": best.top, "seconds": times["seconds"]}


def by_optimiser(seed: int, folder: Path) -> dict:
    bench = Bench(folder, seed)
    campaign = Campaign(bench.study, bench)
    rounds = len(list(campaign.rounds()))
    winner, values = campaign.findings.winner, [own.value for own in campaign.findings.tried]
    near = next((count for count, value in enumerate(values, 1) if value > 0.98 * BEST), None)
    return {"design": winner, "top": bench.rows[winner]["top"], "rounds": rounds, "first_within_2%": near}


def at_random(seed: int, folder: Path) -> dict:
    """At the search's accuracy. The best is solved again, as a winner is."""
    bench = Bench(folder, seed)
    start, search = bench.study.designs[0], bench.study.search
    points = np.random.default_rng(seed).random((DESIGNS, len(RANGES))).tolist()
    designs = [design_at(start, search.axes, point) for point in points]
    best = max(
        designs, key=lambda own: bench.summary(simulated(own, accuracy=search.optimize.accuracy))["top"]
    )
    return {"design": best.name, "top": bench.summary(simulated(best, "_again", seed=1))["top"]}


if __name__ == "__main__":
    method = {"command": by_command, "optimiser": by_optimiser, "random": at_random}[sys.argv[1]]
    for seed in map(int, sys.argv[2:]):
        with TemporaryDirectory() as folder:
            row = method(seed, Path(folder))
        print(
            json.dumps({"method": sys.argv[1], "seed": seed, **row, "of_the_best": row["top"] / BEST}),
            flush=True,
        )
