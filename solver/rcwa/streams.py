"""The streams of samples from which one crystal's budget is estimated."""

from dataclasses import dataclass

from outcouple.solver.arrays import Floats
from outcouple.solver.rcwa.bloch import BlochSolver
from outcouple.solver.rcwa.sampling import Stream, Wavelengths
from outcouple.solver.rcwa.waves import Damping

SMOOTH_SCALES = (1, 2, 4)  # of the added loss
STEP_SCALES = (1 / 6, 1)


@dataclass
class Step:
    """From one rung of orders to the next, on the same points.

    A sharp line moves a little with the orders, which changes no sum but makes each sample's change noisy.
    So a step is first taken under an added loss, and without one only if it is large. But that loss hides the
    light of weakly coupled lines, which can hold nearly all of a step: the first is always taken without.
    """

    damped: Stream
    exact: Stream | None = None


class Streams:
    def __init__(
        self,
        solvers: list[BlochSolver],
        spectrum: Wavelengths,
        grid: Floats,
        loss: float,
        seed: int,
        cone_deg: float | None,
    ):
        """`solvers` are the first rungs. `grid` is for the spectra, and `loss` is the first to add."""
        self._cone_deg = cone_deg
        self._spectrum, self._grid, self._seed, self._first_loss = spectrum, grid, seed, loss
        # At the etch, an absorbing host takes a near field on which no number of orders converges. So
        # `purcell` is found without that loss, and the host's account gets the remainder.
        hosts = [sheet for sheet in solvers[0].sheets_at_etch if sheet.material.is_lossy]
        self._lossless = frozenset(sheet.material for sheet in hosts)
        self.remainder = hosts[0].layer if hosts else None
        self.solvers, self.steps = solvers[:1], list[Step]()
        self.base = self._stream(0, 0, [Damping()])
        self.set_loss(loss)
        for solver in solvers[1:]:
            self.add_rung(solver)
        if not solvers[0].crystal.has_one_way_out:  # for then all the light goes there, at any step
            self.take_exactly(0)

    @property
    def all(self) -> list[Stream]:
        return [
            self.base,
            self.smooth,
            *(own for step in self.steps for own in (step.damped, step.exact) if own),
        ]

    def set_loss(self, loss: float) -> None:
        self.loss = loss
        self.smooth = self._stream(1, 0, [Damping(loss * scale, self._lossless) for scale in SMOOTH_SCALES])

    def add_rung(self, solver: BlochSolver) -> None:
        self.solvers.append(solver)
        dampings = [Damping(self._first_loss * scale, self._lossless) for scale in STEP_SCALES]
        self.steps.append(Step(self._stream(1, len(self.steps) + 1, dampings)))

    def take_exactly(self, place: int) -> None:
        self.steps[place].exact = self._stream(0, place + 1, [Damping()])

    def _stream(self, kind: int, rung: int, dampings: list[Damping]) -> Stream:
        solvers = self.solvers[max(rung - 1, 0) : rung + 1][::-1]
        terms = [(solver, damping) for solver in solvers for damping in dampings]
        return Stream(
            terms, self._spectrum, (self._seed, kind, rung), None if rung else self._grid, self._cone_deg
        )
