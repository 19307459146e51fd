"""How far a solve has come."""

import sys
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    steps: int
    expected_steps: int  # a guess until the solve ends, when it equals `steps`
    gcells_per_s: float
    seconds_left: float

    def __str__(self) -> str:
        rate = self.gcells_per_s
        speed = f"{rate:.1f} Gcells/s" if rate >= 1 else f"{1e3 * rate:.0f} Mcells/s"
        return f"step {self.steps} of about {self.expected_steps}, {speed}, {self.seconds_left:.0f} s left"


class ProgressBar:
    """Redraws one line on a terminal. Into a file, it writes a line every few seconds."""

    def __init__(self) -> None:
        self._drawn_at = -float("inf")

    def __call__(self, progress: Progress) -> None:
        live, done = sys.stderr.isatty(), progress.steps >= progress.expected_steps
        if done or time.monotonic() - self._drawn_at > (0.1 if live else 5):
            self._drawn_at = time.monotonic()
            bar = "#" * (20 * progress.steps // max(progress.expected_steps, progress.steps))
            line = f"[{bar:<20}] {progress}"
            print(
                f"\r{line}\x1b[K" if live else line,
                end="" if live and not done else "\n",
                file=sys.stderr,
                flush=True,
            )
