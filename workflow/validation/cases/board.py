"""The circuit board of Sheen, Ali, Abouzahra and Kong, IEEE Trans. MTT 38 (1990) 849. Lengths are in mm."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from outcouple.solver import (
    PERFECT_CONDUCTOR,
    Absorber,
    Boundaries,
    Box,
    Grid,
    Material,
    Medium,
    MicrostripPort,
    Settled,
    SParameters,
    s_parameters,
)
from outcouple.workflow.validation.findings import Setting

HEIGHT, PERMITTIVITY = 0.794, 2.2
LEAD = 8.0  # from a circuit to its ports: ten heights, where they see little of its radiation
FREQUENCIES_GHZ = np.arange(25, 1001) / 50
STEP = 0.4  # the published grids have 0.39 to 0.42 across, and three cells in the substrate
MARGIN_CELLS, LARGEST_STEP = 13, 1.25  # a twelfth of the shortest wavelength
ABSORBER = Absorber(cells=8, alpha=0)  # with a frequency shift, it would let the lowest frequencies ring


def margin(step: float) -> Any:
    """How far out each node is. The steps grow, to keep the absorber out of the circuit's near field."""
    return np.cumsum(np.minimum(step * 1.3 ** np.arange(MARGIN_CELLS + ABSORBER.cells), LARGEST_STEP))


def nodes(edges: Sequence[float]) -> Any:
    """On every edge, and about a step apart between them."""
    pieces = [np.linspace(a, b, round((b - a) / STEP) + 1)[1:] for a, b in pairwise(edges)]
    return np.concatenate([edges[0] - margin(STEP)[::-1], edges[:1], *pieces, edges[-1] + margin(STEP)])


def settling(setting: Setting) -> float:
    """The stop rule's tolerance, which is also the least gain that could be told from none."""
    return 1e-2 if setting.quick else 1e-3


def solve_board(
    x_edges: Sequence[float],
    y_edges: Sequence[float],
    copper: Sequence[Box],
    ports: Sequence[MicrostripPort],
    setting: Setting,
) -> SParameters:
    grid = Grid(
        nodes(x_edges), nodes(y_edges), np.append(np.linspace(0, HEIGHT, 4), HEIGHT + margin(HEIGHT / 3))
    )
    boxes = [(Box(z=(0, HEIGHT)), Material(PERMITTIVITY)), *((sheet, PERFECT_CONDUCTOR) for sheet in copper)]
    return s_parameters(
        grid,
        Medium.from_boxes(grid, boxes, wavelength=30.0),
        ports,
        FREQUENCIES_GHZ * 1e9,
        unit_m=1e-3,
        boundaries=Boundaries(ABSORBER, ABSORBER, ("pec", ABSORBER)),
        until=Settled(settling(setting)),
        execution=setting.execution,
    )


def touchstone(network: SParameters, setting: Setting) -> dict[str, str]:
    path = network.write_touchstone(setting.folder / "network")
    return {path.suffix: path.read_text(encoding="ascii")}
