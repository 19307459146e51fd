"""When a solve ends."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from outcouple.solver.arrays import Array, Bools
from outcouple.solver.errors import DivergedError, SetupError, require_count
from outcouple.solver.sources.excitation import Excitation
from outcouple.solver.yee.domain import Domain

CAP_PERIODS = 600


@dataclass(frozen=True)
class Steps:
    count: int

    def __post_init__(self) -> None:
        require_count("count", self.count)


@dataclass(frozen=True)
class Settled:
    """Until nothing watched has moved by `tolerance` of its size during the last `window` of time.

    `watch` takes the monitors' results so far, and returns what must settle as [member, quantity].
    With `weights`, a monitor of as many wavelengths must settle only as its weighted sum over them.
    With `sum_ringing`, a run that nears `max_time` sums the modes that still ring in closed form.
    Nothing counts as smaller than `floor`, so a faint term of a sum need not settle further than the others.
    """

    tolerance: float = 1e-3
    window: float | None = None
    min_time: float | None = None
    max_time: float | None = None
    watch: Callable[[Mapping[str, Any]], Array] | None = None
    sum_ringing: bool = False
    weights: Sequence[float] | None = None
    floor: float = 0.0

    def __post_init__(self) -> None:
        if not all(v is None or 0 < v < np.inf for v in (self.tolerance, self.window, self.max_time)):
            raise SetupError("The stop rule's tolerance, window and max_time must be positive.")
        for name, value in (("min_time", self.min_time), ("floor", self.floor)):
            if value is not None and not 0 <= value < np.inf:
                raise SetupError(f"{name} must be zero or more, not {value}.")


class SettlingCheck:
    def __init__(self, rule: Settled, domain: Domain, excitation: Excitation) -> None:
        waveform, index, sources = domain.waveform, domain.highest_index, excitation.taps
        if not np.isfinite(waveform.duration):
            raise SetupError("A continuous wave never dies away: run it for a number of Steps.")
        extents, reaches = [], []
        for axis, at in zip(domain.axes, (sources.i, sources.j, sources.k), strict=True):
            if not axis.periodic:
                low, high = axis.nodes[list(axis.interior)]
                extents.append(high - low)
                reaches.append(max(axis.nodes[at.max()] - low, high - axis.nodes[at.min()]))
        # Light must have been to every corner and back, and the window must outlast the gap between echoes:
        # those across the domain, and after a stall (see GrowthCheck) those along it too.
        echo = excitation.duration - waveform.duration / 2 + 2 * index * float(np.linalg.norm(reaches))
        self.window = rule.window or max(2 * index * min(extents, default=0.0), 5 / waveform.centre)
        self.long_window = rule.window or max(2 * index * max(extents, default=0.0), self.window)
        self.min_time = max(excitation.duration, echo if rule.min_time is None else rule.min_time)
        self.max_time = rule.max_time or self.min_time + 4 * self.long_window + CAP_PERIODS / waveform.centre
        self.tolerance, self.floor = rule.tolerance, rule.floor
        self.history: list[tuple[float, Array]] = []
        self.trend: list[tuple[float, float]] = []  # the time, and the worst change over the tolerance

    def allowed(self, sizes: Array) -> Array:
        """The changes in values of these sizes that count as none."""
        return np.asarray(self.tolerance * np.maximum(sizes, self.floor) + 1e-300)

    def settled(self, time: float, watched: Sequence[tuple[Array, Array]], stalled_at: float) -> Bools:
        """Take in the watched values with their sizes, and say which members have settled."""
        values = np.concatenate([value.reshape(len(value), -1) for value, _ in watched], axis=1)
        sizes = [np.broadcast_to(size, value.shape).reshape(len(value), -1) for value, size in watched]
        self.history.append((time, values))
        window = self.long_window if time - stalled_at < self.long_window else self.window
        while len(self.history) > 2 and self.history[1][0] <= time - window:
            del self.history[0]
        if time < self.min_time or self.history[0][0] > time - window:
            return np.zeros(len(values), bool)
        allowed = self.allowed(np.concatenate(sizes, axis=1))
        excess = np.max(
            [(np.abs(old - values) / allowed).max(axis=1) for _, old in self.history[:-1]], axis=0
        )
        self.trend.append((time, float(excess.max())))
        return np.asarray(excess <= 1)

    def expected_time(self, time: float) -> float:
        """A guess at the end, from how fast the changes have been falling."""
        guess = max(self.min_time + 2 * self.window, time + self.window)
        if len(self.trend) > 2:
            (then, before), (now, latest) = self.trend[len(self.trend) // 2 - 1], self.trend[-1]
            falling = 0 < latest < before
            guess = (
                now + (now - then) * np.log(max(latest, 1)) / np.log(before / latest) if falling else 2 * now
            )
        return float(min(guess, self.max_time))


class GrowthCheck:
    """Once the sources are off, a passive problem's fields cannot grow by orders of magnitude."""

    def __init__(self, quiet_after: float) -> None:
        self.quiet_after = quiet_after
        self.peak, self.least, self.latest = 0.0, np.inf, 0.0
        self.stalled_at = -np.inf  # when light last neither left nor decayed: it may be on its way back

    def check(self, step: int, time: float, sum_of_squares: float) -> None:
        grown = sum_of_squares > max(1e3 * self.least, 1e-3 * self.peak)
        if grown or not sum_of_squares < 1e30:
            raise DivergedError(
                f"The fields grew without bound by step {step}, so there is no result. The usual cause is a "
                "crystal, a metal film or a plasmon that runs into a PML: keep it clear of the absorber, "
                "or use the lossy absorber."
            )
        self.peak = max(self.peak, sum_of_squares)
        if abs(sum_of_squares - self.latest) < 2e-4 * sum_of_squares and sum_of_squares > 1e-6 * self.peak:
            self.stalled_at = time
        self.latest = sum_of_squares
        if time > self.quiet_after:
            self.least = min(self.least, sum_of_squares)
