"""Matplotlib's own fonts, cut down so that a PDF is quick to write.

Each PDF embeds a subset of its font, and cutting that from the whole font adds 60% to a figure's time.
"""

import functools
from pathlib import Path

import matplotlib as mpl
from matplotlib.font_manager import FontEntry, fontManager

from outcouple.solver.atomic_write import replacing
from outcouple.workflow.cache.store import content_key

_FONTS = {"sans-serif": ("DejaVu Sans", "DejaVuSans.ttf"), "serif": ("STIXGeneral", "STIXGeneral.ttf")}
_COMMON = "".join(map(chr, range(32, 127))) + "°±µ×²–†…←→−∞₀₁⁻¹Γθφλ"


@functools.cache
def families(kind: str) -> list[str]:
    """The cut font, and then the whole ones for any other character."""
    whole, file = _FONTS[kind]
    source = Path(mpl.get_data_path(), "fonts", "ttf", file)
    # Matplotlib sees to it that this folder can be written.
    path = Path(mpl.get_cachedir(), f"outcouple-{content_key(_COMMON, source.stat().st_size)}-{file}")
    if not path.is_file():
        _cut(source, path)
    fontManager.ttflist.append(FontEntry(str(path), name=f"{whole} cut", size="scalable"))
    return [f"{whole} cut", *dict.fromkeys([whole, "DejaVu Sans"])]


def _cut(source: Path, path: Path) -> None:
    from fontTools import subset, ttLib

    options = subset.Options(notdef_outline=True, legacy_kern=True, name_IDs=["*"])
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    cutter = subset.Subsetter(options)
    cutter.populate(text=_COMMON)
    with ttLib.TTFont(source, recalcTimestamp=False) as font, replacing(path) as partial:
        cutter.subset(font)
        font.save(partial)
