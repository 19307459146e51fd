"""A design's pattern as GDSII, seen from above. Lengths here are in steps of the mask's grid."""

import math
from datetime import datetime
from pathlib import Path

import gdstk
import numpy as np

from outcouple.geometry.scene.shapes import hexagon
from outcouple.workflow.enhancement.plan import as_solved
from outcouple.workflow.led.crystal_solids import sites_of
from outcouple.workflow.study import Spec
from outcouple.workflow.study.crystal import Crystal
from outcouple.workflow.study.exports import Mask
from outcouple.workflow.study.relief import Relief, reliefs
from outcouple.workflow.study.sections import Mesa

_MOST_VERTICES = 192  # old readers stop at 199
_NO_DATE = datetime(2000, 1, 1)


class _Layout:
    def __init__(self, mask: Mask) -> None:
        self.mask, self.step_um = mask, mask.grid / 1e3
        self.library = gdstk.Library("OUTCOUPLE", unit=1e-6, precision=mask.grid * 1e-9)

    def steps(self, length_nm: float) -> int:
        return round(length_nm / self.mask.grid)

    def point(self, x: float, y: float) -> tuple[float, float]:
        return round(x) * self.step_um, round(y) * self.step_um

    def rectangle(self, width_nm: float, height_nm: float, layer: int) -> gdstk.Polygon:
        width, height = self.steps(width_nm), self.steps(height_nm)
        left, foot = -(width // 2), -(height // 2)
        return gdstk.rectangle(self.point(left, foot), self.point(left + width, foot + height), layer)

    def circle(self, radius_nm: float, layer: int) -> gdstk.Polygon:
        """With the circle's area and the symmetry of both lattices, and sides that sag by a quarter step."""
        radius = radius_nm / self.mask.grid
        count = min(12 * math.ceil(math.pi * math.sqrt(2 * radius) / 12), _MOST_VERTICES)
        turn = 2 * math.pi / count
        corners = radius * math.sqrt(turn / math.sin(turn)) * np.exp(1j * turn * np.arange(count))
        # Rounding moves the area, so the best of a few sizes within half a step is taken.
        sizes = (corners * (1 + change / radius) for change in np.linspace(-0.5, 0.5, 21))
        polygons = (gdstk.Polygon([self.point(z.real, z.imag) for z in own], layer) for own in sizes)
        return min(polygons, key=lambda polygon: abs(polygon.area() - math.pi * (radius_nm / 1e3) ** 2))

    def mesa(self, mesa: Mesa, layer: int) -> gdstk.Polygon:
        if mesa.shape == "hexagonal":
            return gdstk.Polygon(
                [self.point(*own) for own in hexagon(mesa.width / 2 / self.mask.grid)], layer
            )
        if mesa.shape == "round":
            return self.circle(mesa.width / 2, layer)
        return self.rectangle(mesa.width, mesa.width, layer)

    def site(self, relief: Relief, number: int) -> gdstk.Cell:
        """Of the crystal with this number. A sine is drawn at half its depth, where it has a wall to draw."""
        motif, layer = relief.motif, self.mask.layer + (number and number + 2)
        cell = self.library.new_cell(motif.shape.upper().removesuffix("S") + f"_{number + 1}" * bool(number))
        growth = motif.radius
        if motif.profile == "sine":
            growth = float(relief.growth_at(np.array((relief.top + relief.bottom) / 2)))
        if not relief.outline:
            return cell.add(self.circle(growth, layer))
        rims: list[gdstk.Polygon] = []
        for loop in relief.outline.grown(growth).loops:
            # Halves are rounded one way, so that a width stays the same and neighbours still meet.
            drawn = gdstk.Polygon(
                [self.point(*np.floor(np.divide(own, self.mask.grid) + 0.5)) for own in loop]
            )
            rims = gdstk.boolean(rims, drawn, "xor", self.step_um / 4, layer)
        return cell.add(*rims)

    def array(self, crystal: Crystal, etches: list[Relief]) -> gdstk.Reference:
        """As many whole unit cells as keep every site on the die."""
        sides = width, height = [self.steps(side) for side in crystal.unit_cell]
        sites = [(0, 0), (width // 2, height // 2)][: 2 if crystal.lattice == "hexagonal" else 1]
        drawn, unit = [self.site(own, n) for n, own in enumerate(etches)], self.library.new_cell("UNIT_CELL")
        unit.add(*(gdstk.Reference(site, self.point(*place)) for site in drawn for place in sites))
        reach = self.steps(max(own.reach.max() if own.outline else own.motif.radius for own in etches)) + 2
        counts, first = [], []
        for die, side, offset in zip(self.mask.die, sides, sites[-1], strict=True):
            counts.append((self.steps(die) - 2 * reach - offset) // side + 1)
            first.append(-((counts[-1] - 1) * side + offset) / 2)
        columns, rows = counts
        return gdstk.Reference(
            unit, self.point(*first), columns=columns, rows=rows, spacing=self.point(*sides)
        )


def write_mask(spec: Spec, mask: Mask, path: Path) -> None:
    """A crystal fills the die, whatever its `count`. A mesa stands alone, with the sites that it has."""
    layout, spec = _Layout(mask), as_solved(spec)
    die = layout.library.new_cell("DIE").add(layout.rectangle(*mask.die, mask.layer + 2))
    if mesa := spec.mesa:
        die.add(layout.mesa(mesa, mask.layer + 1))
    if (crystal := spec.crystal) and mesa:
        for number, relief in enumerate(reliefs(spec)):
            site = layout.site(relief, number)
            for x, y, _ in sites_of(spec, relief, crystal.count):
                die.add(gdstk.Reference(site, layout.point(layout.steps(x), layout.steps(y))))
    elif crystal:
        die.add(layout.array(crystal, reliefs(spec)))
    layout.library.write_gds(path, timestamp=_NO_DATE)
