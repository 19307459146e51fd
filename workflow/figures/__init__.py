"""A study's figures."""

from collections.abc import Iterator
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from outcouple.workflow.figures.design import cross_section_figure, far_field_figure, spectra_figure
from outcouple.workflow.figures.sweep import sweep_figures
from outcouple.workflow.outcome import Outcome

__all__ = ["draw_figures"]


def draw_figures(outcome: Outcome, folder: Path, threads: int = 1) -> None:
    """Fill the empty `folder`."""
    options = outcome.figures
    style = {
        "font.size": options.font_size,
        "font.family": options.font,
        "image.cmap": options.colormap,
        "figure.figsize": (3.5, 2.6) if options.width == "single" else (7.2, 4.0),
        "figure.constrained_layout.use": True,
        "text.parse_math": False,
        "pdf.fonttype": 42,
    }
    with mpl.rc_context(style):
        for name, figure in _figures(outcome):
            for suffix in options.formats:
                figure.savefig(folder / f"{name}.{suffix}", dpi=options.dpi)


def _figures(outcome: Outcome) -> Iterator[tuple[str, Figure]]:
    if not outcome.results:
        return
    yield from sweep_figures(outcome.tables["enhancement"].dropna(subset="enhancement"), outcome.columns)
    best = max(outcome.results, key=lambda result: result.summary["enhancement"])
    yield "spectra", spectra_figure(best)
    yield "far_field", far_field_figure(best)
    yield "cross_sections", cross_section_figure(outcome.sections(best.design))
