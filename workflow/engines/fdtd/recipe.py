"""How a design's FDTD runs add up."""

from functools import cached_property
from typing import Annotated, ClassVar, Literal, TypeAlias

from pydantic import Field

from outcouple.workflow.engines.fdtd.dipoles.run import DipoleRun
from outcouple.workflow.engines.fdtd.unit_cell.run import WaveRun
from outcouple.workflow.engines.fdtd.whole_well.run import WellRun
from outcouple.workflow.engines.interface import Frozen, RunGroup
from outcouple.workflow.led.symmetry import Operation
from outcouple.workflow.led.well import Point

AnyRun: TypeAlias = DipoleRun | WaveRun | WellRun


class Term(Frozen):
    """One dipole of an ensemble: the image under `operation` of the dipole that a run solved."""

    site: int
    share: float
    run: str
    bulk: tuple[str, ...]  # without the host's loss and, if that matters, with it; none for a whole well
    operation: Operation


class Ensemble(Frozen):
    """Dipoles whose powers add. The weights of the sites sum to 1, and so do the shares of each site."""

    sites: tuple[Point, ...]
    weights: tuple[float, ...]
    terms: tuple[Term, ...]


class Level(Frozen):
    """How the runs on one grid combine. Plane waves are listed by the keys of their runs."""

    flat: Ensemble | None = None
    crystal: Ensemble | None = None
    shifted: Ensemble | None = None  # other positions in the same well, for the sampling error
    larger: Ensemble | None = None  # `crystal` with more periods, where it stands for an infinite one
    mapped: Ensemble | None = None  # the sites of the map, where `crystal` is a whole well
    flat_waves: tuple[str, ...] = ()
    crystal_waves: tuple[str, ...] = ()
    flat_waves_below: tuple[str, ...] = ()
    crystal_waves_below: tuple[str, ...] = ()


class FdtdRecipe(Frozen):
    fits_materials: ClassVar[bool] = True
    engine: Literal["fdtd"] = "fdtd"
    groups: tuple[RunGroup[Annotated[AnyRun, Field(discriminator="kind")]], ...]
    main: Level
    second: Level | None  # the grid of the error estimate
    step_ratio: float  # its steps over those of the main grid
    order: int  # at which the grid's error can be relied on to fall
    wavelengths: tuple[float, ...]
    weights: tuple[float, ...]  # in the spectrum; zero where a wavelength is only there for spectra.csv
    lost_area: float
    outline: tuple[tuple[float, float], ...]  # of the area that is averaged over; empty for listed positions
    warnings: tuple[str, ...]  # reasons not to trust the result
    notes: tuple[str, ...]

    @cached_property
    def runs(self) -> dict[str, AnyRun]:
        return {run.key: run for group in self.groups for run in group.runs}
