"""The optimiser on the reference search, beside even samples at the same budget: for a GPU.

    python benchmarks/search.py [SEEDS]

A search whose one round is its whole budget only explores, on Sobol points, which beat random ones.
"""

import json
import sys

from waiting import command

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

if __name__ == "__main__":
    for method, settings in (("optimiser", {}), ("even samples", {"round": DESIGNS})):
        for seed in range(int(sys.argv[1]) if sys.argv[1:] else 10):
            times, designs = command(
                STUDY | {"optimize": {"vary": RANGES, "designs": DESIGNS, "seed": seed, **settings}}
            )
            best = designs.set_index("rank").loc[1]
            row = {"method": method, "seed": seed, "design": best.design, "of_the_best": best.top / BEST}
            print(json.dumps(row | times), flush=True)
