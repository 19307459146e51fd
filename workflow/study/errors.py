"""What bad input raises."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path

_LIKELY = 0.76  # difflib's ratio: one wrong letter in five passes, and one in four does not
_LONGEST_QUOTE = 80
_FORMULA, _AXES = re.compile(r"([A-Z][a-z]?[\d.]*)+(-UV)?"), ("_x", "_y", "_z")


class StudyError(Exception):
    """A fault in a study. Its text is the whole message for the user."""

    def __init__(
        self,
        path: Path,
        line: int | None,
        key: str,
        value: object,
        remedy: str,
        design: str | None = None,
    ) -> None:
        super().__init__(path, line, key, value, remedy, design)
        self.path, self.line, self.key, self.value = path, line, key, value
        self.remedy, self.design = remedy, design

    def __str__(self) -> str:
        place = f"{self.path}, line {self.line}" if self.line else str(self.path)
        design = f" (design {self.design})" if self.design else ""
        return f"{place}{design}: {self.cause}"

    @property
    def cause(self) -> str:
        """The message without the file and the line."""
        return _describe(self.key, self.value, self.remedy)


class SpecError(Exception):
    """A fault in one key of a design, found by code that does not know the file. See `Study.blame`."""

    def __init__(self, key: str, value: object, remedy: str) -> None:
        super().__init__(key, value, remedy)
        self.key, self.value, self.remedy = key, value, remedy

    def __str__(self) -> str:
        return _describe(self.key, self.value, self.remedy)


class Mistake(SpecError):
    """A fault of writing, such as a wrong name. It refuses a whole sweep, where others skip one design."""


def as_written(value: object) -> str:
    """A value in YAML's flow style."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {as_written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_written, value)) + "]"
    return "null" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for an unknown word: the choice that it is likely a slip for, and all of them."""
    spellings = {choice.casefold(): choice for choice in choices}
    listing = ", ".join(spellings.values())
    if close := _slip_for(word[:_LONGEST_QUOTE].casefold(), spellings):
        return f"Did you mean '{spellings[close[0]]}'? The choices are {listing}"
    return f"Use one of {listing}"


def _slip_for(word: str, spellings: Mapping[str, str]) -> list[str]:
    """Another letter makes another material of a chemical formula, and another axis of `period_y`."""
    if same := [own for own in spellings if own in (word, word.replace("0", "o"))]:
        return same
    words = [
        own
        for own, spelt in spellings.items()
        if not (
            _FORMULA.fullmatch(spelt) or (own[-2:] in _AXES and word[-2:] in _AXES and own[-1] != word[-1])
        )
    ]
    if swapped := [own for own in words if sorted(own) == sorted(word)]:
        return swapped
    return [] if word == "silicon" else get_close_matches(word, words, n=1, cutoff=_LIKELY)


def _describe(key: str, value: object, remedy: str) -> str:
    subject = _quote(key) if value is None else f"{_quote(key)} = {_quote(as_written(value))}"
    sentence = remedy if remedy.endswith((".", "?")) else f"{remedy}."
    return f"{subject}: {sentence}" if key else sentence


def _quote(text: str) -> str:
    """Keeps a message short, on one line, and free of terminal escapes."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST_QUOTE])
    return shown + "..." if len(text) > _LONGEST_QUOTE else shown
