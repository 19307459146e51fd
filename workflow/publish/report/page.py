"""Fills the report's template. Jinja escapes all text, and the page may load nothing."""

import base64
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jinja2

from outcouple.workflow.publish.figures.sheets import SUMMARY, Sheet, read_index
from outcouple.workflow.publish.labels import settings_text
from outcouple.workflow.publish.quantities import quantity
from outcouple.workflow.publish.ranking import ranked, study_objective, study_side
from outcouple.workflow.publish.report import provenance, tables
from outcouple.workflow.publish.study_results import StudyResults
from outcouple.workflow.publish.summary import comparisons, faults, grouped_lines, headline_columns, no_answer
from outcouple.workflow.study.study import Design, Skipped

_HERE = Path(__file__).parent
_DESIGNS_OPEN = 3
_DEFINING = ("P is", "P₀ is", "The enhancement is", "The efficiency is", "Bars are")
_LONGEST_LABEL = 100
_FAULTS_ON_TOP = 4  # of each kind; the rest are under the checks


@dataclass(frozen=True)
class _Picture:
    sheet: Sheet
    webp: str
    """In base 64."""


def render_report(study: StudyResults, drawings: Iterable[Path]) -> str:
    """`drawings` are the folders that the study's drawing jobs filled."""
    of_design: dict[str | None, list[_Picture]] = defaultdict(list)
    for folder in drawings:
        for sheet in read_index(folder):
            of_design[sheet.design].append(_Picture(sheet, _base64(sheet.preview(folder).read_bytes())))
    general = of_design.pop(None, [])
    order, objective = ranked(study.results), study_objective(study.results)
    everyone = list({result.design.name: result for result in (*order, *study.results)}.values())
    drawn = [result for result in everyone if result.design.name in of_design]
    anchors = {result.design.name: f"design-{place}" for place, result in enumerate(drawn, 1)}
    named = _labels(study).__getitem__
    notes = grouped_lines("Note", {own.design.name: own.notes for own in everyone}, named, len(everyone))
    script = (_HERE / "report.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.j2").render(
        study=study,
        best=order[0] if order else None,
        ranked=len(order),
        headline=[quantity(own) for own in headline_columns(order[0], objective)] if order else [],
        answer=list(comparisons(study, named)) if order else [f"{no_answer(study).capitalize()}."],
        notes=notes,
        leading_notes=notes[: min(len(set(order[0].notes)), _FAULTS_ON_TOP) if order else 0],
        faults=faults(study, named),
        named=named,
        on_top=_FAULTS_ON_TOP,
        is_wide=study.figures.width == "double",
        summary=[picture for picture in general if picture.sheet.name == SUMMARY],
        overview=[own for own in general if own.sheet.name.partition("/")[0] not in ("materials", SUMMARY)],
        materials=[picture for picture in general if picture.sheet.name.startswith("materials/")],
        drawn=drawn,
        pictures=of_design,
        anchors=anchors,
        designs_open=_DESIGNS_OPEN,
        results=tables.results_table(study, order),
        checks=tables.checks_table(everyone),
        check_summary=tables.check_summary(everyone),
        software=provenance.software(),
        hardware=provenance.hardware(study.results),
        objective=quantity(objective),
        side=study_side(study.results),
        unsaid=partial(_unsaid, set()),
        settings_text=settings_text,
        style=(_HERE / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _labels(study: StudyResults) -> dict[str, str]:
    """Each design by its swept values, unless the user has named it or they do not tell it from another."""
    designs: list[Design | Skipped] = [*study.designs, *study.skipped]
    texts = {own.name: "" if own.is_titled else settings_text(own.parameters) for own in designs}
    counts = Counter(texts.values())
    return {
        name: text if 0 < len(text) < _LONGEST_LABEL and counts[text] == 1 else name
        for name, text in texts.items()
    }


def _unsaid(said: set[tuple[str, str]], sheet: Sheet) -> str:
    """The sentences of its caption that no earlier figure of its kind has had, nor any if they define."""
    sentences = [
        ("" if own.startswith(_DEFINING) else sheet.title, own)
        for own in re.split(r"(?<=\.) ", sheet.caption)
    ]
    new = [own[1] for own in sentences if own not in said]
    said.update(sentences)
    return " ".join(new)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
