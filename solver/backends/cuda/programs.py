"""The text and the options of each CUDA program. Nothing here needs a GPU."""

from dataclasses import dataclass
from pathlib import Path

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


TUNED, TUNED_FOR_HALF = Tuning(), Tuning(march=6)
TWO_STEP_CELLS, TWO_STEP_ROWS, TWO_STEP_MARCH = 2, 20, 24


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


def two_step_program(domain: Domain, loss: bool, half: bool) -> Program:
    defines = update_program(domain, False, Tuning(cells=TWO_STEP_CELLS), loss, False, half).defines
    return Program(("storage.cu", "cell.cu", "two_steps.cu"), (*defines, ("ROWS", TWO_STEP_ROWS)))
