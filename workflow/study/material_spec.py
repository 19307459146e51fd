"""An entry of `materials:`."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from outcouple.workflow.optical_data.library import LIBRARY_NAMES, library_name
from outcouple.workflow.study.errors import suggest
from outcouple.workflow.study.field_types import ONE_OR_MORE, DataFile, KeyFault, Name, Section, within
from outcouple.workflow.study.units import LENGTH, Conductivity, Energy, Number

Frequency = Annotated[Energy, within(0, 100, "eV", open_low=True)]
Damping = Annotated[Energy, within(0, 100, "eV")]
Permittivity = Annotated[Number, within(1, 1e4)]


def _check_axis_unit(unit: str) -> str:
    if unit.casefold() == "ev":
        return "eV"
    for name in ("nm", "um", "m", "angstrom"):
        try:
            if LENGTH.size_of(unit) == LENGTH.size_of(name):
                return name
        except ValueError:
            break
    raise ValueError("use nm, um, m, angstrom or eV: the unit of the file's wavelength column")


def _check_library(name: str) -> str:
    if known := library_name(name):
        return known
    if name[:1].isdigit():
        raise ValueError(f"a number alone is no material. Write {{n: {name[:20]}}}")
    raise ValueError(f"the library has no such material. {suggest(name, LIBRARY_NAMES)}")


AxisUnit = Annotated[str, AfterValidator(_check_axis_unit)]


class Drude(Section):
    """Free carriers: ε = eps_inf − plasma² / (ω² + i damping ω)."""

    eps_inf: Permittivity | None = None
    """The permittivity at high frequency; 1 by default."""
    plasma: Frequency
    damping: Damping


class Lorentz(Section):
    """A resonance, which adds strength × resonance² / (resonance² − ω² − i damping ω) to ε."""

    strength: Annotated[Number, within(0, 1e6, open_low=True)]
    """What the pole adds to the static permittivity."""
    resonance: Frequency
    damping: Damping = 0.0


class MaterialSpec(Section):
    """A material, in one form: an index, poles, a data file, a library name or a perfect conductor."""

    n: Annotated[Number, within(0, 100, open_low=True)] | None = None
    """The refractive index."""
    k: Annotated[Number, within(0, 100)] | None = None
    """The extinction coefficient; loss is positive."""
    eps_inf: Permittivity | None = None
    """The permittivity that poles and a conductivity add to; 1 by default."""
    conductivity: Annotated[Conductivity, within(0, 1e9, "S/m")] | None = None
    drude: Drude | None = None
    lorentz: Annotated[tuple[Lorentz, ...], Field(max_length=10), ONE_OR_MORE] = ()
    file: DataFile | None = None
    """An n,k table, or a refractiveindex.info YAML file."""
    unit: AxisUnit | None = None
    """The unit of the file's wavelengths, if its header does not give one."""
    column: Name | None = None
    """Which of the file's materials to read, by its name or the number of its column of n."""
    library: Annotated[str, AfterValidator(_check_library)] | None = None
    """A library material under another name."""
    perfect_conductor: bool = False

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        given = [key for key, value in self if value is not None and value is not False and value != ()]
        forms = (
            {"n", "k"},
            {"n", "conductivity"},
            {"eps_inf", "conductivity", "drude", "lorentz"},
            {"file", "unit", "column"},
            {"library"},
            {"perfect_conductor"},
        )
        if not given:
            raise ValueError("the material is empty. Give n, drude, lorentz, file or perfect_conductor")
        if not any(form >= set(given) for form in forms):
            raise ValueError(f"{' and '.join(given)} do not go together. Describe the material in one way")
        for key, needed in (("k", "n"), ("unit", "file"), ("column", "file")):
            if key in given and needed not in given:
                raise KeyFault(key, f"it needs '{needed}' beside it")
        if self.eps_inf and self.drude and self.drude.eps_inf:
            raise KeyFault("eps_inf", "it is also given inside 'drude'. Keep one of the two")
        return self
