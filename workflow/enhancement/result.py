"""What is known of a design once its runs are solved. Tables and figures are drawn from this alone."""

from dataclasses import dataclass
from typing import Any

from outcouple.solver.arrays import Floats
from outcouple.workflow.enhancement.sides import objective_of, side_of
from outcouple.workflow.led.emission import Emission, Side, WellMap
from outcouple.workflow.study import Design


@dataclass(frozen=True)
class DesignResult:
    design: Design
    summary: dict[str, Any]  # its row of enhancement.csv
    warnings: tuple[str, ...]  # why it is not converged
    notes: tuple[str, ...]
    wavelengths: Floats
    weights: Floats  # in the spectrum, with a sum of 1
    flat: Emission
    crystal: Emission | None
    exact: dict[str, Floats]  # `purcell`, `top`, `cone` and `bottom` of the flat LED, by the planar solver
    well: WellMap | None
    runs: tuple[dict[str, Any], ...]  # its rows of runs.csv
    is_winner: bool = False  # of a search, which ranks first

    @property
    def structures(self) -> dict[str, Emission]:
        """The flat LED comes first."""
        return {"flat": self.flat} | ({"crystal": self.crystal} if self.crystal else {})

    @property
    def side(self) -> Side:
        """The side that its headline and its figures speak of."""
        return side_of(self.design.spec, self.crystal or self.flat)

    @property
    def objective(self) -> str:
        return objective_of(self.design.spec, self.side)
