"""The command line, run and timed as a user would."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

UNTIL_TABLES = ("--", "--until", "tables")


class Ran(NamedTuple):
    seconds: float
    designs: pd.DataFrame
    runs: pd.DataFrame

    @property
    def times(self) -> dict[str, float]:
        stepping = float(self.runs.seconds.sum())
        return {"seconds": self.seconds, "stepping_s": stepping, "stepping_share": stepping / self.seconds}


def command_seconds(*arguments: object, **variables: str) -> float:
    # As after an install, the package has its bytecode.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    line = [sys.executable, "-P", "-m", "outcouple.workflow", *map(str, arguments)]
    started = time.perf_counter()
    subprocess.run(line, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def run_study(study: dict, *arguments: str, cold: bool = False) -> Ran:
    """From an empty folder. If `cold`, no kernel is compiled either."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "study.yaml")).write_text(json.dumps(study | {"name": "study"}))
        names = ("NUMBA_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH") * cold
        caches = {name: str(Path(folder, name)) for name in names}
        seconds = command_seconds("run", path, "--out", folder, *arguments, **caches)
        tables = (pd.read_csv(Path(folder, "study", f"{own}.csv")) for own in ("enhancement", "runs"))
        return Ran(seconds, *tables)
