"""What the columns of an n,k table or a spectrum hold, from their labels."""

import re
import unicodedata
from dataclasses import dataclass

from outcouple.workflow.readers.table import Block, Row, is_number, split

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
_WAVELENGTH = r"(?:vacuum )?(?:wave ?lengths?|wl|wvl|lambda|λ|wellenlänge|longueur d.?onde)"
_ENERGY = r"(?:photon ?)?energy|energie"
_AXIS = re.compile(
    rf"(?:{_WAVELENGTH}|(?P<energy>{_ENERGY}))(?: λ| e)?(?: in)?"
    rf"(?: ?(?P<unit>{_ANY_UNIT})| (?P<other>\w+(?: \w+)?))?"
)
_MEANINGS = {
    "n": r"n|(?:refractive|real)? ?index(?: n)?|index of refraction|n re(?:al)?|re(?:al)? n|brechungsindex",
    "k": r"k|κ|kappa|extin[ck]tions?(?: ?[ck]oef[a-z]*)?(?: k)?|n im(?:ag)?|im(?:ag)? n",
    "eps1": r"(?:e|eps|epsilon|ε) ?(?:1|re|real)|re (?:eps|ε)",
    "eps2": r"(?:e|eps|epsilon|ε) ?(?:2|im|imag)|im (?:eps|ε)",
}
_INTENSITY = re.compile(r"intensit|counts|power|radian|emission|signal|flux|\b(?:el|pl|spd)\b")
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


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def _unit(words: str) -> str:
    return next((unit for unit, pattern in _UNITS.items() if re.fullmatch(pattern, words)), "")


def classify(label: str) -> Column:
    words = _words(label)
    if axis := _AXIS.fullmatch(words):
        unit = axis["unit"] or axis["other"] or ""
        return Column(label, "energy" if axis["energy"] else "wavelength", _unit(unit) or unit)
    if (unit := _unit(re.sub(r"^(?:x|e|l|w|hν|hv) ", "", words))) and words not in ("a", "m"):
        return Column(label, "energy" if unit == "eV" else "wavelength", unit)
    if _INTENSITY.search(words):
        return Column(label, "intensity")
    for name in (words, _words(re.sub(r"[(\[][^()\[\]]*[)\]]", " ", label))):
        for meaning, pattern in _MEANINGS.items():
            if re.fullmatch(pattern, name):
                return Column(label, meaning)
    # `n_ITO`, `ITO k`
    letters = {"n", "k"} & set(words.split())
    return Column(label, letters.pop() if len(letters) == 1 and len(words.split()) == 2 else "")


def find_header(block: Block, delimiter: str) -> list[Column] | None:
    """The nearest row above the numbers that labels a wavelength and at least one more column."""
    width = block.rows[0].width
    for index in reversed(range(max(len(block.preamble) - _HEADER_REACH, 0), len(block.preamble))):
        row = block.preamble[index]
        options = [labels for labels in _splits(row, delimiter) if 1 < sum(map(bool, labels)) <= _MOST_LABELS]
        for labels in sorted(options, key=lambda labels: len(labels) != width):
            columns = [
                classify(label) for label in _with_names(labels, block.preamble[index - 1 : index], delimiter)
            ]
            if not any(column.is_axis for column in columns) or any(map(is_number, labels)):
                continue
            is_plain = all(column.meaning for column in columns if column.label)
            if len(labels) == width:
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


def _with_names(labels: list[str], above: list[Row], delimiter: str) -> list[str]:
    """Joins a row of units to the row of names above it."""
    if above and any(_unit(_words(label)) for label in labels):
        for names in _splits(above[-1], delimiter):
            if len(names) == len(labels) and any(classify(name).is_axis for name in names):
                return [f"{name} ({unit})" for name, unit in zip(names, labels, strict=True)]
    return labels


def _splits(row: Row, delimiter: str) -> list[list[str]]:
    """A header need not be delimited as the numbers are, above all in a comment."""
    text = re.sub(r"^(?:columns?|fields)\s*[:=]\s*", "", row.text.strip(), flags=re.IGNORECASE)
    words: list[str] = []
    for word in text.split(maxsplit=_MOST_LABELS):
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
    is_unit = awaits_unit and (word == "in" or _unit(_words(word)))
    return bool(is_unit or _BRACKETED.fullmatch(word) or _PHRASE.fullmatch(f"{label.casefold()} {word}"))


def stated_unit(preamble: list[Row]) -> str:
    """The unit from a line such as `Wavelength in nm`, `Units: nm` or `eV`; but not from `72 nm ITO`."""
    lead = rf"(?:(?:.* )?(?:{_WAVELENGTH}|{_ENERGY}|units?)(?: units?)?(?: is| are)?(?: in)? )"
    for row in reversed(preamble[-_HEADER_REACH:]):
        words = _words(row.text)
        match = re.match(rf"{lead}({_ANY_UNIT})\b", words) or re.fullmatch(f"({_ANY_UNIT})", words)
        if match and match[1] != "a":
            return _unit(match[1])
    return ""
