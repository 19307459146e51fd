"""The released path of `render_report`."""

from collections.abc import Iterable
from pathlib import Path

from outcouple.workflow.publish import report
from outcouple.workflow.publish.study_results import StudyResults

__all__ = ["render_report"]


def render_report(outcome: StudyResults, drawings: Iterable[Path]) -> str:
    return report.render_report(outcome, drawings)
