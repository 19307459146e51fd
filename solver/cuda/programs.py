"""The text and the options of each CUDA program. It needs no GPU, so that the programs can be checked without."""

from dataclasses import dataclass
from pathlib import Path

from outcouple.solver.absorbers import is_uniaxial
from outcouple.solver.domain import Domain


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

    cells: int = 2  # for each thread
    threads: int = 256  # the rest are for the fused kernel
    blocks: int = 3
    march: int = 6
    widest: int = 32
    ahead: int = 1


TWO_PASS, FUSED = Tuning(cells=4), Tuning()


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
        defines |= {"THREADS": tuning.threads, "BLOCKS": tuning.blocks, "AHEAD": tuning.ahead}
    return Program(("storage.cu", "cell.cu", "fused.cu" if fused else "two_pass.cu"), tuple(defines.items()))
