"""The enhancement table for a paper."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from outcouple.workflow.enhancement.sides import on_side
from outcouple.workflow.led.emission import Side
from outcouple.workflow.publish.labels import axis_label, is_missing, shortened, value_text
from outcouple.workflow.publish.quantities import Quantity, quantity

_MOST_ROWS_ON_A_PAGE = 40
# Not pylatexenc: half of the characters in its table need packages that a paper may not load.
_SYMBOLS = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    # A bracket or a star at the start of a row would be read as part of the line break before it.
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"$<$",
    ">": r"$>$",
    "|": r"$|$",
    '"': "''",
    "°": r"$^\circ$",
    "µ": r"$\mu$",
    "…": r"\dots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    **{
        char: f"$\\{unicodedata.name(char).split()[-1].lower().replace('lamda', 'lambda')}$"
        for char in "αβγδεζηθικλμνξπρστυφχψω"
    },
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_COLUMNS = {
    "top": {
        "cone_enhancement": ("Cone enhancement", 1, 2),
        "extraction": (r"Extraction (\%)", 100, 1),
        "extraction_flat": (r"Flat extraction (\%)", 100, 1),
        "purcell": ("Purcell", 1, 3),
        "eqe": (r"EQE (\%)", 100, 1),
    },
    "bottom": {
        "bottom_extraction": (r"Bottom extraction (\%)", 100, 1),
        "bottom_extraction_flat": (r"Flat extraction (\%)", 100, 1),
        "purcell": ("Purcell", 1, 3),
        "bottom_eqe": (r"Bottom EQE (\%)", 100, 1),
    },
}


def latex_table(
    rows: Sequence[Mapping[Any, Any]],
    swept: Sequence[str],
    objective: str = "enhancement",
    side: Side = "top",
) -> str:
    """From the rows of enhancement.csv. It is plain ASCII, so that any TeX engine reads it."""
    settings = {tuple(value_text(row[column]) for column in swept) for row in rows}
    keys = list(swept) if 0 < len(swept) <= 4 and len(settings) == len(rows) else ["design"]
    leading = [quantity(column) for column in dict.fromkeys([objective, on_side("enhancement", side)])]
    shown = {
        name: form
        for name, form in _COLUMNS[side].items()
        if name != objective and any(not is_missing(row.get(name)) for row in rows)
    }
    heads = [
        *(escape(axis_label(key)) for key in keys),
        *(escape(own.title + " (%)" * (own.kind == "share")) for own in leading),
        *(form[0] for form in shown.values()),
    ]
    body = [
        [
            *(escape(value_text(row[key])) for key in keys),
            *(_with_bar(row, own) for own in leading),
            *(
                "--" if is_missing(row.get(name)) else f"{scale * row[name]:.{decimals}f}"
                for name, (_, scale, decimals) in shown.items()
            ),
        ]
        for row in rows
    ]
    notes = []
    if any(not row["converged"] and not is_missing(row["purcell"]) for row in rows):
        notes.append(r"$^\dagger$Not converged: see the warnings in enhancement.csv.")
    if any(row.get("crystal_size") == "finite" for row in rows):
        notes.append("A finite crystal is not an infinite one: a larger crystal gives another value.")
    is_long = len(rows) > _MOST_ROWS_ON_A_PAGE
    kind = "longtable" if is_long else "tabular"
    return "\n".join(
        [
            rf"% Needs \usepackage{{booktabs{',longtable' * is_long}}}.",
            rf"\begin{{{kind}}}{{{'l' * len(keys)}{'r' * (len(heads) - len(keys))}}}",
            r"\toprule",
            " & ".join(heads) + r" \\",
            r"\midrule" + r" \endhead" * is_long,
            *(" & ".join(cells) + r" \\" for cells in body),
            r"\bottomrule",
            *(rf"\multicolumn{{{len(heads)}}}{{l}}{{\footnotesize {note}}} \\" for note in notes),
            rf"\end{{{kind}}}",
            "",
        ]
    )


def escape(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", shortened(text, 120))))


def _character(char: str) -> str:
    if char in _SYMBOLS or char.isascii():
        return _SYMBOLS.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    plain = unicodedata.normalize("NFKC", char)
    return "".join(map(_character, plain)) if plain != char else f"(U+{ord(char):04X})"


def _with_bar(row: Mapping[str, Any], own: Quantity) -> str:
    if is_missing(row.get(own.column)):
        if str(row.get("warnings")).startswith("skipped"):
            return "skipped"
        return "failed" if is_missing(row["purcell"]) else "--"
    mark = "" if row["converged"] else r"^\dagger"
    return "$" + r" \pm ".join(filter(None, own.digits(row))) + f"{mark}$"
