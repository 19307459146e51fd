"""What all figures share: the style, the size, the letters, the caption, and the files."""

import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter
from PIL import Image

from outcouple.workflow.publish.csv import write_columns
from outcouple.workflow.publish.figures.fonts import families
from outcouple.workflow.publish.figures.sheets import FILES, Sheet
from outcouple.workflow.publish.quantities import Quantity
from outcouple.workflow.study import Figures

WIDTHS_INCH = {"single": 3.5, "double": 7.2}  # 89 and 183 mm
_LEAST_PLAIN = 1e-3  # as paper.mplstyle has it
# Okabe and Ito's colours, which stay apart with any colour blindness. Yellow is last: it is faint on white.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, YELLOW = PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442"),
)
GREY, PALE = "#555555", "#DDDDDD"
MARKERS = "osD^vPXh"
_PREVIEW_DPI = 200
_NO_DATE: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class Panel(NamedTuple):
    place: Axes | SubFigure
    heading: str = ""
    """After its letter."""
    text: str = ""
    """For the caption, in whole sentences."""


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    figure: Figure | SubFigure
    data: Mapping[str, Any]
    """The columns of its CSV file."""
    notes: tuple[str, ...] = ()
    """How to read it. They stand at its foot, and in its caption."""
    caveats: tuple[str, ...] = ()
    """Likewise, but they are of its designs, and the report has them in one place."""
    panels: Sequence[Panel] = ()

    def legend(self, lettered: bool = True) -> str:
        """All that explains it, but its title and its caveats."""
        is_lettered = lettered and len(self.panels) > 1
        panels = (
            f"({letter}) " * is_lettered + panel.text
            for letter, panel in zip(ascii_lowercase, self.panels, strict=False)
            if panel.text
        )
        return " ".join(filter(None, (*panels, self.caption, *self.notes)))


@contextmanager
def style(options: Figures) -> Iterator[None]:
    """The same on every machine: a user's matplotlibrc has no say."""
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        mpl.rcdefaults()
        mpl.rc_file(Path(__file__).with_name("paper.mplstyle"), use_default_template=False)
        mpl.rc("font", size=options.font_size, family=families(options.font))
        mpl.rc("image", cmap=options.colormap)
        mpl.rc("figure", figsize=(WIDTHS_INCH[options.width], 1), dpi=100)
        yield


def is_wide() -> bool:
    return bool(mpl.rcParams["figure.figsize"][0] > WIDTHS_INCH["single"])


def width_inch() -> float:
    return float(mpl.rcParams["figure.figsize"][0])


def em_inch() -> float:
    return float(mpl.rcParams["font.size"]) / 72


def letters_in(inches: float, scale: float = 1.0) -> int:
    """About how many letters fit, at `scale` times the font size."""
    ems = 0.56 if "Sans" in mpl.rcParams["font.family"][0] else 0.48
    return max(4, int(inches / (ems * scale * em_inch())))


def wrapped(text: str, inches: float, scale: float = 1.0) -> str:
    return textwrap.fill(text, letters_in(inches, scale), max_lines=4, placeholder="…")


def new_figure(plot_inch: float, text_lines: float) -> Figure:
    """As high as its plots and the lines of text above and below them."""
    return Figure(figsize=(width_inch(), plot_inch + 1.5 * text_lines * em_inch()), layout="constrained")


def legend_above(figure: Figure | SubFigure, handles: Sequence[Artist], **options: Any) -> None:
    """In as few rows as fit."""
    # The labels are given apart, since Matplotlib would drop one that starts with an underscore.
    labels = [str(handle.get_label()) for handle in handles]
    for rows in range(1, len(labels) + 1):
        columns = [labels[first : first + rows] for first in range(0, len(labels), rows)]
        if (
            sum(6 + max(map(len, column)) for column in columns) <= letters_in(width_inch(), 0.8)
            or len(columns) == 1
        ):
            figure.legend(handles, labels, loc="outside upper center", ncols=len(columns), **options)
            return


def in_percent(axis: Axis, shown: Quantity) -> None:
    """If it is a share, as in the tables."""
    if shown.kind == "share":
        axis.set_major_formatter(PercentFormatter(xmax=1))


def part_of(colormap: str, end: float) -> Colormap:
    """Interpolated, since a list of its colours would repeat some, and show as bands."""
    return LinearSegmentedColormap.from_list(colormap, mpl.colormaps[colormap](np.linspace(0, end, 17)))


def colour_bar(image: ScalarMappable, axes: Axes, label: str, ticks: Any = None) -> Colorbar:
    """Above the axes, and as wide as they turn out to be. Their box aspect must be set."""
    assert axes.figure
    height = (0.03 if is_wide() else 0.05) / (axes.get_box_aspect() or 1)
    place = axes.inset_axes((0, 1 + 0.6 * height, 1, height))
    bar = axes.figure.colorbar(
        image, cax=place, location="top", ticks=ticks or MaxNLocator(4, steps=[1, 2, 5, 10])
    )
    if 0 < image.get_clim()[1] < _LEAST_PLAIN:  # a common power of ten would be printed over the label
        bar.formatter = FuncFormatter(lambda value, _: _with_exponent(value))
    bar.set_label(label, size="small")
    return bar


def _with_exponent(value: float) -> str:
    return np.format_float_scientific(value, 1, trim="-", exp_digits=1).replace("-", "−") if value else "0"


def save(plot: Plot, options: Figures, folder: Path, prefix: str = "", design: str | None = None) -> Sheet:
    sheet = Sheet(prefix + plot.name, plot.title, plot.legend(), design)
    stem, preview = folder / FILES / sheet.name, sheet.preview(folder)
    for path in (stem, preview):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_columns(plot.data, Path(f"{stem}.csv"))
    caption = " ".join(filter(None, (f"{plot.title}.", sheet.caption, *plot.caveats)))
    Path(f"{stem}.txt").write_text(caption + "\n", encoding="utf-8")

    assert isinstance(plot.figure, Figure)
    figure, canvas = plot.figure, FigureCanvasAgg(plot.figure)
    _add_letters(plot.panels)
    foot = _add_notes(figure, (*plot.notes, *plot.caveats) if options.notes else ())
    # The layout is the slow part, so it is done once for all the formats.
    ConstrainedLayoutEngine(rect=(0, foot, 1, 1 - foot), w_pad=0.03, h_pad=0.04).execute(figure)
    figure.set_layout_engine(None)
    for suffix in _NO_DATE.keys() & options.formats:
        figure.savefig(f"{stem}.{suffix}", dpi=options.dpi, metadata=_NO_DATE[suffix])
    figure.set_dpi(options.dpi if "png" in options.formats else _PREVIEW_DPI)
    canvas.draw()  # type: ignore[no-untyped-call]
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]
    if "png" in options.formats:
        image.save(f"{stem}.png", dpi=(options.dpi, options.dpi), compress_level=3)
    image = image.crop((0, 0, image.width, round(image.height * (1 - foot))))
    image.thumbnail((round(_PREVIEW_DPI * figure.get_figwidth()), 16000), Image.Resampling.HAMMING)
    image.save(preview, quality=92, method=1)  # less shows as bands in a colour bar
    return sheet


def _add_letters(panels: Sequence[Panel]) -> None:
    for letter, (place, heading, _) in zip(ascii_lowercase, panels, strict=False):
        text = " ".join(filter(None, (f"({letter})" * (len(panels) > 1), heading)))
        if isinstance(place, SubFigure):  # a legend, or a neighbour's colour bar, leaves its corner free
            letter_text = place.suptitle(text, x=0.005, ha="left", size="large")
            letter_text.set_in_layout(not place.legends and len(place.axes) == 1)
        else:
            place.set_title(text, loc="left", size="small")


def _add_notes(figure: Figure, notes: Iterable[str]) -> float:
    """Lengthen the figure for them, and return the share of its height that they take."""
    scale, (width, height) = 0.78, figure.get_size_inches()
    lines = [line for note in notes if note for line in wrapped(note, width - 0.06, scale).splitlines()]
    if not lines:
        return 0.0
    foot = 1.25 * scale * em_inch() * len(lines) + 0.05
    figure.set_size_inches(width, height + foot)
    size = scale * mpl.rcParams["font.size"]
    place = 0.03 / width, 0.03 / (height + foot)
    figure.text(
        *place, "\n".join(lines), size=size, color=GREY, va="bottom", linespacing=1.25, in_layout=False
    )
    return float(foot / (height + foot))
