"""The text and the options of each CUDA program. Nothing here needs a GPU."""

from dataclasses import dataclass
from pathlib import Path

from outcouple.solver.errors import SetupError
from outcouple.solver.yee.absorbers import is_uniaxial
from outcouple.solver.yee.domain import Domain


@dataclass(frozen=True)
class Program:
    files: tuple[str, ...]
    defines: tuple[tuple[str, int], ...] = ()

    @property
    def text(self) -> str:
        folder = Path(__file__).parent
        return "".join(f'#line 1 "{name}"\n{(folder / name).read_text()}' for name in self.files)

    @property
    def options(self) -> tuple[str, ...]:
        return ("-std=c++17", *(f"-D{name}={value}" for name, value in self.defines))


@dataclass(frozen=True)
class Tuning:
    """Chosen by benchmarks/tune_kernels.py on an H100."""

    cells: int = 4  # for each thread; the rest are for the fused kernel
    threads: int = 128
    blocks: int = 4  # on each multiprocessor, which sets the registers that a thread may have
    march: int = 3  # planes
    widest: int = 32  # threads along a tile's row


@dataclass(frozen=True)
class TwoStepTuning:
    threads: int = 352
    blocks: int = 1
    longest_march: int = 32
    widest: int = 16

    def shared_bytes(self, half: bool) -> int:
        """`struct Shared` in two_steps.cu: fields, rims and the PML's memory, and then the tables."""
        return self.threads * (8 * (8 if half else 16) + 3 * 40 + 24 * 16) + 6 * 24 * TWO_STEP_REACH


PEERS = Program(("peers.cu",))
TWO_STEP_REACH = 64  # `REACH` in two_steps.cu
TUNED, TUNED_FOR_HALF = Tuning(), Tuning(march=6)
TUNED_TWO_STEPS = [TwoStepTuning(threads) for threads in (352, 320, 224, 128, 64)]


def two_step_tuning(shared_bytes: int, half: bool) -> TwoStepTuning:
    """The largest that fits a card. Half precision copies through the L1 cache, which the first shrinks."""
    for own in TUNED_TWO_STEPS[half:]:
        if own.shared_bytes(half) <= shared_bytes:
            return own
    raise SetupError("This GPU has too little shared memory for the two-step scheme: use auto.")


def transfers_program(half: bool) -> Program:
    return Program(("storage.cu", "transfers.cu"), (("HALF", int(half)),))


def update_program(
    domain: Domain, fused: bool, tuning: Tuning, loss: bool, poles: bool, half: bool
) -> Program:
    defines = {
        "V": tuning.cells,
        "COMPONENTS": sum(1 << c for c in domain.components),
        "PARTS": domain.parts,
        "WRAPS": int(any(axis.periodic for axis in domain.axes[1 : domain.grid.dimensions])),
        "UPML": sum(is_uniaxial(axis) << a for a, axis in enumerate(domain.axes)),
        "HALF": int(half),
        "LOSS": int(loss),
        "POLES": int(poles),
    }
    if fused:
        defines |= {"THREADS": tuning.threads, "BLOCKS": tuning.blocks}
    return Program(("storage.cu", "cell.cu", "fused.cu" if fused else "two_pass.cu"), tuple(defines.items()))


def two_step_program(domain: Domain, tuning: TwoStepTuning, loss: bool, poles: bool, half: bool) -> Program:
    block = Tuning(threads=tuning.threads, blocks=tuning.blocks)
    defines = update_program(domain, True, block, loss, poles, half).defines
    return Program(("storage.cu", "cell.cu", "two_steps.cu"), defines)
