"""Outlines, and small LEDs with crystals of any shape."""

import numpy as np
from led_designs import at

from outcouple.workflow.pipeline.in_process import design_of
from outcouple.workflow.validation.cases.shape_values import ELL, polygon

__all__ = ["ELL", "polygon"]

EVEN_ELL = ((-100, -100), (100, -100), (100, -20), (-20, -20), (-20, 100), (-100, 100))
ZED = ((-100, 20), (-20, 20), (-20, -80), (100, -80), (100, -20), (20, -20), (20, 80), (-100, 80))
STACK = [
    {"material": "sapphire"},
    {"name": "film", "material": "GaN", "thickness": "260 nm"},
    {"material": "air"},
]
OLED = [
    {"material": "glass"},
    {"name": "anode", "material": "ITO", "thickness": "100 nm"},
    {"name": "organic", "material": "organic", "thickness": "90 nm"},
    {"name": "cathode", "material": "Ag", "thickness": "30 nm"},
    {"material": "air"},
]
INDICES = {"GaN": 2.45, "sapphire": 1.78, "glass": 1.5, "ITO": 2.0, "organic": 1.75}


def study(crystal, stack=STACK, emitter=(), **sections):
    """`outline` may be plain numbers."""
    crystal = {"period": "300 nm", "depth": "100 nm", "count": "infinite"} | crystal
    if isinstance(crystal.get("outline"), tuple | np.ndarray):
        crystal["outline"] = at(*crystal["outline"])
    return {
        "materials": {name: {"n": n, "k": 0.01 * (name == "GaN")} for name, n in INDICES.items()},
        "stack": stack,
        "crystal": crystal,
        "emitter": {"depth": "170 nm", "wavelength": "460 nm"} | dict(emitter),
    } | sections


def spec(crystal, **sections):
    return design_of(study(crystal, **sections)).spec


def stripe(width, length):
    return tuple((i * width / 2, j * length / 2) for i, j in ((-1, -1), (1, -1), (1, 1), (-1, 1)))
