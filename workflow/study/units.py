"""Quantities with units. Scaling is decimal, so that `0.12 um` and `120 nm` are the same float."""

import math
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer, SerializationInfo, WithJsonSchema

_NUMBER = r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
_QUANTITY = re.compile(rf"({_NUMBER})\s*(.*)")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_LONGEST_TEXT = 100


def split_quantity(text: str) -> tuple[Decimal, str]:
    """The number and the unit as written, which may be empty."""
    plain = unicodedata.normalize("NFKC", text.replace("º", "°")).replace("−", "-").strip()
    match = _QUANTITY.fullmatch(plain) if len(plain) <= _LONGEST_TEXT else None
    if not match:
        raise ValueError("this is not a number")
    number, unit = match.groups()
    if _THOUSANDS.fullmatch(number):
        raise ValueError("the comma could mark decimals or thousands. Use a decimal point, or no separator")
    return Decimal(number.replace(",", ".")), unit


@dataclass(frozen=True, eq=False)
class Dimension:
    """A kind of quantity: the unit that it is stored in, and the size of each accepted unit in that one."""

    noun: str
    unit: str
    example: str
    sizes: dict[str, float]
    aliases: dict[str, str]

    def size_of(self, unit: str) -> Decimal:
        spelling = unicodedata.normalize("NFKC", unit).casefold().replace(" ", "")
        spelling = self.aliases.get(spelling, spelling)
        for name, size in self.sizes.items():
            if name.casefold() == spelling:
                return Decimal(repr(size))
        raise ValueError(f"'{unit}' is not a unit of {self.noun}. Use {', '.join(self.sizes)}")

    def parse(self, value: object) -> float:
        if not isinstance(value, str) or not re.match(r"\s*[-+−.0-9]", value):
            raise ValueError(f"expected one {self.noun} with its unit, such as {self.example}")
        number, unit = split_quantity(value)
        if not unit and number:
            raise ValueError(f"the unit is missing. Write '{value} {self.unit}' ({', '.join(self.sizes)})")
        # Twelve digits drop the noise in numbers that a script wrote, such as 1.2000000000000002e-07 m.
        return float(f"{number * self.size_of(unit or self.unit):.12g}") + 0.0

    def format(self, value: float) -> str:
        return f"{value:.12g} {self.unit}"

    def validate(self, value: object) -> object:
        """A study file gives every scalar as text, so a bare number comes from Python or from stored JSON."""
        return value if isinstance(value, int | float) else self.parse(value)

    def serialize(self, value: float, info: SerializationInfo) -> Any:
        return self.format(value) if info.context and info.context.get("units") else value

    @property
    def schema(self) -> dict[str, Any]:
        text = {"type": "string", "pattern": rf"^\s*{_NUMBER}\s*[^\s0-9.,]", "examples": [self.example]}
        return {"anyOf": [text, {"const": 0}]}


LENGTH = Dimension(
    "length",
    "nm",
    "120 nm",
    {"nm": 1, "um": 1e3, "mm": 1e6, "cm": 1e7, "m": 1e9, "angstrom": 0.1},
    {"μm": "um", "micron": "um", "microns": "um", "å": "angstrom"},
)
ANGLE = Dimension(
    "angle",
    "deg",
    "30 deg",
    {"deg": 1, "rad": 180 / math.pi},
    {"°": "deg", "degree": "deg", "degrees": "deg"},
)
TIME = Dimension("time", "fs", "500 fs", {"fs": 1, "ps": 1e3, "ns": 1e6, "s": 1e15}, {})
# ħ, h and hc in eV, from the SI's defining constants.
ENERGY = Dimension(
    "energy",
    "eV",
    "9.1 eV",
    {"eV": 1, "meV": 1e-3, "rad/s": 6.582119569509e-16, "THz": 4.135667696924e-3, "cm-1": 1.239841984332e-4},
    {"cm^-1": "cm-1"},
)
CONDUCTIVITY = Dimension("conductivity", "S/m", "1e4 S/m", {"S/m": 1, "S/cm": 100}, {})
DIMENSIONS = (LENGTH, ANGLE, TIME, ENERGY, CONDUCTIVITY)


def _parse_number(value: object) -> object:
    if not isinstance(value, str):
        return value
    number, unit = split_quantity(value)
    if re.fullmatch(r"/\s*[1-9][0-9]*", unit):
        number, unit = number / int(unit[1:]), ""
    if unit not in ("", "%"):
        raise ValueError("expected a plain number, with no unit")
    return float(f"{number / 100 if unit else number:.12g}") + 0.0


_SHARE = {"type": "string", "pattern": rf"^\s*{_NUMBER}\s*(%|/\s*[1-9][0-9]*)$"}
Number = Annotated[
    float, BeforeValidator(_parse_number), WithJsonSchema({"anyOf": [{"type": "number"}, _SHARE]})
]
Length = Annotated[
    float, BeforeValidator(LENGTH.validate), PlainSerializer(LENGTH.serialize), WithJsonSchema(LENGTH.schema)
]
Angle = Annotated[
    float, BeforeValidator(ANGLE.validate), PlainSerializer(ANGLE.serialize), WithJsonSchema(ANGLE.schema)
]
Time = Annotated[
    float, BeforeValidator(TIME.validate), PlainSerializer(TIME.serialize), WithJsonSchema(TIME.schema)
]
Energy = Annotated[
    float, BeforeValidator(ENERGY.validate), PlainSerializer(ENERGY.serialize), WithJsonSchema(ENERGY.schema)
]
Conductivity = Annotated[
    float,
    BeforeValidator(CONDUCTIVITY.validate),
    PlainSerializer(CONDUCTIVITY.serialize),
    WithJsonSchema(CONDUCTIVITY.schema),
]
