"""What a user should keep in mind about a design's result, whichever engine solves it."""

from collections.abc import Iterator

from outcouple.workflow.led.area import well_cutters
from outcouple.workflow.led.well import is_whole
from outcouple.workflow.study import Spec


def design_notes(spec: Spec, lost_area: float) -> Iterator[str]:
    yield from spec.emitter.emission.warnings
    crystal = spec.crystal
    if crystal and spec.mesa:
        which = "pieces of its lines, one period long," if crystal.lattice == "lines" else "sites"
        yield f"the crystal has only the {which} that fit on the mesa"
        if spec.mesa.lens and crystal.fill is None and not crystal.conformal:
            yield f"under the lens the crystal holds {spec.fill_of(crystal)}: 'crystal.fill' sets that"
    elif crystal and crystal.count != "infinite":
        size = "one period" if crystal.count == 1 else f"{crystal.count} periods"
        yield (
            f"a crystal of {size} is not an infinite one, as guided light leaks out over "
            "many periods: for a large LED use 'count: infinite'"
        )
    if lost_area:
        causes = well_cutters(spec) if spec.solids and is_whole(spec) else ["the etch"]
        causes += ["the dead zone"] * bool(spec.emitter.dead_zone)
        cause = " and ".join(causes or ["the solids' outline"]) + (
            " remove" if len(causes) > 1 else " removes"
        )
        yield f"{cause} {lost_area:.1%} of the well: powers are for each dipole that is left"
    if spec.solids and not (spec.mesa or spec.emitter.positions or spec.emitter.area):
        where = (
            "averaged over the solids' outline from above" if is_whole(spec) else "one point, at x = y = 0"
        )
        yield f"the well is {where}: 'positions' lists other dipoles"
