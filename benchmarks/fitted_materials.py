"""FDTD with fitted materials against the planar engine, for records of the refractiveindex.info database.

    python benchmarks/fitted_materials.py DATABASE FOLDER [COUNT]

DATABASE holds its .yml files, at any depth. The records are drawn in turn from each form of table and
formula. Each is a layer under a film, and a dielectric also holds the well. Runs are kept in FOLDER.
"""

import json
import math
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np

from outcouple.solver import Execution, SolverError
from outcouple.workflow.optical_data.dispersion import read_dispersion
from outcouple.workflow.pipeline.in_process import solve_design
from outcouple.workflow.readers.text import DataError
from outcouple.workflow.study import SpecError, StudyError, load_study

SHORTEST_NM, LONGEST_NM, WIDTH = 300, 1600, 0.06
CELLS_A_WAVELENGTH = 16


def records(database: Path) -> Iterator[tuple[str, Path, float, complex]]:
    """The form, the file, a wavelength in its range, and the index there."""
    draws, forms = random.Random(0), defaultdict(list)
    files = sorted(database.rglob("*.yml"))
    for path in draws.sample(files, len(files)):
        forms[" + ".join(re.findall(r"type: *([a-z]+ \w+)", path.read_text(encoding="utf-8")))].append(path)

    def usable(form: str) -> Iterator[tuple[str, Path, float, complex]]:
        for path in forms[form]:
            try:
                data = read_dispersion(path, None)
            except DataError:
                continue
            low, high = max(data.range_nm[0] * 1.11, SHORTEST_NM), min(data.range_nm[1] / 1.1, LONGEST_NM)
            if low < high:
                # Short wavelengths are favoured, since band edges are there.
                wavelength = round(low * (high / low) ** draws.random() ** 2)
                yield form, path, wavelength, complex(data.index(np.array([wavelength]))[0])

    # Tables of n and k are the hardest to fit, so they get several turns.
    tables = usable("tabulated nk")
    turns = zip_longest(*[tables] * 8, *(usable(form) for form in sorted(forms) if form != "tabulated nk"))
    return filter(None, chain.from_iterable(turns))


def study_of(path: Path, wavelength: float, index: complex, engine: str) -> dict[str, object]:
    is_host = index.real > 1 and index.imag <= 0.05
    cell = wavelength / CELLS_A_WAVELENGTH / max(2.0, index.real)
    # Along z, the field's decay in a metal must be resolved too.
    cell_z = min(cell / 1.5, wavelength / (4 * math.pi * max(index.imag, 1e-9)))
    return {
        "materials": {"record": {"file": str(path.resolve())}, "film": {"n": 2.0}, "below": {"n": 1.5}},
        "stack": [
            {"material": "below"},
            {"material": "record", "thickness": f"{0.2 * wavelength:.0f} nm"},
            {"material": "film", "thickness": f"{0.25 * wavelength:.0f} nm"},
            {"material": "air"},
        ],
        "emitter": {
            "depth": f"{(0.35 if is_host else 0.125) * wavelength:.0f} nm",
            "wavelength": f"{wavelength} nm",
            "fwhm": f"{WIDTH * wavelength:.1f} nm",
        },
        "simulation": {"engine": engine, "cell": f"{cell:.2f} nm", "cell_z": f"{cell_z:.2f} nm"},
    }


def main(database: Path, folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    outcomes, errors = Counter[str](), []
    for form, path, wavelength, index in islice(records(database), count):
        label, summaries = f"{path.parent.name}/{path.stem} ({form}), {wavelength} nm, {index:.3g}", []
        try:
            for engine in ("planar", "fdtd"):
                (folder / "study.yaml").write_text(json.dumps(study_of(path, wavelength, index, engine)))
                design = load_study(folder / "study.yaml").designs[0]
                summaries.append(solve_design(design, folder, Execution()).summary)
        except (StudyError, SpecError, SolverError) as error:
            outcomes["failed" if isinstance(error, SolverError) else "refused"] += 1
            print(f"{label}: {error}", flush=True)
            continue
        exact, ours = summaries
        off = [ours[name] / exact[name] - 1 for name in ("purcell", "top")]
        outcomes["converged" if ours["converged"] else "marked"] += 1
        errors += [np.abs(off)] * ours["converged"]
        print(f"{label}: purcell {off[0]:+.1%}, top {off[1]:+.1%}. {ours['warnings']}", flush=True)
    print(dict(outcomes))
    for name, own in zip(("purcell", "top"), np.transpose(errors), strict=True):
        print(f"{name} of the converged: median {np.median(own):.1%}, worst {own.max():.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 50)
