"""The words and units that figures, the report and the LaTeX table use for swept columns."""

import math
import re
from collections.abc import Iterable, Mapping

_UNITS = {"nm": "nm", "deg": "°", "fs": "fs", "eV": "eV", "S_per_m": "S/m"}
_NAMES = {
    "crystal.count": "periods per side",
    "crystal.depth": "etch depth",
    "crystal.period_y": "period along y",
    "crystal.gds": "layout",
    "crystal.gds.cell": "layout cell",
    "crystal.also": "further crystals",
    "crystal.radius": "radius",
    "crystal.period": "period",
    "crystal.lattice": "lattice",
    "crystal.fill_factor": "fill factor",
    "emitter.depth": "well depth",
    "emitter.orientation": "dipole orientation",
    "emitter.fwhm": "emission FWHM",
    "emitter.iqe": "IQE",
    "emitter.wavelength": "wavelength",
}
_SILENT_SECTIONS = ("stack", "materials", "simulation", "outputs")
STRUCTURES = {"crystal": "Patterned LED", "flat": "Flat LED"}
BULK_POWER = "P₀ is the power of the same dipoles in the unbounded host."


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def name_and_unit(column: str) -> tuple[str, str]:
    """`stack.film.thickness_nm` is ("film thickness", "nm"). A user's names keep their letter case."""
    suffix = next((suffix for suffix in _UNITS if column.endswith(f"_{suffix}")), "")
    if name := _NAMES.get(column.removesuffix(f"_{suffix}")):
        return name, _UNITS.get(suffix, "")
    section, *path = column.removesuffix(f"_{suffix}").split(".")
    if path:
        path[-1] = path[-1].replace("_", " ") if section != "materials" or len(path) > 1 else path[-1]
    if section in _SILENT_SECTIONS and path:
        path = ["layer", *path] if path[0].isdecimal() else path
        return " ".join(path), _UNITS.get(suffix, "")
    return " ".join([section, *path]), _UNITS.get(suffix, "")


def axis_label(column: str) -> str:
    name, unit = name_and_unit(column)
    if re.match(r"[a-z]+\b", name):
        name = name[0].upper() + name[1:]
    return f"{name} ({unit})" if unit else name


def value_text(value: object) -> str:
    if is_missing(value):
        return "none"
    if isinstance(value, bool):
        return str(value).lower()
    if mix := re.fullmatch(r"\{vertical: ([\d.]+)\}", str(value)):
        return f"{100 * float(mix[1]):.4g}% vertical"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def periods_text(count: object) -> str:
    return f"{count} period{'s' * (str(count) != '1')} per side"


def settings_text(parameters: Mapping[str, object], columns: Iterable[str] | None = None) -> str:
    """As in "radius 120 nm, film thickness 400 nm"."""
    parts = []
    for column in parameters if columns is None else columns:
        name, unit = name_and_unit(column)
        if column == "crystal.count" and (size := parameters[column]):
            parts.append("infinite crystal" if size == "infinite" else periods_text(size))
        elif not is_missing(value := parameters[column]):
            parts.append(f"{name} {value_text(value)} {unit}".strip().replace(" °", "°"))
    return ", ".join(parts)


def shortened(text: str, length: int) -> str:
    """One line. The middle goes, since names that are alike tend to differ at an end."""
    text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return text if len(text) <= length else f"{text[: length // 2]}…{text[length // 2 + 1 - length :]}"
