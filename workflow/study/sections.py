"""The sections of a study file. Lengths are stored in nm, angles in degrees and times in fs."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from outcouple.workflow.study import limits
from outcouple.workflow.study.field_types import (
    ANY_CASE,
    ONE_OR_MORE,
    Coordinate,
    DataFile,
    KeyFault,
    LengthUnit,
    Name,
    Section,
    SidewallAngle,
    Size,
    Wavelength,
    shorthand,
    within,
)
from outcouple.workflow.study.ranges import expand_range, is_range
from outcouple.workflow.study.units import LENGTH, Angle, Length, Number, Time


def _expand_wavelengths(value: Any) -> Any:
    if is_range(value):
        return expand_range(value, limits.MAX_WAVELENGTHS)
    return value if isinstance(value, list | tuple) else [value]


class Coating(Section):
    """A film on the mesa's sidewall."""

    material: Name
    thickness: Size


class Cap(Section):
    """A spherical cap."""

    width: Annotated[Length, within(0, 1e7, "nm")]
    """Of its flat foot. With none, it is a whole ball."""
    height: Size


class Lens(Cap):
    """A spherical cap on top of the mesa."""

    material: Name


class Cup(Section):
    """A reflecting bank on the etched floor, with an opening round the mesa."""

    material: Name
    width: Size
    """Of the opening, at its rim."""
    height: Size | None = None
    """From the etch's floor to the rim; by default to the surface."""
    sidewall_angle: SidewallAngle = 0.0
    """From the vertical. A positive one narrows the opening on the way down."""


class Mesa(Section):
    """A micro-LED: what is left of the stack after an etch all round it, centred on x = y = 0."""

    shape: Annotated[Literal["round", "square", "hexagonal"], ANY_CASE] = "round"
    width: Size
    """The diameter, or the distance between opposite sides, at the top."""
    depth: Size
    """How far the etch goes down from the surface."""
    sidewall_angle: SidewallAngle = 0.0
    """From the vertical. A positive one widens the mesa on the way down."""
    passivation: Coating | None = None
    mirror: Coating | None = None
    """Lies on the passivation."""
    cup: Cup | None = None
    filler: Name | None = None
    """The material that fills the etch, up to the surface or to a higher cup's rim."""
    lens: Lens | None = None
    pitch: Size | None = None
    """Of a square array of pixels. This one then has eight dark neighbours."""

    @property
    def rim(self) -> float:
        """The z of its cup's top."""
        return round(self.cup.height - self.depth, 9) if self.cup and self.cup.height else 0.0

    @property
    def lens_foot(self) -> float:
        return max(self.rim, 0.0) if self.filler else 0.0

    @property
    def parts(self) -> dict[str, Coating | Cup | Lens]:
        """By their keys, those that have a material."""
        keys = ("passivation", "mirror", "cup", "lens")
        return {key: own for key in keys if (own := getattr(self, key))}


class Sphere(Section):
    radius: Size


class Solid(Section):
    """A sphere, a cap, or a solid from a file. It replaces what was there, earlier solids included."""

    file: DataFile | None = None
    """STEP, STL, .geo or .msh. A .geo file is code, and can run commands."""
    unit: LengthUnit | None = None
    """The unit of the file's coordinates."""
    group: Name | None = None
    """The physical group to take from a .geo or .msh file."""
    sphere: Sphere | None = None
    cap: Cap | None = None
    material: Name
    position: tuple[Coordinate, Coordinate, Coordinate] = (0.0, 0.0, 0.0)
    """Where a sphere's centre, a cap's foot or a file's origin goes. z is 0 at the top, and points up."""

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if sum(own is not None for own in (self.file, self.sphere, self.cap)) != 1:
            raise ValueError("give either 'file' with its 'unit', or 'sphere: {radius: ...}', or 'cap'")
        if self.file and not self.unit:
            raise KeyFault("unit", "the file's coordinates need a unit. Add 'unit: nm', um, mm or m")
        if not self.file and (self.unit or self.group):
            raise KeyFault("unit" if self.unit else "group", "it applies only to a file. Remove it")
        return self

    @property
    def unit_nm(self) -> float:
        return float(LENGTH.size_of(self.unit or "nm"))


class Simulation(Section):
    """The engine, its grid and the hardware. An option that is left out is chosen for the design."""

    engine: Annotated[Literal["auto", "planar", "rcwa", "fdtd"], ANY_CASE] = "auto"
    """By default the first of these that can solve the design."""
    accuracy: Annotated[Number, within(1e-4, 0.2)] = 0.01
    """Orders and samples are added until the error bar is under this share, such as 1%."""
    seed: Annotated[int, within(0, 2**31)] = 0
    """Of the random samples: RCWA's, and those of a whole well by FDTD."""
    cell: Annotated[Size, within(0.1, 1e5, "nm")] = 10.0
    """The step in the film; smaller where a layer or the period needs it."""
    cell_z: Annotated[Size, within(0.1, 1e5, "nm")] | None = None
    """The step along z, if it differs."""
    wavelengths: (
        Annotated[
            tuple[Wavelength, ...],
            Field(min_length=1, max_length=limits.MAX_WAVELENGTHS),
            BeforeValidator(_expand_wavelengths),
            AfterValidator(lambda values: tuple(sorted(set(values)))),
        ]
        | None
    ) = None
    """Where spectra.csv is sampled, as a list or a range; by default across the spectrum."""
    dispersion: Annotated[Literal["auto", "poles"], ANY_CASE] = "auto"
    """By default FDTD drops the poles of weakly dispersive materials, and stretches the wavelengths."""
    error_estimate: bool = True
    """Also solve on a coarser grid."""
    tolerance: Annotated[Number, within(1e-7, 0.1)] | None = None
    """A run stops when its powers move by less than this share."""
    max_time: Annotated[Time, within(0, 1e6, "fs", open_low=True)] | None = None
    """A run that has not settled stops here, and is marked unconverged."""
    margin: Size | None = None
    """The lateral distance from the structure to the absorber."""
    angles: Annotated[int, within(1, 200)] | None = None
    """For an infinite crystal: the rings of Bloch vectors across the light cone."""
    absorber: Annotated[Literal["cpml", "lossy"], ANY_CASE] = "cpml"
    precision: Annotated[Literal["single", "half"], ANY_CASE] = "single"
    """Of the stored fields. Half is faster and a little less accurate, and needs a GPU."""
    backend: Annotated[Literal["auto", "cuda", "cpu"], ANY_CASE] = "auto"
    devices: Annotated[int, within(1, 1024)] = 1
    """The slabs that one solve is split into."""
    ranks: Annotated[int, within(1, 1024)] = 1
    """The MPI ranks that share one solve."""
    halo: Annotated[Literal["async", "sync"], ANY_CASE] = "async"
    scheme: Annotated[Literal["auto", "two-pass", "fused"], ANY_CASE] = "auto"
    """The CUDA kernels."""


class Window(Section):
    """A square above the surface, centred on x = y = 0."""

    width: Size
    height: Size


class Outputs(Section):
    """What is measured besides the standard powers."""

    cone: Annotated[Angle, within(0, 90, "deg", open_low=True)] = 30.0
    """The half-angle in the top medium."""
    window: Window | None = None
    polarisation: bool = False
    """Whether FDTD records a finite device's far field in s and p, and on both sides."""


class Measured(Section):
    """An angle-resolved spectrum, to be drawn beside each design's."""

    file: DataFile
    azimuth: Annotated[Literal["axis", "diagonal"], ANY_CASE] = "axis"
    """The plane of the scan: along x, or halfway to the lattice's next axis."""


class Figures(Section):
    """How figures are drawn. A change here solves nothing."""

    width: Annotated[Literal["single", "double"], ANY_CASE] = "single"
    """One or two journal columns."""
    formats: Annotated[
        tuple[Annotated[Literal["pdf", "png", "svg"], ANY_CASE], ...], Field(min_length=1), ONE_OR_MORE
    ] = ("pdf", "png", "svg")
    dpi: Annotated[int, within(50, 1200)] = 300
    font_size: Annotated[Number, within(4, 14)] = 8.0
    """In points."""
    font: Annotated[Literal["sans-serif", "serif"], ANY_CASE] = "sans-serif"
    colormap: Annotated[Literal["viridis", "cividis", "magma", "inferno", "plasma"], ANY_CASE] = "viridis"
    designs: Annotated[int, within(0, limits.MAX_DESIGNS)] = 25
    """How many designs get figures of their own, the best first."""
    notes: bool = True
    """Whether a figure names its design and its failed checks at its foot."""
    measured: Annotated[Measured, BeforeValidator(shorthand("file"))] | None = None
