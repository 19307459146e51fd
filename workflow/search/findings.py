"""What a search and the tolerances have found, as the tables and the figures get it."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")


class Tried(_Record):
    """A row of search.csv. The value is NaN for a design that failed."""

    design: str
    round: int
    stage: str
    parameters: dict[str, Any]
    value: float
    error: float

    @property
    def is_repeat(self) -> bool:
        return self.stage in ("final", "again")


class Slice(_Record):
    """The surrogate along one key, through the winner."""

    column: str
    values: list[Any]
    mean: list[float]
    error: list[float]


class Check(_Record):
    """The winner on another engine. `cause` says why there is no value."""

    engine: str = ""
    value: float = float("nan")
    error: float = float("nan")
    cause: str = ""


class Yield(_Record):
    """The objective of one design under the tolerances."""

    design: str
    nominal: float
    mean: float
    spread: float
    percentiles: list[float]
    """From the 1st to the 99th."""
    sigmas: dict[str, str]
    shares: dict[str, float]
    """Of the variance."""
    solved: int
    lost: int
    """Designs within the tolerances that could not be built, or failed."""


class Findings(_Record):
    objective: str = "top"
    is_robust: bool = False
    is_finished: bool = False
    tried: list[Tried] = []
    winner: str | None = None
    edges: list[str] = []
    """The columns in which the winner lies at an end of the range."""
    slices: list[Slice] = []
    check: Check | None = None
    tolerances: Yield | None = None
    no_tolerances: str = ""
    """Why they could not be found."""
