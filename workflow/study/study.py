"""A study, as the rest of the workflow sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from outcouple.workflow.readers.yaml_tree import Tree
from outcouple.workflow.study.errors import SpecError, StudyError
from outcouple.workflow.study.exports import Exports
from outcouple.workflow.study.naming import Value
from outcouple.workflow.study.origins import Source
from outcouple.workflow.study.resolved import resolved_text
from outcouple.workflow.study.search import Search
from outcouple.workflow.study.sections import Figures
from outcouple.workflow.study.spec import Spec


@dataclass(frozen=True)
class Design:
    """One row of the results."""

    name: str
    parameters: dict[str, Value] = field(hash=False)
    """Its value in each swept column; None where it has no such key."""
    spec: Spec
    source: Source = field(repr=False, compare=False)
    is_titled: bool = False
    """Whether its name starts with one that the user gave it."""

    def error(self, key: str, value: object, remedy: str) -> StudyError:
        """Points to the line that gave this design the key. With no value, it quotes that line's."""
        return self.source.error(key, value, remedy, self.name if self.parameters else None)


@dataclass(frozen=True)
class Skipped:
    """A design of a sweep that cannot be built."""

    name: str
    parameters: dict[str, Value] = field(hash=False)
    cause: str
    is_titled: bool = False


@dataclass(frozen=True)
class Study:
    name: str
    path: Path
    designs: tuple[Design, ...]
    """Those that can be built: at least one."""
    figures: Figures
    source: Source = field(repr=False, compare=False)
    skipped: tuple[Skipped, ...] = ()
    exports: Exports = field(default_factory=Exports)
    search: Search | None = None
    """With `optimize`, each of `designs` is where a search starts, and is not solved as it stands."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The swept columns, such as `crystal.radius_nm`."""
        return tuple(self.designs[0].parameters)

    @cached_property
    def text(self) -> str:
        """The study with its defaults filled in, and the hashes of its files."""
        return resolved_text(self.name, self.source.data, [design.spec for design in self.designs])

    def error(self, key: str, value: object, remedy: str, design: Design | None = None) -> StudyError:
        """Without a design, for a key that all of them share."""
        return (design or self.source).error(key, value, remedy)

    @contextmanager
    def blame(self, design: Design | None = None) -> Iterator[None]:
        """Turns a SpecError into a StudyError."""
        try:
            yield
        except SpecError as error:
            raise self.error(error.key, error.value, error.remedy, design) from None


def design_as_json(design: Design) -> dict[str, object]:
    return {
        "name": design.name,
        "parameters": design.parameters,
        "spec": design.spec,
        "is_titled": design.is_titled,
    }


def design_from_json(values: Any) -> Design:
    """A job has no use for the study file's lines: they serve messages about bad input."""
    source = Source(Path(), Tree(None, {}), {})
    return Design(
        values["name"], values["parameters"], Spec.model_validate(values["spec"]), source, values["is_titled"]
    )
