"""LED design studies: from a study file to enhancement tables, figures and a report."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from outcouple.workflow.api import Results, RunError, load_results, run_study
    from outcouple.workflow.study import StudyError

__all__ = ["Results", "RunError", "StudyError", "load_results", "run_study"]


def __getattr__(name: str) -> object:
    # On demand: every job imports this package, and most of them need no pandas.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'study' if name == 'StudyError' else 'api'}"), name)
