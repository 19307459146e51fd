"""The infinite crystals of the RCWA cases, and their answers. None of these comes from this package."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

Study: TypeAlias = dict[str, Any]
Stack: TypeAlias = Sequence[tuple[str, float | None]]

_MATERIALS = {
    "sapphire": {"n": 1.78},
    "resin": {"n": 1.5},
    "silver": {"drude": {"eps_inf": 3.7, "plasma": "9.1 eV", "damping": "0.05 eV"}},
}
_LENGTHS = {"period", "radius", "depth", "top", "wavelength", "fwhm"}
AIR, SAPPHIRE, RESIN, SILVER = (("air", None), ("sapphire", None), ("resin", None), ("silver", None))
WAFER = ("sapphire", 150e3)


def crystal_study(
    index: complex, stack: Stack, crystal: Mapping[str, Any], emitter: Mapping[str, Any], **others: float
) -> Study:
    """`index` is that of the material `film`, and `others` those of more materials. Lengths are in nm."""

    def with_units(keys: Mapping[str, Any]) -> Study:
        return {key: f"{own} nm" if own and key in _LENGTHS else own for key, own in keys.items()}

    indices = {name: {"n": own.real, "k": own.imag} for name, own in {"film": index, **others}.items()}
    return {
        "materials": _MATERIALS | indices,
        "stack": [{"material": name, "thickness": size and f"{size} nm"} for name, size in stack],
        "crystal": with_units({**crystal, "count": "infinite"}),
        "emitter": with_units({"wavelength": 460, "fwhm": 25, **emitter}),
    }


def _holes(
    period: float, radius: float, depth: float | None, lattice: str = "square", **keys: object
) -> Study:
    return {"lattice": lattice, "period": period, "radius": radius, "depth": depth, **keys}


def _gan(k: float, *stack: tuple[str, float | None]) -> Study:
    return crystal_study(2.45 + 1j * k, [*stack, AIR], _holes(400, 120, 200), {"depth": 300})


def _answers(top: float, top_flat: float, enhancement: float) -> dict[str, float]:
    return {"top": top, "top_flat": top_flat, "enhancement": enhancement}


_HEX = "hexagonal"
# The study, its answers, and the share by which they may be missed. The answers are from separate RCWA codes
# by reciprocity, with 32,768 samples or more and checked at over 200 orders. Their standard deviation is
# 0.3%, but 0.5% on silver and 1.2% for the rods.
REAL_LEDS: dict[str, tuple[Study, dict[str, float], float]] = {
    "thin": (_gan(0.005, SAPPHIRE, ("film", 500)), _answers(0.1002, 0.06298, 1.591), 0.01),
    "thick": (_gan(0.0005, SAPPHIRE, ("film", 4000)), _answers(0.0975, 0.05032, 1.938), 0.01),
    "on_silver": (
        crystal_study(
            2.47 + 0.0005j,
            [SILVER, ("film", 700), AIR],
            _holes(455, 130, 250, _HEX),
            {"depth": 595, "wavelength": 450},
        ),
        _answers(0.554, 0.1973, 2.807),
        0.015,
    ),
    "encapsulated": (
        crystal_study(
            2.47 + 0.0005j,
            [SAPPHIRE, ("film", 3000), RESIN],
            _holes(460, 140, 150, _HEX),
            {"depth": 250, "wavelength": 450, "fwhm": 20},
        ),
        _answers(0.2441, 0.1247, 1.957),
        0.01,
    ),
    "deep_uv": (
        crystal_study(
            2.6 + 0.001j,
            [SAPPHIRE, ("film", 1200), AIR],
            _holes(250, 80, 100, _HEX),
            {"depth": 160, "wavelength": 275, "fwhm": 11, "orientation": {"vertical": 0.6}},
            sapphire=1.83,
        ),
        _answers(0.0633, 0.01989, 3.182),
        0.01,
    ),
    "wafer": (_gan(0.0005, AIR, WAFER, ("film", 4000)), _answers(0.2184, 0.0611, 3.575), 0.02),
    "wafer_mirror": (_gan(0.0005, SILVER, WAFER, ("film", 4000)), _answers(0.3517, 0.1412, 2.490), 0.02),
    "rods": (
        crystal_study(
            2.45 + 0.005j,
            [SAPPHIRE, ("film", 200), AIR],
            _holes(160, 50, 200, shape="pillars"),
            {"depth": 100, "fwhm": None, "orientation": "isotropic"},
        ),
        {"enhancement": 0.815, "normal_enhancement": 0.786},
        0.02,
    ),
}

# Nothing absorbs and every guided mode can leave, so all the light comes out of the top.
LOSSLESS = {
    name: crystal_study(
        2.45, [("pec", None), ("film", 300), AIR], _holes(400, 120, depth), {"depth": 160, "fwhm": fwhm}
    )
    for name, depth, fwhm in (("deep", 120, 25), ("shallow", 30, 25), ("one wavelength", 120, None))
}


def near_grazing(period: float) -> Study:
    emitter = {"depth": 200, "wavelength": 1000, "fwhm": None}
    return crystal_study(2 + 0.005j, [RESIN, ("film", 300), AIR], _holes(period, 300, 120), emitter)


# What the flat film of n = 1.5 guides, from the closed forms of a slab's two modes.
MATCHED_GUIDED = {"in-plane": 0.1729, "z": 0.3079}


def matched(orientation: str, index: float) -> Study:
    """A film in glass of n = 1.46."""
    return crystal_study(
        index,
        [("glass", None), ("film", 240), ("glass", None)],
        _holes(200, 70, 100, fill="TiO2"),
        {"depth": 180, "wavelength": 600, "fwhm": 35, "orientation": orientation},
        glass=1.46,
        TiO2=2.4,
    )


def _varied(
    crystal: Study, below: tuple[str, None] = SAPPHIRE, above: tuple[str, None] = AIR, **emitter: object
) -> Study:
    return crystal_study(2.45 + 0.01j, [below, ("film", 300), above], crystal, {"depth": 200, **emitter})


VARIED = {
    "square holes": _varied(_holes(250, 80, 100)),
    "hexagonal holes": _varied(_holes(300, 90, 120, _HEX), orientation="isotropic"),
    "pillars": _varied(_holes(280, 100, 120, shape="pillars")),
    "tapered holes": _varied(_holes(300, 110, 140, sidewall_angle="12 deg")),
    "on silver": _varied(_holes(300, 90, 100), SILVER, depth=180),
    "encapsulated, vertical": _varied(_holes(260, 90, 120), above=RESIN, orientation="z"),
    "buried under the well": _varied(_holes(250, 70, 100, top=160, fill="resin"), depth=80),
    "well between holes": _varied(_holes(300, 70, 220), depth=120),
    "spheres": _varied(_holes(280, 110, None, shape="spheres", fill="sapphire"), depth=100),
    "red, partly vertical": _varied(
        _holes(360, 120, 150), wavelength=620, fwhm=30, orientation={"vertical": 0.24}
    ),
}
