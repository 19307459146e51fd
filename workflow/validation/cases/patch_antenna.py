"""A line-fed rectangular patch, whose S11 was measured to dip at 7.45 GHz."""

import numpy as np

from outcouple.solver import Box, MicrostripPort
from outcouple.workflow.validation.cases.board import (
    FREQUENCIES_GHZ,
    HEIGHT,
    LEAD,
    settling,
    solve_board,
    touchstone,
)
from outcouple.workflow.validation.findings import Curve, Findings, Plot, Setting, decibels, within

WIDTH, LENGTH, FEED = 12.45, 16.0, (2.09, 4.55)
# Read from the plots of Sheen et al. to 0.1 GHz. Their FDTD has this grid, and misses the upper dip too.
MEASURED_GHZ, COMPUTED_UPPER_GHZ = (7.45, 18.38), 18.02


def solve(setting: Setting) -> Findings:
    copper = [Box((0, WIDTH), (0, LENGTH), HEIGHT), Box(FEED, (-np.inf, 0), HEIGHT)]
    port = MicrostripPort(Box(FEED, -LEAD, HEIGHT), "+y")
    network = solve_board([0, *FEED, WIDTH], [-LEAD, 0, LENGTH], copper, [port], setting)
    s11 = np.abs(network.s[:, 0, 0])
    first, second = (
        FREQUENCIES_GHZ[np.where((low < FREQUENCIES_GHZ) & (high > FREQUENCIES_GHZ), s11, 2).argmin()]
        for low, high in ((1, 10), (16, 20))
    )
    rows = [
        within("S11 resonance (GHz)", first, MEASURED_GHZ[0], 0.15),
        within("upper S11 resonance, against the paper's FDTD (GHz)", second, COMPUTED_UPPER_GHZ, 0.1),
        within("upper S11 resonance, beside the measured one (GHz)", second, MEASURED_GHZ[1], np.inf),
        within("gain: most reflected power above 1", max(s11.max() ** 2 - 1, 0), 0, settling(setting)),
    ]
    curves = [Curve(label="FDTD", x=FREQUENCIES_GHZ, y=decibels(s11))]
    for number, ghz in enumerate(MEASURED_GHZ):
        curves.append(
            Curve(label="" if number else "measured minima", x=[ghz, ghz], y=[-30, 0], style="guide")
        )
    plot = Plot(title="Patch antenna", x_label="frequency (GHz)", y_label="|S11| (dB)", curves=curves)
    return Findings(rows=rows, panels=[plot], files=touchstone(network, setting))
