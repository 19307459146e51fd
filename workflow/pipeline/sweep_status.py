"""How far the whole sweep has come, from Snakemake's scheduler and the solve jobs' own reports."""

from collections.abc import Mapping
from typing import Any

from outcouple.workflow.cache.store import Cache
from outcouple.workflow.pipeline.graph import STAGES, Task
from outcouple.workflow.pipeline.progress import Status


def sweep_status(workflow: Any, jobs: Mapping[Any, Task], cache: Cache, gpus: int) -> Status:
    """`gpus` is how many the solves take turns on, or 0 if they all step at once."""
    scheduler = workflow.scheduler
    running, failed = set(scheduler.running), set(scheduler.failed)
    done = total = 0.0
    rates = []
    for job, task in jobs.items():
        if task.solve:
            share = float(job in failed or workflow.dag.finished(job))
            if job in running:
                share, rate = _reported(cache, task)
                rates += [rate] * bool(rate)
            done, total = done + share * task.cell_updates, total + task.cell_updates
    finished = min(scheduler.finished_jobs, len(jobs))
    stages = [stage for stage in STAGES if any(job.rule.name == stage for job in running)]
    text = f"{finished}/{len(jobs)} jobs" + (f" ({', '.join(stages)})" if stages else "")
    if failed:
        text += f", {len(failed)} failed"
    if rates:
        rate = sum(rates) * min(1, (gpus or len(rates)) / len(rates))
        text += f", {rate:.1f} Gcells/s" if rate >= 1 else f", {1e3 * rate:.0f} Mcells/s"
    return Status(done / total if total else finished / max(1, len(jobs)), text)


def _reported(cache: Cache, task: Task) -> tuple[float, float]:
    try:
        share, gcells_per_s = cache.scratch("progress", task.key).read_text().split()
        return float(share), float(gcells_per_s)
    except (OSError, ValueError):  # it has not begun to step
        return 0.0, 0.0
