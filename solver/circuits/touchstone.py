"""Version 1 of the Touchstone format."""

from outcouple.solver.arrays import Complexes, Floats

PAIRS_A_LINE = 4


def touchstone_text(frequencies_hz: Floats, s: Complexes, impedance_ohm: float) -> str:
    """`s` is [frequency, to port, from port]."""
    lines = ["! S-parameters from outcouple", f"# Hz S RI R {impedance_ohm:.12g}"]
    for frequency, matrix in zip(frequencies_hz, s, strict=True):
        # Two ports go on one line, column by column. Any other number go row by row.
        rows = [matrix.T.ravel()] if len(matrix) == 2 else list(matrix)
        pieces = [row[n : n + PAIRS_A_LINE] for row in rows for n in range(0, row.size, PAIRS_A_LINE)]
        numbers = (" ".join(f"{value.real:.9e} {value.imag:.9e}" for value in piece) for piece in pieces)
        lines.append(f"{frequency:.12g} " + "\n  ".join(numbers))
    return "\n".join(lines) + "\n"
