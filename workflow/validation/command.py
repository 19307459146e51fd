"""`outcouple validate`: describe the jobs, let Snakemake run what is not cached, and judge the rows."""

import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from outcouple.solver import find_gpus, resolve_backend
from outcouple.solver.cores import usable_threads
from outcouple.workflow.cache.code_key import code_key
from outcouple.workflow.cache.pruning import record_use
from outcouple.workflow.cache.store import Cache, content_key
from outcouple.workflow.machine.gpu_sharing import cards_of
from outcouple.workflow.pipeline.failures import failure_cause
from outcouple.workflow.pipeline.launch import INTERRUPTED, claim_folder, launch
from outcouple.workflow.pipeline.progress import ProgressDisplay, Status
from outcouple.workflow.publish.csv import write_csv
from outcouple.workflow.stages.job import Job, read_marks
from outcouple.workflow.validation.findings import Row, within
from outcouple.workflow.validation.registry import CASES, Case, chosen_cases
from outcouple.workflow.validation.stages import FOLDER, read_findings

HERE = Path(__file__).resolve().parent
STAGES = ("verify", "illustrate")
MOST_THREADS = 16


@dataclass(frozen=True)
class Planned:
    case: Case
    keys: dict[str, str]  # by stage

    @classmethod
    def of(cls, case: Case, quick: bool, backend: str) -> "Planned":
        key = case.key(quick, backend)
        drawing = content_key(key, code_key("outcouple.workflow.validation.drawing"))
        return cls(case, {"verify": key, "illustrate": drawing})

    def missing(self, cache: Cache) -> list[str]:
        return [stage for stage in STAGES if not cache.holds(stage, self.keys[stage])]


def validate(names: Sequence[str], out: Path, cores: int | None = None, quick: bool = False) -> bool:
    """Write `out`/validation.csv and the figures, print the verdicts, and say whether all passed."""
    cases, backend, cache = chosen_cases(names), resolve_backend("auto"), Cache(out.absolute())
    plans = {case: Planned.of(case, quick, backend) for case in CASES.values()}
    out.mkdir(parents=True, exist_ok=True)
    with claim_folder(cache):
        record_use(cache, FOLDER, {stage: [plan.keys[stage] for plan in plans.values()] for stage in STAGES})
        if pending := [plans[case] for case in cases if plans[case].missing(cache)]:
            (out / "validation.csv").unlink(missing_ok=True)  # so that a killed run leaves no old verdict
            _run_jobs(pending, cache, cores or usable_threads(), quick, backend)
        rows = {case.name: _rows(plans[case], cache) for case in cases}
        records = [
            {"case": name, **row.model_dump(), "passed": row.passed, "is_check": row.is_check}
            for name in rows
            for row in rows[name]
        ]
        write_csv(pd.DataFrame(records), out / "validation.csv")
    for name, own in rows.items():
        checks = [row for row in own if row.is_check]
        failed = [row for row in checks if not row.passed]
        print(
            f"{name:24}{'FAILED' if failed else 'passed'}  {len(checks) - len(failed)} of {len(checks)} rows"
        )
        for row in failed:
            numbers = f" is {row.value:.5g}, not {row.reference:.5g} ± {row.tolerance:.3g}"
            print(f"  {row.quantity}{'' if math.isnan(row.reference) else numbers}")
    print(f"\n{'Quick' if quick else 'Full'} resolution, on {backend}.")
    print(f"Table:   {out / 'validation.csv'}\nFigures: {out / FOLDER}")
    return all(row.passed for own in rows.values() for row in own if row.is_check)


def _run_jobs(pending: Sequence[Planned], cache: Cache, cores: int, quick: bool, backend: str) -> None:
    cards = cards_of(find_gpus()) if backend == "cuda" else []
    targets = []
    for plan in pending:
        # Many jobs of one thread beat one job of many, but for the few that would be left running alone.
        share = cores if plan.case.large and not quick else max(1, cores // len(pending))
        work = {"case": plan.case.name, "quick": quick, "backend": backend}
        work |= {
            "cards": cards,
            "threads": min(share, 2 if cards else MOST_THREADS),
            "findings": plan.keys["verify"],
        }
        for stage in STAGES[STAGES.index(plan.missing(cache)[0]) :]:
            cache.void(stage, plan.keys[stage])
            job = Job(cache, stage, plan.keys[stage])
            job.mark.unlink(missing_ok=True)
            job.describe({job.key: work})
        targets.append(str(Cache(Path()).receipt("illustrate", plan.keys["illustrate"])))

    def status() -> Status:
        done = sum(cache.receipt("verify", plan.keys["verify"]).exists() for plan in pending)
        return Status(done / len(pending), f"{done} of {len(pending)} cases solved")

    display = ProgressDisplay("validate", status)
    try:
        with suppress(SystemExit):  # a failed job becomes a failed row
            launch(cache.out, {"targets": " ".join(targets)}, cores, snakefile=HERE / "Snakefile")
    finally:
        display.stop()
    if INTERRUPTED.is_set():
        print("Stopped. What was finished is kept; run the same command to go on.", file=sys.stderr)
        raise SystemExit(130)


def _rows(plan: Planned, cache: Cache) -> list[Row]:
    missing = plan.missing(cache)
    rows = [] if "verify" in missing else list(read_findings(cache, plan.keys["verify"]).rows)
    if missing:
        cause = failure_cause(cache, read_marks(cache).get((missing[0], plan.keys[missing[0]])))
        rows.append(within(f"its {missing[0]} job did not finish: {cause}", math.nan, math.nan, math.nan))
    return rows
