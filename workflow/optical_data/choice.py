"""Which of a table's columns are read: the only ones that can be meant, or those that `column:` names."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from outcouple.workflow.optical_data.headers import (
    Column,
    classify,
    material_of,
    plain_words,
    without_brackets,
)
from outcouple.workflow.readers.text import DataError

_MOST_LISTED = 40
_NO_LIGHT = re.compile(r"\b(?:dark|background|baseline|reference)\b")
_CORRECTED = re.compile(r"correct|subtract|minus|remov")
_FINISHED = re.compile(r"\b(?:corrected|calibrated|processed)\b")
_BOOKKEEPING = re.compile(r"(?:pixel|pix|px|channel|point|row)s?(?: (?:no|number|index))?|no|wavenumber.*")
_ABSORPTION = re.compile(r"absorption|\b(?:alpha|α)\b")
_SCATTER = re.compile(r"\b(?:err(?:or)?|std|sd|stdev|sigma|unc(?:ertainty)?)\b")


@dataclass
class _Option:
    """A spectrum's column, or a material's columns, by their places from 0."""

    name: str
    columns: dict[int, Column] = field(default_factory=dict)

    def has(self, *meanings: str) -> bool:
        return any(column.meaning in meanings for column in self.columns.values())


def choose_columns(
    path: Path, line: int, columns: list[Column], meanings: tuple[str, ...], asked: str | None
) -> dict[int, Column]:
    """The columns to read by their places, each with one of the meanings."""
    is_spectrum = meanings == ("intensity",)
    options = _spectra(columns) if is_spectrum else _materials(columns, meanings)
    losses = [option for option in options if not option.has("intensity", "n", "eps1")]
    options = [option for option in options if option not in losses] or options
    if asked is None:
        if evident := (_only_spectrum if is_spectrum else _only_material)(columns, meanings, options):
            return evident
    elif len(matches := _matches(options, asked)) == 1:
        chosen = _with_loss(path, line, matches[0], losses)
        others = (own.label for own in columns if _ABSORPTION.search(plain_words(own.label)))
        if [own.meaning for own in chosen.values()] == ["n"] and (label := next(others, None)):
            raise DataError(path, line, f"the loss is given as {label[:40]!r}. Give k = αλ / 4π in its place")
        return chosen
    names = Counter(plain_words(option.name) for option in options)
    handles = [
        option.name if option.name and names[plain_words(option.name)] == 1 else str(min(option.columns) + 1)
        for option in options
    ]
    labels = [column.label for column in columns if column.label]
    found = f"the columns are {listed(labels)}" if labels else f"the {len(columns)} columns have no labels"
    if asked is not None:
        found = f"{asked!r} does not pick one {'spectrum' if is_spectrum else 'material'}: {found}"
    relabel = "just " + " and ".join(f"one '{meaning}'" for meaning in meanings[:2])
    if not handles:
        raise DataError(path, line, f"{found}. Label {relabel}")
    raise DataError(path, line, f"{found}. {how_to_pick(path, handles)}; or label {relabel}")


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(repr(name[:60]) for name in names[:_MOST_LISTED]) + f" and {more} more" * (more > 0)


def how_to_pick(path: Path, names: Sequence[str]) -> str:
    # An instrument puts its finished result last.
    example = next((name for name in reversed(names) if not _is_no_light(name)), names[0])
    file, example = (
        text if re.fullmatch(r"\w[\w ./-]*", text) else json.dumps(text, ensure_ascii=False)
        for text in (path.name, example)
    )
    return f"Pick one of {listed(names)} in the study, as in {{file: {file}, column: {example}}}"


def _is_no_light(label: str) -> bool:
    words = plain_words(label)
    return bool(_NO_LIGHT.search(words) and not _CORRECTED.search(words))


def _spectra(columns: list[Column]) -> list[_Option]:
    options = [
        _Option(without_brackets(column.label) or column.label, {index: replace(column, meaning="intensity")})
        for index, column in enumerate(columns)
        if column.meaning == "intensity" or (column.label and not column.meaning)
    ]
    options = [own for own in options if not _BOOKKEEPING.fullmatch(plain_words(own.name))] or options
    # `blue intensity` beside `red intensity` is just `blue`.
    names, _, ends = zip(*(option.name.rpartition(" ") for option in options or [_Option("")]), strict=True)
    if len(options) > 1 and all(names) and len(set(ends)) == 1 and classify(ends[0]).meaning:
        return [replace(option, name=name) for option, name in zip(options, names, strict=True)]
    return options


def _only_spectrum(
    columns: list[Column], meanings: tuple[str, ...], options: list[_Option]
) -> dict[int, Column]:
    labelled = [option for option in options if columns[min(option.columns)].meaning in meanings]
    if len(options) == 1:
        return options[0].columns
    if len(labelled) != 1 or _is_no_light(labelled[0].name):
        return {}
    others = (plain_words(option.name) for option in options if option is not labelled[0])
    return {} if any(_FINISHED.search(name) for name in others) else labelled[0].columns


def _materials(columns: list[Column], meanings: tuple[str, ...]) -> list[_Option]:
    """Columns belong together by the rest of their labels, and where those are alike, by their order."""
    options: dict[tuple[str, int], _Option] = {}
    seen: Counter[tuple[str, str]] = Counter()
    for index, column in enumerate(columns):
        meaning, name = material_of(column)
        words = plain_words(name)
        if meaning in meanings and not _SCATTER.search(words):
            option = options.setdefault((words, seen[words, meaning]), _Option(name))
            option.columns[index] = replace(column, meaning=meaning)
            seen[words, meaning] += 1
    return list(options.values())


def _only_material(
    columns: list[Column], meanings: tuple[str, ...], options: list[_Option]
) -> dict[int, Column]:
    plain = {index: column for index, column in enumerate(columns) if column.meaning in meanings}
    is_one_of_several = len(options) > 1 and all(option.name for option in options)
    for chosen in (plain, options[0].columns if len(options) == 1 else {}):
        found = [column.meaning for column in chosen.values()]
        # An unknown column beside n may be the loss under another name.
        others = [own for index, own in enumerate(columns) if index not in chosen and own.label]
        lacks_loss = found == ["n"] and any(own.meaning in ("", "k") for own in others)
        if found and len(set(found)) == len(found) and not lacks_loss and not is_one_of_several:
            return chosen
    return {}


def _matches(options: list[_Option], asked: str) -> list[_Option]:
    """By the name or a label as it is written, then in any spelling, and last by a place from 1."""
    for spelling in (str, plain_words):
        for names in (
            [[option.name] for option in options],
            [[column.label for column in option.columns.values()] for option in options],
        ):
            spelt = [[spelling(name) for name in own if spelling(name)] for own in names]
            if found := [
                option for option, own in zip(options, spelt, strict=True) if spelling(asked) in own
            ]:
                return found
    return [option for option in options if asked == str(min(option.columns) + 1)]


def _with_loss(path: Path, line: int, option: _Option, losses: list[_Option]) -> dict[int, Column]:
    """A k with no name serves every n, as beside `n_o` and `n_e`."""
    if option.has("k", "eps2") or not losses:
        return option.columns
    if len(losses) == 1 and not losses[0].name:
        return option.columns | losses[0].columns
    labels = listed([column.label for own in losses for column in own.columns.values()])
    raise DataError(path, line, f"no n belongs to {labels}. Give a material's n and k the same name")
