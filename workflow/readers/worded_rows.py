"""Rows whose wavelength stands in words, as light meters write them: `400nm`, `Spectral Data 400[nm]`."""

import re
from collections import Counter

Lines = list[tuple[int, str]]

_WORDED = re.compile(
    r"(?P<before>[^0-9\t;,|#%]{0,40})(?P<number>[0-9]+(?:[.,][0-9]+)?) ?(?P<unit>[\[(]?(?:nm|[uµμ]m)[\])]?)"
    r"(?P<after> ?[(\[][^()\[\]]*[)\]])?\"?(?P<rest>[\t;,| ]+\"?[-+.]?[0-9].*)",
    re.IGNORECASE,
)
_BARE = re.compile(r"[\s\",;]*[-+.]?[0-9][-+.0-9eE]*\"?[\t;,| ]+\"?[-+.]?[0-9]")


def without_words(lines: Lines) -> Lines:
    """With bare numbers, if most rows are worded in one way. Comments above them then state the units."""
    matches = [_WORDED.fullmatch(text) for _, text in lines]
    wordings = [match and match.group("before", "unit", "after") for match in matches]
    wording, count = next(iter(Counter(filter(None, wordings)).most_common(1)), ((), 0))
    if count < 2 or count <= sum(bool(_BARE.match(text)) for _, text in lines):
        return lines
    first, last = wordings.index(wording), len(lines) - wordings[::-1].index(wording)
    rows = [
        (number, match["number"] + match["rest"] if match and own == wording else text)
        for (number, text), match, own in zip(lines, matches, wordings, strict=True)
    ]
    # The meter's other readings look like rows too, so they become comments.
    above = [(number, f"# {text}") for number, text in lines[:first]]
    line, (_, unit, after) = lines[first][0], wording
    return [*above, (line, f"# x unit {unit}"), (line, f"# y unit {after or ''}"), *rows[first:last]]
