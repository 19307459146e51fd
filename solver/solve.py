"""A simulation laid out on its devices, with everything that changes as it is stepped."""

from collections.abc import Callable
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, Bools, Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.excitation import Excitation
from outcouple.solver.execution import Execution, make_slabs
from outcouple.solver.halos import Stepper
from outcouple.solver.monitors.recording import Share, with_floor
from outcouple.solver.ranks import Ranks
from outcouple.solver.recorder import Recorder
from outcouple.solver.simulation import Simulation
from outcouple.solver.stopping import GrowthCheck, Settled, SettlingCheck, Steps

# A round is the steps that a device takes without the host: at least this many, and this many samples.
ROUND_STEPS, ROUND_SAMPLES = 100, 8
# Half precision spans 6e-5 to 65504. A dipole's own field is tens of steps' worth, or more in a cavity.
SOURCE_LEVELS = {"single": 1.0, "half": 256.0}


class Solve:
    def __init__(
        self, simulation: Simulation, until: Steps | Settled, execution: Execution, ranks: Ranks
    ) -> None:
        domain = self.domain = simulation._domain
        self.ranks, self.until, self.execution = ranks, until, execution
        with ranks.together():
            self.excitation = Excitation(domain, simulation.sources, SOURCE_LEVELS[execution.precision])
            self.recordings = {
                name: monitor.recording(domain, simulation.sources)
                for name, monitor in simulation.monitors.items()
            }
            self.settling = None
            if isinstance(until, Settled):
                if not self.recordings:
                    raise SetupError(
                        "There is no monitor that could settle: add one, or run a number of Steps."
                    )
                self.settling = SettlingCheck(until, domain, self.excitation.taps)
        self.last_step = until.count if isinstance(until, Steps) else self._steps_in(self.max_time)
        self.growth = GrowthCheck(self.settling.min_time if self.settling else domain.waveform.duration)

        # A time series must resolve the waveform's whole band; a spectrum, only its own wavelengths.
        whole_band = np.array([1 / domain.waveform.highest])
        wanted = [whole_band if r.wavelengths is None else r.wavelengths for r in self.recordings.values()]
        resolving = self.excitation.resolving_stride(np.concatenate(wanted)) if wanted else 1
        self.round_steps = resolving * max(ROUND_SAMPLES, 2 * -(-ROUND_STEPS // (2 * resolving)))
        strides = {name: recording.stride(resolving) for name, recording in self.recordings.items()}

        slabs, self.owners = make_slabs(
            execution, ranks, domain, self.excitation, self.round_steps, self._monitor_bytes(strides)
        )
        self.slabs = list(slabs.values())
        self.recorders: dict[str, list[Recorder]] = {name: [] for name in self.recordings}
        with ranks.together():
            for slab in self.slabs:
                with slab.activated():
                    for name, recording in self.recordings.items():
                        self.recorders[name].append(
                            Recorder(recording, slab, strides[name], self.round_steps)
                        )
        self._all_recorders = [recorder for shares in self.recorders.values() for recorder in shares]
        self.stepper = Stepper(slabs, self.owners, ranks, execution.halo == "async", execution.through_host)
        self._repeats = len(self.owners) == domain.members == 1 and all(
            resolving % n == 0 for n in strides.values()
        )
        self.steps = 0
        self.member_steps = np.zeros(domain.members, int)
        self.stepping = np.ones(domain.members, bool)

    @property
    def max_time(self) -> float:
        return self.settling.max_time if self.settling else self.last_step * self.domain.dt

    def _steps_in(self, time: float) -> int:
        return int(np.ceil(time / self.domain.dt))

    def _monitor_bytes(self, strides: dict[str, int]) -> Floats:
        total = np.zeros(self.domain.axes[0].size)
        for name, recording in self.recordings.items():
            spectra = 0 if recording.wavelengths is None else 16 * recording.wavelengths.size
            samples = 4 * self.domain.parts * -(-self.round_steps // strides[name])
            slots_a_tap = recording.slot_count / max(len(recording.taps), 1)
            taps = np.bincount(recording.taps.home, minlength=total.size)
            total += taps * (24 + slots_a_tap * self.domain.members * (spectra + samples))
        return total

    @property
    def finished(self) -> bool:
        return self.steps >= self.last_step or not self.stepping.any()

    @property
    def expected_steps(self) -> int:
        if self.finished or self.settling is None:
            return self.steps if self.finished else self.last_step
        return max(self._steps_in(self.settling.expected_time(self.steps * self.domain.dt)), self.steps + 1)

    def warm_up(self) -> None:
        """Load the kernels and lay out the stop rule's sums, which are set-up and not stepping."""
        for slab in self.slabs:
            slab.warm_up()
        for recorder in self._all_recorders:
            recorder.warm_up()
        if isinstance(self.until, Settled) and self.until.watch is None:
            self._watched()

    def advance(self) -> None:
        """Take one round of steps, then check for growth and retire the members that have settled."""
        start, count = self.steps, min(self.round_steps, self.last_step - self.steps)
        driven = bool(start < self.excitation.steps)
        recorders = self._all_recorders

        def issue() -> None:
            step = 0
            while step < count:
                unwatched = step + 1 < count and all((start + step + 1) % r.stride for r in recorders)
                if unwatched and self.slabs[0].step_twice(step, driven):
                    step += 2
                else:
                    self.stepper.step(step, driven)
                    step += 1
                for recorder in recorders:
                    recorder.after_step(start, start + step)

        if driven:
            signals = self.excitation.signals(start, count)
            for slab in self.slabs:
                slab.load_signals(signals)
        if self._repeats and count == self.round_steps:
            self.slabs[0].replay(driven, issue)
        else:
            issue()
        self.steps += count
        self.member_steps[self.stepping] = self.steps
        for recorder in recorders:
            recorder.after_round(start, self.steps, np.flatnonzero(self.stepping))

        time = self.steps * self.domain.dt
        squares = self.ranks.total(np.array([sum(slab.sum_of_squares() for slab in self.slabs)]))
        self.growth.check(self.steps, time, float(squares[0]))
        if (
            self.settling
            and time + self.round_steps * self.domain.dt > self.settling.min_time - self.settling.window
        ):
            self.retire(
                self.ranks.firsts(self.settling.settled(time, self._watched(), self.growth.stalled_at))
            )

    def retire(self, members: Bools) -> None:
        if np.any(members & self.stepping):
            self.stepping &= ~members
            for slab in self.slabs:
                with slab.activated():
                    slab.keep_stepping(np.flatnonzero(self.stepping))

    def _total(self, name: str, term: Callable[[Share], Array], everywhere: bool) -> Array:
        terms = []
        for recorder in self.recorders[name]:
            with recorder.slab.activated():
                terms.append(term(recorder))
        return self.ranks.total(sum(terms[1:], terms[0]), everywhere)

    def _watched(self) -> list[tuple[Array, Array]]:
        assert isinstance(self.until, Settled)
        if self.until.watch is not None:
            values = np.reshape(self.until.watch(self.results(everywhere=True)), (self.domain.members, -1))
            return [(values, with_floor(values))]
        holding = {name: r for name, r in self.recordings.items() if r.holds_the_run} or self.recordings
        return [r.watch(self._total(name, r.partial_watch, everywhere=True)) for name, r in holding.items()]

    def results(self, everywhere: bool = False) -> dict[str, Any]:
        """The monitors' results so far; unless `everywhere`, on rank 0 only."""
        totals = {name: self._total(name, r.partial, everywhere) for name, r in self.recordings.items()}
        if self.ranks.rank and not everywhere:
            return {}
        with self.slabs[0].activated():
            return {
                name: self.recordings[name].finish(total, self.slabs[0].xp) for name, total in totals.items()
            }
