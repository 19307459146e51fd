"""What the terminal shows while Snakemake runs: one progress display in place of its log."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from outcouple.workflow.machine.rates import duration

PLAIN_EVERY_S = 15.0
_NOISE = (
    "CalledProcessError",
    "Exiting because a job",
    "At least one job did not complete",
    "Removing output files",
    "Ignore corrupted",
)


@dataclass(frozen=True)
class Status:
    fraction: float
    """Of the cell updates, or of the jobs where nothing is solved."""
    text: str


def print_answer(folder: Path) -> None:
    """The short answer of the study in this folder, and where its files are."""
    answer, report = (folder / "summary.txt").read_text(encoding="utf-8"), folder / "report.html"
    print(f"\n{answer}\nResults: {folder}" + (f"\nReport:  {report}" if report.exists() else ""), flush=True)


def hush_snakemake() -> None:
    """Keep Snakemake's account of each job off the terminal. Its log file still has all of it."""

    def worth_showing(record: logging.LogRecord) -> bool:
        return (
            record.levelno >= logging.WARNING
            and getattr(record, "event", None) != "job_error"
            and not any(phrase in str(record.msg) for phrase in _NOISE)
        )

    for handler in logging.getLogger("snakemake.logging").handlers:
        if handler.name == "DefaultStreamHandler":
            handler.addFilter(worth_showing)


class ProgressDisplay:
    """Shows `status()` until stopped: as a bar on a terminal, and as a line now and then in a log."""

    def __init__(self, title: str, status: Callable[[], Status]) -> None:
        self._title, self._status = title, status
        self._started = time.monotonic()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._draw if sys.stderr.isatty() else self._log, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _line(self, status: Status) -> str:
        line = f"{status.fraction:.0%}, {status.text}"
        if not 0.02 < status.fraction < 1:
            return line
        return (
            f"{line}, about {duration((time.monotonic() - self._started) * (1 / status.fraction - 1))} left"
        )

    def _log(self) -> None:
        # Less often as time goes by, so that a long sweep leaves a short log.
        while not self._stopped.wait(max(PLAIN_EVERY_S, (time.monotonic() - self._started) / 20)):
            print(f"{self._title}: {self._line(self._status())}", file=sys.stderr, flush=True)

    def _draw(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TextColumn("{task.fields[line]}", markup=False),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as progress:
            bar = progress.add_task(self._title, total=1.001, line="")
            while not self._stopped.wait(0.25):
                status = self._status()
                progress.update(bar, completed=status.fraction, line=self._line(status), refresh=True)
