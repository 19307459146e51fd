"""The stored outcome of a run: named arrays, and how the solve went."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

import h5py
import numpy as np

from outcouple.solver.arrays import Array

FORMAT, FORMAT_VERSION = "outcouple run", 1


@dataclass(frozen=True)
class Effort:
    backend: str
    device: str
    devices: int
    cells: int
    steps: int
    seconds: float
    gcells_per_s: float
    stop_reason: str

    @classmethod
    def total(cls, efforts: "Sequence[Effort]") -> "Effort":
        """Of solves on one grid, one after another."""
        seconds = sum(effort.seconds for effort in efforts)
        unsettled = (effort.stop_reason for effort in efforts if effort.stop_reason != "settled")
        return replace(
            efforts[0],
            steps=sum(effort.steps for effort in efforts),
            seconds=seconds,
            gcells_per_s=sum(effort.gcells_per_s * effort.seconds for effort in efforts) / seconds,
            stop_reason=next(unsettled, "settled"),
        )


@dataclass(frozen=True)
class Record:
    effort: Effort
    arrays: dict[str, Array]

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def write(self, path: Path) -> None:
        with h5py.File(path, "w", locking=False) as file:
            file.attrs.update(asdict(self.effort), format=FORMAT, format_version=FORMAT_VERSION, unit="nm")
            for name, values in self.arrays.items():
                file[name] = values

    @classmethod
    def read(cls, path: Path, fields_too: bool = False) -> "Record":
        """The field maps are large, and are left out unless they are asked for."""
        with h5py.File(path, "r", locking=False) as file:
            names = [name for name in file if fields_too or not name.startswith("field_")]
            return cls(_effort(file), {name: file[name][()] for name in names})

    @staticmethod
    def read_effort(path: Path) -> Effort:
        with h5py.File(path, "r", locking=False) as file:
            return _effort(file)


def _effort(file: h5py.File) -> Effort:
    attributes = dict(file.attrs)
    if (attributes.get("format"), attributes.get("format_version")) != (FORMAT, FORMAT_VERSION):
        raise OSError(
            f"{file.filename} does not hold a run of format {FORMAT_VERSION}. Delete it, and run again."
        )
    return Effort(**{f.name: np.asarray(attributes[f.name]).item() for f in fields(Effort)})
