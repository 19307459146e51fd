"""The unit of length that a STEP file declares, by which OpenCASCADE scales its numbers."""

import re

_PREFIXES_MM = {
    "$": 1e3,
    "KILO": 1e6,
    "DECI": 100.0,
    "CENTI": 10.0,
    "MILLI": 1.0,
    "MICRO": 1e-3,
    "NANO": 1e-6,
}
_MOST_CONVERSIONS = 4
_STRING_OR_COMMENT = re.compile(r"('[^']*')|/\*.*?(?:\*/|\Z)", re.DOTALL)


def step_unit_mm(data: bytes) -> float:
    """Of its first shape. A unit such as MIL counts by the factor that the file gives it, and not by name."""
    text = re.sub(r"\s+", "", _STRING_OR_COMMENT.sub(r"\1", data.decode("latin-1")).upper())

    def entity(number: str) -> str:
        found = re.search(rf";#{number}=([^;]*)", text)
        return found[1] if found else ""

    assigned = re.search(r"GLOBAL_UNIT_ASSIGNED_CONTEXT\(\(([^)]*)", text)
    units = map(entity, re.findall(r"\d+", assigned[1]) if assigned else ())
    unit, factor = next((own for own in units if "LENGTH_UNIT" in own), ""), 1.0
    for _ in range(_MOST_CONVERSIONS):
        if not (converted := re.search(r"CONVERSION_BASED_UNIT\('[^']*',#(\d+)", unit)):
            break
        if measure := re.search(r"\(([\d.]+(?:E[-+]?\d+)?)\)?,#(\d+)", entity(converted[1])):
            unit, factor = entity(measure[2]), factor * float(measure[1])
    prefix = re.search(r"SI_UNIT\(\.?(\$|\w+)\.?,\.METRE", unit)
    return factor * _PREFIXES_MM.get(prefix[1] if prefix else "", 1.0)
