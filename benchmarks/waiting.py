"""What a user waits for beside the stepping: a command's other work, and the library's materials."""

import pandas as pd
import yaml
from command import UNTIL_TABLES, run_study
from studies import PUBLICATION, Rows, reference_mesa, solved

from outcouple.solver import Execution, find_gpus

CONSTANTS = {"GaN": {"n": 2.48}, "sapphire": {"n": 1.78}}


def one_design(cell: str, count: int | str = 7, **simulation: object) -> dict:
    """The middle of config/publication.yaml's sweep."""
    study = yaml.safe_load(PUBLICATION.read_text())
    del study["sweep"]
    study["crystal"]["count"] = count
    return study | {"simulation": {"engine": "fdtd", "cell": cell, **simulation}}


def brief_study() -> Rows:
    """Studies that hardly step, up to their tables. The first of each fills the kernels' caches."""
    crystal = one_design("25 nm", count=1)
    crystal["emitter"]["positions"] = [["0 nm", "0 nm"]]
    for name, study in (("flat", crystal | {"crystal": None}), ("one hole", crystal)):
        first, warm = (run_study(study, *UNTIL_TABLES).times for _ in range(2))
        yield {"case": name, "first_s": first["seconds"], **warm}


def stepping_share() -> Rows:
    """Commands that step for 10 s or more on an H100, up to their tables. Only a second go is wholly warm."""
    infinite = one_design("10 nm", "infinite") | {"materials": CONSTANTS | {"GaN": {"n": 2.45, "k": 0.005}}}
    cases = {
        "9 × 9 holes": one_design("10 nm", count=9),
        "mesa": reference_mesa("4 um", accuracy="3%"),
        "infinite crystal": infinite,
    }
    for name, study in cases.items():
        yield {"case": name, **run_study(study, *UNTIL_TABLES).times}


def cold_publication() -> Rows:
    """config/publication.yaml with its figures and report, on a machine that has compiled no kernel."""
    ran = run_study(yaml.safe_load(PUBLICATION.read_text()), cold=True)
    bars = {
        f"widest_{own}_bar": float((ran.designs[f"{own}_error"] / ran.designs[own]).max())
        for own in ("enhancement", "top")
    }
    yield ran.times | bars


def library_materials() -> Rows:
    """One dipole under 7 × 7 holes at 10 nm, or on a CPU at 20 nm, in GaN on sapphire."""
    cell, first = "10 nm" if find_gpus() else "20 nm", {}
    for name in ("constants", "library", "library with poles"):
        study = one_design(cell, error_estimate=False, dispersion="poles" if "poles" in name else "auto")
        study["emitter"] |= {"positions": [["100 nm", "0 nm"]], "orientation": "x"}
        study |= {"materials": CONSTANTS} if name == "constants" else {}
        result, _ = solved(study, Execution())
        runs = pd.DataFrame(result.runs)
        own = {"stepping_s": float(runs.seconds.sum()), "updates": float((runs.cells * runs.steps).sum())}
        first = first or own
        ratios = {f"{key}_ratio": value / first[key] for key, value in own.items()}
        yield {
            "case": name,
            **own,
            **ratios,
            **{key: float(result.summary[key]) for key in ("top", "enhancement")},
        }
