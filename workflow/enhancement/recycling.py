"""Photon recycling: light that the well's layer absorbs makes a carrier pair again."""

import math
from collections.abc import Iterator

from outcouple.workflow.engines.interface import Solution
from outcouple.workflow.study import Spec

_LITTLE_GUIDED = 1e-3  # of the emitted power


def reabsorbing_layers(spec: Spec, solution: Solution) -> list[str]:
    """The layers that hold a well and have loss, each once. There are none without `emitter.recycling`."""
    if not spec.emitter.recycling:
        return []
    hosts = dict.fromkeys(spec.layer_names[spec.layer_at(depth)] for depth in spec.emitter.depth)
    lossy = {*solution.flat.absorbed, *(solution.crystal or solution.flat).absorbed}
    return [name for name in hosts if name in lossy]


def recycling_notes(spec: Spec, solution: Solution) -> Iterator[str]:
    if not spec.emitter.recycling:
        return
    if not reabsorbing_layers(spec, solution):
        yield "the well's layer absorbs nothing, so no light is recycled: give its material a k"
        return
    structures = [own for own in (solution.flat, solution.crystal) if own]
    if any(math.isnan(own.means["absorbed"]) for own in structures):
        yield "recycling needs the loss in each layer, which the engine did not measure for this design"
    elif any(own.means["guided"] > _LITTLE_GUIDED * own.means["purcell"] for own in structures):
        yield (
            "guided light is not recycled, though the well's layer may absorb it further out: eqe and "
            "bottom_eqe are lower bounds"
        )
