"""Whether a crystal's motifs fit their lattice, the stack and one another."""

import math
from bisect import bisect
from itertools import combinations

import numpy as np

from outcouple.workflow.study.crystal import Crystal
from outcouple.workflow.study.errors import SpecError
from outcouple.workflow.study.limits import MAX_PERIOD_RATIO
from outcouple.workflow.study.relief import Relief, reliefs
from outcouple.workflow.study.spec import Spec

_SLACK_NM = 1e-9


def check_crystal(spec: Spec, crystal: Crystal) -> None:
    period = min(crystal.periods)
    if max(crystal.periods) > MAX_PERIOD_RATIO * period:
        remedy = f"one period is over {MAX_PERIOD_RATIO} times the other. For a grating use 'lattice: lines'"
        raise SpecError("crystal.period_y", None, remedy)
    for key, motif in crystal.motifs.items():
        for name, size, most in (("radius", motif.radius, period / 2), ("width", motif.width or 0, period)):
            if size > most:
                remedy = f"the {motif.shape} overlap at a period of {period:g} nm. Use at most {most:g} nm"
                raise SpecError(f"{key}.{name}", None, remedy)
    if crystal.count == "infinite" and (spec.mesa or spec.solids):
        other = "mesa" if spec.mesa else "solids"
        raise SpecError("crystal.count", None, f"'{other}' is not periodic. Remove it, or use a finite count")
    found = reliefs(spec)
    for relief in found:
        if relief.motif.shape != "spheres":
            _check_etch(crystal, relief)
    for first, second in combinations(found, 2):
        if min(first.span[1], second.span[1]) - max(first.span[0], second.span[0]) > 1e-6:
            low, high = first.span
            remedy = (
                f"it shares heights with '{first.key}', which lies {0.0 - high:g} to {0.0 - low:g} nm deep. "
                "Give each its own 'layer' or 'top'"
            )
            raise SpecError(second.key, None, remedy)


def _check_etch(crystal: Crystal, relief: Relief) -> None:
    motif = relief.motif
    if relief.top > 0:
        remedy = "the crystal is etched into the stack. Use 0 nm or more, and add a layer to etch it from"
        raise SpecError(f"{relief.key}.top", None, remedy)
    if motif.conformal and motif.sidewall_angle < 0:
        remedy = "the layers above cannot follow an overhang. Use 0 deg or more"
        raise SpecError(f"{relief.key}.sidewall_angle", None, remedy)
    if not motif.sidewall_angle:
        return
    if motif.is_drawn and relief.outline and relief.outline.has_part_seams(crystal.vectors):
        remedy = (
            "a neighbour lies on only a part of one of its edges, which cannot slope. Use 0 deg, or draw "
            "the outline so that it meets its neighbours along whole edges"
        )
        raise SpecError(f"{relief.key}.sidewall_angle", None, remedy)
    if fault := _fault_at(crystal, relief, relief.depth):
        tenths = range(math.ceil(10 * relief.depth))
        most = bisect(tenths, False, key=lambda own: bool(_fault_at(crystal, relief, own / 10))) - 1
        remedy = (
            f"the {motif.shape} {fault} their full depth. Use a depth of at most {max(most, 0) / 10:g} nm, "
            "or an angle nearer 0, which is vertical"
        )
        raise SpecError(f"{relief.key}.sidewall_angle", None, remedy)


def _fault_at(crystal: Crystal, relief: Relief, depth: float) -> str | None:
    growth = float(np.interp(relief.top - depth, *relief.profile))
    if outline := relief.outline:
        if not outline.can_grow(growth):
            return "lose an edge, or two of their walls meet, above"
        return "overlap at" if growth > 0 and outline.grown(growth).overlaps(crystal.vectors) else None
    if growth < -_SLACK_NM:
        return "come to a point above"
    return "overlap at" if growth > min(crystal.periods) / 2 + _SLACK_NM else None
