"""Matplotlib's own fonts, cut down so that a PDF is quick to write.

Each PDF embeds a subset of its font, and cutting that from the whole font takes longer than the drawing.
"""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

import matplotlib as mpl
from fontTools import subset
from fontTools.ttLib import TTFont
from matplotlib.font_manager import FontEntry, fontManager

_FONTS = {"sans-serif": ("DejaVu Sans", "DejaVuSans.ttf"), "serif": ("STIXGeneral", "STIXGeneral.ttf")}
_COMMON = "".join(map(chr, range(32, 127))) + "°±µ×²–†…←→−∞₀₁Γθφ"


@functools.cache
def families(kind: str) -> list[str]:
    """The cut font, and then the whole ones for any other character."""
    whole, file = _FONTS[kind]
    options = subset.Options(notdef_outline=True, legacy_kern=True, name_IDs=["*"])
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    cutter = subset.Subsetter(options)
    cutter.populate(text=_COMMON)
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with TTFont(Path(mpl.get_data_path(), "fonts", "ttf", file), recalcTimestamp=False) as font:
        cutter.subset(font)
        font.save(path := Path(folder, file))
    fontManager.ttflist.append(FontEntry(str(path), name=f"{whole} cut", size="scalable"))
    return [f"{whole} cut", *dict.fromkeys([whole, "DejaVu Sans"])]
