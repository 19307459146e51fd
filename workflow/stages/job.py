"""A job: the description that it is given, and the marks that tell how it fares.

A job has one part, or many where cheap designs share it. Each part has a receipt of its own. A part in hand
has an empty mark, which gets the cause if it fails. So a part that killed its process is known too.
"""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from outcouple.workflow.cache.store import FORMAT_VERSION, Cache, write_text


@dataclass(frozen=True)
class Job:
    cache: Cache
    stage: str
    key: str
    threads: int = 1
    work: Any = None
    """The arguments of one part."""
    hardware: Any = None
    again: bool = False
    """Whether the user asks for what is cached to be made anew."""

    @property
    def description(self) -> Path:
        return self.cache.scratch("jobs", f"{self.stage}-{self.key}.json")

    def describe(self, parts: Mapping[str, object], **more: object) -> None:
        from pydantic_core import to_json

        described = {"format": FORMAT_VERSION, "parts": parts, **more}
        write_text(self.description, to_json(described, inf_nan_mode="constants").decode())

    def read(self) -> Any:
        described = json.loads(self.description.read_bytes())
        if described["format"] != FORMAT_VERSION:
            raise OSError(f"{self.description} is from another version of outcouple. Run the study again.")
        return described

    def parts(self) -> list["Job"]:
        described = self.read()
        hardware, again = described.get("hardware"), described.get("again", False)
        return [
            Job(self.cache, self.stage, key, self.threads, work, hardware, again)
            for key, work in described["parts"].items()
        ]

    def command(self, module: str = "outcouple.workflow.stages.main") -> list[str]:
        """All but the number of threads, which follows."""
        return [sys.executable, "-P", "-m", module, str(self.cache.out), self.stage, self.key]

    @property
    def mark(self) -> Path:
        return self.cache.scratch("marks", f"{self.stage}-{self.key}")

    def begin(self) -> None:
        self.mark.parent.mkdir(parents=True, exist_ok=True)
        self.mark.write_bytes(b"")

    def fail(self, cause: str) -> None:
        """The first cause stays: that of an MPI rank says more than that of the job that started it."""
        print(f"Error: {cause}", flush=True)
        # It is not truncated, as another rank's abort may kill this one at any moment.
        with suppress(OSError), self.mark.open("r+", encoding="utf-8") as mark:
            if not mark.read():
                mark.write(cause)


def read_marks(cache: Cache) -> dict[tuple[str, str], str]:
    """By stage and key: the cause of each part that failed, and "" for one in hand or killed."""
    marks = {}
    for path in cache.scratch("marks").glob("*"):
        with suppress(FileNotFoundError):  # it has just ended well
            stage, _, key = path.name.partition("-")
            marks[stage, key] = path.read_text(encoding="utf-8", errors="replace")
    return marks
