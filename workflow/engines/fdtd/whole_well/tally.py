"""The running mean of a well's solves, and their scatter."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from outcouple.solver.arrays import Array
from outcouple.workflow.engines.fdtd.dipoles.powers import PATTERNS, POWERS
from outcouple.workflow.led.record import Effort, Record

_ROWS = 32
_SUMMED = (*POWERS, "field_xz", "field_xy")


@dataclass
class Tally:
    """The sum over some patterns, and the mean over random sources, each as a mean over the classes.

    The random sources take the classes in turn. The scatter is kept as rows of differences between them.
    """

    classes: int
    uses_patterns: bool = False
    patterns: int = 0
    draws: int = 0
    last: Record | None = None  # with the effort of all solves
    sums: dict[str, Array] = field(default_factory=dict)

    @property
    def rounds(self) -> int:
        return self.draws // self.classes

    @property
    def freedom(self) -> int:
        return min(self.classes * (self.rounds - 1), _ROWS)

    def add_pattern(self, record: Record) -> None:
        for name in self._take(record):
            self._add(f"patterns.{name}", record[name] / self.classes)
        self.patterns += 1

    def add_draw(self, record: Record) -> None:
        own, rounds = self.draws % self.classes, self.rounds
        for name in self._take(record):
            self._add(f"draws.{name}", record[name])
            if name in POWERS and name not in PATTERNS:
                earlier = self.sums.setdefault(
                    f"classes.{name}", np.zeros((self.classes, *record[name].shape))
                )
                rows = self.sums.setdefault(f"rows.{name}", np.zeros((_ROWS, *record[name].shape)))
                if rounds:
                    # Helmert's contrasts are uncorrelated, and have the variance of one draw.
                    contrast = (record[name] - earlier[own] / rounds) * math.sqrt(rounds / (rounds + 1))
                    rows[(self.draws - self.classes) % _ROWS] += contrast
                earlier[own] += record[name]
        self.draws += 1

    def add_silence(self) -> None:
        """A draw that drives nothing. The first never is one, as its walls are magnetic."""
        assert self.last
        nothing = {name: 0 * own for name, own in self.last.arrays.items() if name in _SUMMED}
        self.add_draw(Record(replace(self.last.effort, steps=0, seconds=0.0), self.last.arrays | nothing))

    def mean(self) -> dict[str, Array]:
        assert self.last
        names = [name for name in _SUMMED if name in self.last.arrays]
        return self.last.arrays | {
            name: (self.sums.get(f"patterns.{name}", 0) + self.sums[f"draws.{name}"] / self.draws).astype(
                self.last[name].dtype
            )
            for name in names
        }

    def mean_pattern(self, name: str) -> Array:
        return np.asarray(self.sums[f"patterns.{name}"] * self.classes / self.patterns)

    def shifts(self) -> list[dict[str, Array]]:
        """Of the mean's powers. In quadrature they hold its error 95 times in 100."""
        from scipy.special import stdtrit

        scale = stdtrit(self.freedom, 0.975) / math.sqrt(self.draws * (self.draws - self.classes))
        rows = {key.removeprefix("rows."): own for key, own in self.sums.items() if key.startswith("rows.")}
        return [{name: scale * own[row] for name, own in rows.items()} for row in range(self.freedom)]

    def as_record(self) -> Record:
        assert self.last
        counts = np.array([self.classes, self.uses_patterns, self.patterns, self.draws])
        return Record(self.last.effort, self.last.arrays | self.sums | {"counts": counts})

    @classmethod
    def of(cls, record: Record) -> "Tally":
        classes, uses_patterns, patterns, draws = record["counts"].tolist()
        sums = {name: own for name, own in record.arrays.items() if "." in name}
        last = {name: own for name, own in record.arrays.items() if name not in (*sums, "counts")}
        return cls(classes, bool(uses_patterns), patterns, draws, Record(record.effort, last), sums)

    def _take(self, record: Record) -> list[str]:
        effort = Effort.total([self.last.effort, record.effort]) if self.last else record.effort
        pooled = record["pooled"] | (self.last["pooled"] if self.last else False)
        self.last = replace(record, effort=effort, arrays=record.arrays | {"pooled": np.array(pooled)})
        return [name for name in _SUMMED if name in record.arrays]

    def _add(self, key: str, values: Array) -> None:
        self.sums[key] = self.sums.get(key, 0) + values.astype(float)
