"""What an engine offers. The rest of the workflow knows engines by this alone."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Generic, Literal, Protocol, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict

from outcouple.solver import Checkpoint, Execution, Progress
from outcouple.solver.arrays import Floats
from outcouple.solver.materials import Optical
from outcouple.workflow.cache.store import digest
from outcouple.workflow.led.device import Device
from outcouple.workflow.led.emission import Emission, Section, WellMap
from outcouple.workflow.led.record import Record
from outcouple.workflow.study import Spec, SpecError

EXACT_POWERS = ("purcell", "top", "cone", "bottom")
FLAT_LIMIT = 0.10  # of the flat LED's distance from the exact one, in a converged design

Structure: TypeAlias = Literal["bulk", "flat", "crystal"]
# Where the file of a run or of a geometry is, by its key.
Files: TypeAlias = Callable[[str], Path]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


@dataclass(frozen=True)
class Cost:
    memory_bytes: int
    work: int
    """In updates of a grid's cell, or what takes as long."""
    backends: tuple[str, ...] = ("cuda", "cpu")
    splits: bool = False
    """Whether several devices or ranks can share it."""
    threaded: bool = False
    """Whether it can use several cores, though it does not split."""
    shares_job: bool = False
    """Whether it is so brief that starting a process for it alone would be a waste."""
    cells: int = 0
    shape: tuple[int, ...] = ()
    cell_nm: float = math.nan
    growth: float = 1.0
    """How many times `memory_bytes` it takes of a GPU that has them free, to be faster."""

    @classmethod
    def of(cls, runs: "Iterable[Run]") -> "Cost":
        """Of runs that one process solves in turn."""
        costs = [run.cost for run in runs]
        largest = max(costs, key=lambda cost: cost.memory_bytes)
        return replace(
            largest,
            work=sum(cost.work for cost in costs),
            cells=max(cost.cells for cost in costs),
            growth=max(cost.growth * cost.memory_bytes for cost in costs) / largest.memory_bytes,
        )


class GeometryFile(Protocol):
    """A file that runs read, and the file that it is made from."""

    @property
    def stage(self) -> str: ...
    @property
    def key(self) -> str: ...
    @property
    def cells(self) -> int: ...
    @property
    def needs(self) -> "GeometryFile | None": ...
    def write(self, files: Files, output: Path) -> None: ...


class Run(Protocol):
    """One solve. It is frozen, survives JSON, and has a `key` that hashes all that its record depends on."""

    @property
    def kind(self) -> str: ...
    @property
    def key(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def cost(self) -> Cost: ...
    @property
    def needs(self) -> GeometryFile | None: ...

    def solve(
        self,
        files: Files,
        execution: Execution,
        progress: Callable[[Progress], None] | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> Record | None:
        """Under MPI every rank calls this, and only the first gets the record."""


R = TypeVar("R", bound=Run, covariant=True)


@dataclass(frozen=True)
class RunGroup(Generic[R]):
    """Runs of one structure that one job solves. They need the same geometry file."""

    structure: Structure
    runs: tuple[R, ...]

    @cached_property
    def key(self) -> str:
        return digest(*sorted(run.key for run in self.runs))

    @property
    def needs(self) -> GeometryFile | None:
        return self.runs[0].needs


class Recipe(Protocol):
    """A design's runs, and how they add. It survives JSON."""

    @property
    def engine(self) -> str: ...
    @property
    def groups(self) -> tuple[RunGroup[Run], ...]: ...
    @property
    def lost_area(self) -> float: ...
    @property
    def warnings(self) -> tuple[str, ...]:
        """Reasons not to trust the result, as far as they are known before any solve."""

    @property
    def notes(self) -> tuple[str, ...]: ...
    @property
    def fits_materials(self) -> bool:
        """Whether poles stand in for the materials as given."""


def runs_of(recipe: Recipe) -> list[Run]:
    return [run for group in recipe.groups for run in group.runs]


@dataclass(frozen=True)
class ErrorBar:
    """The enhancement without the errors that can be measured, and the parts of its error bar."""

    extrapolated: float
    grid: float = 0.0
    positions: float = 0.0
    sampling: float = 0.0
    stop: float = 0.0

    @property
    def error(self) -> float:
        """The parts have unrelated causes, so they add in quadrature."""
        return math.hypot(self.grid, self.positions, self.sampling, self.stop)


@dataclass(frozen=True)
class Deviation:
    """How far one cause of error may move the means, with signs. Unrelated causes add in quadrature.

    The keys are those of `Emission.means`, and "absorbed:" before a region's name. A missing one stays put.
    """

    part: Literal["grid", "orders", "positions", "sampling", "stop"]
    crystal: Mapping[str, float] = field(default_factory=dict)
    flat: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Solution:
    """What an engine makes of its records."""

    wavelengths: Floats
    weights: Floats  # in the spectrum; zero where a wavelength is only there for spectra.csv
    flat: Emission
    exact: dict[str, Floats]  # `EXACT_POWERS` of the flat LED, by the planar solver
    flat_error: float = 0.0  # how far `flat` is from `exact`
    crystal: Emission | None = None
    error_bar: ErrorBar | None = None
    deviations: tuple[Deviation, ...] | None = None  # None if there is no estimate of the errors
    well: WellMap | None = None
    warnings: tuple[str, ...] = ()  # of the checks that only this engine has
    notes: tuple[str, ...] = ()
    # Of a crystal whose channels were then made to add up. It is NaN if one of them is a remainder.
    sampled_balance: float | None = None


@dataclass(frozen=True)
class Remedies:
    """What helps on one engine when a check of every engine fails, in the words of the warning."""

    flat: str
    balance: str
    extraction: str
    unsettled: str
    error_parts: Mapping[str, str]


Own = TypeVar("Own", bound=Recipe)


class Engine(Protocol[Own]):
    name: str

    def unused_keys(self, spec: Spec) -> tuple[str, ...]:
        """The study keys that it accepts and ignores, such as `simulation.cell`. The user is told of them."""

    def remedies(self, spec: Spec) -> Remedies: ...

    def refusal(self, spec: Spec, device: Device[Optical]) -> str | None:
        """Why no setting would let it solve this design, for the user."""

    def doubt(self, spec: Spec, device: Device[Optical]) -> str | None:
        """Why `auto` should prefer a later engine, though this one can try."""

    def surrender(self, recipe: Own, files: Files) -> str | None:
        """Why the runs that are solved show that a later engine must take the design."""

    def plan(self, spec: Spec, device: Device[Optical]) -> Own:
        """Touches no mesh and no field. Raises a SpecError for a setting that it cannot work with."""

    def solution(self, spec: Spec, recipe: Own, records: Mapping[str, Record]) -> Solution: ...

    def cross_sections(self, spec: Spec, recipe: Own, files: Files) -> list[Section]: ...

    def size_lines(self, run: Run) -> Iterable[str]:
        """Where the run's cells come from, if it has any."""

    def too_large(self, spec: Spec, run: Run, available_bytes: float, shortage: str) -> SpecError:
        """Blames the key that would make the run fit. `shortage` says what it needs, and what there is."""
