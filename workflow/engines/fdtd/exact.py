"""The flat LED by the planar solver, against which FDTD's own is measured."""

from collections.abc import Sequence

import numpy as np

from outcouple.solver.arrays import Floats
from outcouple.solver.materials import Optical
from outcouple.solver.planar import dipole_powers
from outcouple.workflow.engines.fdtd.beyond import Surroundings
from outcouple.workflow.engines.fdtd.block import Block
from outcouple.workflow.engines.interface import EXACT_POWERS


def exact_powers(block: Block, wavelengths: Floats, materials: Sequence[Optical] = ()) -> dict[str, Floats]:
    """With the block's `materials` as they were fitted, it shows the grid's error alone."""
    spec, stack = block.whole, Surroundings.of(block, etched=False, materials=materials).stack
    wells = [
        dipole_powers(stack, depth, wavelengths, spec.emitter.shares, spec.outputs.cone)
        for depth in spec.emitter.depth
    ]
    return {name: np.mean([getattr(well, name) for well in wells], axis=0) for name in EXACT_POWERS}
