"""A simulation laid out on its devices, with everything that changes as it is stepped."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, Bools, Floats
from outcouple.solver.errors import SetupError
from outcouple.solver.monitors.recording import with_floor
from outcouple.solver.parallel.execution import Execution, make_slabs
from outcouple.solver.parallel.halos import Stepper
from outcouple.solver.parallel.ranks import Ranks
from outcouple.solver.sources.excitation import Excitation
from outcouple.solver.stepping.closing import FEWEST_SAMPLES, MOST_SAMPLES, SHARE, Closing
from outcouple.solver.stepping.recorder import Recorder
from outcouple.solver.stepping.simulation import Simulation
from outcouple.solver.stepping.stopping import GrowthCheck, Settled, SettlingCheck, Steps

# A round is the steps that a device takes without the host: at least this many, and this many samples.
ROUND_STEPS, ROUND_SAMPLES = 100, 8
# Under this many cells, a GPU's round is so short that waiting for the stop rule would slow it down.
RUNS_AHEAD_UNDER = 20_000_000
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
                if until.sum_ringing and (self._work is None or domain.bloch is not None):
                    raise SetupError("sum_ringing needs a DipolePower monitor, and real fields.")
                self.settling = SettlingCheck(until, domain, self.excitation)
        self.last_step = until.count if isinstance(until, Steps) else self._steps_in(self.max_time)
        self.growth = GrowthCheck(self.settling.min_time if self.settling else self.excitation.duration)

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
        # Those that keep a series wait for the device, so they come last.
        self._all_recorders = sorted(
            (recorder for shares in self.recorders.values() for recorder in shares),
            key=lambda recorder: recorder.spectra is None,
        )
        self.stepper = Stepper(slabs, self.owners, ranks, execution.halo == "async", execution.through_host)
        # The steps between samples if every round has the same launches, which can be replayed; or else 0.
        repeats = len(self.owners) == 1 and all(resolving % n == 0 for n in strides.values())
        self._gap = math.gcd(self.round_steps, *strides.values()) if repeats else 0
        self.steps = 0
        self._is_ahead = False  # whether the fields are a round further than `steps` and the monitors
        self.member_steps = np.zeros(domain.members, int)
        self.stepping = np.ones(domain.members, bool)
        self.closing: Closing | None = None

    @property
    def max_time(self) -> float:
        return self.settling.max_time if self.settling else self.last_step * self.domain.dt

    @property
    def _work(self) -> str | None:
        """The name of a monitor that keeps the field at a source against time."""
        return next((name for name, own in self.recordings.items() if own.beside_a_source), None)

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
        self.stepper.note_changes()  # The fields may be a checkpoint's.
        for recorder in self._all_recorders:
            recorder.warm_up()
        if isinstance(self.until, Settled) and self.until.watch is None:
            self._watched()

    def advance(self) -> None:
        """Take one round of steps, and check for growth."""
        if not self._is_ahead:
            self._issue_round()
        start, self._is_ahead = self.steps, False
        self.steps = min(start + self.round_steps, self.last_step)
        self.member_steps[self.stepping] = self.steps
        for recorder in self._all_recorders:
            recorder.after_round(start, self.steps, np.flatnonzero(self.stepping))
        squares = self.ranks.total(np.array([sum(each.sum_of_squares() for each in self.slabs)]))
        self.growth.check(self.steps, self.steps * self.domain.dt, float(squares[0]))

    def review_ahead(self) -> None:
        """`review`, while a GPU takes the next round. That is dropped if the solve turns out to be done."""
        slab = self.slabs[0]
        is_small = self.domain.members == len(self.owners) == 1 and self.domain.grid.cells < RUNS_AHEAD_UNDER
        self._is_ahead = is_small and slab.xp is not np and not self.finished
        if self._is_ahead:
            self._issue_round()
        with slab.beside() if self._is_ahead else nullcontext():
            self.review()

    def _issue_round(self) -> None:
        start, count = self.steps, min(self.round_steps, self.last_step - self.steps)
        driven, slab = bool(start < self.excitation.steps), self.slabs[0]
        if driven:
            signals = self.excitation.signals(start, count)
            for each in self.slabs:
                each.load_signals(signals)

        def take(first: int, stop: int, recorders: list[Recorder]) -> None:
            step = first
            while step < stop:
                unwatched = step + 1 < stop and all((start + step + 1) % r.stride for r in recorders)
                if unwatched and slab.pairs_steps(driven):
                    self.stepper.step_twice(step, driven)
                    step += 2
                else:
                    self.stepper.step(step, driven)
                    step += 1
                for recorder in recorders:
                    recorder.after_step(start, start + step)

        if not self._gap or count < self.round_steps or (driven and self.domain.members > 1):
            take(0, count, self._all_recorders)
        elif self.domain.members == 1:
            slab.replay(driven, lambda: take(0, count, self._all_recorders))
        else:
            # A batch's launches change as members retire, so only the steps between two samples are replayed.
            for done in range(self._gap, count + 1, self._gap):
                slab.replay(slab.active, lambda: take(0, self._gap, []))
                for recorder in self._all_recorders:
                    recorder.after_step(start, start + done)

    def review(self) -> None:
        """Retire the members that have settled."""
        rule, dt = self.settling, self.domain.dt
        if self.closing:
            if self.finished and self._closes_alike(self.closing):
                self.retire(self.stepping.copy())
            return
        if rule and (self.steps + self.round_steps) * dt > rule.min_time - rule.window:
            settled = rule.settled(self.steps * dt, self._watched(), self.growth.stalled_at)
            self.retire(self.ranks.firsts(settled))
        if isinstance(self.until, Settled) and self.until.sum_ringing and not self.finished:
            self._close_if_due()

    def _close_if_due(self) -> None:
        assert self._work
        stride = self.recorders[self._work][0].stride
        left = self.last_step // stride - self.steps // stride
        if (
            FEWEST_SAMPLES
            <= left
            <= min(SHARE * (self.last_step - self.excitation.steps) / stride, MOST_SAMPLES)
        ):
            series = self._total(self._work, lambda share: share.values()[0].sum(axis=1), everywhere=True)
            self.closing = Closing(series, left, stride * self.domain.dt)
            self._end_in(self.closing, self._all_recorders)

    def _end_in(self, closing: Closing, recorders: list[Recorder]) -> None:
        for recorder in recorders:
            if (wavelengths := recorder.recording.wavelengths) is not None:
                recorder.window = closing.window(wavelengths)

    def _closes_alike(self, closing: Closing) -> bool:
        """Whether the work is the same if the record ends a window earlier, with a filter of its own."""
        assert self._work and self.settling
        recording, found = self.recordings[self._work], []
        for own in (replace(closing, series=closing.series[: -closing.length]), closing):
            self._end_in(own, self.recorders[self._work])
            found.append(recording.watch(self._total(self._work, recording.partial, everywhere=True)))
        (earlier, _), (latest, size) = found
        return bool(self.ranks.firsts(np.all(abs(latest - earlier) <= self.settling.allowed(size))))

    def retire(self, members: Bools) -> None:
        if np.any(members & self.stepping):
            self.stepping &= ~members
            for slab in self.slabs:
                with slab.activated():
                    slab.keep_stepping(np.flatnonzero(self.stepping))

    def _total(self, name: str, term: Callable[[Recorder], Array], everywhere: bool) -> Array:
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
        weights, watched = self.until.weights, []
        for name, recording in holding.items():
            value, size = recording.watch(self._total(name, recording.partial_watch, everywhere=True))
            count = 0 if recording.wavelengths is None else recording.wavelengths.size
            if weights is not None and count == len(weights):
                value, size = (np.moveaxis(own, 1, -1) @ weights for own in (value, size))
            watched.append((value, size))
        return watched

    def results(self, everywhere: bool = False) -> dict[str, Any]:
        """The monitors' results so far; unless `everywhere`, on rank 0 only."""
        totals = {name: self._total(name, r.partial, everywhere) for name, r in self.recordings.items()}
        if self.ranks.rank and not everywhere:
            return {}
        with self.slabs[0].activated():
            return {
                name: self.recordings[name].finish(total, self.slabs[0].xp) for name, total in totals.items()
            }
