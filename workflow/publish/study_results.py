"""All that the tables, the figures and the report are made from."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from outcouple.workflow.cache.store import Cache
from outcouple.workflow.enhancement.result import DesignResult
from outcouple.workflow.enhancement.result_file import read_result
from outcouple.workflow.search.findings import Findings
from outcouple.workflow.study import Design, Figures
from outcouple.workflow.study.study import Skipped, design_from_json

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class StudyResults:
    name: str
    text: str
    """The resolved study."""
    figures: Figures
    designs: tuple[Design, ...]
    powers_files: dict[str, Path]
    """For each design that was solved, by its name."""
    failed: dict[str, str]
    """The cause for each of the others."""
    skipped: tuple[Skipped, ...] = ()
    """The designs that cannot be built, which are not among `designs`."""
    findings: Findings | None = None
    """Of a study with `optimize` or `tolerances`."""

    @classmethod
    def from_json(cls, work: Any, cache: Cache) -> "StudyResults":
        return cls(
            work["name"],
            work["text"],
            Figures.model_validate(work["figures"]),
            tuple(map(design_from_json, work["designs"])),
            {name: cache.file("powers", key) for name, key in work["powers"].items()},
            work["failed"],
            tuple(Skipped(**design) for design in work["skipped"]),
            Findings.model_validate(work["findings"]) if work.get("findings") else None,
        )

    @property
    def columns(self) -> tuple[str, ...]:
        """The swept columns, such as `crystal.radius_nm`."""
        return tuple(self.designs[0].parameters)

    @cached_property
    def results(self) -> list[DesignResult]:
        """Of the designs that were solved, in the study's order. There may be none."""
        winner = self.findings and self.findings.winner
        return [
            replace(read_result(self.powers_files[own.name], own), is_winner=own.name == winner)
            for own in self.designs
            if own.name in self.powers_files
        ]

    @cached_property
    def tables(self) -> dict[str, "pd.DataFrame"]:
        from outcouple.workflow.publish.tables import make_tables

        return make_tables(
            self.results,
            [(d, self.failed[d.name]) for d in self.designs if d.name in self.failed],
            self.skipped,
        )
