"""The section `crystal`: a lattice, and the motifs that repeat on it."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from outcouple.geometry.scene import lattice as sites
from outcouple.solver.arrays import Floats
from outcouple.workflow.study import limits
from outcouple.workflow.study.field_types import (
    ANY_CASE,
    ONE_OR_MORE,
    Coordinate,
    DataFile,
    KeyFault,
    Name,
    Section,
    SidewallAngle,
    Size,
    as_choice,
    shorthand,
    within,
)
from outcouple.workflow.study.units import Length, Number

SIZE_KEYS = ("radius", "fill_factor", "width", "outline", "gds")
_SYNONYMS = {"triangular": "hexagonal", "bumps": "pillars"}


def _parse_count(value: object) -> int | str:
    text = str(value).strip().lower()
    if text in ("infinite", "infinity", "inf", ".inf", "∞"):
        return "infinite"
    digits = text.removesuffix(".0")
    if digits.isdecimal() and len(digits) < 10 and 1 <= int(digits) <= limits.MAX_HOLES_A_SIDE:
        return int(digits)
    raise ValueError(f"use a whole number from 1 to {limits.MAX_HOLES_A_SIDE}, or 'infinite'")


def _plain_word(value: object) -> object:
    return _SYNONYMS.get(value, value) if isinstance(value, str) else value


class GdsCell(Section):
    """An outline from a GDSII file. The cell's origin is the site."""

    file: DataFile
    cell: Name | None = None
    """It may be left out if the file has one top cell."""
    layer: Annotated[int, within(0, 65_535)] | None = None
    """It may be left out if the cell draws on one layer."""
    datatype: Annotated[int, within(0, 65_535)] | None = None
    """By default all of that layer's."""


class Motif(Section):
    """What is at each site of the lattice, over one span of heights."""

    shape: Annotated[
        Literal["holes", "pillars", "spheres"],
        BeforeValidator(_plain_word),
        ANY_CASE,
        WithJsonSchema({"enum": ["holes", "pillars", "bumps", "spheres"]}),
    ] = "holes"
    profile: Annotated[Literal["straight", "cone", "dome", "sine"], ANY_CASE] = "straight"
    """But for a straight one, it narrows to nothing: a hole at its bottom, and a pillar at its top."""
    radius: Annotated[Length, within(0, 1e7, "nm")]
    """At the top of a straight wall, and else at the widest. With a radius or a depth of 0 there is none."""
    fill_factor: Annotated[Number, within(0, 1)] | None = None
    """Instead of `radius` or `width`: the share of the cell that it covers, from above."""
    width: Annotated[Length, within(0, 1e7, "nm")] | None = None
    """Instead of `radius`, for lines: that of a groove or a ridge."""
    outline: (
        Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(max_length=limits.MAX_CORNERS)] | None
    ) = None
    """Instead of `radius`: the corners [x, y] of its top, from the site."""
    gds: Annotated[GdsCell, BeforeValidator(shorthand("file"))] | None = None
    """Instead of `outline`."""
    depth: Annotated[Length, within(0, 1e7, "nm")] | None = None
    """How far the etch goes down from the crystal's top; by default through `layer`. Spheres have none."""
    sidewall_angle: SidewallAngle = 0.0
    """From the vertical. A positive one narrows holes and widens pillars on the way down."""
    fill: Name | None = None
    """The material in the holes, between the pillars, or of the spheres; by default the top medium."""
    conformal: bool = False
    """Instead of `fill`: every layer above sinks into the etch, and keeps its thickness along z."""
    top: Coordinate | None = None
    """The depth of the crystal's top below the surface. By default 0, and spheres rest on the surface."""
    layer: Name | None = None
    """Instead of `top`: the crystal starts at the top of this layer."""

    @property
    def is_drawn(self) -> bool:
        return self.outline is not None or self.gds is not None

    @property
    def is_empty(self) -> bool:
        return self.depth == 0 or not (self.radius or self.width or self.is_drawn)

    @model_validator(mode="before")
    @classmethod
    def _take_one_size(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        # A stored design has a radius of 0.0 beside its width or its outline.
        given = [
            key for key in SIZE_KEYS if data.get(key) is not None and (key, data[key]) != ("radius", 0.0)
        ]
        if len(given) > 1:
            raise KeyFault(given[1], f"'{given[0]}' gives the size too. Keep one of the two")
        return data | {"radius": 0.0} if given and given != ["radius"] else data

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.top is not None and self.layer is not None:
            raise KeyFault("top", "'layer' places the crystal too. Keep one of the two")
        if self.shape == "spheres":
            return self._check_spheres()
        if self.depth is None and self.layer is None:
            raise KeyFault("depth", "this key is missing. Add the etch depth, such as 'depth: 200 nm'")
        if self.profile != "straight" and self.sidewall_angle:
            raise KeyFault("sidewall_angle", f"a {self.profile} has its own slope. Remove this key")
        if self.profile != "straight" and self.is_drawn:
            raise KeyFault("profile", "an outline has straight walls. Slope them with 'sidewall_angle'")
        if self.conformal and self.fill:
            raise KeyFault("fill", "the layers above fill a conformal crystal. Remove this key")
        return self

    def _check_spheres(self) -> Self:
        if self.fill is None:
            raise KeyFault("fill", "spheres need a material. Add it, such as 'fill: Ag'")
        if self.depth is not None:
            raise KeyFault("depth", "spheres have no depth. Remove it, and place them with 'top' or 'layer'")
        if self.sidewall_angle:
            raise KeyFault("sidewall_angle", "spheres have no sidewall. Remove it")
        for key in ("profile", "outline", "gds", "conformal"):
            if getattr(self, key) != Motif.model_fields[key].default:
                raise KeyFault(key, "it applies to holes and pillars, and not to spheres. Remove it")
        return self


class Crystal(Motif):
    """The photonic crystal."""

    lattice: Annotated[
        Literal["square", "hexagonal", "rectangular", "lines"],
        BeforeValidator(_plain_word),
        ANY_CASE,
        WithJsonSchema({"enum": ["square", "hexagonal", "triangular", "rectangular", "lines"]}),
    ] = "square"
    """A hexagonal, or triangular, lattice has nearest neighbours along x. Lines run along y."""
    period: Size
    period_y: Size | None = None
    """Of a rectangular lattice, whose `period` is along x."""
    count: Annotated[
        int | Literal["infinite"],
        BeforeValidator(_parse_count),
        WithJsonSchema({"anyOf": [{"type": "integer", "minimum": 1}, {"const": "infinite"}]}),
    ]
    """Holes per side, centred on x = y = 0; or `infinite`."""
    also: Annotated[tuple[Motif, ...], Field(max_length=limits.MAX_MOTIFS - 1), ONE_OR_MORE] = ()
    """More crystals on the same lattice, at other depths."""

    @property
    def motifs(self) -> dict[str, Motif]:
        """By their dotted keys."""
        return {"crystal": self} | {f"crystal.also.{index}": own for index, own in enumerate(self.also)}

    def with_motifs(self, changes: list[dict[str, Any]]) -> Self:
        """With other values of some keys in each of `motifs`."""
        also = tuple(own.model_copy(update=new) for own, new in zip(self.also, changes[1:], strict=True))
        return self.model_copy(update=changes[0] | {"also": also})

    @property
    def periods(self) -> tuple[float, float]:
        """Lines count as a square lattice of pieces that meet end to end."""
        return self.period, self.period_y or self.period

    @property
    def _rows(self) -> sites.Lattice:
        return "hexagonal" if self.lattice == "hexagonal" else "square"

    @property
    def unit_cell(self) -> tuple[float, float]:
        return sites.unit_cell(self._rows, self.period, self.period_y)

    @property
    def vectors(self) -> Floats:
        """[vector, axis]"""
        width, length = self.unit_cell
        return np.array([[width, 0], [width / 2, length / 2] if self.lattice == "hexagonal" else [0, length]])

    @property
    def cell_area(self) -> float:
        return self.period * self.periods[1] * (math.sqrt(3) / 2 if self.lattice == "hexagonal" else 1.0)

    @property
    def folds(self) -> int:
        """Of the lattice alone, which has as many mirror planes."""
        return {"square": 4, "hexagonal": 6}.get(self.lattice, 2)

    def offsets(self, count: int | str, reach: float = 0.0, z: float = 0.0) -> sites.Offsets:
        """The sites. Of an infinite crystal, those that `reach` into one unit cell."""
        if isinstance(count, int):
            return sites.lattice_offsets(self._rows, self.period, count, z, self.period_y)
        return sites.periodic_offsets(self._rows, self.period, reach, z, self.period_y)

    @model_validator(mode="before")
    @classmethod
    def _fill_the_period_with_a_sine(cls, data: Any) -> Any:
        def sized(motif: Any) -> Any:
            is_sine = isinstance(motif, dict) and as_choice(motif.get("profile")) == "sine"
            is_bare = is_sine and all(motif.get(key) is None for key in SIZE_KEYS)
            return motif | {"fill_factor": 1} if is_bare else motif

        if not isinstance(data, dict) or as_choice(data.get("lattice")) != "lines":
            return data
        also = data.get("also")
        return sized(data) | {"also": [sized(own) for own in also] if isinstance(also, list) else sized(also)}

    @model_validator(mode="after")
    def _check_lattice(self) -> Self:
        if self.lattice == "rectangular" and self.period_y is None:
            raise KeyFault("period_y", "this key is missing. Add the period along y")
        if self.lattice != "rectangular" and self.period_y is not None:
            raise KeyFault("period_y", "it needs 'lattice: rectangular'. Add that, or remove this key")
        for index, motif in enumerate(self.motifs.values()):
            path = ("also", index - 1) if index else ()
            if self.lattice != "lines":
                if motif.width is not None:
                    raise KeyFault((*path, "width"), "only 'lattice: lines' has a width. Use 'radius'")
            elif motif.shape == "spheres":
                raise KeyFault(
                    (*path, "shape"), "lines are holes or pillars. Use another lattice for spheres"
                )
            elif motif.width is None and motif.fill_factor is None:
                key = next((key for key in ("outline", "gds") if getattr(motif, key) is not None), "radius")
                raise KeyFault((*path, key), "lines have a 'width' or a 'fill_factor'. Use one of those")
        return self

    @model_validator(mode="after")
    def _find_sizes(self) -> Self:
        def size(share: float | None) -> dict[str, float]:
            if share is None:
                return {}
            if self.lattice == "lines":
                return {"width": round(share * self.period, 9)}
            return {"radius": round(math.sqrt(share * self.cell_area / math.pi), 9)}

        vars(self).update(vars(self.with_motifs([size(own.fill_factor) for own in self.motifs.values()])))
        return self
