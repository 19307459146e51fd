"""A motif's outline, from its corners or from a GDSII cell."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from outcouple.solver.outline import TOUCHING_NM, Loop, Outline
from outcouple.workflow.readers.gdsii import NotInFileError, read_polygons
from outcouple.workflow.readers.text import DataError
from outcouple.workflow.study.crystal import Crystal, GdsCell, Motif
from outcouple.workflow.study.errors import Mistake, SpecError
from outcouple.workflow.study.limits import MAX_CORNERS

_FURTHEST_PERIODS = 2  # from its site


def outline_of(crystal: Crystal, motif: Motif, key: str) -> Outline | None:
    """None for a round one."""
    if motif.width is not None:
        return stripe(motif.width, crystal.period)
    if not motif.is_drawn:
        return None
    key = f"{key}.{'gds' if motif.gds else 'outline'}"
    drawn = _from_cell(motif.gds, key) if motif.gds else _from_corners(motif.outline or (), key)
    return _in_lattice(drawn, tuple(map(tuple, crystal.vectors.tolist())), crystal.periods, key)


def stripe(width: float, length: float) -> Outline:
    """One period of a line."""
    x, y = width / 2, length / 2
    return Outline((((-x, -y), (x, -y), (x, y), (-x, y)),), seams=(0, 2))


@lru_cache(maxsize=256)
def _in_lattice(outline: Outline, vectors: Loop, periods: tuple[float, float], key: str) -> Outline:
    if np.any(abs(outline.corners) > _FURTHEST_PERIODS * np.array(periods)):
        remedy = (
            f"it reaches {abs(outline.corners).max():g} nm from its site, which is over {_FURTHEST_PERIODS} "
            "periods. Draw it round the origin, and check its unit"
        )
        raise SpecError(key, None, remedy)
    if outline.overlaps(np.array(vectors)):
        width, length = np.ptp(outline.corners, axis=0)
        remedy = (
            f"the outline is {width:g} by {length:g} nm, and crosses its neighbour at this period. "
            "Use a smaller one, or a longer period"
        )
        raise SpecError(key, None, remedy)
    return outline.with_seams(np.array(vectors))


@lru_cache(maxsize=256)
def _from_corners(corners: Loop, key: str) -> Outline:
    import shapely

    if len(set(corners)) < 3:
        raise Mistake(key, None, "an outline needs three or more different corners [x, y]")
    polygon = shapely.Polygon(corners)
    if polygon.convex_hull.area < TOUCHING_NM:
        raise Mistake(key, None, "its corners lie on one line, so it has no area")
    if not polygon.is_valid:
        place = re.findall(r"-?\d[\d.e+-]*", shapely.is_valid_reason(polygon))
        x, y = map(float, place)
        remedy = f"the outline crosses or touches itself at [{x:g} nm, {y:g} nm]. List its corners in turn"
        raise Mistake(key, None, remedy)
    return _checked(polygon, key)


@lru_cache(maxsize=64)
def _from_cell(source: GdsCell, key: str) -> Outline:
    """Polygons that touch are one. A layout draws a ring as one polygon with a cut, which is closed here."""
    import shapely

    try:
        polygons = read_polygons(source.file.unchanged(), source.cell, source.layer, source.datatype)
    except NotInFileError as error:
        raise Mistake(f"{key}.{error.key}", None, str(error)) from None
    except DataError as error:
        raise Mistake(f"{key}.file", None, str(error)) from None
    parts = [
        shapely.make_valid(shapely.Polygon(own), method="structure", keep_collapsed=False) for own in polygons
    ]
    for corners, part in zip(polygons, parts, strict=True):
        if abs(shapely.Polygon(corners).area - part.area) > 1e-6 * part.area:
            x, y = corners[0]
            remedy = (
                f"the polygon with a corner at [{x:g} nm, {y:g} nm] crosses itself. Mend it in the layout"
            )
            raise Mistake(key, None, remedy)
    return _checked(shapely.union_all(parts), key)


def _checked(region: Any, key: str) -> Outline:
    outline = Outline.of(region)
    if not 0 < len(outline.edges) <= MAX_CORNERS:
        remedy = f"it has {len(outline.edges):,} corners. Draw an area with at most {MAX_CORNERS:,}"
        raise Mistake(key, None, remedy)
    if not outline.is_simple:
        raise Mistake(key, None, "two of its walls touch at a point. Join them there, or part them")
    return outline
