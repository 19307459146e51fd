"""The building blocks of the study's models."""

import hashlib
import json
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SerializationInfo,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from outcouple.geometry.limits import MAX_FILE_BYTES
from outcouple.workflow.readers.text import DataError
from outcouple.workflow.readers.yaml_tree import KeyPath
from outcouple.workflow.study.errors import suggest
from outcouple.workflow.study.limits import MAX_NAME_LENGTH
from outcouple.workflow.study.units import LENGTH, Angle, Length


class Section(BaseModel):
    """A frozen part of a study that rejects unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key, value in data.items():
            if key not in cls.model_fields:
                raise UnknownKey(key, value, tuple(cls.model_fields))
        # An empty key, or a null in a sweep, asks for the default.
        return {key: value for key, value in data.items() if value is not None}


class KeyFault(ValueError):
    """Raised by a section's validator to blame one of its keys, or a path into it."""

    def __init__(self, key: str | KeyPath, remedy: str) -> None:
        super().__init__(remedy)
        self.path = (key,) if isinstance(key, str) else key


class UnknownKey(KeyFault):
    def __init__(self, key: str, value: object, known: tuple[str, ...]) -> None:
        if value is None and key[:1].isdigit():
            remedy = "inside braces a comma starts a new key. Use a decimal point"
        elif ":" in key:
            remedy = "put a space after the colon"
        else:
            remedy = f"unknown key. {suggest(key, known)}"
        super().__init__(key, remedy)


def within(low: float, high: float, unit: str = "", *, open_low: bool = False) -> AfterValidator:
    """A range whose message gives both ends with their unit."""

    def check(value: float) -> float:
        if value < low or value > high or (open_low and value == low):
            start = f"more than {low:g} and at most" if open_low else f"from {low:g} to"
            raise ValueError(f"out of range. Use {start} {high:g} {unit}".strip())
        return value

    return AfterValidator(check)


def _check_name(text: str) -> str:
    name = unicodedata.normalize("NFC", text).strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise ValueError(f"a name is 1 to {MAX_NAME_LENGTH} printable characters on one line")
    return name


def _check_unit(unit: str) -> str:
    size = LENGTH.size_of(unit)
    return next(name for name in LENGTH.sizes if LENGTH.size_of(name) == size)


def as_choice(value: object) -> object:
    return value.strip().lower().replace("_", "-").replace(" ", "-") if isinstance(value, str) else value


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def shorthand(key: str) -> Callable[[object], object]:
    """Lets a section be written as the value of its main key."""
    return lambda value: {key: value} if isinstance(value, str) else value


Name = Annotated[str, AfterValidator(_check_name)]
LengthUnit = Annotated[str, AfterValidator(_check_unit)]
Size = Annotated[Length, within(0, 1e7, "nm", open_low=True)]
Coordinate = Annotated[Length, within(-1e7, 1e7, "nm")]
Wavelength = Annotated[Length, within(10, 1e6, "nm")]
SidewallAngle = Annotated[Angle, within(-80, 80, "deg")]
ANY_CASE = BeforeValidator(as_choice)
ONE_OR_MORE = BeforeValidator(_listed)


class DataFile(Section):
    """A file that the study names, with the hash of its contents when the study was read."""

    path: Path
    sha256: str

    @model_validator(mode="before")
    @classmethod
    def _locate(cls, value: Any, info: ValidationInfo) -> Any:
        folder = (info.context or {}).get("folder")
        if isinstance(value, cls) or (isinstance(value, dict) and folder is None):
            return value
        if not isinstance(value, str | Path):
            raise ValueError("expected the name of a file, relative to the study file")
        try:
            path = _find(Path(folder or "."), str(value))
            status = path.stat()
            if status.st_size > MAX_FILE_BYTES:
                raise ValueError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
            return {"path": path, "sha256": _digest(path, status.st_size, status.st_ctime_ns)}
        except (OSError, RuntimeError) as error:
            raise ValueError(f"the file cannot be read: {getattr(error, 'strerror', error)}") from None

    def unchanged(self) -> Path:
        """The path, for a job that reads the file later and stores its result under this hash."""
        try:
            status = self.path.stat()
            if _digest(self.path, status.st_size, status.st_ctime_ns) == self.sha256:
                return self.path
        except OSError as error:
            raise DataError(self.path, None, f"the file cannot be read: {error.strerror}") from None
        raise DataError(self.path, None, "the file has changed since the study was read. Run it again")

    @model_serializer
    def _dump(self, info: SerializationInfo) -> Any:
        context = info.context or {}
        if context.get("units"):
            return str(self.path)
        if context.get("contents"):
            return {"suffix": self.path.suffix.lower(), "sha256": self.sha256}
        return {"path": str(self.path), "sha256": self.sha256}


def _find(folder: Path, name: str) -> Path:
    # A study written on Windows has backslashes, and macOS stores accents decomposed.
    portable = name.replace("\\", "/")
    spellings = (name, *(unicodedata.normalize(form, portable) for form in ("NFC", "NFD")))
    paths = [(folder / Path(spelling).expanduser()).absolute() for spelling in spellings]
    for path in paths:
        if path.is_file():
            return path
    raise ValueError(f"there is no file {paths[0]}. Give its path relative to the study file")


@lru_cache(maxsize=4096)
def _digest(path: Path, size: int, changed_ns: int) -> str:
    """The size and the time are part of the cache's key only."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def fingerprint(section: BaseModel) -> str:
    """A hash of the values. It covers the contents of files, and not where they lie."""
    values = section.model_dump(mode="json", context={"contents": True})
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
