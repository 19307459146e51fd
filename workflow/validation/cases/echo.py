"""An absorber's reflection: the field near it, less the field at the same place in a much larger domain."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from outcouple.solver import (
    Absorber,
    Boundaries,
    Box,
    DifferentiatedGaussian,
    Dipole,
    Execution,
    Grid,
    Material,
    Medium,
    Pulse,
    Simulation,
    Steps,
    TimeProbe,
    TimeSeries,
    run,
)

HALF_WIDTH = 20  # cells from the source to the absorber
PROBED = HALF_WIDTH - 2


@dataclass(frozen=True)
class Band:
    step: float
    waveform: Pulse | DifferentiatedGaussian
    substrate: Material | None = None  # fills y < -5 cells, and runs into the absorber


BANDS = {
    # In mm: the spectrum peaks at 8.5 GHz and reaches down to DC, so the probes are in the near field.
    "microwave": Band(1.0, DifferentiatedGaussian(5.6)),
    # In nm: 400 to 700 nm, in air over GaN.
    "optical": Band(10.0, Pulse(510.0, 0.2), Material(2.45**2)),
}


@dataclass(frozen=True)
class EchoTest:
    """A dipole, with probes two cells from the absorber: at its faces, its edges and its corners."""

    band: Band
    polarization: Literal["TM", "TE"] | None  # None is 3-D
    execution: Execution

    def echo(self, absorber: Absorber) -> Any:
        """The error in E at each time, over the peak of E at that probe, at the worst probe."""
        truth = self.reference.values
        error = np.linalg.norm(self._fields(HALF_WIDTH, absorber).values - truth, axis=2)
        return (error / np.linalg.norm(truth, axis=2).max(axis=0)).max(axis=1)

    def reflection(self, absorber: Absorber) -> float:
        return float(self.echo(absorber).max())

    @cached_property
    def reference(self) -> TimeSeries:
        """In 2-D no echo can return in time. In 3-D that costs too much, so a thick absorber helps."""
        half_width = int(self._duration / self.band.step / 2) + HALF_WIDTH if self.polarization else 45
        return self._fields(half_width, Absorber(cells=25, grading=4, sigma=0.8, kappa=1, alpha=0.1))

    @property
    def _duration(self) -> float:
        return self.band.waveform.duration + 10 * HALF_WIDTH * self.band.step

    def _fields(self, half_width: int, absorber: Absorber) -> TimeSeries:
        step, substrate, flat = self.band.step, self.band.substrate, self.polarization is not None
        half = np.arange(half_width + absorber.cells + 1) * step
        whole = np.concatenate([-half[:0:-1], half])
        grid = Grid(half, whole) if flat else Grid(half, whole, half)
        direction = "z" if self.polarization == "TM" else "x"
        # x = 0 and z = 0 are mirror planes.
        walls = Boundaries(("pec" if direction == "x" else "pmc", absorber), absorber, ("pmc", absorber))
        layers = [(Box(y=(-np.inf, -5 * step)), substrate)] if substrate else []
        medium = Medium.from_boxes(grid, layers, 1 / self.band.waveform.centre)
        places = [(x, y, z) for x in (0, 1) for y in (-1, 0, 1) for z in ((0,) if flat else (0, 1))]
        probes = TimeProbe(PROBED * step * np.array([place for place in places if any(place)]), order=2)
        source = Dipole((0, 0, 0), direction)
        simulation = Simulation(
            grid, medium, self.band.waveform, [source], {"E": probes}, walls, self.polarization
        )
        series: TimeSeries = run(simulation, Steps(int(self._duration / simulation.dt)), self.execution)["E"]
        return series
