"""Which update kernel steps a problem."""

import math

import numpy as np

from outcouple.solver.backends.cuda.programs import TwoStepTuning
from outcouple.solver.backends.cuda.slab import CudaSlab
from outcouple.solver.backends.cuda.two_steps import TwoStepSlab
from outcouple.solver.errors import SetupError
from outcouple.solver.sources.excitation import Excitation
from outcouple.solver.yee.absorbers import is_uniaxial
from outcouple.solver.yee.domain import Domain

# Where each scheme overtakes two passes on an H100. In a small grid one copy of the fields mostly stays in
# the L2 cache, which favours those.
FROM_CELLS = {"two-step": 1_000_000, "fused": 2_000_000, "two-pass": 0}
# Two-step slabs wait for their halos, which through the host takes as long as they save on this many planes.
FROM_PLANES = 128
FROM_THREADS = 224  # of a two-step tile. A smaller one spends much of its work on its margins
# Of the rows. Those with sloped walls take the first of two steps twice, and those with poles wait for them.
# Poles alone leave two steps the fastest.
MOST_SLOW_ROWS = 0.4
NEEDS = {
    "fused": "real 3-D fields, with no UPML and no periodic y or z",
    "two-step": "real 3-D fields, with no UPML and no periodic y or z; and with a full tensor, one slab "
    "that is not periodic",
}


def _rehearsed_share(domain: Domain) -> float:
    if not (tensor := domain.medium.off_diagonal):
        return 0.0
    sloped = np.nonzero(tensor.counts[tensor.row_of])
    return math.prod(int(np.ptp(own)) + 3 if own.size else 0 for own in sloped) / tensor.row_of.size


def _pole_share(domain: Domain) -> float:
    medium = domain.medium
    has_poles = medium.row_contents @ [bool(material.poles) for material in medium.materials]
    return float(np.mean(has_poles[medium.row_of] > 0))


def schemes_to_try(domain: Domain, wanted: str, half: bool, slabs: int, shared_bytes: int) -> list[str]:
    """Fastest first. Each needs more memory than the next. `shared_bytes` are the most that a block has."""
    x, y, z = domain.axes
    fused = domain.bloch is None and not (y.periodic or z.periodic or any(map(is_uniaxial, domain.axes)))
    couples_ghosts = domain.medium.off_diagonal and (slabs > 1 or x.periodic)
    able = {"two-step": fused and not couples_ghosts, "fused": fused, "two-pass": True}
    if wanted == "auto":
        able["two-step"] &= TwoStepTuning(FROM_THREADS).shared_bytes(half) <= shared_bytes
        able["two-step"] &= slabs == 1 or x.size >= slabs * FROM_PLANES
        if rehearsed := _rehearsed_share(domain):
            able["two-step"] &= rehearsed + _pole_share(domain) <= MOST_SLOW_ROWS
        return [
            name
            for name, cells in FROM_CELLS.items()
            if able[name] and domain.grid.cells >= cells * (1 + half)
        ]
    if not able[wanted]:
        raise SetupError(f"The {wanted} scheme needs {NEEDS[wanted]}: use auto.")
    return [wanted]


def cuda_slab(
    scheme: str, domain: Domain, span: range, excitation: Excitation, round_steps: int, gpu: int, half: bool
) -> CudaSlab:
    if scheme == "two-step":
        return TwoStepSlab(domain, span, excitation, round_steps, gpu, half)
    return CudaSlab(domain, span, excitation, round_steps, gpu, scheme == "fused", half)
