"""A bar across two offset lines. Published: S21 is -3 dB at 5.43 GHz computed, and 5.54 GHz measured."""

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
from outcouple.workflow.validation.findings import Curve, Findings, Plot, Setting, decibels, under_db, within

LENGTH, WIDTH, LINE, INSET = 20.32, 2.54, 2.413, 5.65
INPUT, OUTPUT = (INSET, INSET + LINE), (LENGTH - INSET - LINE, LENGTH - INSET)


def solve(setting: Setting) -> Findings:
    copper = [
        Box((0, LENGTH), (0, WIDTH), HEIGHT),
        Box(INPUT, (-np.inf, 0), HEIGHT),
        Box(OUTPUT, (WIDTH, np.inf), HEIGHT),
    ]
    ports = [
        MicrostripPort(Box(INPUT, -LEAD, HEIGHT), "+y"),
        MicrostripPort(Box(OUTPUT, WIDTH + LEAD, HEIGHT), "-y"),
    ]
    network = solve_board(
        [0, *INPUT, *OUTPUT, LENGTH], [-LEAD, 0, WIDTH, WIDTH + LEAD], copper, ports, setting
    )
    s11, s21 = network.s[:, 0, 0], network.s[:, 1, 0]

    def falls_to(level_db: float) -> float:
        after = int(np.argmax(decibels(s21) < level_db))
        return float(
            np.interp(level_db, decibels(s21[[after, after - 1]]), FREQUENCIES_GHZ[[after, after - 1]])
        )

    # The most power that any mix of waves into the two ports gets back.
    most = np.linalg.norm(network.s, ord=2, axis=(1, 2)) ** 2
    # Both published curves are under -20 dB from 6.40 to 8.50 GHz, each end read from a plot to 0.1.
    stop_band = (FREQUENCIES_GHZ >= 6.5) & (FREQUENCIES_GHZ <= 8.4)
    rows = [
        within("S21 at -3 dB (GHz)", falls_to(-3), 5.54, 0.15),
        under_db("largest S21 from 6.5 to 8.4 GHz", np.abs(s21[stop_band]).max(), -20),
        within("gain: most power out over power in, above 1", max(most.max() - 1, 0), 0, settling(setting)),
    ]
    curves = [
        Curve(label="S21", x=FREQUENCIES_GHZ, y=decibels(s21).clip(-60)),
        Curve(label="S11", x=FREQUENCIES_GHZ, y=decibels(s11).clip(-60)),
        Curve(label="S21, measured", x=[5.54, 6.4, 8.85], y=[-3, -20, -20], style="points", colour=0),
    ]
    powers = [
        Curve(label="the most, for any input", x=FREQUENCIES_GHZ, y=most),
        Curve(label="|S11|² + |S21|²", x=FREQUENCIES_GHZ, y=np.abs(s11) ** 2 + np.abs(s21) ** 2),
        Curve(x=FREQUENCIES_GHZ[[0, -1]], y=[1, 1], style="guide"),
    ]
    panels = [
        Plot(title="Low-pass filter", x_label="frequency (GHz)", y_label="magnitude (dB)", curves=curves),
        Plot(
            title="The rest is radiated",
            x_label="frequency (GHz)",
            y_label="power out over in",
            curves=powers,
        ),
    ]
    return Findings(rows=rows, panels=panels, files=touchstone(network, setting))
