"""Running a study and loading its results from Python."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from outcouple.workflow.publish.csv import unguard


@dataclass(frozen=True)
class Results:
    """A study's tables. docs/results.md defines their columns."""

    folder: Path
    enhancement: pd.DataFrame
    spectra: pd.DataFrame
    runs: pd.DataFrame

    def table(self, name: str) -> pd.DataFrame:
        """Another of the folder's tables, such as "budget"."""
        return _read(self.folder, name)

    def far_field(self, view: str = "pattern") -> pd.DataFrame:
        """Of the exported designs: "pattern", "spectra" or "cuts". docs/exports.md defines them."""
        from outcouple.workflow.publish.exports.far_field_table import read_far_field

        if not (path := self.folder / "exports" / "far_field.h5").is_file():
            raise FileNotFoundError(f"There is no {path}. Run the study again, to its end.")
        return read_far_field(path, view)


class RunError(Exception):
    """A study did not run to its end. If only some designs failed, `load_results` gives the others."""


def run_study(
    path: str | os.PathLike[str], out: str | os.PathLike[str] = "results", cores: int | None = None
) -> Results:
    """Run a study as `outcouple run` does, and load its results. Bad input raises StudyError."""
    from outcouple.solver.cores import usable_cores
    from outcouple.workflow.cache.store import Cache
    from outcouple.workflow.machine.resources import Machine
    from outcouple.workflow.pipeline.demands import refuse_unfit
    from outcouple.workflow.pipeline.planning import plan_study
    from outcouple.workflow.pipeline.rounds import as_it_stands

    graph = as_it_stands(plan_study(Path(path)), Cache(Path(out)))
    refuse_unfit(graph, graph.pending(Cache(Path(out))), Machine(cores or usable_cores()))
    command = [sys.executable, "-P", "-m", "outcouple.workflow", "run", str(Path(path).absolute())]
    command += [f"--out={os.fspath(out)}", f"--cores={cores or 'all'}"]
    said = []
    # A notebook shows only what goes through sys.stderr, so the output is passed on line by line.
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            for line in process.stdout or ():
                print(line, end="", file=sys.stderr)
                said.append(line)
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        raise RunError("".join(said).strip().rpartition("\n\n")[2])
    return load_results(Path(out, graph.study.name))


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Load the tables in a study's folder, such as "results/gan_square"."""
    folder = Path(folder).absolute()
    if not (folder / "enhancement.csv").is_file():
        raise FileNotFoundError(
            f"{folder} holds no enhancement.csv. Name a study's folder, as in results/<name>."
        )
    return Results(folder, *(_read(folder, name) for name in ("enhancement", "spectra", "runs")))


def _read(folder: Path, name: str) -> pd.DataFrame:
    # Only an empty field is missing: a design or a material may be called "NA".
    table = pd.read_csv(
        folder / f"{name}.csv", dtype={"design": str, "run": str}, keep_default_na=False, na_values=[""]
    )
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(unguard)
    return table
