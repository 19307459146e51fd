"""A study's report: one page that works offline."""

import base64
from html import escape
from pathlib import Path

from outcouple.workflow.answer import short_answer
from outcouple.workflow.outcome import Outcome

__all__ = ["render_report"]


def render_report(outcome: Outcome, figures: Path) -> str:
    images = (base64.b64encode(path.read_bytes()).decode() for path in sorted(figures.glob("*.png")))
    return "\n".join(
        [
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(outcome.name)}</title>',
            *(f"<p>{escape(line)}</p>" for line in short_answer(outcome)),
            outcome.tables["enhancement"].to_html(index=False),
            *(f'<img width="600" alt="" src="data:image/png;base64,{image}">' for image in images),
            f"<pre>{escape(outcome.text)}</pre></html>",
        ]
    )
