"""Which update kernel steps a problem."""

from outcouple.solver.backends.cuda.slab import CudaSlab
from outcouple.solver.backends.cuda.two_steps import TwoStepSlab
from outcouple.solver.errors import SetupError
from outcouple.solver.sources.excitation import Excitation
from outcouple.solver.yee.absorbers import is_uniaxial
from outcouple.solver.yee.domain import Domain

# Where each scheme overtakes the next on an H100. In a small grid one copy of the fields mostly stays in the
# L2 cache, which favours two passes; the two-step kernel's tiles are large and overlap.
FROM_CELLS = {"two-step": 10_000_000, "fused": 2_000_000, "two-pass": 0}
NEEDS = {
    "fused": "real 3-D fields, with no UPML and no periodic y or z",
    "two-step": "real 3-D fields on one slab, with no UPML, no periodic axis, no poles and no full tensor",
}


def schemes_to_try(domain: Domain, wanted: str, half: bool, slabs: int) -> list[str]:
    """Fastest first. Each needs more memory than the next."""
    x, y, z = domain.axes
    fused = domain.bloch is None and not (y.periodic or z.periodic or any(map(is_uniaxial, domain.axes)))
    poles = any(material.poles for material in domain.medium.materials)
    plain = not (x.periodic or poles or domain.medium.off_diagonal)
    able = {"two-step": fused and slabs == 1 and plain, "fused": fused, "two-pass": True}
    if wanted == "auto":
        able["two-step"] &= not half  # Half precision has already halved the traffic that it would save.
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
