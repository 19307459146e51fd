"""What the terminal shows of a run: how far it has come, by receipts and marks, and its answer."""

import math
import sys
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from outcouple.workflow.cache.store import Cache
from outcouple.workflow.machine.rates import duration
from outcouple.workflow.pipeline.graph import Graph
from outcouple.workflow.pipeline.tasks import STAGES, Task
from outcouple.workflow.stages.job import read_marks

PLAIN_EVERY_S = 15.0


@dataclass(frozen=True)
class Status:
    fraction: float
    """Of the solves' work, or of the jobs where nothing is solved."""
    text: str


class SweepStatus:
    def __init__(self, pending: Collection[Task], cache: Cache, gpus: int) -> None:
        """`gpus` is how many the solves take turns on, or 0 if they all step at once."""
        self._left, self._cache, self._gpus = set(pending), cache, gpus
        self._jobs, self._work = len(pending), sum(task.solve_work for task in pending)

    def __call__(self) -> Status:
        cache, marks = self._cache, read_marks(self._cache)
        self._left = {task for task in self._left if not cache.receipt(task.stage, task.key).exists()}
        work_left, rates = 0.0, []
        for task in (task for task in self._left if task.cost):
            begun = any((part.stage, part.key) in marks for part in task.parts)
            for part in task.parts:
                share, rate = self._reported(part, marks.get((part.stage, part.key))) if begun else (0.0, 0.0)
                work_left += (1 - share) * part.solve_work
                rates += [rate] * bool(rate)
        finished = self._jobs - len(self._left)
        running = {stage for (stage, _), cause in marks.items() if not cause}
        text = f"{finished}/{self._jobs} jobs"
        if running:
            text += f" ({', '.join(stage for stage in STAGES if stage in running)})"
        if failed := sum(map(bool, marks.values())):
            text += f", {failed} failed"
        if rates:
            rate = sum(rates) * min(1, (self._gpus or len(rates)) / len(rates))
            text += f", {rate:.1f} Gcells/s" if rate >= 1 else f", {1e3 * rate:.0f} Mcells/s"
        return Status(1 - work_left / self._work if self._work else finished / max(1, self._jobs), text)

    def _reported(self, part: Task, mark: str | None) -> tuple[float, float]:
        """The share that is done, and the rate."""
        if mark != "":
            return float(bool(mark) or self._cache.receipt(part.stage, part.key).exists()), 0.0
        try:
            share, gcells_per_s = self._cache.scratch("progress", part.key).read_text().split()
            return float(share), float(gcells_per_s)
        except (OSError, ValueError):  # it has not begun to step
            return 0.0, 0.0


def search_line(graph: Graph) -> str:
    """How far a search has come, before its next round."""
    assert graph.findings
    name, objective = graph.study.name, graph.findings.objective
    values = [own.value for own in graph.findings.tried if math.isfinite(own.value)]
    best = f", the best {objective} so far {max(values):.4g}" if values else ""
    if graph.is_last:
        return f"{name}: {len(graph.powers)} designs solved. Publishing."
    return f"{name}: {len(graph.powers)} designs chosen{best}."


def print_answer(folder: Path) -> None:
    """The short answer of the study in this folder, and where its files are."""
    answer, report = (folder / "summary.txt").read_text(encoding="utf-8"), folder / "report.html"
    print(f"\n{answer}\nResults: {folder}" + (f"\nReport:  {report}" if report.exists() else ""), flush=True)


class ProgressDisplay:
    """Shows `status()` until stopped: as a bar if it has a terminal to itself, or as a line now and then."""

    def __init__(self, title: str, status: Callable[[], Status], bar: bool = True) -> None:
        self._title, self._status = title, status
        self._started = time.monotonic()
        self._stopped = threading.Event()
        self._thread = threading.Thread(
            target=self._draw if bar and sys.stderr.isatty() else self._log, daemon=True
        )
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
