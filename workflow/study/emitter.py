"""The `emitter:` section, and its spectrum."""

from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    Tag,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from outcouple.solver.planar.stack import Shares, shares_of
from outcouple.workflow.optical_data.spectrum import GaussianSpectrum, Spectrum, read_spectrum
from outcouple.workflow.study import limits
from outcouple.workflow.study.field_types import (
    ANY_CASE,
    ONE_OR_MORE,
    Coordinate,
    DataFile,
    KeyFault,
    Name,
    Section,
    Wavelength,
    shorthand,
    within,
)
from outcouple.workflow.study.material_spec import AxisUnit
from outcouple.workflow.study.units import Length, Number

# The band reaches 1.5 FWHM each way, so this keeps its ends within a factor of seven.
_WIDEST_FWHM = 0.5


def _two_ends(value: object) -> object:
    if isinstance(value, dict) and set(value) == {"from", "to"}:
        return value["from"], value["to"]
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("give the first and the last wavelength to keep, as in [400 nm, 520 nm]")
    return value


class SpectrumFile(Section):
    """A measured emission spectrum."""

    file: DataFile
    unit: AxisUnit | None = None
    """The unit of the file's wavelengths, if its header does not give one."""
    column: Name | None = None
    """Which of several columns to read, by its label or its number."""
    crop: Annotated[tuple[Wavelength, Wavelength], BeforeValidator(_two_ends)] | None = None
    """[from, to]: only these wavelengths of the file are read."""

    @field_validator("crop")
    @classmethod
    def _ascending(cls, ends: tuple[float, float]) -> tuple[float, float]:
        return min(ends), max(ends)

    @model_serializer(mode="wrap")
    def _dump(self, plain: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        """A key follows a correction too, since the file's hash alone stands for the file as it is."""
        if (info.context or {}).get("contents") and (spectrum := _measured(self)).is_corrected:
            return plain(self) | {"corrected": spectrum.band_nm}
        return plain(self)


@lru_cache(maxsize=64)
def _measured(source: SpectrumFile) -> Spectrum:
    return read_spectrum(source.file.unchanged(), source.unit, source.column, source.crop)


def _readable(source: SpectrumFile) -> SpectrumFile:
    _measured(source)
    return source


def _one_or_more_points(value: Any) -> Any:
    is_point = isinstance(value, list | tuple) and value and not isinstance(value[0], list | tuple)
    return [value] if is_point else value


class DipoleMix(Section):
    """Dipoles that have no preferred direction along the layers."""

    vertical: Annotated[Number, within(0, 1)]
    """The share along z: 0 is in-plane, and 1/3 isotropic."""


Orientation = Annotated[
    Annotated[Literal["x", "y", "z", "in-plane", "isotropic"], ANY_CASE, Tag("[name]")]
    | Annotated[DipoleMix, Tag("[mix]")],
    Discriminator(lambda value: "[mix]" if isinstance(value, dict | DipoleMix) else "[name]"),
]


class Emitter(Section):
    """The quantum well."""

    layer: Name | None = None
    """The layer that holds the well. The name of a repeated layer puts a well in each copy."""
    depth: Annotated[tuple[Length, ...], Field(min_length=1, max_length=limits.MAX_WELLS), ONE_OR_MORE]
    """Below the top of `layer`, or else of the whole stack; a list for several wells."""
    spectrum: (
        Annotated[SpectrumFile, BeforeValidator(shorthand("file")), AfterValidator(_readable)] | None
    ) = None
    """A file with the measured spectrum, instead of `wavelength` and `fwhm`."""
    # The default is a placeholder, which `_default_to_centroid` replaces or rejects.
    wavelength: Wavelength = Field(default=0.0, validate_default=True)
    """The centre, in vacuum."""
    fwhm: Annotated[Length, within(0, 1e6, "nm")] | None = None
    """Of a Gaussian in wavelength; leave it out for one wavelength."""
    orientation: Orientation = "in-plane"
    """A name, or the share of vertical dipoles."""
    positions: (
        Annotated[
            tuple[tuple[Coordinate, Coordinate], ...],
            Field(min_length=1, max_length=limits.MAX_POSITIONS),
            BeforeValidator(_one_or_more_points),
        ]
        | None
    ) = None
    """Points [x, y]; by default an average over `area`."""
    area: Annotated[Literal["cell", "whole"], ANY_CASE] | None = None
    """The crystal's central cell, or the whole device. By default the whole of a mesa or of solids."""
    samples: Annotated[int, within(1, 32)] = 4
    """Positions per period in the average over a cell, and a side in the map over a whole device."""
    dead_zone: Annotated[Length, within(0, 1e7, "nm")] = 0.0
    """The well emits nothing this near an etched wall."""
    iqe: Annotated[Number, within(0, 1, open_low=True)] | None = None
    """The internal quantum efficiency in the bulk; gives the external one."""
    recycling: bool = False
    """Whether light that the well's layer absorbs is emitted again. It needs `iqe`."""

    @field_validator("wavelength", mode="before")
    @classmethod
    def _default_to_centroid(cls, value: object, info: ValidationInfo) -> object:
        if value != 0.0:
            return value
        if source := info.data.get("spectrum"):
            return _measured(source).centre_nm
        raise ValueError("this key is missing. Add 'wavelength: 460 nm', or a measured 'spectrum'")

    @field_validator("fwhm")
    @classmethod
    def _zero_is_one_wavelength(cls, fwhm: float | None) -> float | None:
        return fwhm or None

    @model_validator(mode="after")
    def _check_spectrum(self) -> Self:
        if self.fwhm and self.spectrum:
            raise KeyFault("fwhm", "the measured 'spectrum' has its own width. Keep one of the two")
        if self.fwhm and self.fwhm > _WIDEST_FWHM * self.wavelength:
            raise KeyFault("fwhm", f"too wide for one run. Use {_WIDEST_FWHM * self.wavelength:g} nm or less")
        low, high = self.emission.band_nm
        if not low <= self.wavelength <= high:
            remedy = f"the measured spectrum spans {low:.4g} to {high:.4g} nm. Remove this key"
            raise KeyFault("wavelength", remedy)
        return self

    @model_validator(mode="after")
    def _check_recycling(self) -> Self:
        if self.recycling and not self.iqe:
            raise KeyFault(
                "recycling", "it needs the internal quantum efficiency. Add 'iqe: 0.8', or your own"
            )
        return self

    @model_validator(mode="after")
    def _check_area(self) -> Self:
        if self.area and self.positions:
            raise KeyFault("area", "'positions' place the dipoles too. Keep one of the two")
        return self

    @property
    def shares(self) -> Shares:
        """Of the dipoles along x, y and z."""
        if isinstance(self.orientation, DipoleMix):
            lateral = (1 - self.orientation.vertical) / 2
            return lateral, lateral, self.orientation.vertical
        return shares_of(self.orientation)

    @property
    def emission(self) -> Spectrum:
        return (
            _measured(self.spectrum) if self.spectrum else GaussianSpectrum(self.wavelength, self.fwhm or 0)
        )
