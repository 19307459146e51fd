"""What the columns of an n,k table or a spectrum hold, from their labels."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest

from outcouple.workflow.readers.table import Block, Row, is_data, is_number, split

_HEADER_REACH = 10  # rows above the numbers
_MOST_LABELS = 30
_UNITS = {
    "nm": r"nm|nanomet(?:er|re)s?",
    "um": r"[uμ]m|microns?|micromet(?:er|re)s?",
    "eV": r"ev|electron ?volts?",
    "angstrom": r"å|a|ang|[aå]ngstr[oö]e?ms?",
    "m": r"m|met(?:er|re)s?",
}
_ANY_UNIT = "|".join(_UNITS.values())
_WAVELENGTH = (
    r"(?:vacuum |emission )?"
    rf"(?:wave ?leng(?:th|ht)s?|wl|wvl|lambda|λ|wellenlänge|longueur d.?onde|波[长長]"
    rf"|(?:wave|lam)(?= (?:{_ANY_UNIT})$))"
)
_ENERGY = r"(?:photon ?)?energy|energie"
_AXIS = re.compile(
    rf"(?:{_WAVELENGTH}|(?P<energy>{_ENERGY}))(?: λ| e| [nk](?= ))?(?: in)?"
    rf"(?: ?(?P<unit>{_ANY_UNIT})| (?P<other>\w+(?: \w+)?))?"
)
_MEANINGS = {
    "n": r"n|(?:refractive|real)? ?index(?: n)?|index of refraction|n re(?:al)?|re(?:al)? n|brechungsindex",
    "k": r"k|κ|kappa|extin[ck]tions?(?: ?[ck]oef[a-z]*)?(?: k)?|n im(?:ag)?|im(?:ag)? n",
    "eps1": r"(?:e|eps|epsilon|ε) ?(?:1|r|re|real)|re (?:eps|ε)",
    "eps2": r"(?:e|eps|epsilon|ε) ?(?:2|i|im|imag)|im (?:eps|ε)",
}
_INTENSITY = re.compile(r"intensit|counts|power|radian|emission|signal|flux|\b(?:el|pl|spd)\b")
_SETTING = re.compile(r".*(?:units?|axis|mode|type)")
OTHER_AXIS = re.compile(
    r"wave ?n|freq|\b(?:[gt]?hz|cm 1|1 cm|f|nu|ν|omega|ω|pixels?|time|angle|shift|raman)\b"
)
_GLUED = re.compile(r"([nk])([oexyz]|[0-9]+)", re.IGNORECASE)
_PRIMED = re.compile(r"(n|ε|e|eps|epsilon) ?(['′’]{1,2}|[\"″”])", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
# In a header that is split by spaces, these are one label.
_BRACKETED = re.compile(r"[(\[/].*|[^(\[]*[)\]]")
_PHRASE = re.compile(r"photon energy|wave length|vacuum wavelength|re[a-z]+ index|extinction coef[a-z.]*")


@dataclass(frozen=True)
class Column:
    label: str
    meaning: str
    """wavelength, energy, n, k, eps1, eps2, intensity, or "" if it is not known."""
    unit: str = ""
    """Of a wavelength or an energy; as written, if it is not one that can be converted."""

    @property
    def is_axis(self) -> bool:
        return self.meaning in ("wavelength", "energy")


def plain_words(text: str) -> str:
    return " ".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def without_brackets(label: str) -> str:
    return " ".join(re.sub(r"[(\[][^()\[\]]*[)\]]", " ", label).split())


def spanned(names: Iterable[str]) -> list[str]:
    """A name holds for the empty cells after it, as in merged cells."""
    last = ""
    return [last := name or last for name in names]


def _meaning(text: str) -> str:
    if primed := _PRIMED.fullmatch(text.strip()):
        return (("n", "k") if primed[1] in "nN" else ("eps1", "eps2"))[primed[2] not in "'′’"]
    return next((name for name, pattern in _MEANINGS.items() if re.fullmatch(pattern, plain_words(text))), "")


def _unit(words: str) -> str:
    return next((unit for unit, pattern in _UNITS.items() if re.fullmatch(pattern, words)), "")


def classify(label: str) -> Column:
    words = plain_words(label)
    if axis := _AXIS.fullmatch(words):
        unit = axis["unit"] or axis["other"] or ""
        return Column(label, "energy" if axis["energy"] else "wavelength", _unit(unit) or unit)
    if (unit := _unit(re.sub(r"^(?:x|e|l|w|hν|hv) ", "", words))) and words not in ("a", "m"):
        return Column(label, "energy" if unit == "eV" else "wavelength", unit)
    if _INTENSITY.search(words):
        return Column(label, "intensity")
    if meaning := _meaning(label) or _meaning(without_brackets(label)):
        return Column(label, meaning)
    # `n_ITO`, `ITO k`
    letters = {"n", "k"} & set(words.split())
    return Column(label, letters.pop() if len(letters) == 1 and len(words.split()) == 2 else "")


def material_of(column: Column) -> tuple[str, str]:
    """The quantity, and the rest of a label such as `p-GaN_k`, `n (ITO)`, `e1 Gen-Osc` or `ne`."""
    label = column.label
    if column.is_axis or not label or _meaning(label):
        return column.meaning, ""
    if glued := _GLUED.fullmatch(label):
        return glued[1].lower(), glued[2]
    words = list(_WORD.finditer(label))
    for count in range(min(len(words) - 1, 3), 0, -1):
        start, end = words[-count].start(), words[count - 1].end()
        for quantity, rest in ((label[start:], label[:start]), (label[:end], label[end:])):
            if meaning := _meaning(quantity):
                return meaning, rest.strip(" _-,:.()[]")
    return column.meaning, ""


def labels_above(preamble: list[Row], first: Row) -> Row | None:
    """The row above the numbers, if it has a label for each column though none is a wavelength."""
    last = preamble[-1] if preamble else None
    if last and not last.is_comment and last.width == first.width > 1 and all(last.cells[: last.width]):
        return None if _is_setting(last.cells[: last.width], is_near=True) else last
    return None


def find_header(block: Block, delimiter: str) -> list[Column] | None:
    """The nearest row above the numbers that labels a wavelength and at least one more column."""
    first, width = block.rows[0], block.rows[0].width
    for index in reversed(range(max(len(block.preamble) - _HEADER_REACH, 0), len(block.preamble))):
        row, above = block.preamble[index], block.preamble[index - 1 : index]
        most = max(_MOST_LABELS, 2 * width)
        options = [labels for labels in _splits(row, delimiter, most) if 1 < sum(map(bool, labels)) <= most]
        for labels in sorted(options, key=lambda labels: len(labels) != width):
            if _is_setting(labels, is_near=is_data(first) and first.line - row.line <= 2):
                continue
            columns = [classify(label) for label in _with_names(labels, above, delimiter)]
            if not any(column.is_axis for column in columns) or any(map(is_number, labels)):
                continue
            if delimiter != " " and labels[: row.width] == row.cells[: row.width]:
                beside = [*block.preamble[index + 1 : index + 3], *above]
                columns = _with_materials(columns, beside, width)
            is_plain = all(column.meaning for column in columns if column.label)
            if len(columns) == width:
                # A comment such as "wavelength changed here" is prose.
                has_content = any(column.unit in _UNITS or column.meaning in _MEANINGS for column in columns)
                if has_content or is_plain or not row.is_comment:
                    return columns
            # Labels that do not line up with the numbers are returned too, so that this is reported.
            elif is_plain and not all(column.is_axis for column in columns):
                return columns
            if not row.is_comment and delimiter != " " and labels == row.cells[: row.width]:
                return columns
    return None


def _is_setting(labels: list[str], is_near: bool) -> bool:
    """A name and its value are no header, though the value be a unit: `XUNITS, NANOMETERS`."""
    if classify(labels[0]).meaning or not all(classify(label).is_axis for label in labels[1:] if label):
        return False
    return not is_near or bool(_SETTING.fullmatch(plain_words(labels[0])))


def _with_names(labels: list[str], above: list[Row], delimiter: str) -> list[str]:
    """Joins a row of units to the row of names above it."""
    is_header = any(classify(label).meaning in _MEANINGS for label in labels if without_brackets(label))
    if above and not is_header and any(_unit(plain_words(label)) for label in labels):
        are_units = not any(map(without_brackets, labels))
        for names in _splits(above[-1], delimiter, max(_MOST_LABELS, len(labels))):
            fits = len(names) == len(labels) or (are_units and len(names) > len(labels))
            pairs = zip(names, labels, strict=False)
            is_setting = fits and classify(names[0]).unit and is_number(names[-1])  # `Energy (eV), 3.06`
            if fits and not is_setting and any(_is_axis_and_unit(name, unit) for name, unit in pairs):
                return [
                    f"{name} {f'({unit})' if without_brackets(unit) else unit}".strip()
                    for name, unit in zip_longest(names, labels, fillvalue="")
                ]
    return labels


def _is_axis_and_unit(name: str, unit: str) -> bool:
    return bool(_unit(plain_words(unit))) and (classify(name).is_axis or plain_words(name) == "wave")


def _with_materials(columns: list[Column], beside: list[Row], width: int) -> list[Column]:
    """Joins a row of names to one whose labels repeat, such as `n, k, n, k`."""
    labels = [column.label for column in columns]
    axes = {index for index, column in enumerate(columns) if column.is_axis}
    for row in beside:
        for names, repeating in ((row.cells[: row.width], labels), (labels, row.cells[: row.width])):
            own = [label for index, label in enumerate(repeating) if label and index not in axes]
            is_quantity = repeating is labels or all(map(_meaning, own))
            distinct = {name for name in names if name and not classify(name).is_axis}
            if is_quantity and len(set(own)) < len(own) and len(distinct) > 1 and len(repeating) >= width:
                spans = spanned([*names, *[""] * len(repeating)])
                return [
                    columns[index] if index in axes else classify(f"{name} {label}" if label else "")
                    for index, (name, label) in enumerate(zip(spans, repeating, strict=False))
                ]
    return columns


def _splits(row: Row, delimiter: str, most: int) -> list[list[str]]:
    """A header need not be delimited as the numbers are, above all in a comment."""
    text = re.sub(r"^(?:columns?|fields)\s*[:=]\s*", "", row.text.strip(), flags=re.IGNORECASE)
    words: list[str] = []
    for word in text.split(maxsplit=2 * most):
        if words and _continues(words[-1], word.casefold()):
            words[-1] += f" {word}"
        else:
            words.append(word)
    others = [split(text, other) for other in "\t;,"]
    own = [row.cells[: row.width]] if delimiter != " " or '"' in text else []
    return [*own, *others, re.split(r"\s{2,}", text), words]


def _continues(label: str, word: str) -> bool:
    column = classify(label)
    awaits_unit = column.is_axis and column.unit not in _UNITS
    is_unit = awaits_unit and (word == "in" or _unit(plain_words(word)))
    return bool(is_unit or _BRACKETED.fullmatch(word) or _PHRASE.fullmatch(f"{label.casefold()} {word}"))


def stated_unit(preamble: list[Row]) -> str:
    """The unit from a line such as `Wavelength in nm`, `Units: nm` or `eV`; but not from `72 nm ITO`."""
    lead = rf"(?:(?:.* )?(?:{_WAVELENGTH}|{_ENERGY}|units?)(?: units?)?(?: is| are)?(?: in)? )"
    for row in reversed(preamble[-_HEADER_REACH:]):
        words = plain_words(row.text)
        match = re.match(rf"{lead}({_ANY_UNIT})\b", words) or re.fullmatch(f"({_ANY_UNIT})", words)
        if match and match[1] != "a":
            return _unit(match[1])
    # An instrument's own setting holds from any distance: `XAxisUnit; nm_air`, `Units=eV,E1E2`.
    for row in reversed(preamble):
        words = plain_words(row.text)
        if match := re.match(r"(?:x ?(?:axis ?)?units?|axisunit 1) (\w+(?: 1\b| cm\b)?)", words):
            return _unit(match[1]) or (match[1] if OTHER_AXIS.search(match[1]) else "")
        if match := re.fullmatch(rf"units ({_ANY_UNIT}) (?:e1 ?e2|n ?k)", words):
            return _unit(match[1])
    return ""


def stated_quantity(preamble: list[Row]) -> str:
    """A label for the values, from a line such as `YUNITS, photons/s`, `E1E2` or `Units=eV,E1E2`."""
    for row in reversed(preamble):
        if re.fullmatch(rf"(?:units \w+ |(?:{_ANY_UNIT}) )?e1 ?e2", plain_words(row.text)):
            return "permittivity"
        if match := re.match(r"\W*y[ _-]?(?:axis[ _]?)?units?\b[\s,;:=]*(.*)", row.text, re.IGNORECASE):
            return match[1]
    return ""
